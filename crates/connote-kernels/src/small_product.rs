//! Products of small `f32` matrices, for attention and adapters, where packing would cost more than it saves.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

/// A matrix inside a slice.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    data: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> View<'a> {
    pub fn strided(data: &'a [f32], rows: usize, columns: usize, row_stride: usize) -> Self {
        assert!(rows > 0 && columns > 0 && (rows - 1) * row_stride + columns <= data.len());
        Self { data, rows, columns, row_stride, column_stride: 1 }
    }

    pub fn new(data: &'a [f32], columns: usize) -> Self {
        Self::strided(data, data.len() / columns, columns, columns)
    }

    pub fn transposed(self) -> Self {
        let Self { data, rows, columns, row_stride, column_stride } = self;
        Self { data, rows: columns, columns: rows, row_stride: column_stride, column_stride: row_stride }
    }

    /// Copies the matrix into `out`, whose rows are `stride` apart.
    pub fn copy_to(self, out: &mut [f32], stride: usize) {
        for (row, out) in out.chunks_mut(stride).take(self.rows).enumerate() {
            for (column, out) in out[..self.columns].iter_mut().enumerate() {
                // SAFETY: `row` and `column` are inside the matrix, which `strided` checked is inside `data`.
                *out = unsafe { *self.data.get_unchecked(row * self.row_stride + column * self.column_stride) };
            }
        }
    }

    pub fn to_vec(self) -> Vec<f32> {
        let mut out = vec![0.0; self.rows * self.columns];
        self.copy_to(&mut out, self.columns);
        out
    }
}

/// Where a product goes: `data = scale * product`, or `+=`, with rows `stride` apart.
pub(crate) struct Target<'a> {
    data: &'a mut [f32],
    stride: usize,
    scale: f32,
    accumulate: bool,
}

impl<'a> Target<'a> {
    pub fn set(data: &'a mut [f32], stride: usize, scale: f32) -> Self {
        Self { data, stride, scale, accumulate: false }
    }

    pub fn add(data: &'a mut [f32], stride: usize, scale: f32) -> Self {
        Self { data, stride, scale, accumulate: true }
    }
}

vectorized! {
    /// Writes `a · b` to `out`. Only `a` may be a transposed view.
    pub(crate) fn product(isa, out: Target, a: View, b: View) {
        let mut out = out;
        assert!(a.columns == b.rows && b.column_stride == 1);
        assert!((a.rows - 1) * out.stride + b.columns <= out.data.len());
        let lanes = isa.f32().len();
        let mut column = 0;
        // SAFETY: the shapes were just checked, and each call's columns end within `b.columns`.
        unsafe {
            while column + 2 * lanes <= b.columns {
                strip::<I, 5, 2, false>(isa, &mut out, a, b, column);
                column += 2 * lanes;
            }
            if column + lanes <= b.columns {
                strip::<I, 8, 1, false>(isa, &mut out, a, b, column);
                column += lanes;
            }
            if column < b.columns {
                strip::<I, 8, 1, true>(isa, &mut out, a, b, column);
            }
        }
    }
}

/// Computes `VECTORS` vectors' worth of columns from `column` on, `ROWS` rows at a time.
///
/// # Safety
/// The shapes must pass `product`'s checks, and unless `MASKED` all those columns must exist.
#[inline(always)]
unsafe fn strip<I: Isa, const ROWS: usize, const VECTORS: usize, const MASKED: bool>(
    isa: I,
    out: &mut Target,
    a: View,
    b: View,
    column: usize,
) {
    let ops = isa.f32();
    let mask = ops.first_n_mask((b.columns - column).min(ops.len()));
    let scale = ops.splat(out.scale);
    for first in (0..a.rows).step_by(ROWS) {
        // Past the end, the last row is computed again and not stored.
        let starts: [usize; ROWS] = std::array::from_fn(|row| (first + row).min(a.rows - 1) * a.row_stride);
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: rows and depths are inside the views, and columns are by the caller's promise or the mask.
        unsafe {
            for depth in 0..a.columns {
                let mut right = [ops.zero(); VECTORS];
                for (vector, right) in right.iter_mut().enumerate() {
                    let from = b.data.as_ptr().add(depth * b.row_stride + column + vector * ops.len());
                    *right = if MASKED { ops.load_ptr_mask(from, mask) } else { ops.load_ptr(from) };
                }
                for row in 0..ROWS {
                    let left = ops.splat(*a.data.get_unchecked(starts[row] + depth * a.column_stride));
                    for vector in 0..VECTORS {
                        sums[row][vector] = ops.mul_add(left, right[vector], sums[row][vector]);
                    }
                }
            }
            for (row, sums) in sums.into_iter().enumerate() {
                if first + row >= a.rows {
                    break;
                }
                for (vector, sum) in sums.into_iter().enumerate() {
                    let to = out.data.as_mut_ptr().add((first + row) * out.stride + column + vector * ops.len());
                    let before = match (out.accumulate, MASKED) {
                        (false, _) => ops.zero(),
                        (true, false) => ops.load_ptr(to),
                        (true, true) => ops.load_ptr_mask(to, mask),
                    };
                    let value = ops.mul_add(sum, scale, before);
                    if MASKED { ops.store_ptr_mask(value, to, mask) } else { ops.store_ptr(value, to) }
                }
            }
        }
    }
}

/// The sum of `term(a[i], b[i])`, in an order that the compiler vectorises and that depends on the length alone.
#[inline(always)]
pub(crate) fn sum_of(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum::<f32>()
}

/// `out += scale * x`, as far as `out` goes.
#[inline(always)]
pub(crate) fn add_scaled(out: &mut [f32], scale: f32, x: &[f32]) {
    for (out, x) in out.iter_mut().zip(x) {
        *out += scale * x;
    }
}
