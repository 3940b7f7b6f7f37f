//! A sheet's cells, row by row. An xlsx sheet is streamed, and only its shared strings are held in memory.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};

use calamine::{Data, DataType, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use chrono::{NaiveDateTime, NaiveTime};

use crate::kind::EXACT;
use crate::read::source::{Source, check_expansion, head};
use crate::read::{MOST_COLUMNS, Rows};
use crate::{Cell, Row};

const MOST_UNPACKED: u64 = 8 << 30;
const MOST_ROWS: u32 = 1 << 20;
const BATCH_ROWS: usize = 256;

pub(super) struct Sheet {
    pub name: String,
    pub is_visible: bool,
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("it is cut short, damaged or locked with a password ({cause})"))
}

pub(super) fn open(path: &Path) -> io::Result<Sheets<BufReader<File>>> {
    let file = || File::open(path).map(BufReader::new);
    if !head(file()?, 2)?.starts_with(b"PK") {
        return Xls::new(file()?).map(Sheets::Xls).map_err(damaged);
    }
    let archive = zip::ZipArchive::new(file()?).map_err(damaged)?;
    let unpacked = archive.decompressed_size().map_or(0, |size| size.min(u64::MAX.into()) as u64);
    check_expansion(std::fs::metadata(path)?.len(), unpacked)?;
    let has = |part: &str| archive.index_for_name(part).is_some();
    if unpacked > MOST_UNPACKED {
        Err(io::Error::other(format!("it unpacks to over {} GB, which is the limit", MOST_UNPACKED >> 30)))
    } else if has("content.xml") {
        Ods::new(file()?).map(Sheets::Ods).map_err(damaged)
    } else if has("xl/workbook.bin") {
        Xlsb::new(file()?).map(Sheets::Xlsb).map_err(damaged)
    } else if has("[Content_Types].xml") && !has("word/document.xml") {
        Xlsx::new(file()?).map(Sheets::Xlsx).map_err(damaged)
    } else {
        Err(io::Error::other("it is a zip archive and not a workbook. Unpack it, and name the file inside"))
    }
}

pub(super) fn sheets(source: &Source) -> io::Result<Vec<Sheet>> {
    let (path, _) = source.file().expect("it was made seekable");
    let workbook = std::panic::catch_unwind(|| open(path)).map_err(|_| damaged("its contents make no sense"))??;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    Ok(worksheets.map(|it| Sheet { name: it.name.clone(), is_visible: it.visible == SheetVisible::Visible }).collect())
}

/// Every row from the first that has something to the last, each as long as its last filled cell makes it.
///
/// calamine's reader borrows its workbook, so the two live on a thread of their own.
pub(super) fn sheet_rows(source: &Source, sheet: &str) -> Rows {
    let (path, sheet) = (source.file().expect("it was made seekable").0.to_owned(), sheet.to_owned());
    let (sender, batches) = sync_channel(2);
    let reader = std::thread::spawn(move || {
        let mut rows = Assembler { rows: Vec::new(), sender };
        read(&path, &sheet, &mut rows).and_then(|()| rows.send(0))
    });
    let outcome = std::iter::once_with(move || reader.join().unwrap_or_else(|_| Err(damaged("a cell makes no sense"))));
    Box::new(batches.into_iter().flatten().map(Ok).chain(outcome.filter_map(|outcome| outcome.err().map(Err))))
}

fn read(path: &Path, sheet: &str, rows: &mut Assembler) -> io::Result<()> {
    match open(path)? {
        Sheets::Xlsx(mut workbook) => {
            let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
            let zeros: Vec<usize> = cells.styles().iter().map(leading_zeros).collect();
            while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)? {
                let digits = zeros.get(style).copied().unwrap_or(0);
                rows.add(cell.get_position(), value(cell.get_value().clone().into(), digits))?;
            }
        }
        mut workbook => {
            let range = workbook.worksheet_range(sheet).map_err(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, data) in range.used_cells() {
                rows.add((top + row as u32, left + column as u32), value(data.clone(), 0))?;
            }
        }
    }
    Ok(())
}

/// The width that a format such as `00000` pads a number to.
fn leading_zeros(style: &calamine::Style) -> usize {
    let code = style.number_format.as_ref().map_or("", |format| &format.format_code);
    if code.len() > 1 && code.bytes().all(|digit| digit == b'0') { code.len() } else { 0 }
}

fn value(data: Data, digits: usize) -> Cell {
    match data {
        Data::Empty => Cell::Null,
        Data::String(text) if text.is_empty() => Cell::Null,
        Data::String(text) => Cell::Text(text),
        Data::Bool(truth) => Cell::Bool(truth),
        Data::Int(whole) if digits > 0 => Cell::Text(format!("{whole:0digits$}")),
        Data::Int(whole) => Cell::json(&whole),
        Data::Float(real) if real.fract() == 0.0 && real.abs() <= EXACT as f64 => value(Data::Int(real as i64), digits),
        Data::Float(real) => Cell::Number(real),
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            time.as_duration().map_or(Cell::Number(time.as_f64()), Cell::Duration)
        }
        Data::DurationIso(_) => data.as_duration().map_or_else(|| Cell::Text(data.to_string()), Cell::Duration),
        Data::DateTime(_) | Data::DateTimeIso(_) => {
            let date: Option<NaiveDateTime> =
                data.as_datetime().or_else(|| Some(data.as_date()?.and_time(NaiveTime::MIN)));
            date.map_or_else(|| Cell::Text(data.to_string()), Cell::Date)
        }
        Data::Error(error) => Cell::Text(error.to_string()),
    }
}

/// Gathers cells into rows, and sends them on in batches.
struct Assembler {
    /// The last is still being filled.
    rows: Vec<Row>,
    sender: SyncSender<Vec<Row>>,
}

impl Assembler {
    fn add(&mut self, (row, column): (u32, u32), cell: Cell) -> io::Result<()> {
        let (line, column) = (row as usize + 1, column as usize);
        let latest = self.rows.last().map_or(row as usize, |latest| latest.line);
        if matches!(cell, Cell::Null) {
            return Ok(());
        } else if row >= MOST_ROWS || column >= MOST_COLUMNS || line < latest {
            return Err(damaged(format!("a cell of row {line} is out of place")));
        }
        for line in latest + 1..=line {
            self.rows.push(Row::new(line, Vec::new()));
            if self.rows.len() > BATCH_ROWS {
                self.send(1)?;
            }
        }
        let cells = &mut self.rows.last_mut().expect("one was just added").cells;
        cells.resize(cells.len().max(column + 1), Cell::Null);
        cells[column] = cell;
        Ok(())
    }

    /// Sends all but the last `keep` rows. It fails once nobody is reading, which ends the thread.
    fn send(&mut self, keep: usize) -> io::Result<()> {
        let whole = self.rows.drain(..self.rows.len() - keep).collect();
        self.sender.send(whole).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
