//! A pretrained encoder as a source of word and sentence vectors.

use std::sync::Arc;

use crate::encoder::{Encoder, EncoderConfig, POSITIONS, Sequence, Weights};
use crate::model::{Manifest, round_for_ordinary_text};
use crate::network::{Frozen, Network, Recurrent};
use crate::pretrained::{Base, Checkpoint, Top};
use crate::text::{Reader, Reading, Vocabulary};
use crate::{Error, Model, ModelFiles, Result};

/// Enough for BERT's vectors of about 30,000 sentences.
const REMEMBERED_BYTES: usize = 2 << 30;

/// A frozen encoder that remembers its vectors, so that many runs on the same texts compute them once.
pub struct WordVectors {
    pub(crate) base: Base,
    pub(crate) config: EncoderConfig,
    pub(crate) tokenizer: Vec<u8>,
    /// What a saved model needs in order to round the base as this one is rounded.
    pub(crate) smoothing: Weights,
    pub(crate) frozen: Arc<Frozen>,
    /// The most tokens that it can read, and the width of a vector.
    pub(crate) shape: (usize, usize),
}

impl WordVectors {
    /// `base` is a hub id or a folder.
    pub fn open(base: &str) -> Result<Self> {
        Self::load(base, REMEMBERED_BYTES).map_err(|error| error.in_model(base))
    }

    fn load(base: &str, room: usize) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(base, None, Top::Nothing)?;
        let ((config, mut weights), tokenizer) = (checkpoint.load_hashed(Top::Nothing)?, checkpoint.tokenizer_json()?);
        round_for_ordinary_text(config, &mut weights, &tokenizer)?;
        let frozen = Arc::new(Frozen::new(Encoder::new(config, &weights)?, room));
        let shape = weights.float(POSITIONS)?.dims2()?;
        weights.0.retain(|name, _| name.ends_with(".smoothing"));
        Ok(Self { base: checkpoint.base, config, tokenizer, smoothing: weights, frozen, shape })
    }

    /// The BiLSTM model in `files`, reading from these vectors. It answers as it would if it were saved and loaded.
    pub fn model(&self, files: &ModelFiles) -> Result<Model> {
        self.model_of(&files.manifest, &files.weights)
    }

    pub(crate) fn model_of(&self, manifest: &Manifest, weights: &Weights) -> Result<Model> {
        if manifest.base.sha256 != self.base.sha256 {
            return Err(Error::Data(format!("the model was not trained on the word vectors of {}", self.base.id)));
        }
        let reader = Reader::new(Vocabulary::from_json(&self.tokenizer)?, manifest.reading, &manifest.heads)?;
        Ok(Model::from_parts(
            manifest,
            reader,
            Network::Recurrent(Recurrent::new(manifest, weights, self.frozen.clone())?),
        ))
    }
}

/// A sentence-transformers model: a text's vector is the mean of its tokens' states, at length 1.
pub(crate) struct SentenceVectors {
    pub reader: Reader,
    frozen: Arc<Frozen>,
}

impl SentenceVectors {
    pub const DEFAULT_BASE: &str = "sentence-transformers/all-MiniLM-L6-v2";

    pub fn open(base: &str) -> Result<Self> {
        let words = WordVectors::load(base, 0).map_err(|error| error.in_model(base))?;
        let vocabulary = Vocabulary::from_json(&words.tokenizer)?;
        let reading = Reading::normalized(&vocabulary, words.shape.0.min(256))?;
        Ok(Self { reader: Reader::new(vocabulary, reading, &[])?, frozen: words.frozen })
    }

    /// Of each text's first window.
    pub fn of(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let whole = |text: &&str| Ok(self.reader.sequences(text)?.swap_remove(0).read_everywhere());
        let sequences: Vec<Sequence> = texts.iter().map(whole).collect::<Result<_>>()?;
        let sums = self.frozen.states(&sequences.iter().collect::<Vec<_>>())?.into_iter().map(|states| states.sum(0));
        let unit = |sum: candle_core::Tensor| sum.broadcast_div(&sum.sqr()?.sum_all()?.sqrt()?)?.to_vec1();
        Ok(sums.map(|sum| unit(sum?)).collect::<Result<_, _>>()?)
    }
}
