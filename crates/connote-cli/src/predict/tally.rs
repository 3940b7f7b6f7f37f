//! Tells the user how a run is going, and how it went.

use std::time::Instant;

use connote::Status;
use connote_jobs::Input;
use connote_jobs::label::Chunk;
use connote_tables::Table;
use indicatif::{HumanCount, ProgressBar};

use crate::messages::{Refused, progress_bar};

/// Unreadable rows past this many are only counted.
const PROBLEMS_SHOWN: usize = 10;

pub struct Tally {
    bar: ProgressBar,
    started: Instant,
    rows: usize,
    problems: usize,
    refused: Refused,
    /// The size of the tables that are finished.
    bytes_done: u64,
}

impl Tally {
    pub fn new(inputs: &[Input], show_bar: bool) -> Self {
        let bytes = inputs.iter().map(|input| Some(input.table.progress()?.1)).sum();
        let bar = if show_bar { progress_bar(bytes) } else { ProgressBar::hidden() };
        Self { bar, started: Instant::now(), rows: 0, problems: 0, refused: Refused::default(), bytes_done: 0 }
    }

    pub fn add(&mut self, table: &Table, chunk: &Chunk) {
        for (line, problem) in chunk.rows.iter().filter_map(|row| Some((row.line, row.problem.as_ref()?))) {
            self.problems += 1;
            if self.problems <= PROBLEMS_SHOWN {
                self.bar.suspend(|| note!("{}: line {line} is unreadable: {problem}", table.name()));
            }
        }
        chunk.predictions.iter().for_each(|prediction| self.refused.add(prediction.status));
        self.rows += chunk.rows.len();
        let rate = self.rows as f64 / self.started.elapsed().as_secs_f64();
        self.bar.set_message(format!("{} rows, {rate:.0} a second", HumanCount(self.rows as u64)));
        self.bar.set_position(self.bytes_done + table.progress().map_or(0, |(read, _)| read));
    }

    pub fn end_table(&mut self, table: &Table) {
        self.bytes_done += table.progress().map_or(0, |(_, size)| size);
    }

    /// `replayed` is the number of texts that a stopped run had labelled.
    pub fn summarise(self, replayed: usize) {
        self.bar.finish_and_clear();
        let refused = &self.refused;
        let resumed = if replayed > 0 {
            format!("; {} texts were labelled before the stop", HumanCount(replayed as u64))
        } else {
            String::new()
        };
        let rows = if self.rows == 1 { "row" } else { "rows" };
        note!(
            "{} {rows} in {:.1} s{refused}{resumed}",
            HumanCount(self.rows as u64),
            self.started.elapsed().as_secs_f64()
        );
        if refused.0.get(&Status::UnsupportedLanguage).is_some_and(|&foreign| 2 * foreign > self.rows) {
            note!(
                "the model knows only English. For other languages, train one with --base FacebookAI/xlm-roberta-base"
            );
        }
    }
}
