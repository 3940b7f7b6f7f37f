//! The int8 product for AVX-512 VNNI. It reads the rounded rows in place, where a library would pack them on each call.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use bytemuck::{Pod, cast, cast_ref};

use super::panels::{Block, Panels, STEPS, TILE_ROWS};
use super::rounding::BLOCK;

/// Panels multiplied at once. With six rows their sums fill 24 of the 32 registers.
const TILE_PANELS: usize = 4;

/// The three instructions used, on vectors of sixteen 32-bit lanes. Tests supply them in plain code, so that the
/// loops are checked on CPUs without them too.
trait Instructions: Copy {
    type Vector: Pod;
    fn splat(self, four_bytes: i32) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds to each lane the four products of its unsigned and signed bytes.
    fn dot(self, sums: Self::Vector, unsigned: Self::Vector, signed: Self::Vector) -> Self::Vector;
}

/// Made only in `multiply`, so only where the CPU has VNNI.
#[derive(Clone, Copy)]
struct Vnni;

impl Instructions for Vnni {
    type Vector = __m512i;

    #[inline(always)]
    fn splat(self, four_bytes: i32) -> __m512i {
        // SAFETY: see `Vnni`.
        unsafe { _mm512_set1_epi32(four_bytes) }
    }

    #[inline(always)]
    fn add(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: see `Vnni`.
        unsafe { _mm512_add_epi32(a, b) }
    }

    #[inline(always)]
    fn dot(self, sums: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
        // SAFETY: see `Vnni`.
        unsafe { _mm512_dpbusd_epi32(sums, unsigned, signed) }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
pub(super) fn multiply(weights: &Panels, rows: &[[u8; BLOCK]], out: &mut [MaybeUninit<i32>]) {
    multiply_with(Vnni, weights, rows, out);
}

#[inline(always)]
fn multiply_with<I: Instructions>(ops: I, weights: &Panels, rows: &[[u8; BLOCK]], out: &mut [MaybeUninit<i32>]) {
    let (depth, last_panel) = (weights.depth, weights.count() - 1);
    for first in (0..=last_panel).step_by(TILE_PANELS) {
        // Past the end, the last panel and the last row are computed again and not stored.
        let panels: [&[Block]; TILE_PANELS] = std::array::from_fn(|at| weights.panel(last_panel.min(first + at)));
        let mut starts = [ops.splat(0); TILE_PANELS];
        for (start, panel) in starts.iter_mut().zip(panels) {
            for block in panel {
                *start = ops.add(*start, cast(block.start));
            }
        }
        for (rows, out) in rows.chunks(TILE_ROWS * depth).zip(out.chunks_mut(TILE_ROWS * weights.outputs)) {
            let rows = std::array::from_fn(|row| &rows[(row * depth).min(rows.len() - depth)..][..depth]);
            let sums = tile(ops, rows, panels, starts);
            for (out, sums) in out.chunks_mut(weights.outputs).zip(&sums) {
                for (panel, sums) in (first..=last_panel).zip(sums) {
                    weights.store(panel, cast_ref(sums), out);
                }
            }
        }
    }
}

#[inline(always)]
fn tile<I: Instructions>(
    ops: I,
    rows: [&[[u8; BLOCK]]; TILE_ROWS],
    panels: [&[Block]; TILE_PANELS],
    starts: [I::Vector; TILE_PANELS],
) -> [[I::Vector; TILE_PANELS]; TILE_ROWS] {
    let (mut sums, mut weights) = ([starts; TILE_ROWS], starts);
    for at in 0..panels[0].len() {
        for step in 0..STEPS {
            for (weights, panel) in weights.iter_mut().zip(&panels) {
                *weights = cast(panel[at].steps[step]);
            }
            for (sums, row) in sums.iter_mut().zip(&rows) {
                let four = ops.splat(i32::from_ne_bytes(row[at].as_chunks().0[step]));
                for (sum, weights) in sums.iter_mut().zip(&weights) {
                    *sum = ops.dot(*sum, four, *weights);
                }
            }
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Int8Rows;
    use crate::int8::panels::Kernel;

    #[derive(Clone, Copy)]
    struct Plain;

    impl Instructions for Plain {
        type Vector = [i32; 16];

        fn splat(self, four_bytes: i32) -> [i32; 16] {
            [four_bytes; 16]
        }

        fn add(self, a: [i32; 16], b: [i32; 16]) -> [i32; 16] {
            std::array::from_fn(|lane| a[lane] + b[lane])
        }

        fn dot(self, sums: [i32; 16], unsigned: [i32; 16], signed: [i32; 16]) -> [i32; 16] {
            let products = |lane: usize| unsigned[lane].to_ne_bytes().into_iter().zip(signed[lane].to_ne_bytes());
            self.add(
                sums,
                std::array::from_fn(|lane| products(lane).map(|(a, b)| i32::from(a) * i32::from(b as i8)).sum()),
            )
        }
    }

    #[test]
    fn the_loops_give_the_exact_product_on_odd_shapes() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (rows, inputs, outputs) in [(1, 1, 1), (5, 128, 64), (6, 129, 17), (13, 300, 149)] {
            let padded = usize::next_multiple_of(inputs, BLOCK);
            let weights: Vec<i8> = (0..outputs * inputs).map(|_| random.random()).collect();
            let bytes: Vec<u8> = (0..rows * padded).map(|_| random.random()).collect();
            let panels = Panels::new(
                &Int8Rows::new(bytemuck::cast_vec::<i8, u8>(weights.clone()).into(), vec![1.0; outputs]).unwrap(),
                Kernel::Vnni,
            );
            let mut out = vec![MaybeUninit::new(i32::MIN); rows * outputs];
            multiply_with(Plain, &panels, bytes.as_chunks().0, &mut out);
            for (at, found) in out.into_iter().enumerate() {
                let pairs = bytes[at / outputs * padded..].iter().zip(&weights[at % outputs * inputs..][..inputs]);
                // SAFETY: every entry started as a number.
                let found = unsafe { found.assume_init() };
                assert_eq!(found, pairs.map(|(&a, &b)| (i32::from(a) - 128) * i32::from(b)).sum::<i32>());
            }
        }
    }
}
