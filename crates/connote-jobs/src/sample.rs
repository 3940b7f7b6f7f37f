//! Picks the rows most worth labelling by hand: those that the model is unsure of, and that are unlike each other.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;

use connote::{HeadKind, Model, Prediction, Status, label_key};
use connote_tables::{Cell, Column, Kind, Row, WriteOptions, Writer};
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::input::merge_columns;
use crate::{Destination, Error, Input, Result};

/// Only a random pool of this many times the sample is labelled, so the cost does not grow with the file.
const POOL: usize = 12;
/// Nobody labels a longer row by hand, and a workbook's cell could not hold much more.
const LONGEST_CELL: usize = 30_000;
/// Added to every row's doubt, so that the rows that the model is wrongly sure of have a chance too.
const LEAST_DOUBT: f32 = 0.1;

pub struct Settings {
    pub rows: usize,
    /// The blank columns to add. With none, one for each of the model's heads.
    pub labels: Vec<String>,
    pub seed: u64,
}

struct Candidate {
    input: usize,
    row: Row,
    text: String,
    /// Rows with this text, of those seen since it was drawn.
    copies: usize,
}

/// What was written.
pub struct Sample {
    pub rows: usize,
    pub of: usize,
    pub labels: Vec<String>,
}

/// Writes the chosen rows with a blank column for each label. The model's answers are left out, or they would sway
/// whoever labels.
pub fn write_sample(
    inputs: &mut [Input],
    model: &Model,
    settings: &Settings,
    (out, format, options): Destination<impl Write + Send>,
) -> Result<Sample> {
    let merged = merge_columns(inputs, format)?;
    let heads = model.heads().iter().map(|head| head.name.clone());
    let labels = if settings.labels.is_empty() { heads.collect() } else { settings.labels.clone() };
    let is_answer = |name: &str| {
        let name = name.strip_prefix(crate::label::PREFIX).unwrap_or_default();
        model.heads().iter().any(|head| name.starts_with(&head.name))
    };
    let kept: Vec<usize> = (0..merged.columns.len()).filter(|&at| !is_answer(&merged.columns[at].name)).collect();
    let (mut columns, mut choices) = (Vec::from_iter(kept.iter().map(|&at| merged.columns[at].clone())), Vec::new());
    for name in &labels {
        if columns.iter().any(|column| label_key(&column.name) == label_key(name)) {
            let fix = "Name the columns to fill in with --label";
            return Err(Error::Unsuitable(format!("there is already a column {name:?}. {fix}")));
        }
        let head = model.heads().iter().find(|head| head.name == *name && head.kind == HeadKind::SingleLabel);
        choices.extend(head.map(|head| (columns.len(), head.labels.clone())));
        columns.push(Column { name: name.clone(), kind: Kind::Text });
    }

    let (pool, of) = pool(inputs, settings)?;
    let chosen = choose(pool, model, settings)?;
    let (rows, mut writer) = (
        chosen.len(),
        Writer::new(out, format, &columns, &WriteOptions { choices, pandas: merged.pandas.clone(), ..options })?,
    );
    for Candidate { input, mut row, .. } in chosen {
        merged.align(input, &mut row);
        row.cells = kept.iter().map(|&at| std::mem::take(&mut row.cells[at])).collect();
        row.cells.resize(columns.len(), Cell::Null);
        writer.write(row)?;
    }
    writer.finish()?;
    Ok(Sample { rows, of, labels })
}

/// A random draw of rows in one pass, with their repeats merged, and the number of rows read.
fn pool(inputs: &mut [Input], settings: &Settings) -> Result<(Vec<Candidate>, usize)> {
    let (mut pool, mut tickets) = (BTreeMap::<u64, Candidate>::new(), HashMap::new());
    let (mut rows, room) = (0, POOL.saturating_mul(settings.rows));
    let mut random = ChaCha8Rng::seed_from_u64(settings.seed);
    for (input, Input { table, texts }) in inputs.iter_mut().enumerate() {
        for row in table {
            let (mut row, Some(field)) = (row?, texts.first()) else { break };
            let text = field.text(&mut row);
            rows += 1;
            // Every row has a ticket, a text has the lowest of its rows', and the lowest tickets are kept.
            let (mut ticket, key) = (random.random::<u64>(), label_key(&text));
            let is_drawn = pool.len() < room || pool.last_key_value().is_some_and(|(last, _)| ticket < *last);
            let is_usable = row.problem.is_none() && row.cells.iter().all(|cell| cell.size() < LONGEST_CELL);
            let candidate = match tickets.get(&key).and_then(|earlier| pool.remove_entry(earlier)) {
                Some((earlier, candidate)) => {
                    ticket = ticket.min(earlier);
                    Candidate { copies: candidate.copies + 1, ..candidate }
                }
                None if is_drawn && is_usable => {
                    row.cells.iter_mut().for_each(Cell::detach);
                    Candidate { input, row, text, copies: 1 }
                }
                None => continue,
            };
            tickets.insert(key, ticket);
            pool.insert(ticket, candidate);
            if pool.len() > room
                && let Some((_, dropped)) = pool.pop_last()
            {
                tickets.remove(&label_key(&dropped.text));
            }
        }
    }
    Ok((pool.into_values().collect(), rows))
}

/// Draws rows one by one, each with a chance that grows with its copies, the model's doubt, and its distance from
/// those drawn.
fn choose(pool: Vec<Candidate>, model: &Model, settings: &Settings) -> Result<Vec<Candidate>> {
    let predictions = model.predict(&pool.iter().map(|candidate| &candidate.text).collect::<Vec<_>>())?;
    let usable = pool.into_iter().zip(predictions).filter(|(_, prediction)| prediction.status == Status::Ok);
    let (mut pool, doubts): (Vec<_>, Vec<f32>) = usable
        .map(|(row, it)| {
            let chance = row.copies as f32 * doubt(model, &it);
            (Some(row), chance)
        })
        .unzip();
    let vectors = model.vectors(&pool.iter().flatten().map(|candidate| &candidate.text).collect::<Vec<_>>())?;
    let (mut random, mut chosen) = (ChaCha8Rng::seed_from_u64(settings.seed), Vec::new());
    // Squared, to the nearest row drawn. At first every row is equally far.
    let mut distances = vec![1e6f32; pool.len()];
    while chosen.len() < settings.rows {
        let weight = |at: usize| if pool[at].is_some() { doubts[at] * distances[at].max(1e-6) } else { 0.0 };
        let Ok(chances) = WeightedIndex::new((0..pool.len()).map(weight)) else { break };
        let drawn = random.sample(chances);
        chosen.extend(pool[drawn].take());
        distances.par_iter_mut().zip(&vectors).for_each(|(distance, vector)| {
            *distance = distance.min(vector.iter().zip(&vectors[drawn]).map(|(a, b)| (a - b).powi(2)).sum());
        });
    }
    Ok(chosen)
}

fn doubt(model: &Model, prediction: &Prediction) -> f32 {
    let doubts = model.heads().iter().zip(&prediction.answers).map(|(head, answer)| match head.kind {
        HeadKind::SingleLabel => 1.0 - answer.scores.iter().copied().fold(0.0, f32::max),
        HeadKind::MultiLabel => answer.scores.iter().map(|score| score.min(1.0 - score)).fold(0.0, f32::max),
        HeadKind::Numeric => 0.0,
    });
    LEAST_DOUBT + doubts.sum::<f32>() / model.heads().len() as f32
}
