//! The int8 product for x86 without VNNI.
//!
//! Library kernels widen every product to 32 bits, which takes a second multiply. This one sums a whole block in
//! 16-bit lanes, which `rounding` makes exact, and widens once.

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use super::panels::{Block, Panels, TILE_ROWS};
use super::rounding::BLOCK;

#[target_feature(enable = "avx2")]
pub(super) fn multiply(weights: &Panels, rows: &[[u8; BLOCK]], out: &mut [MaybeUninit<i32>]) {
    for index in 0..weights.count() {
        let panel = weights.panel(index);
        for (rows, out) in rows.chunks(TILE_ROWS * weights.depth).zip(out.chunks_mut(TILE_ROWS * weights.outputs)) {
            let mut sums = [[_mm256_setzero_si256(); 2]; TILE_ROWS];
            match rows.len() / weights.depth {
                1 => tile::<1>(rows, panel, &mut sums),
                2 => tile::<2>(rows, panel, &mut sums),
                3 => tile::<3>(rows, panel, &mut sums),
                4 => tile::<4>(rows, panel, &mut sums),
                5 => tile::<5>(rows, panel, &mut sums),
                _ => tile::<6>(rows, panel, &mut sums),
            }
            for (out, sums) in out.chunks_mut(weights.outputs).zip(&sums) {
                weights.store(index, bytemuck::cast_ref(sums), out);
            }
        }
    }
}

/// Adds the products of `ROWS` rows with one panel to `sums`. Six rows fill all sixteen registers.
#[target_feature(enable = "avx2")]
#[inline(never)]
fn tile<const ROWS: usize>(rows: &[[u8; BLOCK]], panel: &[Block], sums: &mut [[__m256i; 2]; TILE_ROWS]) {
    assert!(rows.len() >= ROWS * panel.len());
    for (at, block) in panel.iter().enumerate() {
        let mut lanes = [bytemuck::cast::<_, [__m256i; 2]>(block.start); ROWS];
        for (step, weights) in block.steps.iter().enumerate() {
            let weights: [__m256i; 2] = bytemuck::cast(*weights);
            for (row, lanes) in lanes.iter_mut().enumerate() {
                // SAFETY: `row < ROWS` and `at < panel.len()`, which the assertion covers.
                let bytes = unsafe { rows.get_unchecked(row * panel.len() + at) };
                let four = _mm256_set1_epi32(i32::from_ne_bytes(bytes.as_chunks().0[step]));
                for half in 0..2 {
                    lanes[half] = _mm256_add_epi16(lanes[half], _mm256_maddubs_epi16(four, weights[half]));
                }
            }
        }
        for row in 0..ROWS {
            for half in 0..2 {
                let widened = _mm256_madd_epi16(lanes[row][half], _mm256_set1_epi16(1));
                sums[row][half] = _mm256_add_epi32(sums[row][half], widened);
            }
        }
    }
}
