//! Draws how a model does against labelled rows.

use connote::evaluate::{Estimate, Evaluation, HeadEvaluation, Measures, Scores, confidence_bins};
use connote::{Annotation, Head, LabelledText, Model, Prediction, Verdict, label_key};
use maud::{Markup, html};

use super::charts::{self, Plot, count, grid, percent, plot, share, spaced};
use super::quotes::Quote;
use crate::{Error, Result};

const MISTAKES_SHOWN: usize = 9;
/// A confusion matrix of more labels could not be read.
const MOST_IN_MATRIX: usize = 40;

/// An evaluation and what it was made from. Annotations and answers follow `heads`.
pub struct Evaluated<'a> {
    pub model: &'a Model,
    pub heads: &'a [Head],
    pub rows: &'a [LabelledText],
    pub predictions: &'a [Prediction],
    pub evaluation: &'a Evaluation,
}

/// A row that has both a label and an answer for a single-label head.
pub(super) struct Judged<'a> {
    pub text: &'a str,
    pub truth: &'a str,
    pub predicted: &'a str,
    pub confidence: f32,
}

impl Judged<'_> {
    fn is_right(&self) -> bool {
        label_key(self.truth) == label_key(self.predicted)
    }
}

impl Evaluated<'_> {
    pub fn html(&self, title: &str, with_quotes: bool) -> Result<String> {
        let Evaluation { rows, refused, .. } = self.evaluation;
        let body = html! {
            p { (count(*rows)) " labelled texts." @if *refused > 0 { " The model refused " (count(*refused)) ", which count as wrong." } }
            p.note { "Bands and small figures are 95% intervals for sampling error only." }
            (self.sections(with_quotes)?)
        };
        Ok(charts::page(title, body))
    }

    /// A sample coded with other names for the labels would correct every share to nothing.
    pub(super) fn check_labels(&self) -> Result<()> {
        for Head { name, labels, .. } in self.heads {
            let is_known = |row: &&Judged| labels.iter().any(|label| label_key(label) == label_key(row.truth));
            let judged = self.judged(name);
            if judged.iter().filter(is_known).count() * 2 < judged.len() {
                let labels = labels.join(", ");
                return Err(Error::Unsuitable(format!(
                    "most of the sample's labels for {name} are not the model's. Use: {labels}"
                )));
            }
        }
        Ok(())
    }

    /// The surest first.
    pub(super) fn judged(&self, name: &str) -> Vec<Judged<'_>> {
        let Some(head) = self.heads.iter().position(|head| head.name == name) else { return Vec::new() };
        let judged = self.rows.iter().zip(self.predictions).filter_map(|(row, prediction)| {
            match (row.annotations[head].as_ref()?, self.heads[head].verdict(prediction.answers.get(head)?)) {
                (Annotation::Labels(labels), Verdict::Label { label, confidence }) => {
                    Some(Judged { text: &row.text, truth: labels.first()?, predicted: label, confidence })
                }
                _ => None,
            }
        });
        let mut judged: Vec<Judged> = judged.collect();
        judged.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        judged
    }

    pub(super) fn sections(&self, with_quotes: bool) -> Result<Markup> {
        Ok(html! { @for head in &self.evaluation.heads { (self.section(head, with_quotes)?) } })
    }

    fn section(&self, HeadEvaluation { name, rows, measures }: &HeadEvaluation, with_quotes: bool) -> Result<Markup> {
        let figure = |name: &str, Estimate { value, low, high }: &Estimate| {
            html! { (name) " " b { (format!("{value:.3}")) } " " small { (format!("{low:.3}–{high:.3}")) } ". " }
        };
        Ok(html! {
            h2 { "How well the model finds " (spaced(name)) }
            p.note { "On " (count(*rows)) " labelled texts." }
            @match measures {
                Measures::SingleLabel { accuracy, macro_f1, calibration_error, scores, confusion } => {
                    @let labels: Vec<String> = scores.labels.iter().map(|scores| scores.label.clone()).collect();
                    @let judged = self.judged(name);
                    p { (figure("Accuracy", accuracy)) (figure("Macro-F1", macro_f1)) "Calibration error " b { (format!("{calibration_error:.3}")) } "." }
                    (by_label(scores))
                    @if labels.len() <= MOST_IN_MATRIX {
                        h3 { "Confusion matrix" }
                        (grid("true label ↓, predicted →", &labels, &labels, |row, column| confusion[row][column]))
                    }
                    h3 { "How far confidence can be trusted" }
                    div.panels.wide { (reliability(&judged)) (coverage(&judged)) }
                    @if with_quotes { (self.mistakes(name, &judged)?) }
                }
                Measures::MultiLabel { jaccard, macro_f1, scores } => {
                    p { (figure("Jaccard", jaccard)) (figure("Macro-F1", macro_f1)) }
                    (by_label(scores))
                }
                Measures::Numeric { pearson, mean_absolute_error } => {
                    p { (figure("Pearson’s r", pearson)) "Mean absolute error " b { (format!("{mean_absolute_error:.3}")) } "." }
                }
            }
        })
    }

    fn mistakes(&self, name: &str, judged: &[Judged]) -> Result<Markup> {
        let head = self.model.heads().iter().position(|head| head.name == name).unwrap_or_default();
        let mistakes: Vec<&Judged> = judged.iter().filter(|row| !row.is_right()).take(MISTAKES_SHOWN).collect();
        Ok(html! {
            @if !mistakes.is_empty() {
                h3 { "The most confident mistakes" }
                p.note { "Marked words decided the model’s answer. Some of these may be mistakes in the labels." }
                div.panels {
                    @for row in mistakes {
                        blockquote {
                            (Quote::new(row.text, None).explained(Some(self.model), head)?.html())
                            cite { "labelled " (spaced(row.truth)) ", predicted " (spaced(row.predicted)) " at " (percent(row.confidence.into())) }
                        }
                    }
                }
            }
        })
    }
}

