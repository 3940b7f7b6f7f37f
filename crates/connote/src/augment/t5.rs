//! flan-T5 (Chung et al. 2022), with greedy decoding.
//!
//! Texts are decoded side by side, a row each. When one ends another takes its place, so the weights are never read
//! for a nearly empty batch until the last.

use candle_core::Tensor;
use connote_kernels::{Activation, Remembered, cached_attention, norm};

use super::t5_weights::Config;
use crate::Result;
use crate::encoder::{Linear, Probe, Then, WORDS, Weight, Weights};

/// In a request, and in its answer.
pub(super) const MOST_TOKENS: usize = 512;
/// Texts decoded at once. Each holds some megabytes of keys and values.
const ROWS: usize = 48;
/// Texts encoded at once.
const INTAKE: usize = 6;

pub(super) struct Request {
    pub ids: Vec<u32>,
    /// The most tokens to answer with.
    pub most: usize,
}

pub(super) struct T5 {
    config: Config,
    words: Weight,
    encoder: Stack,
    decoder: Stack,
    output: Linear,
}

struct Stack {
    layers: Vec<Layer>,
    norm: Tensor,
    /// `[2 * MOST_TOKENS, heads]`: the bias for a key at each offset from its query, from `-MOST_TOKENS` on.
    bias: Vec<f32>,
}

struct Layer {
    attention: (Block, Linear),
    /// The decoder's attention to the encoder.
    cross: Option<(Block, Linear)>,
    feed_forward: Block,
}

/// `x + output(f(input(norm(x))))`. An attention block comes with the map to its keys and values.
struct Block {
    norm: Tensor,
    input: Linear,
    output: Linear,
    epsilon: f32,
}

/// A text that is being decoded.
struct Row {
    request: usize,
    /// For each layer, the keys and values of the answer so far, and of the request.
    own: Vec<Vec<f32>>,
    cross: Vec<Vec<f32>>,
}

impl T5 {
    pub fn new(config: Config, weights: &Weights) -> Result<Self> {
        Ok(Self {
            config,
            words: weights.get(WORDS)?.clone(),
            encoder: Stack::new(config, weights, "encoder", config.num_layers)?,
            decoder: Stack::new(config, weights, "decoder", config.num_decoder_layers)?,
            output: Linear::new(weights, "output")?,
        })
    }

    /// Each request's answer, without its end token.
    pub fn generate(&self, requests: &[Request], probe: Probe) -> Result<Vec<Vec<u32>>> {
        let (mut answers, mut rows, mut taken) = (vec![Vec::new(); requests.len()], Vec::new(), 0);
        while taken < requests.len() || !rows.is_empty() {
            while taken < requests.len() && rows.len() + INTAKE <= ROWS {
                let intake = &requests[taken..requests.len().min(taken + INTAKE)];
                rows.extend(self.encode(intake, taken, probe)?);
                taken += intake.len();
            }
            let mut tokens = self.step(&mut rows, &answers, probe)?.into_iter();
            rows.retain(|&Row { request, .. }| {
                let token = tokens.next().filter(|&token| token != self.config.eos_token_id);
                answers[request].extend(token);
                token.is_some() && answers[request].len() < requests[request].most
            });
        }
        Ok(answers)
    }

    /// `first` is the number of the first request.
    fn encode(&self, requests: &[Request], first: usize, probe: Probe) -> Result<Vec<Row>> {
        let heads = self.config.num_heads;
        let mut x = self.words.rows(&requests.iter().flat_map(|request| request.ids.clone()).collect::<Vec<_>>())?;
        let by_text = |key_value: Tensor| -> Result<Vec<Vec<f32>>> {
            let mut rows = key_value.to_vec2::<f32>()?.into_iter();
            Ok(requests
                .iter()
                .map(|request| rows.by_ref().take(request.ids.len()).collect::<Vec<_>>().concat())
                .collect())
        };
        for Layer { attention: (attention, key_value), feed_forward, .. } in &self.encoder.layers {
            x = attention.apply(&x, probe, |normed, query| {
                let texts = by_text(key_value.probed(normed, Then::Nothing, probe)?)?;
                let each = requests.iter().zip(&texts).flat_map(|(request, key_value)| {
                    (0..request.ids.len()).map(|at| Remembered { key_value, bias: self.encoder.bias(at, heads) })
                });
                Ok(cached_attention(query, &each.collect::<Vec<_>>(), heads)?)
            })?;
            x = feed_forward.feed_forward(&x, probe)?;
        }
        let x = norm(&x, &self.encoder.norm, self.config.layer_norm_epsilon)?;

        let row = |request| Row { request, own: vec![Vec::new(); self.decoder.layers.len()], cross: Vec::new() };
        let mut rows: Vec<Row> = (first..first + requests.len()).map(row).collect();
        for (_, key_value) in self.decoder.layers.iter().flat_map(|layer| &layer.cross) {
            let texts = by_text(key_value.probed(&x, Then::Nothing, probe)?)?;
            rows.iter_mut().zip(texts).for_each(|(row, key_value)| row.cross.push(key_value));
        }
        Ok(rows)
    }

