//! A row and its cells.

use std::borrow::Cow;

use arrow_array::ArrayRef;
use chrono::{NaiveDateTime, NaiveTime, TimeDelta};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default)]
pub enum Cell {
    /// The row has no such field. JSON output leaves the key out.
    #[default]
    Absent,
    Null,
    Text(String),
    Number(f64),
    Bool(bool),
    Date(NaiveDateTime),
    /// A workbook's length of time, or time of day.
    Duration(TimeDelta),
    List(Vec<String>),
    /// Kept as it was written, so that 64-bit ids and nested values come out unchanged.
    Json(Box<RawValue>),
    Arrow(Box<ArrowCell>),
}

/// A value from Parquet, with its place in the array that it came from, so that it goes back with its own type.
#[derive(Clone, Debug)]
pub struct ArrowCell {
    pub(crate) plain: Cell,
    pub(crate) array: ArrayRef,
    pub(crate) index: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Where the row starts in its file or sheet, from 1.
    pub line: usize,
    /// One for each of the table's columns.
    pub cells: Vec<Cell>,
    /// JSON fields that were not seen when the table's columns were fixed.
    pub late_fields: Vec<(String, Cell)>,
    /// Why the row could not be parsed. Its cells then hold whatever was there.
    pub problem: Option<String>,
}

impl Row {
    pub fn new(line: usize, cells: Vec<Cell>) -> Self {
        Self { line, cells, ..Self::default() }
    }
}

impl Cell {
    pub fn json(value: &impl Serialize) -> Self {
        serde_json::value::to_raw_value(value).map_or(Self::Null, Self::Json)
    }

    /// The value as formats other than Parquet hold it.
    pub(crate) fn plain(&self) -> &Self {
        if let Self::Arrow(cell) = self { &cell.plain } else { self }
    }

    /// The cell as a CSV file would show it.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Absent | Self::Null => "".into(),
            Self::Text(text) => text.into(),
            Self::Number(number) => number.to_string().into(),
            Self::Bool(truth) => truth.to_string().into(),
            Self::Date(date) if date.time() == NaiveTime::MIN => date.date().to_string().into(),
            Self::Date(date) => date.to_string().into(),
            Self::Duration(time) => {
                let (sign, seconds) = (if *time < TimeDelta::zero() { "-" } else { "" }, time.abs().num_seconds());
                let milliseconds = time.abs().subsec_millis();
                let fraction = if milliseconds > 0 { format!(".{milliseconds:03}") } else { String::new() };
                format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60).into()
            }
            Self::List(items) => items.join(";").into(),
            Self::Json(json) if json.get() == "null" => "".into(),
            // Read as bytes, because a post cut in the middle of an emoji is not a valid JSON string.
            Self::Json(json) if json.get().starts_with('"') => serde_json::from_str::<serde_bytes::ByteBuf>(json.get())
                .map_or(json.get().into(), |bytes| with_halves_replaced(&bytes).into()),
            Self::Json(json) => json.get().into(),
            Self::Arrow(cell) => cell.plain.text(),
        }
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self.plain() {
                Self::Json(json) => json.get().len(),
                Self::Text(text) => text.len(),
                _ => 0,
            }
    }

    /// Lets go of the batch that a Parquet value came in, for a cell that is kept when its neighbours are not.
    pub fn detach(&mut self) {
        if let Self::Arrow(cell) = self
            && let Ok(alone) = arrow_select::interleave::interleave(&[&*cell.array], &[(0, cell.index)])
        {
            (cell.array, cell.index) = (alone, 0);
        }
    }

    /// Whether it is a JSON object or array.
    pub fn is_nested(&self) -> bool {
        matches!(self.plain(), Self::Json(json) if json.get().starts_with(['{', '[']))
    }
}

/// Half an emoji is three bytes that are not UTF-8. It becomes one character, so that offsets count as the sender's do.
fn with_halves_replaced(bytes: &[u8]) -> String {
    let parts =
        bytes.utf8_chunks().flat_map(|part| [part.valid(), if part.invalid() == [0xed] { "\u{fffd}" } else { "" }]);
    parts.collect()
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.plain() {
            Self::Absent | Self::Null => serializer.serialize_none(),
            Self::Number(number) => number.serialize(serializer),
            Self::Bool(truth) => truth.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Json(json) => json.serialize(serializer),
            other => other.text().serialize(serializer),
        }
    }
}
