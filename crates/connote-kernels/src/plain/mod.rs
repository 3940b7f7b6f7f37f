//! A transformer's operations in candle's own, for tensors that the fused kernels cannot take: those on a GPU.
//!
//! `x` is in half precision. Weights are brought to its device and type, and sums along a row are taken in `f32`.

mod attention;

use std::sync::OnceLock;

use candle_core::{D, DType, Result, Tensor};

pub(crate) use attention::{Padded, attention};

pub(crate) fn is_needed(x: &Tensor) -> bool {
    !x.device().is_cpu() || x.dtype() != DType::F32
}

/// It costs nothing for a weight that is there already. A trained one gets its gradient back in its own form.
pub(crate) fn like(weight: &Tensor, x: &Tensor) -> Result<Tensor> {
    weight.to_device(x.device())?.to_dtype(x.dtype())
}

/// For what every layer of one pass needs on the device.
pub(crate) fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

pub(crate) fn linear(x: &Tensor, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
    x.matmul(&like(weight, x)?.t()?)?.broadcast_add(&like(bias, x)?)
}

pub(crate) fn norm(x: &Tensor, affine: &Tensor, epsilon: f32) -> Result<Tensor> {
    let (mut wide, has_biases) = (x.to_dtype(DType::F32)?, affine.dim(0)? > 1);
    let affine = like(affine, &wide)?;
    if has_biases {
        wide = wide.broadcast_sub(&wide.mean_keepdim(1)?)?;
    }
    let deviation = (wide.sqr()?.mean_keepdim(1)? + f64::from(epsilon))?.sqrt()?;
    let scaled = wide.broadcast_div(&deviation)?.broadcast_mul(&affine.get(0)?)?;
    if has_biases { scaled.broadcast_add(&affine.get(1)?)? } else { scaled }.to_dtype(x.dtype())
}

/// `turns` is `[rows, 1, 2, half a head]`: cosines and sines.
pub(crate) fn rotary(x: &Tensor, turns: &Tensor, width: usize) -> Result<Tensor> {
    let (rows, columns) = x.dims2()?;
    let heads = x.narrow(1, 0, width)?.reshape((rows, (), 2, turns.dim(3)?))?;
    let [a, b] = [0, 1].map(|half| heads.narrow(2, half, 1));
    let [cos, sin] = [0, 1].map(|half| turns.narrow(2, half, 1));
    let (a, b, cos, sin) = (a?, b?, cos?, sin?);
    let halves = [a.broadcast_mul(&cos)? - b.broadcast_mul(&sin)?, b.broadcast_mul(&cos)? + a.broadcast_mul(&sin)?];
    let turned = Tensor::cat(&halves.into_iter().collect::<Result<Vec<_>>>()?, 2)?.reshape((rows, width))?;
    if width == columns {
        return Ok(turned);
    }
    Tensor::cat(&[turned, x.narrow(1, width, columns - width)?.contiguous()?], 1)
}

/// In `f32`. `places` are in the flattened scores.
pub(crate) fn log_likelihood(scores: &Tensor, places: impl Iterator<Item = u32>) -> Result<Tensor> {
    let shifted = less_the_largest(&scores.to_dtype(DType::F32)?)?;
    let all = shifted.broadcast_sub(&shifted.exp()?.sum_keepdim(1)?.log()?)?;
    all.flatten_all()?.index_select(&Tensor::from_iter(places, scores.device())?, 0)
}

/// So that no exponential overflows.
fn less_the_largest(scores: &Tensor) -> Result<Tensor> {
    scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)
}
