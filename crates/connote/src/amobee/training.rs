//! Trains one member of the vote: its E1s and E2s jointly, and then a little more on held-out rows (section 6.3).

use candle_core::Tensor;
use connote_kernels::log_likelihood;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Deserialize;

use super::ensembles::{Ensembles, Level, standard_name};
use super::{Features, features, probabilities};
use crate::encoder::{Sequence, Weights};
use crate::network::{Bilstm, Design, Dropout, Texts};
use crate::text::{Reader, Reading, Vocabulary};
use crate::train::{Fit, Options, Pass, Progress, Recipe, Task, fingerprint, initial_weights, variables};
use crate::{Error, Result, WordVectors};

const DROPOUT: f32 = 0.5;
/// Rows in one forward and backward pass.
const PASS_ROWS: usize = 32;
const WINDOW: usize = 128;

/// The defaults are the paper's.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sizes {
    /// In each member. Its E2s share its E1s.
    pub e1s: usize,
    pub e2s: usize,
    /// The least and the most, between which each mini-ASC's size is drawn.
    pub hidden: [usize; 2],
    pub filters: [usize; 2],
    pub dense: [usize; 2],
    pub epochs: usize,
    pub batch: usize,
    pub held_out_epochs: usize,
    pub held_out_batch: usize,
    pub learning_rate: f32,
    /// As in Keras, the rate is divided by `1 + decay * steps`.
    pub decay: f32,
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            e1s: 8,
            e2s: 1,
            hidden: [128, 512],
            filters: [128, 512],
            dense: [16, 32],
            epochs: 4,
            batch: 32,
            held_out_epochs: 4,
            held_out_batch: 900,
            learning_rate: 5e-4,
            decay: 5e-5,
        }
    }
}

pub struct Row<'a> {
    pub text: &'a str,
    pub features: &'a Features,
    /// Among the labels of the default lexicon.
    pub label: usize,
}

/// A member's trained weights.
pub struct Member(pub(super) Weights);

pub(super) fn reading(words: &WordVectors) -> Result<Reading> {
    if words.config.layers > 0 {
        return Err(Error::Data("the Amobee system reads word vectors from a word2vec file".into()));
    }
    Ok(Reading {
        by_word: true,
        for_members: true,
        ..Reading::normalized(&Vocabulary::from_json(&words.tokenizer)?, WINDOW)?
    })
}

impl Sizes {
    pub fn check(&self) -> Result<()> {
        let is_range = |[least, most]: [usize; 2]| 0 < least && least <= most && most <= 2048;
        if [self.hidden, self.filters, self.dense, [self.e1s; 2], [self.e2s; 2]].into_iter().all(is_range) {
            return [self.recipe(self.epochs, self.batch), self.recipe(1, self.held_out_batch)]
                .iter()
                .try_for_each(|it| it.check("in use"));
        }
        Err(Error::in_recipe("the ensemble's sizes must be from 1 to 2048, the lesser of a pair first"))
    }

    /// Plain Adam.
    fn recipe(&self, epochs: usize, batch: usize) -> Recipe {
        let (learning_rate, inverse_decay) = (self.learning_rate, Some(self.decay));
        Recipe {
            epochs,
            batch,
            learning_rate,
            inverse_decay,
            warmup: 0.0,
            weight_decay: 0.0,
            clip: f32::INFINITY,
            ..Recipe::default()
        }
    }
}

impl Member {
    /// New weights, with the features standardised as they are in `rows`.
    pub fn new(words: &WordVectors, sizes: &Sizes, rows: &[Row], seed: u64) -> Result<Self> {
        sizes.check()?;
        let inputs = features::tensors(rows.iter().take(10_000).map(|row| (row.text, row.features)))?;
        let widths = inputs.iter().map(|input| input.dim(1)).collect::<Result<Vec<_>, _>>()?;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let module = || {
            let [hidden, filters, dense] =
                [sizes.hidden, sizes.filters, sizes.dense].map(|[least, most]| random.random_range(least..=most));
            Bilstm { design: Design::MiniAsc, hidden, filters, dense, ..Bilstm::default() }
        };
        let mut weights =
            initial_weights(Ensembles::parameters(sizes.e1s, sizes.e2s, module, &widths, words.shape.1), &mut random)?;
        for (index, input) in inputs.iter().enumerate() {
            let (mean, width) = (input.mean(0)?, input.dim(1)? as f64);
            // A source of thousands of numbers is scaled down, or it would drown one of fifty.
            let deviation =
                ((input.broadcast_sub(&mean)?.sqr()?.mean(0)? + 1e-4)? * (width / 64.0).max(1.0))?.sqrt()?;
            weights.insert(standard_name(index), Tensor::stack(&[mean.neg()?, deviation.recip()?], 0)?);
        }
        Ok(Self(weights))
    }

