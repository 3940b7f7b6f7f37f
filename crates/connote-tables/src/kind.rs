//! What a column holds, for the formats whose columns have types.

use arrow_schema::{DataType, FieldRef};

use crate::Cell;

/// Whole numbers up to this size are exact in an `f64`.
pub(crate) const EXACT: u64 = 1 << 53;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    /// Nothing so far.
    #[default]
    Empty,
    Text,
    Bool,
    /// Whole numbers that an `f64` holds exactly.
    Integer,
    /// Whole numbers up to 64 bits, such as the ids of posts.
    Id,
    Number,
    Date,
    /// Lists of texts.
    List,
    Arrow(FieldRef),
    /// Parquet types that differ between files.
    Mixed,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
}

impl Kind {
    pub(crate) fn of(cell: &Cell) -> Self {
        match cell {
            Cell::Absent | Cell::Null => Self::Empty,
            Cell::Text(_) | Cell::Duration(_) => Self::Text,
            Cell::Number(_) => Self::Number,
            Cell::Bool(_) => Self::Bool,
            Cell::Date(_) => Self::Date,
            Cell::List(_) => Self::List,
            Cell::Arrow(cell) => Self::of(&cell.plain),
            Cell::Json(json) => match (json.get(), json.get().parse::<i64>()) {
                ("null", _) => Self::Empty,
                ("true" | "false", _) => Self::Bool,
                (_, Ok(whole)) if whole.unsigned_abs() <= EXACT => Self::Integer,
                (_, Ok(_)) => Self::Id,
                (json, _) if json.contains(['.', 'e', 'E']) && json.parse().is_ok_and(f64::is_finite) => Self::Number,
                _ => Self::Text,
            },
        }
    }

    /// Becomes the kind that holds the values of both with nothing lost.
    pub(crate) fn widen(&mut self, other: Self) {
        let is_empty = |kind: &Self| match kind {
            Self::Arrow(field) => field.data_type().is_null(),
            kind => *kind == Self::Empty,
        };
        // The categories of several files together may be more than their keys can count.
        let has_room =
            |field: &FieldRef| !matches!(field.data_type(), DataType::Dictionary(key, _) if **key != DataType::Int32);
        *self = match (std::mem::take(self), other) {
            (empty, kind) if empty == Self::Empty || (is_empty(&empty) && !is_empty(&kind)) => kind,
            (kind, empty) if is_empty(&empty) => kind,
            (Self::Arrow(a), Self::Arrow(b)) if a.data_type() == b.data_type() && has_room(&a) => Self::Arrow(a),
            (Self::Arrow(_) | Self::Mixed, _) | (_, Self::Arrow(_) | Self::Mixed) => Self::Mixed,
            (a, b) if a == b => a,
            (Self::Integer, kind @ (Self::Id | Self::Number)) | (kind @ (Self::Id | Self::Number), Self::Integer) => {
                kind
            }
            _ => Self::Text,
        };
    }
}
