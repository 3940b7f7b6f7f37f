//! Trains a decoder from scratch or further, or tunes a masked model to fill gaps.

use candle_core::{DType, Device, Tensor};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tokenizers::models::TrainerWrapper;
use tokenizers::models::bpe::{BPE, BpeTrainer};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, Tokenizer};

use super::decoder::{DecoderConfig, FINAL_NORM, add_output};
use super::import::{WINDOW, import, manifest};
use super::paths::Paths;
use super::text_decoder::{TextDecoder, add_smoothing};
use super::{Lexicon, decoder_files, filled, word_head};
use crate::encoder::{EncoderConfig, WORDS, Weights, linear_names, merge_adapters, norm_names, quantize};
use crate::model::MASKED_WINDOW;
use crate::network::linear_parameters;
use crate::pretrained::Base;
use crate::train::{
    Dataset, Fit, HeadRecipe, Options, Pass, Progress, Recipe, Task, add_adapters, initial_weights, variables,
};
use crate::{Error, GAP, ModelFiles, Result, Status};

/// Tokens in one forward and backward pass on a CPU, about.
const PASS_TOKENS: usize = 512;

/// Of a decoder that starts from nothing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sizes {
    pub layers: usize,
    pub width: usize,
    pub heads: usize,
    pub vocabulary: usize,
}

impl Default for Sizes {
    fn default() -> Self {
        Self { layers: 4, width: 256, heads: 4, vocabulary: 8000 }
    }
}

impl Sizes {
    pub(crate) fn are_usable(self) -> bool {
        (1..=64).contains(&self.layers)
            && (1..=8192).contains(&self.width)
            && (300..=200_000).contains(&self.vocabulary)
            && self.width.is_multiple_of(2 * self.heads)
    }
}

/// Trains on each text with its word, if it has one, in its gap. A masked model needs such words, from `lexicon`.
pub fn train(
    rows: &[(String, Option<String>)],
    lexicon: &Lexicon,
    recipe: &Recipe,
    options: &Options,
    report: &mut dyn FnMut(Progress),
) -> Result<ModelFiles> {
    recipe.check("in use")?;
    if recipe.from.is_some() {
        return Err(Error::in_recipe("a language model is trained further by naming it as the base, not with `from`"));
    }
    let usable = rows.iter().filter(|(text, _)| Status::of(text) == Status::Ok);
    let filled = usable.map(|(text, word)| word.as_ref().map_or_else(|| text.clone(), |word| filled(text, word)));
    let texts: Vec<String> = filled.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    if texts.len() < 2 || texts.iter().any(|text| text.contains(GAP)) {
        return Err(Error::Data(format!(
            "a language model needs two texts or more, and a label for each that has a {GAP}"
        )));
    }
    let files = match (&*recipe.base, recipe.decoder) {
        ("", Some(sizes)) => Some(from_scratch(&texts, sizes, options.seed)?),
        ("", None) => return Err(Error::in_recipe("it has no base, and no [decoder] table. Pass a base with --base")),
        (base, _) => decoder_files(base, import).map_err(|error| error.in_model(base))?,
    };
    if let Some(files) = files {
        return train_decoder(files, &texts, recipe, options, report);
    }
    let head = word_head(lexicon);
    let heads = [(head.name.clone(), HeadRecipe { template: head.template.clone(), ..HeadRecipe::default() })].into();
    let data = Dataset::of_fillings(head, rows.iter().filter_map(|(text, word)| Some((&**text, word.as_deref()?))))?;
    // Rare words must stay rare, since the likeliest one speaks for its label.
    Ok(crate::train::train(
        &data,
        &Recipe { heads, balance: 0.0, cloze: true, window: MASKED_WINDOW, ..recipe.clone() },
        options,
        report,
    )?
    .files)
}

/// Llama's form, with a byte-level vocabulary learnt from `texts`.
fn from_scratch(texts: &[String], sizes: Sizes, seed: u64) -> Result<ModelFiles> {
    let trainer = BpeTrainer::builder().vocab_size(sizes.vocabulary).show_progress(false);
    let trainer = trainer
        .initial_alphabet(ByteLevel::alphabet().into_iter().collect())
        .special_tokens(vec![AddedToken::from("<s>", true)]);
    let mut tokenizer = Tokenizer::new(BPE::default());
    tokenizer.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(false)));
    tokenizer.train(&mut TrainerWrapper::from(trainer.build()), texts.iter())?;

    let Sizes { layers, width, heads, .. } = sizes;
    let shapes = [(width, width), (width, 2 * width), (width, width), (width, 6 * width), (3 * width, width)];
    let maps = (0..layers).flat_map(|layer| linear_names(layer).into_iter().zip(shapes));
    let mut parameters: Vec<_> =
        maps.flat_map(|(name, (inputs, outputs))| linear_parameters(&name, inputs, outputs)).collect();
    parameters.push((WORDS.to_owned(), vec![tokenizer.get_vocab_size(true), width], width));
    let mut weights = initial_weights(parameters, &mut ChaCha8Rng::seed_from_u64(seed))?;
    for name in (0..layers).flat_map(norm_names).chain([FINAL_NORM.to_owned()]) {
        weights.insert(name, Tensor::ones((1, width), DType::F32, &Device::Cpu)?);
    }
    let sizes = EncoderConfig { layers, attention_heads: heads, norm_epsilon: 1e-5, transform: None };
    let manifest = manifest(Base::default(), sizes, DecoderConfig { rotary_base: Some(1e4), start: 0 }, WINDOW);
    Ok(ModelFiles::new(manifest, weights, tokenizer.to_string(false)?.into_bytes()))
}

