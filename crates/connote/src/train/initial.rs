//! Where the new parts of a network start: its heads, their templates, and its adapters.

use candle_core::{DType, Device, Tensor};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{Adapters, Dataset, Recipe};
use crate::cloze::{as_words, word_vector};
use crate::encoder::{POSITIONS, WORDS, Weights, add_transposed, linear_names};
use crate::labels::{Target, key};
use crate::network::Parameter;
use crate::pretrained::Top;
use crate::text::{TEMPLATE_GAP, Vocabulary};
use crate::{Head, Result};

/// Adds what the data alone does not give: the template, the words, and the scale that a numeric head is trained on.
pub(super) fn describe_head(data: &Dataset, index: usize, recipe: &Recipe, top: Top) -> Head {
    let mut head = data.heads[index].clone();
    if top == Top::MaskedLm {
        let template = recipe.heads.get(&head.name).and_then(|head| head.template.clone());
        head.template = template.or_else(|| Some(format!("The {} is {TEMPLATE_GAP}.", as_words(&head.name))));
        head.set_word_counts(head.labels.iter().map(|label| words(&head, label, recipe).len()).collect());
    }
    let values: Vec<f64> =
        data.targets.iter().filter_map(|row| row[index].as_ref().and_then(Target::value)).map(f64::from).collect();
    if !values.is_empty() {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
        (head.calibration.offset, head.calibration.scale) = (mean as f32, variance.sqrt().max(1e-12) as f32);
    }
    head
}

/// The recipe's words for a label, or else its name.
fn words(head: &Head, label: &str, recipe: &Recipe) -> Vec<String> {
    let mut given = recipe.heads.get(&head.name).into_iter().flat_map(|head| &head.words);
    let given = given.find(|(name, words)| key(name) == key(label) && !words.is_empty());
    given.map_or_else(|| vec![as_words(label)], |(_, words)| words.clone())
}

/// A cloze head starts as the language model's own vectors for its label words, so it works before any training.
pub(super) fn initial_head(
    head: &Head,
    recipe: &Recipe,
    weights: &Weights,
    vocabulary: &Vocabulary,
    random: &mut ChaCha8Rng,
) -> Result<(Tensor, Tensor)> {
    let width = weights.float(POSITIONS)?.dim(1)?;
    let mut rows = Vec::new();
    for output in 0..head.outputs() {
        let label = head.labels.get(output).filter(|_| head.template.is_some());
        for word in label.map_or_else(|| vec![String::new()], |label| words(head, label, recipe)) {
            rows.push(
                word_vector(&word, weights.get(WORDS)?, vocabulary)?
                    .map_or_else(|| uniform(random, 1, width, 0.02), Ok)?,
            );
        }
    }
    Ok((Tensor::cat(&rows, 0)?, Tensor::zeros(rows.len(), DType::F32, &Device::Cpu)?))
}

pub(crate) fn add_adapters(
    weights: &mut Weights,
    layers: usize,
    adapters: Adapters,
    random: &mut ChaCha8Rng,
) -> Result<()> {
    let adapted = (layers as f32 * adapters.layers).round() as usize;
    let names = Vec::from_iter((layers - adapted..layers).flat_map(linear_names));
    for name in &names {
        let (outputs, inputs) = weights.float(&format!("{name}.weight"))?.dims2()?;
        weights.insert(
            format!("{name}.adapter_down"),
            uniform(random, inputs, adapters.rank, (inputs as f32).powf(-0.5))?,
        );
        weights
            .insert(format!("{name}.adapter_up"), Tensor::zeros((adapters.rank, outputs), DType::F32, &Device::Cpu)?);
    }
    weights.insert("adapter_scale", Tensor::new(adapters.scale, &Device::Cpu)?);
    add_transposed(weights, &names)
}

pub(crate) fn initial_weights(parameters: Vec<Parameter>, random: &mut ChaCha8Rng) -> Result<Weights> {
    let mut weights = Weights::default();
    for (name, shape, inputs) in parameters {
        weights.insert(name, uniform(random, 1, shape.iter().product(), (inputs as f32).powf(-0.5))?.reshape(shape)?);
    }
    Ok(weights)
}

/// candle's own CPU generator takes no seed.
fn uniform(random: &mut ChaCha8Rng, rows: usize, columns: usize, bound: f32) -> Result<Tensor> {
    let values = (0..rows * columns).map(|_| random.random_range(-bound..bound)).collect();
    Ok(Tensor::from_vec(values, (rows, columns), &Device::Cpu)?)
}
