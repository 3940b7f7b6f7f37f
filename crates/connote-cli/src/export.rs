//! `connote export`: saves a model together with its base.

use std::path::PathBuf;

use anyhow::Result;
use connote::{ModelFiles, Precision};

/// Write a model as a folder that needs no base model and no network
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote export --model my-model -o my-model-offline")]
pub struct Args {
    /// `fast`, a model folder, or a classifier's id on the model hub
    #[arg(short, long)]
    model: String,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the model that is in that folder
    #[arg(long)]
    overwrite: bool,
}

pub fn run(args: Args) -> Result<()> {
    connote::check_destination(&args.output, args.overwrite)?;
    ModelFiles::open(&args.model, Precision::Int8)?.save(&args.output, args.overwrite)?;
    note!("saved {}", args.output.display());
    Ok(())
}
