//! Heads: what a model is asked about a text, and how its answers are read.

use serde::{Deserialize, Serialize};

use crate::labels::key;
use crate::{Error, Result};

/// One question that a model answers, such as "emotion".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub name: String,
    pub kind: HeadKind,
    /// Empty for a numeric head.
    pub labels: Vec<String>,
    /// Text added after the user's, with `<mask>` where this head reads. With none, it reads the first position.
    pub(crate) template: Option<String>,
    /// How many words each label has, each with its own row of weights. Empty if every label has one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) words: Vec<usize>,
    pub(crate) calibration: Calibration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeadKind {
    SingleLabel,
    MultiLabel,
    Numeric,
}

impl HeadKind {
    /// The raw output that an uncalibrated head reads as `score`.
    pub(crate) fn output_for(self, score: f32) -> f32 {
        let log = |probability: f32| probability.max(1e-30).ln();
        match self {
            Self::SingleLabel => log(score),
            Self::MultiLabel => log(score) - log(1.0 - score),
            Self::Numeric => score,
        }
    }
}

/// Outputs become `scale * output + offset` before they are read.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calibration {
    pub scale: f32,
    pub offset: f32,
    /// The probability from which a multi-label head gives a label.
    pub threshold: f32,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { scale: 1.0, offset: 0.0, threshold: 0.5 }
    }
}

/// One head's result for one text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// Each label's probability, or a numeric head's one value.
    pub scores: Vec<f32>,
}

/// What an [`Answer`] comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict<'a> {
    Label { label: &'a str, confidence: f32 },
    Labels(Vec<&'a str>),
    Value(f32),
}

/// One head's raw outputs for one window of a text.
pub(crate) struct WindowOutput<'a> {
    pub outputs: &'a [f32],
    pub tokens: usize,
}

/// The place of the highest score, and that score.
pub fn best(scores: &[f32]) -> (usize, f32) {
    scores.iter().copied().enumerate().fold((0, f32::MIN), |best, next| if next.1 > best.1 { next } else { best })
}

/// Which of a model's heads `name` means, in any letter case. An error ends with `fix`.
pub fn find_head<'a>(heads: impl IntoIterator<Item = &'a String>, name: &str, fix: &str) -> Result<usize> {
    let heads: Vec<&str> = heads.into_iter().map(String::as_str).collect();
    let alike = || heads.iter().position(|head| head.to_lowercase() == name.to_lowercase());
    heads.iter().position(|head| *head == name).or_else(alike).ok_or_else(|| {
        Error::Data(format!("the model has no head {name:?}. Its heads are: {}. {fix}", heads.join(", ")))
    })
}

impl Head {
    pub(crate) fn new(name: &str, kind: HeadKind, labels: Vec<String>) -> Self {
        let (name, calibration) = (name.to_owned(), Calibration::default());
        Self { name, kind, labels, template: None, words: Vec::new(), calibration }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.labels.len().max(1)
    }

    pub(crate) fn word_counts(&self) -> Vec<usize> {
        if self.words.is_empty() { vec![1; self.outputs()] } else { self.words.clone() }
    }

    pub(crate) fn set_word_counts(&mut self, counts: Vec<usize>) {
        self.words = if counts.iter().all(|&count| count == 1) { Vec::new() } else { counts };
    }

    /// The place of the label that training would merge `name` with.
    pub fn label(&self, name: &str) -> Option<usize> {
        self.labels.iter().position(|label| key(label) == key(name))
    }

    /// The output that each row of weights belongs to.
    pub(crate) fn word_owners(&self) -> impl Iterator<Item = usize> + use<> {
        self.word_counts().into_iter().enumerate().flat_map(|(label, count)| std::iter::repeat_n(label, count))
    }

