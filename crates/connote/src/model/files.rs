//! Finds a model by name and gathers its parts: built in, saved in a folder, or a classifier from the hub.

use std::borrow::Cow;
use std::path::Path;

use bytes::Bytes;

use super::Manifest;
use super::manifest::MANIFEST;
use crate::encoder::{
    EncoderConfig, POSITIONS, Transform, Weight, Weights, add_smoothing, keep_layers, merge_adapters, quantize,
};
use crate::pretrained::{CONFIG, Checkpoint, Top, prepared};
use crate::text::{Reader, Reading, Vocabulary};
use crate::{Device, Error, Result};

/// Ordinary text to measure a hub model's activations on, before rounding it to int8.
pub(crate) const SMOOTHING_SAMPLE: [&str; 6] = [
    "The parcel turned up two weeks late, and the box was soaked through.",
    "@user can't believe we actually won!!! best night ever :) #cupfinal http",
    "It is a slow, handsome film that never quite decides what it wants to say. I still liked the ending.",
    "Why did nobody tell me that the 7:45 train was cancelled?",
    "She moved to Lisbon in 2019 and works for a small design firm.",
    "ok",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Int8,
    /// Slower, and the same as transformers. Only for models whose `f32` weights exist.
    F32,
}

/// A model as it is stored.
#[derive(Clone)]
pub struct ModelFiles {
    pub(crate) manifest: Manifest,
    pub(crate) weights: Weights,
    pub(crate) tokenizer: Cow<'static, [u8]>,
    /// That tokenizer, if it has been read already.
    pub(crate) vocabulary: Option<Vocabulary>,
    /// An ensemble's, each with its base.
    pub(crate) members: Vec<ModelFiles>,
    /// Where a model that is made from them runs. It is not saved.
    pub(crate) device: Device,
}

/// The files in `models/NAME`, from inside the binary.
macro_rules! built_in {
    ($name:literal) => {
        Manifest::parse(built_in!($name, "connote.json"), $name).and_then(|manifest| {
            let weights = Weights::in_place(&Bytes::from_static(built_in!($name, "weights.safetensors")))?;
            Ok(ModelFiles::new(manifest, weights, built_in!($name, "tokenizer.json")))
        })
    };
    ($name:literal, $file:literal) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../models/", $name, "/", $file))
    };
}

impl ModelFiles {
    pub(crate) fn new(manifest: Manifest, weights: Weights, tokenizer: impl Into<Cow<'static, [u8]>>) -> Self {
        Self {
            manifest,
            weights,
            tokenizer: tokenizer.into(),
            vocabulary: None,
            members: Vec::new(),
            device: Device::default(),
        }
    }

    /// A model or a scorer that is made from the result runs on `device`.
    pub fn on(self, device: &Device) -> Self {
        let members = self.members.into_iter().map(|member| member.on(device)).collect();
        Self { members, device: device.clone(), ..self }
    }

    /// Opens what [`Model::load`](super::Model::load) would. The result holds its base, so saving it exports it.
    pub fn open(name: &str, precision: Precision) -> Result<Self> {
        Self::stored(name, precision)?.with_base(name, precision).map_err(|error| error.in_model(name))
    }

    /// The same, but a model of adapters comes without its base, as it is stored.
    pub fn stored(name: &str, precision: Precision) -> Result<Self> {
        let folder = Path::new(name);
        let files = if name == "fast" {
            built_in!("fast")
        } else if folder.join(MANIFEST).exists() {
            Self::read(folder)
        } else if name == "best" && !folder.join(CONFIG).exists() {
            built_in!("best")
        } else if folder.exists() && !folder.join(CONFIG).exists() {
            Err(Error::NoSuchModel {
                name: name.to_owned(),
                reason: "that is not a folder with a connote.json or config.json",
            })
        } else {
            Self::classifier(name, precision)
        };
        files.map_err(|error| error.in_model(name))
    }

