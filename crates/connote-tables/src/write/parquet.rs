//! Writes rows as Parquet.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use super::{Sink, WriteOptions, arrow_array, refuse_late_fields};
use crate::{Cell, Column, Kind, Result, Row};

const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 8 << 20;
/// A row group is held in memory until it is whole.
const GROUP_BYTES: usize = 16 << 20;

pub(super) struct Parquet<W: Write + Send> {
    writer: ArrowWriter<W>,
    schema: SchemaRef,
    kinds: Vec<Kind>,
    waiting: Vec<Row>,
    waiting_bytes: usize,
}

impl<W: Write + Send> Parquet<W> {
    pub fn new(out: W, names: &[String], columns: &[Column], options: &WriteOptions) -> Result<Self> {
        let kinds: Vec<Kind> = columns.iter().map(|column| column.kind.clone()).collect();
        let field = |(name, kind): (&String, &Kind)| match kind {
            Kind::Arrow(field) => Ok(Field::clone(field).with_name(name).with_nullable(true)),
            _ => Ok(Field::new(name, arrow_array(kind, &[])?.data_type().clone(), true)),
        };
        let fields = names.iter().zip(&kinds).map(field).collect::<Result<Vec<_>, ArrowError>>();
        let notes = [("pandas", &options.pandas), ("connote", &options.record)];
        let notes = || notes.iter().filter_map(|(key, value)| Some((key.to_string(), (*value).clone()?)));
        let schema =
            Arc::new(Schema::new_with_metadata(fields.map_err(io::Error::other)?, notes().collect::<HashMap<_, _>>()));
        let properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_key_value_metadata(Some(notes().map(|(key, value)| KeyValue::new(key, value)).collect()))
            .build();
        let writer = ArrowWriter::try_new(out, schema.clone(), Some(properties)).map_err(io_error)?;
        Ok(Self { writer, schema, kinds, waiting: Vec::new(), waiting_bytes: 0 })
    }

    fn write_waiting(&mut self) -> Result<(), ParquetError> {
        let column = |(index, kind)| {
            arrow_array(kind, &self.waiting.iter().map(|row| &row.cells[index]).collect::<Vec<&Cell>>())
        };
        let arrays = self.kinds.iter().enumerate().map(column).collect::<Result<_, _>>()?;
        self.writer.write(&RecordBatch::try_new(self.schema.clone(), arrays)?)?;
        (self.waiting, self.waiting_bytes) = (Vec::new(), 0);
        if self.writer.memory_size() > GROUP_BYTES { self.writer.flush() } else { Ok(()) }
    }
}

impl<W: Write + Send> Sink for Parquet<W> {
    fn write(&mut self, row: Row) -> Result<()> {
        refuse_late_fields(&row)?;
        self.waiting_bytes += row.cells.iter().map(Cell::size).sum::<usize>();
        self.waiting.push(row);
        if self.waiting.len() == BATCH_ROWS || self.waiting_bytes > BATCH_BYTES {
            self.write_waiting().map_err(io_error)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_waiting().map_err(io_error)?;
        Ok(self.writer.into_inner().map_err(io_error)?.flush()?)
    }
}

/// Keeps the error underneath, so that a closed pipe can be told from a full disk.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
