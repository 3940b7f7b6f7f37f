//! Attention for generating text, where each query has keys of its own that are kept from step to step.

use candle_core::{Result, Tensor, bail};
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::autodiff::{tensor, values};
use crate::small_product::{add_scaled, sum_of};

/// What one query attends to.
#[derive(Clone, Copy)]
pub struct Remembered<'a> {
    /// `[tokens, 2 * width]`, keys first.
    pub key_value: &'a [f32],
    /// `[tokens, heads]` or longer, added to the scores. It may be empty.
    pub bias: &'a [f32],
}

/// `softmax(q Kᵀ + bias) V` for each row of `query` and each head. The scores are not scaled. It cannot be trained.
pub fn cached_attention(query: &Tensor, remembered: &[Remembered], heads: usize) -> Result<Tensor> {
    let (rows, width) = query.dims2()?;
    let fits = |Remembered { key_value, bias }: &Remembered| {
        let tokens = key_value.len() / (2 * width);
        tokens > 0 && tokens * 2 * width == key_value.len() && (bias.is_empty() || bias.len() >= tokens * heads)
    };
    if query.track_op() || heads == 0 || width % heads != 0 || rows != remembered.len() || !remembered.iter().all(fits)
    {
        bail!("cached attention needs keys and heads that fit queries of {:?}, and no gradient", query.dims());
    }
    let (query, mut out) = (values(query)?, vec![0.0; rows * width]);
    for ((out, query), remembered) in out.chunks_mut(width).zip(query.chunks(width)).zip(remembered) {
        attend(out, query, *remembered, heads);
    }
    tensor(out, (rows, width))
}

vectorized! {
    fn attend(isa, out: &mut [f32], query: &[f32], remembered: Remembered, heads: usize) {
        let (width, head_width) = (query.len(), query.len() / heads);
        let tokens = remembered.key_value.chunks_exact(2 * width);
        let (count, mut weights) = (tokens.len(), vec![0.0; heads * tokens.len()]);
        for (token, key_value) in tokens.clone().enumerate() {
            for (head, (query, key)) in query.chunks_exact(head_width).zip(key_value.chunks_exact(head_width)).enumerate() {
                let bias = remembered.bias.get(token * heads + head).unwrap_or(&0.0);
                weights[head * count + token] = sum_of(query, key, |query, key| query * key) + bias;
            }
        }
        for head in weights.chunks_exact_mut(count) {
            Softmax::new_mut(head).eval(isa);
        }
        for (token, key_value) in tokens.enumerate() {
            for (head, out) in out.chunks_exact_mut(head_width).enumerate() {
                add_scaled(out, weights[head * count + token], &key_value[width + head * head_width..]);
            }
        }
    }
}
