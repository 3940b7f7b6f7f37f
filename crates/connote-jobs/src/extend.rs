//! Copies tables, with columns added that depend on each row's text.

use std::io::Write;

use connote_tables::{Cell, Column, Format, Row, WriteOptions, Writer};

use crate::input::merge_columns;
use crate::{Error, Input, Result};

/// Where a table goes, and how it is written.
pub type Destination<W> = (W, Format, WriteOptions);

/// `cells` is given up to `chunk` texts at a time, `None` for an unreadable row, and gives each its cells of `added`.
pub(crate) fn extend(
    inputs: &mut [Input],
    added: Vec<Column>,
    (out, format, options): Destination<impl Write + Send>,
    chunk: usize,
    mut cells: impl FnMut(&[Option<String>]) -> Result<Vec<Vec<Cell>>>,
) -> Result<()> {
    let merged = merge_columns(inputs, format)?;
    if let Some(Column { name, .. }) = added.iter().find(|new| merged.columns.iter().any(|it| it.name == new.name)) {
        return Err(Error::Unsuitable(format!("there is already a column {name:?}. Rename it, or leave it out")));
    }
    let columns = [merged.columns.clone(), added].concat();
    let mut writer = Writer::new(out, format, &columns, &WriteOptions { pandas: merged.pandas.clone(), ..options })?;
    let merged = &merged;
    let mut all = inputs.iter_mut().enumerate().flat_map(|(input, Input { table, texts })| {
        table.map(move |row| {
            let mut row = row?;
            let text = texts.first().map(|field| field.text(&mut row)).filter(|_| row.problem.is_none());
            merged.align(input, &mut row);
            Ok((row, text))
        })
    });
    loop {
        let (rows, texts): (Vec<Row>, Vec<_>) = all.by_ref().take(chunk).collect::<Result<_>>()?;
        for (mut row, cells) in rows.into_iter().zip(cells(&texts)?) {
            row.cells.extend(cells);
            writer.write(row)?;
        }
        if texts.len() < chunk {
            return Ok(writer.finish()?);
        }
        writer.flush()?;
    }
}

/// With an unreadable row's as blank.
pub(crate) fn readable(texts: &[Option<String>]) -> Vec<&str> {
    texts.iter().map(|text| text.as_deref().unwrap_or_default()).collect()
}
