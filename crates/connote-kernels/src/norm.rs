//! Layer and RMS normalisation, with a residual connection in the same pass.

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use crate::CHUNK_ROWS;
use crate::autodiff::{expect_shape, record, values};
use crate::plain;
use crate::small_product::{add_scaled, sum_of};

/// `layer_norm(x + residual)`. `affine` is `[2, width]`: the gains, then the biases.
pub fn add_norm(x: &Tensor, residual: &Tensor, affine: &Tensor, epsilon: f32) -> Result<Tensor> {
    expect_shape(residual, x.dims())?;
    expect_shape(affine, &[2, x.dim(1)?])?;
    if plain::is_needed(x) {
        return plain::norm(&(x + residual)?, affine, epsilon);
    }
    normalize([x, residual, affine], 1.0, epsilon)
}

/// `layer_norm(x)`, or where `affine` has gains alone `rms_norm(x)`, which does not take off the mean.
pub fn norm(x: &Tensor, affine: &Tensor, epsilon: f32) -> Result<Tensor> {
    expect_shape(affine, &[affine.dim(0)?.clamp(1, 2), x.dim(1)?])?;
    if plain::is_needed(x) {
        return plain::norm(x, affine, epsilon);
    }
    normalize([x, &x.detach(), affine], 0.0, epsilon)
}

fn normalize([x, residual, affine]: [&Tensor; 3], share: f32, epsilon: f32) -> Result<Tensor> {
    let (rows, width) = x.dims2()?;
    let chunk = CHUNK_ROWS * width;
    let mut out = vec![0.0; rows * width];
    {
        let (x, residual, affine) = (&*values(x)?, &*values(residual)?, &*values(affine)?);
        (out.par_chunks_mut(chunk), x.par_chunks(chunk), residual.par_chunks(chunk))
            .into_par_iter()
            .for_each(|(out, x, residual)| forward(out, Rows { x, residual, share, affine, width, epsilon }));
    }
    record(out, (rows, width), [x, residual, affine], move |inputs, d_out| {
        let (x, residual, affine) = (&*values(inputs[0])?, &*values(inputs[1])?, &*values(inputs[2])?);
        let mut d_x = vec![0.0; x.len()];
        let parts: Vec<Vec<f32>> =
            (d_x.par_chunks_mut(chunk), d_out.par_chunks(chunk), x.par_chunks(chunk), residual.par_chunks(chunk))
                .into_par_iter()
                .map(|(d_x, d_out, x, residual)| {
                    backward(d_x, d_out, Rows { x, residual, share, affine, width, epsilon })
                })
                .collect();
        let d_affine = (0..affine.len()).map(|at| parts.iter().map(|part| part[at]).sum());
        let d_residual = inputs[1].track_op().then(|| d_x.clone());
        Ok([Some(d_x), d_residual, inputs[2].track_op().then(|| d_affine.collect())])
    })
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    x: &'a [f32],
    residual: &'a [f32],
    /// Of the residual: 1 or 0.
    share: f32,
    affine: &'a [f32],
    width: usize,
    epsilon: f32,
}

impl Rows<'_> {
    /// What is taken off a row: its mean, or for the RMS norm nothing.
    #[inline(always)]
    fn centre(self, row: &[f32]) -> f32 {
        if self.affine.len() > self.width { sum_of(row, row, |value, _| value) / self.width as f32 } else { 0.0 }
    }

    /// Writes one row of `x + residual` at zero mean and unit variance, and returns 1 / deviation.
    #[inline(always)]
    fn standardise(self, row: usize, out: &mut [f32]) -> f32 {
        let (start, width) = (row * out.len(), out.len() as f32);
        for ((out, x), residual) in out.iter_mut().zip(&self.x[start..]).zip(&self.residual[start..]) {
            *out = x + self.share * residual;
        }
        let mean = self.centre(out);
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
        let (gains, biases) = rows.affine.split_at(rows.width);
        for (row, out) in out.chunks_exact_mut(gains.len()).enumerate() {
            rows.standardise(row, out);
            out.iter_mut().zip(gains).for_each(|(out, gain)| *out *= gain);
            add_scaled(out, 1.0, biases);
        }
    }
}

vectorized! {
    /// Fills `d_x`, and returns these rows' share of the gradient of `affine`.
    fn backward(_isa, d_x: &mut [f32], d_out: &[f32], rows: Rows) -> Vec<f32> {
        let width = rows.width;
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
            let mean = rows.centre(d_x);
            let slope = sum_of(d_x, &standard, |value, standard| value * standard) / width as f32;
            for (d_x, standard) in d_x.iter_mut().zip(&standard) {
                *d_x = scale * (*d_x - mean - slope * standard);
            }
        }
        d_affine
    }
}
