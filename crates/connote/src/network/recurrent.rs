//! What the papers' BiLSTM models share: their settings, and frozen word vectors as their input.

use std::cell::Cell;
use std::sync::Arc;

use candle_core::{Device, Tensor};
use connote_kernels::{bilstm, dropout};
use serde::{Deserialize, Serialize};

use super::mpmtl::Mpmtl;
use super::{Frozen, Lesson};
use crate::encoder::{Linear, Sequence, Weights};
use crate::model::Manifest;
use crate::{Error, Result};

/// A BiLSTM model's design and sizes. `docs/training.md` explains each.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bilstm {
    pub design: Design,
    /// Of each direction.
    pub hidden: usize,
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
}

impl Default for Bilstm {
    fn default() -> Self {
        Self { design: Design::Mtl, hidden: 100, dense: 100, dropout: 0.6 }
    }
}

pub(crate) struct Recurrent {
    words: Arc<Frozen>,
    model: Mpmtl,
}

impl Recurrent {
    pub fn new(manifest: &Manifest, weights: &Weights, words: Arc<Frozen>) -> Result<Self> {
        let settings = manifest.bilstm.ok_or_else(|| Error::Data("the model is not a BiLSTM".into()))?;
        Ok(Self { words, model: Mpmtl::new(settings, manifest.message_steps, &manifest.heads, weights)? })
    }

    pub fn forward(&self, sequences: &[&Sequence], lesson: &Lesson) -> Result<Tensor> {
        self.model.forward(&Texts::new(&self.words, sequences)?, lesson)
    }

    /// The sentence vectors that the last head reads, and each word's weight in them.
    pub fn attend(&self, sequences: &[&Sequence]) -> Result<(Tensor, Vec<f32>)> {
        self.model.attend(&Texts::new(&self.words, sequences)?)
    }
}

/// Texts laid end to end: one for each sequence, followed by one for each of its omissions.
pub(super) struct Texts {
    /// `[words, width]`, each sequence once.
    pub vectors: Tensor,
    /// The row of `vectors` for each word of each text, if there are omissions.
    pub rows: Option<Tensor>,
    pub lengths: Vec<usize>,
}

impl Texts {
    fn new(words: &Frozen, sequences: &[&Sequence]) -> Result<Self> {
        let vectors = Tensor::cat(&words.states(sequences)?, 0)?;
        let (blank, mut first, mut texts) = (vectors.dim(0)? as u32, 0, Vec::new());
        for Sequence { reads, omissions, .. } in sequences {
            for omitted in [&(0..0)].into_iter().chain(omissions) {
                let kept = (first..).zip(reads).filter(|&(_, &read)| !omitted.contains(&(read as usize)));
                let kept: Vec<u32> = kept.map(|(row, _)| row).collect();
                texts.push(if kept.is_empty() { vec![blank] } else { kept });
            }
            first += reads.len() as u32;
        }
        let lengths = texts.iter().map(Vec::len).collect();
        if texts.len() == sequences.len() {
            return Ok(Self { vectors, rows: None, lengths });
        }
        let rows = Some(Tensor::new(texts.concat(), &Device::Cpu)?);
        Ok(Self { vectors: vectors.pad_with_zeros(0, 0, 1)?, rows, lengths })
    }
}

/// A weight to be made: its name, its shape, and the count whose inverse square root bounds its first values.
pub(crate) type Parameter = (String, Vec<usize>, usize);

pub(super) fn linear_parameters(name: &str, inputs: usize, outputs: usize) -> [Parameter; 2] {
    [(format!("{name}.weight"), vec![outputs, inputs], inputs), (format!("{name}.bias"), vec![outputs], inputs)]
}

pub(super) struct Lstm {
    input: Linear,
    recurrent: Tensor,
}

impl Lstm {
    pub fn parameters(name: &str, width: usize, hidden: usize) -> [Parameter; 3] {
        let [weight, bias] =
            linear_parameters(&format!("{name}.input"), width, 8 * hidden).map(|it| (it.0, it.1, hidden));
        [weight, bias, (format!("{name}.recurrent"), vec![2, hidden, 4 * hidden], hidden)]
    }

    pub fn new(weights: &Weights, name: &str) -> Result<Self> {
        let input = Linear::new(weights, &format!("{name}.input"))?;
        Ok(Self { input, recurrent: weights.float(&format!("{name}.recurrent"))? })
    }

    /// `[words, 2 * hidden]`. Texts that differ by an omission share the product with the inputs, which is most of the work.
    pub fn forward(&self, texts: &Texts) -> Result<Tensor> {
        let gates = self.input.apply(&texts.vectors)?;
        let gates = texts.rows.as_ref().map_or(Ok(gates.clone()), |rows| gates.index_select(rows, 0))?;
        Ok(bilstm(&gates, &self.recurrent, &texts.lengths)?)
    }
}

/// Gives each use a pattern of its own, and does nothing outside training.
pub(super) struct Dropout {
    rate: f32,
    seed: Cell<Option<u64>>,
}

impl Dropout {
    pub fn new(rate: f32, lesson: &Lesson) -> Self {
        Self { rate, seed: Cell::new(lesson.seed) }
    }

    pub fn apply(&self, x: Tensor) -> Result<Tensor> {
        let Some(seed) = self.seed.get() else { return Ok(x) };
        self.seed.set(Some(seed.wrapping_add(0x9e37_79b9_7f4a_7c15)));
        Ok(dropout(&x, self.rate, seed)?)
    }
}
