//! The columns that predictions add to a row: their names and their cells.

use connote::{Head, HeadKind, Prediction, Verdict};
use connote_tables::{Cell, Format, Kind};

use super::Settings;
use crate::{Error, Result};

/// What one column holds. The numbers are a head and one of its labels.
#[derive(Clone, Copy, PartialEq)]
pub enum Added {
    Verdict(usize),
    Confidence(usize),
    Score(usize, usize),
    Evidence(usize),
    Status,
}

impl Added {
    pub fn all(heads: &[Head], settings: &Settings) -> Vec<Self> {
        let mut columns = Vec::new();
        for (index, head) in heads.iter().enumerate() {
            columns.push(Self::Verdict(index));
            columns.extend((head.kind == HeadKind::SingleLabel).then_some(Self::Confidence(index)));
            columns.extend((0..head.labels.len()).filter(|_| settings.scores).map(|label| Self::Score(index, label)));
            columns.extend(settings.explain.then_some(Self::Evidence(index)));
        }
        columns.push(Self::Status);
        columns
    }

    /// Without the prefix.
    pub fn name(self, heads: &[Head]) -> String {
        match self {
            Self::Verdict(head) => heads[head].name.clone(),
            Self::Confidence(head) => format!("{}_confidence", heads[head].name),
            Self::Score(head, label) => format!("{}_{}", heads[head].name, heads[head].labels[label]),
            Self::Evidence(head) => format!("{}_evidence", heads[head].name),
            Self::Status => "status".to_owned(),
        }
    }

    pub(super) fn kind(self, heads: &[Head]) -> Kind {
        match self {
            Self::Verdict(head) if heads[head].kind == HeadKind::MultiLabel => Kind::List,
            Self::Verdict(head) if heads[head].kind == HeadKind::SingleLabel => Kind::Text,
            Self::Verdict(_) | Self::Confidence(_) | Self::Score(..) => Kind::Number,
            Self::Evidence(_) => Kind::List,
            Self::Status => Kind::Text,
        }
    }

    /// Evidence is its words, and in JSON their offsets too.
    pub fn cell(self, heads: &[Head], text: &str, prediction: &Prediction, format: Format) -> Cell {
        let probability = |score| Cell::Number(probability(score));
        match self {
            Self::Status => Cell::Text(prediction.status.as_str().to_owned()),
            _ if prediction.answers.is_empty() => Cell::Null,
            Self::Evidence(head) if format == Format::Jsonl => {
                Cell::json(&prediction.evidence[head].iter().map(|word| word.in_text(text)).collect::<Vec<_>>())
            }
            Self::Evidence(head) => {
                Cell::List(prediction.evidence[head].iter().map(|word| text[word.span.clone()].to_owned()).collect())
            }
            Self::Score(head, label) => probability(prediction.answers[head].scores[label]),
            Self::Verdict(head) | Self::Confidence(head) => match heads[head].verdict(&prediction.answers[head]) {
                Verdict::Label { confidence, .. } if self == Self::Confidence(head) => probability(confidence),
                Verdict::Label { label, .. } => Cell::Text(label.to_owned()),
                Verdict::Labels(labels) => Cell::List(labels.into_iter().map(String::from).collect()),
                Verdict::Value(number) => Cell::Number(value(number)),
            },
        }
    }
}

/// A probability as every interface gives it.
pub fn probability(score: f32) -> f64 {
    (f64::from(score) * 1e6).round() / 1e6
}

/// A numeric answer by way of its shortest decimal, so that 0.1 is not given as 0.10000000149.
pub fn value(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(f64::NAN)
}

/// Refuses heads and labels whose names would give two columns one name.
pub fn check_names(heads: &[Head]) -> Result<()> {
    let everything = Settings { scores: true, explain: true, ..Settings::default() };
    let names: Vec<String> = Added::all(heads, &everything).into_iter().map(|column| column.name(heads)).collect();
    let fix = "Rename a head, as in --label NEW_NAME=COLUMN, or that label in the file";
    clash(&[], &names)
        .map_or(Ok(()), |name| Err(Error::Unsuitable(format!("two output columns would be named pred_{name}. {fix}"))))
}

/// The first of `added` that repeats one of `existing` or an earlier one of `added`.
pub(super) fn clash<'a>(existing: &[String], added: &'a [String]) -> Option<&'a String> {
    let mut seen: std::collections::HashSet<&String> = existing.iter().collect();
    added.iter().find(|name| !seen.insert(name))
}
