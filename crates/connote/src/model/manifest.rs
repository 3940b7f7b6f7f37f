//! `connote.json`: everything about a saved model except its tensors and tokenizer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Ensemble;
use crate::encoder::{EncoderConfig, SCHEME};
use crate::lm::DecoderConfig;
use crate::network::Bilstm;
use crate::pretrained::Base;
use crate::text::Reading;
use crate::{Error, Head, Result};

pub(crate) const MANIFEST: &str = "connote.json";

/// Raise this when an older connote would misread a new file. Every earlier format must still open.
///
/// Format 2 adds `words` to a head, and `languages`. Format 3 adds `bilstm`, `ensemble`, `decoder`, and the
/// optional settings of `reading`.
pub(super) const FORMAT: u32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u32,
    pub heads: Vec<Head>,
    /// Steps of message passing between the heads. With 1, none is passed.
    pub message_steps: usize,
    /// With none, the heads read the encoder itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bilstm: Option<Bilstm>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ensemble: Option<Ensemble>,
    /// With one, it is a language model with no heads, and `encoder` has its sizes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decoder: Option<DecoderConfig>,
    pub reading: Reading,
    /// ISO 639-1 codes. With any, texts in other languages are refused.
    #[serde(default)]
    pub languages: Vec<String>,
    pub encoder: EncoderConfig,
    pub quantization: String,
    pub base: Base,
    /// If not, the weights are adapters and heads, and the rest comes from `base`.
    pub includes_base: bool,
    /// By file name.
    pub sha256: BTreeMap<String, String>,
}

impl Manifest {
    pub fn new(base: Base, encoder: EncoderConfig, reading: Reading, heads: Vec<Head>) -> Self {
        let (quantization, sha256) = (SCHEME.to_owned(), BTreeMap::new());
        Self {
            format: FORMAT,
            heads,
            message_steps: 1,
            bilstm: None,
            ensemble: None,
            decoder: None,
            reading,
            languages: Vec::new(),
            encoder,
            quantization,
            base,
            includes_base: true,
            sha256,
        }
    }

    /// It holds the hashes of the model's other files and of its base, so this covers them too.
    pub fn hash(&self) -> String {
        format!("{:x}", Sha256::digest(serde_json::to_vec(self).expect("a manifest is plain data")))
    }

    pub(super) fn check_is_classifier(&self, model: &str) -> Result<()> {
        let reason = "it is a language model. Use it with `connote lm score`".into();
        self.decoder.map_or(Ok(()), |_| Err(Error::Unsupported { model: model.to_owned(), reason }))
    }

    pub(super) fn parse(json: &[u8], model: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let Version { format } = serde_json::from_slice(json).map_err(Error::in_file(MANIFEST))?;
        if format > FORMAT {
            return Err(Error::TooNew { model: model.to_owned(), version: format });
        }
        let manifest: Self = serde_json::from_slice(json).map_err(Error::in_file(MANIFEST))?;
        if manifest.quantization != SCHEME {
            return Err(Error::compute(format!("{MANIFEST} names an unknown quantisation, {}", manifest.quantization)));
        }
        Ok(manifest)
    }
}
