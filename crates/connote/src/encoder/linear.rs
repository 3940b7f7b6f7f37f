//! A linear layer, in whichever form its weights are held.

use candle_core::Tensor;
use connote_kernels::{Adapter, Int8Linear, gelu, linear};

use super::{Weight, Weights};
use crate::Result;

/// Is shown each linear layer's name and input.
pub(crate) type Probe<'a> = &'a dyn Fn(&str, &Tensor) -> Result<()>;

/// The activation after a layer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Then {
    Nothing,
    Gelu,
}

pub(crate) struct Linear {
    name: String,
    form: Form,
    adapter: Option<Adapter>,
}

enum Form {
    Float { weight: Tensor, bias: Tensor },
    Int8(Box<Int8Linear>),
}

impl Linear {
    pub fn new(weights: &Weights, name: &str) -> Result<Self> {
        let bias = weights.float(&format!("{name}.bias"))?;
        let form = match weights.get(&format!("{name}.weight"))? {
            Weight::Float(weight) => Form::Float { weight: weight.clone(), bias },
            Weight::Int8(weight) => {
                let mut frozen = Int8Linear::new(weight, &bias, &weights.float(&format!("{name}.smoothing"))?)?;
                if let Ok(Weight::Int8(transposed)) = weights.get(&format!("{name}.transposed")) {
                    frozen = frozen.with_backward(transposed)?;
                }
                Form::Int8(Box::new(frozen))
            }
        };
        Ok(Self { name: name.to_owned(), form, adapter: weights.adapter(name)? })
    }

    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        self.forward(x, Then::Nothing)
    }

    pub(super) fn forward(&self, x: &Tensor, then: Then) -> Result<Tensor> {
        let mut out = match &self.form {
            Form::Int8(frozen) => return Ok(frozen.forward(x, self.adapter.as_ref(), then == Then::Gelu)?),
            Form::Float { weight, bias } => linear(x, weight, bias)?,
        };
        if let Some(adapter) = &self.adapter {
            out = (out + adapter.correction(x)?)?;
        }
        Ok(if then == Then::Gelu { gelu(&out)? } else { out })
    }

    pub(crate) fn probed(&self, x: &Tensor, then: Then, probe: Probe) -> Result<Tensor> {
        probe(&self.name, x)?;
        self.forward(x, then)
    }
}
