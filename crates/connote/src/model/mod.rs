//! A model ready to predict, and the files that it is kept in.

mod ensemble;
mod explain;
mod files;
mod folder;
mod inspect;
mod manifest;
mod masked_lm;
mod own_labels;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::encoder::Sequence;
use crate::heads::{WindowOutput, output_range};
use crate::network::Network;
use crate::text::{ENGLISH, Reader, Vocabulary, is_foreign, says_nothing};
use crate::{Answer, Head, MAX_CHARACTERS, Result, Token};

pub(crate) use ensemble::Ensemble;
pub use explain::{Evidence, Word};
pub(crate) use files::SMOOTHING_SAMPLE;
pub use files::{ModelFiles, Precision};
pub use folder::check_destination;
pub(crate) use manifest::{MANIFEST, Manifest};
pub(crate) use masked_lm::WINDOW as MASKED_WINDOW;
pub use own_labels::OwnLabels;

/// Whether a text has predictions, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    Ok,
    Empty,
    UnsupportedLanguage,
    TooLong,
    /// For callers whose row could not be parsed. A model never gives it.
    Unreadable,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Empty => "empty",
            Self::UnsupportedLanguage => "unsupported_language",
            Self::TooLong => "too_long",
            Self::Unreadable => "unreadable",
        }
    }

    /// As far as it can be told without a model.
    pub fn of(text: &str) -> Self {
        if text.len() > MAX_CHARACTERS && text.chars().nth(MAX_CHARACTERS).is_some() {
            Self::TooLong
        } else if says_nothing(text) {
            Self::Empty
        } else {
            Self::Ok
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    pub status: Status,
    /// One for each head if the status is `Ok`, and otherwise none.
    pub answers: Vec<Answer>,
    /// From [`Model::explain`], the words behind each answer. Otherwise empty.
    pub evidence: Vec<Vec<Evidence>>,
}

impl Prediction {
    pub fn refused(status: Status) -> Self {
        Self { status, answers: Vec::new(), evidence: Vec::new() }
    }
}

/// It never changes, so threads can share it. Work runs on the current rayon pool.
pub struct Model {
    pub(crate) heads: Vec<Head>,
    pub(crate) reader: Reader,
    pub(crate) network: Network,
    /// Texts in other languages are refused, if there are any.
    pub(crate) languages: Vec<String>,
    hash: String,
    is_on_gpu: bool,
}

/// A text's raw outputs, all heads side by side, for each of its windows.
pub(crate) struct Outputs(Vec<(usize, Vec<f32>)>);

impl Model {
    /// Loads `fast`, `best`, a model folder, or a classifier from the model hub.
    pub fn load(name: &str) -> Result<Self> {
        Self::load_with(name, Precision::Int8)
    }

    pub fn load_with(name: &str, precision: Precision) -> Result<Self> {
        Self::from_files(&ModelFiles::open(name, precision)?, name)
    }

    /// `name` stands for the model in messages. Adapters without their base fetch it.
    pub fn from_files(files: &ModelFiles, name: &str) -> Result<Self> {
        files.manifest.check_is_classifier(name)?;
        let model = match files.manifest.includes_base {
            true => Self::new(files),
            false => files.clone().with_base(name, Precision::Int8).and_then(|files| Self::new(&files)),
        };
        // Tensors that do not fit together show it on any text, so it is found out here and not in the middle of a job.
        model.and_then(|model| model.predict(&["a"]).map(|_| model)).map_err(|error| error.in_model(name))
    }

    pub(crate) fn new(files: &ModelFiles) -> Result<Self> {
        let vocabulary = || files.vocabulary.clone().map_or_else(|| Vocabulary::from_json(&files.tokenizer), Ok);
        let (vocabulary, network) = rayon::join(vocabulary, || files.network());
        let manifest = &files.manifest;
        let reader = Reader::new(vocabulary?, manifest.reading, &manifest.heads)?;
        Ok(Self { is_on_gpu: files.device.is_gpu(), ..Self::from_parts(manifest, reader, network?) })
    }

    pub(crate) fn from_parts(manifest: &Manifest, reader: Reader, network: Network) -> Self {
        let Manifest { heads, languages, .. } = manifest.clone();
        Self { heads, reader, network, languages, hash: manifest.hash(), is_on_gpu: false }
    }

    /// Labels every text, where a model that records its languages would refuse others.
    pub fn for_any_language(self) -> Self {
        Self { languages: Vec::new(), ..self }
    }

    /// A SHA-256 that changes with the weights, the tokenizer or the heads.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// If so, it makes one pass at a time, however many threads call it.
    pub fn is_on_gpu(&self) -> bool {
        self.is_on_gpu
    }

    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// The tokens that the model reads for `text`, each with the part of `text` that it stands for.
    pub fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        self.reader.tokens(text)
    }

    /// One prediction for each text, in order. On a CPU, none depends on the other texts or the number of threads.
    pub fn predict(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Prediction>> {
        let (statuses, windows) = self.read(texts, Reader::sequences)?;
        let outputs = self.outputs(&windows.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        Ok(statuses.into_iter().zip(outputs).map(|(status, outputs)| self.prediction(status, &outputs)).collect())
    }

    /// What the heads see of each text's first window. Texts that are alike to the model have vectors that are near.
    pub fn vectors(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<f32>>> {
        let first = texts.par_iter().map(|text| Ok(self.reader.sequences(text.as_ref())?.swap_remove(0)));
        self.network.vectors(&first.collect::<Result<Vec<_>>>()?.iter().collect::<Vec<_>>())
    }

    /// Each text's answers, with none refused.
    pub(crate) fn answers(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Vec<Answer>>> {
        let windows = texts.par_iter().map(|text| self.reader.sequences(text.as_ref())).collect::<Result<Vec<_>>>()?;
        let outputs = self.outputs(&windows.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        Ok(outputs.iter().map(|outputs| self.prediction(Status::Ok, outputs).answers).collect())
    }

    /// Each text's status, and its windows if that is `Ok`.
    fn read<T: Send>(
        &self,
        texts: &[impl AsRef<str> + Sync],
        windows: fn(&Reader, &str) -> Result<Vec<T>>,
    ) -> Result<(Vec<Status>, Vec<Vec<T>>)> {
        let read = |text: &str| match Status::of(text) {
            Status::Ok if self.languages == [ENGLISH] && is_foreign(text, self.reader.vocabulary())? => {
                Ok((Status::UnsupportedLanguage, Vec::new()))
            }
            Status::Ok => Ok((Status::Ok, windows(&self.reader, text)?)),
            refused => Ok((refused, Vec::new())),
        };
        texts.par_iter().map(|text| read(text.as_ref())).collect()
    }

    fn prediction(&self, status: Status, outputs: &Outputs) -> Prediction {
        let heads = if status == Status::Ok { 0..self.heads.len() } else { 0..0 };
        let answers = heads.map(|head| outputs.answer(&self.heads, head)).collect();
        Prediction { status, answers, evidence: Vec::new() }
    }

    /// Runs the network over each text's windows.
    pub(crate) fn outputs(&self, texts: &[&[Sequence]]) -> Result<Vec<Outputs>> {
        let mut rows = self.network.run(&texts.iter().copied().flatten().collect::<Vec<_>>())?.into_iter();
        Ok(texts
            .iter()
            .map(|windows| Outputs(windows.iter().map(|window| window.ids.len()).zip(&mut rows).collect()))
            .collect())
    }
}

impl Outputs {
    pub fn answer(&self, heads: &[Head], head: usize) -> Answer {
        let columns = output_range(heads, head);
        let windows =
            self.0.iter().map(|(tokens, row)| WindowOutput { outputs: &row[columns.clone()], tokens: *tokens });
        heads[head].answer(&windows.collect::<Vec<_>>())
    }
}
