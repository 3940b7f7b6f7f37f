//! IEST, SemEval-2018 Task 1 and the emoji tweets, as their publishers lay them out: tabs, no quoting, rows that end at LF.

use std::collections::HashSet;
use std::path::Path;

use connote::lm::Lexicon;
use connote::{Annotation, HeadKind, LabelledText, Status};
use sha2::{Digest, Sha256};

use super::Plan;
use crate::{Error, Result};

const MOODS: [&str; 4] = ["anger", "fear", "joy", "sadness"];

#[derive(Debug)]
pub(super) struct Tweet {
    pub text: String,
    /// Among the default lexicon's.
    pub label: usize,
}

/// The heads and rows of a model that gives features.
#[derive(Debug)]
pub(super) struct Labelled {
    pub heads: Vec<(String, HeadKind)>,
    pub rows: Vec<LabelledText>,
}

pub(super) struct Data {
    /// Which files the rows are from.
    pub origin: String,
    pub train: Vec<Tweet>,
    /// For the ensemble's last epochs. Nothing else is trained on it.
    pub held_out: Vec<Tweet>,
    pub scored: Vec<Tweet>,
    pub multi_label: Labelled,
    pub intensity: Labelled,
    pub emoji: Labelled,
}

impl Data {
    /// With `dev`, a tenth of the trial set is scored, and the test file is not read. That tenth comes out of the
    /// held-out rows, so that the training rows, and the stages that are made from them, are the same.
    pub fn read(folder: &Path, plan: &Plan, dev: bool) -> Result<Self> {
        let (lexicon, most) = (Lexicon::default(), plan.most_rows.unwrap_or(usize::MAX));
        let path = |name: &str| folder.join(name);
        let tweets = |texts: &str, labels: &str| {
            let rows = side_by_side(&path(labels), &path(texts))?.into_iter().enumerate().map(|(at, (label, line))| {
                let fault = |what| Error::Data(format!("{}: line {} {what}", path(texts).display(), at + 1));
                let text = line.split_once('\t').map(|(_, text)| text).filter(|text| Status::of(text) == Status::Ok);
                let label = lexicon
                    .label(label.split('\t').next().unwrap_or_default())
                    .map_err(|error| fault(format!("is mislabelled: {error}")))?;
                Ok(Tweet { text: text.ok_or_else(|| fault("has no tab and tweet".into()))?.to_owned(), label })
            });
            rows.collect::<Result<Vec<_>>>().map(|rows| shuffled(rows, most, |tweet| &tweet.text))
        };
        let mut trial = tweets("iest/trial-v3.csv", "iest/trial-v3.labels")?;
        let (tenth, has_training_file) = (trial.len() / 10, path("iest/train-v3.csv").exists());
        let (origin, mut train) = if has_training_file {
            let origin = "trained on the organisers' train-v3.csv, with the trial set held out";
            (origin, tweets("iest/train-v3.csv", "iest/train-v3.csv")?)
        } else {
            let held_out = ((plan.held_out * trial.len() as f64) as usize).max(if dev { tenth } else { 0 });
            let origin = "trained on the trial set, since iest/train-v3.csv is not there";
            (origin, trial.drain(..trial.len() - held_out).collect())
        };
        let scored = if dev {
            trial.split_off(trial.len() - tenth)
        } else {
            tweets("iest/test-text-labels.csv", "iest/test-text-labels.csv")?
        };
        let held_out = trial;
        let unseen: HashSet<&String> =
            held_out.iter().chain(scored.iter().filter(|_| dev)).map(|tweet| &tweet.text).collect();
        train.retain(|tweet| !unseen.contains(&tweet.text));
        if train.is_empty() || scored.is_empty() {
            return Err(Error::Data(format!("{} has too few tweets", path("iest").display())));
        }

        let limited =
            |labelled: Labelled| Labelled { rows: shuffled(labelled.rows, most, |row| &row.text), ..labelled };
        let emoji = side_by_side(&path("tweet-emoji/train_labels.txt"), &path("tweet-emoji/train_text.txt"))?;
        let emoji = emoji.iter().map(|(label, text)| LabelledText::single(text, label));
        Ok(Self {
            origin: format!(
                "{origin}; scored on {} tweets of the {} set",
                scored.len(),
                if dev { "trial" } else { "test" }
            ),
            train,
            held_out,
            scored,
            multi_label: limited(multi_label(&path("semeval2018/E-c-En-train.txt"))?),
            intensity: limited(intensity(&path("semeval2018"))?),
            emoji: limited(Labelled { heads: vec![("emoji".into(), HeadKind::SingleLabel)], rows: emoji.collect() }),
        })
    }

