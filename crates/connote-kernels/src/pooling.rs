//! Pooling: from a row for each token to a row for each text.

use std::ops::Range;

use candle_core::{Result, Tensor};
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::activation::tanh;
use crate::autodiff::{expect_shape, record, values};
use crate::small_product::{add_scaled, sum_of};
use crate::texts::text_rows;

/// Each text's `states`, `[tokens, width]`, weighted by `softmax(tanh(keys) · query)`. Also gives those weights.
pub fn attention_pool(keys: &Tensor, query: &Tensor, states: &Tensor, lengths: &[usize]) -> Result<(Tensor, Vec<f32>)> {
    let (tokens, width) = states.dims2()?;
    expect_shape(keys, &[tokens, query.dims1()?])?;
    let texts = text_rows(lengths, tokens)?;
    let mut pool = Attended { texts, width, keys: values(keys)?.to_vec(), weights: Vec::new() };
    let out = attend(&mut pool, &values(query)?, &values(states)?);
    let weights = pool.weights.clone();
    let out = record(out, (lengths.len(), width), [keys, query, states], move |[_, query, states], d_out| {
        Ok(attend_backward(&pool, &values(query)?, &values(states)?, d_out).map(Some))
    })?;
    Ok((out, weights))
}

struct Attended {
    texts: Vec<Range<usize>>,
    width: usize,
    /// After `attend`, their tanh.
    keys: Vec<f32>,
    weights: Vec<f32>,
}

vectorized! {
    fn attend(isa, pool: &mut Attended, query: &[f32], states: &[f32]) -> Vec<f32> {
        let Attended { texts, width, keys, weights } = pool;
        tanh(isa, keys);
        for key in keys.chunks_exact(query.len()) {
            weights.push(sum_of(key, query, |key, query| key * query));
        }
        let mut out = vec![0.0; texts.len() * *width];
        for (text, out) in texts.iter().zip(out.chunks_exact_mut(*width)) {
            Softmax::new_mut(&mut weights[text.clone()]).eval(isa);
            for token in text.clone() {
                add_scaled(out, weights[token], &states[token * *width..]);
            }
        }
        out
    }
}

vectorized! {
    fn attend_backward(_isa, pool: &Attended, query: &[f32], states: &[f32], d_out: &[f32]) -> [Vec<f32>; 3] {
        let Attended { texts, width, keys, weights } = pool;
        let (mut d_keys, mut d_query, mut d_states) = (keys.clone(), vec![0.0; query.len()], vec![0.0; states.len()]);
        let mut d_weights = vec![0.0; weights.len()];
        for (text, d_out) in texts.iter().zip(d_out.chunks_exact(*width)) {
            for token in text.clone() {
                let row = token * width..(token + 1) * width;
                d_weights[token] = sum_of(&states[row.clone()], d_out, |state, d_out| state * d_out);
                add_scaled(&mut d_states[row], weights[token], d_out);
            }
            let mean = sum_of(&d_weights[text.clone()], &weights[text.clone()], |d_weight, weight| d_weight * weight);
            for token in text.clone() {
                let (d_score, key) = (weights[token] * (d_weights[token] - mean), &mut d_keys[token * query.len()..]);
                add_scaled(&mut d_query, d_score, key);
                key.iter_mut().zip(query).for_each(|(key, query)| *key = d_score * query * (1.0 - *key * *key));
            }
        }
        [d_keys, d_query, d_states]
    }
}
