//! The update of word2vec and fastText, on tables that all threads share.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use crate::activation::sigmoid;
use crate::small_product::{add_scaled, sum_of};

/// Each row has a lock, held for one pass over it. That costs little beside the pass, and no update is lost.
pub struct SharedRows<'a>(Vec<Mutex<&'a mut [f32]>>);

impl<'a> SharedRows<'a> {
    pub fn new(values: &'a mut [f32], width: usize) -> Self {
        Self(values.chunks_exact_mut(width).map(Mutex::new).collect())
    }

    #[inline(always)]
    fn row(&self, row: u32) -> MutexGuard<'_, &'a mut [f32]> {
        self.0[row as usize].lock().expect("no holder panics")
    }
}

/// A word to be predicted from some of a text's.
pub struct Example {
    pub word: u32,
    /// Places in the text. The word's own is left out.
    pub context: Range<usize>,
    pub place: usize,
}

/// One thread's means of updating the tables.
pub struct NegativeSampling<'a, 'b> {
    inputs: &'a SharedRows<'b>,
    outputs: &'a SharedRows<'b>,
    /// For each of the text's words, the sum of its rows. It is changed here, and the change is handed back once.
    sums: Vec<f32>,
    first_sums: Vec<f32>,
    /// For each example of a batch, the mean of its context's rows, and that mean's error.
    means: Vec<f32>,
    errors: Vec<f32>,
}

impl<'a, 'b> NegativeSampling<'a, 'b> {
    /// Examples that share their noise words (Ji et al. 2016), so that each of those is fetched once for them all.
    pub const BATCH: usize = 8;

    pub fn new(inputs: &'a SharedRows<'b>, outputs: &'a SharedRows<'b>) -> Self {
        let batch = vec![0.0; Self::BATCH * inputs.row(0).len()];
        Self { inputs, outputs, sums: Vec::new(), first_sums: Vec::new(), means: batch.clone(), errors: batch }
    }

    /// Draws each example's word and the mean of its context's rows together, and pushes the noise words away.
    ///
    /// `text` has each word's rows of the inputs. `noise` has as many words for each batch of examples.
    pub fn learn(&mut self, text: &[&[u32]], examples: &[Example], noise: &[u32], rate: f32) {
        if !examples.is_empty() {
            learn(self, text, examples, noise, rate);
        }
    }
}

vectorized! {
    fn learn(isa, tables: &mut NegativeSampling, text: &[&[u32]], examples: &[Example], noise: &[u32], rate: f32) {
        const BATCH: usize = NegativeSampling::BATCH;
        let NegativeSampling { inputs, outputs, sums, first_sums, means, errors } = tables;
        let width = means.len() / BATCH;
        sums.clear();
        sums.resize(text.len() * width, 0.0);
        for (sum, rows) in sums.chunks_exact_mut(width).zip(text) {
            for &row in *rows {
                add_scaled(sum, 1.0, &inputs.row(row));
            }
        }
        first_sums.clone_from(sums);

        let context = |&Example { ref context, place, .. }: &Example| context.clone().filter(move |&at| at != place);
        for (batch, noise) in examples.chunks(BATCH).zip(noise.chunks(noise.len() / examples.len().div_ceil(BATCH))) {
            means.fill(0.0);
            errors.fill(0.0);
            for (example, mean) in batch.iter().zip(means.chunks_exact_mut(width)) {
                let share = 1.0 / context(example).map(|at| text[at].len()).sum::<usize>() as f32;
                for at in context(example) {
                    add_scaled(mean, share, &sums[at * width..]);
                }
            }
            // Each example's own word, and then each noise word for them all.
            let own = batch.iter().enumerate().map(|(at, example)| (example.word, at..at + 1, 1.0));
            for (word, among, truth) in own.chain(noise.iter().map(|&word| (word, 0..batch.len(), 0.0))) {
                let (mut output, mut chances) = (outputs.row(word), [0.0; BATCH]);
                for at in among.clone() {
                    chances[at] = sum_of(&means[at * width..][..width], &output, |a, b| a * b);
                }
                sigmoid(isa, &mut chances);
                for at in among.filter(|&at| truth > 0.0 || batch[at].word != word) {
                    let (step, error, mean) = (rate * (truth - chances[at]), &mut errors[at * width..], &means[at * width..]);
                    for ((output, error), mean) in output.iter_mut().zip(error).zip(mean) {
                        *error += step * *output;
                        *output += step * mean;
                    }
                }
            }
            // As in word2vec, every row takes the whole of the mean's error.
            for (example, error) in batch.iter().zip(errors.chunks_exact(width)) {
                for at in context(example) {
                    add_scaled(&mut sums[at * width..][..width], text[at].len() as f32, error);
                }
            }
        }

        add_scaled(sums, -1.0, first_sums);
        for (change, rows) in sums.chunks_exact(width).zip(text) {
            for &row in *rows {
                add_scaled(&mut inputs.row(row), 1.0 / rows.len() as f32, change);
            }
        }
    }
}
