//! Reads a checkpoint's `config.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{CONFIG, Top};
use crate::encoder::EncoderConfig;
use crate::{Error, Head, HeadKind, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Bert,
    /// XLM-R too, which differs only in its tokenizer.
    Roberta,
    DistilBert,
}

pub(super) struct Config {
    pub family: Family,
    pub encoder: EncoderConfig,
    /// The row of the position table that the first token uses.
    pub first_position: usize,
    labels: BTreeMap<usize, String>,
    problem_type: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Raw {
    model_type: String,
    architectures: Option<Vec<String>>,
    #[serde(alias = "n_layers")]
    num_hidden_layers: usize,
    #[serde(alias = "n_heads")]
    num_attention_heads: usize,
    hidden_act: Option<String>,
    activation: Option<String>,
    layer_norm_eps: Option<f32>,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    id2label: BTreeMap<usize, serde_json::Value>,
    problem_type: Option<String>,
}

impl Config {
    pub fn read(path: &Path, model: &str, top: Top) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
        let raw: Raw = serde_json::from_slice(&bytes).map_err(Error::in_file(CONFIG))?;
        let refuse = |reason: String| Err(Error::Unsupported { model: model.to_owned(), reason });
        let family = match &*raw.model_type {
            "bert" => Family::Bert,
            "roberta" | "xlm-roberta" => Family::Roberta,
            "distilbert" => Family::DistilBert,
            other => {
                return refuse(format!(
                    "its type is \"{other}\", and connote runs BERT, RoBERTa, XLM-R and DistilBERT, and in `connote lm` GPT-2 \
                     and SmolLM2"
                ));
            }
        };
        for (setting, supported) in
            [(&raw.hidden_act, "gelu"), (&raw.activation, "gelu"), (&raw.position_embedding_type, "absolute")]
        {
            if let Some(other) = setting.as_ref().filter(|setting| *setting != supported) {
                return refuse(format!("it uses \"{other}\" where connote runs only \"{supported}\""));
            }
        }
        let classifies = |names: &Vec<String>| names.iter().any(|name| name.ends_with("ForSequenceClassification"));
        if top == Top::Classifier && !raw.architectures.as_ref().is_none_or(classifies) {
            return refuse(format!(
                "it is not a text classifier. Make one from it with `connote train --base {model}`"
            ));
        }
        if top == Top::Classifier && raw.problem_type.as_deref() == Some("regression") && raw.id2label.len() > 1 {
            return refuse("it gives several numbers, and a head gives one".into());
        }
        if raw.num_hidden_layers == 0 || raw.num_attention_heads == 0 {
            return Err(Error::compute(format!("{CONFIG} does not give the number of layers and attention heads")));
        }
        Ok(Self {
            family,
            encoder: EncoderConfig {
                layers: raw.num_hidden_layers,
                attention_heads: raw.num_attention_heads,
                norm_epsilon: raw.layer_norm_eps.unwrap_or(1e-12),
                transform: None,
            },
            first_position: if family == Family::Roberta { raw.pad_token_id.unwrap_or(1) + 1 } else { 0 },
            labels: raw
                .id2label
                .iter()
                .map(|(&id, name)| (id, name.as_str().map_or(name.to_string(), String::from)))
                .collect(),
            problem_type: raw.problem_type,
        })
    }

    /// Scores are read as transformers' pipeline reads them.
    pub fn head(&self, outputs: usize) -> Head {
        let kind = match self.problem_type.as_deref() {
            Some("regression") => return Head::new("label", HeadKind::Numeric, Vec::new()),
            Some("multi_label_classification") => HeadKind::MultiLabel,
            _ if outputs == 1 => HeadKind::MultiLabel,
            _ => HeadKind::SingleLabel,
        };
        let name = |index| self.labels.get(&index).cloned().unwrap_or_else(|| format!("LABEL_{index}"));
        Head::new("label", kind, (0..outputs).map(name).collect())
    }
}
