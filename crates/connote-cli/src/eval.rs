//! `connote eval`: scores a model against a labelled file.

use std::io::{self, Write};

use anyhow::{Context, Result};
use connote::evaluate::{Estimate, Evaluation, Measures, Scores, evaluate};
use connote::{HeadKind, Model};

use crate::labelled;
use crate::messages::{printable, progress_bar};

/// Rows labelled between updates of the progress bar.
const CHUNK: usize = 512;

/// Score a model against a labelled file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote eval -i test.csv --label topic --model my-model")]
pub struct Args {
    /// `fast`, a model folder, or a classifier's id on the model hub
    #[arg(short, long, default_value = "fast")]
    model: String,
    /// Write JSON in place of tables
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    labelled: labelled::Args,
}

pub fn run(args: Args) -> Result<()> {
    let named = args.labelled.heads()?;
    let model = Model::load(&args.model)?;
    let find = |(name, _): &(String, HeadKind)| {
        model.heads().iter().position(|head| head.name.to_lowercase() == name.to_lowercase()).with_context(|| {
            let heads: Vec<&str> = model.heads().iter().map(|head| &*head.name).collect();
            format!(
                "the model has no head {name:?}. Its heads are: {}. Pair one with a column, as in --label {}={name}",
                heads.join(", "),
                heads[0]
            )
        })
    };
    let chosen: Vec<usize> = named.iter().map(find).collect::<Result<_>>()?;
    let heads: Vec<_> = chosen.iter().map(|&head| model.heads()[head].clone()).collect();
    let mut rows = args.labelled.read(&heads.iter().map(|head| (head.name.clone(), head.kind)).collect::<Vec<_>>())?;
    rows.retain(|row| row.annotations.iter().any(Option::is_some));

    let (bar, mut predictions) = (progress_bar(Some(rows.len() as u64)), Vec::new());
    for rows in rows.chunks(CHUNK) {
        predictions.extend(model.predict(&rows.iter().map(|row| &row.text).collect::<Vec<_>>())?);
        bar.inc(rows.len() as u64);
    }
    bar.finish_and_clear();
    for prediction in predictions.iter_mut().filter(|prediction| !prediction.answers.is_empty()) {
        prediction.answers = chosen.iter().map(|&head| prediction.answers[head].clone()).collect();
    }

    let evaluation = evaluate(&heads, &rows, &predictions)?;
    for scored in &evaluation.heads {
        let (Measures::SingleLabel { scores, .. } | Measures::MultiLabel { scores, .. }) = &scored.measures else {
            continue;
        };
        let known = heads.iter().find(|head| head.name == scored.name).map_or(0, |head| head.labels.len());
        let unknown: Vec<&str> = scores.labels[known..].iter().map(|scores| &*scores.label).collect();
        if !unknown.is_empty() {
            note!(
                "{}: the model does not have these labels, so they count as missed: {}",
                scored.name,
                unknown.join(", ")
            );
        }
    }
    let out = &mut io::stdout().lock();
    let written = if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&evaluation)?)
    } else {
        print(out, &evaluation)
    };
    written.context("cannot write the output")
}

fn print(out: &mut impl Write, evaluation: &Evaluation) -> io::Result<()> {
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
