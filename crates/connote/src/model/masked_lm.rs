//! An untuned masked language model, with a head that scores words for a gap.

use super::folder::sha256;
use super::{Manifest, ModelFiles, Precision};
use crate::cloze::start_as_words;
use crate::encoder::{POSITIONS, Weights, add_smoothing, quantize};
use crate::pretrained::{Checkpoint, Top};
use crate::text::{Reader, Reading, Vocabulary};
use crate::{Error, Head, Result};

/// Model-written texts on unrelated subjects.
pub(super) const REFERENCE: &str = include_str!("reference.txt");
/// How many of them the int8 smoothing is measured on.
const SMOOTHING_TEXTS: usize = 12;
pub(crate) const WINDOW: usize = 256;

impl ModelFiles {
    /// `head` has a row for each of `words`, which scores the mean of its tokens' scores.
    pub(crate) fn masked_lm(base: &str, head: Head, words: &[String], precision: Precision) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(base, None, Top::Nothing)?;
        if !checkpoint.has_masked_lm()? {
            let reason = "it cannot fill gaps, and this needs a masked language model".into();
            return Err(Error::Unsupported { model: base.to_owned(), reason });
        }
        let reading = |vocabulary: &Vocabulary, weights: &Weights| {
            Reading::normalized(vocabulary, WINDOW.min(weights.float(POSITIONS)?.dim(0)?))
        };
        let heads = vec![head];
        let round = |encoder, weights: &mut Weights, vocabulary| {
            let reading = reading(&vocabulary, weights)?;
            let reader = Reader::new(vocabulary, reading, &heads).map_err(|e| Error::Data(e.to_string()))?;
            let sample = REFERENCE.lines().take(SMOOTHING_TEXTS).map(|text| reader.sequences(text));
            add_smoothing(encoder, weights, &sample.collect::<Result<Vec<_>>>()?.concat())?;
            quantize(encoder, weights)
        };
        let (encoder, mut weights, tokenizer) =
            checkpoint.load_in(precision, Top::MaskedLm, (&heads[0].name, &heads[0].template), round)?;
        let vocabulary = Vocabulary::from_json(&tokenizer)?;
        start_as_words(&mut weights, &checkpoint, &vocabulary, words)?;
        let mut manifest = Manifest::new(checkpoint.base, encoder, reading(&vocabulary, &weights)?, heads);
        // There are no files to hash yet, and the model's own hash must change with its words.
        manifest.sha256.insert("words".into(), sha256((words.join("\n") + REFERENCE).as_bytes()));
        Ok(Self { vocabulary: Some(vocabulary), ..Self::new(manifest, weights, tokenizer) })
    }
}
