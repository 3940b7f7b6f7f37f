//! Copies a training file, with a column of paraphrases for each pivot language.

use std::io::Write;

use connote::augment::{BackTranslation, Paraphrase};
use connote_tables::{Cell, Column, Kind};

use crate::extend::{extend, readable};
use crate::{Destination, Input, Result};

const PREFIX: &str = "paraphrase_via_";

/// Whether a column is one that this job writes, and so one that training draws from.
pub fn holds_paraphrases(column: &str) -> bool {
    column.trim().to_lowercase().starts_with(PREFIX)
}

/// Gives each pivot's paraphrases. One that was dropped leaves its cell blank.
pub fn write_augmented(
    inputs: &mut [Input],
    translation: &BackTranslation,
    out: Destination<impl Write + Send>,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Vec<Vec<Paraphrase>>> {
    let added = translation.pivots.iter().map(|pivot| Column { name: format!("{PREFIX}{pivot}"), kind: Kind::Text });
    let mut paraphrases = Vec::new();
    extend(inputs, added.collect(), out, usize::MAX, |texts| {
        paraphrases = translation.run(&readable(texts), progress)?;
        let cells =
            |row: usize| paraphrases.iter().map(|pivot| pivot[row].clone().map_or(Cell::Null, Cell::Text)).collect();
        Ok((0..texts.len()).map(cells).collect())
    })?;
    Ok(paraphrases)
}
