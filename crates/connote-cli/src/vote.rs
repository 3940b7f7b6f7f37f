//! `connote vote`: joins models into one that gives the mean of their answers.

use std::path::PathBuf;

use anyhow::Result;
use connote::{ModelFiles, Precision};

/// Join models that have the same labels into one, which gives the mean of their probabilities
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote vote first-model second-model -o both")]
pub struct Args {
    /// Two or more: `fast`, `best`, model folders, or classifiers' ids on the model hub
    #[arg(required = true, num_args = 2.., value_name = "MODEL")]
    models: Vec<String>,
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the model that is in that folder
    #[arg(long)]
    overwrite: bool,
}

pub fn run(args: Args) -> Result<()> {
    connote::check_destination(&args.output, args.overwrite)?;
    let members = args.models.iter().map(|name| ModelFiles::open(name, Precision::Int8)).collect::<Result<_, _>>()?;
    ModelFiles::vote(members)?.save(&args.output, args.overwrite)?;
    note!("saved {}", args.output.display());
    Ok(())
}
