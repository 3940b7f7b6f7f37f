//! Finds the predictions among a table's columns, by the names that labelling gives them.

use connote_tables::{Cell, Field, Table};

use super::Settings;
use crate::{Error, Result};

pub(super) struct Columns {
    pub status: usize,
    /// The name of the field that was labelled, if it is not the obvious one.
    pub text_name: Option<String>,
    pub heads: Vec<HeadColumns>,
    /// Only if there are to be quotes.
    pub text: Option<Field>,
    pub by: Vec<Field>,
    pub time: Option<Field>,
}

pub(super) struct HeadColumns {
    pub name: String,
    pub verdict: usize,
    /// Only a single-label head has one.
    pub confidence: Option<usize>,
    pub evidence: Option<usize>,
}

impl Columns {
    pub fn find(table: &Table, settings: &Settings, needs_text: bool) -> Result<Self> {
        let (prefix, text, status) = prefix(table, settings)?;
        let position =
            |name: &str| table.columns().iter().position(|column| column.strip_prefix(&prefix) == Some(name));
        let mut heads: Vec<HeadColumns> = Vec::new();
        // They are the columns just before the status. An input's own may have names that start alike.
        let is_status = |column: usize| {
            let name = &table.columns()[column];
            name.ends_with("_status") && !table.columns().contains(&format!("{name}_confidence"))
        };
        let name_of = |column: usize| table.columns()[column].strip_prefix(&prefix).filter(|_| !is_status(column));
        let mut run: Vec<(usize, &str)> =
            (0..status).rev().map_while(|column| Some((column, name_of(column)?))).collect();
        run.reverse();
        // Single-label heads come first.
        let first = run.iter().position(|(_, name)| position(&format!("{name}_confidence")).is_some());
        for (verdict, name) in run.split_off(first.unwrap_or(0)) {
            let [confidence, evidence] = ["confidence", "evidence"].map(|part| position(&format!("{name}_{part}")));
            // A head's other columns follow its own, and start with its name.
            if confidence.is_some() || heads.last().is_none_or(|head| !name.starts_with(&format!("{}_", head.name))) {
                heads.push(HeadColumns { name: name.to_owned(), verdict, confidence, evidence });
            }
        }
        Ok(Self {
            status,
            heads,
            text: needs_text.then(|| table.text_field(text.as_deref())).transpose()?,
            text_name: text,
            by: settings.by.iter().map(|name| table.field(name, "--by")).collect::<Result<_, _>>()?,
            time: settings.time.as_ref().map(|name| table.field(name, "--time")).transpose()?,
        })
    }
}

/// The start of the predictions' names, the text that they are for if it is known, and their status column.
fn prefix(table: &Table, Settings { prefix, text, .. }: &Settings) -> Result<(String, Option<String>, usize)> {
    let statuses = table.columns().iter().enumerate();
    let mut found: Vec<(&str, usize)> =
        statuses.filter_map(|(at, name)| Some((name.strip_prefix(prefix)?.strip_suffix("status")?, at))).collect();
    if let Some(&(_, status)) = found.iter().find(|(infix, _)| infix.is_empty()) {
        return Ok((prefix.clone(), text.clone(), status));
    }
    // With several text columns, each has predictions under its own name.
    let labelled = found.iter().map(|(infix, _)| infix.trim_end_matches('_')).collect::<Vec<_>>().join(", ");
    found.retain(|(infix, _)| text.as_ref().is_none_or(|text| infix.eq_ignore_ascii_case(&format!("{text}_"))));
    let file = table.name();
    match found[..] {
        [(infix, status)] => Ok((format!("{prefix}{infix}"), infix.strip_suffix('_').map(String::from), status)),
        _ if labelled.is_empty() => Err(Error::Unsuitable(format!(
            "{file} has no column {prefix}status. Label it with `connote predict` first, or pass its --prefix"
        ))),
        _ => Err(Error::Unsuitable(format!("{file} has predictions for each of: {labelled}. Pass one with --text"))),
    }
}

/// The items of a list, whichever format it was saved in. Of JSON evidence, the words.
pub(super) fn items(cell: &Cell) -> Vec<String> {
    let text = cell.text();
    let item = |item: serde_json::Value| Some(item.get("word").unwrap_or(&item).as_str()?.to_owned());
    match serde_json::from_str::<Vec<serde_json::Value>>(&text) {
        Ok(items) => items.into_iter().filter_map(item).collect(),
        Err(_) => text.split(';').filter(|item| !item.is_empty()).map(String::from).collect(),
    }
}
