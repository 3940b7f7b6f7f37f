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
    let (Some(first), second) = (filled.next(), filled.next().unwrap_or_default()) else {
        return Ok(if format == Some(Format::Jsonl) { Shape::Json } else { Shape::Text });
    };
    if first.starts_with("PK\x03\x04") {
        return unknown("It is a workbook or a zip archive: save it as CSV");
    }
    let with_nul = sample.iter().filter(|line| line.raw.contains('\0')).count();
    if first.contains('\0') || first.starts_with("%PDF") || 2 * with_nul > sample.len() {
        return unknown(
            "Unpack it, or save it as CSV. If it is UTF-16 with no byte order mark, pass --encoding utf-16le",
        );
    }
    if format == Some(Format::Text) {
        return Ok(Shape::Text);
    }
    if is_json_document(first, second) {
        return unknown("It looks like one JSON document: write one object a line, as `jq -c '.[]'` does for a list");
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
    let piped_column =
        is_stdin && layout.named && layout.columns.len() == 1 && (layout.titles, layout.headers) == (0, 1);
    let is_table = format.is_some() || asked_for_columns || piped_column || layout.is_convincing();
    Ok(if is_table { Shape::Delimited(layout) } else { Shape::Text })
}

fn starts_with_unspaced(line: &str, start: &str) -> bool {
    line.chars().filter(|&c| c != ' ').take(start.len()).eq(start.chars())
}

fn is_json_document(first: &str, second: &str) -> bool {
    let opens_list = first == "[" || first.ends_with("= [");
    let is_list_of_texts = || serde_json::from_str::<Vec<String>>(first).is_ok_and(|texts| !texts.is_empty());
    // What pandas writes by default: {"column": {"0": ...
    let is_by_column =
        || first.starts_with("{\"") && first.split_once("\":").is_some_and(|(_, rest)| rest.starts_with("{\"0\":"));
    (first == "{" && second.starts_with('"'))
        || (opens_list && second.starts_with(['{', '"']))
        || starts_with_unspaced(first, "[{\"")
        || (second.is_empty() && (is_list_of_texts() || is_by_column()))
}
