//! A model ready to predict, and the files that it is kept in.

mod files;
mod folder;
mod manifest;
mod messages;
mod network;
mod readout;

use rayon::prelude::*;

use crate::encoder::{Sequence, Weights};
use crate::heads::{WindowOutput, output_range};
use crate::text::{Reader, Vocabulary};
use crate::{Answer, Error, Head, MAX_CHARACTERS, Result, Token, is_blank};

pub use files::{ModelFiles, Precision};
pub use folder::check_destination;
pub(crate) use manifest::Manifest;
pub(crate) use messages::{MESSAGES, MOST_STEPS};
pub(crate) use network::Network;

/// Whether a text has predictions, or why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Ok,
    Empty,
    TooLong,
    /// For callers whose row could not be parsed. A model never gives it.
    Unreadable,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Empty => "empty",
            Self::TooLong => "too_long",
            Self::Unreadable => "unreadable",
        }
    }

    pub(crate) fn of(text: &str) -> Self {
        if text.len() > MAX_CHARACTERS && text.chars().nth(MAX_CHARACTERS).is_some() {
            Self::TooLong
        } else if is_blank(text) {
            Self::Empty
        } else {
            Self::Ok
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    pub status: Status,
    /// One for each head if the status is `Ok`, and otherwise none.
    pub answers: Vec<Answer>,
}

/// It never changes, so threads can share it. Work runs on the current rayon pool.
pub struct Model {
    pub(crate) heads: Vec<Head>,
    pub(crate) reader: Reader,
    pub(crate) network: Network,
}

/// A text's raw outputs, all heads side by side, for each of its windows.
pub(crate) struct Outputs(Vec<(usize, Vec<f32>)>);

impl Model {
    /// Loads `fast`, a model folder, or a classifier from the model hub.
    pub fn load(name: &str) -> Result<Self> {
        Self::load_with(name, Precision::Int8)
    }

    pub fn load_with(name: &str, precision: Precision) -> Result<Self> {
        let files = ModelFiles::open(name, precision)?;
        let model = Self::new(&files.manifest, &files.weights, &files.tokenizer);
        // Tensors that do not fit together show it on any text, so it is found out here and not in the middle of a job.
        model.and_then(|model| model.predict(&["a"]).map(|_| model)).map_err(|error| error.in_model(name))
    }

    pub(crate) fn new(manifest: &Manifest, weights: &Weights, tokenizer: &[u8]) -> Result<Self> {
        let (vocabulary, network) =
            rayon::join(|| Vocabulary::from_json(tokenizer), || Network::new(manifest, weights));
        let reader = Reader::new(vocabulary?, manifest.reading, &manifest.heads)?;
        Ok(Self { heads: manifest.heads.clone(), reader, network: network? })
    }

    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// The tokens that the model reads for `text`, each with the part of `text` that it stands for.
    pub fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        self.reader.tokens(text)
    }

    /// One prediction for each text, in order. None depends on the other texts or on the number of threads.
    pub fn predict(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Prediction>> {
        let read = |text: &str| match Status::of(text) {
            Status::Ok => Ok((Status::Ok, self.reader.sequences(text)?)),
            refused => Ok((refused, Vec::new())),
        };
        let (statuses, windows): (Vec<Status>, Vec<Vec<Sequence>>) =
            texts.par_iter().map(|text| read(text.as_ref())).collect::<Result<_>>()?;
        let outputs = self.outputs(&windows.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let predictions = statuses.into_iter().zip(outputs).map(|(status, outputs)| {
            let heads = if status == Status::Ok { 0..self.heads.len() } else { 0..0 };
            Prediction { status, answers: heads.map(|head| outputs.answer(&self.heads, head)).collect() }
        });
        Ok(predictions.collect())
    }

    /// Runs the network over each text's windows.
    pub(crate) fn outputs(&self, texts: &[&[Sequence]]) -> Result<Vec<Outputs>> {
        let rows = self.network.run(&texts.iter().copied().flatten().collect::<Vec<_>>())?;
        if !rows.iter().flatten().all(|output| output.is_finite()) {
            return Err(Error::compute("the model gave a score that is not a number: its weights are damaged"));
        }
        let mut rows = rows.into_iter();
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
