//! Opens a table, whatever its format, and streams its rows.

mod json_lines;
mod layout;
mod lines;
mod recognise;
mod records;
mod source;

use std::collections::VecDeque;
use std::io;
use std::path::Path;

use encoding_rs::Encoding;

use crate::{Cell, Error, Format, Result, Row};
use json_lines::Keys;
use layout::Layout;
use lines::{Line, Lines};
use recognise::{Shape, recognise};
use records::{Dialect, Record, is_split_prose, next_record};
use source::{Rereadable, Source};

/// The lines that decide a file's layout, and the rows that decide its text column.
const SAMPLE: usize = 200;
const NOT_TEXT: &str = "it has bytes that are not UTF-8; if the file has another encoding, pass it with --encoding";
const SWALLOWED: &str = "a quotation mark on it is closed only on a later line that looks like a row of its own";

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// By default it follows from the extension, or else from the content.
    pub format: Option<Format>,
    pub encoding: Option<String>,
    /// The columns of a file that has no header.
    pub columns: Option<Vec<String>>,
    /// Columns that the caller will ask for. They help to find the header.
    pub wanted: Vec<String>,
    /// The most rows to read.
    pub limit: Option<usize>,
}

/// An iterator over rows.
pub struct Table {
    name: String,
    columns: Vec<String>,
    notes: Vec<String>,
    parser: Parser,
    lines: Lines,
    file: Option<Rereadable>,
    ahead: VecDeque<Row>,
    rows_left: usize,
}

enum Parser {
    Text,
    Delimited { dialect: Dialect, has_header: bool },
    Json(Keys),
}

impl Table {
    /// `-` is standard input.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let name = if path == "-" { "standard input".to_owned() } else { path.display().to_string() };
        let unreadable = |cause| Error::Read { file: name.clone(), cause };
        let known =
            |label: &String| Encoding::for_label(label.as_bytes()).ok_or_else(|| Error::UnknownEncoding(label.clone()));
        let Source { mut lines, guessed, file } =
            Source::open(path, options.encoding.as_ref().map(known).transpose()?).map_err(unreadable)?;
        let sample = lines.sample(SAMPLE).map_err(unreadable)?;
        let format = options.format.or(Format::of(path));
        let shape = recognise(&name, &sample, format, path == "-", options)?;

