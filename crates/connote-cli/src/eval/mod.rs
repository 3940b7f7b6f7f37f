//! `connote eval`: scores a model against a labelled file.

mod tables;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use connote::evaluate::{Evaluation, Measures, evaluate};
use connote::{Head, LabelledText, Model, Prediction};
use connote_jobs::report::Evaluated;
use connote_tables::Table;

use crate::messages::progress_bar;
use crate::{labelled, model, output};

/// Rows labelled between updates of the progress bar.
const CHUNK: usize = 512;

/// Score a model against a labelled file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  connote eval -i test.csv --label topic --model my-model --report scores.html")]
pub struct Args {
    /// Write JSON in place of tables
    #[arg(long)]
    json: bool,
    /// Also write an HTML page, with plots and the most confident mistakes
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Show none of the texts in that page
    #[arg(long, requires = "report")]
    no_quotes: bool,
    #[command(flatten)]
    model: model::RunArgs,
    #[command(flatten)]
    labelled: labelled::Args,
}

pub fn run(args: Args) -> Result<()> {
    let labelled::Args { heads, input, text } = &args.labelled;
    heads.named()?;
    let read = args.model.choice.with_inputs(&input.inputs);
    let page = args.report.map(|path| output::Page::open(Some(path), &read)).transpose()?;
    let (tables, model) = (args.labelled.tables()?, args.model.load()?);
    let scored = Scored::new(&model, heads, tables, text.as_deref())?;
    if let Some(page) = page {
        page.write(&scored.evaluated(&model).html("How well the model does", !args.no_quotes)?)?;
    }
    let out = &mut io::stdout().lock();
    let written = if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&scored.evaluation)?)
    } else {
        tables::print(out, &scored.evaluation)
    };
    written.context("cannot write the output")
}

/// Labelled rows, with a model's answers for the heads that they are labelled for.
pub struct Scored {
    heads: Vec<Head>,
    rows: Vec<LabelledText>,
    predictions: Vec<Prediction>,
    evaluation: Evaluation,
}

impl Scored {
    pub fn new(model: &Model, named_heads: &labelled::Heads, tables: Vec<Table>, text: Option<&str>) -> Result<Self> {
        let (chosen, mut rows) = named_heads.read_for(model, tables, text)?;
        let heads: Vec<_> = chosen.iter().map(|&head| model.heads()[head].clone()).collect();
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
        Ok(Self { heads, rows, predictions, evaluation })
    }

    pub fn evaluated<'a>(&'a self, model: &'a Model) -> Evaluated<'a> {
        let Self { heads, rows, predictions, evaluation } = self;
        Evaluated { model, heads, rows, predictions, evaluation }
    }
}
