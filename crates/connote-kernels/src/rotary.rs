//! Rotary positions, in Llama's layout: a head's first half pairs with its second.

use std::sync::{Arc, OnceLock};

use candle_core::{Result, Tensor, bail};

use crate::autodiff::{record, values};
use crate::plain;

/// The angles for one batch's rows.
#[derive(Clone)]
pub struct Rotary {
    /// For each row, half a head's cosines and then its sines.
    turns: Arc<[f32]>,
    on_device: Arc<OnceLock<Tensor>>,
    head_width: usize,
}

impl Rotary {
    pub fn new(positions: &[u32], head_width: usize, base: f32) -> Self {
        let speeds: Vec<f32> =
            (0..head_width / 2).map(|pair| 1.0 / base.powf(2.0 * pair as f32 / head_width as f32)).collect();
        let angles = |position: u32| speeds.iter().map(move |speed| position as f32 * speed);
        let turn = |position| angles(position).map(f32::cos).chain(angles(position).map(f32::sin)).collect();
        let table: Vec<Vec<f32>> = (0..=positions.iter().copied().max().unwrap_or(0)).map(turn).collect();
        Self {
            turns: positions.iter().flat_map(|&position| table[position as usize].iter().copied()).collect(),
            on_device: Arc::default(),
            head_width,
        }
    }

    /// Turns the heads in the first `width` columns of `x`.
    pub fn apply(&self, x: &Tensor, width: usize) -> Result<Tensor> {
        let ((rows, columns), this) = (x.dims2()?, self.clone());
        if self.head_width == 0 || rows * self.head_width != self.turns.len() || width > columns {
            bail!("the rotary angles do not fit a tensor of {:?}", x.dims());
        }
        if plain::is_needed(x) {
            let turns = || Tensor::from_slice(&self.turns, (rows, 1, 2, ()), x.device())?.to_dtype(x.dtype());
            return plain::rotary(x, plain::once(&self.on_device, turns)?, width);
        }
        record(turned(&values(x)?, self, [columns, width], 1.0), x.shape(), [x, x, x], move |_, d_out| {
            Ok([Some(turned(d_out, &this, [columns, width], -1.0)), None, None])
        })
    }
}

vectorized! {
    fn turned(_isa, x: &[f32], rotary: &Rotary, widths: [usize; 2], direction: f32) -> Vec<f32> {
        let (mut out, half) = (x.to_vec(), rotary.head_width / 2);
        for (row, turns) in out.chunks_exact_mut(widths[0]).zip(rotary.turns.chunks_exact(2 * half)) {
            for head in row[..widths[1]].chunks_exact_mut(2 * half) {
                let (first, second) = head.split_at_mut(half);
                for (((a, b), cos), sin) in first.iter_mut().zip(second).zip(turns).zip(&turns[half..]) {
                    (*a, *b) = (*a * cos - direction * *b * sin, *b * cos + direction * *a * sin);
                }
            }
        }
        out
    }
}
