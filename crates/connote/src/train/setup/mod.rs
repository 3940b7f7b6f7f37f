//! Turns a pretrained checkpoint into a network with trainable weights, and that network into a model's files.

mod bilstm;
mod earlier;
mod transformer;

use candle_core::Var;
use rayon::prelude::*;

use super::{Dataset, Example, Recipe};
use crate::encoder::{Sequence, Weights, add_smoothing, quantize};
use crate::model::Manifest;
use crate::network::MESSAGES;
use crate::text::{Reading, Vocabulary};
use crate::{Model, ModelFiles, Result};

/// About how many tokens of training text the int8 smoothing and the heads' biases are measured on.
const SAMPLE_TOKENS: usize = 1024;

pub(super) struct Setup {
    pub manifest: Manifest,
    /// Reads the variables in `trainable`, so it changes as they do.
    pub model: Model,
    pub trainable: Vec<(String, Var)>,
    /// The hash of the model that it starts from, if that is not the base.
    pub from: Option<String>,
    /// What is saved besides.
    frozen: Weights,
    tokenizer: Vec<u8>,
}

impl Setup {
    /// Paraphrases are for training alone, so dev rows are read without theirs.
    pub fn examples<'a>(&self, data: &'a Dataset, rows: &[usize], with_paraphrases: bool) -> Result<Vec<Example<'a>>> {
        let windows = |text: &String| self.model.reader.sequences(text);
        let example = |&row: &usize| {
            let (targets, taught) = (&data.targets[row], data.taught.get(row).map(Vec::as_slice));
            let paraphrases = data.paraphrases.get(row).filter(|_| with_paraphrases).into_iter().flatten();
            let paraphrases = paraphrases.map(windows).collect::<Result<_>>()?;
            Ok(Example { windows: windows(&data.texts[row])?, paraphrases, targets, taught })
        };
        rows.par_iter().map(example).collect()
    }

    pub fn finish(self, train: &[Example]) -> Result<ModelFiles> {
        let Self { manifest, trainable, frozen: mut weights, tokenizer, .. } = self;
        for (name, variable) in trainable {
            weights.insert(name, variable.as_detached_tensor());
        }
        if manifest.includes_base && manifest.bilstm.is_none() {
            add_smoothing(manifest.encoder, &mut weights, &sample(train.iter().flat_map(|example| &example.windows)))?;
            quantize(manifest.encoder, &mut weights)?;
        }
        ModelFiles::new(manifest, weights, tokenizer).hashed()
    }
}

/// `positions` is the most tokens that the encoder can read.
fn reading(recipe: &Recipe, vocabulary: &Vocabulary, positions: usize) -> Result<Reading> {
    let Recipe { ignore_names, ignore_final_stop, at_gap, window, .. } = *recipe;
    let plain = Reading::normalized(vocabulary, window.min(positions))?;
    Ok(Reading {
        ignore_names,
        ignore_final_stop,
        at_gap,
        spell_emoji: plain.spell_emoji || recipe.spell_emoji,
        ..plain
    })
}

/// Turns the weights that are to be trained into variables, in place.
pub(crate) fn variables(weights: &mut Weights, is_trained: impl Fn(&str) -> bool) -> Result<Vec<(String, Var)>> {
    let names: Vec<String> = weights.0.keys().filter(|name| is_trained(name)).cloned().collect();
    let variable = |name: String| {
        let variable = Var::from_tensor(&weights.float(&name)?)?;
        weights.insert(&name, variable.as_tensor().clone());
        Ok((name, variable))
    };
    names.into_iter().map(variable).collect()
}

/// Whether a weight sits above the encoder.
pub(super) fn is_head(name: &str) -> bool {
    name.starts_with("heads.") || name == MESSAGES
}

fn sample<'a>(windows: impl Iterator<Item = &'a Sequence>) -> Vec<Sequence> {
    let mut tokens = 0;
    let wanted = |window: &&Sequence| {
        tokens += window.ids.len();
        tokens - window.ids.len() < SAMPLE_TOKENS
    };
    windows.take_while(wanted).cloned().collect()
}
