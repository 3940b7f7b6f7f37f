//! Rows in and out, streamed: plain text, CSV, TSV, JSON, workbooks and Parquet. Knows nothing of models.

mod cell;
mod columns;
mod error;
mod field;
mod format;
mod kind;
mod merge;
mod read;
mod write;

pub use cell::{ArrowCell, Cell, Row};
pub use error::{Error, Result};
pub use field::Field;
pub use format::{Compression, Format};
pub use kind::{Column, Kind};
pub use merge::MergedColumns;
pub use read::{Profile, ReadOptions, Table};
pub use write::{WriteOptions, Writer, arrow_array, check_fits_a_sheet};
