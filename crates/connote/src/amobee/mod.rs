//! The Amobee system of Rozental, Fleischer and Kelrich (2018): its features (section 5), its ensembles (section 6), and
//! the vote over them as one saved model.

mod ensembles;
mod features;
mod training;

use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};

use crate::encoder::{Sequence, Weights};
use crate::lm::Lexicon;
use crate::model::{Ensemble, Manifest};
use crate::network::{Dropout, Frozen, Texts};
use crate::{Error, Head, HeadKind, ModelFiles, Result, WordVectors};
use ensembles::Ensembles;

pub use ensembles::Level;
pub use features::{Extractor, Features, Source, lm_scores};
pub use training::{Member, Row, Sizes};

/// How many networks a saved system has. Their sizes are those of their weights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Shape {
    members: usize,
    e1s: usize,
    e2s: usize,
}

fn head() -> Head {
    Head::new("emotion", HeadKind::SingleLabel, Lexicon::default().labels().to_vec())
}

impl ModelFiles {
    /// The soft vote over every E2 of `members`. `sources` are in the order of [`Source::ALL`].
    pub fn amobee(words: &WordVectors, sizes: &Sizes, members: Vec<Member>, sources: Vec<Self>) -> Result<Self> {
        let shape = Shape { members: members.len(), e1s: sizes.e1s, e2s: sizes.e2s };
        let mut weights = words.saved.clone();
        for (index, member) in members.into_iter().enumerate() {
            weights.0.extend(member.0.0.into_iter().map(|(name, weight)| (format!("members.{index}.{name}"), weight)));
        }
        let manifest = Manifest::new(words.base.clone(), words.config, training::reading(words)?, vec![head()]);
        let manifest = Manifest { ensemble: Some(Ensemble::Amobee(shape)), ..manifest };
        Ok(Self { members: sources, ..Self::new(manifest, weights, words.tokenizer.clone()) })
    }
}

/// A saved system, ready to predict.
pub(crate) struct System {
    words: Frozen,
    extractors: Vec<Extractor>,
    members: Vec<Ensembles>,
}

impl System {
    pub fn new(files: &ModelFiles, shape: Shape) -> Result<Self> {
        if files.members.len() != Source::ALL.len() || shape.members == 0 || files.manifest.heads != [head()] {
            return Err(Error::compute("its members or its labels are not an Amobee system's"));
        }
        let member = |index: usize| {
            let prefix = format!("members.{index}.");
            let own = files
                .weights
                .0
                .iter()
                .filter_map(|(name, it)| Some((name.strip_prefix(&prefix)?.to_owned(), it.clone())));
            Ensembles::new(&Weights(own.collect()), shape.e1s, shape.e2s)
        };
        let extractors =
            Source::ALL.into_iter().zip(&files.members).map(|(source, files)| Extractor::new(source, files));
        Ok(Self {
            words: Frozen::new(files.manifest.encoder, &files.weights, &files.device, 0)?,
            extractors: extractors.collect::<Result<_>>()?,
            members: (0..shape.members).map(member).collect::<Result<_>>()?,
        })
    }

    /// The log of the E2s' mean probabilities.
    pub fn forward(&self, sequences: &[&Sequence]) -> Result<Tensor> {
        let texts: Vec<&str> = sequences.iter().flat_map(|sequence| &sequence.texts).map(String::as_str).collect();
        let mut features = vec![Features::default(); texts.len()];
        for (source, extractor) in self.extractors.iter().enumerate() {
            features.iter_mut().zip(extractor.of(&texts)?).for_each(|(features, found)| features[source] = found);
        }
        let inputs = features::tensors(texts.iter().copied().zip(&features))?;
        let (words, mut votes) = (Texts::new(&self.words, sequences, true)?, Vec::new());
        for member in &self.members {
            let outputs = member.forward(&words, &inputs, &Dropout::none())?.into_iter();
            votes.extend(outputs.filter(|(level, _)| *level == Level::E2).map(|(_, scores)| probabilities(&scores)));
        }
        let mean = Tensor::stack(&votes.into_iter().collect::<Result<Vec<_>>>()?, 0)?.mean(0)?;
        Ok((mean + 1e-30)?.log()?)
    }
}

fn probabilities(scores: &Tensor) -> Result<Tensor> {
    let head = head();
    Ok(Tensor::new(scores.to_vec2::<f32>()?.iter().map(|row| head.scores(row)).collect::<Vec<_>>(), &Device::Cpu)?)
}
