//! Turns JSON values into rows, whether they came a line each or from one document.

use std::io;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::{Captures, Regex};

use super::json_document::Nesting;
use super::lines::Line;
use super::source::Source;
use super::wrappers::{self, Object};
use super::{Plan, ReadOptions, Rows};
use crate::{Cell, Format, Row};

/// Where a value that is not a JSON object is kept.
const UNPARSED: &str = "unparsed_line";
const MOST_NESTING: usize = 128;

/// In a document, a string is a text too.
pub(super) fn plan<V: Iterator<Item = io::Result<Line>> + Send + 'static>(
    options: &ReadOptions,
    values: impl Fn(&Source) -> io::Result<V> + Send + 'static,
    is_document: bool,
) -> Plan {
    let wanted = options.wanted.clone();
    let start = move |source: &Source, columns: &[String]| {
        let is_filled = |line: &io::Result<Line>| line.as_ref().map_or(true, |line| !line.text().trim().is_empty());
        let is_alone = values(source)?.filter(is_filled).take(2).count() == 1;
        let reader = Reader { keys: columns.iter().cloned().collect(), wanted: wanted.clone(), is_document, is_alone };
        let rows = values(source)?.filter(is_filled).flat_map(move |line| match line {
            Ok(line) => reader.rows(&line).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        Ok(Box::new(rows) as Rows)
    };
    Plan { is_ragged: true, ..Plan::new(Format::Jsonl, Vec::new(), start) }
}

struct Reader {
    keys: IndexSet<String>,
    wanted: Vec<String>,
    is_document: bool,
    /// Whether the file has just one value, which may then be a wrapper round its rows.
    is_alone: bool,
}

impl Reader {
    fn rows(&self, line: &Line) -> Vec<Row> {
        // Files joined end to end keep their byte order marks.
        let (objects, problem) = match self.object(line.text().trim_start_matches('\u{feff}')) {
            Ok(object) => {
                let listed = || self.is_alone.then(|| wrappers::rows(&object, &self.wanted))?;
                (wrappers::posts(&object, &self.wanted).or_else(listed).unwrap_or_else(|| vec![object]), line.problem())
            }
            Err(problem) => {
                let kept = serde_json::value::to_raw_value(line.text()).expect("a string is JSON");
                (vec![Object::from([(UNPARSED.to_owned(), kept)])], line.problem().or(Some(problem)))
            }
        };
        let row = |object: Object| {
            let mut row =
                Row { problem: problem.clone(), ..Row::new(line.number, vec![Cell::Absent; self.keys.len()]) };
            for (key, value) in object {
                match self.keys.get_index_of(&key) {
                    Some(column) => row.cells[column] = Cell::Json(value),
                    None => row.late_fields.push((key, Cell::Json(value))),
                }
            }
            row
        };
        objects.into_iter().map(row).collect()
    }

    fn object(&self, json: &str) -> Result<Object, String> {
        let mut nesting = Nesting::default();
        if json.bytes().filter(|byte| b"[{".contains(byte)).count() > MOST_NESTING
            && json.bytes().any(|byte| nesting.step(byte) > MOST_NESTING)
        {
            return Err(format!("it is nested over {MOST_NESTING} deep, which is the limit"));
        }
        let problem = |error: serde_json::Error| format!("it is not a JSON object (see character {})", error.column());
        if self.is_document && (json.starts_with('"') || json == "null") {
            return Ok(Object::from([("text".to_owned(), serde_json::from_str(json).map_err(problem)?)]));
        }
        serde_json::from_str(json).or_else(|_| serde_json::from_str(&without_nan(json))).map_err(problem)
    }
}

/// Python writes a missing value as `NaN`, which is not JSON.
fn without_nan(json: &str) -> std::borrow::Cow<'_, str> {
    static STRING_OR_NAN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|NaN"#).expect("a valid pattern"));
    STRING_OR_NAN.replace_all(json, |found: &Captures| if &found[0] == "NaN" { "null" } else { &found[0] }.to_owned())
}