    pub fn sets(&self) -> [&[Tweet]; 3] {
        [&self.train, &self.held_out, &self.scored]
    }

    /// The training texts of every set, for word vectors and a decoder from scratch.
    pub fn corpus(&self) -> Vec<&str> {
        let others = [&self.multi_label, &self.intensity, &self.emoji]
            .into_iter()
            .flat_map(|set| &set.rows)
            .map(|row| &*row.text);
        self.train.iter().map(|tweet| &*tweet.text).chain(others).collect()
    }
}

/// The first `most` in an order that is random but fixed, so that any run of them is a sample.
fn shuffled<T>(mut rows: Vec<T>, most: usize, text: impl Fn(&T) -> &str) -> Vec<T> {
    rows.sort_by_cached_key(|row| Sha256::digest(text(row)));
    rows.truncate(most);
    rows
}

fn lines(path: &Path) -> Result<Vec<String>> {
    let fix = "--data is the folder that holds iest, semeval2018 and tweet-emoji";
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::Data(format!("cannot read {}: {error}. {fix}", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).lines().map(String::from).collect())
}

fn side_by_side(labels: &Path, texts: &Path) -> Result<Vec<(String, String)>> {
    let [first, second] = [lines(labels)?, lines(texts)?];
    if first.len() != second.len() {
        return Err(Error::Data(format!(
            "{} has {} lines, and {} has {}",
            labels.display(),
            first.len(),
            texts.display(),
            second.len()
        )));
    }
    Ok(first.into_iter().zip(second).collect())
}

/// The header's and each row's cells after the id.
fn semeval(path: &Path) -> Result<Vec<Vec<String>>> {
    let rows: Vec<Vec<String>> =
        lines(path)?.iter().map(|line| line.split('\t').skip(1).map(String::from).collect()).collect();
    match rows.iter().position(|row| row.len() != rows[0].len() || row.len() < 3).or(rows.is_empty().then_some(0)) {
        Some(at) => Err(Error::Data(format!("{}: line {} does not have SemEval's columns", path.display(), at + 1))),
        None => Ok(rows),
    }
}

fn multi_label(path: &Path) -> Result<Labelled> {
    let rows = semeval(path)?;
    let row = |cells: &Vec<String>| {
        let labels = rows[0].iter().zip(cells).skip(1).filter(|(_, cell)| *cell == "1").map(|(label, _)| label.clone());
        LabelledText { text: cells[0].clone(), annotations: vec![Some(Annotation::Labels(labels.collect()))] }
    };
    Ok(Labelled { heads: vec![("emotion".into(), HeadKind::MultiLabel)], rows: rows[1..].iter().map(row).collect() })
}

fn intensity(folder: &Path) -> Result<Labelled> {
    let mut rows = Vec::new();
    for mood in MOODS {
        for cells in &semeval(&folder.join(format!("EI-reg-En-{mood}-train.txt")))?[1..] {
            let value = Annotation::parse(&cells[2], HeadKind::Numeric)?;
            rows.push(LabelledText {
                text: cells[0].clone(),
                annotations: MOODS.map(|it| value.clone().filter(|_| it == mood)).to_vec(),
            });
        }
    }
    Ok(Labelled { heads: MOODS.map(|mood| (mood.to_owned(), HeadKind::Numeric)).to_vec(), rows })
}
