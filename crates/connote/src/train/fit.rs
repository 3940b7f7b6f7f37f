//! The training loop.

use std::time::Instant;

use candle_core::{Tensor, Var};
use connote_kernels::{AdamW, AdamWSettings};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::checkpoint::{Position, State};
use super::loss::Loss;
use super::setup::{Setup, is_head};
use super::{Example, Options, Progress, Recipe, labelled, outputs, score};
use crate::encoder::Batch;
use crate::{Error, Result};

/// With fewer dev rows a score is mostly noise, and the last epoch is a safer choice than the best-scoring one.
const ROWS_TO_CHOOSE_EPOCH: usize = 100;
/// Tokens in one forward and backward pass, about. It bounds memory however long the texts are.
const SHARD_TOKENS: usize = 768;

pub(super) struct Fit<'a> {
    pub setup: &'a Setup,
    pub recipe: &'a Recipe,
    pub options: &'a Options,
    /// Tells this run's checkpoint from another's.
    pub run: String,
    pub train: &'a [Example<'a>],
    pub dev: &'a [Example<'a>],
}

impl Fit<'_> {
    /// Leaves the variables at the epoch with the best dev score.
    pub fn run(&self, report: &mut dyn FnMut(Progress)) -> Result<()> {
        let Self { setup, recipe, options, train, dev, .. } = *self;
        let variables: Vec<Var> = setup.trainable.iter().map(|(_, variable)| variable.clone()).collect();
        let loss = Loss::new(&setup.manifest.heads, train, recipe.balance);
        let steps_per_epoch = train.len().div_ceil(recipe.batch);
        let epochs = recipe.epochs_for(steps_per_epoch);
        let steps = epochs * steps_per_epoch;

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
        report(Progress::Started { train_rows: train.len(), dev_rows: dev.len(), epochs, steps, resumed_at });

        let (mut saved, mut order) = (Instant::now(), Vec::new());
        for step in resumed_at..steps {
            if state.position.stale_epochs >= recipe.patience {
                report(Progress::Note("stopping early: the dev score has stopped rising".into()));
                break;
            }
            let (epoch, within) = (step / steps_per_epoch, step % steps_per_epoch);
            if within == 0 || order.is_empty() {
                order = self.order(epoch);
            }
            let batch = &order[within * recipe.batch..train.len().min((within + 1) * recipe.batch)];
            let (gradients, total) = self.gradients(batch, &loss)?;
            state.optimiser.step(&variables, &gradients, &self.settings(step, steps), recipe.clip)?;
            report(Progress::Step { step: step + 1, examples: batch.len(), loss: total / batch.len() as f32 });

            if within + 1 == steps_per_epoch {
                let dev_score = self.dev_score()?;
                state.end_epoch(dev_score.filter(|_| dev.len() >= ROWS_TO_CHOOSE_EPOCH), &variables)?;
                report(Progress::Epoch { epoch: epoch + 1, dev_score });
            }
            if let Some(path) = options.checkpoint.as_ref().filter(|_| saved.elapsed() >= options.checkpoint_every) {
                state.save(path, &variables)?;
                saved = Instant::now();
            }
        }
        Ok(variables.iter().zip(&state.best).try_for_each(|(variable, best)| variable.set(best))?)
    }

    /// It depends on the seed and the epoch alone, so a resumed run sees the same batches.
    fn order(&self, epoch: usize) -> Vec<&Example<'_>> {
        let mut random = ChaCha8Rng::seed_from_u64(self.options.seed);
        random.set_stream(epoch as u64 + 1);
        let mut order: Vec<&Example> = self.train.iter().collect();
        order.shuffle(&mut random);
        order
    }

    /// The gradient of the batch's mean loss for each variable, and the sum of its losses.
    ///
    /// Shards run two at a time, since candle's autodiff is serial; the kernels inside spread over further threads.
    /// How a batch is cut never depends on the machine, so the same seed gives the same sums.
    fn gradients(&self, batch: &[&Example], loss: &Loss) -> Result<(Vec<Tensor>, f32)> {
        let windows: Vec<_> =
            batch.iter().flat_map(|example| example.windows.iter().map(move |window| (*example, window))).collect();
        let tokens: usize = windows.iter().map(|(_, window)| window.ids.len()).sum();
        let shards = windows
            .chunks(windows.len().div_ceil(tokens.div_ceil(SHARD_TOKENS).next_multiple_of(2)))
            .collect::<Vec<_>>();
        let (mut sums, mut total) = (Vec::new(), 0.0);
        for pair in shards.chunks(2) {
            let results = pair.par_iter().map(|shard| {
                let outputs = self.setup.model.network.forward(&Batch::new(shard.iter().map(|(_, window)| *window)))?;
                let loss = loss.of(&outputs, &shard.iter().map(|(example, _)| *example).collect::<Vec<_>>())?;
                let mut found = (&loss / self.recipe.batch as f64)?.backward()?;
                let gradients = self.setup.trainable.iter().map(|(name, variable)| {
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

    /// The rate rises linearly through the warm-up, then falls linearly to zero. Biases and norms do not decay.
    fn settings(&self, step: usize, steps: usize) -> Vec<AdamWSettings> {
        let recipe = self.recipe;
        let warmup = (recipe.warmup * steps as f32).max(1.0);
        let share = ((step + 1) as f32 / warmup).min((steps - step) as f32 / (steps as f32 - warmup).max(1.0)).min(1.0);
        let settings = |name: &str| AdamWSettings {
            learning_rate: share * if is_head(name) { recipe.head_learning_rate } else { recipe.learning_rate },
            weight_decay: if name.ends_with("bias") || name.ends_with("norm") { 0.0 } else { recipe.weight_decay },
        };
        self.setup.trainable.iter().map(|(name, _)| settings(name)).collect()
    }

    fn dev_score(&self) -> Result<Option<f64>> {
        let (heads, outputs) = (&self.setup.manifest.heads, outputs(&self.setup.model, self.dev)?);
        let (mut sum, mut total) = (0.0, 0);
        for head in 0..heads.len() {
            let rows = labelled(self.dev, &outputs, head);
            // A head with a handful of dev rows must not choose the epoch for all.
            let weight = rows.len().min(ROWS_TO_CHOOSE_EPOCH);
            sum += weight as f64 * score(heads, head, &rows);
            total += weight;
        }
        Ok((total > 0).then(|| sum / total as f64))
    }
}
