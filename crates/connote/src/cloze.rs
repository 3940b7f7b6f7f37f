//! Label words: what could fill a template's gap for each label, and the language model's vectors for them.

use candle_core::Tensor;

use crate::encoder::{WORDS, Weight, Weights};
use crate::pretrained::Checkpoint;
use crate::text::Vocabulary;
use crate::{Error, Result};

/// `MONEY_ISSUE` becomes `money issue`.
pub(crate) fn as_words(name: &str) -> String {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}

/// `[1, width]`: the mean of the vectors of a word's tokens, if it has any.
pub(crate) fn word_vector(word: &str, table: &Weight, vocabulary: &Vocabulary) -> Result<Option<Tensor>> {
    let ids = vocabulary.ids(format!(" {word}").trim_end())?;
    (!ids.is_empty()).then(|| Ok(table.rows(&ids)?.mean_keepdim(0)?)).transpose()
}

/// Makes the first head score each of `words` as the language model does: by the mean of its tokens' scores.
pub(crate) fn start_as_words(
    weights: &mut Weights,
    checkpoint: &Checkpoint,
    vocabulary: &Vocabulary,
    words: &[String],
) -> Result<()> {
    let rows = |table: &Weight| {
        let row = |word: &String| {
            word_vector(word, table, vocabulary)?.ok_or_else(|| Error::Data(format!("{word:?} is not a word")))
        };
        Ok::<_, Error>(Tensor::cat(&words.iter().map(row).collect::<Result<Vec<_>>>()?, 0)?)
    };
    weights.insert("heads.0.weight", rows(weights.get(WORDS)?)?);
    weights.insert("heads.0.bias", rows(&checkpoint.word_biases()?.unsqueeze(1)?.into())?.squeeze(1)?);
    Ok(())
}
