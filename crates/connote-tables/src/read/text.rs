//! Plans the reading of a file that is text: plain, delimited or JSON.

use std::io;
use std::path::Path;

use encoding_rs::Encoding;

use super::encoding::{decoded, detect};
use super::json_document::{Document, document_start};
use super::lines::{Line, Lines};
use super::recognise::{Shape, recognise};
use super::source::{Source, head};
use super::{Plan, ReadOptions, Rows, SAMPLE, delimited, json};
use crate::{Cell, Error, Format, Result, Row};

pub(super) fn plan(name: &str, source: &Source, path: &Path, options: &ReadOptions) -> Result<Plan> {
    let unreadable = Error::reading(name);
    let (encoding, is_guess) = match &options.encoding {
        Some(label) => (Encoding::for_label(label.as_bytes()).ok_or(Error::UnknownEncoding(label.clone()))?, false),
        None => detect(source).map_err(&unreadable)?,
    };
    let format = options.format.or(Format::of(path)).filter(|format| !format.is_binary());
    let start = decoded(source, encoding).and_then(|text| head(text, 1 << 10)).map_err(&unreadable)?;
    let lines = move |source: &Source| Lines::new(decoded(source, encoding)?);

    let document = document_start(&String::from_utf8_lossy(&start)).filter(|_| format != Some(Format::Text));
    let mut plan = if let Some(skip) = document {
        json::plan(options, move |source| Ok(Document::new(decoded(source, encoding)?, skip)), true)
    } else {
        let sample = lines(source).and_then(|mut lines| lines.sample(SAMPLE)).map_err(&unreadable)?;
        match recognise(name, &sample, format, path == "-", options)? {
            Shape::Json => json::plan(options, lines, false),
            Shape::Delimited(layout) => delimited::plan(layout, lines),
            Shape::Text => {
                let given = options.columns.clone().filter(|columns| columns.len() == 1);
                let columns = if sample.is_empty() { Vec::new() } else { given.unwrap_or(vec!["text".to_owned()]) };
                Plan::new(Format::Text, columns, move |source, _| Ok(Box::new(lines(source)?.map(row)) as Rows))
            }
        }
    };
    plan.notes.extend(is_guess.then(|| format!("read as {}; if that is wrong, pass --encoding", encoding.name())));
    Ok(plan)
}

fn row(line: io::Result<Line>) -> io::Result<Row> {
    let line = line?;
    Ok(Row { problem: line.problem(), ..Row::new(line.number, vec![Cell::Text(line.text().to_owned())]) })
}
