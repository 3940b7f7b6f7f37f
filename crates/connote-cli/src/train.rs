//! `connote train`: learns labels from a file, and saves the model.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use connote::Head;
use connote::train::{Dataset, Options, Progress, Recipe, train};
use indicatif::{HumanCount, HumanDuration, ProgressBar};

use crate::labelled;
use crate::messages::progress_bar;
use crate::predict::columns::{Column, clash};

/// The time estimate is given once this many steps have been timed.
const STEPS_TO_ESTIMATE: usize = 5;

/// Learn your own labels from a labelled file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote train -i answers.csv --label topic --label mood -o my-model")]
pub struct Args {
    /// The folder to save the model in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the model that is in that folder
    #[arg(long)]
    overwrite: bool,
    /// `fast`, `balanced`, `best`, or a TOML file
    #[arg(long, default_value = "balanced", value_name = "NAME|FILE")]
    recipe: String,
    /// The encoder to start from, in place of the recipe's: a hub id or a folder
    #[arg(long, value_name = "HUB_ID")]
    base: Option<String>,
    /// The same seed gives the same model
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    labelled: labelled::Args,
}

pub fn run(args: Args) -> Result<()> {
    let mut recipe = Recipe::load(&args.recipe)?;
    recipe.base = args.base.unwrap_or(recipe.base);
    connote::check_destination(&args.output, args.overwrite)?;
    let heads = args.labelled.heads()?;
    let data = Dataset::new(&heads, args.labelled.read(&heads)?)?;
    check_names(data.heads())?;
    data.notes().iter().for_each(|remark| note!("{remark}"));

    // A folder that cannot be written is found out now, not after the work.
    let checkpoint = std::path::absolute(&args.output)?.components().as_path().with_added_extension("checkpoint");
    let parent = checkpoint.parent().unwrap_or(&checkpoint);
    (std::fs::create_dir_all(parent).and_then(|()| tempfile::tempfile_in(parent)))
        .with_context(|| format!("cannot write {}", args.output.display()))?;

    let options = Options { seed: args.seed, checkpoint: Some(checkpoint.clone()), ..Options::default() };
    let mut display = Display::new();
    let trained = train(&data, &recipe, &options, &mut |progress| display.show(progress))?;
    display.bar.finish_and_clear();
    trained.files.save(&args.output, args.overwrite)?;
    let _ = std::fs::remove_file(checkpoint);

    note!("trained at {:.1} examples a second", display.examples as f64 / display.stepping.as_secs_f64());
    for head in &trained.summary {
        note!(
            "{}: {} {:.3} on {} dev rows; the commonest answer gets {:.3}",
            head.name,
            head.measure,
            head.score,
            head.rows,
            head.baseline
        );
    }
    if trained.summary.is_empty() {
        note!("no rows were held out, so there is no score and confidence is not calibrated");
    }
    note!("saved {}", args.output.display());
    Ok(())
}

/// Refuses names that would give two of `predict`'s columns one name.
fn check_names(heads: &[Head]) -> Result<()> {
    let names = Column::all(heads, true).into_iter().map(|column| column.name(heads));
    let names: Vec<String> = names.chain(heads.iter().map(|head| format!("{}_evidence", head.name))).collect();
    if let Some(name) = clash(&[], &names) {
        bail!(
            "two output columns would be named pred_{name}. Rename a head, as in --label NEW_NAME=COLUMN, or that label in the file"
        );
    }
    Ok(())
}

struct Display {
    bar: ProgressBar,
    steps: usize,
    epochs: usize,
    /// Steps, examples and time in this run, leaving out the scoring of dev rows.
    steps_taken: usize,
    examples: usize,
    stepping: Duration,
    last_event: Instant,
    /// A running mean.
    loss: f32,
}

impl Display {
    fn new() -> Self {
        let (bar, last_event) = (ProgressBar::hidden(), Instant::now());
        Self { bar, steps: 0, epochs: 0, steps_taken: 0, examples: 0, stepping: Duration::ZERO, last_event, loss: 0.0 }
    }

    fn show(&mut self, progress: Progress) {
        let elapsed = std::mem::replace(&mut self.last_event, Instant::now()).elapsed();
        let remark = match progress {
            Progress::Note(remark) => remark,
            Progress::Started { train_rows, dev_rows, epochs, steps, resumed_at } => {
                self.bar = progress_bar(Some(steps as u64)).with_position(resumed_at as u64);
                self.bar.reset_eta();
                (self.steps, self.epochs) = (steps, epochs);
                let resumed =
                    if resumed_at > 0 { format!(", resuming after step {resumed_at}") } else { String::new() };
                let [train_rows, dev_rows] = [train_rows, dev_rows].map(|rows| HumanCount(rows as u64));
                format!("training on {train_rows} rows with {dev_rows} held out: {steps} steps{resumed}")
            }
            Progress::Step { step, examples, loss } => {
                self.steps_taken += 1;
                self.examples += examples;
                self.stepping += elapsed;
                self.loss += (loss - self.loss) / self.steps_taken.min(50) as f32;
                self.bar.set_message(format!("loss {:.3}", self.loss));
                self.bar.set_position(step as u64);
                if self.steps_taken != STEPS_TO_ESTIMATE {
                    return;
                }
                let left = self.stepping.mul_f64((self.steps - step) as f64 / STEPS_TO_ESTIMATE as f64);
                if left.as_secs() == 0 {
                    return;
                }
                format!("this will take about {}; if it is stopped, the same command resumes it", HumanDuration(left))
            }
            Progress::Epoch { epoch, dev_score } => {
                let score = dev_score.map_or(String::new(), |score| format!(", dev score {score:.3}"));
                format!("epoch {epoch} of {}: loss {:.3}{score}", self.epochs, self.loss)
            }
        };
        self.bar.suspend(|| note!("{remark}"));
    }
}
