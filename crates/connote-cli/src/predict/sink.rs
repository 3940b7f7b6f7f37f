//! Writes labelled rows, as a table for people or in a file format.

use std::io::Write;

use anyhow::{Result, bail};
use connote::Head;
use connote_tables::{Format, MergedColumns, Table, Writer};

use super::Args;
use super::chunk::Chunk;
use super::columns::{Column, clash};
use super::terminal::Terminal;

pub enum Sink<'a> {
    Terminal(Terminal<'a>),
    Rows { writer: Writer<&'a mut dyn Write>, merged: MergedColumns, heads: &'a [Head], columns: Vec<Column> },
}

impl<'a> Sink<'a> {
    pub fn new(
        out: &'a mut dyn Write,
        format: Option<Format>,
        tables: &[Table],
        heads: &'a [Head],
        args: &Args,
    ) -> Result<Self> {
        let columns = Column::all(heads, args.scores);
        let Some(format) = format else { return Ok(Self::Terminal(Terminal::new(out, heads, &columns))) };
        let (merged, added) = (MergedColumns::new(tables), args.added_names(heads, &columns));
        if let Some(name) = clash(&[], &added) {
            bail!("two new columns would both be named {name:?}. Give each --text once, or leave out --scores");
        }
        if let Some(name) = clash(&merged.names, &added) {
            bail!(
                "the input already has a column {name:?}. Choose another start for the new columns, such as --prefix new_"
            );
        }
        let writer = Writer::new(out, format, &[&merged.names[..], &added].concat(), args.verbatim)?;
        Ok(Self::Rows { writer, merged, heads, columns })
    }

    /// Writes a chunk of the `table`th input.
    pub fn write(&mut self, table: usize, chunk: Chunk) -> connote_tables::Result<()> {
        match self {
            Self::Terminal(terminal) => Ok(terminal.write(&chunk.texts, &chunk.predictions)?),
            Self::Rows { writer, merged, heads, columns } => {
                let by_row = chunk.predictions.chunks(chunk.predictions.len() / chunk.rows.len());
                for (mut row, predictions) in chunk.rows.into_iter().zip(by_row) {
                    merged.align(table, &mut row);
                    for prediction in predictions {
                        row.cells.extend(columns.iter().map(|column| column.cell(heads, prediction)));
                    }
                    writer.write(&row)?;
                }
                writer.flush()
            }
        }
    }

    pub fn finish(self) -> connote_tables::Result<()> {
        if let Self::Rows { mut writer, .. } = self { writer.flush() } else { Ok(()) }
    }
}
