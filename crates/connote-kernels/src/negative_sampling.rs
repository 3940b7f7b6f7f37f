//! The update of word2vec and fastText, on tables that all threads share.

use std::sync::{Mutex, MutexGuard};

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

/// One thread's means of updating the tables.
pub struct NegativeSampling<'a, 'b> {
    inputs: &'a SharedRows<'b>,
    outputs: &'a SharedRows<'b>,
    /// The mean of the inputs, then its error.
    scratch: Vec<f32>,
}

impl<'a, 'b> NegativeSampling<'a, 'b> {
    pub fn new(inputs: &'a SharedRows<'b>, outputs: &'a SharedRows<'b>) -> Self {
        Self { inputs, outputs, scratch: vec![0.0; 2 * inputs.row(0).len()] }
    }

    /// Draws the mean of the `context` rows and the first of `targets` together, and pushes the other targets away.
    pub fn learn(&mut self, context: &[u32], targets: &[u32], rate: f32) {
        if !context.is_empty() {
            learn(self, context, targets, rate);
        }
    }
}

vectorized! {
    fn learn(_isa, tables: &mut NegativeSampling, context: &[u32], targets: &[u32], rate: f32) {
        tables.scratch.fill(0.0);
        let width = tables.scratch.len() / 2;
        let (mean, error) = tables.scratch.split_at_mut(width);
        for &row in context {
            add_scaled(mean, 1.0 / context.len() as f32, &tables.inputs.row(row));
        }
        for (index, &target) in targets.iter().enumerate() {
            let mut output = tables.outputs.row(target);
            let score = sum_of(mean, &output, |a, b| a * b);
            let step = rate * (f32::from(index == 0) - 1.0 / (1.0 + (-score).exp()));
            for ((output, error), mean) in output.iter_mut().zip(&mut *error).zip(&*mean) {
                *error += step * *output;
                *output += step * mean;
            }
        }
        for &row in context {
            add_scaled(&mut tables.inputs.row(row), 1.0, error);
        }
    }
}
