//! Finds the header among the first records of a delimited file or a sheet.

use std::io;

use super::records::{Record, is_split_prose};
use super::source::Source;
use super::{Plan, Rows};
use crate::Format;
use crate::columns::{is_prose, is_text_name, is_value, same_name};

/// A header is looked for this far down.
pub(super) const HEADER_SEARCH: usize = 30;

pub(super) struct Header {
    pub columns: Vec<String>,
    /// The columns before any blank one was named from the row below.
    pub as_written: Vec<String>,
    /// Records above the header.
    pub titles: usize,
    /// The header and any further header rows, or 0 if the columns were given.
    pub rows: usize,
    line: usize,
}

impl Header {
    pub fn find(records: &[Record], wanted: &[String], given: Option<&[String]>) -> Self {
        if let Some(columns) = given {
            return Self { columns: columns.to_vec(), as_written: columns.to_vec(), titles: 0, rows: 0, line: 0 };
        }
        let titles = header_row(records, wanted);
        let rows = 1 + further_headers(&records[titles..]);
        let (line, as_written) = records.get(titles).map(|row| (row.line, row.fields.clone())).unwrap_or_default();
        let below = records.get(titles + 1).filter(|_| rows > 1).map_or(&[][..], |row| &row.fields);
        let columns = with_options(&as_written, below);
        Self { columns, as_written, titles, rows, line }
    }

    /// Whether it has a name that was asked for or that marks a text column.
    pub fn is_named(&self, wanted: &[String]) -> bool {
        has_known_name(&self.columns, wanted)
    }

    /// `unit` is what the format calls a record.
    pub fn plan(
        self,
        format: Format,
        unit: &str,
        start: impl Fn(&Source, &[String]) -> io::Result<Rows> + Send + 'static,
    ) -> Plan {
        let further = if self.rows > 1 { ", and the survey tool's rows under it are not data" } else { "" };
        let note =
            (self.titles > 0 || self.rows > 1).then(|| format!("the header is on {unit} {}{further}", self.line));
        Plan {
            header_was_guessed: self.rows > 0,
            notes: Vec::from_iter(note),
            ..Plan::new(format, self.columns, start)
        }
    }
}

/// SurveyMonkey names a question over its first column only, and each of its options in the row below.
fn with_options(names: &[String], below: &[String]) -> Vec<String> {
    let mut question = "";
    let mut named = |(column, name): (usize, &'_ String)| match below.get(column).filter(|_| name.is_empty()) {
        Some(option) if !option.is_empty() && below.iter().filter(|other| *other == option).count() > 1 => {
            format!("{question} {option}")
        }
        Some(option) => option.clone(),
        None => {
            question = &names[column];
            name.clone()
        }
    };
    names.iter().enumerate().map(&mut named).collect()
}

/// A blank row is not data, nor is the header again, as in files joined end to end. In a table of one column either
/// could be a text.
pub(super) fn is_data(fields: impl IntoIterator<Item = impl AsRef<str>, IntoIter: Clone>, header: &[String]) -> bool {
    let fields = fields.into_iter();
    let names = header.iter().map(String::as_str).chain(std::iter::repeat(""));
    let repeats_header =
        fields.clone().count() >= header.len() && fields.clone().zip(names).all(|(a, b)| a.as_ref() == b);
    header.len() == 1 || !(repeats_header || fields.clone().all(|field| field.as_ref().trim().is_empty()))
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

    // A row of merged cells, each over a group of columns, has gaps that the header under it fills.
    let filled = |record: &Record| record.fields.iter().filter(|field| !field.trim().is_empty()).count();
    let is_under_groups = |next: &&Record| {
        filled(next) > filled(&records[first]) + 1 && has_name(next) && !next.fields.iter().any(|field| is_value(field))
    };
    if records.get(first + 1).filter(is_under_groups).is_some() {
        return first + 1;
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
        let has_no_id = from_header.get(1).is_some_and(|record| record.fields[0].is_empty() && record.extent() > 0);
        let is_monkey = has_no_id && any(0, |field| ["Collector ID", "collector_id"].contains(&field));
        usize::from(is_monkey || any(1, |field| ["Open-Ended Response", "Response ID"].contains(&field)))
    }
}
