//! A decoder with its tokenizer, and its smoothing for int8.

use tokenizers::Tokenizer;

use super::decoder::Decoder;
use super::paths::Paths;
use crate::encoder::{Weights, add_smoothing_by};
use crate::model::SMOOTHING_SAMPLE;
use crate::pretrained::plain_tokenizer;
use crate::{Device, Error, GAP, ModelFiles, Result, Status};

pub(super) struct TextDecoder {
    pub decoder: Decoder,
    tokenizer: Tokenizer,
    start: u32,
    pub window: usize,
}

impl TextDecoder {
    pub fn new(
        ModelFiles { manifest, tokenizer, .. }: &ModelFiles,
        weights: &Weights,
        device: &Device,
    ) -> Result<Self> {
        let config = manifest.decoder.ok_or_else(|| Error::compute("it is not a decoder"))?;
        let decoder = Decoder::new(manifest.encoder, config, weights, device)?;
        Ok(Self {
            decoder,
            tokenizer: plain_tokenizer(tokenizer)?,
            start: config.start,
            window: manifest.reading.window,
        })
    }

    pub fn ids(&self, text: &str) -> Result<Vec<u32>> {
        Ok([&[self.start], self.tokenizer.encode_fast(text, false)?.get_ids()].concat())
    }

    /// The log-probability of each version of `text`.
    pub fn score(&self, text: &str, versions: impl FnOnce() -> Vec<String>) -> Result<Result<Vec<f32>, Status>> {
        match Status::of(text) {
            Status::Ok if self.ids(&text.replace(GAP, ""))?.len() > self.window => return Ok(Err(Status::TooLong)),
            Status::Ok => {}
            refused => return Ok(Err(refused)),
        }
        let versions = versions().iter().map(|version| self.ids(version)).collect::<Result<Vec<_>>>()?;
        if versions.iter().any(|ids| ids.len() > self.window) {
            return Ok(Err(Status::TooLong));
        }
        let paths = Paths::new(&versions);
        Ok(Ok(paths.totals(&self.decoder.forward(&paths, &|_, _| Ok(()))?.to_vec1()?)))
    }
}

pub(super) fn add_smoothing(files: &ModelFiles, weights: &mut Weights) -> Result<()> {
    let reading = TextDecoder::new(files, weights, &Device::default())?;
    let ids = |text: &&str| Ok(reading.ids(text)?.into_iter().take(reading.window).collect::<Vec<_>>());
    let paths = Paths::new(&SMOOTHING_SAMPLE.iter().map(ids).collect::<Result<Vec<_>>>()?);
    add_smoothing_by(weights, |probe| reading.decoder.forward(&paths, probe).map(drop)).map(drop)
}
