//! A row and its cells.

use std::borrow::Cow;

use serde_json::value::RawValue;

#[derive(Clone, Debug, Default, serde::Serialize)]
#[serde(untagged)]
pub enum Cell {
    /// The row has no such field. JSON output leaves the key out.
    #[default]
    Absent,
    Null,
    Text(String),
    Number(f64),
    List(Vec<String>),
    /// Kept as it was written, so that 64-bit ids and nested values come out unchanged.
    Json(Box<RawValue>),
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Where the row starts in its file, from 1.
    pub line: usize,
    /// One for each of the table's columns.
    pub cells: Vec<Cell>,
    /// Fields of a JSON stream that were not seen when its columns were fixed.
    pub late_fields: Vec<(String, Cell)>,
    /// Why the row could not be parsed. Its cells then hold whatever was there.
    pub problem: Option<String>,
}

impl Row {
    /// Makes it the row's problem if `column` holds something that cannot be a text.
    pub fn expect_text(&mut self, column: usize) {
        if self.cells[column].is_nested() {
            self.problem.get_or_insert_with(|| "its text is a JSON object or list".to_owned());
        }
    }
}

impl Cell {
    /// The cell as a CSV file would show it.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Absent | Self::Null => "".into(),
            Self::Text(text) => text.into(),
            Self::Number(number) => number.to_string().into(),
            Self::List(items) => items.join(";").into(),
            Self::Json(json) if json.get() == "null" => "".into(),
            // Read as bytes, because a post cut in the middle of an emoji is not a valid JSON string.
            Self::Json(json) if json.get().starts_with('"') => serde_json::from_str::<serde_bytes::ByteBuf>(json.get())
                .map_or(json.get().into(), |bytes| String::from_utf8_lossy(&bytes).into_owned().into()),
            Self::Json(json) => json.get().into(),
        }
    }

    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        size_of::<Self>() + if let Self::Json(json) = self { json.get().len() } else { self.text().len() }
    }

    /// Whether it is a JSON object or array.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Json(json) if json.get().starts_with(['{', '[']))
    }
}
