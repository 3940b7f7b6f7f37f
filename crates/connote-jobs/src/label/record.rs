//! How an output was made. It is saved with the output, and tells whether a stopped run is this one.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use connote::Model;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Settings, Shard, hidden_beside};
use crate::{Error, Input, Result};

/// In all. A change further on that leaves the size alone is found text by text, by the journal.
const HASHED_BYTES: u64 = 256 << 20;
const MISSING_SHOWN: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    connote: String,
    model: String,
    model_sha256: String,
    pub labelling: Settings,
    other_settings: Value,
    inputs: Vec<InputRecord>,
    /// Once it is whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    output_bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct InputRecord {
    name: String,
    /// `None` for a stream.
    content: Option<Content>,
    #[serde(skip)]
    modified: Option<SystemTime>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Content {
    bytes: u64,
    hashed_bytes: u64,
    sha256: String,
}

impl Record {
    /// `other_settings` is everything else that decides the output.
    pub fn new(
        name: &str,
        model: &Model,
        labelling: &Settings,
        other_settings: Value,
        inputs: &[Input],
    ) -> Result<Self> {
        let content = |path: &Path| {
            let (file, mut hasher) = (File::open(path)?, Sha256::new());
            let hashed_bytes = io::copy(&mut (&file).take(HASHED_BYTES / inputs.len() as u64), &mut hasher)?;
            Ok(Content { bytes: file.metadata()?.len(), hashed_bytes, sha256: format!("{:x}", hasher.finalize()) })
        };
        let input = |Input { table, .. }: &Input| {
            let content = table.path().map(|path| content(path).map_err(Error::io("read", path))).transpose()?;
            let modified = table.path().and_then(|path| path.metadata().ok()?.modified().ok());
            Ok(InputRecord { name: without_folders(table.name()), content, modified })
        };
        Ok(Self {
            connote: env!("CARGO_PKG_VERSION").to_owned(),
            model: name.to_owned(),
            model_sha256: model.hash().to_owned(),
            labelling: labelling.clone(),
            other_settings,
            inputs: inputs.iter().map(input).collect::<Result<_>>()?,
            output_bytes: None,
        })
    }

    /// What sets `other` apart, if it is not the same run.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        let contents = |record: &Self| record.inputs.iter().map(|input| input.content.clone()).collect::<Vec<_>>();
        let differences = [
            (self.connote != other.connote, "the version of connote has changed"),
            (self.model_sha256 != other.model_sha256, "the model has changed"),
            (contents(self) != contents(other), "the input has changed"),
            (
                self.labelling != other.labelling || self.other_settings != other.other_settings,
                "the options have changed",
            ),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }

    fn path(output: &Path) -> PathBuf {
        hidden_beside(output, "connote.json")
    }

    /// The record of `output`, if it has one and has not been written to since.
    pub fn of(output: &Path) -> Option<Self> {
        let record: Self = serde_json::from_slice(&std::fs::read(Self::path(output)).ok()?).ok()?;
        (record.output_bytes == Some(output.metadata().ok()?.len())).then_some(record)
    }

    /// The shards that `outputs` lack of the runs that they are from. Two that hold the same rows are an error.
    pub fn missing_shards(outputs: &[PathBuf]) -> Result<Vec<String>> {
        let mut runs = BTreeMap::<String, Vec<(&Path, Shard)>>::new();
        for (path, record) in outputs.iter().filter_map(|path| Some((path, Self::of(path)?))) {
            let Some(contents) = record.inputs.iter().map(|it| it.content.as_ref()).collect::<Option<Vec<_>>>() else {
                continue;
            };
            let shards = runs.entry(format!("{contents:?} {}", record.other_settings["reading"])).or_default();
            if let Some((other, _)) = shards.iter().find(|(_, other)| other.overlaps(record.labelling.shard)) {
                let (path, other) = (path.display(), other.display());
                return Err(Error::Unsuitable(format!("{other} and {path} hold the same rows. Leave one out")));
            }
            shards.push((path, record.labelling.shard));
        }
        let missing = |shards: &Vec<(&Path, Shard)>| {
            let (of, shards) = (shards[0].1.of, Vec::from_iter(shards.iter().map(|it| it.1)));
            let is_missing = move |&index: &usize| !shards.iter().any(|it| it.overlaps(Shard { index, of }));
            (1..=of).filter(is_missing).map(move |index| format!("{index}/{of}")).take(MISSING_SHOWN)
        };
        Ok(runs.values().flat_map(missing).collect())
    }

    /// Whether `output` is already the whole result of this run. That of another run is an error.
    pub fn is_done(&self, output: &Path) -> Result<bool> {
        let Some(done) = Self::of(output) else { return Ok(false) };
        done.difference(self).map_or(Ok(()), |difference| Err(Error::Changed(difference)))?;
        let written = output.metadata().and_then(|metadata| metadata.modified()).ok();
        let is_unchanged = |input: &InputRecord| {
            input.content.as_ref().is_some_and(|it| it.hashed_bytes == it.bytes || input.modified <= written)
        };
        Ok(self.inputs.iter().all(is_unchanged))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record is plain data") + "\n"
    }

    /// Call it once `output` is whole.
    pub fn save(self, output: &Path) -> Result<()> {
        let write = || {
            let record = Self { output_bytes: Some(output.metadata()?.len()), ..self };
            std::fs::write(Self::path(output), record.to_json())
        };
        write().map_err(Error::io("write", &Self::path(output)))
    }
}

/// A record travels with its output, and folders may be named after people.
fn without_folders(path: &str) -> String {
    Path::new(path).file_name().map_or(path.to_owned(), |name| name.display().to_string())
}
