//! Language models as classifiers, as in section 4 of Rozental, Fleischer and Kelrich (2018): which word fills the gap?

mod decoder;
mod import;
mod lexicon;
mod paths;
mod text_decoder;
mod training;

use std::borrow::Cow;
use std::path::Path;

use rayon::prelude::*;

use crate::cache::Cache;
use crate::model::MANIFEST;
use crate::train::Progress;
use crate::{Device, Error, GAP, Head, HeadKind, Model, ModelFiles, Precision, Result, Status};
use text_decoder::{TextDecoder, for_scoring};

pub(crate) use decoder::DecoderConfig;
pub use lexicon::{Lexicon, Scores};
pub use training::{Sizes, train};

/// What follows a text that has no gap of its own.
const PROMPT: [&str; 2] = ["I felt ", "."];

/// A decoder or a masked language model, and the words that it chooses among.
pub struct Scorer {
    pub lexicon: Lexicon,
    kind: Kind,
    hash: String,
}

enum Kind {
    Decoder(Box<TextDecoder>),
    /// A model whose labels are words, and the label of each of the lexicon's.
    Masked(Box<Model>, Vec<usize>),
}

/// A text, and the words of the lexicon that are wanted for it.
type Asked<'a> = (&'a str, &'a [usize]);

/// Opens a GPT-2 or Llama decoder, a masked language model, or a folder that [`train`] wrote.
pub fn open(name: &str, lexicon: &Lexicon, precision: Precision) -> Result<ModelFiles> {
    open_by(import::import, name, lexicon, precision)
}

/// Brings in a checkpoint if it is a decoder.
type Import = fn(&str) -> Result<Option<ModelFiles>>;

fn open_by(import: Import, name: &str, lexicon: &Lexicon, precision: Precision) -> Result<ModelFiles> {
    if ["fast", "best"].contains(&name) && !Path::new(name).exists() {
        return Err(Error::Unsupported { model: name.to_owned(), reason: "it is not a language model".into() });
    }
    let files = || match decoder_files(name, import)? {
        Some(files) => Ok(files),
        None if Path::new(name).join(MANIFEST).exists() => ModelFiles::open(name, precision),
        None => ModelFiles::masked_lm(name, word_head(lexicon), lexicon.words(), precision),
    };
    files().map_err(|error| error.in_model(name))
}

/// If `name` is a decoder.
fn decoder_files(name: &str, import: Import) -> Result<Option<ModelFiles>> {
    if Path::new(name).join(MANIFEST).exists() {
        return Ok(Some(ModelFiles::read(name.as_ref())?).filter(|files| files.manifest.decoder.is_some()));
    }
    import(name)
}

/// A masked model's head has a label for each word.
fn word_head(lexicon: &Lexicon) -> Head {
    let template = Some(PROMPT.join(crate::text::TEMPLATE_GAP));
    Head { template, ..Head::new("word", HeadKind::SingleLabel, lexicon.words().to_vec()) }
}

/// `text` with `word` in its gap, which it is given if it has none.
pub(crate) fn filled(text: &str, word: &str) -> String {
    let text =
        if text.contains(GAP) { Cow::from(text) } else { format!("{} {}", text.trim_end(), PROMPT.join(GAP)).into() };
    text.replace(GAP, word)
}

impl Scorer {
    /// As [`open`] and then [`new`](Self::new), but a hub decoder is rounded only on its first use.
    pub fn open(name: &str, lexicon: Lexicon, precision: Precision, device: &Device) -> Result<Self> {
        let import: Import = if precision == Precision::Int8 { import::import_rounded } else { import::import };
        Self::new(&open_by(import, name, &lexicon, precision)?.on(device), lexicon, precision)
    }

