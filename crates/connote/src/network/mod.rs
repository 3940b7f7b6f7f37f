//! Token sequences in, raw outputs out: heads on the encoder itself, or a paper's BiLSTM over its frozen word vectors.

mod frozen;
mod messages;
pub(crate) mod mpmtl;
mod readout;
mod recurrent;
mod transformer;

use std::sync::Arc;

use candle_core::Tensor;
use rayon::prelude::*;

use crate::encoder::{Encoder, POSITIONS, Sequence, Weights, batches};
use crate::model::Manifest;
use crate::{Error, Result};
use transformer::Transformer;

pub(crate) use frozen::Frozen;
pub(crate) use messages::{MESSAGES, MOST_STEPS};
pub use recurrent::{Bilstm, Design};
pub(crate) use recurrent::{Parameter, Recurrent};

pub(crate) enum Network {
    Transformer(Box<Transformer>),
    Recurrent(Recurrent),
}

/// What a network may be told besides its sequences. In prediction, nothing.
#[derive(Default)]
pub(crate) struct Lesson {
    /// For each step of message passing, the sequence that each row of outputs reads. If empty, each reads its own.
    pub draws: Vec<Vec<u32>>,
    /// By row and then by head, the true answer as a number for each output, where it is known.
    pub known: Vec<Vec<Option<Vec<f32>>>>,
    /// With none, there is no dropout.
    pub seed: Option<u64>,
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
        if manifest.message_steps > MOST_STEPS {
            return Err(Error::compute(format!("it passes messages for over {MOST_STEPS} steps")));
        }
        let encoder = Encoder::new(manifest.encoder, weights)?;
        Ok(match manifest.bilstm {
            Some(_) => Self::Recurrent(Recurrent::new(manifest, weights, Arc::new(Frozen::new(encoder, 0)))?),
            None => Self::Transformer(Box::new(Transformer::new(manifest, weights, encoder)?)),
        })
    }

    /// `[results, outputs]`, with the heads' outputs side by side.
    pub fn forward(&self, sequences: &[&Sequence], lesson: &Lesson) -> Result<Tensor> {
        match self {
            Self::Transformer(network) => network.forward(sequences),
            Self::Recurrent(network) => network.forward(sequences, lesson),
        }
    }

    /// A row of outputs for each sequence, followed by one for each of its omissions.
    pub fn run(&self, sequences: &[&Sequence]) -> Result<Vec<Vec<f32>>> {
        in_batches(sequences, |batch| self.forward(batch, &Lesson::default()))
    }

    /// For each sequence, what the heads read.
    pub fn vectors(&self, sequences: &[&Sequence]) -> Result<Vec<Vec<f32>>> {
        in_batches(sequences, |batch| match self {
            Self::Transformer(network) => Ok(network.states(batch)?.mean(1)?),
            Self::Recurrent(network) => Ok(network.attend(batch)?.0),
        })
    }
}

/// Each thread takes whole batches, and helps the others when none is left.
fn in_batches(sequences: &[&Sequence], rows: impl Fn(&[&Sequence]) -> Result<Tensor> + Sync) -> Result<Vec<Vec<f32>>> {
    let run = |batch: &[&Sequence]| Ok(rows(batch)?.to_vec2()?);
    let rows: Vec<Vec<Vec<f32>>> =
        batches(sequences).into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    let rows: Vec<Vec<f32>> = rows.into_iter().flatten().collect();
    if !rows.iter().flatten().all(|output| output.is_finite()) {
        return Err(Error::compute("the model gave a score that is not a number: its weights are damaged"));
    }
    Ok(rows)
}
