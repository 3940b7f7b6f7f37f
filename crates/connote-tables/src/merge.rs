//! Lines up the columns of several tables by name.

use crate::columns::same_name;
use crate::{Cell, Column, Kind, Row};

/// Every column of several tables, in order of first appearance.
#[derive(Default)]
pub struct MergedColumns {
    pub columns: Vec<Column>,
    /// For each table, where each of its columns is in `columns`.
    places: Vec<Vec<usize>>,
}

impl MergedColumns {
    /// Adds the next table's columns. `kinds` may be empty, if they are not known.
    pub fn add(&mut self, names: &[String], kinds: &[Kind]) {
        let (mut places, earlier) = (Vec::new(), self.columns.len());
        for (index, name) in names.iter().enumerate() {
            let shared =
                (0..earlier).find(|place| same_name(&self.columns[*place].name, name) && !places.contains(place));
            let place = shared.unwrap_or(self.columns.len());
            self.columns.extend(shared.is_none().then(|| Column { name: name.clone(), kind: Kind::Empty }));
            let kind = &mut self.columns[place].kind;
            *kind = std::mem::take(kind).with(kinds.get(index).cloned().unwrap_or(Kind::Text));
            places.push(place);
        }
        self.places.push(places);
    }

    /// Moves the cells of a row of the `table`th table to their merged places.
    pub fn align(&self, table: usize, row: &mut Row) {
        let cells = std::mem::replace(&mut row.cells, vec![Cell::Absent; self.columns.len()]);
        for (cell, &place) in cells.into_iter().zip(&self.places[table]) {
            row.cells[place] = cell;
        }
    }
}
