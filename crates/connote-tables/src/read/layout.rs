//! Works out from a file's first lines how it is delimited.

use std::cmp::Reverse;

use super::header::{HEADER_SEARCH, Header};
use super::lines::{Line, Lines};
use super::records::{Dialect, Record, is_split_prose, next_record};

pub(super) struct Layout {
    pub dialect: Dialect,
    pub header: Header,
    /// Whether the header has a name that was asked for or that marks a text column.
    pub named: bool,
    /// The share of the rows that have as many fields as the header.
    fit: f64,
    rows: usize,
}

impl Layout {
    /// The best reading of `sample` among `delimiters`. Of equally good ones, the first wins.
    pub fn sniff(sample: &[Line], delimiters: &[char], wanted: &[String], columns: Option<&[String]>) -> Self {
        let layouts = delimiters.iter().map(|&delimiter| Self::new(sample, delimiter, wanted, columns));
        let merit = |layout: &Self| {
            let is_split = layout.header.columns.len() > 1 && layout.fit > 0.0;
            let is_clean = is_split && layout.fit >= 0.8 && (layout.named || !is_split_prose(&layout.header.columns));
            (is_clean, layout.named, is_split, layout.fit, Reverse(layout.header.titles))
        };
        layouts
            .reduce(|best, next| if merit(&next) > merit(&best) { next } else { best })
            .expect("there is a delimiter")
    }

    fn new(sample: &[Line], delimiter: char, wanted: &[String], columns: Option<&[String]>) -> Self {
        let mut dialect = dialect(sample, delimiter);
        let records = records(sample, dialect);
        let header = Header::find(&records, wanted, columns);
        let columns = &header.columns;
        dialect.row_width = Some(columns.len()).filter(|&width| width > 1);

        let rows: Vec<&Record> =
            records.iter().skip(header.titles + header.rows).filter(|row| row.extent() > 0).collect();
        let fitting =
            rows.iter().filter(|row| row.fields.len() >= columns.len() && row.extent() <= columns.len()).count();
        let fit = if rows.is_empty() { 1.0 } else { fitting as f64 / rows.len() as f64 };
        Self { dialect, named: header.is_named(wanted), header, fit, rows: rows.len() }
    }

    /// Whether a file that could be plain text is clearly a table.
    pub fn is_convincing(&self) -> bool {
        let has_names = self.header.columns.iter().filter(|name| !name.trim().is_empty()).count() > 1;
        let is_plain = !is_split_prose(&self.header.columns);
        let are_single_words = self.header.columns.iter().all(|name| !name.trim().contains(' '));
        let is_named = self.named && self.fit > 0.5 && (is_plain || are_single_words);
        // One line of text above one like it is too little to go on, unless it reads like a header.
        let is_long_enough = self.rows > 1 || (self.rows == 1 && (are_single_words || self.dialect.delimiter == '\t'));
        is_named && self.header.columns.len() > 1 || has_names && is_plain && is_long_enough && self.fit >= 0.8
    }
}

/// The number of fields, if there are several rows and they all have the same several.
pub(super) fn regular_width(sample: &[Line], delimiter: char) -> Option<usize> {
    let records = records(sample, dialect(sample, delimiter));
    let filled: Vec<&Record> = records.iter().filter(|record| record.extent() > 0).collect();
    let width = filled.iter().map(|record| record.extent()).max()?;
    (filled.len() > 1 && width > 1 && filled.iter().all(|record| record.fields.len() >= width)).then_some(width)
}

fn records(sample: &[Line], dialect: Dialect) -> Vec<Record> {
    let mut lines = Lines::replay(sample);
    std::iter::from_fn(|| next_record(&mut lines, dialect).ok().flatten()).collect()
}

/// Many TSV files are written with no quoting at all, and show it by a stray quotation mark.
fn dialect(sample: &[Line], delimiter: char) -> Dialect {
    let mut dialect = Dialect { delimiter, quoting: true, row_width: None };
    if delimiter != '\t' {
        return dialect;
    }
    let filled = || sample.iter().filter(|line| !line.text().trim().is_empty());
    let widths: Vec<usize> = filled().map(|line| line.raw.split(delimiter).count()).collect();
    let is_regular = widths.windows(2).all(|pair| pair[0] == pair[1]);
    dialect.row_width = widths.iter().take(HEADER_SEARCH).copied().find(|&width| width > 1);
    // The sample may end inside its last record, which then looks unclosed.
    let stray = records(sample, dialect).iter().rev().skip(1).any(|record| record.stray_quote);
    let quotes_all = filled().all(|line| line.raw.starts_with('"'));
    dialect.quoting = !(is_regular && dialect.row_width.is_some() && stray && !quotes_all);
    dialect
}
