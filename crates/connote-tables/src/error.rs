//! What can go wrong with a table. Each message is one line that names the file and the fix.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {file}: {cause}")]
    Read { file: String, cause: std::io::Error },
    #[error("\"{0}\" is not the name of an encoding. Examples are utf-8, utf-16le and windows-1252")]
    UnknownEncoding(String),
    #[error("{file} is not text, JSON, a workbook or Parquet. {fix}")]
    UnknownFormat { file: String, fix: &'static str },
    #[error("{file} has no column {name:?}. Its columns are: {columns}. Pass one with {option}")]
    NoSuchColumn { file: String, name: String, columns: String, option: &'static str },
    #[error("{file} {problem}. Its sheets are: {}. Pass one with --sheet", sheets.join(", "))]
    Sheet { file: String, problem: String, sheets: Vec<String> },
    #[error("{0}. Write CSV or Parquet instead")]
    TooBigForSheet(String),
    #[error("every row of {file} has {found} fields, and --columns names {named}")]
    WrongColumnCount { file: String, found: usize, named: usize },
    #[error("{file} has more than one column named {name:?}. Rename one, or give its number, as in '#3'")]
    RepeatedColumn { file: String, name: String },
    #[error("{file} has no obvious text column. Its columns are: {columns}. Pass one with --text")]
    NoTextColumn { file: String, columns: String },
    #[error(
        "{file} may have no header: it starts with {name:?}. If that names a column, pass it with --text. If not, \
         name the columns with --columns, or read a text a line with --input-format text"
    )]
    DoubtfulHeader { file: String, name: String },
    #[error(
        "line {line} brings a new field, {name:?}, after the header was written. Write JSON Lines, or read from a file"
    )]
    LateField { line: usize, name: String },
    #[error("line {line} already has a field {name:?}. Choose another start for the new fields with --prefix")]
    FieldClash { line: usize, name: String },
    #[error(transparent)]
    Write(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn reading(file: &str) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Read { file: file.to_owned(), cause }
    }
}
