//! Maps each architecture's tensor names onto connote's. This is all that sets the architectures apart.

use candle_core::Tensor;
use rayon::prelude::*;

use super::Top;
use super::config::{Config, Family};
use super::tensors::Tensors;
use crate::Result;
use crate::encoder::{POSITIONS, WORDS, Weights, linear_names, norm_names};

struct Names {
    prefix: &'static str,
    layers: &'static str,
    query_key_value: [&'static str; 3],
    /// The attention output, then the two feed-forward maps.
    dense: [&'static str; 3],
    norms: [&'static str; 2],
    /// The transform, then the output.
    classifier: [&'static str; 2],
    /// The transform, its norm, and the output.
    masked_lm: [&'static str; 3],
}

const BERT: Names = Names {
    prefix: "bert.",
    layers: "encoder.layer",
    query_key_value: ["attention.self.query", "attention.self.key", "attention.self.value"],
    dense: ["attention.output.dense", "intermediate.dense", "output.dense"],
    norms: ["attention.output.LayerNorm", "output.LayerNorm"],
    classifier: ["pooler.dense", "classifier"],
    masked_lm: ["cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions"],
};

const ROBERTA: Names = Names {
    prefix: "roberta.",
    classifier: ["classifier.dense", "classifier.out_proj"],
    masked_lm: ["lm_head.dense", "lm_head.layer_norm", "lm_head"],
    ..BERT
};

const DISTILBERT: Names = Names {
    prefix: "distilbert.",
    layers: "transformer.layer",
    query_key_value: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
    dense: ["attention.out_lin", "ffn.lin1", "ffn.lin2"],
    norms: ["sa_layer_norm", "output_layer_norm"],
    classifier: ["pre_classifier", "classifier"],
    masked_lm: ["vocab_transform", "vocab_layer_norm", "vocab_projector"],
};

fn names(config: &Config) -> &'static Names {
    match config.family {
        Family::Bert => &BERT,
        Family::Roberta => &ROBERTA,
        Family::DistilBert => &DISTILBERT,
    }
}

pub(super) fn has_masked_lm(tensors: &Tensors, config: &Config) -> bool {
    tensors.has(&format!("{}.weight", names(config).masked_lm[0]))
}

pub(super) fn word_biases(tensors: &Tensors, config: &Config) -> Result<Tensor> {
    let [own, tied] = ["bias", "decoder.bias"].map(|name| format!("{}.{name}", names(config).masked_lm[2]));
    tensors.get(if tensors.has(&tied) { &tied } else { &own })
}

pub(super) fn import(tensors: &Tensors, config: &Config, top: Top) -> Result<Weights> {
    let names = names(config);
    let source = Source { tensors, prefix: names.prefix };
    let layers = (0..config.encoder.layers).into_par_iter().map(|layer| source.layer(names, layer));
    let (words, layers) =
        rayon::join(|| source.get("embeddings.word_embeddings.weight"), || layers.collect::<Result<Vec<_>>>());
    let mut weights = Weights(layers?.into_iter().flat_map(|layer| layer.0).collect());
    weights.insert(WORDS, words?);

    let positions = source.get("embeddings.position_embeddings.weight")?;
    let mut positions =
        positions.narrow(0, config.first_position, positions.dim(0)?.saturating_sub(config.first_position))?;
    if config.family != Family::DistilBert {
        positions = positions.broadcast_add(&source.get("embeddings.token_type_embeddings.weight")?.get(0)?)?;
    }
    weights.insert(POSITIONS, positions);
    weights.insert("embeddings.norm", source.norm("embeddings.LayerNorm")?);

    if top == Top::Classifier {
        source.linear(&mut weights, "transform", &[names.classifier[0]])?;
        source.linear(&mut weights, "heads.0", &[names.classifier[1]])?;
    } else if top == Top::MaskedLm {
        source.linear(&mut weights, "transform", &[names.masked_lm[0]])?;
        weights.insert("transform.norm", source.norm(names.masked_lm[1])?);
    }
    Ok(weights)
}

struct Source<'a> {
    tensors: &'a Tensors,
    prefix: &'a str,
}

impl Source<'_> {
    /// A bare encoder has no prefix, and the first BERT checkpoints call a norm's parts gamma and beta.
    fn get(&self, name: &str) -> Result<Tensor> {
        let old = name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta");
        let spellings = [format!("{}{name}", self.prefix), format!("{}{old}", self.prefix), old];
        self.tensors.get(spellings.iter().find(|name| self.tensors.has(name)).map_or(name, |name| name))
    }

    fn norm(&self, name: &str) -> Result<Tensor> {
        Ok(Tensor::stack(&[self.get(&format!("{name}.weight"))?, self.get(&format!("{name}.bias"))?], 0)?)
    }

    /// Stores the linear maps `from` as one, their outputs side by side.
    fn linear(&self, weights: &mut Weights, to: &str, from: &[impl AsRef<str>]) -> Result<()> {
        for part in ["weight", "bias"] {
            let parts = from.iter().map(|name| self.get(&format!("{}.{part}", name.as_ref())));
            weights.insert(format!("{to}.{part}"), Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 0)?);
        }
        Ok(())
    }

    fn layer(&self, names: &Names, layer: usize) -> Result<Weights> {
        let full = |name: &str| format!("{}.{layer}.{name}", names.layers);
        let ([query, key, value], [output, expand, contract]) =
            (names.query_key_value.map(full), names.dense.map(full));
        let mut weights = Weights::default();
        let sources: [&[String]; 5] = [&[query], &[key, value], &[output], &[expand], &[contract]];
        for (to, from) in linear_names(layer).iter().zip(sources) {
            self.linear(&mut weights, to, from)?;
        }
        for (to, from) in norm_names(layer).iter().zip(names.norms) {
            weights.insert(to, self.norm(&full(from))?);
        }
        Ok(weights)
    }
}
