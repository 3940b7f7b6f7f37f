//! `connote lm`: trains language models, and scores the words in a gap with them.

use std::path::PathBuf;

use anyhow::Result;
use connote::lm::{self, Lexicon, Scorer};
use connote::{Annotation, HeadKind, LabelledText, Precision};
use connote_jobs::lm::write_scores;

use crate::labelled::{self, HeadColumn};
use crate::messages::{Refused, progress_bar};
use crate::output::{self, Output};
use crate::progress::Display;
use crate::{input, model, training};

/// Train a language model, or ask one which word fills a gap
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote lm score -i tweets.csv -o scores.csv")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Train(Train),
    Score(Score),
}

#[derive(clap::Args)]
struct Texts {
    /// The words for a gap, as a table with the columns `label` and `words` [default: 44 for six emotions]
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
    #[command(flatten)]
    input: input::Args,
    /// The column to read [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
}

/// Train a decoder from scratch, or tune a decoder or a masked model further
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  connote lm train -i tweets.csv --label emotion --base openai-community/gpt2 -o lm2"
)]
struct Train {
    /// `lm`, `lm-adapters`, or a TOML file [default: lm, or with --base lm-adapters]
    #[arg(long, value_name = "NAME|FILE")]
    recipe: Option<String>,
    /// A column of the lexicon's labels. Each gap is filled with the base's likeliest word for its label
    #[arg(long, value_name = "COLUMN", value_parser = HeadColumn::parse)]
    label: Option<HeadColumn>,
    #[command(flatten)]
    training: training::Args,
    #[command(flatten)]
    texts: Texts,
}

/// Score each word of a lexicon in each text's [#TRIGGERWORD#]
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote lm score -i tweets.csv --model FacebookAI/roberta-base -o scores.csv")]
struct Score {
    /// A GPT-2 or SmolLM2 decoder, a masked language model, or a folder from `connote lm train`
    #[arg(short, long, default_value = "HuggingFaceTB/SmolLM2-135M")]
    model: String,
    /// The file to write; its extension picks the format [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give a decoder's log-probability of each text as it stands
    #[arg(long, conflicts_with = "lexicon")]
    whole: bool,
    /// Run the model without rounding it to int8
    #[arg(long)]
    f32: bool,
    #[command(flatten)]
    on: crate::device::Args,
    #[command(flatten)]
    texts: Texts,
}

pub fn run(args: Args) -> Result<()> {
    match args.action {
        Action::Train(args) => train(args),
        Action::Score(args) => score(args),
    }
}

impl Texts {
    fn lexicon(&self) -> Result<Lexicon> {
        self.lexicon.as_ref().map_or(Ok(Lexicon::default()), |path| Ok(Lexicon::new(model::lexicon(path)?)?))
    }
}

fn train(args: Train) -> Result<()> {
    let default = if args.training.has_base() { "lm-adapters" } else { "lm" };
    let (recipe, lexicon) = (args.training.recipe(args.recipe.as_deref().unwrap_or(default))?, args.texts.lexicon()?);
    let (Texts { input, text, .. }, mut rows) = (args.texts, Vec::new());
    if let Some(label) = args.label {
        anyhow::ensure!(!recipe.base.is_empty(), "--label needs a model to choose the words. Pass one with --base");
        let labelled =
            labelled::Args { heads: labelled::Heads { label: vec![label], ..Default::default() }, input, text };
        let found = labelled
            .heads
            .read(labelled.tables()?, labelled.text.as_deref(), &[("label".into(), HeadKind::SingleLabel)])?
            .rows;
        let (given, pair) = (found.len(), |LabelledText { text, mut annotations }| match annotations.pop()?? {
            Annotation::Labels(mut labels) => Some((text, labels.pop()?)),
            Annotation::Value(_) => None,
        });
        let pairs: Vec<(String, String)> = found.into_iter().filter_map(pair).collect();
        pairs.iter().try_for_each(|(_, label)| lexicon.label(label).map(drop))?;
        let scorer = Scorer::open(&recipe.base, lexicon.clone(), Precision::Int8, &args.training.on.device)?;
        let (cache, mut display) = (args.training.beside("fillings")?, Display::default());
        rows = scorer.fill(&pairs, Some(&cache), &mut |progress| display.show(progress))?;
        note!("{} of {given} rows have a label and a usable text, and are filled", rows.len());
    } else {
        input.read_texts(Vec::from_iter(text), |texts| {
            rows.extend(texts.into_iter().map(|text| (text, None)));
            Ok(())
        })?;
    }
    args.training.run(|options, report| Ok((lm::train(&rows, &lexicon, &recipe, options, report)?, ())))?;
    args.training.say_saved();
    Ok(())
}

fn score(args: Score) -> Result<()> {
    let (Texts { input, text, .. }, lexicon) = (&args.texts, args.texts.lexicon()?);
    let (format, options) = output::table(args.output.as_deref())?;
    let mut inputs = input.with_texts(input.options(Vec::from_iter(text.clone())))?;
    let mut output =
        Output::open(args.output.as_deref(), &[&input.inputs[..], args.texts.lexicon.as_slice()].concat())?;
    let precision = if args.f32 { Precision::F32 } else { Precision::Int8 };
    let scorer = Scorer::open(&args.model, lexicon, precision, &args.on.device)?;
    let (bar, start, mut refused) = (progress_bar(None), std::time::Instant::now(), Refused::default());
    write_scores(&mut inputs, &scorer, args.whole, (output.writer(), format, options), |status| {
        refused.add(status);
        bar.inc(1);
        bar.set_message(format!("{} rows", bar.position()));
    })?;
    let rows = bar.position();
    bar.finish_and_clear();
    note!("scored {rows} rows at {:.2} a second{refused}", rows as f64 / start.elapsed().as_secs_f64());
    output.finish().map_err(output::unwritable(args.output.as_deref()))
}
