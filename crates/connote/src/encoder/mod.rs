//! The BERT-family encoder. This one forward pass serves every architecture, precision and device, in training and in
//! prediction.

mod batch;
mod linear;
mod quantize;
mod weights;

use candle_core::Tensor;
use connote_kernels::{Spans, add_norm, attention};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Device, Result};

pub(crate) use batch::{Batch, Sequence, batches};
pub(crate) use linear::{Linear, Probe, Then};
pub(crate) use quantize::{
    SCHEME, add_smoothing, add_smoothing_by, add_transposed, placed, quantize, quantize_linear, round_words, unround,
};
pub(crate) use weights::{Weight, Weights, select};

pub(crate) const WORDS: &str = "embeddings.words";
pub(crate) const POSITIONS: &str = "embeddings.positions";
/// A decoder's map from the last state to each token's score.
pub(crate) const OUTPUT: &str = "output";

/// The names of one layer's linear maps.
pub(crate) fn linear_names(layer: usize) -> [String; 5] {
    ["query", "key_value", "attention_output", "expand", "contract"].map(|name| format!("layers.{layer}.{name}"))
}

pub(crate) fn norm_names(layer: usize) -> [String; 2] {
    ["attention_norm", "output_norm"].map(|name| format!("layers.{layer}.{name}"))
}

/// Keeps `count` of the layers, evenly spaced among the first `among`.
pub(crate) fn keep_layers(config: &mut EncoderConfig, weights: &mut Weights, count: usize, among: usize) {
    let kept: Vec<usize> = (0..count).map(|layer| layer * (among - 1) / (count - 1).max(1)).collect();
    let renamed = |(name, weight): (String, Weight)| {
        let Some((layer, rest)) = name.strip_prefix("layers.").and_then(|name| name.split_once('.')) else {
            return Some((name, weight));
        };
        Some((format!("layers.{}.{rest}", kept.iter().position(|kept| kept.to_string() == layer)?), weight))
    };
    weights.0 = std::mem::take(&mut weights.0).into_iter().filter_map(renamed).collect();
    config.layers = count;
}

/// Adds the corrections of whatever adapters `adapted` has to `weights`, which are in `f32`.
pub(crate) fn merge_adapters(config: EncoderConfig, weights: &mut Weights, adapted: &Weights) -> Result<()> {
    for layer in (0..config.layers).flat_map(linear_names) {
        if let Some(adapter) = adapted.adapter(&layer)? {
            let change = (adapter.up.t()? * f64::from(adapter.scale))?.matmul(&adapter.down.t()?)?;
            let name = format!("{layer}.weight");
            weights.insert(&name, (weights.float(&name)? + change)?);
        }
    }
    Ok(())
}

/// What the weights' shapes do not say.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EncoderConfig {
    pub layers: usize,
    pub attention_heads: usize,
    pub norm_epsilon: f32,
    pub transform: Option<Transform>,
}

/// A dense layer between the encoder and the heads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Transform {
    /// BERT's pooler, and RoBERTa's classification head.
    Tanh,
    /// DistilBERT's pre-classifier.
    Relu,
    /// GELU and a norm, after which a state can be compared with word vectors.
    MaskedLm,
}

pub(crate) struct Encoder {
    device: Device,
    pub batch_tokens: usize,
    config: EncoderConfig,
    words: Weight,
    /// `[positions, width]`, starting at the first token and with the token-type vector added in.
    positions: Tensor,
    embedding_norm: Tensor,
    layers: Vec<Layer>,
    transform: Option<Linear>,
    transform_norm: Option<Tensor>,
}

/// A decoder has the same parts, and puts its norms before them.
pub(crate) struct Layer {
    pub query: Linear,
    pub key_value: Linear,
    pub attention_output: Linear,
    pub attention_norm: Tensor,
    pub expand: Linear,
    pub contract: Linear,
    pub output_norm: Tensor,
}