        let mut table = Self { lines, file, ..Self::from_texts(&[]) };
        (table.name, table.rows_left) = (name.clone(), options.limit.unwrap_or(usize::MAX));
        table
            .notes
            .extend(guessed.map(|encoding| format!("read as {}; if that is wrong, pass --encoding", encoding.name())));
        table.start(shape, &sample, options).map_err(unreadable)?;
        Ok(table)
    }

    /// A table of one column, `text`.
    pub fn from_texts(texts: &[String]) -> Self {
        let row =
            |(text, line): (&String, usize)| Row { line, cells: vec![Cell::Text(text.clone())], ..Row::default() };
        Self {
            name: "the arguments".to_owned(),
            columns: vec!["text".to_owned()],
            notes: Vec::new(),
            parser: Parser::Text,
            lines: Lines::replay(&[]),
            file: None,
            ahead: texts.iter().zip(1..).map(row).collect(),
            rows_left: 0,
        }
    }

    /// Sets up the parser, fixes the columns, and reads the rows of the sample.
    fn start(&mut self, shape: Shape, sample: &[Line], options: &ReadOptions) -> io::Result<()> {
        match shape {
            Shape::Json => self.start_json(sample)?,
            Shape::Delimited(layout) => self.start_delimited(layout)?,
            Shape::Text if sample.is_empty() => self.columns.clear(),
            Shape::Text => {
                if let Some(columns @ [_]) = options.columns.as_deref() {
                    self.columns = columns.to_vec();
                }
            }
        }
        while self.ahead.len() < sample.len()
            && let Some(row) = self.read_row()?
        {
            self.ahead.push_back(row);
        }
        Ok(())
    }

    /// A file is read through once for its keys, since any line may bring a new one. A stream has only its sample.
    fn start_json(&mut self, sample: &[Line]) -> io::Result<()> {
        let mut keys = Keys::default();
        sample.iter().for_each(|line| keys.learn(line));
        if let Some(file) = &self.file {
            let mut rows = 0;
            while let Some(line) = self.lines.next()?.filter(|_| rows < self.rows_left) {
                rows += usize::from(!line.text().trim().is_empty());
                keys.learn(&line);
            }
            self.lines = file.lines()?;
        }
        (self.columns, self.parser) = (keys.names(), Parser::Json(keys));
        Ok(())
    }

    fn start_delimited(&mut self, Layout { dialect, columns, titles, headers, .. }: Layout) -> io::Result<()> {
        for skipped in 0..titles + headers {
            let record = next_record(&mut self.lines, dialect)?;
            if let Some(header) = record.filter(|_| skipped == titles && (titles > 0 || headers > 1)) {
                let further = if headers > 1 { ", and the survey tool's rows under it are not data" } else { "" };
                self.notes.push(format!("the header is on line {}{further}", header.line));
            }
        }
        (self.columns, self.parser) = (columns, Parser::Delimited { dialect, has_header: headers > 0 });
        Ok(())
    }

    fn read_row(&mut self) -> io::Result<Option<Row>> {
        while self.rows_left > 0 {
            let (mut row, valid) = if let Parser::Delimited { dialect, .. } = self.parser {
                let Some(record) = next_record(&mut self.lines, dialect)? else { break };
                // A blank row is not data, nor is the header again, as in files joined end to end. In a table of one
                // column either could be a text.
                if self.columns.len() > 1 && (record.extent() == 0 || record.fields == self.columns) {
                    continue;
                }
                let valid = record.valid;
                (fit(record, self.columns.len(), dialect.delimiter), valid)
            } else {
                let Some(line) = self.lines.next()? else { break };
                let row = match &self.parser {
                    Parser::Json(_) if line.text().trim().is_empty() => continue,
                    Parser::Json(keys) => keys.row(&line),
                    _ => Row { line: line.number, cells: vec![Cell::Text(line.text().to_owned())], ..Row::default() },
                };
                (row, line.valid)
            };
            if !valid {
                row.problem = Some(NOT_TEXT.to_owned());
            }
            self.rows_left -= 1;
            return Ok(Some(row));
        }
        Ok(None)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// An empty file has none.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn format(&self) -> Format {
        match self.parser {
            Parser::Text => Format::Text,
            Parser::Delimited { dialect, .. } if dialect.delimiter == '\t' => Format::Tsv,
            Parser::Delimited { .. } => Format::Csv,
            Parser::Json(_) => Format::Jsonl,
        }
    }

    /// What was guessed about the file that its owner might want to check.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Bytes read and bytes in all, for a regular file.
    pub fn progress(&self) -> Option<(u64, u64)> {
        self.file.as_ref()?.progress().ok()
    }

    /// The first rows, until iteration takes them.
    pub(crate) fn sample(&self) -> impl Iterator<Item = &Row> {
        self.ahead.iter()
    }

    pub(crate) fn header_was_guessed(&self) -> bool {
        matches!(self.parser, Parser::Delimited { has_header: true, .. })
    }
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let row = self.ahead.pop_front().map(Ok).or_else(|| self.read_row().transpose())?;
        Some(row.map_err(|cause| Error::Read { file: self.name.clone(), cause }))
    }
}

/// Gives a record exactly `width` cells. Fields beyond that are kept in the last one.
fn fit(record: Record, width: usize, delimiter: char) -> Row {
    let (extent, Record { line, mut fields, may_be_several, .. }) = (record.extent(), record);
    let mut problem = may_be_several.then(|| SWALLOWED.to_owned());
    // A comma in a text can push blank cells past the end without making the row look too long.
    let (found, shifted) = (fields.len(), fields.len() > width && is_split_prose(&fields));
    if extent > width || shifted || width == 1 {
        let rest = fields.split_off(width - 1).join(&delimiter.to_string());
        fields.push(rest);
        problem = (width > 1).then(|| format!("it has {found} fields and the header has {width}; a text with {delimiter:?} in it needs quotation marks"));
    }
    fields.resize(width, String::new());
    Row { line, cells: fields.into_iter().map(Cell::Text).collect(), late_fields: Vec::new(), problem }
}
