//! A trainable low-rank correction to a frozen linear layer.

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use crate::CHUNK_ROWS;
use crate::autodiff::{Gradients, expect_shape, record, values};
use crate::plain::like;
use crate::small_product::{Target, View, product};

/// Adds `scale * x · down · up` to a layer's output.
#[derive(Clone)]
pub struct Adapter {
    /// `[inputs, rank]`
    pub down: Tensor,
    /// `[rank, outputs]`
    pub up: Tensor,
    pub scale: f32,
}

impl Adapter {
    /// What it adds to a layer that is not in int8.
    pub fn correction(&self, x: &Tensor) -> Result<Tensor> {
        (x.matmul(&like(&self.down, x)?)? * f64::from(self.scale))?.matmul(&like(&self.up, x)?)
    }

    /// Corrects `out`, a frozen layer's result for `x`. `frozen_backward` gives that layer's gradient for `x`.
    pub(crate) fn apply(
        &self,
        x: &Tensor,
        mut out: Vec<f32>,
        frozen_backward: impl Fn(&[f32]) -> Result<Vec<f32>> + Send + Sync + 'static,
    ) -> Result<Tensor> {
        let ((rows, inputs), (rank, outputs), scale) = (x.dims2()?, self.up.dims2()?, self.scale);
        expect_shape(&self.down, &[inputs, rank])?;
        let mut narrow = vec![0.0; rows * rank];
        add_product(&mut narrow, &values(x)?, &values(&self.down)?, inputs, scale);
        add_product(&mut out, &narrow, &values(&self.up)?, rank, 1.0);

        record(out, (rows, outputs), [x, &self.down, &self.up], move |[x, down, up], d_out| -> Result<Gradients> {
            let mut d_narrow = vec![0.0; rows * rank];
            add_product(&mut d_narrow, d_out, &View::new(&values(up)?, outputs).transposed().to_vec(), outputs, scale);
            let d_up = transposed_product(&narrow, d_out, rank, outputs);
            let d_down = transposed_product(&d_narrow, &values(x)?, rank, inputs);
            let mut d_x = x.track_op().then(|| frozen_backward(d_out)).transpose()?;
            if let Some(d_x) = &mut d_x {
                add_product(d_x, &d_narrow, &View::new(&values(down)?, rank).transposed().to_vec(), rank, 1.0);
            }
            Ok([d_x, Some(View::new(&d_down, inputs).transposed().to_vec()), Some(d_up)])
        })
    }
}

/// `out += scale * a · b`, where `a` has `depth` columns.
fn add_product(out: &mut [f32], a: &[f32], b: &[f32], depth: usize, scale: f32) {
    let columns = b.len() / depth;
    out.par_chunks_mut(CHUNK_ROWS * columns).zip(a.par_chunks(CHUNK_ROWS * depth)).for_each(|(out, a)| {
        product(Target::add(out, columns, scale), View::new(a, depth), View::new(b, columns));
    });
}

/// `narrowᵀ · wide`, a few rows at a time so that the walk down `wide`'s columns stays in the L1 cache.
fn transposed_product(narrow: &[f32], wide: &[f32], rank: usize, width: usize) -> Vec<f32> {
    const ROWS: usize = 8;
    let mut out = vec![0.0; rank * width];
    for (narrow, wide) in narrow.chunks(ROWS * rank).zip(wide.chunks(ROWS * width)) {
        product(Target::add(&mut out, width, 1.0), View::new(narrow, rank).transposed(), View::new(wide, width));
    }
    out
}
