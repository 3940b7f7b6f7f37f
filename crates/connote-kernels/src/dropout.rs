//! Dropout with a seed. candle's own CPU generator takes none.

use candle_core::{Result, Tensor};

use crate::autodiff::{record, values};

/// Zeroes each value with probability `rate`, and scales the rest up to keep the mean. A seed gives one pattern.
pub fn dropout(x: &Tensor, rate: f32, seed: u64) -> Result<Tensor> {
    record(masked(&values(x)?, rate, seed), x.shape(), [x, x, x], move |_, d_out| {
        Ok([Some(masked(d_out, rate, seed)), None, None])
    })
}

vectorized! {
    /// A hash of its place decides each value's fate, so the pattern need not be kept for the backward pass.
    fn masked(_isa, x: &[f32], rate: f32, seed: u64) -> Vec<f32> {
        let (least, scale) = ((rate * u32::MAX as f32) as u32, 1.0 / (1.0 - rate));
        let stir = |bits: u32| (bits ^ bits >> 16).wrapping_mul(0x9e37_79b1);
        let mut out = x.to_vec();
        for (at, value) in out.iter_mut().enumerate() {
            let bits = stir(stir(stir(at as u32 ^ seed as u32)) ^ (seed >> 32) as u32);
            *value *= if bits >= least { scale } else { 0.0 };
        }
        out
    }
}
