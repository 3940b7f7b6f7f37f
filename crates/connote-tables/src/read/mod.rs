//! Opens a table, whatever its format, and streams its rows.

mod delimited;
mod encoding;
mod header;
mod json;
mod json_document;
mod layout;
mod lines;
mod pandas;
mod parquet;
mod recognise;
mod records;
mod source;
mod text;
mod workbook;
mod wrappers;

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::{Cell, Error, Format, Kind, Result, Row};
use source::{Source, head};

/// The lines that decide a file's layout, and the rows that decide its text column.
const SAMPLE: usize = 200;
const SAMPLE_BYTES: usize = 1 << 20;
const MOST_COLUMNS: usize = 16_384;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// By default it follows from the content and the extension.
    pub format: Option<Format>,
    pub encoding: Option<String>,
    /// A workbook's sheet, by name or by number from 1. By default, the only one with the wanted columns or a text.
    pub sheet: Option<String>,
    /// The columns of a file that has no header.
    pub columns: Option<Vec<String>>,
    /// Columns that the caller will ask for. They help to find the header.
    pub wanted: Vec<String>,
    /// The most rows to read.
    pub limit: Option<usize>,
    /// The caller can take JSON fields that come late, so a file need not be read through for them first.
    pub takes_late_fields: bool,
}

type Rows = Box<dyn Iterator<Item = io::Result<Row>> + Send>;

/// Reads from the top, given the columns known so far.
type Start = Box<dyn Fn(&Source, &[String]) -> io::Result<Rows> + Send>;

/// What a format's reader has worked out about a file.
struct Plan {
    format: Format,
    columns: Vec<String>,
    header_was_guessed: bool,
    /// Whether later rows may bring more columns, as extra cells or late fields.
    is_ragged: bool,
    notes: Vec<String>,
    /// The one that is read, and all that are visible.
    sheets: Option<(String, Vec<String>)>,
    start: Start,
}

/// What it takes a pass over the rows to know.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub rows: usize,
    pub kinds: Vec<Kind>,
    /// The size in UTF-16 units, as a workbook counts, of the longest cell over 1,000 bytes, and its line.
    pub longest_cell: (usize, usize),
}

/// An iterator over rows.
pub struct Table {
    name: String,
    source: Option<Arc<Source>>,
    plan: Plan,
    sample: Vec<Row>,
    profile: Option<Profile>,
    limit: usize,
    rows: Option<Rows>,
    taken: usize,
}

