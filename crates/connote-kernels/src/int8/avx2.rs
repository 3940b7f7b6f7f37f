//! The int8 product for x86 without VNNI.
//!
//! Library kernels widen every product to 32 bits, which takes a second multiply. This one sums a whole block in
//! 16-bit lanes, which `rounding` makes exact, and widens once.

use std::arch::x86_64::*;

use rayon::prelude::*;

use super::Int8Rows;
use super::rounding::{BLOCK, ZERO};

/// Outputs in a panel: two vectors of eight.
const PANEL: usize = 16;
/// Each step takes four inputs.
const STEPS: usize = BLOCK / 4;

/// One block of inputs for one panel of outputs.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Block {
    /// Where each 16-bit lane starts: `-ZERO` times its weights' sum, wrapped, which cancels the activations' offset.
    start: [[i16; 2]; PANEL],
    steps: [[[i8; 4]; PANEL]; STEPS],
}

pub(super) struct Panels {
    blocks: Vec<Block>,
    blocks_per_panel: usize,
    outputs: usize,
}

impl Panels {
    pub fn new(rows: &Int8Rows) -> Self {
        assert!(is_x86_feature_detected!("avx2"));
        let (outputs, inputs) = rows.dims();
        let blocks_per_panel = inputs.div_ceil(BLOCK);
        let blocks = (0..outputs.div_ceil(PANEL) * blocks_per_panel).into_par_iter().map(|at| {
            let (first_output, first_input) = (at / blocks_per_panel * PANEL, at % blocks_per_panel * BLOCK);
            Block::new(rows.values().chunks_exact(inputs).skip(first_output).map(|row| &row[first_input..]))
        });
        Self { blocks: blocks.collect(), blocks_per_panel, outputs }
    }

    /// `out = (bytes - ZERO) · weightsᵀ`, for rows padded to whole blocks.
    pub fn multiply(&self, bytes: &[u8], out: &mut [i32]) {
        // SAFETY: `new` checked for AVX2.
        unsafe { self.multiply_avx2(bytes.as_chunks().0, out) }
    }

    #[target_feature(enable = "avx2")]
    fn multiply_avx2(&self, rows: &[[u8; BLOCK]], out: &mut [i32]) {
        let depth = self.blocks_per_panel;
        for (at, panel) in self.blocks.chunks_exact(depth).enumerate() {
            let columns = at * PANEL..self.outputs.min((at + 1) * PANEL);
            for (rows, out) in rows.chunks(6 * depth).zip(out.chunks_mut(6 * self.outputs)) {
                let mut sums = [[_mm256_setzero_si256(); 2]; 6];
                match rows.len() / depth {
                    1 => tile::<1>(rows, panel, &mut sums),
                    2 => tile::<2>(rows, panel, &mut sums),
                    3 => tile::<3>(rows, panel, &mut sums),
                    4 => tile::<4>(rows, panel, &mut sums),
                    5 => tile::<5>(rows, panel, &mut sums),
                    _ => tile::<6>(rows, panel, &mut sums),
                }
                for (out, sums) in out.chunks_exact_mut(self.outputs).zip(&sums) {
                    let sums: &[i32; PANEL] = bytemuck::cast_ref(sums);
                    match <&mut [i32; PANEL]>::try_from(&mut out[columns.clone()]) {
                        Ok(out) => *out = *sums,
                        Err(_) => out[columns.clone()].copy_from_slice(&sums[..columns.len()]),
                    }
                }
            }
        }
    }
}

impl Block {
    fn new<'a>(rows: impl Iterator<Item = &'a [i8]>) -> Self {
        let mut block = Self { start: [[0; 2]; PANEL], steps: [[[0; 4]; PANEL]; STEPS] };
        for (output, row) in rows.take(PANEL).enumerate() {
            let (mut padded, len) = ([0; BLOCK], row.len().min(BLOCK));
            padded[..len].copy_from_slice(&row[..len]);
            for (step, four) in block.steps.iter_mut().zip(padded.as_chunks().0) {
                step[output] = *four;
            }
        }
        let mut sums = [0i16; 4 * PANEL];
        for step in &block.steps {
            for (sum, &weight) in sums.iter_mut().zip(step.as_flattened()) {
                *sum += i16::from(weight);
            }
        }
        for (start, [a, b]) in block.start.as_flattened_mut().iter_mut().zip(sums.as_chunks().0) {
            *start = (a + b).wrapping_mul(-i16::from(ZERO));
        }
        block
    }
}

/// Adds the products of `ROWS` rows with one panel to `sums`. Six rows fill all sixteen registers.
#[target_feature(enable = "avx2")]
#[inline(never)]
fn tile<const ROWS: usize>(rows: &[[u8; BLOCK]], panel: &[Block], sums: &mut [[__m256i; 2]; 6]) {
    let rows: [&[[u8; BLOCK]]; ROWS] = std::array::from_fn(|row| &rows[row * panel.len()..][..panel.len()]);
    for (at, block) in panel.iter().enumerate() {
        let mut lanes = [bytemuck::cast::<_, [__m256i; 2]>(block.start); ROWS];
        for (step, weights) in block.steps.iter().enumerate() {
            let weights: [__m256i; 2] = bytemuck::cast(*weights);
            for row in 0..ROWS {
                let four = _mm256_set1_epi32(i32::from_ne_bytes(rows[row][at].as_chunks().0[step]));
                for half in 0..2 {
                    lanes[row][half] = _mm256_add_epi16(lanes[row][half], _mm256_maddubs_epi16(four, weights[half]));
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