    pub fn verdict(&self, answer: &Answer) -> Verdict<'_> {
        match self.kind {
            HeadKind::SingleLabel => {
                let (best, confidence) = answer.best();
                Verdict::Label { label: &self.labels[best], confidence }
            }
            HeadKind::MultiLabel => Verdict::Labels(self.chosen(answer).map(|label| &*self.labels[label]).collect()),
            HeadKind::Numeric => Verdict::Value(answer.scores[0]),
        }
    }

    /// The labels that a multi-label answer gives.
    pub(crate) fn chosen(&self, answer: &Answer) -> impl Iterator<Item = usize> {
        (0..answer.scores.len()).filter(|&label| answer.scores[label] >= self.calibration.threshold)
    }

    /// Raw outputs as a training target would give them: 1 or 0 for each label, or the value.
    pub(crate) fn decided(&self, outputs: &[f32]) -> Vec<f32> {
        let best = best(outputs).0;
        let decide = |(label, &output): (usize, &f32)| match self.kind {
            HeadKind::SingleLabel => f32::from(label == best),
            HeadKind::MultiLabel => f32::from(output > 0.0),
            HeadKind::Numeric => output,
        };
        outputs.iter().enumerate().map(decide).collect()
    }

    /// Joins the windows of one text. A multi-label head finds a label if any window does; others take a weighted mean.
    pub(crate) fn answer(&self, windows: &[WindowOutput]) -> Answer {
        if let [window] = windows {
            return Answer { scores: self.scores(window.outputs) };
        }
        let (mut joined, mut total) = (vec![0.0f32; self.outputs()], 0.0);
        for window in windows {
            let scores = self.scores(window.outputs);
            let weight = window.tokens as f32 * self.salience(&scores);
            total += weight;
            for (joined, score) in joined.iter_mut().zip(scores) {
                *joined = match self.kind {
                    HeadKind::MultiLabel => joined.max(score),
                    _ => *joined + (score - *joined) * weight / total,
                };
            }
        }
        Answer { scores: joined }
    }

    /// The odds of a window's strongest label that says something, so that filler cannot outvote the part that matters.
    fn salience(&self, scores: &[f32]) -> f32 {
        let says_something = |label: &str| !["neutral", "other"].iter().any(|empty| label.eq_ignore_ascii_case(empty));
        let scores = scores.iter().zip(&self.labels).filter(|(_, label)| says_something(label));
        let strongest = scores.map(|(&score, _)| score).fold(0.0, f32::max).clamp(0.001, 0.999);
        strongest / (1.0 - strongest)
    }

    pub(crate) fn scores(&self, outputs: &[f32]) -> Vec<f32> {
        let outputs = outputs.iter().map(|output| self.calibration.scale * output + self.calibration.offset);
        match self.kind {
            HeadKind::SingleLabel => {
                let largest = outputs.clone().fold(f32::MIN, f32::max);
                let total: f32 = outputs.clone().map(|output| (output - largest).exp()).sum();
                outputs.map(|output| (output - largest).exp() / total).collect()
            }
            HeadKind::MultiLabel => outputs.map(|output| 1.0 / (1.0 + (-output).exp())).collect(),
            HeadKind::Numeric => outputs.collect(),
        }
    }
}

/// Where one head's outputs are among those of all the heads.
pub(crate) fn output_range(heads: &[Head], head: usize) -> std::ops::Range<usize> {
    let start = heads[..head].iter().map(Head::outputs).sum();
    start..start + heads[head].outputs()
}

impl Answer {
    /// The first of the highest scores, and its index.
    pub fn best(&self) -> (usize, f32) {
        best(&self.scores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head(kind: HeadKind) -> Head {
        Head::new("polarity", kind, ["negative", "neutral", "positive"].map(String::from).to_vec())
    }

    fn windows(outputs: &[[f32; 3]]) -> Vec<WindowOutput<'_>> {
        outputs.iter().map(|outputs| WindowOutput { outputs, tokens: 100 }).collect()
    }

    #[test]
    fn one_telling_window_outweighs_many_neutral_ones() {
        let mut outputs = vec![[0.0, 3.0, 0.5]; 20];
        outputs.push([3.0, 0.0, 0.0]);
        let answer = head(HeadKind::SingleLabel).answer(&windows(&outputs));
        assert_eq!(answer.best().0, 0);
        assert!((answer.scores.iter().sum::<f32>() - 1.0).abs() < 1e-5);
    }

    #[test]
    fn a_multi_label_head_keeps_what_any_window_found() {
        let head = head(HeadKind::MultiLabel);
        let answer = head.answer(&windows(&[[2.0, -2.0, -2.0], [-2.0, -2.0, 2.0]]));
        assert_eq!(head.verdict(&answer), Verdict::Labels(vec!["negative", "positive"]));
    }
}
