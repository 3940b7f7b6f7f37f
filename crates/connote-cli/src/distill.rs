//! `connote distill`: teaches a small, fast model to answer as a large one does.

use std::path::PathBuf;

use anyhow::Result;
use connote::Model;
use connote::train::Dataset;
use connote_jobs::Input;

use crate::input;
use crate::training::{self, Display};

/// Teach a small, fast model to answer as a larger one does, from unlabelled text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote distill --teacher my-model -i posts.jsonl -o my-fast-model")]
pub struct Args {
    /// The model to learn from: a folder, or a classifier's id on the model hub
    #[arg(long, visible_alias = "model", short_alias = 'm', value_name = "MODEL")]
    teacher: String,
    /// The student's recipe: `fast`, `balanced`, `best`, or a TOML file
    #[arg(long, default_value = "fast", value_name = "NAME|FILE")]
    recipe: String,
    /// The file that keeps the teacher's answers for later runs [default: DIR.teacher]
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    training: training::Args,
    #[command(flatten)]
    input: input::Args,
    /// The column to read; may be repeated [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.training.recipe(&args.recipe)?;
    let (mut texts, mut unreadable) = (Vec::new(), 0);
    for Input { table, texts: fields } in args.input.with_texts(args.input.options(args.text))? {
        for row in table {
            let mut row = row?;
            let found: Vec<String> = fields.iter().map(|field| field.text(&mut row)).collect();
            unreadable += usize::from(row.problem.is_some());
            texts.extend(found.into_iter().filter(|_| row.problem.is_none()));
        }
    }
    if unreadable > 0 {
        note!("{unreadable} unreadable rows are left out");
    }

    let cache = args.cache.map_or_else(|| args.training.beside("teacher"), Ok)?;
    let mut display = Display::new();
    let data = Dataset::taught_by(&Model::load(&args.teacher)?, texts, Some(&cache), &mut |step| display.show(step))?;
    drop(display);
    note!("the teacher's answers are kept in {}. Scores below are against those answers", cache.display());
    args.training.train(&data, &recipe)
}
