//! Texts from Python, a chunk at a time: an iterable's strings, or Arrow's own buffers.

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::cast;
use arrow_pyarrow::FromPyArrow;
use arrow_schema::{ArrowError, DataType};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::errors::bad_data;

/// Enough that the threads seldom wait for each other at a chunk's end.
const CHUNK_ROWS: usize = 2048;

pub enum Chunk {
    Strings(Vec<String>),
    Arrow(ArrayRef),
}

impl Chunk {
    /// A null is a blank text.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::Strings(texts) => texts.iter().map(String::as_str).collect(),
            Self::Arrow(array) => match array.data_type() {
                DataType::Utf8 => array.as_string::<i32>().iter().map(Option::unwrap_or_default).collect(),
                DataType::LargeUtf8 => array.as_string::<i64>().iter().map(Option::unwrap_or_default).collect(),
                _ => array.as_string_view().iter().map(Option::unwrap_or_default).collect(),
            },
        }
    }
}

/// `source` is an Arrow stream of one column, or an iterable of strings.
pub fn for_each_chunk(source: &Bound<PyAny>, mut take: impl FnMut(Chunk) -> PyResult<()>) -> PyResult<()> {
    if source.hasattr("__arrow_c_stream__")? {
        return RecordBatchStreamReader::from_pyarrow_bound(source)?.try_for_each(
            |batch: Result<RecordBatch, ArrowError>| {
                let column = batch.map_err(bad_data)?.column(0).clone();
                let mut starts = (0..column.len()).step_by(CHUNK_ROWS);
                starts.try_for_each(|start| take(as_text(column.slice(start, CHUNK_ROWS.min(column.len() - start)))?))
            },
        );
    }
    let mut texts = source.try_iter()?;
    loop {
        let chunk = texts.by_ref().take(CHUNK_ROWS).map(|text| string(text?.cast()?)).collect::<PyResult<Vec<_>>>()?;
        if chunk.is_empty() {
            return Ok(());
        }
        take(Chunk::Strings(chunk))?;
    }
}

fn as_text(array: ArrayRef) -> PyResult<Chunk> {
    match array.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Ok(Chunk::Arrow(array)),
        nested if nested.is_nested() => Err(PyTypeError::new_err(format!("a column of {nested} is not text"))),
        DataType::Dictionary(_, values) => as_text(cast(&array, values).map_err(bad_data)?),
        // A cast to text would turn what is not UTF-8 into a null.
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            let bytes = cast(&array, &DataType::LargeBinary).map_err(bad_data)?;
            let texts =
                bytes.as_binary::<i64>().iter().map(|text| String::from_utf8_lossy(text.unwrap_or_default()).into());
            Ok(Chunk::Strings(texts.collect()))
        }
        _ => cast(&array, &DataType::LargeUtf8).map(Chunk::Arrow).map_err(bad_data),
    }
}

/// Half an emoji becomes one character, so that offsets count as Python's do.
pub fn string(text: &Bound<PyString>) -> PyResult<String> {
    text.to_str().map(String::from).or_else(|_| {
        let units: Vec<u8> = text.call_method1("encode", ("utf-32-le", "surrogatepass"))?.extract()?;
        let character = |unit: &[u8; 4]| char::from_u32(u32::from_le_bytes(*unit)).unwrap_or('\u{fffd}');
        Ok(units.as_chunks().0.iter().map(character).collect())
    })
}