    /// With `held_out`, the last few epochs at the large batch.
    pub fn train(
        mut self,
        words: &WordVectors,
        sizes: &Sizes,
        (rows, held_out): (&[Row], bool),
        options: &Options,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let recipe = if held_out {
            sizes.recipe(sizes.held_out_epochs, sizes.held_out_batch)
        } else {
            sizes.recipe(sizes.epochs, sizes.batch)
        };
        if rows.is_empty() || recipe.epochs == 0 {
            return Ok(self);
        }
        let trainable = variables(&mut self.0, |name| name.starts_with('e'))?;
        let run = fingerprint(&(
            sizes,
            held_out,
            options.seed,
            rows.iter().map(|row| (row.text, row.label)).collect::<Vec<_>>(),
        ));
        Fit { task: &self.on(words, sizes, rows)?, trainable: &trainable, recipe: &recipe, options, run }
            .run(report)?;
        trainable.into_iter().for_each(|(name, variable)| self.0.insert(name, variable.as_detached_tensor()));
        Ok(self)
    }

    /// Each of its networks' probabilities for each row.
    pub fn probabilities(
        &self,
        words: &WordVectors,
        sizes: &Sizes,
        rows: &[Row],
    ) -> Result<Vec<(Level, Vec<Vec<f32>>)>> {
        let (task, all) = (self.on(words, sizes, rows)?, (0..rows.len()).collect::<Vec<_>>());
        let chunks =
            all.par_chunks(PASS_ROWS).map(|rows| task.forward(rows, &Dropout::none())).collect::<Result<Vec<_>>>()?;
        let network = |(at, (level, _)): (usize, &(Level, Tensor))| {
            let scores = Tensor::cat(&chunks.iter().map(|outputs| &outputs[at].1).collect::<Vec<_>>(), 0)?;
            Ok((*level, probabilities(&scores)?.to_vec2()?))
        };
        chunks.first().into_iter().flatten().enumerate().map(network).collect()
    }

    fn on<'a>(&self, words: &'a WordVectors, sizes: &Sizes, rows: &'a [Row<'a>]) -> Result<Joint<'a>> {
        let reader = Reader::new(Vocabulary::from_json(&words.tokenizer)?, reading(words)?, &[])?;
        let sequences =
            rows.par_iter().map(|row| Ok(reader.sequences(row.text)?.swap_remove(0))).collect::<Result<_>>()?;
        Ok(Joint { ensembles: Ensembles::new(&self.0, sizes.e1s, sizes.e2s)?, words, rows, sequences })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.0.to_safetensors()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Weights::from_safetensors(bytes).map(Self)
    }
}

struct Joint<'a> {
    ensembles: Ensembles,
    words: &'a WordVectors,
    rows: &'a [Row<'a>],
    sequences: Vec<Sequence>,
}

impl Joint<'_> {
    fn forward(&self, rows: &[usize], dropout: &Dropout) -> Result<Vec<(Level, Tensor)>> {
        let texts =
            Texts::new(&self.words.frozen, &rows.iter().map(|&row| &self.sequences[row]).collect::<Vec<_>>(), true)?;
        let inputs = features::tensors(rows.iter().map(|&row| (self.rows[row].text, self.rows[row].features)))?;
        self.ensembles.forward(&texts, &inputs, dropout)
    }

    /// The mean over the outputs of their cross-entropy.
    fn loss(&self, rows: &[usize], seed: u64) -> Result<Tensor> {
        let outputs: Vec<Tensor> =
            self.forward(rows, &Dropout::new(DROPOUT, Some(seed)))?.into_iter().map(|it| it.1).collect();
        let labels = rows.iter().map(|&row| self.rows[row].label as u32).cycle().take(rows.len() * outputs.len());
        let picked = log_likelihood(&Tensor::cat(&outputs, 0)?, &labels.enumerate().collect::<Vec<_>>())?;
        Ok((picked.sum_all()? / -(outputs.len() as f64))?)
    }
}

impl Task for Joint<'_> {
    fn rows(&self) -> [usize; 2] {
        [self.rows.len(), 0]
    }

    fn passes(&self, batch: &[usize], random: &mut ChaCha8Rng) -> Vec<Pass<'_>> {
        let pass = |rows: &[usize]| -> Pass {
            let (rows, seed) = (rows.to_vec(), random.random());
            Box::new(move || self.loss(&rows, seed))
        };
        batch.chunks(PASS_ROWS).map(pass).collect()
    }

    fn dev_score(&self) -> Result<Option<f64>> {
        Ok(None)
    }
}
