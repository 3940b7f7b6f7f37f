//! Finds the words that decided each answer.
//!
//! Deleting each word in turn would cost a pass for each. Instead, the positions that heads read are computed once more
//! for each word, through every layer, with that word out of sight and the rest of the text as it was. That adds one
//! row to the pass for each word, and serves all the heads. It can blame a word's neighbours, which have already read it,
//! so the likeliest few words are then deleted outright.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Model, Outputs};
use crate::heads::output_range;
use crate::network::Network;
use crate::text::Reader;
use crate::{Answer, Head, HeadKind, Prediction, Result};

/// Each costs a pass of its own.
const DELETED_WORDS: usize = 2;
const MOST_WORDS: usize = 3;
/// A word is shown if its effect is at least this share of the strongest word's.
const LEAST_SHARE: f32 = 0.3;

/// A word that supports an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// Bytes of the original text.
    pub span: Range<usize>,
    /// Its effect as a share of the strongest word's.
    pub weight: f32,
}

/// Evidence as other languages index a string: by characters, where Rust counts bytes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Word<'a> {
    pub word: &'a str,
    pub start: usize,
    pub end: usize,
}

impl Evidence {
    /// `text` is the one that was explained.
    pub fn in_text<'a>(&self, text: &'a str) -> Word<'a> {
        let (word, start) = (&text[self.span.clone()], text[..self.span.start].chars().count());
        Word { word, start, end: start + word.chars().count() }
    }
}

/// One window's outputs with every word in sight, and then without each of `words` in turn.
struct Probed<'a> {
    words: &'a [Range<usize>],
    rows: Vec<Vec<f32>>,
}

impl Model {
    /// The same predictions as [`predict`](Self::predict), each answer with the words that decided it.
    pub fn explain(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Prediction>> {
        let (statuses, texts) = self.read(texts, Reader::sequences_by_word)?;
        let mut rows =
            self.network.run(&texts.iter().flatten().map(|(sequence, _)| sequence).collect::<Vec<_>>())?.into_iter();
        let (mut predictions, mut probed, mut deleted, mut places) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (text, (status, windows)) in statuses.into_iter().zip(&texts).enumerate() {
            let own = Vec::from_iter(
                windows.iter().map(|(_, words)| Probed { words, rows: rows.by_ref().take(1 + words.len()).collect() }),
            );
            let outputs =
                windows.iter().zip(&own).map(|((sequence, _), probed)| (sequence.ids.len(), probed.rows[0].clone()));
            let prediction = self.prediction(status, &Outputs(outputs.collect()));
            // Other networks have deleted each word already.
            if matches!(self.network, Network::Transformer(_)) {
                for (window, word) in suspects(&self.evidence(&prediction, &own), &own) {
                    deleted.push(windows[window].0.without(word));
                    places.push((text, window, 1 + word));
                }
            }
            predictions.push(prediction);
            probed.push(own);
        }
        for ((text, window, row), outputs) in places.into_iter().zip(self.network.run(&Vec::from_iter(&deleted))?) {
            probed[text][window].rows[row] = outputs;
        }
        Ok(predictions
            .into_iter()
            .zip(&probed)
            .map(|(it, own)| Prediction { evidence: self.evidence(&it, own), ..it })
            .collect())
    }

    fn evidence(&self, prediction: &Prediction, windows: &[Probed]) -> Vec<Vec<Evidence>> {
        prediction
            .answers
            .iter()
            .enumerate()
            .map(|(head, answer)| evidence(&self.heads, head, answer, windows))
            .collect()
    }
}

/// The words that have the most weight over all the heads: each one's window, and its place there.
fn suspects(by_head: &[Vec<Evidence>], windows: &[Probed]) -> Vec<(usize, usize)> {
    let mut found = Vec::new();
    for (window, probed) in windows.iter().enumerate() {
        for (word, span) in probed.words.iter().enumerate() {
            let weight: f32 = by_head.iter().flatten().filter(|it| it.span == *span).map(|it| it.weight).sum();
            found.extend((weight > 0.0).then_some((weight, (window, word))));
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().take(DELETED_WORDS).map(|(_, place)| place).collect()
}

/// The strongest words for one head's answer, in the order of the text.
fn evidence(heads: &[Head], head: usize, answer: &Answer, windows: &[Probed]) -> Vec<Evidence> {
    let (columns, head) = (output_range(heads, head), &heads[head]);
    let labels: Vec<usize> = match head.kind {
        HeadKind::MultiLabel => head.chosen(answer).collect(),
        _ => vec![answer.best().0],
    };
    let mut found = Vec::new();
    for Probed { words, rows } in windows {
        let whole = &rows[0][columns.clone()];
        let scores = head.scores(whole);
        for (span, row) in words.iter().zip(&rows[1..]) {
            let without = &row[columns.clone()];
            // A window that does not itself give the label has little say in why the text has it.
            let effect = |&label: &usize| match head.kind {
                HeadKind::SingleLabel => scores[label] * (log_odds(whole, label) - log_odds(without, label)),
                HeadKind::MultiLabel => scores[label] * (whole[label] - without[label]),
                HeadKind::Numeric => (whole[label] - without[label]).abs(),
            };
            found.push(Evidence { span: span.clone(), weight: labels.iter().map(effect).sum() });
        }
    }
    found.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let strongest = found.first().map_or(0.0, |word| word.weight);
    found.retain(|word| word.weight > 0.0 && word.weight >= LEAST_SHARE * strongest);
    found.truncate(MOST_WORDS + windows.len().ilog2() as usize);
    found.iter_mut().for_each(|word| word.weight /= strongest);
    found.sort_by_key(|word| word.span.start);
    found
}

/// Of one label against all the others.
fn log_odds(outputs: &[f32], label: usize) -> f32 {
    let others = || outputs.iter().enumerate().filter(|&(other, _)| other != label).map(|(_, &output)| output);
    let largest = others().fold(f32::MIN, f32::max);
    outputs[label] - largest - others().map(|output| (output - largest).exp()).sum::<f32>().ln()
}
