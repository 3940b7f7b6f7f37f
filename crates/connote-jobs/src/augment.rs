//! Copies a training file, with a column of paraphrases for each pivot language.

use std::io::Write;

use connote::augment::{BackTranslation, Paraphrase};
use connote::label_key;
use connote_tables::{Cell, Column, Kind};

use crate::extend::{extend, readable};
use crate::{Destination, Error, Input, Result};

/// Between the name of the text's column and the pivot.
const INFIX: &str = "_paraphrase_via_";

/// Whether `column` is one that this job writes for the column `text`, and so one that training draws from.
pub fn holds_paraphrases(column: &str, text: &str) -> bool {
    label_key(column).starts_with(&label_key(&format!("{}{INFIX}", text.trim())))
}

/// The name of the inputs' text column, which must be the same in all.
pub fn text_column(inputs: &[Input]) -> Result<String> {
    let mut names = inputs.iter().filter_map(|input| Some(input.table.columns()[input.texts.first()?.column].trim()));
    let first = names.next().unwrap_or("text");
    match names.find(|name| label_key(name) != label_key(first)) {
        Some(other) => Err(Error::Unsuitable(format!(
            "the texts are in both {first:?} and {other:?}. Augment each file by itself"
        ))),
        None => Ok(first.to_owned()),
    }
}

/// Gives each pivot's paraphrases. One that was dropped leaves its cell blank.
pub fn write_augmented(
    inputs: &mut [Input],
    translation: &BackTranslation,
    out: Destination<impl Write + Send>,
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Vec<Vec<Paraphrase>>> {
    let text = text_column(inputs)?;
    let added =
        translation.pivots.iter().map(|pivot| Column { name: format!("{text}{INFIX}{pivot}"), kind: Kind::Text });
    let mut paraphrases = Vec::new();
    extend(inputs, added.collect(), out, usize::MAX, |texts| {
        paraphrases = translation.run(&readable(texts), progress)?;
        let cells =
            |row: usize| paraphrases.iter().map(|pivot| pivot[row].clone().map_or(Cell::Null, Cell::Text)).collect();
        Ok((0..texts.len()).map(cells).collect())
    })?;
    Ok(paraphrases)
}
