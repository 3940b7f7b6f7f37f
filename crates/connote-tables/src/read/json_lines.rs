//! Turns lines of JSON objects into rows.

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::lines::Line;
use crate::{Cell, Row};

/// Where a line that is not a JSON object is kept.
const UNPARSED: &str = "unparsed_line";

/// The keys seen, in order of first appearance.
#[derive(Default)]
pub(super) struct Keys(IndexSet<String>);

fn parse(line: &Line) -> serde_json::Result<IndexMap<String, Box<RawValue>>> {
    // Files joined end to end keep their byte order marks.
    serde_json::from_str(line.text().trim_start_matches('\u{feff}'))
}

impl Keys {
    pub fn learn(&mut self, line: &Line) {
        match parse(line) {
            Ok(object) => self.0.extend(object.into_keys()),
            Err(_) if line.text().trim().is_empty() => {}
            Err(_) => self.0.extend([UNPARSED.to_owned()]),
        }
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }

    pub fn row(&self, line: &Line) -> Row {
        let mut row = Row { line: line.number, cells: vec![Cell::Absent; self.0.len()], ..Row::default() };
        let fields = match parse(line) {
            Ok(object) => object.into_iter().map(|(key, value)| (key, Cell::Json(value))).collect(),
            Err(error) => {
                row.problem = Some(format!("it is not a JSON object (see character {})", error.column()));
                vec![(UNPARSED.to_owned(), Cell::Text(line.text().to_owned()))]
            }
        };
        for (key, cell) in fields {
            match self.0.get_index_of(&key) {
                Some(column) => row.cells[column] = cell,
                None => row.late_fields.push((key, cell)),
            }
        }
        row
    }
}
