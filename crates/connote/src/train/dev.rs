//! Scores a model on its dev rows.

use super::{Example, calibrate};
use crate::evaluate::{Scored, main_score};
use crate::labels::Target;
use crate::model::Outputs;
use crate::{Head, HeadKind, Model, Result};

/// How the saved model does on the dev rows, which also chose its epoch and its calibration.
#[derive(Debug)]
pub struct HeadSummary {
    pub name: String,
    pub measure: &'static str,
    pub rows: usize,
    pub score: f64,
    /// The score of always giving the commonest answer.
    pub baseline: f64,
}

/// Each head that has dev rows, after it has been calibrated on them if `calibrates`.
pub(super) fn summarise(
    model: &Model,
    heads: &mut [Head],
    [train, dev]: [&[Example]; 2],
    calibrates: bool,
) -> Result<Vec<HeadSummary>> {
    let outputs = outputs(model, dev)?;
    let mut summary = Vec::new();
    for head in 0..heads.len() {
        let rows = labelled(dev, &outputs, head);
        if rows.is_empty() {
            continue;
        }
        if calibrates {
            calibrate::calibrate(heads, head, &rows);
        }
        let commonest =
            calibrate::commonest_answer(&heads[head], train.iter().filter_map(|row| row.targets[head].as_ref()));
        summary.push(HeadSummary {
            name: heads[head].name.clone(),
            measure: match heads[head].kind {
                HeadKind::SingleLabel => "macro-F1",
                HeadKind::MultiLabel => "Jaccard",
                HeadKind::Numeric => "Pearson",
            },
            rows: rows.len(),
            score: score(heads, head, &rows),
            baseline: main_score(&heads[head], &rows.iter().map(|row| (row.0, Some(&commonest))).collect::<Vec<_>>()),
        });
    }
    Ok(summary)
}

pub(super) fn outputs(model: &Model, examples: &[Example]) -> Result<Vec<Outputs>> {
    model.outputs(&examples.iter().map(|example| &example.windows[..]).collect::<Vec<_>>())
}

/// A dev row's target for one head, and the network's outputs for it.
pub(super) type DevRow<'a> = (&'a Target, &'a Outputs);

pub(super) fn labelled<'a>(examples: &'a [Example], outputs: &'a [Outputs], head: usize) -> Vec<DevRow<'a>> {
    examples
        .iter()
        .zip(outputs)
        .filter_map(|(example, outputs)| Some((example.targets[head].as_ref()?, outputs)))
        .collect()
}

pub(super) fn score(heads: &[Head], head: usize, rows: &[DevRow]) -> f64 {
    let answers: Vec<_> = rows.iter().map(|(_, outputs)| outputs.answer(heads, head)).collect();
    let scored: Vec<Scored> = rows.iter().zip(&answers).map(|((target, _), answer)| (*target, Some(answer))).collect();
    main_score(&heads[head], &scored)
}
