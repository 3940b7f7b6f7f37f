//! A bounded run of rows, read and labelled together.

use anyhow::Result;
use connote::{Model, Prediction, Status};
use connote_tables::{Row, Table};

/// Enough for the threads to finish a chunk at nearly the same moment, and little enough to keep memory flat.
const ROWS_PER_THREAD: usize = 256;
const BYTES_PER_THREAD: usize = 1 << 17;
/// A byte of text takes about this much more memory, as tokens, than a byte that is only passed through.
const TEXT_COST: usize = 32;

pub struct Chunk {
    pub rows: Vec<Row>,
    /// By row, then by text column.
    pub texts: Vec<String>,
    pub predictions: Vec<Prediction>,
}

impl Chunk {
    /// Labels the next rows of `table`, if it has any.
    pub fn next(table: &mut Table, text_columns: &[usize], model: &Model) -> Result<Option<Self>> {
        let threads = rayon::current_num_threads();
        let (mut rows, mut texts, mut bytes) = (Vec::new(), Vec::new(), 0);
        while rows.len() < ROWS_PER_THREAD * threads
            && bytes < BYTES_PER_THREAD * threads
            && let Some(mut row) = table.next().transpose()?
        {
            for &column in text_columns {
                row.expect_text(column);
                texts.push(row.cells[column].text().into_owned());
                bytes += texts.last().map_or(0, String::len);
            }
            bytes += row.cells.iter().map(|cell| cell.size()).sum::<usize>() / TEXT_COST;
            rows.push(row);
        }

        let is_readable = |at: usize| rows[at / text_columns.len()].problem.is_none();
        let readable: Vec<&str> = (0..texts.len()).map(|at| if is_readable(at) { &*texts[at] } else { "" }).collect();
        let mut predictions = model.predict(&readable)?;
        for at in (0..texts.len()).filter(|&at| !is_readable(at)) {
            predictions[at].status = Status::Unreadable;
        }
        Ok((!rows.is_empty()).then_some(Self { rows, texts, predictions }))
    }
}
