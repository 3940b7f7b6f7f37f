//! An int8 matrix as it is stored: row by row, each with its own step.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;

use super::matrix::PackedMatrix;
use super::rounding::{BLOCK, MIXED, Role, ZERO, mix, round_row};
use crate::CHUNK_ROWS;
use crate::autodiff::{tensor, values};

/// A matrix whose row `i` is `steps[i] * values[i]`. A linear layer's rows are held mixed, as its inputs will be.
pub struct Int8Rows {
    values: Bytes,
    steps: Vec<f32>,
    packed: OnceLock<Arc<PackedMatrix>>,
}

impl Int8Rows {
    /// Rebuilds a matrix from what [`values`](Self::values) and [`steps`](Self::steps) gave.
    pub fn new(values: Bytes, steps: Vec<f32>) -> Result<Self> {
        if values.is_empty() || !values.len().is_multiple_of(steps.len()) {
            bail!("{} int8 values do not make {} rows", values.len(), steps.len());
        }
        Ok(Self { values, steps, packed: OnceLock::new() })
    }

    /// Rounds a linear layer's `[outputs, inputs]` weights, each column first divided by its entry in `gains`.
    pub fn from_weights(matrix: &Tensor, gains: Option<&Tensor>) -> Result<Self> {
        Self::round(matrix, gains, Role::Weight)
    }

    /// Rounds a table that is only ever looked up.
    pub fn from_table(matrix: &Tensor) -> Result<Self> {
        Self::round(matrix, None, Role::Table)
    }

    fn round(matrix: &Tensor, gains: Option<&Tensor>, role: Role) -> Result<Self> {
        let (rows, columns) = matrix.dims2()?;
        let factors = gains.map_or(Ok(vec![1.0; columns]), |gains| gains.recip()?.to_vec1())?;
        if factors.len() != columns || rows * columns == 0 {
            bail!("cannot round a matrix of {:?} with {} gains", matrix.dims(), factors.len());
        }
        let (mut bytes, mut steps) = (vec![0; rows * columns], vec![0.0; rows]);
        let chunk = CHUNK_ROWS * columns;
        (values(matrix)?.par_chunks(chunk), bytes.par_chunks_mut(chunk), steps.par_chunks_mut(CHUNK_ROWS))
            .into_par_iter()
            .for_each(|(matrix, bytes, steps)| round_rows(matrix, &factors, bytes, steps, role));
        Self::new(bytemuck::cast_vec::<i8, u8>(bytes).into(), steps)
    }

    /// Layers that are built from the same rows share one copy.
    pub(super) fn packed(&self) -> Arc<PackedMatrix> {
        // It is packed outside the lock, since a thread that waits on rayon may be handed the same job.
        let packed = self.packed.get().cloned().unwrap_or_else(|| Arc::new(PackedMatrix::new(self)));
        self.packed.get_or_init(|| packed).clone()
    }

    pub fn dims(&self) -> (usize, usize) {
        (self.steps.len(), self.values.len() / self.steps.len())
    }

    pub fn values(&self) -> &[i8] {
        bytemuck::cast_slice(&self.values)
    }

    pub fn steps(&self) -> &[f32] {
        &self.steps
    }

    /// What [`Self::from_weights`] was given, but for the rounding.
    pub fn to_weights(&self, gains: &Tensor) -> Result<Tensor> {
        let (rows, columns) = self.dims();
        let mut mixed = self.gather(&Vec::from_iter(0..rows as u32))?.flatten_all()?.to_vec1()?;
        mixed.chunks_exact_mut(columns).for_each(mix);
        tensor(mixed, (rows, columns))?.broadcast_mul(gains)
    }

    /// The given rows, as `f32`.
    pub fn gather(&self, rows: &[u32]) -> Result<Tensor> {
        let columns = self.dims().1;
        let mut out = Vec::with_capacity(rows.len() * columns);
        for &row in rows {
            let Some(&step) = self.steps.get(row as usize) else { bail!("the table has no row {row}") };
            out.extend(self.values()[row as usize * columns..][..columns].iter().map(|&value| f32::from(value) * step));
        }
        tensor(out, (rows.len(), columns))
    }
}

vectorized! {
    fn round_rows(isa, matrix: &[f32], factors: &[f32], out: &mut [i8], steps: &mut [f32], role: Role) {
        let (columns, padded) = (factors.len(), factors.len().next_multiple_of(BLOCK));
        let (mut scaled, mut bytes) = (vec![0.0; padded], vec![0; padded]);
        for ((row, out), step) in matrix.chunks_exact(columns).zip(out.chunks_exact_mut(columns)).zip(steps) {
            for ((scaled, value), factor) in scaled.iter_mut().zip(row).zip(factors) {
                *scaled = value * factor;
            }
            let excess = if role == Role::Table { 1 } else { MIXED };
            if role != Role::Table {
                mix(&mut scaled[..columns]);
            }
            *step = round_row(isa, &scaled, &mut bytes, role) / excess as f32;
            for (out, byte) in out.iter_mut().zip(&bytes) {
                *out = byte.wrapping_sub(ZERO) as i8;
            }
        }
    }
}
