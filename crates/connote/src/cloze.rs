//! Label words: what could fill a template's gap for each label, and the language model's vectors for them.

use candle_core::Tensor;

use crate::Result;
use crate::encoder::Weight;
use crate::text::Vocabulary;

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
