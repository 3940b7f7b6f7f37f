//! Converts an encoder's weights to int8, and back for a GPU.
//!
//! A few input channels of each layer are far larger than the rest, and would leave the others almost no bits. So each
//! channel is first centred, and the large ones are shrunk while the matching weights grow (as in SmoothQuant).

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;

use candle_core::{DType, Tensor};
use connote_kernels::{Int8Rows, linear};
use rayon::prelude::*;

use super::{Batch, Encoder, EncoderConfig, OUTPUT, POSITIONS, Probe, Sequence, WORDS, Weight, Weights, linear_names};
use crate::{Device, Error, Result};

/// The name that a saved model gives to this scheme, together with the rounding in `connote-kernels`.
pub(crate) const SCHEME: &str = "int8-smoothed-hadamard16-norm181";

/// Measures each linear layer's inputs on `sample`, and stores the gains and shifts that even them out.
pub(crate) fn add_smoothing(config: EncoderConfig, weights: &mut Weights, sample: &[Sequence]) -> Result<()> {
    let batch = Batch::new(&sample.iter().cloned().map(Sequence::read_everywhere).collect::<Vec<_>>());
    let encoder = Encoder::new(config, weights, &Device::default())?;
    add_smoothing_by(weights, |probe| encoder.probed(&batch, probe).map(drop)).map(drop)
}

/// The same for whatever linear layers `run` shows to its probe. Gives their names.
pub(crate) fn add_smoothing_by(weights: &mut Weights, run: impl FnOnce(Probe) -> Result<()>) -> Result<Vec<String>> {
    let seen = RefCell::new(BTreeMap::<String, Vec<Tensor>>::new());
    run(&|name, inputs| {
        seen.borrow_mut().entry(name.to_owned()).or_default().push(inputs.clone());
        Ok(())
    })?;
    let store = |(name, inputs): (String, Vec<Tensor>)| {
        weights.insert(format!("{name}.smoothing"), smoothing(&Tensor::cat(&inputs, 0)?)?);
        Ok(name)
    };
    seen.into_inner().into_iter().map(store).collect()
}

/// `[2, channels]`: gains, then shifts.
fn smoothing(inputs: &Tensor) -> Result<Tensor> {
    let (centres, spreads): (Vec<f32>, Vec<f32>) = (inputs.t()?.contiguous()?.to_vec2::<f32>()?.into_par_iter())
        .map(|mut channel| {
            // The median, since a channel can be huge on a few tokens and quiet on the rest.
            let centre = median(&mut channel);
            (centre, channel.iter().map(|value| (value - centre).powi(2)).sum::<f32>().sqrt())
        })
        .unzip();
    // No channel is enlarged: one that is quiet in a small sample may not be quiet elsewhere.
    let typical = median(&mut spreads.clone()).max(1e-6);
    // The square root shares a channel's excess equally between the inputs and the weights.
    let gains: Vec<f32> = spreads.iter().map(|spread| (typical / spread.max(typical)).sqrt()).collect();
    let shifts = gains.iter().zip(centres).map(|(gain, centre)| -gain * centre).collect();
    Ok(Tensor::new(vec![gains, shifts], inputs.device())?)
}

