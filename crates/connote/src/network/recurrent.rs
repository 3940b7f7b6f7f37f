//! A BiLSTM model: its settings, and whichever paper's network they choose, over frozen word vectors.

use std::sync::Arc;

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::layers::{Dropout, Parameter, Texts};
use super::mpmtl::{self, Mpmtl};
use super::{Frozen, Lesson, MiniAsc};
use crate::encoder::{Sequence, Weights};
use crate::model::Manifest;
use crate::{Error, Result};

/// A BiLSTM model's design and sizes. `docs/training.md` explains each.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bilstm {
    pub design: Design,
    /// Of each direction.
    pub hidden: usize,
    /// mini-ASC has this many of each width, from 1 to `widths`.
    pub filters: usize,
    pub widths: usize,
    pub dense: usize,
    pub dropout: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Design {
    /// Each head has a BiLSTM of its own.
    Attlstm,
    /// The same, and each head is told the answers of those before it.
    Pipeline,
    /// The heads share one BiLSTM. With message passing, this is MPMTL.
    Mtl,
    /// Convolutions with max-pooling in place of attention.
    MiniAsc,
}

impl Default for Bilstm {
    fn default() -> Self {
        Self { design: Design::Mtl, hidden: 100, filters: 128, widths: 6, dense: 100, dropout: 0.6 }
    }
}

impl Bilstm {
    /// The weights of a model over word vectors of `width`.
    pub(crate) fn parameters(self, manifest: &Manifest, width: usize) -> Vec<Parameter> {
        match self.design {
            Design::MiniAsc => MiniAsc::parameters(MiniAsc::NAME, self, &manifest.heads, width),
            _ => mpmtl::parameters(self, manifest.message_steps, &manifest.heads, width),
        }
    }
}

pub(crate) struct Recurrent {
    words: Arc<Frozen>,
    dropout: f32,
    model: Paper,
}

enum Paper {
    Mpmtl(Mpmtl),
    MiniAsc(Box<MiniAsc>),
}

impl Recurrent {
    pub fn new(manifest: &Manifest, weights: &Weights, words: Arc<Frozen>) -> Result<Self> {
        let settings = manifest.bilstm.ok_or_else(|| Error::Data("the model is not a BiLSTM".into()))?;
        let model = match settings.design {
            Design::MiniAsc => Paper::MiniAsc(Box::new(MiniAsc::new(weights, MiniAsc::NAME, &manifest.heads)?)),
            design => Paper::Mpmtl(Mpmtl::new(design, manifest.message_steps, &manifest.heads, weights)?),
        };
        Ok(Self { words, dropout: settings.dropout, model })
    }

    fn texts(&self, sequences: &[&Sequence]) -> Result<Texts> {
        Texts::new(&self.words, sequences, matches!(self.model, Paper::MiniAsc(_)))
    }

    pub fn forward(&self, sequences: &[&Sequence], lesson: &Lesson) -> Result<Tensor> {
        let (mut texts, dropout) = (self.texts(sequences)?, Dropout::new(self.dropout, lesson.seed));
        if lesson.input_dropout > 0.0 {
            texts.vectors = Dropout::new(lesson.input_dropout, lesson.seed.map(|seed| !seed)).apply(texts.vectors)?;
        }
        match &self.model {
            Paper::Mpmtl(model) => model.forward(&texts, lesson, &dropout),
            Paper::MiniAsc(model) => model.forward(&texts, &dropout),
        }
    }

    /// The sentence vectors that the last head reads.
    pub fn vectors(&self, sequences: &[&Sequence]) -> Result<Tensor> {
        match &self.model {
            Paper::Mpmtl(model) => Ok(model.attend(&self.texts(sequences)?)?.0),
            Paper::MiniAsc(model) => model.pooled(&self.texts(sequences)?, &Dropout::none()),
        }
    }

    /// Each word's weight in them.
    pub fn attention(&self, sequence: &Sequence) -> Result<Vec<f32>> {
        let Paper::Mpmtl(model) = &self.model else { return Err(Error::Data("mini-ASC has no attention".into())) };
        Ok(model.attend(&self.texts(&[sequence])?)?.1)
    }
}
