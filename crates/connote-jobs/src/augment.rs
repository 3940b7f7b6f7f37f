//! Copies a training file, with a column of paraphrases for each pivot language.

use std::io::Write;

use connote::augment::{BackTranslation, Paraphrase};
use connote_tables::{Cell, Column, Format, Kind, WriteOptions, Writer};

use crate::input::merge_columns;
use crate::{Error, Input, Result};

const PREFIX: &str = "paraphrase_via_";

/// Whether a column is one that this job writes, and so one that training draws from.
pub fn holds_paraphrases(column: &str) -> bool {
    column.trim().to_lowercase().starts_with(PREFIX)
}

/// Gives each pivot's paraphrases. One that was dropped leaves its cell blank.
pub fn write_augmented(
    inputs: &mut [Input],
    translation: &BackTranslation,
    out: impl Write + Send,
    (format, options): (Format, WriteOptions),
    progress: &mut dyn FnMut(usize, usize),
) -> Result<Vec<Vec<Paraphrase>>> {
    let merged = merge_columns(inputs, format)?;
    let added = translation.pivots.iter().map(|pivot| Column { name: format!("{PREFIX}{pivot}"), kind: Kind::Text });
    let columns: Vec<Column> = merged.columns.iter().cloned().chain(added.clone()).collect();
    if let Some(Column { name, .. }) = added.into_iter().find(|new| merged.columns.iter().any(|it| it.name == new.name))
    {
        return Err(Error::Unsuitable(format!("there is already a column {name:?}. Choose other pivots with --via")));
    }

    let (mut rows, mut texts) = (Vec::new(), Vec::new());
    for (input, Input { table, texts: fields }) in inputs.iter_mut().enumerate() {
        for row in table {
            let mut row = row?;
            let text = fields.first().map(|field| field.text(&mut row));
            texts.push(text.filter(|_| row.problem.is_none()).unwrap_or_default());
            merged.align(input, &mut row);
            rows.push(row);
        }
    }
    let paraphrases = translation.run(&texts.iter().map(String::as_str).collect::<Vec<_>>(), progress)?;
    let mut writer = Writer::new(out, format, &columns, &WriteOptions { pandas: merged.pandas.clone(), ..options })?;
    for (at, mut row) in rows.into_iter().enumerate() {
        row.cells.extend(paraphrases.iter().map(|pivot| pivot[at].clone().map_or(Cell::Null, Cell::Text)));
        writer.write(row)?;
    }
    writer.finish()?;
    Ok(paraphrases)
}
