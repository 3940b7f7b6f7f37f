//! Fits each head's confidence, and a multi-label head's threshold, to the dev rows.

use super::dev::{DevRow, score};
use crate::labels::{Target, count_labels};
use crate::{Answer, Head, HeadKind};

/// With fewer rows, a fitted threshold is worse than one half.
const ROWS_TO_FIT_THRESHOLD: usize = 50;
/// How strongly the scale is held near 1, which decides it when the rows are few or all right.
const SCALE_PRIOR: f64 = 2.0;

pub(super) fn calibrate(heads: &mut [Head], head: usize, rows: &[DevRow]) {
    if heads[head].kind == HeadKind::Numeric {
        return;
    }
    let scales = (-40..=20).map(|step| (step as f32 / 20.0).exp());
    heads[head].calibration.scale = best(scales, |scale| {
        heads[head].calibration.scale = scale;
        let fit: f64 = rows.iter().map(|(target, outputs)| log_likelihood(target, &outputs.answer(heads, head))).sum();
        fit - SCALE_PRIOR * f64::from(scale).ln().powi(2)
    });
    if heads[head].kind == HeadKind::MultiLabel && rows.len() >= ROWS_TO_FIT_THRESHOLD {
        // From one half outwards, so that a tie goes to the plainest choice.
        let thresholds = [50, 45, 55, 40, 60, 35, 65, 30, 70, 25, 20, 15].map(|percent| percent as f32 / 100.0);
        heads[head].calibration.threshold = best(thresholds, |threshold| {
            heads[head].calibration.threshold = threshold;
            score(heads, head, rows)
        });
    }
}

/// The first candidate with the highest merit.
fn best(candidates: impl IntoIterator<Item = f32>, mut merit: impl FnMut(f32) -> f64) -> f32 {
    let rated = candidates.into_iter().map(|candidate| (candidate, merit(candidate)));
    rated.reduce(|best, next| if next.1 > best.1 { next } else { best }).expect("there are candidates").0
}

fn log_likelihood(target: &Target, answer: &Answer) -> f64 {
    let log = |probability: f32| f64::from(probability).max(1e-9).ln();
    match target {
        Target::Label(label) => log(answer.scores[*label]),
        _ => (answer.scores.iter().enumerate())
            .map(|(label, &p)| log(if target.labels().contains(&label) { p } else { 1.0 - p }))
            .sum(),
    }
}

/// The answer of a model that ignores the text and always gives the commonest label.
pub(super) fn commonest_answer<'a>(head: &Head, targets: impl Iterator<Item = &'a Target>) -> Answer {
    let counts = Vec::from_iter(count_labels(head.outputs(), targets).into_iter().map(|count| count as f32));
    let (commonest, _) = crate::best(&counts);
    Answer { scores: (0..head.outputs()).map(|label| f32::from(label == commonest)).collect() }
}
