//! Writes rows as CSV, TSV or JSON Lines.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::sync::LazyLock;

use regex::Regex;

use super::packed::Packed;
use super::{Sink, refuse_late_fields};
use crate::{Cell, Error, Result, Row};

/// Text that a spreadsheet would run: `=`, or `+`, `-` or `@` and an expression with a function call or command pipe.
static FORMULA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x-u) ^\s* (?: = | [-+@]
            (?: \s* (?: [\w.$:%]+ | "(?u:[^"])*" )? [\s)]* [-+*/^&=<>(,;@] )*
            \s* [A-Za-z_][\w.]* (?: \( | \|[!-~] | \s*\|\s*['"] ) )"#,
    )
    .expect("a valid pattern")
});

pub(super) struct Delimited<W: Write> {
    csv: csv::Writer<Packed<W>>,
    verbatim: bool,
}

impl<W: Write> Delimited<W> {
    pub fn new(out: Packed<W>, delimiter: u8, names: Vec<String>, verbatim: bool) -> Result<Self> {
        let mut sink = Self { csv: csv::WriterBuilder::new().delimiter(delimiter).from_writer(out), verbatim };
        sink.write(Row::new(0, names.into_iter().map(Cell::Text).collect()))?;
        Ok(sink)
    }
}

impl<W: Write> Sink for Delimited<W> {
    fn write(&mut self, row: Row) -> Result<()> {
        refuse_late_fields(&row)?;
        for cell in &row.cells {
            let field = if self.verbatim { cell.text() } else { defused(cell.text()) };
            self.csv.write_field(field.as_bytes()).map_err(io_error)?;
        }
        Ok(self.csv.write_record([""; 0]).map_err(io_error)?)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.csv.flush()?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.csv.into_inner().map_err(|error| error.into_error())?.finish()?)
    }
}

pub(super) struct JsonLines<W: Write> {
    pub out: BufWriter<Packed<W>>,
    pub keys: Vec<String>,
}

impl<W: Write> Sink for JsonLines<W> {
    fn write(&mut self, row: Row) -> Result<()> {
        if let Some((name, _)) = row.late_fields.iter().find(|(name, _)| self.keys.contains(name)) {
            return Err(Error::FieldClash { line: row.line, name: name.clone() });
        }
        let fields = self.keys.iter().zip(&row.cells).chain(row.late_fields.iter().map(|(name, cell)| (name, cell)));
        let present = fields.filter(|(_, cell)| !matches!(cell, Cell::Absent));
        serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut self.out), present)
            .map_err(io::Error::from)?;
        Ok(self.out.write_all(b"\n")?)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.out.into_inner().map_err(|error| error.into_error())?.finish()?)
    }
}

/// Keeps the kind of the error underneath, so that a closed pipe can be told from a full disk.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

fn defused(text: Cow<str>) -> Cow<str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) && FORMULA.is_match(&text) {
        format!("'{text}").into()
    } else {
        text
    }
}
