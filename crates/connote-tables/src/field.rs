//! A column, or a value nested inside one, as in `user.name`.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::value::RawValue;

use crate::{Cell, Result, Row, Table};

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub column: usize,
    /// Keys of objects, or places in lists from 0.
    path: Vec<String>,
}

impl From<usize> for Field {
    fn from(column: usize) -> Self {
        Self { column, path: Vec::new() }
    }
}

impl Field {
    pub fn get<'a>(&self, row: &'a Row) -> Cow<'a, Cell> {
        let cell = &row.cells[self.column];
        if self.path.is_empty() {
            return Cow::Borrowed(cell);
        }
        // CSV and workbooks hold nested values as text.
        let json = cell.text();
        let inner = serde_json::from_str(&json).ok().and_then(|outer| self.path.iter().try_fold(outer, step));
        Cow::Owned(inner.map_or(Cell::Absent, |inner| Cell::Json(inner.to_owned())))
    }

    /// The field as a text to label. If it cannot be one, that becomes the row's problem.
    pub fn text(&self, row: &mut Row) -> String {
        let cell = self.get(row);
        let (text, is_nested) = (cell.text().into_owned(), cell.is_nested());
        if is_nested {
            row.problem
                .get_or_insert_with(|| "its text is a JSON object or list; name a field in it, as in a.b".into());
        }
        text
    }
}

fn step<'a>(json: &'a RawValue, key: &String) -> Option<&'a RawValue> {
    match key.parse::<usize>() {
        Ok(place) if json.get().starts_with('[') => {
            serde_json::from_str::<Vec<&RawValue>>(json.get()).ok()?.get(place).copied()
        }
        _ => serde_json::from_str::<HashMap<String, &RawValue>>(json.get()).ok()?.get(key).copied(),
    }
}

impl Table {
    /// The column `name`, or else the nested field that its dots lead to, if one of the first rows has it.
    pub fn find_field(&self, name: &str) -> Result<Option<Field>> {
        if let Some(column) = self.find(name)? {
            return Ok(Some(column.into()));
        }
        for (dot, _) in name.match_indices('.') {
            let Some(column) = self.find(&name[..dot])? else { continue };
            let field = Field { column, path: name[dot + 1..].split('.').map(String::from).collect() };
            let mut filled = self.sample().filter(|row| !row.cells[column].text().is_empty()).peekable();
            if filled.peek().is_none() || filled.any(|row| !matches!(*field.get(row), Cell::Absent)) {
                return Ok(Some(field));
            }
        }
        Ok(None)
    }

    /// As [`find_field`](Self::find_field), with an error that names `option` if there is none.
    pub fn field(&self, name: &str, option: &'static str) -> Result<Field> {
        self.find_field(name)?.ok_or_else(|| self.missing(name, option))
    }

    /// The field `name`, or with none the obvious text column.
    pub fn text_field(&self, name: Option<&str>) -> Result<Field> {
        name.map_or_else(|| self.text_column().map(Field::from), |name| self.field(name, "--text"))
    }
}
