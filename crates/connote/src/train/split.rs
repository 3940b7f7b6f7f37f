//! Holds out dev rows: the same share of every label, with repeats of a text all on one side.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::dataset::TINY_CLASS;
use super::{Dataset, Recipe};

/// A text with more copies than this would dominate the dev score.
const MOST_DEV_REPEATS: usize = 10;

/// The training rows, shuffled, and the dev rows.
pub(super) fn split(data: &Dataset, recipe: &Recipe, seed: u64) -> (Vec<usize>, Vec<usize>) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    if let Some(first) = data.first_dev_row {
        let mut train: Vec<usize> = data.rows_before(first).collect();
        train.shuffle(&mut random);
        return (train, (first..data.texts.len()).collect());
    }
    let counts: Vec<Vec<usize>> = (0..data.heads.len()).map(|head| data.counts(head)).collect();
    // A text's stratum is its rarest label: the count, the head and the label.
    let rarest = |rows: &[usize]| {
        let targets = rows.iter().flat_map(|&row| data.targets[row].iter().enumerate());
        let labels =
            targets.flat_map(|(head, target)| target.iter().flat_map(|t| t.labels()).map(move |&label| (head, label)));
        labels.map(|(head, label)| (counts[head][label], head, label)).min()
    };
    let mut strata: BTreeMap<_, Vec<&[usize]>> = BTreeMap::new();
    let (mut train, mut dev) = (Vec::new(), Vec::new());
    for rows in &data.duplicates {
        if rows.len() > MOST_DEV_REPEATS {
            train.extend(rows);
        } else {
            strata.entry(rarest(rows)).or_default().push(rows);
        }
    }

    let share = f64::from(recipe.dev_share).min(recipe.max_dev_rows as f64 / data.texts.len() as f64);
    // Rounding is carried from one stratum to the next, so that many small ones still add up to the share.
    let mut owed = 0.0;
    for mut groups in strata.into_values() {
        groups.shuffle(&mut random);
        let mut held_out = 0;
        if groups.len() >= TINY_CLASS {
            owed += share * groups.len() as f64;
            held_out = owed.round() as usize;
            owed -= held_out as f64;
        }
        dev.extend(groups[..held_out].concat());
        train.extend(groups[held_out..].concat());
    }
    train.shuffle(&mut random);
    (train, dev)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{HeadKind, LabelledText};

    #[test]
    fn every_label_gives_its_share_and_repeats_stay_together() {
        let row = |text: String, label: &str| LabelledText::single(&text, label);
        let mut rows = Vec::new();
        for (label, texts) in [("common", 100), ("rare", 20), ("tiny", 3)] {
            for n in 0..texts {
                rows.extend([
                    row(format!("{label} {n}"), label),
                    row(format!(" {}  {n}", label.to_uppercase()), label),
                ]);
            }
        }
        let data = Dataset::new(&[("kind".into(), HeadKind::SingleLabel)], rows).unwrap();
        for seed in 0..20 {
            let (train, dev) = split(&data, &Recipe::default(), seed);
            assert_eq!(train.len() + dev.len(), 246);
            assert!(dev.iter().all(|row| dev.contains(&(row ^ 1)) && !train.contains(row)));
            let held_out = |rows: std::ops::Range<usize>| dev.iter().filter(|row| rows.contains(row)).count();
            assert_eq!([held_out(0..200), held_out(200..240), held_out(240..246)], [20, 4, 0]);
        }
    }
}
