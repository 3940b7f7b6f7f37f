//! The options that every reading command shares.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use connote_jobs::Input;
use connote_tables::{Field, Format, ReadOptions, Table};

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
#[group(skip)]
pub struct Args {
    /// Text, CSV, TSV, JSON, a workbook or Parquet, packed or not; `-` is standard input. May be repeated
    #[arg(short, long = "input", value_name = "FILE", num_args = 1..)]
    pub inputs: Vec<PathBuf>,
    /// A workbook's sheet, by name or by number from 1 [default: the one with the texts]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Names for the columns of a file with no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Read only the first N rows of each file
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// The format of a text file, where the extension and content mislead
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<InputFormat>,
    /// The encoding, such as windows-1252 [default: detected]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum InputFormat {
    Text,
    Csv,
    Tsv,
    Jsonl,
}

impl Args {
    /// `wanted` names the columns that will be asked for.
    pub fn options(&self, wanted: Vec<String>) -> ReadOptions {
        let format = self.input_format.map(|format| match format {
            InputFormat::Text => Format::Text,
            InputFormat::Csv => Format::Csv,
            InputFormat::Tsv => Format::Tsv,
            InputFormat::Jsonl => Format::Jsonl,
        });
        let (encoding, sheet, columns) = (self.encoding.clone(), self.sheet.clone(), self.columns.clone());
        ReadOptions { format, encoding, sheet, columns, wanted, limit: self.limit, takes_late_fields: false }
    }

    /// Opens the inputs one by one.
    pub fn tables(&self, options: ReadOptions) -> Result<impl Iterator<Item = Result<Table>>> {
        ensure!(!self.inputs.is_empty(), "there is nothing to read. Name a file with -i");
        ensure!(self.inputs.iter().filter(|path| *path == "-").count() < 2, "standard input can be read only once");
        Ok(self.inputs.iter().map(move |path| open(path, &options)))
    }

    /// Opens every input, and finds the fields that `options` wants as its texts.
    pub fn with_texts(&self, options: ReadOptions) -> Result<Vec<Input>> {
        let (names, mut named) = (options.wanted.clone(), None);
        let input = |table: Result<Table>| {
            let input = Input::new(table?, &names)?;
            // Among a thousand shards, the column is named only where it changes.
            if let ([], [field]) = (&names[..], &input.texts[..])
                && named.replace(input.table.columns()[field.column].clone()) != named
            {
                name_the_text(&input.table, field);
            }
            Ok(input)
        };
        self.tables(options)?.map(input).collect()
    }

    /// Gives `take` the texts of the fields `names`, some thousands at a time.
    pub fn read_texts(&self, names: Vec<String>, mut take: impl FnMut(Vec<String>) -> Result<()>) -> Result<()> {
        let (mut texts, mut unreadable) = (Vec::new(), 0);
        let mut first = None;
        for Input { table, texts: fields } in self.with_texts(self.options(names))? {
            let name = table.name().to_owned();
            for row in table {
                let mut row = row?;
                let found: Vec<String> = fields.iter().map(|field| field.text(&mut row)).collect();
                if let Some(problem) = row.problem {
                    unreadable += 1;
                    first.get_or_insert_with(|| format!("line {} of {name}: {problem}", row.line));
                    continue;
                }
                texts.extend(found);
                if texts.len() >= 8192 {
                    take(std::mem::take(&mut texts))?;
                }
            }
        }
        if let Some(first) = first {
            note!("{unreadable} unreadable rows are left out. The first is {first}");
        }
        take(texts)
    }

    /// The options that decide which rows are read.
    pub fn settings(&self) -> serde_json::Value {
        let Self { sheet, columns, limit, encoding, .. } = self;
        let format = self.input_format.map(|format| format!("{format:?}").to_lowercase());
        serde_json::json!({ "sheet": sheet, "columns": columns, "limit": limit, "encoding": encoding, "format": format })
    }
}

pub fn open(path: &Path, options: &ReadOptions) -> Result<Table> {
    let table = Table::open(path, options)?;
    table.notes().iter().for_each(|remark| note!("{}: {remark}", table.name()));
    Ok(table)
}

/// Says which column was taken for the text.
pub fn name_the_text(table: &Table, field: &Field) {
    let name = &table.columns()[field.column];
    let could_be_a_text = table.columns().len() == 1 && table.header_was_guessed() && name != "text";
    let doubt = if could_be_a_text { "; if that is a text and not a header, pass --columns text" } else { "" };
    if table.format() != Format::Text {
        note!("{}: using the column {name:?}{doubt}", table.name());
    }
}
