//! `connote report`: turns predictions into one HTML page.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use connote_jobs::label::Record;
use connote_jobs::report::{DateOrder, Settings, Summary};
use connote_tables::{ReadOptions, Table};

use crate::eval::Scored;
use crate::{input, labelled, model, output};

/// Turn a file of predictions into one HTML page of shares, trends and quotes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote report -i labelled.xlsx --by Region --time Date -o report.html")]
pub struct Args {
    /// The page to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[arg(long, default_value_t = Settings::default().title)]
    title: String,
    /// A column to split the shares by; may be repeated
    #[arg(long, value_name = "COLUMN")]
    by: Vec<String>,
    /// A column of dates to show the shares over
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// How to read dates such as 01/02/2024, where the file does not settle it
    #[arg(long, value_name = "ORDER", requires = "time")]
    date_order: Option<Order>,
    /// Show none of the texts
    #[arg(long)]
    no_quotes: bool,
    /// Quote nobody from a group with fewer texts
    #[arg(long, default_value_t = 10, value_name = "N")]
    min_group: usize,
    /// A file of texts that people have labelled, to correct the shares for the model's mistakes
    #[arg(long, value_name = "FILE")]
    sample: Option<PathBuf>,
    /// A head, and its column in the sample. May be repeated [default: the columns named after heads]
    #[arg(long, value_name = "HEAD[=COLUMN]", requires = "sample", value_parser = labelled::HeadColumn::parse)]
    label: Vec<labelled::HeadColumn>,
    #[command(flatten)]
    model: model::RunArgs,
    #[command(flatten)]
    input: input::Args,
    /// The column that was labelled [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
    /// What the names of the predictions' columns start with [default: as they were written, or pred_]
    #[arg(long)]
    prefix: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Dmy,
    Mdy,
}

pub fn run(mut args: Args) -> Result<()> {
    args.output.take_if(|path| output::is_standard(path));
    let is_shown = args.output.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdout());
    ensure!(!is_shown, "name the page to write, as in -o report.html");
    let read = args.model.choice.with_inputs(&[&args.input.inputs[..], args.sample.as_slice()].concat());
    let page = output::Page::open(args.output.clone(), &read)?;
    for shard in Record::missing_shards(&args.input.inputs)? {
        note!("the rows of shard {shard} are not among these, and are left out");
    }
    let record = args.input.inputs.first().and_then(|path| Record::of(path));
    if let Some(Record { labelling, .. }) = &record {
        args.prefix.get_or_insert_with(|| labelling.prefix.clone());
        args.text = args.text.or(labelling.text.first().filter(|_| labelling.text.len() == 1).cloned());
    }
    let settings = args.settings();
    let wanted = [&args.by[..], args.text.as_slice(), &[format!("{}status", settings.prefix)]].concat();
    let mut summary = Summary::new(settings, &args.sample_texts()?);
    for table in args.input.tables(args.input.options(wanted))? {
        summary.add(table?)?;
    }

    let model = args.model.load()?;
    let is_same = summary.is_from(&model)?;
    let is_text_known = record.is_some() || is_same || !summary.may_be_other_text();
    ensure!(is_text_known, "more than one column holds texts. Name the one that was labelled with --text");
    if args.sample.is_some() || args.model.choice.is_given() {
        let name = args.model.choice.name();
        ensure!(is_same, "{name} is not the model that made these predictions. Pass that one with --model");
    } else if !is_same && !args.no_quotes {
        note!("quotes are marked only if the file has their evidence, or --model names the model that labelled it");
    }
    let sample = args.sample.as_ref().map(|path| {
        let named = || summary.categorical_heads().into_iter().map(labelled::HeadColumn::parse).collect::<Result<_>>();
        let mut heads = labelled::Heads {
            label: if args.label.is_empty() { named()? } else { args.label.clone() },
            ..Default::default()
        };
        let text = summary.text().map(String::from);
        let table = input::open(path, &ReadOptions { wanted: heads.wanted(&text), ..ReadOptions::default() })?;
        if args.label.is_empty() {
            heads.keep_those_in(&table);
        }
        Scored::new(&model, &heads, vec![table], text.as_deref())
    });
    let sample = sample.transpose()?;
    page.write(&summary.html(is_same.then_some(&model), sample.as_ref().map(|it| it.evaluated(&model)).as_ref())?)
}

impl Args {
    fn sample_texts(&self) -> Result<Vec<String>> {
        let Some(path) = &self.sample else { return Ok(Vec::new()) };
        let table =
            Table::open(path, &ReadOptions { wanted: Vec::from_iter(self.text.clone()), ..ReadOptions::default() })?;
        let field = table.text_field(self.text.as_deref())?;
        table.map(|row| Ok(field.text(&mut row?))).collect()
    }

    fn settings(&self) -> Settings {
        Settings {
            title: self.title.clone(),
            text: self.text.clone(),
            prefix: self.prefix.clone().unwrap_or(Settings::default().prefix),
            by: self.by.clone(),
            time: self.time.clone(),
            date_order: self.date_order.map(|order| match order {
                Order::Dmy => DateOrder::DayFirst,
                Order::Mdy => DateOrder::MonthFirst,
            }),
            quote_from: (!self.no_quotes).then_some(self.min_group),
        }
    }
}
