//! The `connote` command. It only translates between the command line and the libraries.

#[macro_use]
mod messages;

mod augment;
mod completions;
mod device;
mod distill;
mod embed;
mod eval;
mod export;
mod input;
mod labelled;
mod lm;
mod model;
mod output;
mod predict;
mod progress;
mod report;
mod reproduce;
mod sample;
mod serve;
mod train;
mod training;
mod translation;
mod vote;

use std::ffi::OsString;
use std::num::NonZeroU16;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use connote::InstructionSet;

pub use progress::Display;

/// Every layer allocates and frees large buffers, which the system allocator would hand back to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Finds the feeling a text implies but never states.
#[derive(Parser)]
#[command(name = "connote", version, after_help = "Example:\n  connote predict -i survey.xlsx -o labelled.xlsx")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: one for each core that may be used]
    #[arg(long, global = true, value_name = "N", env = "CONNOTE_THREADS")]
    threads: Option<NonZeroU16>,
}

#[derive(Subcommand)]
enum Command {
    Predict(predict::Args),
    Report(report::Args),
    Sample(sample::Args),
    Train(train::Args),
    Eval(eval::Args),
    Distill(distill::Args),
    Augment(augment::Args),
    Vote(vote::Args),
    Export(export::Args),
    Serve(serve::Args),
    Embed(embed::Args),
    Lm(lm::Args),
    Reproduce(reproduce::Args),
    Completions(completions::Args),
}

/// Runs the command, once in a process, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Cli::command().mut_subcommand("serve", |serve| serve.mut_args(serve::with_variable));
    match run(Cli::from_arg_matches(&command.get_matches_from(arguments)).unwrap_or_else(|error| error.exit())) {
        Ok(()) => 0,
        Err(error) if output::is_closed_pipe(&error) => 0,
        Err(error) => {
            note!("connote: {error:#}");
            1
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    if let Ok(name) = std::env::var("CONNOTE_ISA") {
        let available: Vec<&str> = InstructionSet::available().iter().map(|set| set.name()).collect();
        InstructionSet::select(&name)
            .with_context(|| format!("CONNOTE_ISA is {name:?}, and this CPU has: {}", available.join(", ")))?;
    }
    // The main thread is one of the workers, so that `--threads 2` means two and serial steps need no handover.
    let threads = cli.threads.map_or(0, |threads| threads.get().into());
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(connote::STACK_BYTES)
        .use_current_thread()
        .build_global()?;
    match cli.command {
        Command::Predict(args) => predict::run(args),
        Command::Report(args) => report::run(args),
        Command::Sample(args) => sample::run(args),
        Command::Train(args) => train::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Distill(args) => distill::run(args),
        Command::Augment(args) => augment::run(args),
        Command::Reproduce(args) => reproduce::run(args),
        Command::Vote(args) => vote::run(args),
        Command::Embed(args) => embed::run(args),
        Command::Lm(args) => lm::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Export(args) => export::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
    }
}
