//! A sentence-transformers model: a text's vector is the mean of its tokens' states, at length 1.

use candle_core::Tensor;

use crate::encoder::Sequence;
use crate::network::Frozen;
use crate::text::{Reader, Vocabulary};
use crate::{ModelFiles, Result};

pub(crate) struct SentenceVectors {
    reader: Reader,
    frozen: Frozen,
}

impl SentenceVectors {
    pub fn new(files: &ModelFiles) -> Result<Self> {
        let reader = Reader::new(Vocabulary::from_json(&files.tokenizer)?, files.manifest.reading, &[])?;
        Ok(Self { reader, frozen: Frozen::new(files.manifest.encoder, &files.weights, &files.device, 0)? })
    }

    /// Of each text's first window.
    pub fn of(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let whole = |text: &&str| Ok(self.reader.sequences(text)?.swap_remove(0).read_everywhere());
        let sequences: Vec<Sequence> = texts.iter().map(whole).collect::<Result<_>>()?;
        let sums = self.frozen.states(&sequences.iter().collect::<Vec<_>>())?.into_iter().map(|states| states.sum(0));
        let unit = |sum: Tensor| sum.broadcast_div(&sum.sqr()?.sum_all()?.sqrt()?)?.to_vec1();
        Ok(sums.map(|sum| unit(sum?)).collect::<Result<_, _>>()?)
    }
}