    pub fn new(files: &ModelFiles, lexicon: Lexicon, precision: Precision) -> Result<Self> {
        let kind = if files.manifest.decoder.is_some() {
            Kind::Decoder(Box::new(TextDecoder::new(files, &for_scoring(files, precision)?, &files.device)?))
        } else {
            let model = Model::new(files)?;
            let label = |word: &String| {
                model.heads()[0].label(word).ok_or_else(|| {
                    Error::Data(format!("the model was not tuned with the word {word:?}. Use the lexicon that it was"))
                })
            };
            let labels = lexicon.words().iter().map(label).collect::<Result<_>>()?;
            Kind::Masked(Box::new(model), labels)
        };
        Ok(Self { hash: format!("{} {precision:?} {lexicon:?}", files.manifest.hash()), lexicon, kind })
    }

    /// Each text's scores, or why it has none.
    pub fn score(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Result<Scores, Status>>> {
        let all: Vec<usize> = (0..self.lexicon.words().len()).collect();
        let found = self.log_probabilities(&texts.iter().map(|text| (text.as_ref(), &all[..])).collect::<Vec<_>>())?;
        Ok(found.into_iter().map(|words| words.map(|words| self.lexicon.scores(&words))).collect())
    }

    /// A decoder's log-probability of each text as it stands, given its start token.
    pub fn sentences(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Result<f32, Status>>> {
        let Kind::Decoder(reading) = &self.kind else {
            return Err(Error::Data("a masked language model gives no probability for a whole text".into()));
        };
        let one = |text: &str| Ok(reading.score(text, || vec![text.to_owned()])?.map(|found| found[0]));
        texts.par_iter().map(|text| one(text.as_ref())).collect()
    }

    /// Each usable text with the likeliest of its label's words: what LM2 is tuned on. `cache` keeps the words.
    pub fn fill(
        &self,
        rows: &[(String, String)],
        cache: Option<&Path>,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Vec<(String, Option<String>)>> {
        let line = |(text, label): &(String, String)| Ok(format!("{} {text}", self.lexicon.label(label)?));
        let lines = rows.iter().map(line).collect::<Result<Vec<_>>>()?;
        let words: Vec<Vec<usize>> =
            (0..self.lexicon.labels().len()).map(|label| self.lexicon.words_of(label).collect()).collect();
        let best = |lines: &[&str]| {
            let asked = lines.iter().filter_map(|line| {
                line.split_once(' ').and_then(|(label, text)| Some((text, &words[label.parse::<usize>().ok()?][..])))
            });
            let asked: Vec<_> = asked.collect();
            let best = |((_, words), found): (&Asked, Result<Vec<f32>, Status>)| {
                Some(self.lexicon.words()[words[crate::best(&found.ok()?).0]].clone())
            };
            Ok(asked.iter().zip(self.log_probabilities(&asked)?).map(best).collect())
        };
        let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
        let found = Cache::open(cache, "filling")?
            .answers(&self.hash, &lines, best, |done| report(Progress::Taught { done, total: rows.len() }))?;
        Ok(rows.iter().map(|(text, _)| text.clone()).zip(found).filter(|(_, word)| word.is_some()).collect())
    }

    /// For each text, of the given words of the lexicon. A decoder's are those of the whole filled text, and a masked
    /// model's those of the word among the lexicon's.
    fn log_probabilities(&self, asked: &[Asked]) -> Result<Vec<Result<Vec<f32>, Status>>> {
        match &self.kind {
            Kind::Decoder(reading) => {
                let versions = |text, words: &[usize]| -> Vec<String> {
                    words.iter().map(|&word| filled(text, &self.lexicon.words()[word])).collect()
                };
                asked
                    .par_iter()
                    .with_max_len(1)
                    .map(|&(text, words)| reading.score(text, || versions(text, words)))
                    .collect()
            }
            Kind::Masked(model, labels) => {
                let predictions = model.predict(&asked.iter().map(|(text, _)| *text).collect::<Vec<_>>())?;
                let of = |((_, words), prediction): (&Asked, crate::Prediction)| {
                    let scores = &prediction.answers.first().ok_or(prediction.status)?.scores;
                    Ok(words.iter().map(|&word| HeadKind::SingleLabel.output_for(scores[labels[word]])).collect())
                };
                Ok(asked.iter().zip(predictions).map(of).collect())
            }
        }
    }
}
