//! Turns a column's cells into an Arrow array.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, StringArray, TimestampMicrosecondArray, new_null_array,
};
use arrow_schema::{ArrowError, DataType};

use crate::{Cell, Kind};

pub fn arrow_array(kind: &Kind, cells: &[&Cell]) -> Result<ArrayRef, ArrowError> {
    let texts = || cells.iter().map(|cell| (Kind::of(cell) != Kind::Empty).then(|| cell.text()));
    Ok(match kind {
        Kind::Empty | Kind::Text | Kind::Mixed => Arc::new(texts().collect::<StringArray>()),
        Kind::Bool => Arc::new(texts().map(|text| text?.parse::<bool>().ok()).collect::<BooleanArray>()),
        Kind::Integer | Kind::Id => Arc::new(texts().map(|text| text?.parse::<i64>().ok()).collect::<Int64Array>()),
        Kind::Number => Arc::new(texts().map(|text| text?.parse::<f64>().ok()).collect::<Float64Array>()),
        Kind::Date => {
            let micros = |cell: &&Cell| {
                if let Cell::Date(at) = cell.plain() { Some(at.and_utc().timestamp_micros()) } else { None }
            };
            Arc::new(cells.iter().map(micros).collect::<TimestampMicrosecondArray>())
        }
        Kind::List => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(
                cells.iter().map(|cell| if let Cell::List(items) = cell { Some(items.iter().map(Some)) } else { None }),
            );
            Arc::new(lists.finish())
        }
        Kind::Arrow(field) => gathered(field.data_type(), cells)?,
    })
}

/// The values that `cells` point to in the arrays that they were read from.
fn gathered(data_type: &DataType, cells: &[&Cell]) -> Result<ArrayRef, ArrowError> {
    let (mut arrays, mut places) = (vec![new_null_array(data_type, 1)], Vec::new());
    for cell in cells {
        match cell {
            Cell::Arrow(cell) if cell.array.data_type() == data_type => {
                if !arrays.last().is_some_and(|last| Arc::ptr_eq(last, &cell.array)) {
                    arrays.push(cell.array.clone());
                }
                places.push((arrays.len() - 1, cell.index));
            }
            _ => places.push((0, 0)),
        }
    }
    arrow_select::interleave::interleave(&arrays.iter().map(|array| &**array).collect::<Vec<&dyn Array>>(), &places)
}
