//! Counts the labels in tables of predictions, in one pass and in bounded memory.

use std::collections::{BTreeMap, HashMap};

use connote::{HeadKind, Model, Status, Verdict, label_key};
use connote_tables::{Field, Row, Table};
use indexmap::{IndexMap, IndexSet};

use super::Settings;
use super::columns::{Columns, items};
use super::correction::text_key;
use super::quotes::{Quote, Quotes};
use super::time::Timeline;
use crate::{Error, Result};

/// More groups or labels than this means that the column holds ids or free text.
const MOST_VALUES: usize = 2000;
/// The confidence that parts a label's rows in two, when shares are corrected.
pub(super) const SURE: f32 = 0.8;
/// Rows kept to tell whether a model is the one that made the predictions.
const WITNESSES: usize = 8;

pub struct Summary {
    pub(super) settings: Settings,
    pub(super) heads: Vec<HeadSummary>,
    pub(super) all: Counts,
    /// Rows with no prediction, by status.
    pub(super) refused: BTreeMap<String, usize>,
    /// For each `by` field, its groups by key, each with its name.
    pub(super) splits: Vec<IndexMap<String, (String, Counts)>>,
    pub(super) split_names: Vec<String>,
    pub(super) timeline: Timeline,
    pub(super) crossed: Option<Crossed>,
    pub(super) quotes: Quotes,
    /// Texts, each with a head and its confidence.
    witnesses: Vec<(String, usize, f32)>,
    /// For the key of each text in the labelled sample, how many rows have it.
    pub(super) copies: HashMap<String, usize>,
    may_be_other_text: bool,
}

/// Two heads, and how many rows have each pair of their labels.
type Crossed = ([usize; 2], HashMap<[usize; 2], usize>);

pub(super) struct HeadSummary {
    pub name: String,
    /// `None` until a value shows whether it is multi-label or numeric.
    pub kind: Option<HeadKind>,
    pub labels: IndexSet<String>,
    /// For each label, the rows that have it with a confidence of `SURE` or more.
    pub sure: HashMap<usize, usize>,
}

/// What one row says for one head.
pub(super) enum Value {
    Labels(Vec<usize>),
    Number(f64),
}

#[derive(Clone, Default)]
pub(super) struct Counts {
    pub rows: usize,
    /// By head and label. A numeric head has its sum and its sum of squares as labels 0 and 1.
    sums: Vec<Vec<f64>>,
}

