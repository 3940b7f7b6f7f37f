//! Sets up heads on a pretrained encoder, with adapters or with every layer tuned.

use candle_core::{DType, Device, IndexOp, Tensor};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::earlier::Earlier;
use super::{SAMPLE_TOKENS, Setup, is_head, reading, sample, variables};
use crate::cloze::start_as_words;
use crate::encoder::{POSITIONS, Sequence, WORDS, add_smoothing, keep_layers, quantize, round_words};
use crate::heads::output_range;
use crate::model::Manifest;
use crate::network::{MESSAGES, Network};
use crate::pretrained::{Checkpoint, Top};
use crate::text::{Reader, Vocabulary};
use crate::train::initial::{add_adapters, describe_head, initial_head};
use crate::train::{Dataset, Options, Progress, Recipe};
use crate::{Error, Head, HeadKind, Model, Result};

impl Setup {
    pub fn transformer(
        data: &Dataset,
        rows: &[usize],
        recipe: &Recipe,
        options: &Options,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let mut checkpoint = Checkpoint::open(&recipe.base, None, Top::Nothing)?;
        let top = if recipe.cloze && checkpoint.has_masked_lm()? { Top::MaskedLm } else { Top::Nothing };
        if recipe.cloze && top == Top::Nothing {
            report(Progress::Note(format!("{} cannot fill gaps, so the heads start from nothing", recipe.base)));
        }
        let ((mut encoder, mut weights), tokenizer) = (checkpoint.load_hashed(top)?, checkpoint.tokenizer_json()?);
        if let Some(count) = recipe.layers.filter(|&count| count < encoder.layers) {
            let all = encoder.layers;
            keep_layers(&mut encoder, &mut weights, count, all);
        }

        let vocabulary = Vocabulary::from_json(&tokenizer)?;
        let reading = reading(recipe, &vocabulary, weights.float(POSITIONS)?.dim(0)?)?;
        let heads = (0..data.heads.len()).map(|head| describe_head(data, head, recipe, top)).collect();
        let mut manifest = Manifest::new(checkpoint.base.clone(), encoder, reading, heads);
        manifest.includes_base = recipe.adapters.is_none();
        manifest.languages = recipe.languages_for(data);
        let earlier = recipe.from.as_ref().map(|name| Earlier::open(name, recipe, &mut manifest)).transpose()?;
        for (index, head) in manifest.heads.iter().enumerate() {
            if earlier.as_ref().is_some_and(|earlier| !earlier.has_head(index)) {
                report(Progress::Note(format!(
                    "the earlier model has no head like {}, so it starts afresh",
                    head.name
                )));
            }
        }
        let reader = Reader::new(vocabulary, manifest.reading, &manifest.heads).map_err(Error::in_recipe)?;
        let windows = rows.iter().take(SAMPLE_TOKENS / 3).map(|&row| reader.sequences(&data.texts[row]));
        let sample = sample(windows.collect::<Result<Vec<_>>>()?.iter().flatten());

        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        for (index, head) in manifest.heads.iter().enumerate() {
            let (weight, bias) = initial_head(head, recipe, &weights, reader.vocabulary(), &mut random)?;
            weights.insert(format!("heads.{index}.weight"), weight);
            weights.insert(format!("heads.{index}.bias"), bias);
        }
        if data.labels_are_words {
            start_as_words(&mut weights, &checkpoint, reader.vocabulary(), &manifest.heads[0].labels)?;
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
                earlier.iter().try_for_each(|earlier| earlier.restore(&mut weights))?;
                quantize(encoder, &mut weights)?;
            }
            None => {
                earlier.iter().try_for_each(|earlier| earlier.restore(&mut weights))?;
                // The word table stays frozen: most of its rows would get no gradient, and drift from those that do.
                round_words(&mut weights)?;
            }
        }

        let is_trained = |name: &str| match recipe.adapters {
            Some(_) => name.contains(".adapter_") || is_head(name),
            None => name != WORDS,
        };
        let trainable = variables(&mut weights, is_trained)?;
        let (network, mut frozen) = (Network::new(&manifest, &weights, &options.device)?, weights);
        let is_saved = |name: &str| manifest.includes_base || name.ends_with(".smoothing") || name == "adapter_scale";
        frozen.0.retain(|name, _| is_saved(name) && !is_trained(name));
        let (model, from) = (Model::from_parts(&manifest, reader, network), earlier.as_ref().map(Earlier::hash));
        let setup = Self { model, manifest, trainable, from, frozen, tokenizer };
        if !data.labels_are_words {
            setup.centre_heads(data, &sample, |head| !earlier.as_ref().is_some_and(|it| it.has_head(head)))?;
        }
        Ok(setup)
    }

    /// Sets each output's bias so that its mean starts at the label's prior, however common the label's word is.
    fn centre_heads(&self, data: &Dataset, sample: &[Sequence], is_new: impl Fn(usize) -> bool) -> Result<()> {
        let outputs = Tensor::new(self.model.network.run(&sample.iter().collect::<Vec<_>>())?, &Device::Cpu)?;
        let means = outputs.mean(0)?;
        for (index, head) in self.manifest.heads.iter().enumerate().filter(|(index, _)| is_new(*index)) {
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
}
