//! Remembers the latest predictions, so that retweets and stock answers are scored once.

use std::num::NonZeroUsize;

use connote::Prediction;
use indexmap::IndexSet;
use lru::LruCache;
use sha2::{Digest, Sha256};

/// About 15 MB with the built-in model.
const MOST_TEXTS: usize = 50_000;
/// A model with hundreds of labels gets fewer texts.
const MOST_SCORES: usize = 2_000_000;

/// Keyed by a text's SHA-256, so that a long text takes no more room.
pub struct Cache(LruCache<[u8; 32], Prediction>);

impl Default for Cache {
    fn default() -> Self {
        Self(LruCache::unbounded())
    }
}

impl Cache {
    /// One for each of `texts`. `predict` is given those that are new, once each.
    pub fn predictions(
        &mut self,
        texts: &[&str],
        predict: impl FnOnce(&[&str]) -> connote::Result<Vec<Prediction>>,
    ) -> connote::Result<Vec<Prediction>> {
        let mut new = IndexSet::new();
        let mut look_up = |&text| self.0.get(&key(text)).cloned().ok_or_else(|| new.insert_full(text).0);
        let found: Vec<Result<Prediction, usize>> = texts.iter().map(&mut look_up).collect();
        let fresh = predict(&Vec::from_iter(new.iter().copied()))?;
        for (text, prediction) in new.into_iter().zip(&fresh) {
            let scores: usize = prediction.answers.iter().map(|answer| answer.scores.len()).sum();
            let room = NonZeroUsize::new(MOST_TEXTS.min(MOST_SCORES / scores.max(1))).unwrap_or(NonZeroUsize::MIN);
            if room < self.0.cap() {
                self.0.resize(room);
            }
            self.0.put(key(text), prediction.clone());
        }
        Ok(found.into_iter().map(|found| found.unwrap_or_else(|at| fresh[at].clone())).collect())
    }
}

fn key(text: &str) -> [u8; 32] {
    Sha256::digest(text).into()
}

#[cfg(test)]
mod tests {
    use connote::{Answer, Status};

    use super::*;

    #[test]
    fn a_repeated_text_is_scored_once_and_old_ones_are_forgotten() {
        let (mut cache, mut scored) = (Cache::default(), 0);
        let mut lengths = |texts: &[&str]| {
            let answer = |text: &&str| vec![Answer { scores: vec![text.len() as f32] }];
            let predict = |new: &[&str]| {
                scored += new.len();
                Ok(new
                    .iter()
                    .map(|text| Prediction { answers: answer(text), ..Prediction::refused(Status::Ok) })
                    .collect())
            };
            let found = cache.predictions(texts, predict).unwrap();
            (found.iter().map(|prediction| prediction.answers[0].scores[0]).collect::<Vec<_>>(), scored)
        };
        assert_eq!(lengths(&["a", "bb", "a"]), (vec![1.0, 2.0, 1.0], 2));
        assert_eq!(lengths(&["ccc", "bb"]), (vec![3.0, 2.0], 3));
        let many: Vec<String> = (0..MOST_TEXTS).map(|n| n.to_string()).collect();
        lengths(&many.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(lengths(&["a"]), (vec![1.0], MOST_TEXTS + 4));
    }
}
