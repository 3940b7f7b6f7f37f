//! Corrects the share of each label for the model's errors, from a sample that people have labelled.
//!
//! Rows are parted by their predicted label and by whether the model was sure. The sample shows what each part is
//! really made of, and the parts are added up by their size in the whole file. So the sample need not have the file's
//! mix of labels, and may favour rows that the model doubts. Rows whose very text is in the sample need no estimate,
//! which matters where one repost or stock answer is much of the file.

use std::collections::{HashMap, HashSet};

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

/// The same for a text wherever it was saved: CSV may have put an apostrophe before it.
pub(super) fn text_key(text: &str) -> String {
    label_key(text.trim_start_matches('\''))
}

#[derive(Default)]
struct Stratum {
    /// Rows of the file whose text is not in the sample.
    rows: f64,
    /// The keys of the sample's true labels.
    truths: Vec<String>,
}

/// Each true label's share of the rows in `parts`. `copies` says how many of those have each text of the sample.
pub(super) fn corrected(parts: &[Part], sample: &[Judged], copies: &HashMap<String, usize>) -> Vec<(String, Estimate)> {
    let mut labels: IndexMap<String, &str> = IndexMap::new();
    for label in parts.iter().map(|part| part.label).chain(sample.iter().map(|row| row.truth)) {
        labels.entry(label_key(label)).or_insert(label);
    }
    // A part with no sample of its own is joined to the other part of its label.
    let sampled: HashSet<_> = sample.iter().map(|row| (label_key(row.predicted), row.confidence >= SURE)).collect();
    let stratum = |label: &str, is_sure: bool| {
        let has_both = [true, false].iter().all(|&sure| sampled.contains(&(label_key(label), sure)));
        (label_key(label), has_both.then_some(is_sure))
    };
    let (mut strata, mut known) = (IndexMap::<_, Stratum>::new(), HashMap::<String, f64>::new());
    parts.iter().for_each(|part| strata.entry(stratum(part.label, part.is_sure)).or_default().rows += part.rows);
    let total: f64 = parts.iter().map(|part| part.rows).sum();
    let mut in_sample = HashMap::<String, f64>::new();
    sample.iter().for_each(|row| *in_sample.entry(text_key(row.text)).or_default() += 1.0);
    for row in sample {
        let (stratum, text) =
            (strata.entry(stratum(row.predicted, row.confidence >= SURE)).or_default(), text_key(row.text));
        // A text that is in the sample twice shares its copies between its two labels.
        let rows = (copies.get(&text).map_or(0.0, |&copies| copies as f64) / in_sample[&text]).min(stratum.rows);
        *known.entry(label_key(row.truth)).or_default() += rows;
        stratum.rows -= rows;
        // A text so common that it was bound to be drawn says nothing of the others.
        stratum.truths.extend((rows <= 1.0 || rows * (sample.len() as f64) < total).then(|| label_key(row.truth)));
    }

    let estimate = |key: &String| {
        let (mut share, mut variance) = (known.get(key).unwrap_or(&0.0) / total, 0.0);
        for ((predicted, _), Stratum { rows, truths }) in &strata {
            let (weight, sampled) = (rows / total, truths.len() as f64);
            let found = truths.iter().filter(|truth| *truth == key).count() as f64;
            // With no sample at all the model is taken at its word, and the interval says how little that is worth.
            share += weight * if truths.is_empty() { f64::from(predicted == key) } else { found / sampled };
            let smoothed = (found + 0.5) / (sampled + 1.0);
            variance += weight.powi(2) * smoothed * (1.0 - smoothed) / sampled.max(1.0);
        }
        let margin = Z * (variance + (share * (1.0 - share)).max(0.0) / total).sqrt();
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
            let (label, share) = corrected(&parts, &sample, &HashMap::new()).remove(0);
            assert!(label == "bad" && share.high - share.low < 0.14);
            covered += usize::from((share.low..share.high).contains(&(1.0 / 3.0)));
        }
        assert!(covered >= 90, "{covered}");
    }
}
