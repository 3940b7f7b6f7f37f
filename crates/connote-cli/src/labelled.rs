//! Reads labelled rows for `train`, `distill` and `eval`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use connote::{Annotation, HeadKind, LabelledText, Model, is_blank};
use connote_jobs::augment::holds_paraphrases;
use connote_tables::{Field, ReadOptions, Row, Table};

use crate::input;
use crate::model::find_head;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub heads: Heads,
    #[command(flatten)]
    pub input: input::Args,
    /// The column to read [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    pub text: Option<String>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Labels")]
#[group(skip)]
pub struct Heads {
    /// A head with one label a row, and its column if that has another name. May be repeated
    #[arg(long, value_name = "HEAD[=COLUMN]", value_parser = HeadColumn::parse)]
    pub label: Vec<HeadColumn>,
    /// A head with any number of labels a row: listed in one column, or as 0/1 columns (mood=anger,joy)
    #[arg(long, value_name = "HEAD[=COLUMN]", value_parser = HeadColumn::parse)]
    pub multi_label: Vec<HeadColumn>,
    /// A head whose answer is a number
    #[arg(long, value_name = "HEAD[=COLUMN]", value_parser = HeadColumn::parse)]
    pub numeric: Vec<HeadColumn>,
    /// Whether a file may have none of the heads' columns.
    #[arg(skip)]
    pub are_optional: bool,
    /// Whether a head's column may be in no file.
    #[arg(skip)]
    pub may_be_absent: bool,
}

#[derive(Clone)]
pub struct HeadColumn {
    head: String,
    column: String,
}

impl HeadColumn {
    pub fn parse(argument: &str) -> Result<Self> {
        let (head, column) = argument.split_once('=').unwrap_or((argument, argument));
        ensure!(!head.trim().is_empty() && !column.trim().is_empty(), "expected HEAD or HEAD=COLUMN");
        Ok(Self { head: head.trim().to_owned(), column: column.to_owned() })
    }
}

pub struct Labelled {
    pub rows: Vec<LabelledText>,
    /// By text, from the columns that `connote augment` adds.
    pub paraphrases: HashMap<String, Vec<String>>,
}

/// Where one table keeps one head's labels.
enum Place {
    Nowhere,
    Field(Field),
    /// A 0/1 column for each label.
    Flags(Vec<usize>),
}

impl Args {
    pub fn tables(&self) -> Result<Vec<Table>> {
        self.input.tables(self.input.options(self.heads.wanted(&self.text)))?.collect()
    }

    /// The rows of a dev file, which is read as the inputs are but whole, and may lack some heads' columns.
    pub fn dev_rows(&self, path: &Path, heads: &[(String, HeadKind)]) -> Result<Vec<LabelledText>> {
        let options = ReadOptions { limit: None, ..self.input.options(self.heads.wanted(&self.text)) };
        let lenient = Heads { are_optional: false, may_be_absent: true, ..self.heads.clone() };
        Ok(lenient.read(vec![input::open(path, &options)?], self.text.as_deref(), heads)?.rows)
    }
}

impl Heads {
    fn columns(&self) -> impl Iterator<Item = (&HeadColumn, HeadKind)> {
        let kinds = [
            (&self.label, HeadKind::SingleLabel),
            (&self.multi_label, HeadKind::MultiLabel),
            (&self.numeric, HeadKind::Numeric),
        ];
        kinds.into_iter().flat_map(|(heads, kind)| heads.iter().map(move |head| (head, kind)))
    }

    /// Each head's name, and the kind that its option gives it.
    pub fn named(&self) -> Result<Vec<(String, HeadKind)>> {
        let heads: Vec<_> = self.columns().map(|(named, kind)| (named.head.clone(), kind)).collect();
        ensure!(!heads.is_empty(), "no column of labels is named. Pass one with --label");
        Ok(heads)
    }

    /// Which of `model`'s heads each one is, and the rows, read as those heads' kinds.
    pub fn read_for(
        &self,
        model: &Model,
        tables: Vec<Table>,
        text: Option<&str>,
    ) -> Result<(Vec<usize>, Vec<LabelledText>)> {
        let find = |(name, _): &(String, HeadKind)| {
            find_head(model, name, &format!("Pair one with a column, as in --label {}={name}", model.heads()[0].name))
        };
        let chosen: Vec<usize> = self.named()?.iter().map(find).collect::<Result<_>>()?;
        let heads = chosen.iter().map(|&head| &model.heads()[head]).map(|head| (head.name.clone(), head.kind));
        let rows = self.read(tables, text, &heads.collect::<Vec<_>>())?.rows;
        Ok((chosen, rows))
    }

    /// The columns that will be asked for.
    pub fn wanted(&self, text: &Option<String>) -> Vec<String> {
        self.columns()
            .filter(|_| !self.are_optional)
            .flat_map(|(named, _)| named.column.split(','))
            .map(String::from)
            .chain(text.clone())
            .collect()
    }