impl Table {
    /// `-` is standard input.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let name = if path == "-" { "standard input".to_owned() } else { path.display().to_string() };
        Self::open_as(path, &name, options)
    }

    /// `name` stands for the file in messages.
    pub fn open_as(path: &Path, name: &str, options: &ReadOptions) -> Result<Self> {
        let unreadable = Error::reading(name);
        let source = Source::open(path).map_err(&unreadable)?;
        let start = source.bytes().and_then(|bytes| head(bytes, 4)).map_err(&unreadable)?;
        let seekable = |source: Source| source.into_seekable().map(Arc::new).map_err(&unreadable);
        let mut table = match &start[..] {
            b"PK\x03\x04" | b"\xd0\xcf\x11\xe0" => workbook::open(name, &seekable(source)?, options)?,
            b"PAR1" => {
                let source = seekable(source)?;
                Self::new(name, &source, parquet::plan(&source).map_err(&unreadable)?, options)?
            }
            _ => {
                let plan = text::plan(name, &source, path, options)?;
                Self::new(name, &Arc::new(source), plan, options)?
            }
        };
        let lacks_wanted = || options.wanted.iter().any(|name| !matches!(table.find_field(name), Ok(Some(_))));
        let may_wait = options.takes_late_fields && table.format() == Format::Jsonl && !lacks_wanted();
        if table.plan.is_ragged && !may_wait {
            table.profile()?;
        }
        Ok(table)
    }

    fn new(name: &str, source: &Arc<Source>, plan: Plan, options: &ReadOptions) -> Result<Self> {
        let limit = options.limit.unwrap_or(usize::MAX);
        let (name, source) = (name.to_owned(), Some(source.clone()));
        let mut table = Self { name, source, plan, sample: Vec::new(), profile: None, limit, rows: None, taken: 0 };
        if table.plan.is_ragged {
            table.survey(SAMPLE.min(limit.max(1)))?;
        }
        let mut bytes = 0;
        for row in table.start(SAMPLE.min(limit))? {
            let row = row.map_err(Error::reading(&table.name))?;
            bytes += row.cells.iter().map(Cell::size).sum::<usize>();
            table.sample.push(row);
            if bytes > 8 * SAMPLE_BYTES {
                break;
            }
        }
        Ok(table)
    }

    /// A table of one column, `text`.
    pub fn from_texts(texts: &[String]) -> Self {
        let rows = texts.iter().zip(1..).map(|(text, line)| Ok(Row::new(line, vec![Cell::Text(text.clone())])));
        Self {
            name: "the arguments".to_owned(),
            source: None,
            plan: Plan::new(Format::Text, vec!["text".to_owned()], |_, _| Ok(Box::new(std::iter::empty()))),
            sample: Vec::new(),
            profile: None,
            limit: usize::MAX,
            rows: Some(Box::new(rows.collect::<Vec<_>>().into_iter())),
            taken: 0,
        }
    }

    fn start(&self, limit: usize) -> Result<Rows> {
        let Some(source) = &self.source else { return Ok(Box::new(std::iter::empty())) };
        Ok(Box::new((self.plan.start)(source, &self.plan.columns).map_err(Error::reading(&self.name))?.take(limit)))
    }

    /// Reads up to `limit` rows, and adds the columns that they bring.
    fn survey(&mut self, limit: usize) -> Result<Profile> {
        let (mut profile, mut late) = (Profile::default(), indexmap::IndexMap::<String, Kind>::new());
        profile.kinds.resize(self.plan.columns.len(), Kind::Empty);
        for row in self.start(limit)? {
            let Row { line, cells, late_fields, .. } = row.map_err(Error::reading(&self.name))?;
            profile.rows += 1;
            profile.kinds.resize(profile.kinds.len().max(cells.len()), Kind::Empty);
            let mut note = |kind: &mut Kind, cell: &Cell| {
                kind.widen(Kind::of(cell));
                if cell.size() > 1000 {
                    profile.longest_cell = profile.longest_cell.max((cell.text().encode_utf16().count(), line));
                }
            };
            profile.kinds.iter_mut().zip(&cells).for_each(|(kind, cell)| note(kind, cell));
            late_fields.into_iter().for_each(|(name, cell)| note(late.entry(name).or_default(), &cell));
            if cells.len() + late.len() > MOST_COLUMNS {
                let cause = io::Error::other(format!("it has over {MOST_COLUMNS} columns, which is the limit"));
                return Err(Error::reading(&self.name)(cause));
            }
        }
        self.plan.columns.resize(profile.kinds.len(), String::new());
        for (name, kind) in late {
            self.plan.columns.push(name);
            profile.kinds.push(kind);
        }
        self.sample.iter_mut().for_each(|row| row.cells.resize(profile.kinds.len(), Cell::Absent));
        Ok(profile)
    }

    /// Reads a file through once, before its rows are taken. A stream cannot be read twice, and has no profile.
    pub fn profile(&mut self) -> Result<Option<&Profile>> {
        if self.profile.is_none() && self.path().is_some() {
            self.profile = Some(self.survey(self.limit)?);
        }
        Ok(self.profile.as_ref())
    }

    /// What each column holds.
    pub fn kinds(&mut self) -> Result<Vec<Kind>> {
        let all_text = vec![Kind::Text; self.columns().len()];
        Ok(match (self.format(), self.path()) {
            (Format::Parquet, Some(path)) => parquet::kinds(path).map_err(Error::reading(&self.name))?,
            (Format::Jsonl | Format::Workbook, _) => self.profile()?.map_or(all_text, |profile| profile.kinds.clone()),
            _ => all_text,
        })
    }

    pub(crate) fn pandas_metadata(&self) -> Result<Option<String>> {
        let path = self.path().filter(|_| self.format() == Format::Parquet);
        path.map_or(Ok(None), parquet::pandas_metadata).map_err(Error::reading(&self.name))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The regular file that the rows come from.
    pub fn path(&self) -> Option<&Path> {
        Some(self.source.as_ref()?.file()?.0)
    }

    /// An empty file has none.
    pub fn columns(&self) -> &[String] {
        &self.plan.columns
    }

    pub fn format(&self) -> Format {
        self.plan.format
    }

    /// A workbook's sheet, and all of its sheets that are visible.
    pub fn sheets(&self) -> Option<&(String, Vec<String>)> {
        self.plan.sheets.as_ref()
    }

    /// What was guessed about the file that its owner might want to check.
    pub fn notes(&self) -> &[String] {
        &self.plan.notes
    }

    /// Bytes read and bytes in all, for a regular file.
    pub fn progress(&self) -> Option<(u64, u64)> {
        let source = self.source.as_ref()?;
        let (_, size) = source.file()?;
        let rows = match &self.profile {
            Some(profile) => profile.rows,
            None if self.format() == Format::Parquet => parquet::rows(self.path()?).ok()?,
            None => return Some((if self.taken > 0 { source.position() } else { 0 }, size)),
        };
        Some(((size as f64 * self.taken as f64 / rows.max(1) as f64) as u64, size))
    }

    /// Frees the first rows, which are kept to find columns by. Call it on a table that must wait its turn.
    pub fn forget_sample(&mut self) {
        self.sample = Vec::new();
    }

    pub(crate) fn sample(&self) -> impl Iterator<Item = &Row> {
        self.sample.iter()
    }

    /// Whether the columns' names are a row of the file that could be data instead.
    pub fn header_was_guessed(&self) -> bool {
        self.plan.header_was_guessed
    }
}

impl Iterator for Table {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        if self.rows.is_none() {
            self.rows = Some(Box::new(std::iter::empty()));
            // Starting looks at the first bytes more than once, so a stream is remembered until it has started.
            match self.start(self.limit) {
                Ok(rows) => self.rows = Some(rows),
                Err(error) => return Some(Err(error)),
            }
            self.source.iter().for_each(|source| source.stop_remembering());
        }
        let row = self.rows.as_mut()?.next()?;
        self.taken += 1;
        let fits = |row: Row| match row.cells.len() == self.plan.columns.len() {
            true => Ok(row),
            false => Err(io::Error::other("it changed while it was being read")),
        };
        Some(row.and_then(fits).map_err(Error::reading(&self.name)))
    }
}

impl Plan {
    fn new(
        format: Format,
        columns: Vec<String>,
        start: impl Fn(&Source, &[String]) -> io::Result<Rows> + Send + 'static,
    ) -> Self {
        Self {
            format,
            columns,
            header_was_guessed: false,
            is_ragged: false,
            notes: Vec::new(),
            sheets: None,
            start: Box::new(start),
        }
    }
}
