//! Reads a flan-T5 checkpoint's settings, and its weights under connote's names.

use std::path::Path;

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use crate::encoder::{WORDS, Weights};
use crate::pretrained::{CONFIG, Tensors, weights_file};
use crate::{Error, Result};

#[derive(Clone, Copy, Deserialize)]
pub(super) struct Config {
    pub num_layers: usize,
    pub num_decoder_layers: usize,
    pub num_heads: usize,
    pub layer_norm_epsilon: f32,
    pub relative_attention_max_distance: usize,
    pub decoder_start_token_id: u32,
    pub eos_token_id: u32,
}

pub(super) fn config(folder: &Path, model: &str) -> Result<Config> {
    let bytes = std::fs::read(folder.join(CONFIG)).map_err(Error::in_file(CONFIG))?;
    let config: serde_json::Value = serde_json::from_slice(&bytes).map_err(Error::in_file(CONFIG))?;
    if config["model_type"] != "t5" || config["feed_forward_proj"] != "gated-gelu" {
        let reason = "it is not a flan-T5 model. Any other translator can be run with --translator".into();
        return Err(Error::Unsupported { model: model.to_owned(), reason });
    }
    serde_json::from_value(config).map_err(Error::in_file(CONFIG))
}

pub(super) fn import(folder: &Path, config: &Config) -> Result<Weights> {
    let (tensors, mut weights) = (Tensors::open(&weights_file(folder)?)?, Weights::default());
    let get = |name: &str| tensors.get(&format!("{name}.weight"));
    let mut maps = vec![("output".to_owned(), vec!["lm_head".to_owned()])];
    weights.insert(WORDS, get("shared")?);
    for (stack, layers) in [("encoder", config.num_layers), ("decoder", config.num_decoder_layers)] {
        weights.insert(format!("{stack}.norm"), get(&format!("{stack}.final_layer_norm"))?.unsqueeze(0)?);
        weights.insert(
            format!("{stack}.bias"),
            get(&format!("{stack}.block.0.layer.0.SelfAttention.relative_attention_bias"))?,
        );
        let blocks = [("attention", "SelfAttention"), ("cross", "EncDecAttention"), ("feed_forward", "DenseReluDense")];
        let blocks = blocks.into_iter().filter(|(ours, _)| stack == "decoder" || *ours != "cross").enumerate();
        for (layer, (index, (ours, theirs))) in (0..layers).flat_map(|layer| blocks.clone().map(move |it| (layer, it)))
        {
            let (to, from) = (format!("{stack}.{layer}.{ours}"), format!("{stack}.block.{layer}.layer.{index}"));
            weights.insert(format!("{to}.norm"), get(&format!("{from}.layer_norm"))?.unsqueeze(0)?);
            let parts: &[(&str, &[&str])] = match ours {
                "feed_forward" => &[("input", &["wi_0", "wi_1"]), ("output", &["wo"])],
                _ => &[("input", &["q"]), ("key_value", &["k", "v"]), ("output", &["o"])],
            };
            let sources = |names: &[&str]| names.iter().map(|name| format!("{from}.{theirs}.{name}")).collect();
            maps.extend(parts.iter().map(|(part, names)| (format!("{to}.{part}"), sources(names))));
        }
    }
    for (name, sources) in maps {
        let weight = Tensor::cat(&sources.iter().map(|name| get(name)).collect::<Result<Vec<_>>>()?, 0)?;
        weights.insert(format!("{name}.bias"), Tensor::zeros(weight.dim(0)?, DType::F32, &Device::Cpu)?);
        weights.insert(format!("{name}.weight"), weight);
    }
    Ok(weights)
}