    /// Drops the single-label heads that `table` has no column for, unless that is all of them.
    pub fn keep_those_in(&mut self, table: &Table) {
        let is_there = |named: &HeadColumn| !matches!(table.find_field(&named.column), Ok(None));
        if self.label.iter().any(is_there) {
            self.label.retain(is_there);
        }
    }

    /// Every row of every table, with annotations for `heads`, which are in the order that `named()` gives.
    /// A file may lack some heads' columns, as long as it has one and each is in some file.
    pub fn read(&self, tables: Vec<Table>, text: Option<&str>, heads: &[(String, HeadKind)]) -> Result<Labelled> {
        let columns: Vec<&str> = self.columns().map(|(named, _)| &*named.column).collect();
        let places = |table: &Table| {
            columns.iter().zip(heads).map(|(column, (_, kind))| Place::of(table, column, *kind)).collect()
        };
        let places: Vec<Vec<Place>> = tables.iter().map(places).collect::<Result<_>>()?;
        let is_nowhere = |place: &Place| matches!(place, Place::Nowhere);
        let nowhere =
            (0..heads.len()).find(|&head| places.iter().all(|places| is_nowhere(&places[head]))).map(|head| (0, head));
        let unlabelled = places.iter().position(|places| places.iter().all(is_nowhere)).map(|table| (table, 0));
        if let Some((table, head)) =
            nowhere.filter(|_| !self.may_be_absent).or(unlabelled.filter(|_| !self.are_optional))
        {
            bail!(tables[table].missing(columns[head], "HEAD=COLUMN"));
        }

        let (mut rows, mut placeholders) = (Vec::new(), std::collections::BTreeSet::new());
        let mut paraphrases = HashMap::<String, Vec<String>>::new();
        for (table, places) in tables.into_iter().zip(places) {
            let (field, file, names) = (table.text_field(text)?, table.name().to_owned(), table.columns().to_vec());
            if text.is_none() {
                input::name_the_text(&table, &field);
            }
            let paraphrased: Vec<usize> =
                (0..names.len()).filter(|&at| holds_paraphrases(&names[at], &names[field.column])).collect();
            for row in table {
                let mut row = row?;
                let text = field.text(&mut row);
                if let Some(problem) = row.problem {
                    bail!("{file}: line {} is unreadable: {problem}", row.line);
                }
                let cells = places.iter().filter_map(|place| {
                    if let Place::Field(field) = place { Some(field.get(&row).text().trim().to_owned()) } else { None }
                });
                placeholders.extend(cells.filter(|cell| !cell.is_empty() && is_blank(cell)));
                let annotations = places.iter().zip(heads).map(|(place, (head, kind))| {
                    place.read(&row, &names, *kind).with_context(|| format!("{file}: line {}, {head}", row.line))
                });
                for &column in &paraphrased {
                    let (known, new) =
                        (paraphrases.entry(text.clone()).or_default(), row.cells[column].text().into_owned());
                    known.extend((!known.contains(&new)).then_some(new));
                }
                rows.push(LabelledText { annotations: annotations.collect::<Result<_>>()?, text });
            }
        }
        for placeholder in placeholders {
            note!("{placeholder:?} is read as no label. If it is one of your labels, rename it");
        }
        Ok(Labelled { rows, paraphrases })
    }
}

impl Place {
    fn of(table: &Table, column: &str, kind: HeadKind) -> Result<Self> {
        if let Some(field) = table.find_field(column)? {
            return Ok(Self::Field(field));
        }
        let flags = column.split(',').map(|name| Ok((name, table.find(name)?))).collect::<Result<Vec<_>>>()?;
        if kind != HeadKind::MultiLabel || flags.iter().all(|(_, column)| column.is_none()) {
            return Ok(Self::Nowhere);
        }
        let flags = flags.into_iter().map(|(name, column)| column.ok_or_else(|| table.missing(name, "--multi-label")));
        Ok(Self::Flags(flags.collect::<Result<_, _>>()?))
    }

    fn read(&self, row: &Row, names: &[String], kind: HeadKind) -> Result<Option<Annotation>> {
        match self {
            Self::Nowhere => Ok(None),
            Self::Field(field) if field.get(row).is_nested() && kind != HeadKind::MultiLabel => {
                bail!("it holds a JSON list or object. For a list of labels, use --multi-label")
            }
            Self::Field(field) => Ok(Annotation::parse(&field.get(row).text(), kind)?),
            Self::Flags(columns) if columns.iter().all(|&column| is_blank(&row.cells[column].text())) => Ok(None),
            Self::Flags(columns) => {
                let mut labels = Vec::new();
                for &column in columns {
                    match &*row.cells[column].text().trim().to_lowercase() {
                        "1" | "1.0" | "true" | "yes" | "y" | "x" => labels.push(names[column].clone()),
                        "0" | "0.0" | "false" | "no" | "n" | "" => {}
                        other => bail!("the column {:?} should hold 0 or 1, not {other:?}", names[column]),
                    }
                }
                Ok(Some(Annotation::Labels(labels)))
            }
        }
    }
}
