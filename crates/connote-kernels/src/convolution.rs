//! Convolutions of several widths along each text, with max-pooling.
//!
//! Only the place where a filter peaks has a gradient, so the backward pass reads a few rows for each text and not all.

use std::ops::Range;

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;

use crate::autodiff::{expect_shape, record, values};
use crate::linear::{matrix, multiply};
use crate::small_product::add_scaled;
use crate::texts::text_rows;

/// `[texts, widths * filters]`: each filter's largest response, for the widths from 1 on. A filter that starts near a
/// text's end reads zeros after it.
///
/// `bias` is `[widths, filters]`. `weight` is `[taps * filters, inputs]`: by width, then by tap, then by filter.
pub fn convolve_max(x: &Tensor, weight: &Tensor, bias: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    let ((tokens, inputs), (widths, filters)) = (x.dims2()?, bias.dims2()?);
    let (shape, texts) = (Shape { widths, filters, inputs }, text_rows(lengths, tokens)?);
    expect_shape(weight, &[shape.first_row(widths), inputs])?;
    if widths * filters == 0 {
        bail!("a convolution needs a filter");
    }
    let taps = multiply(matrix(&values(x)?, inputs), matrix(&values(weight)?, inputs).transposed(), None)?;
    let bias_values = &*values(bias)?;
    let (out, peaks): (Vec<_>, Vec<_>) =
        texts.par_iter().map(|text| pool(&taps, bias_values, text.clone(), shape)).unzip();

    record(out.concat(), (texts.len(), widths * filters), [x, weight, bias], move |[x, weight, _], d_out| {
        let (x, weight) = (&*values(x)?, &*values(weight)?);
        let (mut d_x, mut d_weight, mut d_bias) =
            (vec![0.0; x.len()], vec![0.0; weight.len()], vec![0.0; widths * filters]);
        let found = Peaks { texts: &texts, peaks: &peaks, d_out, shape };
        rayon::join(|| spread(&mut d_x, weight, found, false), || spread(&mut d_weight, x, found, true));
        d_out.chunks_exact(widths * filters).for_each(|d_out| add_scaled(&mut d_bias, 1.0, d_out));
        Ok([Some(d_x), Some(d_weight), Some(d_bias)])
    })
}

#[derive(Clone, Copy)]
struct Shape {
    widths: usize,
    filters: usize,
    inputs: usize,
}

impl Shape {
    /// In the weights, of the filters that come after `narrower` widths.
    fn first_row(self, narrower: usize) -> usize {
        narrower * (narrower + 1) / 2 * self.filters
    }
}

#[derive(Clone, Copy)]
struct Peaks<'a> {
    texts: &'a [Range<usize>],
    /// By text and then by filter, the token where its peak starts.
    peaks: &'a [Vec<u32>],
    d_out: &'a [f32],
    shape: Shape,
}

vectorized! {
    /// `taps` has each token's product with every row of the weights.
    fn pool(_isa, taps: &[f32], bias: &[f32], text: Range<usize>, shape: Shape) -> (Vec<f32>, Vec<u32>) {
        let (Shape { widths, filters, .. }, stride) = (shape, shape.first_row(shape.widths));
        let (mut best, mut peaks, mut sums) = (vec![f32::MIN; bias.len()], vec![text.start as u32; bias.len()], vec![0.0; filters]);
        for width in 0..widths {
            let own = width * filters..(width + 1) * filters;
            for start in text.clone() {
                sums.copy_from_slice(&bias[own.clone()]);
                for (tap, token) in (start..text.end).take(width + 1).enumerate() {
                    add_scaled(&mut sums, 1.0, &taps[token * stride + shape.first_row(width) + tap * filters..]);
                }
                for ((best, peak), &sum) in best[own.clone()].iter_mut().zip(&mut peaks[own.clone()]).zip(&sums) {
                    (*best, *peak) = if sum > *best { (sum, start as u32) } else { (*best, *peak) };
                }
            }
        }
        (best, peaks)
    }
}

vectorized! {
    /// Adds to the gradient of the weights from the inputs, or to that of the inputs from the weights.
    fn spread(_isa, to: &mut [f32], from: &[f32], found: Peaks, to_weights: bool) {
        let Shape { widths, filters, inputs } = found.shape;
        for output in 0..widths * filters {
            let (width, filter) = (output / filters, output % filters);
            for ((text, peaks), d_out) in found.texts.iter().zip(found.peaks).zip(found.d_out.chunks_exact(widths * filters)) {
                // ReLU and dropout leave most of these at zero.
                let taps = if d_out[output] == 0.0 { 0 } else { width + 1 };
                for (tap, token) in (peaks[output] as usize..text.end).take(taps).enumerate() {
                    let row = found.shape.first_row(width) + tap * filters + filter;
                    let (to_row, from_row) = if to_weights { (row, token) } else { (token, row) };
                    add_scaled(&mut to[to_row * inputs..][..inputs], d_out[output], &from[from_row * inputs..]);
                }
            }
        }
    }
}
