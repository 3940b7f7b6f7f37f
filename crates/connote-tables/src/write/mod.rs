//! Writes rows in any format.

mod arrow;
mod packed;
mod parquet;
mod text;
mod workbook;

use std::collections::HashSet;
use std::io::{BufWriter, Write};

use crate::{Column, Compression, Error, Format, Result, Row};
use packed::Packed;

pub use arrow::arrow_array;
pub use workbook::check_fits_a_sheet;

#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// For CSV, TSV and JSON Lines. The others are packed already.
    pub compression: Option<Compression>,
    /// Without it, CSV and TSV text that a spreadsheet would run gains an apostrophe.
    pub verbatim: bool,
    /// Starts CSV and TSV with the mark by which Excel knows UTF-8.
    pub byte_order_mark: bool,
    /// Columns of a workbook that offer a list of values to pick from.
    pub choices: Vec<(usize, Vec<String>)>,
    /// How the table was made, for a workbook's comment or Parquet's metadata.
    pub record: Option<String>,
    /// From [`MergedColumns`](crate::MergedColumns).
    pub pandas: Option<String>,
}

trait Sink {
    fn write(&mut self, row: Row) -> Result<()>;

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()>;
}

pub struct Writer<'a>(Box<dyn Sink + 'a>);

impl<'a> Writer<'a> {
    /// Only Parquet needs the columns' kinds.
    pub fn new(
        out: impl Write + Send + 'a,
        format: Format,
        columns: &[Column],
        options: &WriteOptions,
    ) -> Result<Self> {
        let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
        let mut out = Packed::new(out, options.compression.filter(|_| !format.is_binary()))?;
        if options.byte_order_mark && matches!(format, Format::Csv | Format::Tsv) {
            out.write_all("\u{feff}".as_bytes())?;
        }
        Ok(Self(match format {
            Format::Text | Format::Csv => Box::new(text::Delimited::new(out, b',', names, options.verbatim)?),
            Format::Tsv => Box::new(text::Delimited::new(out, b'\t', names, options.verbatim)?),
            Format::Jsonl => Box::new(text::JsonLines { out: BufWriter::new(out), keys: distinct(&names) }),
            Format::Workbook => Box::new(workbook::Sheet::new(out, &names, options)?),
            Format::Parquet => Box::new(parquet::Parquet::new(out, &distinct(&names), columns, options)?),
        }))
    }

    pub fn write(&mut self, row: Row) -> Result<()> {
        self.0.write(row)
    }

    /// Passes on what has been written so far, in the formats that can be read before they end.
    pub fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }

    /// The output is not whole until this is called.
    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

fn refuse_late_fields(row: &Row) -> Result<()> {
    row.late_fields.first().map_or(Ok(()), |(name, _)| Err(Error::LateField { line: row.line, name: name.clone() }))
}

/// For the formats whose names must differ, a repeated one has a number added as pandas adds it.
fn distinct(columns: &[String]) -> Vec<String> {
    let (mut taken, mut seen): (HashSet<String>, HashSet<&String>) =
        (columns.iter().cloned().collect(), HashSet::new());
    let name = |name| match seen.insert(name) {
        true => String::clone(name),
        false => {
            (1..).map(|number| format!("{name}.{number}")).find(|name| taken.insert(name.clone())).expect("endless")
        }
    };
    columns.iter().map(name).collect()
}
