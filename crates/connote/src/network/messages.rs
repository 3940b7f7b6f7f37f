//! Message passing between heads, after Xiang et al. (2021): each head hears what the others said one step before.

use candle_core::{DType, Device, Tensor};
use connote_kernels::linear;

use crate::Result;
use crate::encoder::Weights;

/// `[outputs, outputs]`: how each output of the step before moves each output of this step.
pub(crate) const MESSAGES: &str = "messages.weight";

pub(crate) const MOST_STEPS: usize = 16;

pub(super) struct Messages {
    weight: Tensor,
    /// 1 between different heads and 0 within one, so that no head hears itself.
    between_heads: Tensor,
    steps: usize,
}

impl Messages {
    /// `sizes` gives each head's number of outputs.
    pub fn new(weights: &Weights, sizes: &[usize], steps: usize) -> Result<Self> {
        let owners = sizes.iter().zip(0u32..).flat_map(|(&size, head)| std::iter::repeat_n(head, size));
        let owners = Tensor::from_iter(owners, &Device::Cpu)?;
        let between_heads = owners.unsqueeze(0)?.broadcast_ne(&owners.unsqueeze(1)?)?.to_dtype(DType::F32)?;
        Ok(Self { weight: weights.float(MESSAGES)?, between_heads, steps })
    }

    /// The heads' last outputs before the softmax, from what they say when they hear nothing.
    pub fn pass(&self, own: &Tensor) -> Result<Tensor> {
        let weight = (&self.weight * &self.between_heads)?;
        let no_bias = Tensor::zeros(weight.dim(0)?, DType::F32, &Device::Cpu)?;
        (1..self.steps).try_fold(own.clone(), |before, _| Ok((own + linear(&before, &weight, &no_bias)?)?))
    }
}
