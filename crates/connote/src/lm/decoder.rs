//! The Transformer decoder, in GPT-2's form or Llama's. One forward pass serves training and scoring.

use candle_core::{DType, Tensor};
use connote_kernels::{Activation, Rotary, attention, log_likelihood, norm};
use serde::{Deserialize, Serialize};

use super::paths::Paths;
use crate::encoder::{
    EncoderConfig, Layer, Linear, OUTPUT, POSITIONS, Probe, Then, WORDS, Weight, Weights, placed, select,
};
use crate::{Device, Result};

pub(super) const FINAL_NORM: &str = "final_norm";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct DecoderConfig {
    /// Llama has rotary positions and a gated SiLU. With none it is GPT-2: a table of positions, and GELU.
    pub rotary_base: Option<f32>,
    /// The token that every text follows.
    pub start: u32,
}

pub(super) struct Decoder {
    pub device: Device,
    sizes: EncoderConfig,
    rotary_base: Option<f32>,
    words: Weight,
    positions: Option<Weight>,
    layers: Vec<Layer>,
    norm: Tensor,
    output: Linear,
}

/// The output's weights are the word vectors, so they are not stored.
pub(super) fn add_output(weights: &mut Weights) -> Result<()> {
    let words = weights.float(WORDS)?;
    weights.insert(format!("{OUTPUT}.bias"), Tensor::zeros(words.dim(0)?, DType::F32, words.device())?);
    weights.insert(format!("{OUTPUT}.weight"), words);
    Ok(())
}

impl Decoder {
    pub fn new(sizes: EncoderConfig, config: DecoderConfig, weights: &Weights, device: &Device) -> Result<Self> {
        let weights = &*placed(weights, device)?;
        Ok(Self {
            device: device.clone(),
            sizes,
            rotary_base: config.rotary_base,
            words: weights.get(WORDS)?.clone(),
            positions: config.rotary_base.is_none().then(|| weights.get(POSITIONS).cloned()).transpose()?,
            layers: Layer::all(weights, sizes.layers)?,
            norm: weights.float(FINAL_NORM)?,
            output: Linear::new(weights, OUTPUT)?,
        })
    }

    /// The log-probability of each of the paths' picks.
    pub fn forward(&self, paths: &Paths, probe: Probe) -> Result<Tensor> {
        if paths.picks.is_empty() {
            return Ok(Tensor::zeros(0, DType::F32, &candle_core::Device::Cpu)?);
        }
        self.device.run(|| self.pick(&self.states(paths, probe)?, &paths.picks, probe))
    }

    fn states(&self, paths: &Paths, probe: Probe) -> Result<Tensor> {
        let EncoderConfig { attention_heads: heads, norm_epsilon: epsilon, .. } = self.sizes;
        // [rows, width]
        let mut x = self.device.put(&self.words.rows(&paths.ids)?)?;
        if let Some(positions) = &self.positions {
            x = (x + self.device.put(&positions.rows(&paths.positions)?)?)?;
        }
        let (width, keys) = (x.dim(1)?, Tensor::new(&paths.keys[..], x.device())?);
        let rotary = self.rotary_base.map(|base| Rotary::new(&paths.positions, width / heads.max(1), base));
        let turned = |x: Tensor, width| rotary.as_ref().map_or(Ok(x.clone()), |rotary| rotary.apply(&x, width));
        let activation = if rotary.is_some() { Activation::SILU } else { Activation::TANH_GELU };
        for layer in &self.layers {
            let apply = |linear: &Linear, x: &Tensor| linear.probed(x, Then::Nothing, probe);
            let normed = norm(&x, &layer.attention_norm, epsilon)?;
            let (query, key_value) = (apply(&layer.query, &normed)?, apply(&layer.key_value, &normed)?);
            let key_value = turned(key_value.clone(), key_value.dim(1)? / 2)?.index_select(&keys, 0)?;
            let attended = attention(&turned(query, width)?, &key_value, &paths.spans, heads)?;
            x = (x + apply(&layer.attention_output, &attended)?)?;
            let wide = apply(&layer.expand, &norm(&x, &layer.output_norm, epsilon)?)?;
            x = (x + apply(&layer.contract, &activation.apply(&wide, rotary.is_some())?)?)?;
        }
        Ok(norm(&x.to_dtype(DType::F32)?, &self.norm, epsilon)?)
    }

    fn pick(&self, states: &Tensor, picks: &[(usize, u32)], probe: Probe) -> Result<Tensor> {
        let rows = states.dim(0)?;
        // Outside training, only some rows have their scores over the whole vocabulary held at once.
        let chunk = if states.track_op() { rows } else { self.device.batch_tokens(false) / 3 };
        let (mut parts, mut places, mut next) = (Vec::new(), vec![0; picks.len()], 0u32..);
        for first in (0..rows).step_by(chunk) {
            let mut own = Vec::new();
            for (place, &(row, id)) in places.iter_mut().zip(picks).filter(|(_, pick)| pick.0 / chunk == first / chunk)
            {
                *place = next.next().unwrap_or_default();
                own.push((row - first, id));
            }
            let scores =
                self.output.probed(&states.narrow(0, first, chunk.min(rows - first))?, Then::Nothing, probe)?;
            parts.push(log_likelihood(&scores, &own)?);
        }
        select(&Tensor::cat(&parts, 0)?, &places)
    }
}
