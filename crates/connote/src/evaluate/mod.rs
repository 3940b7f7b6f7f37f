//! Scores a model against labelled rows.

mod bootstrap;
mod classes;
mod numbers;
mod paired;

use serde::Serialize;

use crate::labels::{LabelIndex, Target};
use crate::{Answer, Error, Head, HeadKind, LabelledText, Prediction, Result, Status};
use classes::{Counts, Pair};

pub use bootstrap::Estimate;
pub use classes::{LabelScores, Scores};
pub use numbers::{ConfidenceBin, confidence_bins};
pub use paired::{Labelling, paired_p_value};

#[derive(Debug, Serialize)]
pub struct Evaluation {
    pub rows: usize,
    /// Rows that the model gave no answer for. They count as wrong.
    pub refused: usize,
    pub heads: Vec<HeadEvaluation>,
    /// The single-label heads taken as one, over the rows labelled for them all.
    pub joint: Option<Joint>,
}

#[derive(Debug, Serialize)]
pub struct HeadEvaluation {
    pub name: String,
    /// Rows labelled for this head.
    pub rows: usize,
    #[serde(flatten)]
    pub measures: Measures,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Measures {
    SingleLabel {
        accuracy: Estimate,
        macro_f1: Estimate,
        /// The mean gap between confidence and accuracy, over ten equal bins of confidence.
        calibration_error: f64,
        #[serde(flatten)]
        scores: Scores,
        /// Rows are true labels and columns predicted ones, in the order of `labels`.
        confusion: Vec<Vec<usize>>,
    },
    MultiLabel {
        /// The mean over rows. A row with no labels, true or predicted, scores 1.
        jaccard: Estimate,
        macro_f1: Estimate,
        #[serde(flatten)]
        scores: Scores,
    },
    /// Over the rows that have an answer.
    Numeric { pearson: Estimate, mean_absolute_error: f64 },
}

#[derive(Debug, Serialize)]
pub struct Joint {
    pub rows: usize,
    pub accuracy: Estimate,
    /// Over combinations of labels, weighted by their support: CLIPEval's "F1-o".
    pub weighted_f1: Estimate,
}

/// One labelled row of one head.
pub(crate) type Scored<'a> = (&'a Target, Option<&'a Answer>);

/// Scores `predictions` against `rows`. Each row's annotations, like each prediction's answers, follow `heads`.
pub fn evaluate(heads: &[Head], rows: &[LabelledText], predictions: &[Prediction]) -> Result<Evaluation> {
    let mut indexes: Vec<LabelIndex> = heads.iter().map(LabelIndex::new).collect();
    let mut targets: Vec<Vec<Option<Target>>> = Vec::new();
    for (head, index) in indexes.iter_mut().enumerate() {
        let target =
            |row: &LabelledText| row.annotations.get(head)?.as_ref().map(|annotation| index.target(annotation));
        targets.push(rows.iter().map(target).map(Option::transpose).collect::<Result<_>>()?);
        index.check_size(&heads[head].name)?;
    }
    let labelled: Vec<usize> = (0..heads.len()).filter(|&head| targets[head].iter().any(Option::is_some)).collect();
    if labelled.is_empty() {
        return Err(Error::Data("no row has a label to score against. Fill in the labels first".into()));
    }
    let scored =
        |head: usize, row: usize| Some((targets[head][row].as_ref()?, predictions.get(row)?.answers.get(head)));

    let evaluations = labelled.iter().map(|&head| {
        let scored: Vec<Scored> = (0..rows.len()).filter_map(|row| scored(head, row)).collect();
        let measures = measures(&heads[head], &indexes[head].labels, &scored);
        HeadEvaluation { name: heads[head].name.clone(), rows: scored.len(), measures }
    });
    let single: Vec<usize> =
        labelled.iter().copied().filter(|&head| heads[head].kind == HeadKind::SingleLabel).collect();
    let complete: Vec<Vec<Scored>> =
        (0..rows.len()).filter_map(|row| single.iter().map(|&head| scored(head, row)).collect()).collect();
    Ok(Evaluation {
        rows: rows.len(),
        refused: predictions.iter().filter(|prediction| prediction.status != Status::Ok).count(),
        heads: evaluations.collect(),
        joint: (single.len() > 1 && !complete.is_empty()).then(|| joint(&complete)),
    })
}

/// The one figure that training follows: macro-F1, Jaccard or Pearson's r.
pub(crate) fn main_score(head: &Head, scored: &[Scored]) -> f64 {
    match head.kind {
        HeadKind::SingleLabel => Counts::new(pairs(head, scored).iter()).macro_mean().f1,
        HeadKind::MultiLabel => classes::jaccard(pairs(head, scored).iter()),
        HeadKind::Numeric => numbers::pearson(values(scored).iter()),
    }
}

fn pairs(head: &Head, scored: &[Scored]) -> Vec<Pair> {
    let predicted = |answer: &Answer| match head.kind {
        HeadKind::SingleLabel => vec![answer.best().0],
        _ => head.chosen(answer).collect(),
    };
    scored
        .iter()
        .map(|(target, answer)| Pair { truth: target.labels().to_vec(), predicted: answer.map(predicted) })
        .collect()
}

fn values(scored: &[Scored]) -> Vec<(f64, f64)> {
    scored.iter().filter_map(|(target, answer)| Some((target.value()?.into(), (*answer)?.scores[0].into()))).collect()
}

fn measures(head: &Head, labels: &[String], scored: &[Scored]) -> Measures {
    if head.kind == HeadKind::Numeric {
        let values = values(scored);
        let mean_absolute_error = numbers::mean(values.iter().map(|(truth, predicted)| (truth - predicted).abs()));
        return Measures::Numeric {
            pearson: Estimate::of(&values, |sample| numbers::pearson(sample)),
            mean_absolute_error,
        };
    }
    let pairs = pairs(head, scored);
    let (overlap, scores) =
        (Estimate::of(&pairs, |sample| classes::jaccard(sample)), Counts::new(pairs.iter()).scores(labels));
    let macro_f1 = Estimate::of(&pairs, |sample| Counts::new(sample).macro_mean().f1);
    if head.kind == HeadKind::MultiLabel {
        return Measures::MultiLabel { jaccard: overlap, macro_f1, scores };
    }
    let (mut confusion, mut confidences) = (vec![vec![0; labels.len()]; labels.len()], Vec::new());
    for (target, answer) in scored {
        if let (&&Target::Label(truth), Some((predicted, confidence))) = (target, answer.map(Answer::best)) {
            confusion[truth][predicted] += 1;
            confidences.push((f64::from(confidence), truth == predicted));
        }
    }
    // With one label a row, the overlap is the accuracy.
    let calibration_error = numbers::calibration_error(&confidences);
    Measures::SingleLabel { accuracy: overlap, macro_f1, calibration_error, scores, confusion }
}

fn joint(rows: &[Vec<Scored>]) -> Joint {
    let mut combinations = std::collections::HashMap::new();
    let mut index = |labels: Vec<usize>| {
        let next = combinations.len();
        vec![*combinations.entry(labels).or_insert(next)]
    };
    let pair = |row: &Vec<Scored>| Pair {
        truth: index(row.iter().flat_map(|(target, _)| target.labels()).copied().collect()),
        predicted: row.iter().map(|(_, answer)| Some((*answer)?.best().0)).collect::<Option<_>>().map(&mut index),
    };
    let pairs: Vec<Pair> = rows.iter().map(pair).collect();
    Joint {
        rows: rows.len(),
        accuracy: Estimate::of(&pairs, |sample| classes::jaccard(sample)),
        weighted_f1: Estimate::of(&pairs, |sample| Counts::new(sample).weighted_mean().f1),
    }
}