impl Counts {
    pub fn add(&mut self, values: &[Value]) {
        self.rows += 1;
        for (head, value) in values.iter().enumerate() {
            match value {
                Value::Labels(labels) => labels.iter().for_each(|&label| *self.entry(head, label) += 1.0),
                Value::Number(number) => (0..2).for_each(|at| *self.entry(head, at) += number.powi(at as i32 + 1)),
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        for (head, sums) in other.sums.iter().enumerate() {
            sums.iter().enumerate().for_each(|(label, sum)| *self.entry(head, label) += sum);
        }
    }

    pub fn sum(&self, head: usize, label: usize) -> f64 {
        self.sums.get(head).and_then(|sums| sums.get(label)).copied().unwrap_or(0.0)
    }

    fn entry(&mut self, head: usize, label: usize) -> &mut f64 {
        self.sums.resize(self.sums.len().max(head + 1), Vec::new());
        let sums = &mut self.sums[head];
        sums.resize(sums.len().max(label + 1), 0.0);
        &mut sums[label]
    }
}

impl Summary {
    /// `sample` is the texts of the labelled sample, if one will be given.
    pub fn new(settings: Settings, sample: &[String]) -> Self {
        Self {
            heads: Vec::new(),
            all: Counts::default(),
            refused: BTreeMap::new(),
            splits: vec![IndexMap::new(); settings.by.len()],
            split_names: Vec::new(),
            timeline: Timeline::default(),
            crossed: None,
            quotes: Quotes::default(),
            witnesses: Vec::new(),
            copies: sample.iter().map(|text| (text_key(text), 0)).collect(),
            may_be_other_text: false,
            settings,
        }
    }

    pub fn add(&mut self, table: Table) -> Result<()> {
        let needs_text = self.settings.quote_from.is_some() || !self.copies.is_empty();
        let (columns, file) = (Columns::find(&table, &self.settings, needs_text)?, table.name().to_owned());
        self.may_be_other_text |= needs_text && columns.text_name.is_none() && table.prose_columns() > 1;
        if self.heads.is_empty() {
            self.start(&columns);
            let name = |(field, given): (&Field, &String)| {
                if given.starts_with('#') { &table.columns()[field.column] } else { given }.clone()
            };
            self.split_names = columns.by.iter().zip(&self.settings.by).map(name).collect();
        }
        if !self.heads.iter().map(|head| &head.name).eq(columns.heads.iter().map(|head| &head.name)) {
            return Err(Error::Unsuitable(format!("{file} has other heads than the files before it")));
        }
        for row in table {
            let row = row?;
            let status = row.cells[columns.status].text();
            match if row.problem.is_some() || status.is_empty() { Status::Unreadable.as_str() } else { &status } {
                "ok" => self
                    .add_row(&row, &columns)
                    .map_err(|it| Error::Unsuitable(format!("{file}: line {}: {it}", row.line)))?,
                refusal => *self.refused.entry(refusal.to_owned()).or_default() += 1,
            }
        }
        Ok(())
    }

    fn start(&mut self, columns: &Columns) {
        self.settings.text = columns.text_name.clone();
        for head in &columns.heads {
            let (name, kind) = (head.name.clone(), head.confidence.map(|_| HeadKind::SingleLabel));
            self.heads.push(HeadSummary { name, kind, labels: IndexSet::new(), sure: HashMap::new() });
        }
        let single: Vec<usize> = (0..self.heads.len()).filter(|&head| self.heads[head].kind.is_some()).collect();
        if let [first, second, ..] = single[..] {
            let event = single[1..].iter().copied().find(|&head| self.heads[head].name == "event");
            self.crossed = Some(([first, event.unwrap_or(second)], HashMap::new()));
        }
    }

    fn add_row(&mut self, row: &Row, columns: &Columns) -> Result<(), String> {
        let heads = self.heads.iter_mut().zip(&columns.heads);
        let values = heads.map(|(head, at)| head.read(&row.cells[at.verdict])).collect::<Result<Vec<_>, _>>()?;
        self.all.add(&values);
        let mut groups = Vec::new();
        for ((split, field), name) in self.splits.iter_mut().zip(&columns.by).zip(&self.split_names) {
            let group = field.get(row).text().trim().to_owned();
            let entry = split.entry(label_key(&group));
            groups.push(entry.index());
            entry.or_insert_with(|| (group, Counts::default())).1.add(&values);
            if split.len() > MOST_VALUES {
                return Err(format!("{name} has over {MOST_VALUES} values. Give --by a column of categories"));
            }
        }
        if let Some(field) = &columns.time {
            self.timeline.add(&field.get(row).text(), &values);
        }

        let label =
            |head: usize| if let Value::Labels(labels) = &values[head] { labels.first().copied() } else { None };
        if let Some((heads, counts)) = &mut self.crossed {
            *counts.entry(heads.map(|head| label(head).unwrap_or(0))).or_default() += 1;
        }
        let text = columns.text.as_ref().map(|field| field.get(row));
        let text = text.as_ref().map(|cell| cell.text());
        if let Some(copies) =
            text.as_ref().filter(|_| !self.copies.is_empty()).and_then(|text| self.copies.get_mut(&text_key(text)))
        {
            *copies += 1;
        }
        for (head, at) in columns.heads.iter().enumerate() {
            let (Some(label), Some(confidence)) = (label(head), at.confidence) else { continue };
            // A spreadsheet may have saved it with a decimal comma.
            let confidence = row.cells[confidence].text().replace(',', ".").parse().unwrap_or(0.0);
            *self.heads[head].sure.entry(label).or_default() += usize::from(confidence >= SURE);
            let Some(text) = &text else { continue };
            if self.witnesses.len() < WITNESSES && self.witnesses.last().is_none_or(|(last, ..)| last != text) {
                self.witnesses.push((text.to_string(), head, confidence));
            }
            let words = || at.evidence.map(|column| items(&row.cells[column]));
            self.quotes.offer(head, label, &groups, text, confidence, |text| Quote::new(text, words()));
        }
        Ok(())
    }

    /// The field that was labelled, if it is not the obvious one.
    pub fn text(&self) -> Option<&str> {
        self.settings.text.as_deref()
    }

    /// Whether the text column was a guess among several.
    pub fn may_be_other_text(&self) -> bool {
        self.may_be_other_text
    }

    /// The names of the single-label heads.
    pub fn categorical_heads(&self) -> Vec<&str> {
        self.heads.iter().filter(|head| head.kind == Some(HeadKind::SingleLabel)).map(|head| &*head.name).collect()
    }

    /// Whether `model` gives the predictions that were read, so that it can speak for them.
    pub fn is_from(&self, model: &Model) -> Result<bool> {
        if !model.heads().iter().map(|head| &head.name).eq(self.heads.iter().map(|head| &head.name)) {
            return Ok(false);
        }
        let predictions = model.predict(&self.witnesses.iter().map(|(text, ..)| text).collect::<Vec<_>>())?;
        let agreeing = self.witnesses.iter().zip(&predictions).filter(|((_, head, recorded), prediction)| {
            let verdict = prediction.answers.get(*head).map(|answer| model.heads()[*head].verdict(answer));
            // Instruction sets differ in the second decimal, and a text may have been edited since.
            matches!(verdict, Some(Verdict::Label { confidence, .. }) if (confidence - recorded).abs() < 0.02)
        });
        Ok(agreeing.count() * 4 >= self.witnesses.len() * 3)
    }
}

impl HeadSummary {
    fn read(&mut self, cell: &connote_tables::Cell) -> Result<Value, String> {
        let text = cell.text();
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        let labels = match *self.kind.get_or_insert(number.map_or(HeadKind::MultiLabel, |_| HeadKind::Numeric)) {
            HeadKind::Numeric => return number.map(Value::Number).ok_or(format!("{} is not a number", self.name)),
            HeadKind::SingleLabel => vec![text.into_owned()],
            HeadKind::MultiLabel => items(cell),
        };
        if self.labels.len() > MOST_VALUES {
            return Err(format!("{} has over {MOST_VALUES} labels", self.name));
        }
        Ok(Value::Labels(labels.into_iter().map(|label| self.labels.insert_full(label).0).collect()))
    }
}