/// Every weight, or adapters on the int8 decoder. What is saved is whole and in `f32`, so that it can be trained again.
fn train_decoder(
    mut files: ModelFiles,
    texts: &[String],
    recipe: &Recipe,
    options: &Options,
    report: &mut dyn FnMut(Progress),
) -> Result<ModelFiles> {
    let (mut random, mut weights) = (ChaCha8Rng::seed_from_u64(options.seed), files.weights.clone());
    if let Some(adapters) = recipe.adapters {
        add_output(&mut weights)?;
        add_adapters(&mut weights, files.manifest.encoder.layers, adapters, &mut random)?;
        round_for_tuning(&files, &mut weights)?;
    }
    let trainable = variables(&mut weights, |name| recipe.adapters.is_none() || name.contains(".adapter_"))?;
    if recipe.adapters.is_none() {
        add_output(&mut weights)?;
    }
    let reading = TextDecoder::new(&files, &weights, &options.device)?;
    let cut =
        |text: &String| Ok(reading.ids(text)?.into_iter().take(recipe.window.min(reading.window).max(2)).collect());
    let mut train: Vec<Vec<u32>> = texts.par_iter().map(cut).collect::<Result<_>>()?;
    train.shuffle(&mut random);
    let dev = train.split_off(train.len() - recipe.max_dev_rows.min((recipe.dev_share * train.len() as f32) as usize));
    let run = crate::train::fingerprint(&(&files.manifest, texts, recipe, options.seed));
    Fit { task: &NextTokens { reading, train, dev }, trainable: &trainable, recipe, options, run }.run(report)?;

    for (name, variable) in trainable {
        weights.insert(&name, variable.as_detached_tensor());
        files.weights.0.entry(name).and_modify(|weight| *weight = variable.as_detached_tensor().into());
    }
    merge_adapters(files.manifest.encoder, &mut files.weights, &weights)?;
    files.hashed()
}

/// The output layer stays in `f32`. Its gradient is one large value among thousands of small ones, which int8 would
/// round to nothing, and without them tuning makes the model worse.
fn round_for_tuning(files: &ModelFiles, weights: &mut Weights) -> Result<()> {
    add_smoothing(files, weights)?;
    quantize(files.manifest.encoder, weights)
}

struct NextTokens {
    reading: TextDecoder,
    train: Vec<Vec<u32>>,
    dev: Vec<Vec<u32>>,
}

impl NextTokens {
    fn log_probability(&self, texts: &[impl AsRef<[u32]>]) -> Result<Tensor> {
        Ok(self.reading.decoder.forward(&Paths::new(texts), &|_, _| Ok(()))?.sum_all()?)
    }
}

impl Task for NextTokens {
    fn rows(&self) -> [usize; 2] {
        [self.train.len(), self.dev.len()]
    }

    fn passes(&self, batch: &[usize], _: &mut ChaCha8Rng) -> Vec<Pass<'_>> {
        let tokens: usize = batch.iter().map(|&row| self.train[row].len() - 1).sum();
        let pass = |rows: &[usize]| -> Pass {
            let texts: Vec<&Vec<u32>> = rows.iter().map(|&row| &self.train[row]).collect();
            // Scaled so that the loss that is shown is a token's.
            let scale = -(batch.len() as f64) / tokens as f64;
            Box::new(move || Ok((self.log_probability(&texts)? * scale)?))
        };
        batch.chunks(batch.len().div_ceil(self.reading.decoder.device.passes(tokens, PASS_TOKENS))).map(pass).collect()
    }

    /// The mean log-probability of a token.
    fn dev_score(&self) -> Result<Option<f64>> {
        let sums = self.dev.par_chunks(8).map(|texts| Ok(f64::from(self.log_probability(texts)?.to_scalar::<f32>()?)));
        let (sum, tokens): (f64, usize) =
            (sums.collect::<Result<Vec<_>>>()?.iter().sum(), self.dev.iter().map(|ids| ids.len() - 1).sum());
        Ok((tokens > 0).then(|| sum / tokens as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::Adapters;

    #[test]
    fn int8_keeps_the_direction_of_the_adapters_gradient_over_a_large_vocabulary() -> Result<()> {
        let (text, mut random) = ("The soup was cold, so we sent it back.", ChaCha8Rng::seed_from_u64(0));
        let mut files = from_scratch(&[text.into()], Sizes { layers: 2, width: 32, heads: 2, vocabulary: 300 }, 0)?;
        // As in a pretrained model, the words are many, and share a direction.
        let words = initial_weights(vec![(WORDS.into(), vec![8000, 32], 32)], &mut random)?.float(WORDS)?;
        files.weights.insert(WORDS, words.broadcast_add(&words.get(0)?)?);
        let mut exact = files.weights.clone();
        add_output(&mut exact)?;
        add_adapters(&mut exact, 2, Adapters::default(), &mut random)?;
        let mut rounded = exact.clone();
        round_for_tuning(&files, &mut rounded)?;

        let direction = |mut weights: Weights| -> Result<Tensor> {
            let trainable = variables(&mut weights, |name| name.contains(".adapter_"))?;
            let reading = TextDecoder::new(&files, &weights, &crate::Device::default())?;
            let ids = [reading.ids(text)?];
            let found = NextTokens { reading, train: Vec::new(), dev: Vec::new() }.log_probability(&ids)?.backward()?;
            let parts = trainable.iter().map(|(_, variable)| found.get(variable).expect("a gradient").flatten_all());
            let all = Tensor::cat(&parts.collect::<Result<Vec<_>, _>>()?, 0)?;
            Ok(all.broadcast_div(&all.sqr()?.sum_all()?.sqrt()?)?)
        };
        let cosine = (direction(exact)? * direction(rounded)?)?.sum_all()?.to_scalar::<f32>()?;
        assert!(cosine > 0.99, "{cosine}");
        Ok(())
    }
}
