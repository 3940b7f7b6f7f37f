//! Lays token sequences end to end for the encoder.

use std::ops::Range;

use connote_kernels::{Span, Spans};

/// One window of one text, control tokens and template included.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Sequence {
    pub ids: Vec<u32>,
    /// The positions that are read: one for each head, one for them all, or for a BiLSTM one for each word.
    pub reads: Vec<u32>,
    /// After its own result, the sequence gives one more for each of these runs of tokens, read with that run hidden.
    pub omissions: Vec<Range<usize>>,
    /// For a BiLSTM, the positions of the text's own gaps.
    pub gaps: Vec<u32>,
    /// For an ensemble's members, the window as text, and then without each omission.
    pub texts: Vec<String>,
}

impl Sequence {
    /// With its `omission`th run of tokens deleted.
    pub fn without(&self, omission: usize) -> Self {
        let Range { start, end } = self.omissions[omission];
        let moved = |&read: &u32| if read as usize >= end { read - (end - start) as u32 } else { read };
        Self {
            ids: [&self.ids[..start], &self.ids[end..]].concat(),
            reads: self.reads.iter().map(moved).collect(),
            ..Self::default()
        }
    }

    pub fn read_everywhere(self) -> Self {
        Self { reads: (0..self.ids.len() as u32).collect(), ..self }
    }
}

#[derive(Default)]
pub(crate) struct Batch {
    /// For each sequence, its tokens and then a copy of its read positions for each omission.
    pub(super) ids: Vec<u32>,
    pub(super) positions: Vec<u32>,
    /// Rows of `ids`.
    pub(super) reads: Vec<u32>,
    /// The rows that are tokens and not copies. Only they are attended to.
    pub(super) tokens: Vec<u32>,
    pub(super) spans: Spans,
    /// Like `spans`, with only the rows in `reads` as queries.
    pub(super) read_spans: Spans,
    results: usize,
}

impl Batch {
    pub fn new<'a>(sequences: impl IntoIterator<Item = &'a Sequence>) -> Self {
        let (mut batch, mut spans, mut read_spans) = (Self::default(), Vec::new(), Vec::new());
        for Sequence { ids, reads, omissions, .. } in sequences {
            let (first_row, first_read, first_key) = (batch.ids.len(), batch.reads.len(), batch.tokens.len());
            batch.ids.extend(ids);
            batch.positions.extend(0..ids.len() as u32);
            batch.tokens.extend(first_row as u32..batch.ids.len() as u32);
            batch.reads.extend(reads.iter().map(|read| first_row as u32 + read));
            let mut hidden = Vec::new();
            for (omission, &read) in omissions.iter().flat_map(|omission| reads.iter().map(move |r| (omission, r))) {
                batch.reads.push(batch.ids.len() as u32);
                batch.ids.push(ids[read as usize]);
                batch.positions.push(read);
                hidden.push(omission.clone());
            }
            let keys = first_key..batch.tokens.len();
            spans.push(Span { queries: first_row..batch.ids.len(), keys: keys.clone(), hidden: hidden.clone() });
            read_spans.push(Span { queries: first_read..batch.reads.len(), keys, hidden });
            batch.results += 1 + omissions.len();
        }
        Self { spans: spans.into(), read_spans: read_spans.into(), ..batch }
    }

    /// One for each sequence, and one for each omission.
    pub fn results(&self) -> usize {
        self.results
    }
}

/// Groups neighbours up to `budget` tokens. With no padding, there is nothing to gain from sorting by length.
pub(crate) fn batches<'a, 'b>(mut sequences: &'a [&'b Sequence], budget: usize) -> Vec<&'a [&'b Sequence]> {
    let mut batches = Vec::new();
    while !sequences.is_empty() {
        let mut tokens = 0;
        let fitting = sequences.iter().take_while(|sequence| {
            tokens += sequence.ids.len() + sequence.omissions.len() * sequence.reads.len();
            tokens <= budget
        });
        let (batch, rest) = sequences.split_at(fitting.count().max(1));
        batches.push(batch);
        sequences = rest;
    }
    batches
}
