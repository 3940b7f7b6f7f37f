//! Labelled rows, as training and evaluation take them.

use unicode_normalization::UnicodeNormalization;

use crate::{Error, Head, HeadKind, Result, is_blank};

/// More labels than this means that the column holds free text or ids.
const MAX_LABELS: usize = 1000;

/// A text, and what it is labelled for each head in turn: `None` where it is not labelled for that head.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelledText {
    pub text: String,
    pub annotations: Vec<Option<Annotation>>,
}

impl LabelledText {
    /// For one single-label head.
    pub fn single(text: &str, label: &str) -> Self {
        Self { text: text.into(), annotations: vec![Some(Annotation::Labels(vec![label.into()]))] }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Annotation {
    /// Exactly one for a single-label head; any number for a multi-label one.
    Labels(Vec<String>),
    Value(f32),
}

impl Annotation {
    /// Reads a table's cell. A blank one is not labelled. A multi-label cell lists its labels with `;` or `,`, or
    /// says `none`.
    pub fn parse(cell: &str, kind: HeadKind) -> Result<Option<Self>> {
        let cell = cell.trim();
        if is_blank(cell) {
            return Ok(None);
        }
        Ok(Some(match kind {
            HeadKind::SingleLabel => Self::Labels(vec![cell.to_owned()]),
            HeadKind::MultiLabel => {
                let labels = split_list(cell).filter(|label| !label.eq_ignore_ascii_case("none"));
                Self::Labels(labels.map(String::from).collect())
            }
            HeadKind::Numeric => {
                let value = cell.parse().ok().filter(|value: &f32| value.is_finite());
                Self::Value(
                    value.ok_or_else(|| Error::Data(format!("\"{cell}\" is not a number written like 1234.5")))?,
                )
            }
        }))
    }

    pub(crate) fn labels(&self) -> &[String] {
        match self {
            Self::Labels(labels) => labels,
            Self::Value(_) => &[],
        }
    }
}

/// The items of a cell that lists them with `;` or `,`, or as pandas and JSON do: `['a', 'b']`.
pub fn split_list(cell: &str) -> impl Iterator<Item = &str> {
    let listed = cell.trim().strip_prefix('[').and_then(|cell| cell.strip_suffix(']'));
    let is_padding = move |c: char| c.is_whitespace() || (listed.is_some() && ['\'', '"'].contains(&c));
    listed
        .unwrap_or(cell)
        .split([';', ','])
        .map(move |item| item.trim_matches(is_padding))
        .filter(|item| !item.is_empty())
}

/// Labels with the same key are one label. A spreadsheet may have saved the rating `4` as `4.0`, and a typist may
/// have ended a word with a full stop.
pub fn key(label: &str) -> String {
    let label = if label.is_ascii() { label.trim().into() } else { label.trim().nfkc().collect::<String>() };
    let whole = label.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok());
    whole
        .or(label.strip_suffix('.').filter(|word| word.ends_with(char::is_alphabetic)))
        .unwrap_or(&label)
        .to_lowercase()
}

/// An annotation with its labels as indices.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Label(usize),
    Labels(Vec<usize>),
    Value(f32),
}

/// A head's labels, followed by any others that turn up in the rows.
pub(crate) struct LabelIndex {
    kind: HeadKind,
    pub labels: Vec<String>,
    keys: std::collections::HashMap<String, usize>,
}

impl LabelIndex {
    pub fn new(head: &Head) -> Self {
        let keys = head.labels.iter().enumerate().map(|(index, label)| (key(label), index)).collect();
        Self { kind: head.kind, labels: head.labels.clone(), keys }
    }

    pub fn check_size(&self, head: &str) -> Result<()> {
        let (count, fix) = (self.labels.len(), "Check that it is the right column; for numbers, use --numeric");
        if count > MAX_LABELS {
            return Err(Error::Data(format!("{head} has {count} labels, and the limit is {MAX_LABELS}. {fix}")));
        }
        Ok(())
    }

    pub fn target(&mut self, annotation: &Annotation) -> Result<Target> {
        let mut indices = Vec::new();
        for label in annotation.labels() {
            indices.push(*self.keys.entry(key(label)).or_insert_with(|| {
                self.labels.push(label.trim().to_owned());
                self.labels.len() - 1
            }));
        }
        indices.sort_unstable();
        indices.dedup();
        match (self.kind, annotation, &indices[..]) {
            (HeadKind::SingleLabel, _, &[label]) => Ok(Target::Label(label)),
            (HeadKind::MultiLabel, Annotation::Labels(_), _) => Ok(Target::Labels(indices)),
            (HeadKind::Numeric, &Annotation::Value(value), _) => Ok(Target::Value(value)),
            (HeadKind::SingleLabel, Annotation::Labels(labels), _) => Err(Error::Data(format!(
                "a row has the labels {labels:?}, and only a multi-label head takes other than one"
            ))),
            _ => Err(Error::Data(format!("{annotation:?} does not suit a {:?} head", self.kind))),
        }
    }
}

/// How many of `targets` have each of a head's `labels` labels.
pub(crate) fn count_labels<'a>(labels: usize, targets: impl Iterator<Item = &'a Target>) -> Vec<usize> {
    let mut counts = vec![0; labels];
    for &label in targets.flat_map(Target::labels) {
        counts[label] += 1;
    }
    counts
}

impl Target {
    pub fn labels(&self) -> &[usize] {
        match self {
            Self::Label(label) => std::slice::from_ref(label),
            Self::Labels(labels) => labels,
            Self::Value(_) => &[],
        }
    }

    pub fn value(&self) -> Option<f32> {
        if let Self::Value(value) = self { Some(*value) } else { None }
    }
}
