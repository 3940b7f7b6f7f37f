//! One head's last layer: from the encoder's state to an output for each label.

use candle_core::{DType, Device, Tensor};
use connote_kernels::linear;

use crate::encoder::{Linear, Weights};
use crate::{Error, Head, HeadKind, Result};

pub(super) struct Readout {
    linear: Linear,
    /// `[labels, words]`, with 1 where the word is the label's. Only if some label has several.
    owners: Option<Tensor>,
}

impl Readout {
    pub fn new(head: &Head, name: &str, weights: &Weights) -> Result<Self> {
        let (rows, counts) = (weights.float(&format!("{name}.bias"))?.dims1()?, head.word_counts());
        if counts.len() != head.outputs()
            || counts.iter().any(|count| !(1..=rows).contains(count))
            || rows != counts.iter().sum::<usize>()
            || head.labels.is_empty() != (head.kind == HeadKind::Numeric)
        {
            let (name, labels) = (&head.name, head.labels.len());
            return Err(Error::compute(format!("the head {name} has {rows} outputs for {labels} labels")));
        }
        let owned = |label| head.word_owners().map(|owner| f32::from(owner == label)).collect::<Vec<_>>();
        let owners =
            (rows > counts.len()).then(|| Tensor::new((0..counts.len()).map(owned).collect::<Vec<_>>(), &Device::Cpu));
        Ok(Self { linear: Linear::new(weights, name)?, owners: owners.transpose()? })
    }

    /// `[rows, width]` to `[rows, labels]`. A label is as likely as its words together, so "surprising" and "shocked"
    /// can each fit their own kind of sentence.
    pub fn apply(&self, states: &Tensor) -> Result<Tensor> {
        let words = self.linear.apply(states)?;
        let Some(owners) = &self.owners else { return Ok(words) };
        let largest = words.max_keepdim(1)?.detach();
        let floor = (Tensor::ones(owners.dim(0)?, DType::F32, &Device::Cpu)? * 1e-30)?;
        Ok(linear(&words.broadcast_sub(&largest)?.exp()?, owners, &floor)?.log()?.broadcast_add(&largest)?)
    }
}
