//! The log-softmax at chosen places, with no tensor of probabilities.

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Simd, SimdIterable, SimdOp, SimdUnaryOp};
use rten_vecmath::{Exp, MaxNum, Softmax};

use crate::autodiff::{record, values};
use crate::plain;

/// `log_softmax(scores)[row, column]` for each of `picks`.
pub fn log_likelihood(scores: &Tensor, picks: &[(usize, u32)]) -> Result<Tensor> {
    let (rows, width) = scores.dims2()?;
    if picks.iter().any(|&(row, column)| row >= rows || column as usize >= width) {
        bail!("a pick is outside a tensor of {:?}", scores.dims());
    }
    let places: Vec<(usize, usize)> = picks.iter().map(|&(row, column)| (row, row * width + column as usize)).collect();
    if plain::is_needed(scores) {
        return plain::log_likelihood(scores, places.iter().map(|&(_, at)| at as u32));
    }
    let out = {
        let all = &*values(scores)?;
        let totals: Vec<f32> = all.par_chunks(width).map(log_sum_exp).collect();
        places.iter().map(|&(row, at)| all[at] - totals[row]).collect()
    };
    record(out, picks.len(), [scores, scores, scores], move |[scores, ..], d_out| {
        let (mut d_scores, mut by_row) = (values(scores)?.to_vec(), vec![0.0; rows]);
        places.iter().zip(d_out).for_each(|(&(row, _), d_out)| by_row[row] -= d_out);
        d_scores.par_chunks_mut(width).zip(by_row).for_each(|(row, scale)| scaled_softmax(row, scale));
        places.iter().zip(d_out).for_each(|(&(_, at), d_out)| d_scores[at] += d_out);
        Ok([Some(d_scores), None, None])
    })
}

vectorized! {
    fn log_sum_exp(isa, row: &[f32]) -> f32 {
        // The library's `SumExpSub` is not inlined, so each of its instructions becomes a call.
        let (ops, largest) = (isa.f32(), MaxNum::new(row).eval(isa));
        let sums = row.simd_iter(ops).fold(
            ops.splat(0.0),
            #[inline(always)]
            |sums, x| ops.add(sums, Exp {}.eval(isa, ops.sub(x, ops.splat(largest)))),
        );
        largest + sums.to_array().into_iter().sum::<f32>().ln()
    }
}

vectorized! {
    fn scaled_softmax(isa, row: &mut [f32], scale: f32) {
        Softmax::new_mut(row).eval(isa);
        row.iter_mut().for_each(|value| *value *= scale);
    }
}
