//! The frozen int8 linear layer: round the input, multiply exactly in integers, scale back.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod matrix;
#[cfg(target_arch = "x86_64")]
mod panels;
mod peak;
mod rounding;
mod rows;
#[cfg(target_arch = "x86_64")]
mod vnni;

use std::sync::Arc;

use candle_core::{Error, Result, Tensor, bail};

use crate::autodiff::{expect_shape, record, tensor, values};
use crate::{Adapter, gelu};
use matrix::{Fused, PackedMatrix};

pub use peak::peak_ops_per_second;
pub use rows::Int8Rows;

/// `(x * gain + shift) · weightᵀ + bias` on prepacked int8 weights.
pub struct Int8Linear {
    weight: Arc<PackedMatrix>,
    bias: Vec<f32>,
    /// The gains, then the shifts.
    smoothing: Vec<f32>,
    transposed: Option<Arc<PackedMatrix>>,
}

impl Int8Linear {
    /// `weight` is `[outputs, inputs]`. `smoothing` is `[2, inputs]`: a gain and a shift for each input channel,
    /// which even the channels out before they are rounded.
    pub fn new(weight: &Int8Rows, bias: &Tensor, smoothing: &Tensor) -> Result<Self> {
        let (outputs, inputs) = weight.dims();
        expect_shape(bias, &[outputs])?;
        expect_shape(smoothing, &[2, inputs])?;
        let (bias, smoothing) = (values(bias)?.to_vec(), values(smoothing)?.to_vec());
        Ok(Self { weight: weight.packed(), bias, smoothing, transposed: None })
    }

    /// Lets gradients pass through. `transposed` is `[inputs, outputs]`: the weights before smoothing.
    pub fn with_backward(self, transposed: &Int8Rows) -> Result<Self> {
        if transposed.dims() != (self.weight.inputs, self.weight.outputs) {
            bail!("the transposed weights have the wrong shape, {:?}", transposed.dims());
        }
        Ok(Self { transposed: Some(transposed.packed()), ..self })
    }

    /// Applies the layer to `[rows, inputs]`, then the adapter if there is one, then GELU if asked.
    pub fn forward(&self, x: &Tensor, adapter: Option<&Adapter>, with_gelu: bool) -> Result<Tensor> {
        let shape = (x.dim(0)?, self.weight.outputs);
        expect_shape(x, &[shape.0, self.weight.inputs])?;
        // The backward pass of GELU needs its input, so it is fused only where there will be none.
        let plain = adapter.is_none() && !x.track_op();
        let fused = Fused { smoothing: Some(&self.smoothing), bias: Some(&self.bias), gelu: with_gelu && plain };
        let out = self.weight.multiply(&values(x)?, fused);
        if plain {
            return tensor(out, shape);
        }
        let transposed = self.transposed.clone();
        let backward = move |d_out: &[f32]| match &transposed {
            Some(transposed) => Ok(transposed.multiply(d_out, Fused::default())),
            None => Err(Error::BackwardNotSupported { op: "int8 linear without its transpose" }),
        };
        let out = match adapter {
            Some(adapter) => adapter.apply(x, out, backward)?,
            None => record(out, shape, [x, x, x], move |_, d_out| Ok([Some(backward(d_out)?), None, None]))?,
        };
        if with_gelu { gelu(&out) } else { Ok(out) }
    }
}