    /// It reads text as it is, with no normalising, because that is how it was trained.
    fn classifier(name: &str, precision: Precision) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(name, None, Top::Classifier)?;
        let (encoder, weights, tokenizer) = for_ordinary_text(&mut checkpoint, Top::Classifier, precision)?;
        let reading = verbatim(&weights)?;
        let heads = vec![checkpoint.head(weights.float("heads.0.bias")?.dims1()?)];
        Ok(Self::new(Manifest::new(checkpoint.base, encoder, reading, heads), weights, tokenizer))
    }

    /// Stands in for the Universal Sentence Encoder, and judges paraphrases.
    pub const SENTENCE_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

    /// An encoder in int8 with no heads, such as a sentence model.
    pub fn encoder(base: &str) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(base, None, Top::Nothing)?;
        let (config, weights, tokenizer) = for_ordinary_text(&mut checkpoint, Top::Nothing, Precision::Int8)?;
        let reading = Reading::normalized(&Vocabulary::from_json(&tokenizer)?, weights.float(POSITIONS)?.dim(0)?)?;
        Ok(Self::new(Manifest::new(checkpoint.base, config, reading, Vec::new()), weights, tokenizer))
    }

    /// Fetches the base that a model of adapters was trained on, and merges them into it, so they cost no time.
    pub(crate) fn with_base(mut self, name: &str, precision: Precision) -> Result<Self> {
        let Manifest { base, encoder, includes_base, .. } = &self.manifest;
        let refusal = |reason: String| Error::Unsupported { model: name.to_owned(), reason };
        if *includes_base {
            let is_rounded = self.weights.0.values().any(|weight| matches!(weight, Weight::Int8(_)));
            let is_whole = precision == Precision::Int8 || !(is_rounded || self.manifest.ensemble.is_some());
            return if is_whole { Ok(self) } else { Err(refusal("it is stored in int8 only".into())) };
        }
        let top = if encoder.transform == Some(Transform::MaskedLm) { Top::MaskedLm } else { Top::Nothing };
        let mut checkpoint = Checkpoint::open(&base.id, base.commit.as_deref(), top)?;
        let mut merged = || {
            let loaded = checkpoint.load_hashed(top);
            if checkpoint.base.sha256.is_some() && checkpoint.base.sha256 != base.sha256 {
                let reason = format!("the weights of its base, {}, are not the ones it was trained on", base.id);
                return Err(refusal(reason));
            }
            let (mut whole, mut weights) = loaded?;
            // A BiLSTM may read a layer below the top.
            keep_layers(&mut whole, &mut weights, encoder.layers, encoder.layers);
            merge_adapters(*encoder, &mut weights, &self.weights)?;
            weights.0.extend(self.weights.0.clone().into_iter().filter(|(name, _)| !name.contains("adapter_")));
            if precision == Precision::Int8 {
                quantize(*encoder, &mut weights)?;
            }
            Ok(((), weights))
        };
        // Users' own models are many, and would only push each other out of the cache.
        let (hash, best) = (self.manifest.hash(), Manifest::parse(built_in!("best", "connote.json"), "best")?);
        let is_kept = hash == best.hash() && precision == Precision::Int8;
        ((), self.weights) = if is_kept { prepared(base, "best", &hash, merged)? } else { merged()? };
        self.manifest.includes_base = true;
        Ok(self)
    }
}

fn verbatim(weights: &Weights) -> Result<Reading> {
    Ok(Reading { window: weights.float(POSITIONS)?.dim(0)?, ..Reading::default() })
}

/// An encoder and its tokenizer, where there is no training text to measure it on before rounding it.
fn for_ordinary_text(
    checkpoint: &mut Checkpoint,
    top: Top,
    precision: Precision,
) -> Result<(EncoderConfig, Weights, Vec<u8>)> {
    let purpose = if top == Top::Classifier { "classifier" } else { "encoder" };
    checkpoint.load_in(precision, top, (purpose, &()), |encoder, weights, vocabulary| {
        let reader = Reader::new(vocabulary, verbatim(weights)?, &[])?;
        let sample = SMOOTHING_SAMPLE.iter().map(|text| reader.sequences(text)).collect::<Result<Vec<_>>>()?;
        add_smoothing(encoder, weights, &sample.concat())?;
        quantize(encoder, weights)
    })
}