fn median(values: &mut [f32]) -> f32 {
    *values.select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// Rounds the word table and every layer's linear maps, which must have their smoothing already.
pub(crate) fn quantize(config: EncoderConfig, weights: &mut Weights) -> Result<()> {
    round_words(weights)?;
    (0..config.layers).flat_map(linear_names).try_for_each(|name| quantize_linear(weights, &name))
}

pub(crate) fn quantize_linear(weights: &mut Weights, name: &str) -> Result<()> {
    let (weight, bias) = (weights.float(&format!("{name}.weight"))?, weights.float(&format!("{name}.bias"))?);
    let smoothing = weights.float(&format!("{name}.smoothing"))?;
    let (gains, shifts) = (smoothing.get(0)?, smoothing.get(1)?);
    // What centring takes out of the inputs goes back in through the bias, unrounded.
    let centres = (shifts / &gains)?.neg()?.unsqueeze(0)?;
    weights.insert(format!("{name}.bias"), linear(&centres, &weight, &bias)?.squeeze(0)?);
    weights.insert(format!("{name}.weight"), Int8Rows::from_weights(&weight, Some(&gains))?);
    Ok(())
}

/// Undoes [`quantize`] for the linear maps, as nearly as can be.
pub(crate) fn unround(config: EncoderConfig, weights: &mut Weights) -> Result<()> {
    (0..config.layers).flat_map(linear_names).try_for_each(|name| unround_linear(weights, &name))
}

fn unround_linear(weights: &mut Weights, name: &str) -> Result<()> {
    let Weight::Int8(rounded) = weights.get(&format!("{name}.weight"))? else { return Ok(()) };
    let smoothing = weights.float(&format!("{name}.smoothing"))?;
    let (gains, shifts) = (smoothing.get(0)?, smoothing.get(1)?);
    let (weight, bias) = (rounded.to_weights(&gains)?, weights.float(&format!("{name}.bias"))?);
    weights.insert(format!("{name}.bias"), linear(&(shifts / gains)?.unsqueeze(0)?, &weight, &bias)?.squeeze(0)?);
    weights.insert(format!("{name}.weight"), weight);
    Ok(())
}

/// A transformer's weights as `device` runs them: on a GPU, unrounded and in half precision.
///
/// Those that are being trained stay on the CPU with the optimiser, and are sent with each pass.
pub(crate) fn placed<'a>(weights: &'a Weights, device: &Device) -> Result<Cow<'a, Weights>> {
    if !device.is_gpu() {
        return Ok(Cow::Borrowed(weights));
    }
    let mut placed = weights.clone();
    let put = |placed: &mut Weights, name: &str| {
        let weight = match placed.float(name)? {
            weight if weight.is_variable() => weight,
            // A token's score may be near -100, where bf16 has steps of a half.
            weight if name.starts_with(OUTPUT) => device.put_as(&weight, DType::F32)?,
            weight => device.put(&weight)?,
        };
        placed.insert(name, weight);
        Ok::<_, Error>(())
    };
    if let Weight::Int8(table) = weights.get(WORDS)? {
        placed.insert(WORDS, table.gather(&Vec::from_iter(0..table.dims().0 as u32))?);
    }
    let is_body =
        |name: &&String| ["embeddings.", "layers.", "transform.", OUTPUT].iter().any(|it| name.starts_with(it));
    for name in weights.0.keys().filter(is_body) {
        if let Some(layer) = name.strip_suffix(".weight") {
            unround_linear(&mut placed, layer)?;
            put(&mut placed, name)?;
            put(&mut placed, &format!("{layer}.bias"))?;
        } else if name == WORDS || name == POSITIONS || name.ends_with("norm") {
            put(&mut placed, name)?;
        }
    }
    Ok(Cow::Owned(placed))
}

pub(crate) fn round_words(weights: &mut Weights) -> Result<()> {
    if let Weight::Float(words) = weights.get(WORDS)? {
        weights.insert(WORDS, Int8Rows::from_table(words)?);
    }
    Ok(())
}

/// Stores the int8 transposes that take gradients back through the layers `names`. Call it before [`quantize`].
pub(crate) fn add_transposed(weights: &mut Weights, names: &[String]) -> Result<()> {
    let transposed = |name: &String| {
        let transposed = weights.float(&format!("{name}.weight"))?.t()?.contiguous()?;
        Ok((format!("{name}.transposed"), Int8Rows::from_weights(&transposed, None)?.into()))
    };
    let all: Vec<_> = names.par_iter().map(transposed).collect::<Result<_>>()?;
    weights.0.extend(all);
    Ok(())
}
