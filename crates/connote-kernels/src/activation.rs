//! Activations built on the sigmoid: those of decoders' feed-forward layers, and the LSTM's.

use candle_core::{Result, Tensor};
use rayon::prelude::*;
use rten_simd::functional::simd_map;
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{Sigmoid, Tanh};

use crate::autodiff::{record, values};
use crate::{CHUNK_ROWS, plain};

/// `x · sigmoid(a x + b x³)`
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    a: f32,
    b: f32,
    plain: fn(&Tensor) -> Result<Tensor>,
}

impl Activation {
    pub const SILU: Self = Self { a: 1.0, b: 0.0, plain: Tensor::silu };
    /// The tanh form, which GPT-2 and T5 use.
    pub const TANH_GELU: Self = Self { a: 1.595_769, b: 1.595_769 * 0.044715, plain: Tensor::gelu };

    /// Applies it to `[rows, width]`. If `gated`, the first half of each row is activated, and multiplies the second.
    pub fn apply(self, x: &Tensor, gated: bool) -> Result<Tensor> {
        let (rows, inputs) = x.dims2()?;
        let shape = Shape { inputs, outputs: if gated { inputs / 2 } else { inputs } };
        if plain::is_needed(x) {
            let activated = (self.plain)(&x.narrow(1, 0, shape.outputs)?)?;
            return if gated { activated * x.narrow(1, shape.outputs, shape.outputs)? } else { Ok(activated) };
        }
        let mut out = vec![0.0; rows * shape.outputs];
        (out.par_chunks_mut(CHUNK_ROWS * shape.outputs).zip(values(x)?.par_chunks(CHUNK_ROWS * inputs)))
            .for_each(|(out, x)| forward(out, x, shape, self));
        record(out, (rows, shape.outputs), [x, x, x], move |[x, ..], d_out| {
            let mut d_x = values(x)?.to_vec();
            (d_x.par_chunks_mut(CHUNK_ROWS * inputs).zip(d_out.par_chunks(CHUNK_ROWS * shape.outputs)))
                .for_each(|(d_x, d_out)| backward(d_x, d_out, shape, self));
            Ok([Some(d_x), None, None])
        })
    }

    #[inline(always)]
    fn sigmoids(self, isa: impl Isa, out: &mut [f32], x: &[f32]) {
        for (out, x) in out.iter_mut().zip(x) {
            *out = x * (self.a + self.b * x * x);
        }
        sigmoid(isa, out);
    }
}

#[derive(Clone, Copy)]
struct Shape {
    inputs: usize,
    outputs: usize,
}

#[inline(always)]
pub(crate) fn sigmoid(isa: impl Isa, x: &mut [f32]) {
    simd_map(
        isa.f32(),
        x,
        #[inline(always)]
        |x| Sigmoid {}.eval(isa, x),
    );
}

#[inline(always)]
pub(crate) fn tanh(isa: impl Isa, x: &mut [f32]) {
    simd_map(
        isa.f32(),
        x,
        #[inline(always)]
        |x| Tanh {}.eval(isa, x),
    );
}

vectorized! {
    fn forward(isa, out: &mut [f32], x: &[f32], shape: Shape, activation: Activation) {
        for (out, x) in out.chunks_exact_mut(shape.outputs).zip(x.chunks_exact(shape.inputs)) {
            activation.sigmoids(isa, out, x);
            for factors in x.chunks_exact(shape.outputs) {
                out.iter_mut().zip(factors).for_each(|(out, factor)| *out *= factor);
            }
        }
    }
}

vectorized! {
    /// Replaces `x` by its gradient.
    fn backward(isa, x: &mut [f32], d_out: &[f32], shape: Shape, activation: Activation) {
        let (Activation { a, b, .. }, mut sigmoids) = (activation, vec![0.0; shape.outputs]);
        let slope = |x: f32, s: f32| s + x * s * (1.0 - s) * (a + 3.0 * b * x * x);
        for (x, d_out) in x.chunks_exact_mut(shape.inputs).zip(d_out.chunks_exact(shape.outputs)) {
            activation.sigmoids(isa, &mut sigmoids, x);
            let (x, factors) = x.split_at_mut(shape.outputs);
            let terms = x.iter_mut().zip(&sigmoids).zip(d_out);
            if factors.is_empty() {
                terms.for_each(|((x, &s), d_out)| *x = d_out * slope(*x, s));
            } else {
                for (((x, &s), d_out), factor) in terms.zip(factors) {
                    (*x, *factor) = (d_out * *factor * slope(*x, s), d_out * *x * s);
                }
            }
        }
    }
}
