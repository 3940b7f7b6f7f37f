//! A column, or a value nested inside one, as in `user.name`.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::value::RawValue;

use crate::{Cell, Result, Row, Table};

/// X cuts a long post or a repost short, and keeps the whole of it in one of these. The first that a row has is read.
const WHOLE_POST: [&str; 9] = [
    "retweeted_status.extended_tweet.full_text",
    "retweeted_status.full_text",
    "retweeted_status.text",
    "retweeted.note_tweet.text",
    "retweeted.text",
    "extended_tweet.full_text",
    "note_tweet.text",
    "full_text",
    "text",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub column: usize,
    /// Keys of objects, or places in lists from 0.
    path: Vec<String>,
    /// Places that are read instead where they are filled: a path, and its first key's column if that has one.
    better: Vec<(Vec<String>, Option<usize>)>,
}

impl From<usize> for Field {
    fn from(column: usize) -> Self {
        Self { column, path: Vec::new(), better: Vec::new() }
    }
}

impl Field {
    pub fn get<'a>(&self, row: &'a Row) -> Cow<'a, Cell> {
        let mut better = self.better.iter().filter_map(|(path, column)| {
            let late = || row.late_fields.iter().find(|(name, _)| *name == path[0]).map(|(_, cell)| cell);
            let found = inside(column.map(|column| &row.cells[column]).or_else(late)?, &path[1..]);
            (!found.text().is_empty()).then_some(found)
        });
        better.next().unwrap_or_else(|| inside(&row.cells[self.column], &self.path))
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

fn inside<'a>(cell: &'a Cell, path: &[String]) -> Cow<'a, Cell> {
    if path.is_empty() {
        return Cow::Borrowed(cell);
    }
    // CSV and workbooks hold nested values as text.
    let json = cell.text();
    let inner = serde_json::from_str(&json).ok().and_then(|outer| path.iter().try_fold(outer, step));
    Cow::Owned(inner.map_or(Cell::Absent, |inner| Cell::Json(inner.to_owned())))
}

fn step<'a>(json: &'a RawValue, key: &String) -> Option<&'a RawValue> {
    match key.parse::<usize>() {
        Ok(place) if json.get().starts_with('[') => {
            serde_json::from_str::<Vec<&RawValue>>(json.get()).ok()?.get(place).copied()
        }
        _ => serde_json::from_str::<HashMap<String, &RawValue>>(json.get()).ok()?.get(key).copied(),
    }
}

fn keys(dotted: &str) -> Vec<String> {
    dotted.split('.').map(String::from).collect()
}

impl Table {
    /// The column `name`. Or else `#3` is the third column, and dots lead to a nested field that one of the first rows has.
    pub fn find_field(&self, name: &str) -> Result<Option<Field>> {
        let numbered = || name.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1);
        if let Some(column) = self.find(name)?.or_else(numbered).filter(|&column| column < self.columns().len()) {
            return Ok(Some(column.into()));
        }
        for (dot, _) in name.match_indices('.') {
            let Some(column) = self.find(&name[..dot])? else { continue };
            let field = Field { path: keys(&name[dot + 1..]), ..column.into() };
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

    /// The field `name`, or with none the obvious text column. Of a post, that is the whole of it.
    pub fn text_field(&self, name: Option<&str>) -> Result<Field> {
        if let Some(name) = name {
            return self.field(name, "--text");
        }
        let column = self.text_column()?;
        let is_post = WHOLE_POST.contains(&&*self.columns()[column]);
        let place = |dotted: &&str| {
            let path = keys(dotted);
            let column = self.columns().iter().position(|name| *name == path[0]);
            (path, column)
        };
        Ok(Field { better: WHOLE_POST.iter().filter(|_| is_post).map(place).collect(), ..column.into() })
    }
}