fn by_label(scores: &Scores) -> Markup {
    html! {
        div.scroll {
            table.grid {
                thead { tr { td {} @for name in ["precision", "recall", "F1", "texts"] { th scope="col" { (name) } } } }
                @for row in &scores.labels {
                    tr {
                        th scope="row" { (spaced(&row.label)) }
                        @for score in [row.precision, row.recall, row.f1] { td { (format!("{score:.2}")) } }
                        td { (count(row.support)) }
                    }
                }
            }
        }
    }
}

fn reliability(judged: &[Judged]) -> Markup {
    let bins = confidence_bins(judged.iter().map(|row| (row.confidence.into(), row.is_right())));
    let points = bins.iter().map(|bin| {
        (bin.confidence, format!("at {} confidence", percent(bin.confidence)), share(bin.right as f64, bin.rows))
    });
    plot(Plot {
        title: "Reliability: accuracy at each confidence, with the ideal dashed",
        points: points.collect(),
        x_ends: ["confidence 0%", "100%"],
        scale: 1.0,
        with_diagonal: true,
    })
}

fn coverage(judged: &[Judged]) -> Markup {
    let mut sizes: Vec<usize> = (1..=20).map(|step| judged.len() * step / 20).filter(|&size| size > 0).collect();
    sizes.dedup();
    let points = sizes.into_iter().map(|size| {
        let (kept, right) =
            (size as f64 / judged.len() as f64, judged[..size].iter().filter(|row| row.is_right()).count());
        let name =
            format!("keeping {}, down to {} confidence", percent(kept), percent(judged[size - 1].confidence.into()));
        (kept, name, share(right as f64, size))
    });
    plot(Plot {
        title: "Accuracy against coverage, keeping the surest answers",
        points: points.collect(),
        x_ends: ["0% kept", "100% kept"],
        scale: 1.0,
        with_diagonal: false,
    })
}
