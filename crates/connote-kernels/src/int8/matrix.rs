//! Multiplies `f32` rows by prepacked int8 weights, with the steps before and after done while the rows are in cache.

use std::mem::MaybeUninit;
use std::ops::Range;

use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions, PackedBMatrix, QuantParams};
use rten_tensor::Matrix;

use super::Int8Rows;
use super::rounding::{BLOCK, Role, ZERO, mix, round_row};
use crate::CHUNK_ROWS;
use crate::gelu::rough_gelu_in_place;

type Gemm = GemmExecutor<u8, i8, i32>;

/// Fewer weights than this are read sooner than another thread can be asked to help.
const LARGE: usize = 1 << 20;

pub(super) struct PackedMatrix {
    pub outputs: usize,
    pub inputs: usize,
    steps: Vec<f32>,
    packed: Packed,
}

enum Packed {
    #[cfg(target_arch = "x86_64")]
    X86(super::panels::Panels<'static>),
    /// `rten-gemm`'s kernels, for every other CPU.
    Library(PackedBMatrix<i8>),
}

/// What is done around the product.
#[derive(Clone, Copy, Default)]
pub(super) struct Fused<'a> {
    pub smoothing: Option<&'a [f32]>,
    pub bias: Option<&'a [f32]>,
    pub gelu: bool,
}

impl PackedMatrix {
    pub fn new(rows: &Int8Rows) -> Self {
        let (outputs, inputs) = rows.dims();
        Self { outputs, inputs, steps: rows.steps().to_vec(), packed: Packed::new(rows) }
    }

    /// `x · selfᵀ`
    pub fn multiply(&self, x: &[f32], fused: Fused) -> Vec<f32> {
        let (rows, threads) = (x.len() / self.inputs, rayon::current_num_threads());
        let width = self.outputs.div_ceil(threads).next_multiple_of(self.packed.fewest_outputs(self.outputs));
        if rows > CHUNK_ROWS || self.inputs * self.outputs < LARGE || width >= self.outputs {
            // A lone short text is shared between the threads too, in whole tiles of six rows.
            let chunk = rows.div_ceil(threads).next_multiple_of(6).clamp(6, CHUNK_ROWS);
            return self.multiply_part(x, 0..self.outputs, chunk, fused);
        }
        // With few rows the time goes in reading the weights, so each thread reads a part of them.
        let part = |first: usize| self.multiply_part(x, first..self.outputs.min(first + width), CHUNK_ROWS, fused);
        let parts: Vec<Vec<f32>> = (0..self.outputs).into_par_iter().step_by(width).map(part).collect();
        let mut out = Vec::with_capacity(rows * self.outputs);
        for row in 0..rows {
            parts.iter().for_each(|part| out.extend(&part[row * part.len() / rows..][..part.len() / rows]));
        }
        out
    }

    /// The product's `columns`, `chunk` rows at a time.
    fn multiply_part(&self, x: &[f32], columns: Range<usize>, chunk: usize, fused: Fused) -> Vec<f32> {
        let (rows, width) = (x.len() / self.inputs, columns.len());
        let (weight_steps, bias) = (&self.steps[columns.clone()], fused.bias.map(|bias| &bias[columns.clone()]));
        let mut out: Vec<i32> = Vec::with_capacity(rows * width);
        let chunks = out.spare_capacity_mut()[..rows * width].par_chunks_mut(chunk * width);
        chunks.zip_eq(x.par_chunks(chunk * self.inputs)).for_each(|(out, x)| {
            let (bytes, steps) = round_inputs(x, self.inputs, fused.smoothing);
            let out: &mut [f32] = bytemuck::cast_slice_mut(self.packed.multiply(&bytes, self.inputs, &columns, out));
            for (row, &step) in out.chunks_exact_mut(width).zip(&steps) {
                scale_back(row, step, weight_steps, bias);
                if fused.gelu {
                    rough_gelu_in_place(row);
                }
            }
        });
        // SAFETY: the chunks cover this length, and `Packed::multiply` wrote the whole of each.
        unsafe { out.set_len(rows * width) };
        bytemuck::cast_vec(out)
    }
}

impl Packed {
    fn new(rows: &Int8Rows) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(kernel) = super::panels::Kernel::current() {
            return Self::X86(super::panels::Panels::new(rows, kernel));
        }
        let (outputs, inputs) = rows.dims();
        Self::Library(Gemm::new().prepack_b(Matrix::from_data([outputs, inputs], rows.values()).transposed()))
    }

    /// A part of the weights starts at a multiple of this. The library's cannot be divided.
    fn fewest_outputs(&self, all: usize) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(_) => super::panels::PANEL,
            Self::Library(_) => all,
        }
    }

    /// `bytes` holds rounded rows of `inputs` values, each padded to whole blocks.
    fn multiply<'a>(
        &self,
        bytes: &[u8],
        inputs: usize,
        columns: &Range<usize>,
        out: &'a mut [MaybeUninit<i32>],
    ) -> &'a mut [i32] {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::X86(panels) => panels.part(columns).multiply(bytes, out),
            Self::Library(packed) => {
                let stride = inputs.next_multiple_of(BLOCK);
                let rows = bytes.len() / stride;
                assert_eq!(out.len(), rows * columns.len());
                let a = Matrix::from_slice_with_strides([rows, inputs], bytes, [stride, 1]).expect("whole rows");
                let a_quant = Some(QuantParams { zero_point: &[ZERO; CHUNK_ROWS][..rows] });
                let options = GemmUninitOptions { a_quant, ..Default::default() };
                Gemm::new()
                    .gemm_uninit(out, GemmInputA::Unpacked(a), GemmInputB::Packed(packed), options)
                    .expect("shapes agree")
            }
        }
    }
}

vectorized! {
    fn round_inputs(isa, x: &[f32], inputs: usize, smoothing: Option<&[f32]>) -> (Vec<u8>, Vec<f32>) {
        let (rows, padded) = (x.len() / inputs, inputs.next_multiple_of(BLOCK));
        let (mut bytes, mut steps, mut smooth) = (vec![0; rows * padded], vec![0.0; rows], vec![0.0; padded]);
        for ((row, bytes), step) in x.chunks_exact(inputs).zip(bytes.chunks_exact_mut(padded)).zip(&mut steps) {
            match smoothing.map(|smoothing| smoothing.split_at(inputs)) {
                Some((gains, shifts)) => {
                    for (((smooth, x), gain), shift) in smooth.iter_mut().zip(row).zip(gains).zip(shifts) {
                        *smooth = x * gain + shift;
                    }
                }
                None => smooth[..inputs].copy_from_slice(row),
            }
            mix(&mut smooth[..inputs]);
            *step = round_row(isa, &smooth, bytes, Role::Activation);
        }
        (bytes, steps)
    }
}

vectorized! {
    /// Turns the integer sums, whose bits `row` holds, into the numbers they stand for.
    fn scale_back(_isa, row: &mut [f32], step: f32, weight_steps: &[f32], bias: Option<&[f32]>) {
        let scaled = |sum: f32, weight_step: f32| sum.to_bits() as i32 as f32 * (step * weight_step);
        let row = row.iter_mut().zip(weight_steps);
        match bias {
            Some(bias) => {
                for ((value, &weight_step), bias) in row.zip(bias) {
                    *value = scaled(*value, weight_step) + bias;
                }
            }
            None => {
                for (value, &weight_step) in row {
                    *value = scaled(*value, weight_step);
                }
            }
        }
    }
}
