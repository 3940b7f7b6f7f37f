//! Lays token sequences end to end for the encoder.

use std::sync::Arc;

use connote_kernels::Span;

/// Tokens in a prediction batch. Larger batches fall out of the cache; smaller ones reload the weights too often.
const TOKEN_BUDGET: usize = 288;

/// One window of one text, control tokens and template included.
#[derive(Clone, Debug)]
pub(crate) struct Sequence {
    pub ids: Vec<u32>,
    /// The positions that heads read: one for each, or one for all.
    pub reads: Vec<u32>,
}

pub(crate) struct Batch {
    pub(super) ids: Vec<u32>,
    pub(super) positions: Vec<u32>,
    /// Rows of `ids`.
    pub(super) reads: Vec<u32>,
    pub(super) spans: Arc<[Span]>,
    /// Like `spans`, with only the rows in `reads` as queries.
    pub(super) read_spans: Arc<[Span]>,
}

impl Batch {
    pub fn new<'a>(sequences: impl IntoIterator<Item = &'a Sequence>) -> Self {
        let (mut ids, mut positions, mut reads) = (Vec::new(), Vec::new(), Vec::new());
        let (mut spans, mut read_spans) = (Vec::new(), Vec::new());
        for sequence in sequences {
            let keys = ids.len()..ids.len() + sequence.ids.len();
            read_spans.push(Span { queries: reads.len()..reads.len() + sequence.reads.len(), keys: keys.clone() });
            reads.extend(sequence.reads.iter().map(|read| keys.start as u32 + read));
            spans.push(Span { queries: keys.clone(), keys });
            ids.extend(&sequence.ids);
            positions.extend(0..sequence.ids.len() as u32);
        }
        Self { ids, positions, reads, spans: spans.into(), read_spans: read_spans.into() }
    }

    pub fn sequences(&self) -> usize {
        self.spans.len()
    }
}

/// Groups neighbours up to the token budget. With no padding, there is nothing to gain from sorting by length.
pub(crate) fn batches<'a, 'b>(mut sequences: &'a [&'b Sequence]) -> Vec<&'a [&'b Sequence]> {
    let mut batches = Vec::new();
    while !sequences.is_empty() {
        let mut tokens = 0;
        let fitting = sequences.iter().take_while(|sequence| {
            tokens += sequence.ids.len();
            tokens <= TOKEN_BUDGET
        });
        let (batch, rest) = sequences.split_at(fitting.count().max(1));
        batches.push(batch);
        sequences = rest;
    }
    batches
}
