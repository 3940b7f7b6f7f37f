//! Turns a pretrained checkpoint into a network with trainable weights, and that network into a model's files.

use candle_core::{DType, Device, IndexOp, Tensor, Var};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::initial::{add_adapters, describe_head, initial_head};
use super::{Dataset, Example, Progress, Recipe};
use crate::encoder::{POSITIONS, Sequence, WORDS, Weights, add_smoothing, keep_layers, quantize, round_words};
use crate::heads::output_range;
use crate::model::{MESSAGES, Manifest, Network};
use crate::pretrained::{Checkpoint, Top};
use crate::text::{Reader, Reading, Vocabulary};
use crate::{Error, Head, HeadKind, Model, ModelFiles, Result};

/// About how many tokens of training text the int8 smoothing and the heads' biases are measured on.
const SAMPLE_TOKENS: usize = 1024;

pub(super) struct Setup {
    pub manifest: Manifest,
    /// Reads the variables in `trainable`, so it changes as they do.
    pub model: Model,
    pub trainable: Vec<(String, Var)>,
    /// What is saved besides.
    frozen: Weights,
    tokenizer: Vec<u8>,
}

impl Setup {
    pub fn new(
        data: &Dataset,
        rows: &[usize],
        recipe: &Recipe,
        seed: u64,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        if recipe.base.is_empty() {
            return Err(Error::Recipe {
                name: "in use".into(),
                reason: "it names no base. Pass one with --base".into(),
            });
        }
        let mut checkpoint = Checkpoint::open(&recipe.base, None, Top::Nothing)?;
        let top = if recipe.cloze && checkpoint.has_masked_lm()? { Top::MaskedLm } else { Top::Nothing };
        if recipe.cloze && top == Top::Nothing {
            report(Progress::Note(format!("{} cannot fill gaps, so the heads start from nothing", recipe.base)));
        }
        let ((mut encoder, mut weights), tokenizer) = (checkpoint.load_hashed(top)?, checkpoint.tokenizer_json()?);
        if let Some(count) = recipe.layers.filter(|&count| count < encoder.layers) {
            keep_layers(&mut encoder, &mut weights, count);
        }

        let vocabulary = Vocabulary::from_json(&tokenizer)?;
        let window = recipe.window.min(weights.float(POSITIONS)?.dim(0)?);
        let Recipe { ignore_names, ignore_final_stop, .. } = *recipe;
        let reading = Reading { ignore_names, ignore_final_stop, ..Reading::normalized(&vocabulary, window)? };
        let heads = (0..data.heads.len()).map(|head| describe_head(data, head, recipe, top)).collect();
        let mut manifest = Manifest::new(checkpoint.base, encoder, reading, heads);
        manifest.includes_base = recipe.adapters.is_none();
        manifest.languages = recipe.languages.clone().unwrap_or_else(|| data.languages.clone());
        let reader = Reader::new(vocabulary, reading, &manifest.heads)
            .map_err(|error| Error::Recipe { name: "in use".into(), reason: error.to_string() })?;
        let windows = rows.iter().take(SAMPLE_TOKENS / 3).map(|&row| reader.sequences(&data.texts[row]));
        let sample = sample(windows.collect::<Result<Vec<_>>>()?.iter().flatten());

        let mut random = ChaCha8Rng::seed_from_u64(seed);
        for (index, head) in manifest.heads.iter().enumerate() {
            let (weight, bias) = initial_head(head, recipe, &weights, reader.vocabulary(), &mut random)?;
            weights.insert(format!("heads.{index}.weight"), weight);
            weights.insert(format!("heads.{index}.bias"), bias);
        }
        if recipe.message_steps > 1 && manifest.heads.len() > 1 {
            manifest.message_steps = recipe.message_steps;
            let outputs = manifest.heads.iter().map(Head::outputs).sum::<usize>();
            weights.insert(MESSAGES, Tensor::zeros((outputs, outputs), DType::F32, &Device::Cpu)?);
        }
        match recipe.adapters {
            Some(adapters) => {
                add_smoothing(encoder, &mut weights, &sample)?;
                add_adapters(&mut weights, encoder.layers, adapters, &mut random)?;
                quantize(encoder, &mut weights)?;
            }
            // The word table stays frozen: most of its rows would get no gradient, and drift from those that do.
            None => round_words(&mut weights)?,
        }

        let is_trained = |name: &str| match recipe.adapters {
            Some(_) => name.contains(".adapter_") || is_head(name),
            None => name != WORDS,
        };
        let (mut trainable, mut frozen) = (Vec::new(), Weights::default());
        for name in weights.0.keys().cloned().collect::<Vec<_>>() {
            if is_trained(&name) {
                let variable = Var::from_tensor(&weights.float(&name)?)?;
                weights.insert(&name, variable.as_tensor().clone());
                trainable.push((name, variable));
            } else if manifest.includes_base || name.ends_with(".smoothing") || name == "adapter_scale" {
                frozen.insert(&name, weights.get(&name)?.clone());
            }
        }
        let network = Network::new(&manifest, &weights)?;
        let setup =
            Self { model: Model::from_parts(&manifest, reader, network), manifest, trainable, frozen, tokenizer };
        setup.centre_heads(data, &sample)?;
        Ok(setup)
    }

    /// Sets each output's bias so that its mean starts at the label's prior, however common the label's word is.
    fn centre_heads(&self, data: &Dataset, sample: &[Sequence]) -> Result<()> {
        let outputs = Tensor::new(self.model.network.run(&sample.iter().collect::<Vec<_>>())?, &Device::Cpu)?;
        let means = outputs.mean(0)?;
        for (index, head) in self.manifest.heads.iter().enumerate() {
            let rows = data.targets.iter().filter(|row| row[index].is_some()).count();
            let log_odds = |count: usize| ((count + 1) as f32 / (rows - count + 1) as f32).ln();
            let priors = match head.kind {
                HeadKind::MultiLabel => data.counts(index).into_iter().map(log_odds).collect(),
                _ => vec![0.0; head.outputs()],
            };
            let bias = (Tensor::new(priors, &Device::Cpu)? - means.i(output_range(&self.manifest.heads, index))?)?;
            let owners = Tensor::from_iter(head.word_owners().map(|label| label as u32), &Device::Cpu)?;
            let (name, bias) = (format!("heads.{index}.bias"), bias.index_select(&owners, 0)?);
            self.trainable
                .iter()
                .filter(|(other, _)| *other == name)
                .try_for_each(|(_, variable)| variable.set(&bias))?;
        }
        Ok(())
    }

    pub fn examples<'a>(&self, data: &'a Dataset, rows: &[usize]) -> Result<Vec<Example<'a>>> {
        let example = |&row: &usize| {
            let (targets, taught) = (&data.targets[row], data.taught.get(row).map(Vec::as_slice));
            Ok(Example { windows: self.model.reader.sequences(&data.texts[row])?, targets, taught })
        };
        rows.par_iter().map(example).collect()
    }

    pub fn finish(self, train: &[Example]) -> Result<ModelFiles> {
        let Self { manifest, trainable, frozen: mut weights, tokenizer, .. } = self;
        for (name, variable) in trainable {
            weights.insert(name, variable.as_detached_tensor());
        }
        if manifest.includes_base {
            add_smoothing(manifest.encoder, &mut weights, &sample(train.iter().flat_map(|example| &example.windows)))?;
            quantize(manifest.encoder, &mut weights)?;
        }
        Ok(ModelFiles { manifest, weights, tokenizer: tokenizer.into() })
    }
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
