//! `connote augment`: adds back-translated paraphrases to a training file.

use std::path::PathBuf;

use anyhow::Result;
use connote::augment::{BackTranslation, tally};
use connote_jobs::augment::{text_column, write_augmented};

use crate::messages::{progress_bar, quoted};
use crate::output::{self, Output};
use crate::{input, translation};

/// Add paraphrases to a training file, by translating its texts into other languages and back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote augment -i answers.csv --via de,fr -o augmented.csv")]
pub struct Args {
    /// The file to write; its extension picks the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The file that keeps translations for later runs [default: FILE.translations]
    #[arg(long, value_name = "FILE")]
    cache: Option<PathBuf>,
    /// In CSV and TSV, leave text that a spreadsheet would run as it is
    #[arg(long)]
    verbatim: bool,
    #[command(flatten)]
    translation: translation::Args,
    #[command(flatten)]
    input: input::Args,
    /// The column to read [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let (file, (format, mut options)) = (args.output.display().to_string(), output::table(Some(&args.output))?);
    options.verbatim = args.verbatim;
    let mut inputs = args.input.with_texts(args.input.options(Vec::from_iter(args.text.clone())))?;
    let text = quoted(&args.text.map_or_else(|| text_column(&inputs), Ok)?);
    let cache = args.cache.unwrap_or_else(|| args.output.with_added_extension("translations"));
    let translation = BackTranslation { cache: Some(cache), ..args.translation.settings()? };
    let mut output = Output::open(Some(&args.output), &args.input.inputs)?;

    let bar = progress_bar(Some(0));
    let progress = &mut |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let paraphrases = write_augmented(&mut inputs, &translation, (output.writer(), format, options), progress)?;
    bar.finish_and_clear();
    output.finish().map_err(output::unwritable(Some(&args.output)))?;
    translation
        .pivots
        .iter()
        .zip(&paraphrases)
        .for_each(|(pivot, paraphrases)| note!("{pivot}: {}", tally(paraphrases)));
    note!("training draws from them with any recipe: connote train -i {} --text {text} ...", quoted(&file));
    Ok(())
}
