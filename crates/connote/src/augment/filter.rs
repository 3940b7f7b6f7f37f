//! Drops the paraphrases that would teach nothing, or the wrong thing.

use std::collections::HashSet;

use super::{Dropped, Paraphrase};
use crate::sentence_vectors::SentenceVectors;
use crate::text::{duplicate_key, is_foreign};
use crate::{GAP, Model, ModelFiles, Result};

/// On a scale from surely negative, -1, to surely positive, 1.
const MOST_POLARITY_SHIFT: f32 = 1.0;
const CHUNK: usize = 512;

pub(super) struct Filter {
    sentences: SentenceVectors,
    /// Sentence vectors barely tell "lucky to survive" from "forced to survive". The built-in model does.
    feelings: Model,
    least_similarity: f32,
}

struct Meaning {
    vector: Vec<f32>,
    polarity: f32,
    is_foreign: bool,
    gaps: usize,
}

impl Filter {
    pub fn new(least_similarity: f32) -> Result<Self> {
        let sentences = SentenceVectors::new(&ModelFiles::encoder(ModelFiles::SENTENCE_MODEL)?)?;
        Ok(Self { sentences, feelings: Model::load("fast")?.for_any_language(), least_similarity })
    }

    /// `by_pivot` has a paraphrase of each text for each pivot. Of equal ones, the earliest pivot's stays.
    pub fn apply(&self, texts: &[&str], by_pivot: &mut [Vec<Paraphrase>]) -> Result<()> {
        let key = |text: &str| duplicate_key(text).replace(|c: char| c.is_ascii_punctuation(), "");
        for start in (0..texts.len()).step_by(CHUNK) {
            let rows = (start..texts.len().min(start + CHUNK)).filter(|&row| by_pivot.iter().any(|it| it[row].is_ok()));
            let rows: Vec<usize> = rows.collect();
            let originals = self.meanings(&rows.iter().map(|&row| texts[row]).collect::<Vec<_>>())?;
            let mut seen: HashSet<(usize, String)> = rows.iter().map(|&row| (row, key(texts[row]))).collect();
            for paraphrases in by_pivot.iter_mut() {
                let candidates: Vec<&str> =
                    rows.iter().map(|&row| paraphrases[row].as_deref().unwrap_or_default()).collect();
                for ((&row, original), meaning) in rows.iter().zip(&originals).zip(self.meanings(&candidates)?) {
                    let Ok(text) = &paraphrases[row] else { continue };
                    let fault = if seen.insert((row, key(text))) {
                        self.fault(original, &meaning)
                    } else {
                        Some(Dropped::Duplicate)
                    };
                    if let Some(fault) = fault {
                        paraphrases[row] = Err(fault);
                    }
                }
            }
        }
        Ok(())
    }

    fn fault(&self, original: &Meaning, paraphrase: &Meaning) -> Option<Dropped> {
        if paraphrase.is_foreign && !original.is_foreign {
            return Some(Dropped::WrongLanguage);
        }
        let similarity: f32 = original.vector.iter().zip(&paraphrase.vector).map(|(a, b)| a * b).sum();
        let is_far = similarity < self.least_similarity
            || (original.polarity - paraphrase.polarity).abs() > MOST_POLARITY_SHIFT
            || original.gaps != paraphrase.gaps;
        is_far.then_some(Dropped::FarInMeaning)
    }

    fn meanings(&self, texts: &[&str]) -> Result<Vec<Meaning>> {
        let mut meanings = Vec::new();
        for ((text, vector), prediction) in
            texts.iter().zip(self.sentences.of(texts)?).zip(self.feelings.predict(texts)?)
        {
            let heads = self.feelings.heads().iter().zip(&prediction.answers);
            let scores = heads.flat_map(|(head, answer)| head.labels.iter().zip(&answer.scores));
            let polarity =
                scores.map(|(label, p)| p * (f32::from(label == "positive") - f32::from(label == "negative"))).sum();
            let is_foreign = is_foreign(text, self.feelings.reader.vocabulary())?;
            meanings.push(Meaning { vector, polarity, is_foreign, gaps: text.matches(GAP).count() });
        }
        Ok(meanings)
    }
}