    /// The likeliest next token for each row.
    fn step(&self, rows: &mut [Row], answers: &[Vec<u32>], probe: Probe) -> Result<Vec<u32>> {
        let (heads, start) = (self.config.num_heads, self.config.decoder_start_token_id);
        let mut x = self
            .words
            .rows(&rows.iter().map(|row| *answers[row.request].last().unwrap_or(&start)).collect::<Vec<_>>())?;
        for (index, Layer { attention: (attention, key_value), cross, feed_forward }) in
            self.decoder.layers.iter().enumerate()
        {
            x = attention.apply(&x, probe, |normed, query| {
                let new = key_value.probed(normed, Then::Nothing, probe)?.to_vec2::<f32>()?;
                rows.iter_mut().zip(new).for_each(|(row, new)| row.own[index].extend(new));
                let bias = |row: &Row| self.decoder.bias(answers[row.request].len(), heads);
                let each = rows.iter().map(|row| Remembered { key_value: &row.own[index], bias: bias(row) });
                Ok(cached_attention(query, &each.collect::<Vec<_>>(), heads)?)
            })?;
            if let Some((cross, _)) = cross {
                let each: Vec<_> =
                    rows.iter().map(|row| Remembered { key_value: &row.cross[index], bias: &[] }).collect();
                x = cross.apply(&x, probe, |_, query| Ok(cached_attention(query, &each, heads)?))?;
            }
            x = feed_forward.feed_forward(&x, probe)?;
        }
        let x = norm(&x, &self.decoder.norm, self.config.layer_norm_epsilon)?;
        Ok(self.output.probed(&x, Then::Nothing, probe)?.argmax(1)?.to_vec1()?)
    }
}

impl Stack {
    fn new(config: Config, weights: &Weights, name: &str, layers: usize) -> Result<Self> {
        let block = |name: &str| -> Result<Block> {
            let [input, output] = ["input", "output"].map(|part| Linear::new(weights, &format!("{name}.{part}")));
            let norm = weights.float(&format!("{name}.norm"))?;
            Ok(Block { norm, input: input?, output: output?, epsilon: config.layer_norm_epsilon })
        };
        let attention =
            |name: String| -> Result<_> { Ok((block(&name)?, Linear::new(weights, &format!("{name}.key_value"))?)) };
        let layer = |layer: usize| {
            Ok(Layer {
                attention: attention(format!("{name}.{layer}.attention"))?,
                cross: (name == "decoder").then(|| attention(format!("{name}.{layer}.cross"))).transpose()?,
                feed_forward: block(&format!("{name}.{layer}.feed_forward"))?,
            })
        };
        let table = weights.float(&format!("{name}.bias"))?.to_vec2::<f32>()?;
        let bias = (0..2 * MOST_TOKENS).flat_map(|at| {
            // The encoder gives half of its buckets to keys that come after the query.
            let buckets = if name == "encoder" { table.len() / 2 } else { table.len() };
            let after = if name == "encoder" && at > MOST_TOKENS { buckets } else { 0 };
            &table[after + bucket(at.abs_diff(MOST_TOKENS), buckets, config.relative_attention_max_distance)]
        });
        Ok(Self {
            layers: (0..layers).map(layer).collect::<Result<_>>()?,
            norm: weights.float(&format!("{name}.norm"))?,
            bias: bias.copied().collect(),
        })
    }

    /// For the keys from the first on, as the query at `position` sees them.
    fn bias(&self, position: usize, heads: usize) -> &[f32] {
        &self.bias[(MOST_TOKENS - position) * heads..]
    }
}

/// Half of the buckets are for exact distances, and the rest widen logarithmically up to `farthest`.
fn bucket(distance: usize, buckets: usize, farthest: usize) -> usize {
    let exact = buckets / 2;
    if distance < exact {
        return distance;
    }
    let share = (distance as f32 / exact as f32).ln() / (farthest as f32 / exact as f32).ln();
    (exact + (share * (buckets - exact) as f32) as usize).min(buckets - 1)
}

impl Block {
    /// `f` is given the normed `x`, and its product with `input`.
    fn apply(&self, x: &Tensor, probe: Probe, f: impl FnOnce(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let normed = norm(x, &self.norm, self.epsilon)?;
        let inner = f(&normed, &self.input.probed(&normed, Then::Nothing, probe)?)?;
        Ok((x + self.output.probed(&inner, Then::Nothing, probe)?)?)
    }

    fn feed_forward(&self, x: &Tensor, probe: Probe) -> Result<Tensor> {
        self.apply(x, probe, |_, wide| Ok(Activation::TANH_GELU.apply(wide, true)?))
    }
}
