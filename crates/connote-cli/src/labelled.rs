//! Reads labelled rows for `train` and `eval`.

use anyhow::{Context, Result, bail, ensure};
use connote::{Annotation, HeadKind, LabelledText, is_blank};
use connote_tables::{Row, Table};

use crate::input;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A head with one label a row, and its column if that has another name. May be repeated
    #[arg(long, value_name = "HEAD[=COLUMN]", value_parser = HeadColumn::parse)]
    label: Vec<HeadColumn>,
    /// A head with any number of labels a row: listed in one column, or as 0/1 columns (mood=anger,joy)
    #[arg(long, value_name = "HEAD[=COLUMN]", value_parser = HeadColumn::parse)]
    multi_label: Vec<HeadColumn>,
    /// A head whose answer is a number
    #[arg(long, value_name = "HEAD[=COLUMN]", value_parser = HeadColumn::parse)]
    numeric: Vec<HeadColumn>,
    #[command(flatten)]
    input: input::Args,
    /// The column to read [default: the obvious one]
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
}

#[derive(Clone)]
struct HeadColumn {
    head: String,
    column: String,
}

impl HeadColumn {
    fn parse(argument: &str) -> Result<Self> {
        let (head, column) = argument.split_once('=').unwrap_or((argument, argument));
        ensure!(!head.trim().is_empty() && !column.trim().is_empty(), "expected HEAD or HEAD=COLUMN");
        Ok(Self { head: head.trim().to_owned(), column: column.to_owned() })
    }
}

/// Where one table keeps one head's labels.
enum Place {
    Nowhere,
    Column(usize),
    /// A 0/1 column for each label.
    Flags(Vec<usize>),
}

impl Args {
    fn columns(&self) -> impl Iterator<Item = (&HeadColumn, HeadKind)> {
        let kinds = [
            (&self.label, HeadKind::SingleLabel),
            (&self.multi_label, HeadKind::MultiLabel),
            (&self.numeric, HeadKind::Numeric),
        ];
        kinds.into_iter().flat_map(|(heads, kind)| heads.iter().map(move |head| (head, kind)))
    }

    /// Each head's name, and the kind that its option gives it.
    pub fn heads(&self) -> Result<Vec<(String, HeadKind)>> {
        let heads: Vec<_> = self.columns().map(|(named, kind)| (named.head.clone(), kind)).collect();
        ensure!(!heads.is_empty(), "no column of labels is named. Pass one with --label");
        Ok(heads)
    }

    /// Every row of every input, with annotations for `heads`, which are in the order that `heads()` gives.
    /// A file may lack some heads' columns, as long as it has one and each is in some file.
    pub fn read(&self, heads: &[(String, HeadKind)]) -> Result<Vec<LabelledText>> {
        let columns: Vec<&str> = self.columns().map(|(named, _)| &*named.column).collect();
        let wanted = columns.iter().flat_map(|column| column.split(',')).map(String::from).chain(self.text.clone());
        let tables = self.input.open(wanted.collect())?;
        let places = |table: &Table| {
            columns.iter().zip(heads).map(|(column, (_, kind))| Place::of(table, column, *kind)).collect()
        };
        let places: Vec<Vec<Place>> = tables.iter().map(places).collect::<Result<_>>()?;
        let is_nowhere = |place: &Place| matches!(place, Place::Nowhere);
        let nowhere =
            (0..heads.len()).find(|&head| places.iter().all(|places| is_nowhere(&places[head]))).map(|head| (0, head));
        let unlabelled = places.iter().position(|places| places.iter().all(is_nowhere)).map(|table| (table, 0));
        if let Some((table, head)) = nowhere.or(unlabelled) {
            bail!(tables[table].missing(columns[head], "HEAD=COLUMN"));
        }

        let (mut rows, mut placeholders) = (Vec::new(), std::collections::BTreeSet::new());
        for (table, places) in tables.into_iter().zip(places) {
            let (text, file, names) =
                (input::text_column(&table, self.text.as_deref())?, table.name().to_owned(), table.columns().to_vec());
            for row in table {
                let mut row = row?;
                row.expect_text(text);
                if let Some(problem) = row.problem {
                    bail!("{file}: line {} is unreadable: {problem}", row.line);
                }
                let cells = places.iter().filter_map(|place| {
                    if let Place::Column(column) = place { Some(row.cells[*column].text()) } else { None }
                });
                placeholders
                    .extend(cells.map(|cell| cell.trim().to_owned()).filter(|cell| !cell.is_empty() && is_blank(cell)));
                let annotations = places.iter().zip(heads).map(|(place, (head, kind))| {
                    place.read(&row, &names, *kind).with_context(|| format!("{file}: line {}, {head}", row.line))
                });
                rows.push(LabelledText {
                    annotations: annotations.collect::<Result<_>>()?,
                    text: row.cells[text].text().into_owned(),
                });
            }
        }
        for placeholder in placeholders {
            note!("{placeholder:?} is read as no label. If it is one of your labels, rename it");
        }
        Ok(rows)
    }
}

impl Place {
    fn of(table: &Table, column: &str, kind: HeadKind) -> Result<Self> {
        if let Some(column) = table.find(column)? {
            return Ok(Self::Column(column));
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
            Self::Column(column) if row.cells[*column].is_nested() && kind != HeadKind::MultiLabel => {
                bail!("it holds a JSON list or object. For a list of labels, use --multi-label")
            }
            Self::Column(column) => Ok(Annotation::parse(&row.cells[*column].text(), kind)?),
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
