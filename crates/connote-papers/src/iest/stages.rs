//! The stages that lead to the ensemble: word vectors, language models, the other models, and their features.

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use connote::amobee::{Extractor, Source};
use connote::embed::Corpus;
use connote::lm::{self, Lexicon, Scorer};
use connote::train::{Dataset, Options, Progress, Recipe, train};
use connote::{Device, ModelFiles, Precision};
use connote_tables::{ReadOptions, Table};

use super::Plan;
use super::data::{Data, Labelled, Tweet};
use crate::results::Results;
use crate::{Error, Notes, Result};

/// Texts whose features are kept in one file: a minute or two of the slowest model's work.
const CHUNK: usize = 1024;
const DECODER_CHUNK: usize = 64;

/// A tweet, and the word for its gap.
pub(super) type Filled = (String, Option<String>);

pub(super) struct Stages<'a> {
    pub plan: &'a Plan,
    pub data: &'a Data,
    /// Files of further text.
    pub corpus: &'a [PathBuf],
    pub results: &'a Results<'a>,
    pub notes: Notes<'a>,
}

impl Stages<'_> {
    /// Tells of a training run at every tenth of its steps.
    pub fn progress(&self, name: &str) -> impl FnMut(Progress) {
        let mut all = 0;
        move |progress| match progress {
            Progress::Started { steps, .. } => all = steps,
            Progress::Step { step, loss, .. } if step % all.div_ceil(10) == 0 => {
                (self.notes)(&format!("{name}: step {step} of {all}, loss {loss:.3}"))
            }
            _ => {}
        }
    }

    /// The folder of the model that `make` trains from `inputs`.
    fn model(
        &self,
        name: &str,
        inputs: &impl Debug,
        make: impl FnOnce(&Options) -> Result<ModelFiles>,
    ) -> Result<String> {
        self.results.made(&(name, inputs), "model", |folder, checkpoint| {
            (self.notes)(&format!("training {name}"));
            Ok(make(&Options { checkpoint: Some(checkpoint.to_owned()), ..Options::default() })?.save(folder, true)?)
        })
    }

    pub fn classifier(&self, name: &str, set: &Labelled, recipe: &Recipe, seed: u64) -> Result<String> {
        self.model(name, &(set, recipe, seed), |options| {
            let options = Options { seed, ..options.clone() };
            Ok(train(&Dataset::new(&set.heads, set.rows.clone())?, recipe, &options, &mut self.progress(name))?.files)
        })
    }

    /// What tells one corpus from another.
    fn corpus_key(&self) -> impl Debug {
        (
            self.data.corpus(),
            Vec::from_iter(self.corpus.iter().map(|path| (path, path.metadata().map(|it| it.len()).ok()))),
        )
    }

    fn read_corpus(&self, mut add: impl FnMut(Vec<String>) -> Result<()>) -> Result<()> {
        add(self.data.corpus().into_iter().map(String::from).collect())?;
        for path in self.corpus {
            let table = Table::open(path, &ReadOptions::default())?;
            let field = table.text_field(None)?;
            let mut readable = table.filter(|row| !row.as_ref().is_ok_and(|row| row.problem.is_some()));
            let mut next =
                || readable.by_ref().take(8192).map(|row| Ok(field.text(&mut row?))).collect::<Result<Vec<_>>>();
            std::iter::from_fn(|| next().map(|texts| Some(texts).filter(|it| !it.is_empty())).transpose())
                .try_for_each(|texts| add(texts?))?;
        }
        Ok(())
    }

    /// The path of a word2vec file.
    pub fn word_vectors(&self) -> Result<String> {
        self.results.made(&(self.corpus_key(), &self.plan.embedding), "bin", |path, _| {
            (self.notes)("training word vectors");
            let mut corpus = Corpus::new(false)?;
            self.read_corpus(|texts| Ok(corpus.add(&texts)?))?;
            let embeddings = corpus.embed(&self.plan.embedding, &|_| {})?;
            std::fs::File::create(path).and_then(|file| embeddings.write(file, path)).map_err(Error::write(path))
        })
    }

    pub fn decoder(&self) -> Result<String> {
        let pretrain = |options: &Options| {
            let mut rows = Vec::new();
            self.read_corpus(|texts| {
                rows.extend(texts.into_iter().map(|text| (text.replace(connote::GAP, ""), None)));
                Ok(())
            })?;
            Ok(lm::train(&rows, &Lexicon::default(), &self.plan.pretraining, options, &mut self.progress("LM1"))?)
        };
        self.plan
            .decoder
            .clone()
            .map_or_else(|| self.model("LM1", &(self.corpus_key(), &self.plan.pretraining), pretrain), Ok)
    }

    /// Each tweet with the likeliest word for its label, where `base` has not scored all the words already.
    pub fn filled(&self, base: &str, tweets: &[Tweet]) -> Result<Vec<Filled>> {
        self.results.stage(&("fillings", stage_name(base), tweets), |_| {
            let lexicon = Lexicon::default();
            let rows = Vec::from_iter(tweets.iter().map(|it| (it.text.clone(), lexicon.labels()[it.label].clone())));
            let scorer = Scorer::open(base, lexicon, Precision::Int8, &Device::default())?;
            Ok(scorer.fill(&rows, Some(&self.results.path("stages/fillings")?), &mut |_| {})?)
        })
    }

    /// LM2: `base` tuned on tweets with their gaps filled.
    pub fn tuned(&self, name: &str, base: &str, filled: &[Filled]) -> Result<String> {
        self.model(name, &(stage_name(base), filled, &self.plan.tuning), |options| {
            let recipe = Recipe { base: base.to_owned(), ..self.plan.tuning.clone() };
            Ok(lm::train(filled, &Lexicon::default(), &recipe, options, &mut self.progress(name))?)
        })
    }

    /// What the model `name` says of each tweet.
    pub fn features(&self, source: Source, name: &str, is_decoder: bool, tweets: &[&Tweet]) -> Result<Vec<Vec<f32>>> {
        let (mut extractor, mut features) = (None, Vec::new());
        for chunk in tweets.chunks(if is_decoder { DECODER_CHUNK } else { CHUNK }) {
            let texts: Vec<&str> = chunk.iter().map(|tweet| &*tweet.text).collect();
            let path = self.results.made(&(source, stage_name(name), &texts), "f32", |path, _| {
                (self.notes)(&format!("features from {source:?}: {} of {}", features.len(), tweets.len()));
                let loaded = extractor
                    .take()
                    .map_or_else(|| Ok::<_, Error>(Extractor::new(source, &open(source, name)?)?), Ok)?;
                let bytes: Vec<u8> = extractor
                    .insert(loaded)
                    .of(&texts)?
                    .iter()
                    .flatten()
                    .flat_map(|value| value.to_le_bytes())
                    .collect();
                std::fs::write(path, bytes).map_err(Error::write(path))
            })?;
            let values: Vec<f32> =
                crate::results::read(&path)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
            features.extend(values.chunks(values.len() / texts.len()).map(<[f32]>::to_vec));
        }
        Ok(features)
    }
}

pub(super) fn open(source: Source, name: &str) -> Result<ModelFiles> {
    Ok(match source {
        Source::Lm1 | Source::Lm2 => lm::open(name, &Lexicon::default(), Precision::Int8)?,
        Source::Sentences => ModelFiles::encoder(name)?,
        _ => ModelFiles::open(name, Precision::Int8)?,
    })
}

/// Without the folder of results, which may be moved.
pub(super) fn stage_name(name: &str) -> &str {
    let own = Path::new(name).file_name().and_then(|name| name.to_str());
    own.filter(|_| Path::new(name).parent().is_some_and(|folder| folder.ends_with("stages"))).unwrap_or(name)
}
