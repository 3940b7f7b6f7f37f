//! The encoder with its heads directly on top.

use candle_core::Tensor;

use super::messages::Messages;
use super::readout::Readout;
use crate::encoder::{Batch, Encoder, Sequence, Weights};
use crate::model::Manifest;
use crate::{Head, Result};

pub(crate) struct Transformer {
    pub(super) encoder: Encoder,
    heads: Vec<Readout>,
    messages: Option<Messages>,
}

impl Transformer {
    pub(super) fn new(manifest: &Manifest, weights: &Weights, encoder: Encoder) -> Result<Self> {
        let head = |(index, head)| Readout::new(head, &format!("heads.{index}"), weights);
        let sizes: Vec<usize> = manifest.heads.iter().map(Head::outputs).collect();
        Ok(Self {
            encoder,
            heads: manifest.heads.iter().enumerate().map(head).collect::<Result<_>>()?,
            messages: (manifest.message_steps > 1)
                .then(|| Messages::new(weights, &sizes, manifest.message_steps))
                .transpose()?,
        })
    }

    /// `[results, reads, width]`
    pub(super) fn states(&self, sequences: &[&Sequence]) -> Result<Tensor> {
        let batch = Batch::new(sequences.iter().copied());
        let states = self.encoder.forward(&batch)?;
        Ok(states.reshape((batch.results(), (), states.dim(1)?))?)
    }

    pub(super) fn forward(&self, sequences: &[&Sequence]) -> Result<Tensor> {
        let states = self.states(sequences)?;
        let reads = states.dim(1)?;
        let outputs = (self.heads.iter().enumerate())
            .map(|(index, head)| head.apply(&states.get_on_dim(1, index % reads)?.contiguous()?))
            .collect::<Result<Vec<_>>>()?;
        let outputs = Tensor::cat(&outputs, 1)?.contiguous()?;
        match &self.messages {
            Some(messages) => messages.pass(&outputs),
            None => Ok(outputs),
        }
    }
}
