//! Rows in and out, streamed: plain text, CSV, TSV and JSON Lines. Knows nothing of models.

mod cell;
mod columns;
mod error;
mod format;
mod read;
mod write;

pub use cell::{Cell, Row};
pub use columns::MergedColumns;
pub use error::{Error, Result};
pub use format::Format;
pub use read::{ReadOptions, Table};
pub use write::Writer;
