//! The AdamW optimiser with gradient clipping, in one pass over each weight.

use std::cell::RefCell;

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Tensor, Var, bail};
use rayon::prelude::*;

use crate::autodiff::{expect_shape, values};
use crate::small_product::sum_of;

const BETA1: f32 = 0.9;
const BETA2: f32 = 0.999;
const EPSILON: f32 = 1e-8;

#[derive(Clone, Copy, Debug)]
pub struct AdamWSettings {
    pub learning_rate: f32,
    pub weight_decay: f32,
}

/// One weight's running means of its gradient and squared gradient.
#[derive(Clone, Debug)]
pub struct Moments {
    pub first: Vec<f32>,
    pub second: Vec<f32>,
}

/// The optimiser's state. Its fields are public so that a checkpoint can save and restore them.
pub struct AdamW {
    pub moments: Vec<Moments>,
    pub steps: usize,
}

impl AdamW {
    pub fn new(weights: &[Var]) -> Self {
        let zeros = |weight: &Var| vec![0.0; weight.elem_count()];
        Self { moments: weights.iter().map(|w| Moments { first: zeros(w), second: zeros(w) }).collect(), steps: 0 }
    }

    /// Updates each weight from its gradient and settings, after scaling all gradients to a joint norm of at most `clip`.
    pub fn step(&mut self, weights: &[Var], gradients: &[Tensor], settings: &[AdamWSettings], clip: f32) -> Result<()> {
        let squares: Vec<f32> =
            gradients.par_iter().map(|gradient| Ok(sum_of_squares(&values(gradient)?))).collect::<Result<_>>()?;
        let norm = squares.iter().sum::<f32>().sqrt();
        if !norm.is_finite() {
            bail!("the gradient is no longer finite; lower the learning rate");
        }
        self.steps += 1;
        let (steps, scale) = (self.steps as i32, (clip / (norm + 1e-6)).min(1.0));
        (weights, gradients, settings, &mut self.moments).into_par_iter().try_for_each(
            |(weight, gradient, &settings, moments)| {
                expect_shape(gradient, weight.dims())?;
                let gradient = &values(gradient)?;
                weight.inplace_op1(&Update { gradient, moments: RefCell::new(moments), settings, steps, scale })
            },
        )
    }
}

struct Update<'a> {
    gradient: &'a [f32],
    moments: RefCell<&'a mut Moments>,
    settings: AdamWSettings,
    steps: i32,
    scale: f32,
}

impl InplaceOp1 for Update<'_> {
    fn name(&self) -> &'static str {
        "adamw"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(all), Some((start, end))) = (storage, layout.contiguous_offsets()) else {
            bail!("AdamW needs contiguous f32 weights");
        };
        update(&mut all[start..end], self);
        Ok(())
    }
}

vectorized! {
    fn sum_of_squares(_isa, values: &[f32]) -> f32 {
        sum_of(values, values, |a, b| a * b)
    }
}

vectorized! {
    fn update(_isa, weights: &mut [f32], update: &Update) {
        let AdamWSettings { learning_rate, weight_decay } = update.settings;
        let rate = learning_rate / (1.0 - BETA1.powi(update.steps));
        let correction = 1.0 / (1.0 - BETA2.powi(update.steps));
        let (keep, scale) = (1.0 - learning_rate * weight_decay, update.scale);
        let Moments { first, second } = &mut **update.moments.borrow_mut();
        for (((weight, gradient), first), second) in weights.iter_mut().zip(update.gradient).zip(first).zip(second) {
            let gradient = gradient * scale;
            *first = BETA1 * *first + (1.0 - BETA1) * gradient;
            *second = BETA2 * *second + (1.0 - BETA2) * gradient * gradient;
            *weight = keep * *weight - rate * *first / ((*second * correction).sqrt() + EPSILON);
        }
    }
}
