//! `connote predict`: labels texts, and writes each row back with its predictions.

mod chunk;
pub mod columns;
mod sink;
mod tally;
mod terminal;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use connote::{Head, Model, Precision};
use connote_tables::{Format, Table};

use crate::input;
use crate::output::Output;
use chunk::Chunk;
use columns::Column;
use sink::Sink;
use tally::Tally;

/// Label texts, or the rows of a file
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  connote predict \"My dad washed my car\"\n  connote predict -i survey.csv --text Comments -o labelled.csv"
)]
pub struct Args {
    /// Texts to label. With none and no -i, standard input is read. Put `--` before one that starts with a hyphen
    #[arg(value_name = "TEXT", conflicts_with = "inputs")]
    texts: Vec<String>,
    /// `fast`, a model folder, or a classifier's id on the model hub
    #[arg(short, long, default_value = "fast")]
    model: String,
    /// Run a hub classifier, or a model of adapters, without rounding it to int8
    #[arg(long)]
    f32: bool,
    #[command(flatten)]
    input: input::Args,
    /// The column to read; may be repeated [default: the obvious one]
    #[arg(long = "text", value_name = "COLUMN")]
    text_columns: Vec<String>,
    /// The file to write; its extension picks the format [default: standard output]
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// [default: a table on a terminal, otherwise like the input]
    #[arg(long, help_heading = "Output")]
    format: Option<OutputFormat>,
    /// Add each label's probability
    #[arg(long, help_heading = "Output")]
    scores: bool,
    /// What the names of the new columns start with
    #[arg(long, default_value = "pred_", help_heading = "Output")]
    prefix: String,
    /// Leave text that a spreadsheet would run as it is, with no leading apostrophe
    #[arg(long, help_heading = "Output")]
    verbatim: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OutputFormat {
    Table,
    Csv,
    Tsv,
    Jsonl,
}

pub fn run(mut args: Args) -> Result<()> {
    args.output.take_if(|path| ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|stdout| *path == Path::new(stdout)));
    if args.texts.is_empty() && args.input.inputs.is_empty() {
        ensure!(!std::io::stdin().is_terminal(), "there is nothing to label. Give a text, or a file with -i");
        args.input.inputs.push("-".into());
    }
    if let Some(file) = args.texts.iter().map(Path::new).find(|path| names_a_file(path)) {
        bail!("{0} looks like a file's name. To label what is in it, use -i {0}", file.display());
    }
    args.texts.truncate(args.input.limit.unwrap_or(usize::MAX).max(1));
    let tables = if args.texts.is_empty() {
        args.input.open(args.text_columns.clone())?
    } else {
        vec![Table::from_texts(&args.texts)]
    };
    let text_columns = tables.iter().map(|table| args.text_columns_of(table)).collect::<Result<Vec<_>>>()?;
    let format = args.format(tables[0].format())?;

    let mut output = Output::open(args.output.as_deref(), &args.input.inputs)?;
    let model = Model::load_with(&args.model, if args.f32 { Precision::F32 } else { Precision::Int8 })?;
    let mut tally = Tally::new(&tables, args.output.is_some() || !std::io::stdout().is_terminal());
    let mut sink = Sink::new(output.writer(), format, &tables, model.heads(), &args)?;
    let unwritable = |error: connote_tables::Error| {
        anyhow::Error::new(error)
            .context(format!("cannot write {}", args.output.as_deref().unwrap_or("the output".as_ref()).display()))
    };
    for (index, (mut table, text_columns)) in tables.into_iter().zip(text_columns).enumerate() {
        while let Some(chunk) = Chunk::next(&mut table, &text_columns, &model)? {
            tally.add(&table, &chunk);
            sink.write(index, chunk).map_err(unwritable)?;
        }
        tally.end_table(&table);
    }
    sink.finish().and_then(|()| Ok(output.finish()?)).map_err(unwritable)?;
    if args.texts.is_empty() {
        tally.summarise();
    }
    Ok(())
}

fn names_a_file(text: &Path) -> bool {
    let is_one_word = !text.to_string_lossy().contains([' ', ':']);
    (text.extension().is_some() && text.is_file()) || (is_one_word && Format::of(text).is_some())
}

impl Args {
    fn text_columns_of(&self, table: &Table) -> Result<Vec<usize>> {
        match &self.text_columns[..] {
            _ if table.columns().is_empty() => Ok(Vec::new()),
            [] => Ok(vec![input::text_column(table, None)?]),
            names => names.iter().map(|name| input::text_column(table, Some(name))).collect(),
        }
    }

    /// `None` is the table for people.
    fn format(&self, input: Format) -> Result<Option<Format>> {
        Ok(Some(match (self.format, &self.output) {
            (Some(OutputFormat::Table), _) => return Ok(None),
            (Some(OutputFormat::Csv), _) => Format::Csv,
            (Some(OutputFormat::Tsv), _) => Format::Tsv,
            (Some(OutputFormat::Jsonl), _) => Format::Jsonl,
            (None, Some(path)) if path.extension().is_some() => match Format::of(path) {
                Some(format) => format,
                None => bail!(
                    "cannot tell what format {} should have. End it in .csv, .tsv or .jsonl, or pass --format",
                    path.display()
                ),
            },
            (None, None) if std::io::stdout().is_terminal() => return Ok(None),
            (None, _) if input == Format::Text => Format::Csv,
            (None, _) => input,
        }))
    }

    /// The names of the new columns, for each text column in turn.
    fn added_names(&self, heads: &[Head], columns: &[Column]) -> Vec<String> {
        let prefixes = match &self.text_columns[..] {
            [] | [_] => vec![self.prefix.clone()],
            several => several.iter().map(|column| format!("{}{column}_", self.prefix)).collect(),
        };
        prefixes
            .iter()
            .flat_map(|prefix| columns.iter().map(move |column| format!("{prefix}{}", column.name(heads))))
            .collect()
    }
}