impl Encoder {
    pub fn new(config: EncoderConfig, weights: &Weights, device: &Device) -> Result<Self> {
        let (weights, masked_lm) = (&*placed(weights, device)?, config.transform == Some(Transform::MaskedLm));
        Ok(Self {
            device: device.clone(),
            batch_tokens: device.batch_tokens(weights.are_being_trained()),
            config,
            words: weights.get(WORDS)?.clone(),
            positions: weights.float(POSITIONS)?,
            embedding_norm: weights.float("embeddings.norm")?,
            layers: Layer::all(weights, config.layers)?,
            transform: config.transform.map(|_| Linear::new(weights, "transform")).transpose()?,
            transform_norm: masked_lm.then(|| weights.float("transform.norm")).transpose()?,
        })
    }

    /// The state at each position that the batch reads: `[reads, width]`.
    pub fn forward(&self, batch: &Batch) -> Result<Tensor> {
        self.device.run(|| self.probed(batch, &|_, _| Ok(())))
    }

    fn probed(&self, batch: &Batch, probe: Probe) -> Result<Tensor> {
        let (words, positions) = (self.words.rows(&batch.ids)?, select(&self.positions, &batch.positions)?);
        let (words, positions) = (self.device.put(&words)?, self.device.put(&positions)?);
        let mut x = add_norm(&words, &positions, &self.embedding_norm, self.config.norm_epsilon)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let context = if batch.tokens.len() < batch.ids.len() { select(&x, &batch.tokens)? } else { x.clone() };
            x = if index + 1 < self.layers.len() {
                layer.forward(&x, &context, &batch.spans, self.config, probe)?
            } else {
                // Nothing attends to the last layer, so it is computed only where it is read.
                layer.forward(&select(&x, &batch.reads)?, &context, &batch.read_spans, self.config, probe)?
            };
        }
        let Some(dense) = &self.transform else { return Ok(x) };
        Ok(match (self.config.transform, &self.transform_norm) {
            (_, Some(norm)) => {
                add_norm(&dense.forward(&x, Then::Gelu)?, &x.zeros_like()?, norm, self.config.norm_epsilon)?
            }
            (Some(Transform::Relu), _) => dense.forward(&x, Then::Nothing)?.relu()?,
            _ => dense.forward(&x, Then::Nothing)?.tanh()?,
        })
    }
}

impl Layer {
    pub fn all(weights: &Weights, layers: usize) -> Result<Vec<Self>> {
        if weights.get(&norm_names(layers)[1]).is_ok() {
            return Err(crate::Error::compute(format!("it has weights for more than its {layers} layers")));
        }
        (0..layers).into_par_iter().map(|layer| Self::new(weights, layer)).collect()
    }

    fn new(weights: &Weights, layer: usize) -> Result<Self> {
        let [query, key_value, attention_output, expand, contract] =
            linear_names(layer).map(|name| Linear::new(weights, &name));
        let [attention_norm, output_norm] = norm_names(layer).map(|name| weights.float(&name));
        Ok(Self {
            query: query?,
            key_value: key_value?,
            attention_output: attention_output?,
            attention_norm: attention_norm?,
            expand: expand?,
            contract: contract?,
            output_norm: output_norm?,
        })
    }

    /// Updates the rows `x`, which attend to `context`. Both are `[rows, width]`.
    fn forward(
        &self,
        x: &Tensor,
        context: &Tensor,
        spans: &Spans,
        config: EncoderConfig,
        probe: Probe,
    ) -> Result<Tensor> {
        let query = self.query.probed(x, Then::Nothing, probe)?;
        let key_value = self.key_value.probed(context, Then::Nothing, probe)?;
        let attended = attention(&query, &key_value, spans, config.attention_heads)?;
        let attended = self.attention_output.probed(&attended, Then::Nothing, probe)?;
        let x = add_norm(&attended, x, &self.attention_norm, config.norm_epsilon)?;

        let wide = self.expand.probed(&x, Then::Gelu, probe)?;
        let narrow = self.contract.probed(&wide, Then::Nothing, probe)?;
        Ok(add_norm(&narrow, &x, &self.output_norm, config.norm_epsilon)?)
    }
}
