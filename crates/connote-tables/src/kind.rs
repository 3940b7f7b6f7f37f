//! What a column holds, for the formats whose columns have types.

use arrow_schema::DataType;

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
    Arrow(DataType),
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
            Cell::Arrow(cell) => Self::Arrow(cell.array.data_type().clone()),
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

    /// The kind that holds the values of both with nothing lost.
    pub(crate) fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Empty | Self::Arrow(DataType::Null), kind) | (kind, Self::Empty | Self::Arrow(DataType::Null)) => {
                kind
            }
            (a, b) if a == b => a,
            (Self::Integer, kind @ (Self::Id | Self::Number)) | (kind @ (Self::Id | Self::Number), Self::Integer) => {
                kind
            }
            // Shards that pandas wrote may differ in this way, where one has a blank.
            (Self::Arrow(a), b) | (b, Self::Arrow(a)) => Self::loosened(&a).with(b),
            _ => Self::Text,
        }
    }

    fn loosened(arrow: &DataType) -> Self {
        match arrow {
            DataType::Int64 => Self::Id,
            DataType::UInt64 => Self::Text,
            DataType::Boolean => Self::Bool,
            whole if whole.is_integer() => Self::Integer,
            real if real.is_floating() => Self::Number,
            _ => Self::Text,
        }
    }
}
