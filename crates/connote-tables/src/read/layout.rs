//! Works out from a file's first lines how it is delimited and where its header is.

use std::cmp::Reverse;

use super::lines::{Line, Lines};
use super::records::{Dialect, Record, is_split_prose, next_record};
use crate::columns::{is_prose, is_text_name, is_value, same_name};

/// A header is looked for this far down.
const HEADER_SEARCH: usize = 30;

pub(super) struct Layout {
    pub dialect: Dialect,
    pub columns: Vec<String>,
    /// Records above the header.
    pub titles: usize,
    /// The header and any further header rows, or 0 if the columns were given.
    pub headers: usize,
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
            let is_split = layout.columns.len() > 1 && layout.fit > 0.0;
            let is_clean = is_split && layout.fit >= 0.8 && (layout.named || !is_split_prose(&layout.columns));
            (is_clean, layout.named, is_split, layout.fit, Reverse(layout.titles))
        };
        layouts
            .reduce(|best, next| if merit(&next) > merit(&best) { next } else { best })
            .expect("there is a delimiter")
    }

    fn new(sample: &[Line], delimiter: char, wanted: &[String], columns: Option<&[String]>) -> Self {
        let mut dialect = dialect(sample, delimiter);
        let records = records(sample, dialect);
        let titles = if columns.is_some() { 0 } else { header_row(&records, wanted) };
        let headers = if columns.is_some() { 0 } else { 1 + further_headers(&records[titles..]) };
        let header = || records.get(titles).map(|header| header.fields.clone()).unwrap_or_default();
        let columns = columns.map_or_else(header, <[String]>::to_vec);
        dialect.row_width = Some(columns.len()).filter(|&width| width > 1);

        let rows: Vec<&Record> = records.iter().skip(titles + headers).filter(|row| row.extent() > 0).collect();
        let fitting =
            rows.iter().filter(|row| row.fields.len() >= columns.len() && row.extent() <= columns.len()).count();
        let fit = if rows.is_empty() { 1.0 } else { fitting as f64 / rows.len() as f64 };
        let named = has_known_name(&columns, wanted);
        Self { dialect, columns, titles, headers, named, fit, rows: rows.len() }
    }

    /// Whether a file that could be plain text is clearly a table.
    pub fn is_convincing(&self) -> bool {
        let has_names = self.columns.iter().filter(|name| !name.trim().is_empty()).count() > 1;
        let is_plain = !is_split_prose(&self.columns);
        let are_single_words = self.columns.iter().all(|name| !name.trim().contains(' '));
        let is_named = self.named && self.fit > 0.5 && (is_plain || are_single_words);
        // One line of text above one like it is too little to go on, unless it reads like a header.
        let is_long_enough = self.rows > 1 || (self.rows == 1 && (are_single_words || self.dialect.delimiter == '\t'));
        is_named && self.columns.len() > 1 || has_names && is_plain && is_long_enough && self.fit >= 0.8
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

fn has_known_name(fields: &[String], wanted: &[String]) -> bool {
    fields.iter().any(|name| is_text_name(name) || is_wanted(name, wanted))
}

fn is_wanted(name: &str, wanted: &[String]) -> bool {
    wanted.iter().any(|wanted| same_name(name, wanted))
}

/// The first row that is about as wide as the data, unless a later one plainly names the text column.
fn header_row(records: &[Record], wanted: &[String]) -> usize {
    let mut extents: Vec<usize> = records.iter().map(Record::extent).filter(|&extent| extent > 0).collect();
    extents.sort_unstable();
    let typical = extents.get(extents.len() / 2).copied().unwrap_or(0);
    let has_name = |record: &Record| has_known_name(&record.fields, wanted);
    let is_wide = |record: &Record| 2 * record.extent() > typical;
    // A lone cell above a table is its title. Above sentences with commas in them, it heads their one column.
    let is_title = |row: usize| {
        let mut below = records[row + 1..].iter().filter(|record| record.extent() > 0).peekable();
        let is_sentence =
            |next: &Record| is_split_prose(&next.fields) && next.fields.iter().any(|field| field.trim().contains(' '));
        let Some(next) = below.peek().copied().filter(|next| has_name(next) || !is_sentence(next)) else {
            return false;
        };
        !has_name(&records[row]) || (is_wide(next) && below.all(|record| record.fields.len() >= typical))
    };
    let could_head = |row: usize| is_wide(&records[row]) || (records[row].extent() > 0 && !is_title(row));
    let Some(first) = (0..records.len()).find(|&row| could_head(row)) else { return 0 };
    if has_name(&records[first]) || further_headers(&records[first..]) > 0 {
        return first;
    }

    // "comment" or "text" can be a value too. Taking such a row for the header would lose those above it.
    let names_text = |row: usize| {
        let names = |(column, name): (usize, &String)| {
            let below = records[row + 1..].iter().filter_map(|record| record.fields.get(column));
            let is_certain = typical > 1 || same_name(name, "text");
            (is_wanted(name, wanted) || (is_text_name(name) && is_certain)) && is_prose(below)
        };
        records[row].fields.iter().enumerate().any(names) && !records[row].fields.iter().any(|field| is_value(field))
    };
    let is_set_apart = |row: usize| {
        let is_remark = |above: &Record| above.extent() < records[row].extent() || is_split_prose(&above.fields);
        (records[row - 1].extent() == 0 && (typical > 1 || row <= first + 3))
            || records[first..row].iter().all(is_remark)
    };
    (first + 1..records.len().min(HEADER_SEARCH)).find(|&row| is_set_apart(row) && names_text(row)).unwrap_or(first)
}

/// Qualtrics puts the question and an import id under the header, and SurveyMonkey the kind of answer.
fn further_headers(from_header: &[Record]) -> usize {
    let any = |row: usize, test: fn(&str) -> bool| {
        from_header.get(row).is_some_and(|record| record.fields.iter().any(|field| test(field)))
    };
    if any(2, |field| field.starts_with("{\"ImportId\"")) {
        2
    } else {
        usize::from(any(1, |field| ["Open-Ended Response", "Response ID"].contains(&field)))
    }
}
