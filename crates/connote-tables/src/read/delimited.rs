//! The rows of a CSV or TSV file whose layout is known.

use std::io;

use super::header::is_data;
use super::layout::Layout;
use super::lines::{Lines, NOT_TEXT};
use super::records::{Record, is_split_prose, next_record};
use super::source::Source;
use super::{Plan, Rows};
use crate::{Cell, Format, Row};

const SWALLOWED: &str = "a quotation mark on it is closed only on a later line that looks like a row of its own";

pub(super) fn plan(layout: Layout, lines: impl Fn(&Source) -> io::Result<Lines> + Send + 'static) -> Plan {
    let Layout { dialect, header, .. } = layout;
    let (skipped, repeat) = (header.titles + header.rows, header.as_written.clone());
    let start = move |source: &Source, columns: &[String]| {
        let (mut lines, width, repeat) = (lines(source)?, columns.len(), repeat.clone());
        (0..skipped).try_for_each(|_| next_record(&mut lines, dialect).map(drop))?;
        let records = std::iter::from_fn(move || next_record(&mut lines, dialect).transpose());
        let rows = records
            .filter(move |record| record.as_ref().map_or(true, |record| is_data(&record.fields, &repeat)))
            .map(move |record| Ok(fit(record?, width, dialect.delimiter)));
        Ok(Box::new(rows) as Rows)
    };
    header.plan(if dialect.delimiter == '\t' { Format::Tsv } else { Format::Csv }, "line", start)
}

/// Gives a record exactly `width` cells. Fields beyond that are kept in the last one.
fn fit(record: Record, width: usize, delimiter: char) -> Row {
    let (extent, Record { line, mut fields, may_be_several, valid, .. }) = (record.extent(), record);
    let mut problem = may_be_several.then(|| SWALLOWED.to_owned());
    // A comma in a text can push blank cells past the end without making the row look too long.
    let (found, shifted) = (fields.len(), fields.len() > width && is_split_prose(&fields));
    if extent > width || shifted || width == 1 {
        let rest = fields.split_off(width - 1).join(&delimiter.to_string());
        fields.push(rest);
        let fix = format!("a text with {delimiter:?} in it needs quotation marks");
        problem = (width > 1).then(|| format!("it has {found} fields and the header has {width}; {fix}"));
    }
    fields.resize(width, String::new());
    let problem = if valid { problem } else { Some(NOT_TEXT.to_owned()) };
    Row { problem, ..Row::new(line, fields.into_iter().map(Cell::Text).collect()) }
}
