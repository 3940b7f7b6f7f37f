//! The GELU activation, in its erf form.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use candle_core::{Result, Tensor};
use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_simd::functional::{simd_apply, simd_map};
use rten_simd::ops::{BitOps, NumOps};
use rten_vecmath::{Erf, Exp, Gelu};

use crate::autodiff::{record, values};
use crate::plain;

const CHUNK: usize = 1 << 14;

/// GELU as a step of its own. Where no gradient is needed, `Int8Linear` fuses it instead.
pub fn gelu(x: &Tensor) -> Result<Tensor> {
    if plain::is_needed(x) {
        return x.gelu_erf();
    }
    let mut out = values(x)?.to_vec();
    out.par_chunks_mut(CHUNK).for_each(gelu_in_place);
    record(out, x.shape(), [x, x, x], |[x, ..], d_out| {
        let mut d_x = values(x)?.to_vec();
        d_x.par_chunks_mut(CHUNK).zip(d_out.par_chunks(CHUNK)).for_each(|(d_x, d_out)| backward(d_x, d_out));
        Ok([Some(d_x), None, None])
    })
}

vectorized! {
    fn gelu_in_place(isa, x: &mut [f32]) {
        simd_apply::<_, _, _, 4>(isa.f32(), x, #[inline(always)] |x| Gelu {}.eval(isa, x));
    }
}

vectorized! {
    /// Within 2e-4 of GELU at under half the cost, for values that are about to be rounded to int8.
    pub(crate) fn rough_gelu_in_place(isa, x: &mut [f32]) {
        // The minimax fit of (Φ(x) - ½) / x in powers of x², highest first, that reaches Φ = 1 at the edge.
        const EDGE: f32 = 3.9;
        const FIT: [f32; 7] =
            [2.2794845e-8, -1.5968675e-6, 4.7880915e-5, -8.1297764e-4, 8.766174e-3, -6.455757e-2, 0.3978713];
        let ops = isa.f32();
        simd_apply::<_, _, _, 4>(ops, x, #[inline(always)] |x| {
            let floored = ops.max(x, ops.splat(-EDGE));
            let inside = ops.min(floored, ops.splat(EDGE));
            let (square, mut sum) = (ops.mul(inside, inside), ops.splat(FIT[0]));
            for &coefficient in &FIT[1..] {
                sum = ops.mul_add(sum, square, ops.splat(coefficient));
            }
            ops.mul(floored, ops.mul_add(sum, inside, ops.splat(0.5)))
        });
    }
}

vectorized! {
    /// Replaces `x` by `d_out * (Φ(x) + x φ(x))`.
    fn backward(isa, x: &mut [f32], d_out: &[f32]) {
        let ops = isa.f32();
        simd_map(ops, &mut *x, #[inline(always)] |x| {
            let half = ops.splat(0.5);
            let cumulative = ops.mul_add(Erf::apply(isa, ops.mul(x, ops.splat(FRAC_1_SQRT_2))), half, half);
            let bell = Exp::apply(isa, ops.mul(ops.mul(x, x), ops.splat(-0.5)));
            ops.mul_add(ops.mul(x, ops.splat(0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2)), bell, cumulative)
        });
        for (x, d_out) in x.iter_mut().zip(d_out) {
            *x *= d_out;
        }
    }
}
