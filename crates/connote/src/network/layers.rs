//! What the papers' networks are built from: word vectors laid end to end, the BiLSTM, and dropout.

use std::cell::Cell;

use candle_core::{Device, Tensor};
use connote_kernels::{bilstm, dropout};

use super::Frozen;
use crate::Result;
use crate::encoder::{Linear, Sequence, Weights};

/// Texts laid end to end: one for each sequence, followed by one for each of its omissions.
pub(crate) struct Texts {
    /// `[words, width]`, each sequence once.
    pub vectors: Tensor,
    /// The row of `vectors` for each word of each text, if there are omissions.
    pub rows: Option<Tensor>,
    pub lengths: Vec<usize>,
}

impl Texts {
    /// With `gap_bit`, each vector ends with 1 at a gap and 0 elsewhere.
    pub fn new(words: &Frozen, sequences: &[&Sequence], gap_bit: bool) -> Result<Self> {
        let mut vectors = Tensor::cat(&words.states(sequences)?, 0)?;
        if gap_bit {
            let bits = sequences.iter().flat_map(|it| it.reads.iter().map(|read| f32::from(it.gaps.contains(read))));
            vectors = Tensor::cat(&[vectors, Tensor::from_iter(bits, &Device::Cpu)?.unsqueeze(1)?], 1)?.contiguous()?;
        }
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

pub(crate) fn linear_parameters(name: &str, inputs: usize, outputs: usize) -> [Parameter; 2] {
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
pub(crate) struct Dropout {
    rate: f32,
    seed: Cell<Option<u64>>,
}

impl Dropout {
    pub fn new(rate: f32, seed: Option<u64>) -> Self {
        Self { rate, seed: Cell::new(seed) }
    }

    pub fn none() -> Self {
        Self::new(0.0, None)
    }

    pub fn apply(&self, x: Tensor) -> Result<Tensor> {
        let Some(seed) = self.seed.get() else { return Ok(x) };
        self.seed.set(Some(seed.wrapping_add(0x9e37_79b9_7f4a_7c15)));
        Ok(dropout(&x, self.rate, seed)?)
    }
}
