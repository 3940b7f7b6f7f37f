//! Writes rows as CSV, TSV or JSON Lines.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::sync::LazyLock;

use regex::Regex;

use crate::{Cell, Error, Format, Result, Row};

/// Text that a spreadsheet would run: `=`, or `+`, `-` or `@` and an expression with a function call or command pipe.
static FORMULA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x-u) ^\s* (?: = | [-+@]
            (?: \s* (?: [\w.$:%]+ | "(?u:[^"])*" )? [\s)]* [-+*/^&=<>(,;@] )*
            \s* [A-Za-z_][\w.]* (?: \( | \|[!-~] | \s*\|\s*['"] ) )"#,
    )
    .expect("a valid pattern")
});

pub struct Writer<W: Write> {
    sink: Sink<W>,
    /// For JSON, where keys must differ, a repeated name has a number added as pandas adds it.
    columns: Vec<String>,
    verbatim: bool,
}

enum Sink<W: Write> {
    Delimited(Box<csv::Writer<W>>),
    Json(BufWriter<W>),
}

impl<W: Write> Writer<W> {
    /// Writes the header. Unless `verbatim`, CSV and TSV text that a spreadsheet would run gains an apostrophe.
    pub fn new(out: W, format: Format, columns: &[String], verbatim: bool) -> Result<Self> {
        if format == Format::Jsonl {
            return Ok(Self { sink: Sink::Json(BufWriter::new(out)), columns: distinct(columns), verbatim });
        }
        let csv =
            csv::WriterBuilder::new().delimiter(if format == Format::Tsv { b'\t' } else { b',' }).from_writer(out);
        let mut writer = Self { sink: Sink::Delimited(Box::new(csv)), columns: columns.to_vec(), verbatim };
        writer.write(&Row { cells: columns.iter().cloned().map(Cell::Text).collect(), ..Row::default() })?;
        Ok(writer)
    }

    pub fn write(&mut self, row: &Row) -> Result<()> {
        match &mut self.sink {
            Sink::Delimited(csv) => {
                if let Some((name, _)) = row.late_fields.first() {
                    return Err(Error::LateField { line: row.line, name: name.clone() });
                }
                let fields =
                    row.cells.iter().map(|cell| if self.verbatim { cell.text() } else { defused(cell.text()) });
                csv.write_record(fields.collect::<Vec<_>>().iter().map(|field| field.as_bytes())).map_err(io_error)?;
            }
            Sink::Json(out) => {
                if let Some((name, _)) = row.late_fields.iter().find(|(name, _)| self.columns.contains(name)) {
                    return Err(Error::FieldClash { line: row.line, name: name.clone() });
                }
                let fields =
                    self.columns.iter().zip(&row.cells).chain(row.late_fields.iter().map(|(name, cell)| (name, cell)));
                let present = fields.filter(|(_, cell)| !matches!(cell, Cell::Absent));
                serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut *out), present)
                    .map_err(io::Error::from)?;
                out.write_all(b"\n")?;
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(match &mut self.sink {
            Sink::Delimited(csv) => csv.flush(),
            Sink::Json(out) => out.flush(),
        }?)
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
