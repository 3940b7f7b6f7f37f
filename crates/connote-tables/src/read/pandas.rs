//! What pandas notes in a Parquet file besides its columns.

use arrow_schema::Schema;
use serde_json::Value;

/// Evenly spaced ids that were a frame's index are stored as a start and a step, and in no column.
pub(super) struct RangeIndex {
    pub name: String,
    pub start: i64,
    pub step: i64,
}

fn metadata(schema: &Schema) -> Option<Value> {
    serde_json::from_str(schema.metadata().get("pandas")?).ok()
}

pub(super) fn range_index(schema: &Schema) -> Option<RangeIndex> {
    let index = metadata(schema)?["index_columns"][0].clone();
    let name = index["name"].as_str().filter(|name| schema.field_with_name(name).is_err())?.to_owned();
    Some(RangeIndex { name, start: index["start"].as_i64()?, step: index["step"].as_i64()? })
}

/// The notes for a file of the same columns, where a range index has become one of them.
pub(super) fn metadata_to_pass_on(schema: &Schema) -> Option<String> {
    let mut metadata = metadata(schema)?;
    metadata.get_mut("index_columns")?.as_array_mut()?.retain(Value::is_string);
    Some(metadata.to_string())
}
