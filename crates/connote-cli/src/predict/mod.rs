//! `connote predict`: labels texts, or the rows of files.

mod tally;
mod terminal;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use connote::Model;
use connote_jobs::Input;
use connote_jobs::label::{Chunk, Journal, Labeller, Layout, Record, Settings, Shard};
use connote_tables::{Compression, Format, ReadOptions, Table, WriteOptions, Writer};

use crate::output::{self, Output};
use crate::{input, model};
use tally::Tally;
use terminal::Terminal;

/// Label texts, or the rows of a file
#[derive(clap::Args)]
#[command(after_help = "Examples:
  connote predict --explain \"My dad washed my car\"
  connote predict -i survey.xlsx --text Comments -o labelled.xlsx
  connote predict -i tickets.csv --labels billing,delivery,staff
  connote predict -i shards/*.jsonl.zst -o labelled.parquet --resume")]
pub struct Args {
    /// Texts to label. With none and no -i, standard input is read. Put `--` before one that starts with a hyphen
    #[arg(value_name = "TEXT", conflicts_with = "inputs")]
    texts: Vec<String>,
    #[command(flatten)]
    model: model::RunArgs,
    #[command(flatten)]
    input: input::Args,
    /// The column to read, or a nested field as in a.b; may be repeated [default: the obvious one]
    #[arg(long = "text", value_name = "COLUMN")]
    text_columns: Vec<String>,
    /// Label only every Nth row, starting from the Ith
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The file to write; its extension picks the format [default: standard output]
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// [default: a table on a terminal, otherwise like the input]
    #[arg(long, help_heading = "Output")]
    format: Option<OutputFormat>,
    /// Add each label's probability
    #[arg(long, help_heading = "Output")]
    scores: bool,
    /// Add the words that decided each answer
    #[arg(long, help_heading = "Output")]
    explain: bool,
    /// What the names of the new columns start with
    #[arg(long, default_value = connote_jobs::label::PREFIX, help_heading = "Output")]
    prefix: String,
    /// Leave text that a spreadsheet would run as it is, with no leading apostrophe
    #[arg(long, help_heading = "Output")]
    verbatim: bool,
    /// Go on with a stopped run, and refuse if its input, model or options have changed
    #[arg(long, requires = "output", help_heading = "Output")]
    resume: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OutputFormat {
    Table,
    Csv,
    Tsv,
    Jsonl,
    Parquet,
    Xlsx,
}

pub fn run(mut args: Args) -> Result<()> {
    args.output.take_if(|path| output::is_standard(path));
    let format = args.format()?;
    let mut inputs = args.inputs(format)?;
    let format = match format {
        None if args.format.is_some() || (args.output.is_none() && std::io::stdout().is_terminal()) => None,
        None => Some(Some(inputs[0].table.format()).filter(|it| !it.is_binary()).unwrap_or(Format::Csv)),
        chosen => chosen,
    };
    let mut output = Output::open(args.output.as_deref(), &args.model.choice.with_inputs(&args.input.inputs))?;
    let (model, settings) = (args.model.load()?, args.settings());
    let layout = format.map(|format| Layout::new(&mut inputs, model.heads(), &settings, format)).transpose()?;

    let file = args.output.as_deref().filter(|_| output.is_file());
    let record = file.map(|_| args.record(&model, format, &inputs)).transpose()?;
    if let Some((file, record)) = file.zip(record.as_ref())
        && args.resume
        && record.is_done(file)?
    {
        note!("{} is already whole", file.display());
        return Ok(());
    }
    let mut journal = file.zip(record.as_ref()).map(|(file, it)| Journal::open(file, it, args.resume)).transpose()?;
    if journal.as_ref().is_some_and(Journal::is_resuming) {
        note!("resuming: the rows that a stopped run labelled are not labelled again");
    }

    let mut tally = Tally::new(&inputs, args.output.is_some() || !std::io::stdout().is_terminal());
    let mut sink = Sink::new(output.writer(), layout, &model, record.as_ref(), &args)
        .map_err(output::unwritable(args.output.as_deref()))?;
    let predict = |texts: &[&str]| if args.explain { model.explain(texts) } else { model.predict(texts) };
    let mut labeller = Labeller::new(&predict, settings.shard, journal.as_mut());
    for (index, mut input) in inputs.into_iter().enumerate() {
        while let Some(chunk) = labeller.next_chunk(&mut input)? {
            tally.add(&input.table, &chunk);
            sink.write(index, chunk).map_err(output::unwritable(args.output.as_deref()))?;
        }
        tally.end_table(&input.table);
    }
    sink.finish().and_then(|()| Ok(output.finish()?)).map_err(output::unwritable(args.output.as_deref()))?;
    file.zip(record).map_or(Ok(()), |(file, record)| record.save(file))?;
    let replayed = journal.as_ref().map_or(0, Journal::replayed);
    journal.map_or(Ok(()), Journal::finish)?;
    if args.texts.is_empty() {
        tally.summarise(replayed);
    }
    Ok(())
}

impl Args {
    /// The format that the options ask for, if they ask for one other than the table.
    fn format(&self) -> Result<Option<Format>> {
        let format = match (self.format, &self.output) {
            (Some(OutputFormat::Csv), _) => Format::Csv,
            (Some(OutputFormat::Tsv), _) => Format::Tsv,
            (Some(OutputFormat::Jsonl), _) => Format::Jsonl,
            (Some(OutputFormat::Parquet), _) => Format::Parquet,
            (Some(OutputFormat::Xlsx), _) => Format::Workbook,
            (None, Some(path)) if path.extension().is_some() => output::format(path)?,
            _ => return Ok(None),
        };
        let is_shown = self.output.is_none() && std::io::stdout().is_terminal();
        ensure!(!(format.is_binary() && is_shown), "that format cannot be shown on a terminal. Name a file with -o");
        Ok(Some(format))
    }

    fn inputs(&mut self, format: Option<Format>) -> Result<Vec<Input>> {
        if let Some(file) = self.texts.iter().map(Path::new).find(|path| names_a_file(path)) {
            bail!("{0} looks like a file's name. To label what is in it, use -i {0}", file.display());
        }
        if !self.texts.is_empty() {
            self.texts.truncate(self.input.limit.unwrap_or(usize::MAX).max(1));
            return Ok(vec![Input::new(Table::from_texts(&self.texts), &self.text_columns)?]);
        }
        if self.input.inputs.is_empty() {
            ensure!(!std::io::stdin().is_terminal(), "there is nothing to label. Give a text, or a file with -i");
            self.input.inputs.push("-".into());
        }
        let takes_late_fields = format == Some(Format::Jsonl) || (format.is_none() && self.input.inputs.len() == 1);
        self.input.with_texts(ReadOptions { takes_late_fields, ..self.input.options(self.text_columns.clone()) })
    }

    fn settings(&self) -> Settings {
        let (text, prefix, shard) =
            (self.text_columns.clone(), self.prefix.clone(), self.shard.unwrap_or(Shard::WHOLE));
        Settings { text, prefix, scores: self.scores, explain: self.explain, shard }
    }

    fn record(&self, model: &Model, format: Option<Format>, inputs: &[Input]) -> Result<Record> {
        let mut settings = serde_json::json!({
            "reading": self.input.settings(),
            "f32": self.model.f32,
            "any_language": self.model.any_language,
            "format": format.map(|format| format!("{format:?}").to_lowercase()),
            "verbatim": self.verbatim,
        });
        if let Some(gpu) = self.model.on.device.gpu() {
            settings["device"] = gpu.into();
        }
        Ok(Record::new(&self.model.choice.public_name(), model, &self.settings(), settings, inputs)?)
    }
}

fn names_a_file(text: &Path) -> bool {
    let is_one_word = !text.to_string_lossy().contains([' ', ':']);
    (text.extension().is_some() && text.is_file()) || (is_one_word && Format::of(text).is_some())
}

/// Where labelled rows go.
enum Sink<'a> {
    Terminal(Terminal<'a>),
    Rows(Writer<'a>, Layout<'a>),
}

impl<'a> Sink<'a> {
    fn new(
        out: &'a mut (dyn Write + Send),
        layout: Option<Layout<'a>>,
        model: &'a Model,
        record: Option<&Record>,
        args: &Args,
    ) -> connote_tables::Result<Self> {
        let Some(layout) = layout else {
            return Ok(Self::Terminal(Terminal::new(out, model.heads(), &args.settings(), args.output.is_none())));
        };
        let compression = args.output.as_deref().and_then(Compression::of);
        let options = WriteOptions {
            compression,
            verbatim: args.verbatim,
            record: record.map(Record::to_json),
            ..WriteOptions::default()
        };
        Ok(Self::Rows(layout.writer(out, options)?, layout))
    }

    /// Writes a chunk of the `input`th input.
    fn write(&mut self, input: usize, chunk: Chunk) -> connote_tables::Result<()> {
        match self {
            Self::Terminal(terminal) => Ok(terminal.write(&chunk.texts, &chunk.predictions)?),
            Self::Rows(writer, layout) => {
                layout.rows(input, chunk).into_iter().try_for_each(|row| writer.write(row))?;
                writer.flush()
            }
        }
    }

    fn finish(self) -> connote_tables::Result<()> {
        if let Self::Rows(writer, _) = self { writer.finish() } else { Ok(()) }
    }
}
