//! An evaluation as tables for people to read.

use std::io::{self, Write};

use connote::evaluate::{Estimate, Evaluation, Measures, Scores};

use crate::messages::printable;

pub fn print(out: &mut impl Write, evaluation: &Evaluation) -> io::Result<()> {
    writeln!(
        out,
        "{} rows, {} refused and counted as wrong. Intervals are 95% bootstrap intervals.",
        evaluation.rows, evaluation.refused
    )?;
    for head in &evaluation.heads {
        writeln!(out, "\n{} ({} rows)", printable(&head.name), head.rows)?;
        match &head.measures {
            Measures::SingleLabel { accuracy, macro_f1, calibration_error, scores, confusion } => {
                print_estimates(out, &[("accuracy", accuracy), ("macro-F1", macro_f1)])?;
                writeln!(out, "  {:<20}{calibration_error:.3}", "calibration error")?;
                print_scores(out, scores)?;
                print_confusion(out, scores, confusion)?;
            }
            Measures::MultiLabel { jaccard, macro_f1, scores } => {
                print_estimates(out, &[("Jaccard", jaccard), ("macro-F1", macro_f1)])?;
                print_scores(out, scores)?;
            }
            Measures::Numeric { pearson, mean_absolute_error } => {
                print_estimates(out, &[("Pearson", pearson)])?;
                writeln!(out, "  {:<20}{mean_absolute_error:.3}", "mean absolute error")?;
            }
        }
    }
    if let Some(joint) = &evaluation.joint {
        writeln!(out, "\nsingle-label heads together ({} rows)", joint.rows)?;
        print_estimates(out, &[("accuracy", &joint.accuracy), ("weighted F1", &joint.weighted_f1)])?;
    }
    Ok(())
}

fn print_estimates(out: &mut impl Write, estimates: &[(&str, &Estimate)]) -> io::Result<()> {
    estimates.iter().try_for_each(|(name, Estimate { value, low, high })| {
        writeln!(out, "  {name:<20}{value:.3}  ({low:.3} to {high:.3})")
    })
}

fn label_width(scores: &Scores) -> usize {
    scores.labels.iter().map(|scores| scores.label.chars().count()).fold("weighted".len(), usize::max)
}

fn print_scores(out: &mut impl Write, scores: &Scores) -> io::Result<()> {
    let width = label_width(scores);
    writeln!(out, "\n  {:width$}  precision  recall     F1    rows", "")?;
    for row in scores.labels.iter().chain([&scores.macro_mean, &scores.weighted_mean]) {
        writeln!(
            out,
            "  {:width$}  {:9.3}  {:6.3}  {:5.3}  {:6}",
            printable(&row.label),
            row.precision,
            row.recall,
            row.f1,
            row.support
        )?;
    }
    Ok(())
}

fn print_confusion(out: &mut impl Write, scores: &Scores, confusion: &[Vec<usize>]) -> io::Result<()> {
    let width = label_width(scores);
    let numbers =
        |numbers: &mut dyn Iterator<Item = usize>| numbers.map(|number| format!("{number:7}")).collect::<String>();
    writeln!(
        out,
        "\n  true label down, predicted across\n  {:3} {:width$}{}",
        "",
        "",
        numbers(&mut (1..=confusion.len()))
    )?;
    for ((number, row), scores) in (1..).zip(confusion).zip(&scores.labels) {
        writeln!(out, "  {number:3} {:width$}{}", printable(&scores.label), numbers(&mut row.iter().copied()))?;
    }
    Ok(())
}
