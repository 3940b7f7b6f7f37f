//! Writes rows as an xlsx workbook of one sheet, with a frozen header and filters. Text is never a formula.

use std::io::{self, Write};

use chrono::{Datelike, NaiveTime};
use rust_xlsxwriter::{DataValidation, DocProperties, Format, Workbook, Worksheet, XlsxError};

use super::{Sink, WriteOptions, refuse_late_fields};
use crate::{Cell, Error, Kind, Result, Row};

const MOST_ROWS: usize = 1_048_575;
const MOST_COLUMNS: usize = 16_384;
const LONGEST_CELL: usize = 32_767;
/// A spreadsheet rounds a number to 15 digits, so a longer id is written as text.
const LARGEST_WHOLE: u64 = 999_999_999_999_999;
/// The rows that set the columns' widths.
const ROWS_MEASURED: u32 = 200;

/// `longest_cell` is a size in UTF-16 units and the line that has it.
pub fn check_fits_a_sheet(rows: usize, columns: usize, (units, line): (usize, usize)) -> Result<()> {
    Err(Error::TooBigForSheet(if rows > MOST_ROWS {
        format!("a sheet holds {MOST_ROWS} rows under its header, and there are more")
    } else if columns > MOST_COLUMNS {
        format!("a sheet holds {MOST_COLUMNS} columns, and there are {columns}")
    } else if units > LONGEST_CELL {
        format!("a workbook's cell holds {LONGEST_CELL} characters, and line {line} has one of {units}")
    } else {
        return Ok(());
    }))
}

pub(super) struct Sheet<W> {
    out: W,
    workbook: Workbook,
    formats: Formats,
    rows: u32,
    widths: Vec<usize>,
    choices: Vec<(usize, Vec<String>)>,
}

struct Formats {
    day: Format,
    moment: Format,
    duration: Format,
    /// Text that stays text when it is edited.
    text: Format,
}

impl<W: Write + Send> Sheet<W> {
    pub fn new(out: W, names: &[String], options: &WriteOptions) -> Result<Self> {
        check_fits_a_sheet(0, names.len(), (0, 0))?;
        let mut workbook = Workbook::new();
        workbook.set_properties(&DocProperties::new().set_comment(options.record.clone().unwrap_or_default()));
        let sheet = workbook.add_worksheet_with_constant_memory().map_err(io_error)?;
        let bold = Format::new().set_bold();
        for (column, name) in (0..).zip(names) {
            sheet.write_string_with_format(0, column, name, &bold).map_err(io_error)?;
        }
        let format = |code| Format::new().set_num_format(code);
        let formats = Formats {
            day: format("yyyy-mm-dd"),
            moment: format("yyyy-mm-dd hh:mm:ss"),
            duration: format("[h]:mm:ss"),
            text: Format::new().set_quote_prefix(),
        };
        // The filter's button takes room.
        let widths = names.iter().map(|name| name.chars().count().min(30) + 3).collect();
        Ok(Self { out, workbook, formats, rows: 0, widths, choices: options.choices.clone() })
    }

    fn complete(&mut self) -> Result<(), XlsxError> {
        let sheet = self.workbook.worksheet_from_index(0)?;
        sheet.set_freeze_panes(1, 0)?.autofilter(0, 0, self.rows, self.widths.len().saturating_sub(1) as u16)?;
        for (column, &width) in (0..).zip(&self.widths) {
            sheet.set_column_width(column, width.clamp(8, 80) as f64 + 1.0)?;
        }
        for (column, choices) in self.choices.iter().filter(|_| self.rows > 0) {
            // A list too long for a sheet to offer is left out, and any other value may be typed.
            if let Ok(list) = DataValidation::new().allow_list_strings(choices) {
                let column = *column as u16;
                sheet.add_data_validation(1, column, self.rows, column, &list.show_error_message(false))?;
            }
        }
        self.workbook.save_to_writer(&mut self.out)
    }
}

impl<W: Write + Send> Sink for Sheet<W> {
    fn write(&mut self, row: Row) -> Result<()> {
        refuse_late_fields(&row)?;
        self.rows += 1;
        let long = row.cells.iter().filter(|cell| cell.size() > LONGEST_CELL);
        let longest = long.map(|cell| cell.text().encode_utf16().count()).max().unwrap_or(0);
        check_fits_a_sheet(self.rows as usize, 0, (longest, row.line))?;
        let sheet = self.workbook.worksheet_from_index(0).map_err(io_error)?;
        for ((column, cell), width) in (0..).zip(&row.cells).zip(&mut self.widths) {
            write_cell(sheet, (self.rows, column), cell.plain(), &self.formats).map_err(io_error)?;
            if self.rows <= ROWS_MEASURED {
                *width = cell.text().chars().count().max(*width);
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.complete().map_err(io_error)?;
        Ok(self.out.flush()?)
    }
}

fn write_cell(
    sheet: &mut Worksheet,
    (row, column): (u32, u16),
    cell: &Cell,
    formats: &Formats,
) -> Result<(), XlsxError> {
    let number = || cell.text().parse::<f64>().unwrap_or_default();
    match (cell, Kind::of(cell)) {
        (_, Kind::Empty) => return Ok(()),
        (&Cell::Number(number), _) if number.is_finite() => sheet.write_number(row, column, number),
        (Cell::Json(_), Kind::Number) => sheet.write_number(row, column, number()),
        (_, Kind::Integer) if number().abs() <= LARGEST_WHOLE as f64 => sheet.write_number(row, column, number()),
        (_, Kind::Bool) => sheet.write_boolean(row, column, cell.text() == "true"),
        // Spreadsheets disagree about days before March 1900.
        (Cell::Date(date), _) if (1901..=9999).contains(&date.year()) => {
            let format = if date.time() == NaiveTime::MIN { &formats.day } else { &formats.moment };
            sheet.write_datetime_with_format(row, column, date, format)
        }
        (Cell::Duration(time), _) if time.num_milliseconds() >= 0 => {
            sheet.write_number_with_format(row, column, time.num_milliseconds() as f64 / 864e5, &formats.duration)
        }
        _ => match cell.text() {
            text if text.starts_with(['=', '+', '-', '@']) => {
                sheet.write_string_with_format(row, column, text, &formats.text)
            }
            text => sheet.write_string(row, column, text),
        },
    }
    .map(drop)
}

fn io_error(error: XlsxError) -> io::Error {
    if let XlsxError::IoError(cause) = error { cause } else { io::Error::other(error) }
}
