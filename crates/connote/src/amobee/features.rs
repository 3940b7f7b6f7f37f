//! Section 5: what other models say of a tweet.

use candle_core::{Device, Tensor};

use crate::lm::{Lexicon, Scorer, Scores, filled};
use crate::sentence_vectors::SentenceVectors;
use crate::{GAP, Model, ModelFiles, Precision, Result};

/// No vocabulary has it.
const UNKNOWN_WORD: &str = "xqzv";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Lm1,
    Lm2,
    /// SemEval-2018's eleven emotions.
    MultiLabel,
    /// Its four intensities.
    Intensity,
    /// A sentence vector with each emotion in the gap, and with an unknown word.
    Sentences,
    /// An emoji predictor's hidden state.
    Emoji,
}

/// One text's features from each source.
pub type Features = [Vec<f32>; Source::ALL.len()];

impl Source {
    pub const ALL: [Self; 6] = [Self::Lm1, Self::Lm2, Self::MultiLabel, Self::Intensity, Self::Sentences, Self::Emoji];
}

pub struct Extractor(Kind);

enum Kind {
    Lm(Scorer),
    Scores(Model),
    Sentences(SentenceVectors),
    States(Model),
}

impl Extractor {
    /// `files` is a language model, a sentence model or a classifier, as `source` needs.
    pub fn new(source: Source, files: &ModelFiles) -> Result<Self> {
        Ok(Self(match source {
            Source::Lm1 | Source::Lm2 => Kind::Lm(Scorer::new(files, Lexicon::default(), Precision::Int8)?),
            Source::MultiLabel | Source::Intensity => Kind::Scores(Model::new(files)?),
            Source::Sentences => Kind::Sentences(SentenceVectors::new(files)?),
            Source::Emoji => Kind::States(Model::new(files)?),
        }))
    }

    /// A language model's are its shifted log-probabilities, then its six probabilities, then the complexity.
    pub fn of(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        match &self.0 {
            Kind::Lm(scorer) => {
                let undecided = |_| scorer.lexicon.scores(&vec![0.0; scorer.lexicon.words().len()]);
                let flat =
                    |Scores { probabilities, complexity, shifted }| [shifted, probabilities, vec![complexity]].concat();
                Ok(scorer.score(texts)?.into_iter().map(|scores| flat(scores.unwrap_or_else(undecided))).collect())
            }
            Kind::Scores(model) => Ok(model
                .answers(texts)?
                .into_iter()
                .map(|answers| answers.into_iter().flat_map(|it| it.scores).collect())
                .collect()),
            Kind::Sentences(sentences) => {
                let words = [Lexicon::default().labels(), &[UNKNOWN_WORD.to_owned()]].concat();
                let versions: Vec<String> =
                    texts.iter().flat_map(|text| words.iter().map(|word| filled(text, word))).collect();
                let vectors = sentences.of(&versions.iter().map(String::as_str).collect::<Vec<_>>())?;
                Ok(vectors.chunks(words.len()).map(<[_]>::concat).collect())
            }
            Kind::States(model) => model.vectors(texts),
        }
    }
}

/// What a language model's features were made from.
pub fn lm_scores(features: &[f32]) -> Scores {
    let (shifted, rest) = features.split_at(features.len() - super::head().labels.len() - 1);
    let (probabilities, complexity) = rest.split_at(rest.len() - 1);
    Scores { probabilities: probabilities.to_vec(), complexity: complexity[0], shifted: shifted.to_vec() }
}

/// `[texts, width]` for each source, and then the bit that says whether the gap has a prefix, as in "un___".
pub(super) fn tensors<'a>(rows: impl Iterator<Item = (&'a str, &'a Features)> + Clone) -> Result<Vec<Tensor>> {
    let has_prefix = |text: &str| text.split_once(GAP).is_some_and(|(before, _)| before.ends_with(char::is_alphabetic));
    let source = |source: usize| {
        Tensor::new(rows.clone().map(|(_, features)| features[source].clone()).collect::<Vec<_>>(), &Device::Cpu)
    };
    let prefix =
        Tensor::new(rows.clone().map(|(text, _)| vec![f32::from(has_prefix(text))]).collect::<Vec<_>>(), &Device::Cpu);
    Ok((0..Source::ALL.len()).map(source).chain([prefix]).collect::<Result<_, _>>()?)
}
