//! The rows of a Parquet file.

use std::fs::File;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::display::array_value_to_string;
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{DataType, FieldRef};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder as Builder;
use serde_json::value::RawValue;

use super::pandas::{self, RangeIndex};
use super::source::{Source, check_expansion};
use super::{Plan, Rows};
use crate::{ArrowCell, Cell, Format, Kind, Row};

const BATCH_ROWS: usize = 512;

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it is cut short or damaged ({cause})"))
}

fn open(path: &Path) -> io::Result<Builder<File>> {
    Builder::try_new(File::open(path)?).map_err(damaged)
}

pub(super) fn plan(source: &Source) -> io::Result<Plan> {
    let (path, size) = source.file().expect("it was made seekable");
    let (path, file) = (path.to_owned(), open(path)?);
    let groups = file.metadata().row_groups().iter();
    check_expansion(size, groups.fold(0, |sum, group| sum.saturating_add(group.total_byte_size().unsigned_abs())))?;
    let names = file.schema().fields().iter().map(|field| field.name().clone());
    let columns = pandas::range_index(file.schema()).map(|index| index.name).into_iter().chain(names).collect();
    Ok(Plan::new(Format::Parquet, columns, move |_, _| {
        let file = open(&path)?;
        let index = pandas::range_index(file.schema());
        let (mut batches, mut line) = (file.with_batch_size(BATCH_ROWS).build().map_err(damaged)?, 1);
        // The library panics on some damaged pages.
        let next = move || match catch_unwind(AssertUnwindSafe(|| batches.next())) {
            Ok(batch) => batch.map(|batch| batch.map_err(damaged)),
            Err(_) => Some(Err(damaged("a page makes no sense"))),
        };
        let rows = std::iter::from_fn(next).flat_map(move |batch| {
            let rows = batch.and_then(|batch| batch_rows(&batch, line, index.as_ref()));
            line += rows.as_ref().map_or(0, Vec::len);
            rows.map_or_else(|error| vec![Err(error)], |rows| rows.into_iter().map(Ok).collect())
        });
        Ok(Box::new(rows) as Rows)
    }))
}

pub(super) fn kinds(path: &Path) -> io::Result<Vec<Kind>> {
    let schema = open(path)?.schema().clone();
    let index = pandas::range_index(&schema).map(|_| Kind::Id);
    Ok(index.into_iter().chain(schema.fields().iter().cloned().map(Kind::Arrow)).collect())
}

pub(super) fn pandas_metadata(path: &Path) -> io::Result<Option<String>> {
    Ok(pandas::metadata_to_pass_on(open(path)?.schema()))
}

pub(super) fn rows(path: &Path) -> io::Result<usize> {
    Ok(open(path)?.metadata().file_metadata().num_rows() as usize)
}

fn batch_rows(batch: &RecordBatch, first_line: usize, index: Option<&RangeIndex>) -> io::Result<Vec<Row>> {
    let id = |line: usize| index.map(|it| Cell::json(&it.start.wrapping_add(it.step.wrapping_mul(line as i64 - 1))));
    let lines = first_line..first_line + batch.num_rows();
    let mut rows: Vec<Row> = lines.map(|line| Row::new(line, Vec::from_iter(id(line)))).collect();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let unsupported = |cause| io::Error::other(format!("its column {:?} cannot be read ({cause})", field.name()));
        for (index, (row, plain)) in rows.iter_mut().zip(plain_cells(field, array).map_err(unsupported)?).enumerate() {
            row.cells.push(Cell::Arrow(Box::new(ArrowCell { plain, array: array.clone(), index })));
        }
    }
    Ok(rows)
}

/// Each value as other formats will hold it, which for most types is its JSON.
fn plain_cells(field: &FieldRef, array: &ArrayRef) -> Result<Vec<Cell>, arrow_schema::ArrowError> {
    if let Some(strings) = array.as_string_opt::<i32>() {
        return Ok(strings.iter().map(|text| text.map_or(Cell::Null, |text| Cell::Text(text.to_owned()))).collect());
    }
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let Ok(mut encoder) = make_encoder(field, array, &options) else {
        // JSON has no form for it, as for a map whose keys are numbers.
        let shown = |index| {
            if array.is_null(index) { Ok(Cell::Null) } else { array_value_to_string(array, index).map(Cell::Text) }
        };
        return (0..array.len()).map(shown).collect();
    };
    let mut json = Vec::new();
    let is_date = matches!(array.data_type(), DataType::Date32 | DataType::Date64 | DataType::Timestamp(_, None));
    let cell = |index| {
        if encoder.is_null(index) {
            return Cell::Null;
        }
        // Older writers store text as bytes.
        let bytes = array.as_binary_opt::<i32>().map(|all| all.value(index));
        let bytes = bytes.or_else(|| array.as_binary_opt::<i64>().map(|all| all.value(index)));
        if let Some(text) = bytes.and_then(|bytes| str::from_utf8(bytes).ok()) {
            return Cell::Text(text.to_owned());
        }
        json.clear();
        encoder.encode(index, &mut json);
        let json = String::from_utf8_lossy(&json).into_owned();
        let day = |text: &str| text.parse().map(|day: NaiveDate| day.and_time(NaiveTime::MIN));
        let date = is_date.then(|| json.trim_matches('"')).and_then(|text| text.parse().or_else(|_| day(text)).ok());
        date.map_or_else(
            || RawValue::from_string(json).map_or(Cell::Null, Cell::Json),
            |at: NaiveDateTime| Cell::Date(at),
        )
    };
    Ok((0..array.len()).map(cell).collect())
}
