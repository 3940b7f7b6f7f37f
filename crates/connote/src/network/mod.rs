//! Token sequences in, raw outputs out: heads on the encoder itself, a paper's BiLSTM over frozen word vectors, or an
//! ensemble of other models.

mod frozen;
mod layers;
mod messages;
mod mini_asc;
mod mpmtl;
mod readout;
mod recurrent;
mod transformer;
mod vote;

use std::sync::Arc;

use candle_core::Tensor;
use rayon::prelude::*;

use crate::amobee::System;
use crate::encoder::{Encoder, POSITIONS, Sequence, Weights, batches};
use crate::model::Manifest;
use crate::{Device, Error, Result};
use transformer::Transformer;

pub(crate) use frozen::Frozen;
pub(crate) use layers::{Dropout, Parameter, Texts, linear_parameters};
pub(crate) use messages::{MESSAGES, MOST_STEPS};
pub(crate) use mini_asc::MiniAsc;
pub(crate) use recurrent::Recurrent;
pub use recurrent::{Bilstm, Design};
pub(crate) use vote::{Vote, places};

pub(crate) enum Network {
    Transformer(Box<Transformer>),
    Recurrent(Box<Recurrent>),
    Vote(Vote),
    Amobee(Box<System>),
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
    /// Of a BiLSTM's word vectors.
    pub input_dropout: f32,
}

impl Network {
    pub fn new(manifest: &Manifest, weights: &Weights, device: &Device) -> Result<Self> {
        if manifest.heads.is_empty() || manifest.message_steps > MOST_STEPS {
            return Err(Error::compute(format!("it needs a head, and passes messages for at most {MOST_STEPS} steps")));
        }
        let is_table = manifest.bilstm.is_some() && weights.get(POSITIONS).is_err();
        if !is_table && (manifest.encoder.layers == 0 || manifest.reading.window > weights.float(POSITIONS)?.dim(0)?) {
            return Err(Error::compute("it needs a layer, and a position for each token of its window"));
        }
        if manifest.bilstm.is_some() {
            let words = Arc::new(Frozen::new(manifest.encoder, weights, device, 0)?);
            return Ok(Self::Recurrent(Box::new(Recurrent::new(manifest, weights, words)?)));
        }
        let encoder = Encoder::new(manifest.encoder, weights, device)?;
        Ok(Self::Transformer(Box::new(Transformer::new(manifest, weights, encoder)?)))
    }

    /// A BiLSTM's batches are sized for the CPU, where it runs.
    fn batch_tokens(&self) -> usize {
        match self {
            Self::Transformer(network) => network.encoder.batch_tokens,
            Self::Vote(vote) => vote.members[0].0.network.batch_tokens(),
            Self::Recurrent(_) | Self::Amobee(_) => Device::default().batch_tokens(false),
        }
    }

    /// `[results, outputs]`, with the heads' outputs side by side.
    pub fn forward(&self, sequences: &[&Sequence], lesson: &Lesson) -> Result<Tensor> {
        match self {
            Self::Transformer(network) => network.forward(sequences),
            Self::Recurrent(network) => network.forward(sequences, lesson),
            Self::Vote(vote) => vote.forward(sequences),
            Self::Amobee(system) => system.forward(sequences),
        }
    }

    /// A row of outputs for each sequence, followed by one for each of its omissions.
    pub fn run(&self, sequences: &[&Sequence]) -> Result<Vec<Vec<f32>>> {
        in_batches(sequences, self.batch_tokens(), |batch| self.forward(batch, &Lesson::default()))
    }

    /// For each sequence, what the heads read.
    pub fn vectors(&self, sequences: &[&Sequence]) -> Result<Vec<Vec<f32>>> {
        in_batches(sequences, self.batch_tokens(), |batch| match self {
            Self::Transformer(network) => Ok(network.states(batch)?.mean(1)?),
            Self::Recurrent(network) => network.vectors(batch),
            Self::Vote(vote) => vote.vectors(batch),
            Self::Amobee(system) => system.forward(batch),
        })
    }
}

/// Each thread takes whole batches, and helps the others when none is left.
fn in_batches(
    sequences: &[&Sequence],
    budget: usize,
    rows: impl Fn(&[&Sequence]) -> Result<Tensor> + Sync,
) -> Result<Vec<Vec<f32>>> {
    let run = |batch: &[&Sequence]| Ok(rows(batch)?.to_vec2()?);
    let rows: Vec<Vec<Vec<f32>>> =
        batches(sequences, budget).into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    let rows: Vec<Vec<f32>> = rows.into_iter().flatten().collect();
    if !rows.iter().flatten().all(|output| output.is_finite()) {
        return Err(Error::compute("the model gave a score that is not a number: its weights are damaged"));
    }
    Ok(rows)
}
