//! Word vectors from a pretrained encoder or a word2vec file.

use std::path::Path;
use std::sync::Arc;

use candle_core::Tensor;

use crate::embed::{Embeddings, RARE, tokenizer_json};
use crate::encoder::{EncoderConfig, WORDS, Weights, keep_layers, round_words};
use crate::model::Manifest;
use crate::network::{Frozen, Network, Recurrent};
use crate::pretrained::{Base, sha256_of};
use crate::text::{Reader, Reading, Vocabulary};
use crate::train::Recipe;
use crate::{Device, Error, Model, ModelFiles, Result};

/// Enough for BERT's vectors of about 30,000 sentences.
const REMEMBERED_BYTES: usize = 2 << 30;
/// Of a word2vec file, which lists the commonest first. A saved model holds them all.
const MOST_WORDS: usize = 500_000;

/// Vectors that are never trained. An encoder's are remembered, so that many runs on the same texts compute them once.
pub struct WordVectors {
    pub(crate) base: Base,
    /// A table has no layers.
    pub(crate) config: EncoderConfig,
    pub(crate) tokenizer: Vec<u8>,
    /// What a saved model holds: a table, or what it needs in order to round an encoder as this one is rounded.
    pub(crate) saved: Weights,
    pub(crate) frozen: Arc<Frozen>,
    /// The most tokens that it can read, and the width of a vector.
    pub(crate) shape: (usize, usize),
}

impl WordVectors {
    /// `base` is a hub id, a folder, or a file in one of word2vec's formats.
    pub fn open(base: &str) -> Result<Self> {
        Self::from_layer(base, None, &Device::default())
    }

    /// The ones that a BiLSTM recipe asks for.
    pub fn for_recipe(recipe: &Recipe) -> Result<Self> {
        Self::from_layer(&recipe.base, recipe.layers, &Device::default())
    }

    pub(crate) fn from_layer(base: &str, layer: Option<usize>, device: &Device) -> Result<Self> {
        let open = || {
            let files = if Path::new(base).is_file() { table(base.as_ref())? } else { ModelFiles::encoder(base)? };
            let ModelFiles {
                manifest: Manifest { base, encoder: mut config, reading, .. },
                weights: mut saved,
                tokenizer,
                ..
            } = files;
            if let Some(count) = layer.filter(|&count| count < config.layers) {
                keep_layers(&mut config, &mut saved, count, count);
            }
            let frozen = Arc::new(Frozen::new(config, &saved, device, REMEMBERED_BYTES)?);
            let shape = (reading.window, saved.get(WORDS)?.rows(&[0])?.dim(1)?);
            saved.0.retain(|name, _| config.layers == 0 || name.ends_with(".smoothing"));
            Ok(Self { base, config, tokenizer: tokenizer.into(), saved, frozen, shape })
        };
        open().map_err(|error: Error| error.in_model(base))
    }

    /// The BiLSTM model in `files`, reading from these vectors. It answers as it would if it were saved and loaded.
    pub fn model(&self, files: &ModelFiles) -> Result<Model> {
        self.model_of(&files.manifest, &files.weights)
    }

    pub(crate) fn model_of(&self, manifest: &Manifest, weights: &Weights) -> Result<Model> {
        if (&manifest.base.sha256, manifest.encoder.layers) != (&self.base.sha256, self.config.layers) {
            return Err(Error::Data(format!("the model was not trained on the word vectors of {}", self.base.id)));
        }
        let reader = Reader::new(Vocabulary::from_json(&self.tokenizer)?, manifest.reading, &manifest.heads)?;
        let network = Network::Recurrent(Box::new(Recurrent::new(manifest, weights, self.frozen.clone())?));
        Ok(Model::from_parts(manifest, reader, network))
    }
}

/// Texts are read in lower case, so of a word's spellings the commonest gives its vector. A gap has the rare word's.
fn table(path: &Path) -> Result<ModelFiles> {
    let embeddings = Embeddings::read(path, MOST_WORDS)?;
    let (width, mut ids, mut values) = (embeddings.dimensions(), serde_json::Map::new(), Vec::new());
    let rows = embeddings.words.iter().map(|word| word.to_lowercase()).zip(embeddings.vectors.chunks(width));
    let zeros = vec![0.0; width];
    let rare = rows.clone().find(|(word, _)| word == RARE).map_or(&zeros[..], |(_, vector)| vector);
    for (word, vector) in rows.chain([RARE, "[CLS]", "[SEP]", "[MASK]"].map(|token| (token.to_owned(), rare))) {
        if !ids.contains_key(&word) {
            ids.insert(word, (values.len() / width).into());
            values.extend(vector);
        }
    }
    let mut weights = Weights::default();
    weights.insert(WORDS, Tensor::from_vec::<_, f32>(values, (ids.len(), width), &candle_core::Device::Cpu)?);
    round_words(&mut weights)?;
    let id = path.file_name().unwrap_or_default().display().to_string();
    let (base, reading) =
        (Base { id, commit: None, sha256: Some(sha256_of(path)?) }, Reading { window: 4096, ..Reading::default() });
    Ok(ModelFiles::new(
        Manifest::new(base, EncoderConfig::default(), reading, Vec::new()),
        weights,
        tokenizer_json(&ids),
    ))
}
