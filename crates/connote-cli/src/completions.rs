//! `connote completions`: a script that lets a shell complete commands and options.

use std::io::Write;

use anyhow::{Context, Result};
use clap_complete::Shell;

/// Write a script that lets a shell complete connote's commands and options
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(connote completions bash)")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "connote", &mut script);
    std::io::stdout().write_all(&script).context("cannot write the output")
}
