//! Splits lines into delimited records.
//!
//! A CSV library takes any opening quotation mark at its word, so one that is never closed swallows the rows after it.
//! Here a field counts as quoted only if it is closed properly. Otherwise its quotation marks are part of its text.

use std::io;

use super::lines::{Line, Lines, MAX_ROW_BYTES};
use crate::columns::is_value;

#[derive(Clone, Copy, Debug)]
pub(super) struct Dialect {
    pub delimiter: char,
    /// False for a TSV file whose writer does not quote.
    pub quoting: bool,
    /// The fields in a row, once that is known.
    pub row_width: Option<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub line: usize,
    pub fields: Vec<String>,
    pub valid: bool,
    /// Whether a field has a quotation mark that no CSV writer would have left there.
    pub stray_quote: bool,
    /// Whether it is valid CSV that could as well be several rows and two stray quotation marks.
    pub may_be_several: bool,
}

impl Record {
    /// Fields that needed no splitting.
    pub fn whole(line: usize, fields: Vec<String>) -> Self {
        Self { line, fields, valid: true, stray_quote: false, may_be_several: false }
    }

    /// The number of fields up to the last one that is filled.
    pub fn extent(&self) -> usize {
        self.fields.iter().rposition(|field| !field.trim().is_empty()).map_or(0, |last| last + 1)
    }
}

/// In a sentence a space follows the comma. Between fields it seldom does.
pub(super) fn is_split_prose(fields: &[String]) -> bool {
    fields.iter().skip(1).any(|field| field.starts_with(' '))
}

pub(super) fn next_record(lines: &mut Lines, dialect: Dialect) -> io::Result<Option<Record>> {
    let Some(mut line) = lines.next().transpose()? else { return Ok(None) };
    let mut record = Record { valid: line.valid, ..Record::whole(line.number, Vec::new()) };
    let mut at = 0;
    loop {
        let opened = line.raw[at..].trim_start_matches(' ').strip_prefix('"').filter(|_| dialect.quoting);
        let quoted = opened.map(|inside| quoted_field(inside, lines, dialect.delimiter)).transpose()?.flatten();
        let has_id = record.fields.first().is_some_and(|first| is_value(first));
        let is_like_a_row = |other: &Line| {
            let fields: Vec<&str> = other.raw.split(dialect.delimiter).collect();
            Some(fields.len()) == dialect.row_width && is_value(fields[0]) == has_id
        };
        let more_lines = quoted.as_ref().map_or(0, |quoted| quoted.more_lines);
        let spans_rows = more_lines > 0
            && is_like_a_row(&line)
            && (0..more_lines).all(|offset| lines.peek(offset).is_ok_and(|line| line.is_some_and(is_like_a_row)));
        // A text seldom holds tabs, so there the rows are real. It may well hold commas.
        let is_tsv = dialect.delimiter == '\t';
        record.may_be_several |= spans_rows && has_id && !is_tsv;
        if let Some(Quoted { text, left, .. }) = quoted.filter(|_| !(spans_rows && is_tsv)) {
            for _ in 0..more_lines {
                line = lines.next().transpose()?.expect("it was looked at");
                record.valid &= line.valid;
            }
            at = line.raw.len() - left;
            record.fields.push(text);
        } else {
            let field = line.text()[at..].split(dialect.delimiter).next().unwrap_or_default();
            record.stray_quote |= field.contains('"');
            at += field.len();
            record.fields.push(field.to_owned());
        }
        if at >= line.text().len() {
            return Ok(Some(record));
        }
        at += dialect.delimiter.len_utf8();
    }
}

struct Quoted {
    text: String,
    /// How many further lines it takes up.
    more_lines: usize,
    /// The bytes of its last line that come after it.
    left: usize,
}

/// The field that starts with `inside`, if its closing mark is followed by a delimiter or the end of a line.
fn quoted_field(inside: &str, lines: &mut Lines, delimiter: char) -> io::Result<Option<Quoted>> {
    let (mut text, mut rest, mut more_lines) = (String::new(), inside, 0);
    loop {
        while let Some((before, after)) = rest.split_once('"') {
            text.push_str(before);
            let Some(after) = after.strip_prefix('"') else {
                let after = after.trim_start_matches(' ');
                let closed = after.starts_with(delimiter) || after.trim_end_matches(['\r', '\n']).is_empty();
                return Ok(closed.then_some(Quoted { text, more_lines, left: after.len() }));
            };
            text.push('"');
            rest = after;
        }
        text.push_str(rest);
        match lines.peek(more_lines)? {
            Some(line) if text.len() <= MAX_ROW_BYTES => rest = &line.raw,
            _ => return Ok(None),
        }
        more_lines += 1;
    }
}
