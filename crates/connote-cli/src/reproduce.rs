//! `connote reproduce`: runs a paper's experiments, and prints its tables.

use std::io::Write;
use std::num::NonZeroU8;
use std::path::PathBuf;

use anyhow::{Context, Result};
use connote_papers::clipeval;

use crate::translation;

/// Run a paper's experiments, and print its tables with its figures beside ours
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote reproduce clipeval --data clipeval/ --quick")]
pub struct Args {
    #[command(subcommand)]
    paper: Paper,
}

#[derive(clap::Subcommand)]
enum Paper {
    Clipeval(Clipeval),
}

/// Xiang, Zhang and Ji (2021): message-passing multi-task learning
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote reproduce clipeval --data clipeval/ -o results")]
struct Clipeval {
    /// The folder with the organisers' train.tsv and test.tsv
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The folder for tables, the figure, submissions and models. A stopped run resumes from it
    #[arg(short, long, value_name = "DIR", default_value = "clipeval-results")]
    output: PathBuf,
    /// Runs of each of the paper's models
    #[arg(long, value_name = "N", default_value = "5", default_value_if("quick", "true", "1"))]
    seeds: NonZeroU8,
    /// Runs of connote's own recipe, which needs RoBERTa-large
    #[arg(long, value_name = "N", default_value = "1", default_value_if("quick", "true", "0"))]
    own_seeds: u8,
    /// Try the paper's models with one seed, three epochs and a few paraphrases
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    translation: translation::Args,
}

pub fn run(args: Args) -> Result<()> {
    let Paper::Clipeval(Clipeval { data, output, seeds, own_seeds, quick, translation }) = args.paper;
    let (seeds, own_seeds, translation) = (seeds.get().into(), own_seeds.into(), translation.settings()?);
    let settings = clipeval::Settings { data, output, seeds, own_seeds, quick, translation };
    let tables = clipeval::reproduce(&settings, &|remark| note!("{remark}"))?;
    std::io::stdout().write_all(tables.as_bytes()).context("cannot write the output")?;
    note!("{} has these tables, figure-2.html, the submissions and the models", settings.output.display());
    Ok(())
}
