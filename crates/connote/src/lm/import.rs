//! Brings in a GPT-2 or Llama checkpoint, such as SmolLM2, under the encoder's names for its weights.

use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use super::decoder::{DecoderConfig, FINAL_NORM};
use super::text_decoder::for_scoring;
use crate::encoder::{EncoderConfig, POSITIONS, WORDS, Weights, linear_names, norm_names};
use crate::model::Manifest;
use crate::pretrained::{Base, CONFIG, Checkpoint, Tensors, locate, prepared, sha256_of, weights_file};
use crate::text::Reading;
use crate::{Error, ModelFiles, Precision, Result};

/// The most tokens in a text that is scored. Each is computed once for every word of the lexicon.
pub(super) const WINDOW: usize = 512;

#[derive(Deserialize, Default)]
#[serde(default)]
struct Config {
    model_type: String,
    #[serde(alias = "n_layer")]
    num_hidden_layers: usize,
    #[serde(alias = "n_head")]
    num_attention_heads: usize,
    #[serde(alias = "layer_norm_epsilon")]
    rms_norm_eps: f32,
    #[serde(alias = "activation_function")]
    hidden_act: String,
    bos_token_id: Option<u32>,
    tie_word_embeddings: Option<bool>,
    rope_theta: Option<f32>,
    rope_scaling: serde_json::Value,
    rope_parameters: serde_json::Value,
}

/// `None` if the checkpoint is an encoder.
fn config(folder: &Path, model: &str) -> Result<Option<Config>> {
    let bytes = std::fs::read(folder.join(CONFIG)).map_err(Error::in_file(CONFIG))?;
    let config: Config = serde_json::from_slice(&bytes).map_err(Error::in_file(CONFIG))?;
    let is_plain = config.rope_scaling.is_null()
        && config.rope_parameters["rope_type"].as_str().is_none_or(|kind| kind == "default");
    match (&*config.model_type, &*config.hidden_act, config.tie_word_embeddings) {
        ("gpt2", "gelu_new", None | Some(true)) | ("llama", "silu", Some(true)) if is_plain => Ok(Some(config)),
        ("gpt2" | "llama", ..) => {
            let reason =
                "connote runs decoders as GPT-2 and SmolLM2 have them: with tied word vectors and unscaled positions"
                    .into();
            Err(Error::Unsupported { model: model.to_owned(), reason })
        }
        _ => Checkpoint::check(folder, model).map(|()| None),
    }
}

fn find(name: &str) -> Result<Option<(Base, PathBuf, Config)>> {
    let (base, folder) = locate(name, None, |folder| config(folder, name).map(drop))?;
    Ok(config(&folder, name)?.map(|config| (base, folder, config)))
}

pub(super) fn import(name: &str) -> Result<Option<ModelFiles>> {
    find(name)?.map(read).transpose()
}

/// The same, ready to score in int8. It is not a form in which a decoder is saved.
pub(super) fn import_rounded(name: &str) -> Result<Option<ModelFiles>> {
    let Some(found) = find(name)? else { return Ok(None) };
    let ((manifest, tokenizer), weights) = prepared(&found.0.clone(), "decoder", &(), || {
        let files = read(found)?;
        let weights = for_scoring(&files, Precision::Int8)?;
        Ok(((files.manifest, String::from_utf8(files.tokenizer.into()).map_err(Error::compute)?), weights))
    })?;
    Ok(Some(ModelFiles::new(manifest, weights, tokenizer.into_bytes())))
}

