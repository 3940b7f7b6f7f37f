//! A residual connection and layer normalisation in one pass.

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use crate::CHUNK_ROWS;
use crate::autodiff::{expect_shape, record, values};
use crate::small_product::sum_of;

/// `layer_norm(x + residual)`. `affine` is `[2, width]`: the gains, then the biases.
pub fn add_norm(x: &Tensor, residual: &Tensor, affine: &Tensor, epsilon: f32) -> Result<Tensor> {
    let (rows, width) = x.dims2()?;
    expect_shape(residual, x.dims())?;
    expect_shape(affine, &[2, width])?;
    let chunk = CHUNK_ROWS * width;
    let mut out = vec![0.0; rows * width];
    {
        let (x, residual, affine) = (&*values(x)?, &*values(residual)?, &*values(affine)?);
        (out.par_chunks_mut(chunk), x.par_chunks(chunk), residual.par_chunks(chunk))
            .into_par_iter()
            .for_each(|(out, x, residual)| forward(out, Rows { x, residual, affine, epsilon }));
    }
    record(out, (rows, width), [x, residual, affine], move |inputs, d_out| {
        let (x, residual, affine) = (&*values(inputs[0])?, &*values(inputs[1])?, &*values(inputs[2])?);
        let mut d_x = vec![0.0; x.len()];
        let parts: Vec<Vec<f32>> =
            (d_x.par_chunks_mut(chunk), d_out.par_chunks(chunk), x.par_chunks(chunk), residual.par_chunks(chunk))
                .into_par_iter()
                .map(|(d_x, d_out, x, residual)| backward(d_x, d_out, Rows { x, residual, affine, epsilon }))
                .collect();
        let d_affine = (0..2 * width).map(|at| parts.iter().map(|part| part[at]).sum());
        let d_residual = inputs[1].track_op().then(|| d_x.clone());
        Ok([Some(d_x), d_residual, inputs[2].track_op().then(|| d_affine.collect())])
    })
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    x: &'a [f32],
    residual: &'a [f32],
    affine: &'a [f32],
    epsilon: f32,
}

impl Rows<'_> {
    /// Writes one row of `x + residual` at zero mean and unit variance, and returns 1 / deviation.
    #[inline(always)]
    fn standardise(self, row: usize, out: &mut [f32]) -> f32 {
        let (start, width) = (row * out.len(), out.len() as f32);
        for ((out, x), residual) in out.iter_mut().zip(&self.x[start..]).zip(&self.residual[start..]) {
            *out = x + residual;
        }
        let mean = sum_of(out, out, |value, _| value) / width;
        let variance = sum_of(out, out, |value, _| (value - mean) * (value - mean)) / width;
        let scale = 1.0 / (variance + self.epsilon).sqrt();
        for out in out {
            *out = (*out - mean) * scale;
        }
        scale
    }
}

vectorized! {
    fn forward(_isa, out: &mut [f32], rows: Rows) {
        let (gains, biases) = rows.affine.split_at(rows.affine.len() / 2);
        for (row, out) in out.chunks_exact_mut(gains.len()).enumerate() {
            rows.standardise(row, out);
            for ((out, gain), bias) in out.iter_mut().zip(gains).zip(biases) {
                *out = *out * gain + bias;
            }
        }
    }
}

vectorized! {
    /// Fills `d_x`, and returns these rows' share of the gradient of `affine`.
    fn backward(_isa, d_x: &mut [f32], d_out: &[f32], rows: Rows) -> Vec<f32> {
        let width = rows.affine.len() / 2;
        let gains = &rows.affine[..width];
        let (mut d_affine, mut standard) = (vec![0.0; 2 * width], vec![0.0; width]);
        let (d_gains, d_biases) = d_affine.split_at_mut(width);
        for (row, (d_x, d_out)) in d_x.chunks_exact_mut(width).zip(d_out.chunks_exact(width)).enumerate() {
            let scale = rows.standardise(row, &mut standard);
            for at in 0..width {
                d_gains[at] += d_out[at] * standard[at];
                d_biases[at] += d_out[at];
                d_x[at] = d_out[at] * gains[at];
            }
            let mean = sum_of(d_x, d_x, |value, _| value) / width as f32;
            let slope = sum_of(d_x, &standard, |value, standard| value * standard) / width as f32;
            for (d_x, standard) in d_x.iter_mut().zip(&standard) {
                *d_x = scale * (*d_x - mean - slope * standard);
            }
        }
        d_affine
    }
}
