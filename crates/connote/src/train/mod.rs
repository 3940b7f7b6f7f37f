//! Trains a model on labelled rows: check the data, set up the network, fit it, round it to int8, calibrate it.

mod batch;
mod calibrate;
mod checkpoint;
mod dataset;
mod dev;
mod fit;
mod initial;
mod loss;
mod recipe;
mod setup;
mod split;
mod supervised;
mod teacher;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::encoder::Sequence;
use crate::labels::Target;
use crate::{Answer, Device, Error, Model, ModelFiles, Result, WordVectors};
use setup::Setup;

pub use crate::network::{Bilstm, Design};
pub use checkpoint::fingerprint;
pub use dataset::Dataset;
pub use dev::HeadSummary;
pub(crate) use fit::{Fit, Pass, Task};
pub(crate) use initial::{add_adapters, initial_weights};
pub use recipe::{Adapters, HeadRecipe, Recipe, parse_toml};
pub(crate) use setup::variables;

#[derive(Clone)]
pub struct Options {
    pub seed: u64,
    pub device: Device,
    /// A file that progress is saved to, and resumed from if it is from the same run.
    pub checkpoint: Option<PathBuf>,
    pub checkpoint_every: Duration,
    /// Once another thread sets it, training ends with [`Error::Stopped`] at its next step.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: 0,
            device: Device::default(),
            checkpoint: None,
            checkpoint_every: Duration::from_secs(60),
            stop: Arc::default(),
        }
    }
}

/// What training reports as it goes.
#[derive(Debug)]
pub enum Progress {
    Note(String),
    /// How many texts a teacher, or a language model, has labelled.
    Taught {
        done: usize,
        total: usize,
    },
    Started {
        train_rows: usize,
        dev_rows: usize,
        epochs: usize,
        steps: usize,
        resumed_at: usize,
    },
    Step {
        step: usize,
        examples: usize,
        loss: f32,
    },
    /// `dev_score` is the mean of the heads' main scores, or a decoder's mean log-probability of a token.
    Epoch {
        epoch: usize,
        dev_score: Option<f64>,
    },
}

pub struct Trained {
    pub files: ModelFiles,
    /// For the heads that have dev rows.
    pub summary: Vec<HeadSummary>,
}

/// A row as the network reads it.
struct Example<'a> {
    windows: Vec<Sequence>,
    /// The windows of each.
    paraphrases: Vec<Vec<Sequence>>,
    targets: &'a [Option<Target>],
    /// A teacher's answers, which are learnt in place of the targets.
    taught: Option<&'a [Answer]>,
}

pub fn train(data: &Dataset, recipe: &Recipe, options: &Options, report: &mut dyn FnMut(Progress)) -> Result<Trained> {
    if recipe.base.is_empty() {
        return Err(Error::in_recipe("it names no base. Pass one with --base"));
    }
    recipe.check("in use")?;
    let words =
        recipe.bilstm.map(|_| WordVectors::from_layer(&recipe.base, recipe.layers, &options.device)).transpose()?;
    train_over(words.as_ref(), data, recipe, options, report)
}

impl WordVectors {
    /// As [`train`], for a BiLSTM recipe, with these vectors, which are on the CPU, in place of the recipe's base.
    pub fn train(
        &self,
        data: &Dataset,
        recipe: &Recipe,
        options: &Options,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Trained> {
        recipe.check("in use")?;
        train_over(Some(self), data, recipe, options, report)
    }
}

fn train_over(
    words: Option<&WordVectors>,
    data: &Dataset,
    recipe: &Recipe,
    options: &Options,
    report: &mut dyn FnMut(Progress),
) -> Result<Trained> {
    recipe
        .unused(data.heads())
        .into_iter()
        .for_each(|name| report(Progress::Note(format!("the recipe's {name} matches nothing in the data"))));
    let (train_rows, dev_rows) = split::split(data, recipe, options.seed);
    let setup = match words {
        Some(words) => Setup::bilstm(data, recipe, options.seed, words),
        None => Setup::transformer(data, &train_rows, recipe, options, report),
    };
    let setup = setup.map_err(|error| error.in_model(&recipe.base))?;
    let (train, dev) = (setup.examples(data, &train_rows, true)?, setup.examples(data, &dev_rows, false)?);
    if let Some(words) = words {
        report(Progress::Note("computing the word vectors".into()));
        let versions =
            dev.iter().chain(&train).flat_map(|example| example.paraphrases.iter().chain([&example.windows]));
        words.frozen.remember(&versions.flatten().collect::<Vec<_>>())?;
    }
    let run = fingerprint(&(data, recipe, options.seed, &setup.manifest, &setup.from));
    let loss = loss::Loss::new(&setup.manifest.heads, &train, recipe.balance);
    let task =
        supervised::Supervised { model: &setup.model, recipe, device: &options.device, loss, train: &train, dev: &dev };
    Fit { task: &task, trainable: &setup.trainable, recipe, options, run }.run(report)?;
    let mut files = setup.finish(&train)?;
    if dev.is_empty() {
        return Ok(Trained { files, summary: Vec::new() });
    }

    // Calibration and the summary use the model exactly as it will be loaded.
    let model = match words {
        Some(words) => words.model(&files)?,
        None => Model::from_files(&files.clone().on(&options.device), &recipe.base)?,
    };
    // A student has learnt its teacher's confidence. Fitted to the teacher's verdicts, it would be too sure.
    let calibrates = data.taught.is_empty() || data.first_dev_row.is_some();
    let summary = dev::summarise(&model, &mut files.manifest.heads, [&train, &dev], calibrates)?;
    Ok(Trained { files, summary })
}
