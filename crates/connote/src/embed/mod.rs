//! Word vectors from a corpus, as in section 3 of Rozental, Fleischer and Kelrich (2018): word2vec and fastText.

mod corpus;
mod files;
mod near_duplicates;
mod training;
mod words;

use serde::Deserialize;

use crate::{Error, Result};

pub use corpus::{Corpus, Counts};
pub(crate) use words::tokenizer_json;

/// Stands for every word outside the vocabulary.
pub const RARE: &str = "<rare>";

/// The defaults are gensim's, apart from the vocabulary's cap and the dimensions, which are the paper's.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub dimensions: usize,
    /// fastText: a word is also its runs of three to six characters.
    pub subwords: bool,
    /// If not, a word is predicted from the mean of its neighbours (CBOW).
    pub skip_gram: bool,
    pub window: usize,
    pub negatives: usize,
    pub epochs: usize,
    /// The most words, the rare-word token included.
    pub vocabulary: usize,
    pub min_count: u64,
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dimensions: 300,
            subwords: false,
            skip_gram: false,
            window: 5,
            negatives: 5,
            epochs: 5,
            vocabulary: 300_000,
            min_count: 5,
            seed: 0,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let limits = [
            ("dimensions", self.dimensions, 1..=4096),
            ("window", self.window, 1..=100),
            ("negatives", self.negatives, 1..=100),
            ("epochs", self.epochs, 1..=1000),
            ("vocabulary", self.vocabulary, 2..=10_000_000),
        ];
        let broken = limits.into_iter().find(|(_, value, range)| !range.contains(value));
        broken.map_or(Ok(()), |(name, _, range)| {
            Err(Error::Data(format!("{name} must be from {} to {}", range.start(), range.end())))
        })
    }
}

/// Words, the commonest first, and their vectors.
#[derive(Debug, PartialEq)]
pub struct Embeddings {
    pub words: Vec<String>,
    /// `[words, dimensions]`
    pub vectors: Vec<f32>,
}
