//! What `train`, `distill` and `lm train` share: the options of a run, and saving its model.

use std::path::PathBuf;

use anyhow::{Context, Result};
use connote::ModelFiles;
use connote::train::{Dataset, Options, Progress, Recipe, train};

use crate::progress::Display;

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
    #[command(flatten)]
    pub on: crate::device::Args,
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
        let (seed, device) = (self.seed, self.on.device.clone());
        let options = Options { seed, device, checkpoint: Some(checkpoint.clone()), ..Options::default() };
        let mut display = Display::default();
        let (files, rest) = fit(&options, &mut |progress| display.show(progress))?;
        let rate = display.finish();
        files.save(&self.output, self.overwrite)?;
        let _ = std::fs::remove_file(checkpoint);
        note!("trained at {rate:.1} examples a second");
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