fn read((base, folder, config): (Base, PathBuf, Config)) -> Result<ModelFiles> {
    let path = weights_file(&folder)?;
    let (tensors, mut weights, is_llama) = (Tensors::open(&path)?, Weights::default(), config.model_type == "llama");
    let get = |name: &str| {
        let prefixed = ["model", "transformer"].map(|prefix| format!("{prefix}.{name}"));
        tensors.get(prefixed.iter().find(|name| tensors.has(name)).map_or(name, |name| name))
    };
    let weight = |name: &str| get(&format!("{name}.weight"));
    let affine = |name: &str| {
        let parts = [Some(weight(name)?), get(&format!("{name}.bias")).ok()];
        Ok::<_, Error>(Tensor::stack(&parts.into_iter().flatten().collect::<Vec<_>>(), 0)?)
    };
    let words = weight(if is_llama { "embed_tokens" } else { "wte" })?;
    let (width, mut window) = (words.dim(1)?, WINDOW);
    weights.insert(WORDS, words);
    weights.insert(FINAL_NORM, affine(if is_llama { "norm" } else { "ln_f" })?);
    if !is_llama {
        window = window.min(weight("wpe")?.dim(0)?);
        weights.insert(POSITIONS, weight("wpe")?);
    }

    for layer in 0..config.num_hidden_layers {
        let at = |name: &str| format!("{}.{layer}.{name}", if is_llama { "layers" } else { "h" });
        let maps = if is_llama {
            let key_value = Tensor::cat(&[weight(&at("self_attn.k_proj"))?, weight(&at("self_attn.v_proj"))?], 0)?;
            let expand = Tensor::cat(&[weight(&at("mlp.gate_proj"))?, weight(&at("mlp.up_proj"))?], 0)?;
            let [query, output, contract] =
                ["self_attn.q_proj", "self_attn.o_proj", "mlp.down_proj"].map(|name| weight(&at(name)));
            [query?, key_value, output?, expand, contract?]
                .map(|it| Ok::<_, Error>((Tensor::zeros(it.dim(0)?, DType::F32, &Device::Cpu)?, it)))
        } else {
            let map = |name: &str, first: usize, count: Option<usize>| {
                let (bias, weight) = (get(&at(&format!("{name}.bias")))?, weight(&at(name))?.t()?);
                let count = count.unwrap_or(bias.dim(0)?);
                Ok((bias.narrow(0, first, count)?, weight.narrow(0, first, count)?.contiguous()?))
            };
            let [output, expand, contract] = ["attn.c_proj", "mlp.c_fc", "mlp.c_proj"].map(|name| map(name, 0, None));
            [map("attn.c_attn", 0, Some(width)), map("attn.c_attn", width, Some(2 * width)), output, expand, contract]
        };
        for (name, map) in linear_names(layer).iter().zip(maps) {
            let (bias, weight) = map?;
            weights.insert(format!("{name}.bias"), bias);
            weights.insert(format!("{name}.weight"), weight);
        }
        let norms = if is_llama { ["input_layernorm", "post_attention_layernorm"] } else { ["ln_1", "ln_2"] };
        for (ours, theirs) in norm_names(layer).iter().zip(norms) {
            weights.insert(ours, affine(&at(theirs))?);
        }
    }

    let rotary_base = config.rope_parameters["rope_theta"].as_f64().map(|base| base as f32).or(config.rope_theta);
    let decoder = DecoderConfig {
        rotary_base: is_llama.then(|| rotary_base.unwrap_or(1e4)),
        start: config.bos_token_id.unwrap_or(0),
    };
    let (layers, attention_heads) = (config.num_hidden_layers, config.num_attention_heads);
    let sizes = EncoderConfig { layers, attention_heads, norm_epsilon: config.rms_norm_eps, transform: None };
    let manifest = manifest(Base { sha256: Some(sha256_of(&path)?), ..base }, sizes, decoder, window);
    let tokenizer = std::fs::read(folder.join("tokenizer.json")).map_err(Error::in_file("tokenizer.json"))?;
    Ok(ModelFiles::new(manifest, weights, tokenizer))
}

pub(super) fn manifest(base: Base, sizes: EncoderConfig, decoder: DecoderConfig, window: usize) -> Manifest {
    let reading = Reading { window, ..Reading::default() };
    Manifest { decoder: Some(decoder), ..Manifest::new(base, sizes, reading, Vec::new()) }
}
