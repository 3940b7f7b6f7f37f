//! Decides from a file's name, its first lines and what the caller said which format it is in.

use super::ReadOptions;
use super::layout::{Layout, regular_width};
use super::lines::Line;
use crate::{Error, Format, Result};

pub(super) enum Shape {
    Text,
    Json,
    Delimited(Layout),
}

/// `format` is the one given, or named by the extension.
pub(super) fn recognise(
    file: &str,
    sample: &[Line],
    format: Option<Format>,
    is_stdin: bool,
    options: &ReadOptions,
) -> Result<Shape> {
    let unknown = |fix| Err(Error::UnknownFormat { file: file.to_owned(), fix });
    let mut filled = sample.iter().map(|line| line.text().trim()).filter(|line| !line.is_empty());
    let Some(first) = filled.next() else {
        return Ok(if format == Some(Format::Jsonl) { Shape::Json } else { Shape::Text });
    };
    let with_nul = sample.iter().filter(|line| line.raw.contains('\0')).count();
    if first.contains('\0') || first.starts_with("%PDF") || 2 * with_nul > sample.len() {
        return unknown(
            "Save it as CSV, or pack it with gzip or zstd. If it is UTF-16 with no byte order mark, pass --encoding utf-16le",
        );
    }
    if format == Some(Format::Text) {
        return Ok(Shape::Text);
    }
    if format == Some(Format::Jsonl) || (format.is_none() && starts_with_unspaced(first, "{\"")) {
        return Ok(Shape::Json);
    }

    let delimiters = if format == Some(Format::Tsv) { ['\t', ',', ';', '|'] } else { [',', '\t', ';', '|'] };
    let layout = Layout::sniff(sample, &delimiters, &options.wanted, options.columns.as_deref());
    if let Some(named) = options.columns.as_ref().map(Vec::len) {
        // One name may be for whole lines that have commas in them.
        let suspects = delimiters.iter().filter(|&&delimiter| delimiter == '\t' || named > 1);
        let widths: Vec<usize> = suspects.filter_map(|&delimiter| regular_width(sample, delimiter)).collect();
        if let Some(&found) = widths.first().filter(|_| !widths.contains(&named)) {
            return Err(Error::WrongColumnCount { file: file.to_owned(), found, named });
        }
    }
    let asked_for_columns = match &options.columns {
        Some(columns) => columns.len() > 1,
        None => !options.wanted.is_empty() && (layout.named || options.wanted != ["text"]),
    };
    let piped_column = is_stdin
        && layout.named
        && layout.header.columns.len() == 1
        && (layout.header.titles, layout.header.rows) == (0, 1);
    let is_table = format.is_some() || asked_for_columns || piped_column || layout.is_convincing();
    Ok(if is_table { Shape::Delimited(layout) } else { Shape::Text })
}

fn starts_with_unspaced(line: &str, start: &str) -> bool {
    line.chars().filter(|&c| c != ' ').take(start.len()).eq(start.chars())
}
