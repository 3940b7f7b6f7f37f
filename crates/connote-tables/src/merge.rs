//! Lines up the columns of several tables by name.

use crate::columns::same_name;
use crate::{Cell, Column, Format, Kind, Result, Row, Table};

/// Every column of several tables, in order of first appearance.
#[derive(Default)]
pub struct MergedColumns {
    pub columns: Vec<Column>,
    /// What pandas noted in the first Parquet file, such as its index and which columns may be missing.
    pub pandas: Option<String>,
    /// For each table, where each of its columns is in `columns`.
    places: Vec<Vec<usize>>,
}

impl MergedColumns {
    /// For writing as `format`. If its columns have types, finding them may take a pass over each table.
    pub fn new(tables: &mut [&mut Table], format: Format) -> Result<Self> {
        let mut merged = Self::default();
        tables.iter().for_each(|table| merged.add(table.columns()));
        if format != Format::Parquet {
            return Ok(merged);
        }
        for (table, places) in tables.iter_mut().zip(&merged.places) {
            places.iter().zip(table.kinds()?).for_each(|(&place, kind)| merged.columns[place].kind.widen(kind));
        }
        // Shards differ in a type where one has a blank and another has none. Their values settle it.
        let is_mixed: Vec<bool> = merged.columns.iter().map(|column| column.kind == Kind::Mixed).collect();
        if !is_mixed.contains(&true) {
            merged.pandas = tables.first().map(|table| table.pandas_metadata()).transpose()?.flatten();
            return Ok(merged);
        }
        merged.columns.iter_mut().filter(|it| it.kind == Kind::Mixed).for_each(|column| column.kind = Kind::Empty);
        for (table, places) in tables.iter_mut().zip(&merged.places) {
            let kinds = table.profile()?.map_or(vec![Kind::Text; places.len()], |profile| profile.kinds.clone());
            let mixed = places.iter().zip(kinds).filter(|(place, _)| is_mixed[**place]);
            mixed.for_each(|(&place, kind)| merged.columns[place].kind.widen(kind));
        }
        Ok(merged)
    }

    fn add(&mut self, names: &[String]) {
        let (mut places, earlier) = (Vec::new(), self.columns.len());
        for name in names {
            let is_shared = |place: &usize| same_name(&self.columns[*place].name, name) && !places.contains(place);
            let shared = (0..earlier).find(is_shared);
            places.push(shared.unwrap_or(self.columns.len()));
            self.columns.extend(shared.is_none().then(|| Column { name: name.clone(), kind: Kind::Empty }));
        }
        self.places.push(places);
    }

    /// Moves the cells of a row of the `table`th table to their merged places.
    pub fn align(&self, table: usize, row: &mut Row) {
        let cells = std::mem::replace(&mut row.cells, vec![Cell::Absent; self.columns.len()]);
        for (cell, &place) in cells.into_iter().zip(&self.places[table]) {
            row.cells[place] = cell;
        }
        // What came late in this table may have come early in another.
        for (name, cell) in std::mem::take(&mut row.late_fields) {
            match self.columns.iter().position(|column| column.name == name) {
                Some(place) if matches!(row.cells[place], Cell::Absent) => row.cells[place] = cell,
                _ => row.late_fields.push((name, cell)),
            }
        }
    }
}
