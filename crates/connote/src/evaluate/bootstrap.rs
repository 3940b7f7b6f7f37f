//! Percentile bootstrap intervals.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

const RESAMPLES: usize = 1000;

/// A measure and its 95% interval, which covers the sampling of rows and nothing else.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub(super) fn of<'a, T: Sync>(
        rows: &'a [T],
        measure: impl Fn(&mut dyn Iterator<Item = &'a T>) -> f64 + Sync,
    ) -> Self {
        let resample = |seed: usize| {
            let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
            measure(&mut rows.iter().map(|_| &rows[random.random_range(0..rows.len())]))
        };
        let mut values: Vec<f64> = (0..RESAMPLES).into_par_iter().map(resample).collect();
        values.sort_by(f64::total_cmp);
        Self {
            value: measure(&mut rows.iter()),
            low: values[RESAMPLES / 40],
            high: values[RESAMPLES - 1 - RESAMPLES / 40],
        }
    }
}
