//! Trains a system once for each seed, and keeps what it says of the test set.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use connote::train::{Dataset, Options, Recipe, train};
use connote::{Annotation, HeadKind, LabelledText, Model, Prediction, Verdict, WordVectors};
use serde::{Deserialize, Serialize};

use super::data::{Corpus, HEADS, LABELS, Labels, Sentence, index, plain};
use super::figure;
use crate::results::Results;
use crate::{Notes, Result};

pub(super) struct System {
    /// Also names its files.
    pub name: String,
    pub recipe: Recipe,
    /// By training text.
    pub paraphrases: BTreeMap<String, Vec<String>>,
    pub seeds: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Run {
    /// The name of its model's folder among the stages.
    pub model: String,
    /// The mean of the heads' macro-F1 on the held-out tenth, if there is one.
    pub dev_score: Option<f64>,
    pub predicted: Vec<Labels>,
    /// A pipeline's labels when its polarity head is told the true event. Otherwise empty.
    pub oracle: Vec<Labels>,
    /// A BiLSTM's attention over the words of Figure 2's sentence.
    pub attention: Vec<(String, f32)>,
}

pub(super) struct Runner<'a> {
    pub corpus: &'a Corpus,
    pub words: WordVectors,
    pub results: &'a Results<'a>,
    pub notes: Notes<'a>,
}

impl Runner<'_> {
    /// Each system's runs, by seed.
    pub fn run<const N: usize>(&self, systems: [System; N]) -> Result<[Vec<Run>; N]> {
        let mut all = Vec::new();
        for system in &systems {
            // The first run has every core, for the word vectors that the others then share. After it a core each is
            // faster, but a large model's runs would not fit in memory together.
            let alone = if system.recipe.bilstm.is_some() { system.seeds.min(1) } else { system.seeds };
            let mut runs =
                (0..alone).map(|seed| Ok((seed, self.run_once(system, seed)?))).collect::<Result<Vec<_>>>()?;
            let seeds = Mutex::new(alone..system.seeds);
            let next = || seeds.lock().expect("no holder panics").next();
            let work = || {
                std::iter::from_fn(next)
                    .map(|seed| Ok((seed, self.run_once(system, seed)?)))
                    .collect::<Result<Vec<_>>>()
            };
            for found in rayon::broadcast(|_| work()) {
                runs.extend(found?);
            }
            all.push(BTreeMap::from_iter(runs).into_values().collect());
        }
        Ok(std::array::from_fn(|system| std::mem::take(&mut all[system])))
    }

    fn run_once(&self, system: &System, seed: u64) -> Result<Run> {
        let System { name, recipe, paraphrases, .. } = system;
        let run: Run = self.results.stage(&(self.corpus, recipe, paraphrases, seed), |checkpoint| {
            let start = Instant::now();
            let run = self.train(system, seed, checkpoint)?;
            (self.notes)(&format!("{name}, seed {seed}: {} s", start.elapsed().as_secs()));
            Ok(run)
        })?;
        self.results.write(&format!("submissions/{name}-{seed}.tsv"), self.corpus.submission(&run.predicted))?;
        self.results.publish(&run.model, &format!("models/{name}-{seed}"))?;
        Ok(run)
    }

    fn train(&self, system: &System, seed: u64, checkpoint: &Path) -> Result<Run> {
        let System { recipe, paraphrases, .. } = system;
        // A pipeline needs the event first. connote's own recipe was settled with the polarity first.
        let order = if recipe.bilstm.is_some() { [0, 1] } else { [1, 0] };
        let row = |Sentence { text, labels, .. }: &Sentence| {
            let annotations = order.map(|head| Some(Annotation::Labels(vec![plain(LABELS[head][labels[head]])])));
            LabelledText { text: text.clone(), annotations: annotations.to_vec() }
        };
        let heads = order.map(|head| (HEADS[head].to_owned(), HeadKind::SingleLabel));
        let data = Dataset::new(&heads, self.corpus.train.iter().map(row).collect())?;
        let data = data.with_paraphrases(&HashMap::from_iter(paraphrases.clone()));
        let options = Options { seed, checkpoint: Some(checkpoint.to_owned()), ..Options::default() };
        let trained = match recipe.bilstm {
            Some(_) => self.words.train(&data, recipe, &options, &mut |_| {})?,
            None => train(&data, recipe, &options, &mut |_| {})?,
        };
        let folder = checkpoint.with_extension("model");
        trained.files.save(&folder, true)?;
        let model = match recipe.bilstm {
            Some(_) => self.words.model(&trained.files)?,
            None => Model::load(&folder.display().to_string())?,
        };

        let labels = |prediction: &Prediction| {
            [0, 1].map(|head| match model.heads()[order[head]].verdict(&prediction.answers[order[head]]) {
                Verdict::Label { label, .. } => index(head, label).expect("it was trained on these labels"),
                _ => unreachable!("the heads are single-label"),
            })
        };
        let texts: Vec<&str> = self.corpus.test.iter().map(|sentence| &*sentence.text).collect();
        let predicted: Vec<Labels> = model.predict(&texts)?.iter().map(labels).collect();
        let told = |(sentence, &[event, _]): (&Sentence, &Labels)| {
            let truth = model.heads()[0].labels.iter().position(|label| index(0, label) == Some(sentence.labels[0]));
            Ok([event, labels(&model.predict_given(&sentence.text, truth.unwrap_or(usize::MAX))?)[1]])
        };
        let is_pipeline = recipe.bilstm.is_some_and(|it| it.design == connote::train::Design::Pipeline);
        let oracle =
            self.corpus.test.iter().zip(&predicted).filter(|_| is_pipeline).map(told).collect::<Result<_>>()?;
        let shown = &self.corpus.test[figure::sentence(self.corpus)].text;
        let attention = recipe.bilstm.map(|_| model.attention(shown)).transpose()?.unwrap_or_default();
        let scores = trained.summary.iter().map(|head| head.score / trained.summary.len() as f64);
        Ok(Run {
            model: folder.file_name().unwrap_or_default().display().to_string(),
            dev_score: scores.reduce(|sum, score| sum + score),
            predicted,
            oracle,
            attention: attention.into_iter().map(|(span, weight)| (shown[span].to_owned(), weight)).collect(),
        })
    }
}
