//! Compares systems that gave one label for each of the same rows.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::LabelScores;
use super::classes::{Counts, Pair};
use super::numbers::mean;

const SHUFFLES: usize = 2000;

/// One run's labels beside the true ones.
pub struct Labelling(Vec<Pair>);

impl Labelling {
    /// Each row's true label and predicted label.
    pub fn new(rows: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self(
            rows.into_iter()
                .map(|(truth, predicted)| Pair { truth: vec![truth], predicted: Some(vec![predicted]) })
                .collect(),
        )
    }

    pub fn macro_f1(&self) -> f64 {
        Counts::new(self.0.iter()).macro_mean().f1
    }

    /// The mean over labels, weighted by their support.
    pub fn weighted(&self) -> LabelScores {
        Counts::new(self.0.iter()).weighted_mean()
    }
}

/// The two-sided p-value of the gap between two systems' weighted F1, each the mean of its runs.
///
/// It is an approximate randomisation test: if the systems were alike, swapping their answers for any row would change
/// nothing. So it covers the sampling of rows, with these runs taken as given. If one
/// system has fewer runs, they are used again.
pub fn paired_p_value(first: &[Labelling], second: &[Labelling]) -> f64 {
    let rows = first.first().map_or(0, |run| run.0.len());
    let gap = |swapped: &[bool]| {
        let f1 = |own: &Labelling, other: &Labelling| {
            Counts::new((0..rows).map(|row| if swapped[row] { &other.0[row] } else { &own.0[row] })).weighted_mean().f1
        };
        mean(
            first
                .iter()
                .cycle()
                .zip(second.iter().cycle())
                .take(first.len().max(second.len()))
                .map(|(a, b)| f1(a, b) - f1(b, a)),
        )
        .abs()
    };
    let seen = gap(&vec![false; rows]);
    let is_as_large = |&seed: &usize| {
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        gap(&(0..rows).map(|_| random.random()).collect::<Vec<_>>()) >= seen - 1e-12
    };
    ((0..SHUFFLES).into_par_iter().filter(is_as_large).count() + 1) as f64 / (SHUFFLES + 1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With labels of equal support and errors spread over them, the test comes close to the exact sign test.
    #[test]
    fn six_rows_all_one_way_are_as_unlikely_as_six_heads_or_tails() {
        let run = |wrong: usize| [Labelling::new((0..200).map(|row| (row % 2, (row + usize::from(row < wrong)) % 2)))];
        assert!((paired_p_value(&run(0), &run(6)) - 2.0 / 64.0).abs() < 0.012);
        assert_eq!(paired_p_value(&run(6), &run(6)), 1.0);
    }
}
