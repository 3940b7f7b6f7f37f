//! Chooses a workbook's sheet and finds its table.

mod cells;
mod merges;

use std::io;
use std::sync::Arc;

use super::header::{Header, is_data};
use super::records::Record;
use super::source::Source;
use super::{Plan, ReadOptions, Rows, SAMPLE, Table};
use crate::columns::same_name;
use crate::{Cell, Error, Format, Result, Row};
use cells::{Sheet, sheet_rows, sheets};
use merges::TallMerges;

pub(super) fn open(name: &str, source: &Arc<Source>, options: &ReadOptions) -> Result<Table> {
    let all = sheets(source).map_err(Error::reading(name))?;
    let visible: Vec<String> = all.iter().filter(|sheet| sheet.is_visible).map(|sheet| sheet.name.clone()).collect();
    let table = |sheet: &Sheet| {
        let mut plan = plan(source, &sheet.name, options).map_err(Error::reading(name))?;
        plan.notes
            .extend((all.len() > 1 && options.sheet.is_none()).then(|| format!("using the sheet {:?}", sheet.name)));
        plan.sheets = Some((sheet.name.clone(), visible.clone()));
        Table::new(name, source, plan, options)
    };
    let unclear = |problem: String| Error::Sheet { file: name.to_owned(), problem, sheets: visible.clone() };
    if let Some(asked) = &options.sheet {
        let numbered = || all.get(asked.parse::<usize>().ok()?.checked_sub(1)?);
        let sheet = all.iter().find(|sheet| same_name(&sheet.name, asked)).or_else(numbered);
        return table(sheet.ok_or_else(|| unclear(format!("has no sheet {asked:?}")))?);
    }

    let mut tables = all.iter().filter(|sheet| sheet.is_visible).map(table).collect::<Result<Vec<_>>>()?;
    let has_wanted = |table: &Table| options.wanted.iter().any(|name| !matches!(table.find_field(name), Ok(None)));
    let tests: [&dyn Fn(&Table) -> bool; 4] = [
        &|table| !table.columns().is_empty(),
        &has_wanted,
        &|table| table.prose_columns() > 0 || table.has_text_name(),
        // A cover sheet is a column of remarks.
        &|table| table.columns().len() > 1 || table.has_text_name(),
    ];
    for test in tests {
        if tables.iter().any(test) {
            tables.retain(test);
        }
    }
    match tables.len() {
        0 => Err(unclear("has no visible sheet".into())),
        2.. if !tables[0].columns().is_empty() => Err(unclear("has more than one sheet that could be meant".into())),
        _ => Ok(tables.swap_remove(0)),
    }
}

fn plan(source: &Source, sheet: &str, options: &ReadOptions) -> io::Result<Plan> {
    let sample = sheet_rows(source, sheet).take(SAMPLE).collect::<io::Result<Vec<Row>>>()?;
    let first_filled = |row: &Row| row.cells.iter().position(|cell| !matches!(cell, Cell::Null));
    let margin = sample.iter().filter_map(first_filled).min().unwrap_or(0);
    let end = sample.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    // Blank columns left of the table move to its right, where they are kept only if a later row has something in them.
    let shifted = move |mut row: Row| {
        if margin > 0 {
            row.cells.resize(row.cells.len().max(end), Cell::Null);
            row.cells[..end].rotate_left(margin);
            row.cells
                .truncate(row.cells.iter().rposition(|cell| !matches!(cell, Cell::Null)).map_or(0, |last| last + 1));
        }
        row
    };
    let texts = |row: &Row| row.cells.iter().map(|cell| cell.text().into_owned()).collect::<Vec<_>>();
    let record = |row: Row| {
        let mut fields = texts(&row);
        fields.resize(end - margin, String::new());
        Record::whole(row.line, fields)
    };
    let records: Vec<Record> = sample.into_iter().map(shifted).map(record).collect();
    let header = Header::find(&records, &options.wanted, options.columns.as_deref());

    let (sheet, skipped, repeat) = (sheet.to_owned(), header.titles + header.rows, header.as_written.clone());
    let merges = TallMerges::find(source, &sheet)?;
    let start = move |source: &Source, columns: &[String]| {
        let mut filled_down = merges.clone();
        let (width, repeat) = (columns.len(), repeat.clone());
        let padded = move |mut row: Row| {
            row.cells.resize(row.cells.len().max(width), Cell::Null);
            row
        };
        let rows = sheet_rows(source, &sheet)
            .skip(skipped)
            .map(move |row| row.map(|row| filled_down.fill(row)).map(shifted).map(padded));
        let is_kept = move |row: &Row| is_data(row.cells.iter().map(Cell::text), &repeat);
        Ok(Box::new(rows.filter(move |row| row.as_ref().map_or(true, &is_kept))) as Rows)
    };
    Ok(Plan { is_ragged: true, ..header.plan(Format::Workbook, "row", start) })
}
