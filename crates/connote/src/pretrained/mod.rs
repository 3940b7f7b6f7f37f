//! Brings in checkpoints in the transformers layout, from a folder or the model hub.

mod config;
mod hub;
mod import;
mod prepared;
mod tensors;
mod tokenizer;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::encoder::{EncoderConfig, Transform, Weights};
use crate::text::Vocabulary;
use crate::{Error, Head, Precision, Result};
use config::Config;

pub use hub::needs_download;
pub(crate) use prepared::prepared;
pub(crate) use tensors::Tensors;
pub(crate) use tokenizer::plain_tokenizer;

pub(crate) const CONFIG: &str = "config.json";
/// In order of preference.
const WEIGHT_FILES: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

/// Exactly which checkpoint a model was made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    pub fn open(name: &str, commit: Option<&str>, top: Top) -> Result<Self> {
        let read_config = |folder: &Path| Config::read(&folder.join(CONFIG), name, top);
        let (base, folder) = locate(name, commit, |folder| read_config(folder).map(drop))?;
        Ok(Self { base, config: read_config(&folder)?, folder })
    }

    /// Whether `folder`'s settings are those of an encoder that connote runs.
    pub fn check(folder: &Path, name: &str) -> Result<()> {
        Config::read(&folder.join(CONFIG), name, Top::Nothing).map(drop)
    }

    /// Loads it, and meanwhile fills in `base.sha256`.
    pub fn load_hashed(&mut self, top: Top) -> Result<(EncoderConfig, Weights)> {
        let (sha256, loaded) = rayon::join(|| sha256_of(&weights_file(&self.folder)?), || self.load(top));
        self.base.sha256 = Some(sha256?);
        loaded
    }

    /// The same with its tokenizer, and for int8 rounded by `round`. That result is [`prepared`].
    pub fn load_in(
        &mut self,
        precision: Precision,
        top: Top,
        (purpose, inputs): (&str, &impl Debug),
        round: impl FnOnce(EncoderConfig, &mut Weights, Vocabulary) -> Result<()>,
    ) -> Result<(EncoderConfig, Weights, Vec<u8>)> {
        let (base, is_int8) = (self.base.clone(), precision == Precision::Int8);
        let load = || {
            let ((config, mut weights), tokenizer) = (self.load_hashed(top)?, self.tokenizer_json()?);
            if is_int8 {
                round(config, &mut weights, Vocabulary::from_json(&tokenizer)?)?;
            }
            Ok(((config, self.base.clone(), String::from_utf8(tokenizer).map_err(Error::compute)?), weights))
        };
        let ((config, hashed, tokenizer), weights) =
            if is_int8 { prepared(&base, purpose, inputs, load)? } else { load()? };
        self.base.sha256 = hashed.sha256;
        Ok((config, weights, tokenizer.into_bytes()))
    }

    /// The weights under connote's names, in `f32`.
    fn load(&self, top: Top) -> Result<(EncoderConfig, Weights)> {
        let weights = import::import(&Tensors::open(&weights_file(&self.folder)?)?, &self.config, top)?;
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
        Ok(import::has_masked_lm(&Tensors::open(&weights_file(&self.folder)?)?, &self.config))
    }

    /// What a masked language model adds to each token's score.
    pub fn word_biases(&self) -> Result<candle_core::Tensor> {
        import::word_biases(&Tensors::open(&weights_file(&self.folder)?)?, &self.config)
    }

    pub fn tokenizer_json(&self) -> Result<Vec<u8>> {
        tokenizer::json(&self.folder, &self.base.id)
    }

    /// A classifier's one head.
    pub fn head(&self, outputs: usize) -> Head {
        self.config.head(outputs)
    }
}

/// Finds the folder `name`, or else the hub model of that name, at `commit` if one is given.
///
/// `check_config` is given a hub model's folder before anything large is downloaded.
pub(crate) fn locate(
    name: &str,
    commit: Option<&str>,
    check_config: impl Fn(&Path) -> Result<()>,
) -> Result<(Base, PathBuf)> {
    let (id, commit, folder) = if commit.is_none() && Path::new(name).is_dir() {
        let folder = std::path::absolute(name).map_err(Error::io("open", name.as_ref()))?;
        (folder.display().to_string(), None, folder)
    } else {
        let folder = hub::snapshot(name, commit, check_config)?;
        (name.to_owned(), folder.file_name().map(|commit| commit.display().to_string()), folder)
    };
    Ok((Base { id, commit, sha256: None }, folder))
}

pub(crate) fn sha256_of(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    let copied = std::fs::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
    copied.map_err(Error::io("read", path))?;
    Ok(format!("{:x}", hasher.finalize()))
}

pub(crate) fn weights_file(folder: &Path) -> Result<PathBuf> {
    let found = WEIGHT_FILES.iter().map(|file| folder.join(file)).find(|path| path.is_file());
    found.ok_or_else(|| Error::compute(format!("it has no {}", WEIGHT_FILES.join(" or "))))
}
