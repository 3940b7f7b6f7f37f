//! Lays token sequences out for a decoder, with a row for each distinct prefix. So whatever the versions of a text share
//! before their gap is computed once.

use std::collections::HashMap;

use connote_kernels::{Span, Spans};

#[derive(Default)]
pub(super) struct Paths {
    /// By row.
    pub ids: Vec<u32>,
    pub positions: Vec<u32>,
    /// The rows that the spans attend to: for each sequence with rows of its own, its whole path.
    pub keys: Vec<u32>,
    pub spans: Spans,
    /// For every token but each sequence's first: the row that predicts it, and its id.
    pub picks: Vec<(usize, u32)>,
    /// How many of those each sequence has.
    counts: Vec<usize>,
}

impl Paths {
    pub fn new(sequences: &[impl AsRef<[u32]>]) -> Self {
        let (mut paths, mut spans, mut rows) = (Self::default(), Vec::new(), HashMap::new());
        for ids in sequences.iter().map(AsRef::as_ref) {
            let (first_row, first_key, mut path) = (paths.ids.len(), paths.keys.len(), Vec::<u32>::new());
            // The last token predicts nothing, so it needs no row.
            for pair in ids.windows(2) {
                let row = *rows.entry((path.last().copied(), pair[0])).or_insert_with(|| {
                    paths.ids.push(pair[0]);
                    paths.positions.push(path.len() as u32);
                    paths.ids.len() as u32 - 1
                });
                paths.picks.push((row as usize, pair[1]));
                path.push(row);
            }
            paths.counts.push(path.len());
            if paths.ids.len() > first_row {
                let hidden =
                    paths.positions[first_row..].iter().map(|&position| position as usize + 1..path.len()).collect();
                paths.keys.extend(path);
                spans.push(Span { queries: first_row..paths.ids.len(), keys: first_key..paths.keys.len(), hidden });
            }
        }
        Self { spans: spans.into(), ..paths }
    }

    /// Each sequence's log-probability, from those of the picks.
    pub fn totals(&self, mut picked: &[f32]) -> Vec<f32> {
        self.counts.iter().map(|&count| picked.split_off(..count).unwrap_or_default().iter().sum()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_prefix_has_its_rows_once() {
        let paths = Paths::new(&[vec![0, 5, 6, 7, 8], vec![0, 5, 9, 7, 8], vec![0, 5, 4]]);
        assert_eq!((&paths.ids[..], &paths.keys[..]), (&[0, 5, 6, 7, 9, 7][..], &[0, 1, 2, 3, 0, 1, 4, 5][..]));
        assert_eq!((paths.picks[9], paths.totals(&[1.0; 10])), ((1, 4), vec![4.0, 4.0, 2.0]));
    }
}
