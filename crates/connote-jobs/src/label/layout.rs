//! The output's columns: those of all the inputs, and then the predictions.

use std::io::Write;

use connote::Head;
use connote_tables::{Column, Format, MergedColumns, Row, WriteOptions, Writer, check_fits_a_sheet};

use super::columns::{Added, clash};
use super::{Chunk, Settings};
use crate::input::merge_columns;
use crate::{Error, Input, Result};

pub struct Layout<'a> {
    columns: Vec<Column>,
    format: Format,
    merged: MergedColumns,
    heads: &'a [Head],
    added: Vec<Added>,
}

impl<'a> Layout<'a> {
    /// Refuses, before any work is done, an output that would lose something.
    pub fn new(inputs: &mut [Input], heads: &'a [Head], settings: &Settings, format: Format) -> Result<Self> {
        let (merged, added) = (merge_columns(inputs, format)?, Added::all(heads, settings));
        let new = new_columns(&names(&merged.columns), heads, settings)?;
        let (columns, mut rows) = ([merged.columns.clone(), new].concat(), 0);
        for Input { table, .. } in inputs.iter_mut().filter(|_| format == Format::Workbook) {
            let profile = table.profile()?.cloned().unwrap_or_default();
            rows += profile.rows;
            check_fits_a_sheet(settings.shard.size(rows), columns.len(), profile.longest_cell)?;
        }
        Ok(Self { columns, merged, heads, added, format })
    }

    pub fn writer<'w>(&self, out: impl Write + Send + 'w, options: WriteOptions) -> connote_tables::Result<Writer<'w>> {
        Writer::new(out, self.format, &self.columns, &WriteOptions { pandas: self.merged.pandas.clone(), ..options })
    }

    /// The output rows for a chunk of the `input`th input.
    pub fn rows(&self, input: usize, chunk: Chunk) -> Vec<Row> {
        let (mut rows, mut results) = (chunk.rows, chunk.texts.iter().zip(&chunk.predictions));
        let per_row = chunk.texts.len() / rows.len();
        for row in &mut rows {
            self.merged.align(input, row);
            for (text, prediction) in results.by_ref().take(per_row) {
                row.cells.extend(self.added.iter().map(|added| added.cell(self.heads, text, prediction, self.format)));
            }
        }
        rows
    }
}

/// The columns that predictions add beside those named `existing`.
pub fn new_columns(existing: &[String], heads: &[Head], settings: &Settings) -> Result<Vec<Column>> {
    let added = Added::all(heads, settings);
    let prefixes = match &settings.text[..] {
        [] | [_] => vec![settings.prefix.clone()],
        several => several.iter().map(|column| format!("{}{column}_", settings.prefix)).collect(),
    };
    let column = |prefix: &String, added: &Added| Column {
        name: format!("{prefix}{}", added.name(heads)),
        kind: added.kind(heads),
    };
    let new: Vec<Column> = prefixes.iter().flat_map(|prefix| added.iter().map(|it| column(prefix, it))).collect();
    if let Some(name) = clash(&[], &names(&new)) {
        let fix = "Give each --text once, or leave out --scores";
        return Err(Error::Unsuitable(format!("two new columns would both be named {name:?}. {fix}")));
    }
    if let Some(name) = clash(existing, &names(&new)) {
        let fix = "Choose another start for the new columns, such as --prefix new_";
        return Err(Error::Unsuitable(format!("the input already has a column {name:?}. {fix}")));
    }
    Ok(new)
}

fn names(columns: &[Column]) -> Vec<String> {
    columns.iter().map(|column| column.name.clone()).collect()
}
