//! Tables made from bytes, and bytes made from rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use connote_tables::{Cell, Column, Format, Kind, ReadOptions, Result, Row, Table, WriteOptions, Writer};

/// A table reopens its file, so each has a name of its own in the build's scratch folder.
pub fn open_with(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Table> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let (test, number) =
        (std::thread::current().name().unwrap().replace(':', "-"), COUNT.fetch_add(1, Ordering::Relaxed));
    let path = format!("{}/{test}-{}-{name}", env!("CARGO_TARGET_TMPDIR"), number % 64);
    std::fs::write(&path, bytes).unwrap();
    Table::open(path.as_ref(), options)
}

pub fn open(name: &str, bytes: impl AsRef<[u8]>) -> Table {
    open_with(name, bytes, &ReadOptions::default()).unwrap()
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../fixtures/inputs/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The first error in opening the file or reading it to its end.
pub fn error(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let rows = open_with(name, bytes, &ReadOptions::default()).and_then(|table| table.collect::<Result<Vec<_>>>());
    rows.map(drop).unwrap_err().to_string()
}

/// The obvious text column, with `!` before each row that is unreadable.
pub fn texts(table: Table) -> Vec<String> {
    let column = table.text_column().unwrap();
    let shown = |row: Row| format!("{}{}", if row.problem.is_some() { "!" } else { "" }, row.cells[column].text());
    table.map(Result::unwrap).map(shown).collect()
}

pub fn cells(table: Table) -> Vec<Vec<String>> {
    table.map(|row| row.unwrap().cells.iter().map(|cell| cell.text().into()).collect()).collect()
}

pub fn bytes(
    format: Format,
    names: &[String],
    kinds: &[Kind],
    rows: impl IntoIterator<Item = Row>,
    options: &WriteOptions,
) -> Vec<u8> {
    let column = |(at, name): (usize, &String)| Column {
        name: name.clone(),
        kind: kinds.get(at).cloned().unwrap_or(Kind::Text),
    };
    let mut bytes = Vec::new();
    let mut writer =
        Writer::new(&mut bytes, format, &names.iter().enumerate().map(column).collect::<Vec<_>>(), options).unwrap();
    rows.into_iter().for_each(|row| writer.write(row).unwrap());
    writer.finish().unwrap();
    bytes
}

pub fn converted(mut table: Table, format: Format) -> Vec<u8> {
    let (kinds, names) = (table.kinds().unwrap(), table.columns().to_vec());
    bytes(
        format,
        &names,
        &kinds,
        table.map(Result::unwrap),
        &WriteOptions { verbatim: true, ..WriteOptions::default() },
    )
}

pub fn as_json(table: Table) -> String {
    String::from_utf8(converted(table, Format::Jsonl)).unwrap()
}

pub fn written(format: Format, columns: &[String], rows: impl IntoIterator<Item = Row>, verbatim: bool) -> String {
    String::from_utf8(bytes(format, columns, &[], rows, &WriteOptions { verbatim, ..WriteOptions::default() })).unwrap()
}

pub fn row(cells: &[String]) -> Row {
    Row::new(0, cells.iter().cloned().map(Cell::Text).collect())
}
