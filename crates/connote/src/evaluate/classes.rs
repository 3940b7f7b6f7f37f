//! Precision, recall, F1 and Jaccard, as scikit-learn defines them.

use serde::Serialize;

use super::numbers::{mean, ratio};

/// One row's labels. `predicted` is `None` if the model refused the row.
pub(super) struct Pair {
    pub truth: Vec<usize>,
    pub predicted: Option<Vec<usize>>,
}

#[derive(Debug, Serialize)]
pub struct Scores {
    pub labels: Vec<LabelScores>,
    /// The plain mean over the labels that occur, as true or predicted.
    pub macro_mean: LabelScores,
    /// The mean weighted by support.
    pub weighted_mean: LabelScores,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct LabelScores {
    pub label: String,
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// Rows that truly have the label.
    pub support: usize,
}

#[derive(Clone, Copy, Default)]
struct Count {
    truth: usize,
    predicted: usize,
    both: usize,
}

impl Count {
    fn scores(self, label: &str) -> LabelScores {
        let [truth, predicted, both] = [self.truth, self.predicted, self.both].map(|count| count as f64);
        let (precision, recall, f1) =
            (ratio(both, predicted), ratio(both, truth), ratio(2.0 * both, truth + predicted));
        LabelScores { label: label.to_owned(), precision, recall, f1, support: self.truth }
    }
}

pub(super) struct Counts(Vec<Count>);

impl Counts {
    pub fn new<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Self {
        let mut counts = Self(Vec::new());
        for Pair { truth, predicted } in pairs {
            for &label in truth {
                counts.of(label).truth += 1;
            }
            for label in predicted.iter().flatten() {
                counts.of(*label).predicted += 1;
                counts.of(*label).both += usize::from(truth.contains(label));
            }
        }
        counts
    }

    fn of(&mut self, label: usize) -> &mut Count {
        self.0.resize(self.0.len().max(label + 1), Count::default());
        &mut self.0[label]
    }

    pub fn macro_mean(&self) -> LabelScores {
        self.mean("macro", |count| usize::from(count.truth + count.predicted > 0))
    }

    pub fn weighted_mean(&self) -> LabelScores {
        self.mean("weighted", |count| count.truth)
    }

    fn mean(&self, name: &str, weight: impl Fn(&Count) -> usize) -> LabelScores {
        let total = self.0.iter().map(&weight).sum::<usize>() as f64;
        let mut mean = LabelScores { label: name.to_owned(), ..Default::default() };
        for count in &self.0 {
            let (scores, share) = (count.scores(""), ratio(weight(count) as f64, total));
            mean.precision += share * scores.precision;
            mean.recall += share * scores.recall;
            mean.f1 += share * scores.f1;
            mean.support += scores.support;
        }
        mean
    }

    pub fn scores(mut self, labels: &[String]) -> Scores {
        let labels = labels.iter().enumerate().map(|(index, label)| self.of(index).scores(label)).collect();
        Scores { labels, macro_mean: self.macro_mean(), weighted_mean: self.weighted_mean() }
    }
}

pub(super) fn jaccard<'a>(pairs: impl Iterator<Item = &'a Pair>) -> f64 {
    mean(pairs.map(|Pair { truth, predicted }| {
        let Some(predicted) = predicted else { return 0.0 };
        let both = predicted.iter().filter(|label| truth.contains(label)).count();
        let either = truth.len() + predicted.len() - both;
        if either == 0 { 1.0 } else { both as f64 / either as f64 }
    }))
}
