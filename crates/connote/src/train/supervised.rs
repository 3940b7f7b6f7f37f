//! Labelled rows as a task for the training loop.

use rand_chacha::ChaCha8Rng;

use super::batch::shards;
use super::dev::{labelled, outputs, score};
use super::fit::{Pass, ROWS_TO_CHOOSE_EPOCH, Task};
use super::loss::Loss;
use super::{Example, Recipe};
use crate::{Device, Model, Result};

pub(super) struct Supervised<'a> {
    pub model: &'a Model,
    pub recipe: &'a Recipe,
    pub device: &'a Device,
    pub loss: Loss<'a>,
    pub train: &'a [Example<'a>],
    pub dev: &'a [Example<'a>],
}

impl Task for Supervised<'_> {
    fn rows(&self) -> [usize; 2] {
        [self.train.len(), self.dev.len()]
    }

    fn passes(&self, batch: &[usize], random: &mut ChaCha8Rng) -> Vec<Pass<'_>> {
        let batch: Vec<&Example> = batch.iter().map(|&row| &self.train[row]).collect();
        let shards = shards(&batch, self.recipe, &self.loss, self.device, random).into_iter();
        shards
            .map(|shard| -> Pass {
                Box::new(move || {
                    self.loss.of(&self.model.network.forward(&shard.sequences, &shard.lesson)?, &shard.rows)
                })
            })
            .collect()
    }

    fn dev_score(&self) -> Result<Option<f64>> {
        let (heads, outputs) = (self.model.heads(), outputs(self.model, self.dev)?);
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
