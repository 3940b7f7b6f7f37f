//! Int8 weights packed for the x86 kernels.

use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::ops::Range;

use rayon::prelude::*;

use super::rounding::{BLOCK, ZERO};
use super::{Int8Rows, avx2, vnni};
use crate::InstructionSet;

/// Outputs in a panel: 64 bytes a step.
pub(super) const PANEL: usize = 16;
/// Each step takes four inputs.
pub(super) const STEPS: usize = BLOCK / 4;
/// Rows that a kernel multiplies at once.
pub(super) const TILE_ROWS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kernel {
    Avx2,
    Vnni,
}

impl Kernel {
    pub fn current() -> Option<Self> {
        match InstructionSet::current() {
            InstructionSet::Avx512 if is_x86_feature_detected!("avx512vnni") => Some(Self::Vnni),
            InstructionSet::Avx512 | InstructionSet::Avx2 => Some(Self::Avx2),
            _ => None,
        }
    }
}

/// One block of inputs for one panel of outputs.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Block {
    /// What cancels the activations' offset: `-ZERO` times the weights' sum. For `Kernel::Avx2` each entry is two
    /// 16-bit lanes, which wrap.
    pub start: [i32; PANEL],
    pub steps: [[[i8; 4]; PANEL]; STEPS],
}

pub(super) struct Panels<'a> {
    kernel: Kernel,
    blocks: Cow<'a, [Block]>,
    /// Blocks in a panel, and in a row of activations.
    pub depth: usize,
    pub outputs: usize,
}

impl Panels<'_> {
    pub fn new(rows: &Int8Rows, kernel: Kernel) -> Self {
        let (outputs, inputs) = rows.dims();
        let depth = inputs.div_ceil(BLOCK);
        let blocks = (0..outputs.div_ceil(PANEL) * depth).into_par_iter().map(|at| {
            let (first_output, first_input) = (at / depth * PANEL, at % depth * BLOCK);
            Block::new(rows.values().chunks_exact(inputs).skip(first_output).map(|row| &row[first_input..]), kernel)
        });
        Self { kernel, blocks: Cow::Owned(blocks.collect()), depth, outputs }
    }

    /// The weights of some `outputs`, which start with a panel.
    pub fn part(&self, outputs: &Range<usize>) -> Panels<'_> {
        let blocks = &self.blocks[outputs.start / PANEL * self.depth..outputs.end.div_ceil(PANEL) * self.depth];
        Panels { blocks: blocks.into(), outputs: outputs.len(), ..*self }
    }

    pub fn count(&self) -> usize {
        self.blocks.len() / self.depth
    }

    pub fn panel(&self, index: usize) -> &[Block] {
        &self.blocks[index * self.depth..][..self.depth]
    }

    /// `out = (bytes - ZERO) · weightsᵀ`, for rows padded to whole blocks.
    pub fn multiply<'a>(&self, bytes: &[u8], out: &'a mut [MaybeUninit<i32>]) -> &'a mut [i32] {
        let rows = bytes.as_chunks().0;
        assert_eq!(out.len(), rows.len() / self.depth * self.outputs);
        // SAFETY: each kernel runs only if the CPU has its instructions, and writes every panel of every row.
        unsafe {
            match self.kernel {
                Kernel::Avx2 if is_x86_feature_detected!("avx2") => avx2::multiply(self, rows, out),
                Kernel::Vnni if is_x86_feature_detected!("avx512vnni") => vnni::multiply(self, rows, out),
                _ => unreachable!("`Kernel::current` gives only what the CPU has"),
            }
            out.assume_init_mut()
        }
    }

    /// Writes a panel's sums to their place in a row of the output.
    #[inline(always)]
    pub fn store(&self, panel: usize, sums: &[i32; PANEL], row: &mut [MaybeUninit<i32>]) {
        let columns: Range<usize> = panel * PANEL..self.outputs.min((panel + 1) * PANEL);
        // A length known at compile time makes the usual case a plain store, not a call.
        if columns.len() == PANEL {
            row[columns.start..][..PANEL].write_copy_of_slice(sums);
        } else {
            row[columns.clone()].write_copy_of_slice(&sums[..columns.len()]);
        }
    }
}

impl Block {
    fn new<'a>(rows: impl Iterator<Item = &'a [i8]>, kernel: Kernel) -> Self {
        let mut block = Self { start: [0; PANEL], steps: [[[0; 4]; PANEL]; STEPS] };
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
        for (start, &[a, b, c, d]) in block.start.iter_mut().zip(sums.as_chunks().0) {
            *start = match kernel {
                Kernel::Avx2 => bytemuck::cast([a + b, c + d].map(|sum| sum.wrapping_mul(-i16::from(ZERO)))),
                Kernel::Vnni => i32::from(a + b + c + d) * -i32::from(ZERO),
            };
        }
        block
    }
}
