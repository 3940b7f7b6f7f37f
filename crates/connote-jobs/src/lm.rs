//! Copies a file, with what a language model says of each row.

use std::io::Write;

use connote::Status;
use connote::lm::{Scorer, Scores};
use connote_tables::{Cell, Column, Kind};

use crate::extend::{extend, readable};
use crate::{Destination, Input, Result};

const CHUNK: usize = 64;

/// With `whole`, each text's own log-probability. Otherwise the scores of the words in its gap.
///
/// `progress` is told each row's status.
pub fn write_scores(
    inputs: &mut [Input],
    scorer: &Scorer,
    whole: bool,
    out: Destination<impl Write + Send>,
    mut progress: impl FnMut(Status),
) -> Result<()> {
    let (labels, words) = (scorer.lexicon.labels(), scorer.lexicon.words());
    let column = |name: String, kind| Column { name: format!("lm_{name}"), kind };
    let mut added = vec![column("log_probability".into(), Kind::Number)];
    if whole {
        // A model that cannot do this says so before anything is written.
        scorer.sentences(&[""; 0])?;
    } else {
        let numbers = labels
            .iter()
            .map(|label| format!("label_{label}"))
            .chain(["complexity".into()])
            .chain(words.iter().map(|word| format!("shifted_{word}")));
        added = [column("label".into(), Kind::Text)]
            .into_iter()
            .chain(numbers.map(|name| column(name, Kind::Number)))
            .collect();
    }
    let blanks = vec![Cell::Null; added.len()];
    added.push(column("status".into(), Kind::Text));

    let number = |value: &f32| Cell::Number(crate::label::probability(*value));
    let cells = |scores: Scores| {
        let numbers = scores.probabilities.iter().chain([&scores.complexity]).chain(&scores.shifted).map(number);
        [Cell::Text(labels[scores.label()].clone())].into_iter().chain(numbers).collect()
    };
    extend(inputs, added, out, CHUNK, |texts| {
        let found: Vec<Result<Vec<Cell>, Status>> = if whole {
            scorer
                .sentences(&readable(texts))?
                .into_iter()
                .map(|found| found.map(|value| vec![number(&value)]))
                .collect()
        } else {
            scorer.score(&readable(texts))?.into_iter().map(|found| found.map(cells)).collect()
        };
        let row = |(found, text): (Result<Vec<Cell>, Status>, &Option<String>)| {
            let status =
                text.as_ref().map_or(Status::Unreadable, |_| found.as_ref().err().copied().unwrap_or(Status::Ok));
            progress(status);
            [found.unwrap_or_else(|_| blanks.clone()), vec![Cell::Text(status.as_str().into())]].concat()
        };
        Ok(found.into_iter().zip(texts).map(row).collect())
    })
}
