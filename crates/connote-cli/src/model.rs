//! The options that choose a model.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use connote::augment::Translator;
use connote::{Model, ModelFiles, OwnLabels, Precision, needs_download};
use connote_tables::{ReadOptions, Table};

const DEFAULT: &str = "fast";
const BEST: &str = "best";

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
#[group(skip)]
pub struct Args {
    /// `fast`, `best`, a model folder, or a classifier's id on the model hub. With your own labels, a masked language model
    /// [default: fast]
    #[arg(short, long)]
    model: Option<String>,
    /// Your own labels, chosen among with no training
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', group = "own")]
    labels: Vec<String>,
    /// Your own labels, as a table with the columns `label` and `words`
    #[arg(long, value_name = "FILE", group = "own")]
    lexicon: Option<PathBuf>,
    /// What is asked about your own labels, such as "I felt <mask>."
    #[arg(long, value_name = "TEXT", requires = "own")]
    template: Option<String>,
}

/// The same, and how it is run.
#[derive(clap::Args)]
#[group(skip)]
pub struct RunArgs {
    #[command(flatten)]
    pub choice: Args,
    /// Run a hub classifier, or a model of adapters, without rounding it to int8
    #[arg(long)]
    pub f32: bool,
    /// Label every text, where an English model would refuse other languages
    #[arg(long)]
    pub any_language: bool,
    #[command(flatten)]
    pub on: crate::device::Args,
}

impl Args {
    pub fn name(&self) -> &str {
        self.model.as_deref().unwrap_or(if self.has_own_labels() { OwnLabels::DEFAULT_BASE } else { DEFAULT })
    }

    /// The name with no folders, which may be named after people.
    pub fn public_name(&self) -> String {
        let folder = std::fs::canonicalize(self.name()).ok().filter(|path| path.is_dir() && self.name() != DEFAULT);
        folder.and_then(|path| Some(path.file_name()?.display().to_string())).unwrap_or_else(|| self.name().to_owned())
    }

    /// `inputs`, and any file that these options read.
    pub fn with_inputs(&self, inputs: &[PathBuf]) -> Vec<PathBuf> {
        [inputs, self.lexicon.as_slice()].concat()
    }

    pub fn is_given(&self) -> bool {
        self.model.is_some() || self.has_own_labels()
    }

    fn has_own_labels(&self) -> bool {
        !self.labels.is_empty() || self.lexicon.is_some()
    }

    pub fn files(&self, precision: Precision) -> Result<ModelFiles> {
        let name = self.name();
        let is_best = name == BEST && !Path::new(BEST).exists();
        if !self.has_own_labels() {
            if is_best {
                announce("`best` needs", OwnLabels::DEFAULT_BASE);
            }
            return Ok(ModelFiles::open(self.name(), precision)?);
        }
        ensure!(name != DEFAULT && !is_best, "`{name}` has labels of its own. For yours, leave out --model");
        let entries = match &self.lexicon {
            Some(path) => lexicon(path)?,
            None => self.labels.iter().map(|label| (label.clone(), Vec::new())).collect(),
        };
        let mut own = OwnLabels { base: self.name().to_owned(), ..OwnLabels::new(entries) };
        own.template = self.template.clone().unwrap_or(own.template);
        own.check()?;
        announce("your own labels need", &own.base);
        Ok(ModelFiles::for_labels(&own, precision)?)
    }
}

impl RunArgs {
    pub fn load(&self) -> Result<Model> {
        let files = self.choice.files(if self.f32 { Precision::F32 } else { Precision::Int8 })?;
        let model = Model::from_files(&files.on(&self.on.device), self.choice.name())?;
        Ok(if self.any_language { model.for_any_language() } else { model })
    }
}

/// Says that `base` is about to be downloaded, if it is.
pub fn announce(who_needs: &str, base: &str) {
    if needs_download(base) {
        let size = match base {
            OwnLabels::DEFAULT_BASE => " (1.4 GB)",
            Translator::DEFAULT_MODEL => " (1 GB)",
            _ => "",
        };
        note!("{who_needs} {base}{size}, which is downloaded once");
    }
}

pub fn find_head(model: &Model, name: &str, fix: &str) -> Result<usize> {
    Ok(connote::find_head(model.heads().iter().map(|head| &head.name), name, fix)?)
}

/// A label may have several words in a cell, or several rows.
pub fn lexicon(path: &Path) -> Result<Vec<(String, Vec<String>)>> {
    let wanted = ["label", "words", "word"].map(String::from).to_vec();
    let table = Table::open(path, &ReadOptions { wanted, ..ReadOptions::default() })?;
    let (name, columns) =
        (table.name().to_owned(), table.find("label")?.zip(table.find("words")?.or(table.find("word")?)));
    let (label, words) = columns.with_context(|| format!("{name} needs the columns `label` and `words`"))?;
    let entry = |row: connote_tables::Result<connote_tables::Row>| {
        let row = row?;
        ensure!(row.problem.is_none(), "{name}: line {} is unreadable: {}", row.line, row.problem.unwrap_or_default());
        let [label, words] = [label, words].map(|column| row.cells[column].text());
        ensure!(!label.trim().is_empty(), "{name}: line {} has no label", row.line);
        Ok((label.into_owned(), connote::split_list(&words).map(String::from).collect()))
    };
    table.map(entry).collect()
}
