//! The encoder with its heads on top: token sequences in, raw outputs out.

use candle_core::Tensor;
use rayon::prelude::*;

use super::Manifest;
use super::messages::Messages;
use super::readout::Readout;
use crate::encoder::{Batch, Encoder, POSITIONS, Sequence, Weights, batches};
use crate::{Error, Head, Result};

pub(crate) struct Network {
    encoder: Encoder,
    heads: Vec<Readout>,
    messages: Option<Messages>,
}

impl Network {
    pub fn new(manifest: &Manifest, weights: &Weights) -> Result<Self> {
        let positions = weights.float(POSITIONS)?.dim(0)?;
        if manifest.heads.is_empty() || manifest.encoder.layers == 0 || manifest.reading.window > positions {
            return Err(Error::compute(format!(
                "it needs a head, a layer, and a window of at most {positions} tokens"
            )));
        }
        if weights.get(&format!("layers.{}.output_norm", manifest.encoder.layers)).is_ok() {
            return Err(Error::compute(format!("it has weights for more than its {} layers", manifest.encoder.layers)));
        }
        let head = |(index, head)| Readout::new(head, index, weights);
        let sizes: Vec<usize> = manifest.heads.iter().map(Head::outputs).collect();
        Ok(Self {
            heads: manifest.heads.iter().enumerate().map(head).collect::<Result<_>>()?,
            encoder: Encoder::new(manifest.encoder, weights)?,
            messages: (manifest.message_steps > 1)
                .then(|| Messages::new(weights, &sizes, manifest.message_steps))
                .transpose()?,
        })
    }

    /// `[results, reads, width]`
    fn states(&self, batch: &Batch) -> Result<Tensor> {
        let states = self.encoder.forward(batch)?;
        Ok(states.reshape((batch.results(), (), states.dim(1)?))?)
    }

    /// `[results, outputs]`, with the heads' outputs side by side.
    pub fn forward(&self, batch: &Batch) -> Result<Tensor> {
        let states = self.states(batch)?;
        let reads = states.dim(1)?;
        let outputs = (self.heads.iter().enumerate())
            .map(|(index, head)| head.apply(&states.get_on_dim(1, index % reads)?.contiguous()?))
            .collect::<Result<Vec<_>>>()?;
        let outputs = Tensor::cat(&outputs, 1)?.contiguous()?;
        match &self.messages {
            Some(messages) => messages.pass(|received| Ok((&outputs + received)?), batch.results()),
            None => Ok(outputs),
        }
    }

    /// A row of outputs for each sequence, followed by one for each of its omissions.
    pub fn run(&self, sequences: &[&Sequence]) -> Result<Vec<Vec<f32>>> {
        in_batches(sequences, |batch| self.forward(batch))
    }

    /// For each sequence, the mean of the states that the heads read.
    pub fn vectors(&self, sequences: &[&Sequence]) -> Result<Vec<Vec<f32>>> {
        in_batches(sequences, |batch| Ok(self.states(batch)?.mean(1)?))
    }
}

/// Each thread takes whole batches, and helps the others when none is left.
fn in_batches(sequences: &[&Sequence], rows: impl Fn(&Batch) -> Result<Tensor> + Sync) -> Result<Vec<Vec<f32>>> {
    let run = |batch: &[&Sequence]| Ok(rows(&Batch::new(batch.iter().copied()))?.to_vec2()?);
    let rows: Vec<Vec<Vec<f32>>> =
        batches(sequences).into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    let rows: Vec<Vec<f32>> = rows.into_iter().flatten().collect();
    if !rows.iter().flatten().all(|output| output.is_finite()) {
        return Err(Error::compute("the model gave a score that is not a number: its weights are damaged"));
    }
    Ok(rows)
}
