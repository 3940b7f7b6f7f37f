//! Fused CPU operations on candle tensors, each with its own backward pass.
//!
//! Activations are `[tokens, width]` matrices of `f32` with no padding. On the int8 path a row's result depends on
//! that row (in attention, its text) alone, bit for bit. That matters because a last-digit difference would be
//! magnified by the next rounding to int8.
//!
//! Those that a transformer needs also take tensors on a GPU, which they hand to `plain`.

#[macro_use]
mod isa;

mod activation;
mod adamw;
mod attention;
mod autodiff;
mod cached_attention;
mod convolution;
mod dropout;
mod gelu;
mod int8;
mod likelihood;
mod linear;
mod low_rank;
mod lstm;
mod mapped;
mod negative_sampling;
mod norm;
mod plain;
mod pooling;
mod rotary;
mod small_product;
mod texts;

pub use activation::Activation;
pub use adamw::{AdamW, AdamWSettings, Moments};
pub use attention::{Span, Spans, attention};
pub use cached_attention::{Remembered, cached_attention};
pub use convolution::convolve_max;
pub use dropout::dropout;
pub use gelu::gelu;
pub use int8::{Int8Linear, Int8Rows, peak_ops_per_second};
pub use isa::InstructionSet;
pub use likelihood::log_likelihood;
pub use linear::linear;
pub use low_rank::Adapter;
pub use lstm::bilstm;
pub use mapped::mapped;
pub use negative_sampling::{Example, NegativeSampling, SharedRows};
pub use norm::{add_norm, norm};
pub use pooling::attention_pool;
pub use rotary::Rotary;

/// Rows given to a thread at a time: enough to reuse the weights, few enough to stay in the L2 cache.
const CHUNK_ROWS: usize = 48;
