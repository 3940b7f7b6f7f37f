//! What `train`, `distill` and `lm train` share: the options of a run, its progress, and saving its model.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use connote::ModelFiles;
use connote::train::{Dataset, Options, Progress, Recipe, train};
use indicatif::{HumanCount, HumanDuration, ProgressBar};

use crate::messages::progress_bar;

/// The time estimate is given once this many steps have been timed.
const STEPS_TO_ESTIMATE: usize = 5;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The folder to save the model in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace the model that is in that folder
    #[arg(long)]
    overwrite: bool,
    /// The model to start from, in place of the recipe's: a hub id, a folder, or for a BiLSTM a word2vec file
    #[arg(long, value_name = "HUB_ID")]
    base: Option<String>,
    /// The same seed gives the same model
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

/// The options that `train` and `distill` have besides.
#[derive(clap::Args)]
pub struct Classifier {
    #[command(flatten)]
    pub run: Args,
    /// Train this model further: `fast`, `best` or a folder. It needs a recipe like its own
    #[arg(long, value_name = "MODEL")]
    from: Option<String>,
    /// Labelled rows that choose the epoch and calibrate the model [default: a share of the input is held out]
    #[arg(long, value_name = "FILE")]
    pub dev: Option<PathBuf>,
}

impl Classifier {
    pub fn recipe(&self, name: &str) -> Result<Recipe> {
        let recipe = self.run.recipe(name)?;
        Ok(Recipe { from: self.from.clone().or(recipe.from), ..recipe })
    }
}

impl Args {
    /// Loads the recipe, and finds out before any work whether the model could be saved.
    pub fn recipe(&self, name: &str) -> Result<Recipe> {
        let recipe = Recipe::load(name)?;
        connote::check_destination(&self.output, self.overwrite)?;
        Ok(Recipe { base: self.base.clone().unwrap_or(recipe.base), ..recipe })
    }

    /// The file `DIR.extension`, in a folder that can be written.
    pub fn beside(&self, extension: &str) -> Result<PathBuf> {
        let path = std::path::absolute(&self.output)?.components().as_path().with_added_extension(extension);
        let parent = path.parent().unwrap_or(&path);
        (std::fs::create_dir_all(parent).and_then(|()| tempfile::tempfile_in(parent)))
            .with_context(|| format!("cannot write {}", self.output.display()))?;
        Ok(path)
    }

    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    /// Shows the progress of `fit`, and saves its model.
    pub fn run<T>(&self, fit: impl FnOnce(&Options, &mut dyn FnMut(Progress)) -> Result<(ModelFiles, T)>) -> Result<T> {
        let checkpoint = self.beside("checkpoint")?;
        let options = Options { seed: self.seed, checkpoint: Some(checkpoint.clone()), ..Options::default() };
        let mut display = Display::default();
        let (files, rest) = fit(&options, &mut |progress| display.show(progress))?;
        display.bar.finish_and_clear();
        files.save(&self.output, self.overwrite)?;
        let _ = std::fs::remove_file(checkpoint);
        note!("trained at {:.1} examples a second", display.examples as f64 / display.stepping.as_secs_f64());
        Ok(rest)
    }

    pub fn say_saved(&self) {
        note!("saved {}", self.output.display());
    }

    pub fn train(&self, data: &Dataset, recipe: &Recipe) -> Result<()> {
        data.notes().iter().for_each(|remark| note!("{remark}"));
        let summary =
            self.run(|options, report| Ok(train(data, recipe, options, report).map(|it| (it.files, it.summary))?))?;
        for head in &summary {
            note!(
                "{}: {} {:.3} on {} dev rows; the commonest answer gets {:.3}",
                head.name,
                head.measure,
                head.score,
                head.rows,
                head.baseline
            );
        }
        if summary.is_empty() {
            note!("no rows were held out, so there is no score and confidence is not calibrated");
        }
        self.say_saved();
        Ok(())
    }
}

pub struct Display {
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

impl Default for Display {
    fn default() -> Self {
        let (bar, last_event) = (ProgressBar::hidden(), Instant::now());
        Self { bar, steps: 0, epochs: 0, steps_taken: 0, examples: 0, stepping: Duration::ZERO, last_event, loss: 0.0 }
    }
}

impl Display {
    pub fn show(&mut self, progress: Progress) {
        let elapsed = std::mem::replace(&mut self.last_event, Instant::now()).elapsed();
        let remark = match progress {
            Progress::Note(remark) => remark,
            Progress::Taught { done, .. } if self.bar.length().is_some() => return self.bar.set_position(done as u64),
            Progress::Taught { done, total } => {
                self.bar = progress_bar(Some(total as u64)).with_position(done as u64);
                self.bar.reset_eta();
                format!("labelling {} texts; {} are in the cache", HumanCount(total as u64), HumanCount(done as u64))
            }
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
