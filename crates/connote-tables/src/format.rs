//! The file formats, and the extensions that name them.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One text a line. For reading only.
    Text,
    Csv,
    Tsv,
    /// Read as JSON in any layout, and written as JSON Lines.
    Jsonl,
    /// Read as xlsx, xls or ods, and written as xlsx.
    Workbook,
    Parquet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}

fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}

impl Format {
    /// The format that a file of this name is written in, under any compression.
    ///
    /// `.txt` names none: Excel saves tables under it.
    pub fn of(path: &Path) -> Option<Self> {
        let inner = if Compression::of(path).is_some() { Path::new(path.file_stem()?) } else { path };
        match &*extension(inner)? {
            "csv" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "xlsx" => Some(Self::Workbook),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Workbook | Self::Parquet)
    }
}

impl Compression {
    pub fn of(path: &Path) -> Option<Self> {
        match &*extension(path)? {
            "gz" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}
