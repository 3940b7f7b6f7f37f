//! Labels the rows of tables, a bounded chunk at a time, and lays the results out beside them.

mod cache;
mod columns;
mod journal;
mod layout;
mod record;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use connote::{Prediction, Status};
use connote_tables::Row;
use serde::{Deserialize, Serialize};

use crate::{Input, Result};

pub use cache::Cache;
pub use columns::{Added, check_names, probability, value};
pub use journal::Journal;
pub use layout::{Layout, new_columns};
pub use record::Record;

/// What the names of the added columns start with, unless another is chosen.
pub const PREFIX: &str = "pred_";

/// Enough for the threads to finish a chunk at nearly the same moment, and little enough to keep memory flat.
const ROWS_PER_THREAD: usize = 256;
const BYTES_PER_THREAD: usize = 1 << 17;
/// A byte of text takes about this much more memory, as tokens, than a byte that is only passed through.
const TEXT_COST: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The fields to read. With none, each table's obvious one.
    pub text: Vec<String>,
    /// What the names of the new columns start with.
    pub prefix: String,
    pub scores: bool,
    pub explain: bool,
    pub shard: Shard,
}

impl Default for Settings {
    fn default() -> Self {
        Self { text: Vec::new(), prefix: PREFIX.into(), scores: false, explain: false, shard: Shard::WHOLE }
    }
}

/// Every `of`th row, starting from row `index`, which counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    index: usize,
    of: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 1, of: 1 };

    /// Whether, given rows enough, they have one in common.
    fn overlaps(self, other: Self) -> bool {
        let (mut divisor, mut rest) = (self.of, other.of);
        while rest > 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        self.index.abs_diff(other.index).is_multiple_of(divisor)
    }

    fn size(self, rows: usize) -> usize {
        rows.saturating_sub(self.index - 1).div_ceil(self.of)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/').and_then(|(index, of)| Some((index.parse().ok()?, of.parse().ok()?)));
        let shard = parts.filter(|&(index, of)| (1..=of).contains(&index)).map(|(index, of)| Self { index, of });
        shard.ok_or("expected I/N with I from 1 to N, as in 1/4")
    }
}

/// `.NAME.extension`, which patterns such as `*` and readers of a folder of Parquet files pass over.
fn hidden_beside(output: &Path, extension: &str) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.push(output.file_name().unwrap_or_default());
    output.with_file_name(name).with_added_extension(extension)
}

/// A run of rows, read and labelled together.
pub struct Chunk {
    pub rows: Vec<Row>,
    /// By row, then by text column.
    pub texts: Vec<String>,
    pub predictions: Vec<Prediction>,
}

/// A model's `predict` or `explain`, or a server's queue for them.
pub type Predict<'a> = &'a dyn Fn(&[&str]) -> connote::Result<Vec<Prediction>>;

pub struct Labeller<'a> {
    predict: Predict<'a>,
    shard: Shard,
    cache: Cache,
    journal: Option<&'a mut Journal>,
    /// In all the inputs, other shards' included.
    rows_read: usize,
}

impl<'a> Labeller<'a> {
    pub fn new(predict: Predict<'a>, shard: Shard, journal: Option<&'a mut Journal>) -> Self {
        Self { predict, shard, cache: Cache::default(), journal, rows_read: 0 }
    }

    /// Labels the next rows of `input`, if it has any.
    pub fn next_chunk(&mut self, input: &mut Input) -> Result<Option<Chunk>> {
        let (threads, shard) = (rayon::current_num_threads(), self.shard);
        let (mut rows, mut texts, mut bytes) = (Vec::new(), Vec::new(), 0);
        while rows.len() < ROWS_PER_THREAD * threads
            && bytes < BYTES_PER_THREAD * threads
            && let Some(mut row) = input.table.next().transpose()?
        {
            self.rows_read += 1;
            if (self.rows_read - 1) % shard.of + 1 != shard.index {
                continue;
            }
            for field in &input.texts {
                texts.push(field.text(&mut row));
                bytes += texts.last().map_or(0, String::len);
            }
            bytes += row.cells.iter().map(|cell| cell.size()).sum::<usize>() / TEXT_COST;
            rows.push(row);
        }

        let is_readable = |at: usize| rows[at / input.texts.len()].problem.is_none();
        let readable: Vec<&str> = (0..texts.len()).map(|at| if is_readable(at) { &*texts[at] } else { "" }).collect();
        let mut predictions = self.predictions(&readable)?;
        for at in (0..texts.len()).filter(|&at| !is_readable(at)) {
            predictions[at] = Prediction::refused(Status::Unreadable);
        }
        Ok((!texts.is_empty()).then_some(Chunk { rows, texts, predictions }))
    }

    fn predictions(&mut self, texts: &[&str]) -> Result<Vec<Prediction>> {
        let mut predictions = self.journal.as_mut().map_or(Ok(Vec::new()), |journal| journal.replay(texts))?;
        let rest = &texts[predictions.len()..];
        let fresh = self.cache.predictions(rest, self.predict)?;
        if let Some(journal) = &mut self.journal {
            journal.add(rest, &fresh)?;
        }
        predictions.extend(fresh);
        Ok(predictions)
    }
}
