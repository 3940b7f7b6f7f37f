//! `connote train`: learns labels from a file, and saves the model.

use anyhow::Result;
use connote::train::Dataset;
use connote_jobs::label::check_names;

use crate::{labelled, training};

/// Learn your own labels from a labelled file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote train -i answers.csv --label topic --label mood -o my-model")]
pub struct Args {
    /// `fast`, `balanced`, `best`, a paper's model (`attlstm`, `pipeline`, `mtl`, `mpmtl`, `mini-asc`), or a TOML file
    #[arg(long, default_value = "balanced", value_name = "NAME|FILE")]
    recipe: String,
    #[command(flatten)]
    training: training::Classifier,
    #[command(flatten)]
    labelled: labelled::Args,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.training.recipe(&args.recipe)?;
    let labelled::Args { heads, text, .. } = &args.labelled;
    let named = heads.named()?;
    let labelled = heads.read(args.labelled.tables()?, text.as_deref(), &named)?;
    let mut data = Dataset::new(&named, labelled.rows)?.with_paraphrases(&labelled.paraphrases);
    if let Some(path) = &args.training.dev {
        data = data.with_dev_rows(&Vec::from_iter(0..named.len()), args.labelled.dev_rows(path, &named)?)?;
    }
    check_names(data.heads())?;
    args.training.run.train(&data, &recipe)
}
