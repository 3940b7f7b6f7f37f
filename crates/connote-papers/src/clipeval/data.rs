//! CLIPEval in the organisers' layout: tab-separated, with no header.

use std::path::Path;

use connote_tables::{Format, ReadOptions, Table};

use crate::{Error, Result};

pub(super) const HEADS: [&str; 2] = ["event", "polarity"];
/// As the test file spells them.
pub(super) const LABELS: [&[&str]; 2] = [
    &[
        "ATTENDING_EVENT",
        "COMMUNICATION_ISSUE",
        "GOING_TO_PLACES",
        "LEGAL_ISSUE",
        "MONEY_ISSUE",
        "OUTDOOR_ACTIVITY",
        "PERSONAL_CARE",
        "(FEAR_OF)_PHYSICAL_PAIN",
    ],
    &["NEGATIVE", "NEUTRAL", "POSITIVE"],
];
/// In the training file.
const TYPOS: [(&str, &str); 2] = [("persona_care", "personal_care"), ("ooutdoor_activity", "outdoor_activity")];

/// An index into `LABELS` for each head.
pub(super) type Labels = [usize; 2];

#[derive(Debug)]
pub(super) struct Sentence {
    pub id: String,
    pub text: String,
    pub labels: Labels,
}

#[derive(Debug)]
pub(super) struct Corpus {
    pub train: Vec<Sentence>,
    pub test: Vec<Sentence>,
}

/// A label as connote's models name it.
pub(super) fn plain(label: &str) -> String {
    let label = label.trim().to_lowercase().replace("(fear_of)_", "");
    TYPOS.iter().find(|(typo, _)| *typo == label).map_or(label, |(_, meant)| meant.to_string())
}

pub(super) fn index(head: usize, label: &str) -> Option<usize> {
    LABELS[head].iter().position(|known| plain(known) == plain(label))
}

impl Corpus {
    /// From `folder`, or its subfolder `clipeval`.
    pub fn read(folder: &Path) -> Result<Self> {
        let folder = Some(folder.join("clipeval")).filter(|inner| inner.is_dir()).unwrap_or(folder.to_owned());
        let columns = ["id", "sentence", "polarity", "event"];
        Ok(Self {
            train: read(&folder.join("train.tsv"), &columns[1..])?,
            test: read(&folder.join("test.tsv"), &columns)?,
        })
    }

    /// The organisers' submission layout: id, sentence, polarity, event.
    pub fn submission(&self, predicted: &[Labels]) -> String {
        let line = |(Sentence { id, text, .. }, &[event, polarity]): (&Sentence, &Labels)| {
            [id, text, LABELS[1][polarity], LABELS[0][event]].map(|cell| cell.replace(char::is_control, " ")).join("\t")
                + "\n"
        };
        self.test.iter().zip(predicted).map(line).collect()
    }
}

fn read(path: &Path, columns: &[&str]) -> Result<Vec<Sentence>> {
    let names = Some(columns.iter().map(|name| name.to_string()).collect());
    let options = ReadOptions { format: Some(Format::Tsv), columns: names, ..ReadOptions::default() };
    let mut sentences = Vec::new();
    for row in Table::open(path, &options)? {
        let row = row?;
        let fault = |what: String| {
            let layout = columns.join(", ");
            Error::Data(format!("{}: line {} {what}. Each line has {layout}, between tabs", path.display(), row.line))
        };
        let (Some((id, [text, polarity, event])), None) = (row.cells.split_last_chunk(), &row.problem) else {
            return Err(fault(format!("is unreadable: {}", row.problem.clone().unwrap_or_default())));
        };
        let label = |head: usize, label: &str| {
            index(head, label).ok_or_else(|| fault(format!("has the {} {label:?}", HEADS[head])))
        };
        if connote::Status::of(&text.text()) != connote::Status::Ok {
            return Err(fault("has no sentence".into()));
        }
        let (id, labels) =
            (id.iter().map(|id| id.text()).collect(), [label(0, &event.text())?, label(1, &polarity.text())?]);
        sentences.push(Sentence { id, text: text.text().into_owned(), labels });
    }
    if sentences.is_empty() {
        return Err(Error::Data(format!("{} has no rows", path.display())));
    }
    Ok(sentences)
}
