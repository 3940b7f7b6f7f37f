//! `connote distill`: teaches a small, fast model to answer as a large one does.

use std::path::PathBuf;

use anyhow::Result;
use connote::train::Dataset;
use connote::{Model, ModelFiles, Precision};

use crate::progress::Display;
use crate::{input, labelled, training};

/// Teach a small, fast model to answer as a larger one does, from unlabelled text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote distill --teacher my-model -i posts.jsonl -o my-fast-model")]
pub struct Args {
    /// The model to learn from: `best`, a folder, or a classifier's id on the model hub
    #[arg(long, visible_alias = "model", short_alias = 'm', value_name = "MODEL")]
    teacher: String,
    /// The student's recipe: `fast`, `balanced`, `best`, or a TOML file
    #[arg(long, default_value = "fast", value_name = "NAME|FILE")]
    recipe: String,
    /// The file that keeps the teacher's answers for later runs [default: DIR.teacher]
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    training: training::Classifier,
    #[command(flatten)]
    heads: labelled::Heads,
    #[command(flatten)]
    input: input::Args,
    /// The column to read; may be repeated [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.training.recipe(&args.recipe)?;
    let load = || {
        let files = ModelFiles::open(&args.teacher, Precision::Int8)?;
        Model::from_files(&files.on(&args.training.run.on.device), &args.teacher)
    };
    // The inputs are opened first, so that a mistake in them does not wait for the teacher to load.
    let (teacher, texts, known, dev) = if args.heads.named().is_ok() {
        anyhow::ensure!(args.text.len() < 2, "labels belong to one text, so pass --text once");
        let heads = labelled::Heads { are_optional: true, ..args.heads };
        let labelled = labelled::Args { heads, input: args.input, text: args.text.into_iter().next() };
        let (tables, teacher) = (labelled.tables()?, load()?);
        let (heads, rows) = labelled.heads.read_for(&teacher, tables, labelled.text.as_deref())?;
        let kinds: Vec<_> =
            heads.iter().map(|&at| (teacher.heads()[at].name.clone(), teacher.heads()[at].kind)).collect();
        let dev = args.training.dev.as_ref().map(|path| labelled.dev_rows(path, &kinds)).transpose()?;
        (teacher, rows.iter().map(|row| row.text.clone()).collect(), (heads, rows), dev)
    } else {
        anyhow::ensure!(args.training.dev.is_none(), "--dev needs its column of labels named. Pass one with --label");
        let mut texts = Vec::new();
        args.input.read_texts(args.text, |some| {
            texts.extend(some);
            Ok(())
        })?;
        (load()?, texts, Default::default(), None)
    };

    let cache = args.cache.map_or_else(|| args.training.run.beside("teacher"), Ok)?;
    let mut display = Display::default();
    let data = Dataset::taught_by(&teacher, texts, Some(&cache), &mut |step| display.show(step))?;
    drop((display, teacher));
    let mut data = data.with_true_answers(&known.0, &known.1)?;
    if let Some(rows) = dev {
        data = data.with_dev_rows(&known.0, rows)?;
    }
    note!(
        "the teacher's answers are kept in {}. Scores below are against those, or a row's own labels",
        cache.display()
    );
    args.training.run.train(&data, &recipe)
}
