//! The columns that predictions add to a row: their names and their cells.

use connote::{Head, HeadKind, Prediction, Verdict};
use connote_tables::Cell;

/// What one column holds. The numbers are a head and one of its labels.
#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Verdict(usize),
    Confidence(usize),
    Score(usize, usize),
    Status,
}

impl Column {
    pub fn all(heads: &[Head], scores: bool) -> Vec<Self> {
        let mut columns = Vec::new();
        for (index, head) in heads.iter().enumerate() {
            columns.push(Self::Verdict(index));
            columns.extend((head.kind == HeadKind::SingleLabel).then_some(Self::Confidence(index)));
            columns.extend((0..head.labels.len()).filter(|_| scores).map(|label| Self::Score(index, label)));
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
            Self::Status => "status".to_owned(),
        }
    }

    pub fn cell(self, heads: &[Head], prediction: &Prediction) -> Cell {
        // By way of the shortest decimal, so that 0.1 is not written as 0.10000000149.
        let number = |value: f32| Cell::Number(value.to_string().parse().unwrap_or(f64::NAN));
        let probability = |value: f32| Cell::Number((f64::from(value) * 1e6).round() / 1e6);
        match self {
            Self::Status => Cell::Text(prediction.status.as_str().to_owned()),
            _ if prediction.answers.is_empty() => Cell::Null,
            Self::Score(head, label) => probability(prediction.answers[head].scores[label]),
            Self::Verdict(head) | Self::Confidence(head) => match heads[head].verdict(&prediction.answers[head]) {
                Verdict::Label { confidence, .. } if self == Self::Confidence(head) => probability(confidence),
                Verdict::Label { label, .. } => Cell::Text(label.to_owned()),
                Verdict::Labels(labels) => Cell::List(labels.into_iter().map(String::from).collect()),
                Verdict::Value(value) => number(value),
            },
        }
    }
}

/// The first of `added` that repeats one of `existing` or an earlier one of `added`.
pub fn clash<'a>(existing: &[String], added: &'a [String]) -> Option<&'a String> {
    let mut seen: std::collections::HashSet<&String> = existing.iter().collect();
    added.iter().find(|name| !seen.insert(name))
}
