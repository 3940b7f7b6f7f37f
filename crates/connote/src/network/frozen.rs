//! Word vectors that are never trained: a table, or an encoder, which can then remember its states.

use std::collections::HashMap;
use std::sync::RwLock;

use candle_core::Tensor;
use rayon::prelude::*;

use crate::encoder::{Batch, Encoder, EncoderConfig, Sequence, WORDS, Weight, Weights, batches};
use crate::{Device, Result};

pub(crate) struct Frozen {
    words: Weight,
    /// With none, a word's vector is its row of `words`.
    encoder: Option<Encoder>,
    memory: RwLock<Memory>,
}

struct Memory {
    states: HashMap<Sequence, Tensor>,
    /// Bytes that may still be taken.
    room: usize,
}

impl Frozen {
    /// It remembers up to `room` bytes, and after that computes the rest each time.
    pub fn new(config: EncoderConfig, weights: &Weights, device: &Device, room: usize) -> Result<Self> {
        let encoder = (config.layers > 0).then(|| Encoder::new(config, weights, device)).transpose()?;
        let memory = RwLock::new(Memory { states: HashMap::new(), room: if encoder.is_some() { room } else { 0 } });
        Ok(Self { words: weights.get(WORDS)?.clone(), encoder, memory })
    }

    /// For each sequence, `[reads, width]`. Omissions are not read.
    pub fn states(&self, sequences: &[&Sequence]) -> Result<Vec<Tensor>> {
        let Some(encoder) = &self.encoder else {
            let ids = |Sequence { ids, reads, .. }: &Sequence| {
                reads.iter().map(|&read| ids[read as usize]).collect::<Vec<_>>()
            };
            return sequences.iter().map(|sequence| self.words.rows(&ids(sequence))).collect();
        };
        let whole = |sequence: &&Sequence| Sequence { omissions: Vec::new(), ..Sequence::clone(sequence) };
        let sequences: Vec<Sequence> = sequences.iter().map(whole).collect();
        let known: Vec<Option<Tensor>> = {
            let memory = self.memory.read().expect("no holder panics");
            sequences.iter().map(|sequence| memory.states.get(sequence).cloned()).collect()
        };
        let new: Vec<&Sequence> = sequences.iter().zip(&known).filter(|it| it.1.is_none()).map(|it| it.0).collect();
        let found = batches(&new, encoder.batch_tokens)
            .into_par_iter()
            .with_max_len(1)
            .map(|batch| self.compute(encoder, batch));
        let mut found = found.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(known.into_iter().filter_map(|states| states.or_else(|| found.next())).collect())
    }

    /// Computes states ahead of their use, for as long as there is room for them.
    pub fn remember(&self, sequences: &[&Sequence]) -> Result<()> {
        let has_room = |_: &&[&Sequence]| self.memory.read().expect("no holder panics").room > 0;
        sequences.chunks(512).take_while(has_room).try_for_each(|chunk| self.states(chunk).map(drop))
    }

    fn compute(&self, encoder: &Encoder, batch: &[&Sequence]) -> Result<Vec<Tensor>> {
        let (all, mut start, mut each) = (encoder.forward(&Batch::new(batch.iter().copied()))?, 0, Vec::new());
        for sequence in batch {
            each.push(all.narrow(0, start, sequence.reads.len())?);
            start += sequence.reads.len();
        }
        let mut memory = self.memory.write().expect("no holder panics");
        if memory.room > 0 {
            memory.room = memory.room.saturating_sub(all.elem_count() * size_of::<f32>());
            memory.states.extend(batch.iter().map(|&sequence| sequence.clone()).zip(each.iter().cloned()));
        }
        Ok(each)
    }
}
