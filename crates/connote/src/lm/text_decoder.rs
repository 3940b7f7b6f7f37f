//! A decoder with its tokenizer, and its rounding to int8.

use tokenizers::Tokenizer;

use super::decoder::{Decoder, add_output};
use super::paths::Paths;
use crate::encoder::{OUTPUT, Weights, add_smoothing_by, quantize, quantize_linear};
use crate::model::SMOOTHING_SAMPLE;
use crate::pretrained::plain_tokenizer;
use crate::{Device, Error, GAP, ModelFiles, Precision, Result, Status};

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

/// A decoder's weights with their output layer. Those that have one are ready already.
pub(super) fn for_scoring(files: &ModelFiles, precision: Precision) -> Result<Weights> {
    let mut weights = files.weights.clone();
    if weights.get(&format!("{OUTPUT}.weight")).is_ok() {
        return Ok(weights);
    }
    add_output(&mut weights)?;
    if precision == Precision::Int8 {
        add_smoothing(files, &mut weights)?;
        quantize_linear(&mut weights, OUTPUT)?;
        quantize(files.manifest.encoder, &mut weights)?;
    }
    Ok(weights)
}
