//! The options that every reading command shares.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use connote_tables::{Format, ReadOptions, Table};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
#[group(skip)]
pub struct Args {
    /// A file of plain text, CSV, TSV or JSON Lines; `-` is standard input. May be repeated
    #[arg(short, long = "input", value_name = "FILE", num_args = 1..)]
    pub inputs: Vec<PathBuf>,
    /// Names for the columns of a file with no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Read only the first N rows of each file
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// The format, where the extension and content mislead
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<InputFormat>,
    /// The encoding, such as windows-1252 [default: detected]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum InputFormat {
    Text,
    Csv,
    Tsv,
    Jsonl,
}

impl Args {
    /// Opens every input. `wanted` names the columns that will be asked for.
    pub fn open(&self, wanted: Vec<String>) -> Result<Vec<Table>> {
        ensure!(!self.inputs.is_empty(), "there is nothing to read. Name a file with -i");
        ensure!(self.inputs.iter().filter(|path| *path == "-").count() < 2, "standard input can be read only once");
        let format = self.input_format.map(|format| match format {
            InputFormat::Text => Format::Text,
            InputFormat::Csv => Format::Csv,
            InputFormat::Tsv => Format::Tsv,
            InputFormat::Jsonl => Format::Jsonl,
        });
        let options = ReadOptions {
            format,
            encoding: self.encoding.clone(),
            columns: self.columns.clone(),
            wanted,
            limit: self.limit,
        };
        let tables = self.inputs.iter().map(|path| Table::open(path, &options)).collect::<Result<Vec<_>, _>>()?;
        for table in &tables {
            table.notes().iter().for_each(|remark| note!("{}: {remark}", table.name()));
        }
        Ok(tables)
    }
}

/// The column `name`, or else the obvious one, which is then named.
pub fn text_column(table: &Table, name: Option<&str>) -> Result<usize> {
    let column = table.text_column(name)?;
    if name.is_none() && table.format() != Format::Text {
        let (name, is_lone) = (&table.columns()[column], table.columns().len() == 1 && table.format() != Format::Jsonl);
        let doubt =
            if is_lone && name != "text" { "; if that is a text and not a header, pass --columns text" } else { "" };
        note!("{}: using the column {name:?}{doubt}", table.name());
    }
    Ok(column)
}
