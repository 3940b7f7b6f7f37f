//! Corrects the share of each label for the model's errors, from a sample that people have labelled.
//!
//! Rows are parted by their predicted label and by whether the model was sure. The sample shows what each part is
//! really made of, and the parts are added up by their size in the whole file. So the sample need not have the file's
//! mix of labels, and may favour rows that the model doubts.

use std::collections::HashMap;

use connote::evaluate::Estimate;
use connote::label_key;
use indexmap::IndexMap;

use super::charts::Z;
use super::evaluation::Judged;
use super::summary::SURE;

/// Rows of the whole file that have one predicted label, and are all sure or all not.
pub(super) struct Part<'a> {
    pub label: &'a str,
    pub is_sure: bool,
    pub rows: f64,
}

/// Each true label's share of the rows in `parts`.
pub(super) fn corrected(parts: &[Part], sample: &[Judged]) -> Vec<(String, Estimate)> {
    let mut labels: IndexMap<String, &str> = IndexMap::new();
    for label in parts.iter().map(|part| part.label).chain(sample.iter().map(|row| row.truth)) {
        labels.entry(label_key(label)).or_insert(label);
    }
    // A part with no sample of its own is joined to the other part of its label.
    let has_label = |row: &Judged, part: &Part| label_key(row.predicted) == label_key(part.label);
    let is_sampled =
        |part: &Part, sure| sample.iter().any(|row| has_label(row, part) && (row.confidence >= SURE) == sure);
    let mut strata: HashMap<_, (f64, Vec<String>)> = HashMap::new();
    for part in parts {
        let band = (is_sampled(part, true) && is_sampled(part, false)).then_some(part.is_sure);
        let rows = sample
            .iter()
            .filter(|row| has_label(row, part) && band.is_none_or(|sure| (row.confidence >= SURE) == sure));
        let truths = || (0.0, rows.map(|row| label_key(row.truth)).collect());
        strata.entry((label_key(part.label), band)).or_insert_with(truths).0 += part.rows;
    }

    let total: f64 = parts.iter().map(|part| part.rows).sum();
    let estimate = |key: &String| {
        let (mut share, mut variance) = (0.0, 0.0);
        for ((predicted, _), (rows, truths)) in &strata {
            let (weight, sampled) = (rows / total, truths.len() as f64);
            let found = truths.iter().filter(|truth| *truth == key).count() as f64;
            // With no sample at all the model is taken at its word, and the interval says how little that is worth.
            share += weight * if truths.is_empty() { f64::from(predicted == key) } else { found / sampled };
            let smoothed = (found + 0.5) / (sampled + 1.0);
            variance += weight.powi(2) * smoothed * (1.0 - smoothed) / sampled.max(1.0);
        }
        let margin = Z * (variance + share * (1.0 - share) / total).sqrt();
        Estimate { value: share, low: (share - margin).max(0.0), high: (share + margin).min(1.0) }
    };
    labels.iter().map(|(key, &label)| (label.to_owned(), estimate(key))).collect()
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    /// A third of the rows are truly `bad`. The model finds them all, and doubtfully calls half of the others bad too.
    #[test]
    fn the_interval_covers_the_truth_even_if_the_sample_favours_doubtful_rows() {
        let parts =
            [("bad", true), ("bad", false), ("good", true)].map(|(label, is_sure)| Part { label, is_sure, rows: 1e4 });
        let (mut random, mut covered) = (rand_chacha::ChaCha8Rng::seed_from_u64(0), 0);
        for _ in 0..100 {
            let mut sample = Vec::new();
            for (predicted, confidence, rows, bad) in
                [("bad", 0.9, 40, 0.85), ("bad", 0.6, 200, 0.1), ("good", 0.9, 40, 0.05)]
            {
                let truth = |_| if random.random_bool(bad) { "Bad" } else { "good" };
                sample.extend((0..rows).map(truth).map(|truth| Judged { text: "", truth, predicted, confidence }));
            }
            let (label, share) = corrected(&parts, &sample).remove(0);
            assert!(label == "bad" && share.high - share.low < 0.14);
            covered += usize::from((share.low..share.high).contains(&(1.0 / 3.0)));
        }
        assert!(covered >= 90, "{covered}");
    }
}
