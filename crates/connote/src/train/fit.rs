//! The training loop.

use std::sync::atomic::Ordering;
use std::time::Instant;

use candle_core::{Tensor, Var};
use connote_kernels::{AdamW, AdamWSettings};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::checkpoint::{Position, State};
use super::setup::is_head;
use super::{Options, Progress, Recipe};
use crate::{Error, Result};

/// With fewer dev rows a score is mostly noise, and the last epoch is a safer choice than the best-scoring one.
pub(super) const ROWS_TO_CHOOSE_EPOCH: usize = 100;
/// Random streams below this are the epochs'.
const STEP_STREAMS: u64 = 1 << 32;

/// A forward pass that gives the sum of some rows' losses.
pub(crate) type Pass<'a> = Box<dyn Fn() -> Result<Tensor> + Sync + 'a>;

/// What is being learnt.
pub(crate) trait Task: Sync {
    /// How many are trained on, and how many are held out.
    fn rows(&self) -> [usize; 2];

    /// The passes that cover a batch of training rows. They depend on `random` alone.
    fn passes(&self, batch: &[usize], random: &mut ChaCha8Rng) -> Vec<Pass<'_>>;

    /// Higher is better.
    fn dev_score(&self) -> Result<Option<f64>>;
}

pub(crate) struct Fit<'a> {
    pub task: &'a dyn Task,
    pub trainable: &'a [(String, Var)],
    pub recipe: &'a Recipe,
    pub options: &'a Options,
    /// Tells this run's checkpoint from another's.
    pub run: String,
}

impl Fit<'_> {
    /// Leaves the variables at the epoch with the best dev score.
    pub fn run(&self, report: &mut dyn FnMut(Progress)) -> Result<()> {
        let Self { task, trainable, recipe, options, .. } = *self;
        let variables: Vec<Var> = trainable.iter().map(|(_, variable)| variable.clone()).collect();
        let [train_rows, dev_rows] = task.rows();
        let steps_per_epoch = train_rows.div_ceil(recipe.batch);
        let epochs = recipe.epochs_for(steps_per_epoch);
        let steps = epochs * steps_per_epoch;
        let chooses_epoch = recipe.patience > 0 && dev_rows >= ROWS_TO_CHOOSE_EPOCH;

        let position = Position { run: self.run.clone(), ..Position::default() };
        let mut state = State { position, optimiser: AdamW::new(&variables), best: Vec::new() };
        if let Some(path) = options.checkpoint.as_ref().filter(|path| path.exists())
            && !state.restore(path, &variables)?
        {
            report(Progress::Note(format!(
                "{} is from a run with other data or settings, so this one starts afresh",
                path.display()
            )));
        }
        let resumed_at = state.optimiser.steps;
        report(Progress::Started { train_rows, dev_rows, epochs, steps, resumed_at });

        let (mut saved, mut order) = (Instant::now(), Vec::new());
        for step in resumed_at..steps {
            if options.stop.load(Ordering::Relaxed) {
                return Err(Error::Stopped);
            }
            if chooses_epoch && state.position.stale_epochs >= recipe.patience {
                report(Progress::Note("stopping early: the dev score has stopped rising".into()));
                break;
            }
            let (epoch, within) = (step / steps_per_epoch, step % steps_per_epoch);
            if within == 0 || order.is_empty() {
                order = (0..train_rows).collect();
                order.shuffle(&mut self.random(epoch as u64 + 1));
            }
            let batch = &order[within * recipe.batch..train_rows.min((within + 1) * recipe.batch)];
            let (gradients, total) =
                self.gradients(&task.passes(batch, &mut self.random(STEP_STREAMS + step as u64)))?;
            state.optimiser.step(&variables, &gradients, &self.settings(step, steps), recipe.clip)?;
            report(Progress::Step { step: step + 1, examples: batch.len(), loss: total / batch.len() as f32 });

            if within + 1 == steps_per_epoch {
                let dev_score = task.dev_score()?;
                state.end_epoch(dev_score.filter(|_| chooses_epoch), &variables)?;
                report(Progress::Epoch { epoch: epoch + 1, dev_score });
            }
            if let Some(path) = options.checkpoint.as_ref().filter(|_| saved.elapsed() >= options.checkpoint_every) {
                state.save(path, &variables)?;
                saved = Instant::now();
            }
        }
        Ok(variables.iter().zip(&state.best).try_for_each(|(variable, best)| variable.set(best))?)
    }

    /// It depends on the seed and `stream` alone, so a resumed run draws the same numbers.
    fn random(&self, stream: u64) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(self.options.seed);
        random.set_stream(stream);
        random
    }

    /// The gradient of the batch's mean loss for each variable, and the sum of its losses.
    ///
    /// Passes run two at a time, and the kernels inside spread over further threads.
    fn gradients(&self, passes: &[Pass]) -> Result<(Vec<Tensor>, f32)> {
        let (mut sums, mut total) = (Vec::new(), 0.0);
        for pair in passes.chunks(2) {
            let results = pair.par_iter().map(|pass| {
                let loss = pass()?;
                let mut found = (&loss / self.recipe.batch as f64)?.backward()?;
                let gradients = self.trainable.iter().map(|(name, variable)| {
                    found.remove(variable).ok_or_else(|| Error::compute(format!("{name} got no gradient")))
                });
                Ok((gradients.collect::<Result<Vec<_>>>()?, loss.to_scalar::<f32>()?))
            });
            for (gradients, loss) in results.collect::<Result<Vec<_>>>()? {
                total += loss;
                sums = if sums.is_empty() {
                    gradients
                } else {
                    sums.into_par_iter()
                        .zip(gradients)
                        .map(|(sum, gradient): (Tensor, Tensor)| sum + gradient)
                        .collect::<Result<_, _>>()?
                };
            }
        }
        Ok((sums, total))
    }

    /// Biases and norms do not decay.
    fn settings(&self, step: usize, steps: usize) -> Vec<AdamWSettings> {
        let (recipe, share) = (self.recipe, self.recipe.rate_share(step, steps));
        let settings = |name: &str| AdamWSettings {
            learning_rate: share * if is_head(name) { recipe.head_learning_rate } else { recipe.learning_rate },
            weight_decay: if name.ends_with("bias") || name.ends_with("norm") { 0.0 } else { recipe.weight_decay },
        };
        self.trainable.iter().map(|(name, _)| settings(name)).collect()
    }
}
