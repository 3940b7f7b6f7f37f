//! `connote sample`: picks the rows most worth labelling by hand.

use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::Result;
use connote_jobs::sample::{Settings, write_sample};
use indicatif::HumanCount;

use crate::messages::quoted;
use crate::output::{self, Output};
use crate::{input, model};

/// Pick varied and uncertain rows to label by hand, as a workbook that `train` reads back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote sample -i survey.xlsx --label topic -o to-label.xlsx")]
pub struct Args {
    /// The file to write; its extension picks the format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace that file, and any labels that have been typed into it
    #[arg(long)]
    overwrite: bool,
    /// How many rows to pick
    #[arg(short = 'n', long, default_value = "300", value_name = "N")]
    rows: NonZeroU16,
    /// A blank column to fill in; may be repeated [default: one for each of the model's heads]
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// The same seed gives the same rows
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    model: model::RunArgs,
    #[command(flatten)]
    input: input::Args,
    /// The column to read [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let (file, (format, options)) = (args.output.display(), output::table(Some(&args.output))?);
    anyhow::ensure!(
        args.overwrite || !args.output.is_file(),
        "{file} already exists, and may hold labels. Choose another name, or pass --overwrite"
    );
    let mut inputs = args.input.with_texts(args.input.options(Vec::from_iter(args.text.clone())))?;
    let mut output = Output::open(Some(&args.output), &args.model.choice.with_inputs(&args.input.inputs))?;
    let settings = Settings { rows: args.rows.get().into(), labels: args.label, seed: args.seed };
    let sample = write_sample(&mut inputs, &args.model.load()?, &settings, (output.writer(), format, options))?;
    output.finish().map_err(output::unwritable(Some(&args.output)))?;

    note!(
        "{file} has {} of {} rows. Fill in {}. Then give it to `connote report --sample`, or learn from it:",
        sample.rows,
        HumanCount(sample.of as u64),
        sample.labels.join(", ")
    );
    let named = args.text.iter().map(|text| ("text", text)).chain(sample.labels.iter().map(|label| ("label", label)));
    let options: String = named.map(|(option, name)| format!(" --{option} {}", quoted(name))).collect();
    note!("  connote train -i {}{options} -o my-model", quoted(&file.to_string()));
    Ok(())
}
