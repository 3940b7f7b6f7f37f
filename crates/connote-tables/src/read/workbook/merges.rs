//! Cells that are merged down a column. The sheet shows one value beside all their rows, and stores it in the first.

use std::io;

use calamine::Sheets;

use super::cells::{damaged, open};
use crate::read::source::Source;
use crate::{Cell, Row};

#[derive(Clone)]
pub(super) struct TallMerges {
    /// First line, last line and column, with the next to start last.
    waiting: Vec<(usize, usize, usize)>,
    /// Last line, column and value.
    active: Vec<(usize, usize, Cell)>,
}

impl TallMerges {
    pub fn find(source: &Source, sheet: &str) -> io::Result<Self> {
        let merges = match open(source.file().expect("it was made seekable").0)? {
            Sheets::Xlsx(mut workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
            Sheets::Xls(workbook) => workbook.merge_cells_by_sheet_name(sheet).map_err(damaged)?,
            _ => Vec::new(),
        };
        let tall = merges.iter().filter(|it| it.end.0 > it.start.0);
        let mut waiting: Vec<_> =
            tall.map(|it| (it.start.0 as usize + 1, it.end.0 as usize + 1, it.start.1 as usize)).collect();
        waiting.sort_unstable_by(|a, b| b.cmp(a));
        Ok(Self { waiting, active: Vec::new() })
    }

    /// Rows must come in order. One that is blank is only the lower part of a tall row, and stays blank.
    pub fn fill(&mut self, mut row: Row) -> Row {
        self.active.retain(|&(last, ..)| last >= row.line);
        for (_, column, value) in self.active.iter().filter(|_| !row.cells.is_empty()).collect::<Vec<_>>() {
            row.cells.resize(row.cells.len().max(column + 1), Cell::Null);
            row.cells[*column] = value.clone();
        }
        while let Some((first, last, column)) = self.waiting.pop_if(|(first, ..)| *first <= row.line) {
            self.active
                .extend(row.cells.get(column).filter(|_| first == row.line).map(|value| (last, column, value.clone())));
        }
        row
    }
}
