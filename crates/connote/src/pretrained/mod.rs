//! Brings in checkpoints in the transformers layout, from a folder or the model hub.

mod config;
mod hub;
mod import;
mod tensors;
mod tokenizer;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::encoder::{EncoderConfig, Transform, Weights};
use crate::{Error, Head, Result};
use config::Config;
use tensors::Tensors;

pub use hub::needs_download;

pub(crate) const CONFIG: &str = "config.json";
/// In order of preference.
const WEIGHT_FILES: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

/// Exactly which checkpoint a model was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Base {
    /// A hub id, or a folder.
    pub id: String,
    pub commit: Option<String>,
    /// Of the weights file.
    pub sha256: Option<String>,
}

pub(crate) struct Checkpoint {
    pub base: Base,
    folder: PathBuf,
    config: Config,
}

/// What is loaded besides the encoder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Top {
    Nothing,
    Classifier,
    MaskedLm,
}

impl Checkpoint {
    /// Opens the folder `name`, or else the hub model of that name, at `commit` if one is given.
    pub fn open(name: &str, commit: Option<&str>, top: Top) -> Result<Self> {
        let read_config = |folder: &Path| Config::read(&folder.join(CONFIG), name, top);
        let (id, commit, folder) = if commit.is_none() && Path::new(name).is_dir() {
            let folder = std::path::absolute(name).map_err(Error::io("open", name.as_ref()))?;
            (folder.display().to_string(), None, folder)
        } else {
            let folder = hub::snapshot(name, commit, |folder| read_config(folder).map(drop))?;
            (name.to_owned(), folder.file_name().map(|commit| commit.display().to_string()), folder)
        };
        Ok(Self { base: Base { id, commit, sha256: None }, config: read_config(&folder)?, folder })
    }

    /// Loads it, and meanwhile fills in `base.sha256`.
    pub fn load_hashed(&mut self, top: Top) -> Result<(EncoderConfig, Weights)> {
        let (sha256, loaded) = rayon::join(|| self.sha256(), || self.load(top));
        self.base.sha256 = Some(sha256?);
        loaded
    }

    fn sha256(&self) -> Result<String> {
        let (path, mut hasher) = (self.weights_file()?, Sha256::new());
        let copied = std::fs::File::open(&path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
        copied.map_err(Error::io("read", &path))?;
        Ok(format!("{:x}", hasher.finalize()))
    }

    fn weights_file(&self) -> Result<PathBuf> {
        weights_file(&self.folder).ok_or_else(|| Error::compute(format!("it has no {}", WEIGHT_FILES.join(" or "))))
    }

    /// The weights under connote's names, in `f32`.
    fn load(&self, top: Top) -> Result<(EncoderConfig, Weights)> {
        let weights = import::import(&Tensors::open(&self.weights_file()?)?, &self.config, top)?;
        let transform = match top {
            Top::Nothing => None,
            Top::Classifier if self.config.family == config::Family::DistilBert => Some(Transform::Relu),
            Top::Classifier => Some(Transform::Tanh),
            Top::MaskedLm => Some(Transform::MaskedLm),
        };
        Ok((EncoderConfig { transform, ..self.config.encoder }, weights))
    }

    /// Whether it can fill a gap. Sentence encoders and classifiers have lost the part that does.
    pub fn has_masked_lm(&self) -> Result<bool> {
        Ok(import::has_masked_lm(&Tensors::open(&self.weights_file()?)?, &self.config))
    }

    pub fn tokenizer_json(&self) -> Result<Vec<u8>> {
        tokenizer::json(&self.folder, &self.base.id)
    }

    /// A classifier's one head.
    pub fn head(&self, outputs: usize) -> Head {
        self.config.head(outputs)
    }
}

fn weights_file(folder: &Path) -> Option<PathBuf> {
    WEIGHT_FILES.iter().map(|file| folder.join(file)).find(|path| path.is_file())
}
