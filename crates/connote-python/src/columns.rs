//! The columns that predictions add to a frame, held as Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::Float64Type;
use arrow_array::{Array, RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use connote::{Head, Prediction};
use connote_jobs::label::{Added, Settings, new_columns};
use connote_tables::{Cell, Format, Kind, arrow_array};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyString};

use crate::errors::bad_data;

/// A column's name, pandas type and values.
type Listed<'a, 'py> = (&'a str, Option<&'a str>, Bound<'py, PyList>);

#[pyclass(frozen, module = "connote._native")]
pub struct Columns {
    added: Vec<(Added, Kind)>,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Columns {
    /// With no rows yet. `existing` names the frame's own columns.
    pub fn new(existing: &[String], heads: &[Head], settings: &Settings) -> PyResult<Self> {
        let columns = new_columns(existing, heads, settings).map_err(bad_data)?;
        let fields =
            columns.iter().map(|it| Ok(Field::new(&it.name, arrow_array(&it.kind, &[])?.data_type().clone(), true)));
        let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>, ArrowError>>().map_err(bad_data)?));
        let added = Added::all(heads, settings).into_iter().zip(columns.into_iter().map(|it| it.kind)).collect();
        Ok(Self { added, schema, batches: Vec::new() })
    }

    pub fn add(&mut self, heads: &[Head], texts: &[&str], predictions: &[Prediction]) -> Result<(), ArrowError> {
        let array = |(added, kind): &(Added, Kind)| {
            let cell = |(text, prediction): (&&str, &Prediction)| added.cell(heads, text, prediction, Format::Parquet);
            let cells: Vec<Cell> = texts.iter().zip(predictions).map(cell).collect();
            arrow_array(kind, &cells.iter().collect::<Vec<_>>())
        };
        let arrays = self.added.iter().map(array).collect::<Result<_, _>>()?;
        self.batches.push(RecordBatch::try_new(self.schema.clone(), arrays)?);
        Ok(())
    }
}

#[pymethods]
impl Columns {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer keep its own schema.
        drop(requested_schema);
        let batches = RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
    }

    /// For pandas, which reads Arrow only if pyarrow is installed.
    fn lists<'py>(&self, py: Python<'py>) -> PyResult<Vec<Listed<'_, 'py>>> {
        let mut columns = Vec::new();
        for (index, field) in self.schema.fields().iter().enumerate() {
            let list = PyList::empty(py);
            self.batches.iter().try_for_each(|batch| extend(&list, batch.column(index)))?;
            columns.push((&**field.name(), (*field.data_type() == DataType::Float64).then_some("float64"), list));
        }
        Ok(columns)
    }
}

fn extend(list: &Bound<PyList>, array: &dyn Array) -> PyResult<()> {
    match array.data_type() {
        DataType::Float64 => array.as_primitive::<Float64Type>().iter().try_for_each(|number| list.append(number)),
        // A few labels fill millions of rows.
        DataType::Utf8 => (array.as_string::<i32>().iter())
            .try_for_each(|label| list.append(label.map(|label| PyString::intern(list.py(), label)))),
        _ => array.as_list::<i32>().iter().try_for_each(|words| {
            list.append(words.as_ref().map(|words| words.as_string::<i32>().iter().collect::<Vec<_>>()))
        }),
    }
}
