//! The `f32` linear layer, whose weights can be trained.

use candle_core::{Error, Result, Tensor};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions};
use rten_tensor::{Matrix, MatrixLayout};

use crate::autodiff::{expect_shape, record, values};
use crate::plain;

/// `x · weightᵀ + bias`, with `weight` as `[outputs, inputs]`.
pub fn linear(x: &Tensor, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
    let (rows, inputs) = x.dims2()?;
    let outputs = bias.dims1()?;
    expect_shape(weight, &[outputs, inputs])?;
    if plain::is_needed(x) {
        return plain::linear(x, weight, bias);
    }
    let out =
        multiply(matrix(&values(x)?, inputs), matrix(&values(weight)?, inputs).transposed(), Some(&values(bias)?))?;
    record(out, (rows, outputs), [x, weight, bias], move |[x, weight, bias], d_out| {
        let (x_values, weight_values, d_matrix) = (values(x)?, values(weight)?, matrix(d_out, outputs));
        let d_x = x.track_op().then(|| multiply(d_matrix, matrix(&weight_values, inputs), None));
        let d_weight = weight.track_op().then(|| multiply(d_matrix.transposed(), matrix(&x_values, inputs), None));
        Ok([d_x.transpose()?, d_weight.transpose()?, bias.track_op().then(|| column_sums(d_out, outputs))])
    })
}

pub(crate) fn matrix(data: &[f32], columns: usize) -> Matrix<'_, f32> {
    Matrix::from_data([data.len() / columns, columns], data)
}

pub(crate) fn multiply(a: Matrix<f32>, b: Matrix<f32>, bias: Option<&[f32]>) -> Result<Vec<f32>> {
    // The library has a path of its own for one row, where the order of the sums depends on the number of threads.
    if a.rows() == 1 {
        let mut twice = multiply(a.broadcast([2, a.cols()]), b, bias)?;
        twice.truncate(b.cols());
        return Ok(twice);
    }
    let len = a.rows() * b.cols();
    let mut out = Vec::with_capacity(len);
    let options = GemmUninitOptions { bias: bias.map(BiasVector::Row), ..Default::default() };
    GemmExecutor::<f32>::new()
        .gemm_uninit(&mut out.spare_capacity_mut()[..len], GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options)
        .map_err(Error::wrap)?;
    // SAFETY: `gemm_uninit` succeeded, so it wrote all `len` values.
    unsafe { out.set_len(len) };
    Ok(out)
}

vectorized! {
    fn column_sums(_isa, data: &[f32], columns: usize) -> Vec<f32> {
        let mut sums = vec![0.0; columns];
        for row in data.chunks_exact(columns) {
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += value;
            }
        }
        sums
    }
}
