//! `connote export`: saves a model together with its base.

use std::path::PathBuf;

use anyhow::Result;
use connote::Precision;

use crate::model;

/// Write a model as a folder that needs no base model and no network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote export --model my-model -o my-model-offline")]
pub struct Args {
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the model that is in that folder
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    model: model::Args,
}

pub fn run(args: Args) -> Result<()> {
    anyhow::ensure!(args.model.is_given(), "name the model to export with --model");
    connote::check_destination(&args.output, args.overwrite)?;
    args.model.files(Precision::Int8)?.save(&args.output, args.overwrite)?;
    note!("saved {}", args.output.display());
    Ok(())
}
