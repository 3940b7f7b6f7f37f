//! How the rows of a matrix divide into texts.

use std::ops::Range;

use candle_core::{Result, bail};

/// Each text's rows, for texts of `lengths` laid end to end in a matrix of `rows` rows.
pub(crate) fn text_rows(lengths: &[usize], rows: usize) -> Result<Vec<Range<usize>>> {
    if lengths.is_empty() || lengths.contains(&0) || lengths.iter().sum::<usize>() != rows {
        bail!("the texts' lengths do not divide {rows} rows");
    }
    let next = |end: &mut usize, length: &usize| Some(std::mem::replace(end, *end + length)..*end);
    Ok(lengths.iter().scan(0, next).collect())
}
