//! Rounds a row to int8 so that its products can be summed in 16 bits without overflow.
//!
//! Without VNNI, x86 multiplies bytes at twice the rate if the sums stay in 16-bit lanes. A lane collects the 64
//! products of one *group*: within each block of 128 columns, either the first two of every four or the last two.
//! Both weights and activations are scaled so that no group's Euclidean norm passes 181. By Cauchy-Schwarz a lane then
//! ends within 181² = 32,761, so the sum is exact, and every CPU computes the same integers.

use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, Simd};

/// Rows are padded with zeros to a multiple of this.
pub(super) const BLOCK: usize = 128;
/// The byte that stands for zero in a rounded row.
pub(super) const ZERO: u8 = 128;
/// 181, less the most that rounding can add to the norm of 64 values.
const GROUP_NORM: f32 = 177.0;

/// What a row is rounded for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Never multiplied, so free to use the whole range.
    Table,
    Activation,
    /// Neighbours must also sum to at most 128, since their products with unsigned bytes are added with saturation.
    Weight,
}

/// Channels that `mix` blends into each other.
pub(super) const MIXED: usize = 16;

/// Blends each set of 16 evenly spaced channels by a Hadamard transform, so that one large value is spread thinly and
/// does not set the step for its whole row. Mixing both sides of a dot product multiplies it by exactly `MIXED`.
#[inline(always)]
pub(super) fn mix(row: &mut [f32]) {
    let spacing = row.len() / MIXED;
    let (whole, rest) = row.split_at_mut(spacing * MIXED);
    rest.iter_mut().for_each(|value| *value *= (MIXED as f32).sqrt());
    if spacing > 0 {
        mix_quarters(whole);
        for quarter in whole.chunks_exact_mut(4 * spacing) {
            mix_quarters(quarter);
        }
    }
}

#[inline(always)]
fn mix_quarters(values: &mut [f32]) {
    let quarter = values.len() / 4;
    let (front, back) = values.split_at_mut(2 * quarter);
    let ((a, b), (c, d)) = (front.split_at_mut(quarter), back.split_at_mut(quarter));
    for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
        let (sums, differences) = ((*a + *b, *c + *d), (*a - *b, *c - *d));
        (*a, *b) = (sums.0 + sums.1, differences.0 + differences.1);
        (*c, *d) = (sums.0 - sums.1, differences.0 - differences.1);
    }
}

/// Writes `row / step + ZERO` to `out` and returns the step. Both are a whole number of blocks long.
#[inline(always)]
pub(super) fn round_row<I: Isa>(isa: I, row: &[f32], out: &mut [u8], role: Role) -> f32 {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    let (mut largest, mut largest_group) = ([ops.zero(); 4], 0.0f32);
    for block in row.as_chunks::<BLOCK>().0 {
        let mut squares = [ops.zero(); 4];
        for vectors in block.chunks_exact(4 * lanes) {
            for (at, x) in ops.load_many::<4>(vectors).into_iter().enumerate() {
                squares[at] = ops.mul_add(x, x, squares[at]);
                largest[at] = ops.max(largest[at], ops.abs(x));
            }
        }
        let squares = ops.add(ops.add(squares[0], squares[1]), ops.add(squares[2], squares[3])).to_array();
        let mut groups = [0.0; 2];
        for four in squares.as_ref().as_chunks::<4>().0 {
            groups = [groups[0] + (four[0] + four[1]), groups[1] + (four[2] + four[3])];
        }
        largest_group = largest_group.max(groups[0].max(groups[1]));
    }
    let largest = ops.max(ops.max(largest[0], largest[1]), ops.max(largest[2], largest[3]));
    let mut largest = largest.to_array().into_iter().fold(0.0, f32::max);
    if role == Role::Weight {
        // The bits of non-negative floats sort as the floats do, and an integer maximum vectorises.
        let pairs = row.as_chunks::<2>().0.iter().map(|[a, b]| (a + b).abs().to_bits());
        largest = f32::from_bits(pairs.fold(largest.to_bits(), u32::max));
    }
    let group_step = if role == Role::Table { 0.0 } else { largest_group.sqrt() / GROUP_NORM };
    // Squares of anything smaller underflow, which would hide a group's true norm.
    let step = (largest / 127.0).max(group_step).max(1e-18);

    let (scale, zero) = (ops.splat(1.0 / step), isa.i16().splat(ZERO.into()));
    for (vectors, out) in row.chunks_exact(4 * lanes).zip(out.chunks_exact_mut(4 * lanes)) {
        let mut whole = [isa.i32().zero(); 4];
        for (whole, x) in whole.iter_mut().zip(ops.load_many::<4>(vectors)) {
            *whole = ops.to_int_round(ops.mul(x, scale));
        }
        let low = isa.i16().add(isa.i32().narrow_saturate(whole[0], whole[1]), zero);
        let high = isa.i16().add(isa.i32().narrow_saturate(whole[2], whole[3]), zero);
        isa.u8().store(isa.i16().narrow_saturate(low, high), out);
    }
    step
}
