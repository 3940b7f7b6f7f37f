//! `connote reproduce`: runs a paper's experiments, and prints its tables.

use std::io::Write;
use std::num::NonZeroU8;
use std::path::PathBuf;

use anyhow::{Context, Result};
use connote_papers::{clipeval, iest};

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
    Iest(Iest),
}

/// Xiang, Zhang and Ji (2021): message-passing multi-task learning
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote reproduce clipeval --data clipeval/ -o results")]
struct Clipeval {
    /// The folder with the organisers' train.tsv and test.tsv
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The folder for tables, the figure, submissions and models. A stopped run resumes from it
    #[arg(
        short,
        long,
        value_name = "DIR",
        default_value = "clipeval-results",
        default_value_if("quick", "true", "clipeval-results-quick")
    )]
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

/// Rozental, Fleischer and Kelrich (2018): the Amobee system
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote reproduce iest --data data/ -o results")]
struct Iest {
    /// The folder that holds iest, semeval2018 and tweet-emoji
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The folder for the ladder and the ensemble. A stopped run resumes from it
    #[arg(short, long, value_name = "DIR", default_value = "iest-results", default_value_ifs([("quick", "true", "iest-results-quick"), ("dev", "true", "iest-results-dev")]))]
    output: PathBuf,
    /// `small`, `paper`, or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = "small", default_value_if("quick", "true", "quick"))]
    recipe: String,
    /// Further text for the word vectors, and for a decoder from scratch
    #[arg(long, value_name = "FILE", num_args = 1..)]
    corpus: Vec<PathBuf>,
    /// Score a tenth of the trial set, and leave the test set unread
    #[arg(long)]
    dev: bool,
    /// Runs of connote's own recipe
    #[arg(long, value_name = "N", default_value = "1", default_value_if("quick", "true", "0"))]
    own_seeds: u8,
    /// Try every stage of the paper's system on a few rows
    #[arg(long)]
    quick: bool,
}

pub fn run(args: Args) -> Result<()> {
    let notes = &|remark: &str| note!("{remark}");
    let (tables, output, rest) = match args.paper {
        Paper::Clipeval(Clipeval { data, output, seeds, own_seeds, quick, translation }) => {
            let (seeds, own_seeds, translation) = (seeds.get().into(), own_seeds.into(), translation.settings()?);
            let settings = clipeval::Settings { data, output, seeds, own_seeds, quick, translation };
            (clipeval::reproduce(&settings, notes)?, settings.output, "figure-2.html, the submissions and the models")
        }
        Paper::Iest(Iest { data, output, recipe, corpus, dev, own_seeds, .. }) => {
            let settings = iest::Settings {
                data,
                output,
                plan: iest::Plan::load(&recipe)?,
                corpus,
                dev,
                own_seeds: own_seeds.into(),
            };
            (iest::reproduce(&settings, notes)?, settings.output, "and the model `ensemble`")
        }
    };
    std::io::stdout().write_all(tables.as_bytes()).context("cannot write the output")?;
    note!("{} has these results, {rest}", output.display());
    Ok(())
}
