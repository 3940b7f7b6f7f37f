//! The training loss: cross-entropy, binary cross-entropy or squared error for each head that a row is labelled for.

use candle_core::{D, Device, IndexOp, Tensor};

use super::Example;
use crate::heads::output_range;
use crate::labels::{Target, count_labels};
use crate::{Head, HeadKind, Result};

pub(super) struct Loss<'a> {
    heads: &'a [Head],
    /// By head, then by label. Only single-label heads use them.
    label_weights: Vec<Vec<f32>>,
}

impl<'a> Loss<'a> {
    /// A label's rows count in proportion to `frequency ^ -balance`, scaled so that the mean row counts 1.
    pub fn new(heads: &'a [Head], examples: &[Example], balance: f32) -> Self {
        let weights = |(index, head): (usize, &Head)| {
            let targets = examples.iter().filter_map(|example| example.targets[index].as_ref());
            let counts: Vec<f32> =
                count_labels(head.outputs(), targets).into_iter().map(|count| count as f32).collect();
            // The extra rows keep a stray typo from getting the largest weight by far.
            let weight = |count: &f32| (count + 10.0).powf(-balance);
            let scale = counts.iter().sum::<f32>() / counts.iter().map(|count| count * weight(count)).sum::<f32>();
            counts.iter().map(|count| scale * weight(count)).collect()
        };
        Self { heads, label_weights: heads.iter().enumerate().map(weights).collect() }
    }

    /// The sum over the rows of `outputs`, each one of so many windows of an example, which share its weight.
    pub fn of(&self, outputs: &Tensor, examples: &[(&Example, usize)]) -> Result<Tensor> {
        let mut total = Tensor::new(0f32, &Device::Cpu)?;
        for (index, head) in self.heads.iter().enumerate() {
            let outputs = outputs.i((.., output_range(self.heads, index)))?;
            let (mut targets, mut weights) = (Vec::new(), Vec::new());
            for (example, windows) in examples {
                let (target, weight) = self.dense(index, example);
                targets.push(target);
                weights.push(weight / *windows as f32);
            }
            let targets = Tensor::new(targets, &Device::Cpu)?;
            let losses = match head.kind {
                HeadKind::SingleLabel => {
                    let shifted = outputs.broadcast_sub(&outputs.max_keepdim(D::Minus1)?.detach())?;
                    (shifted.exp()?.sum(1)?.log()? - (shifted * targets)?.sum(1)?)?
                }
                HeadKind::MultiLabel => {
                    let shift = outputs.relu()?.detach();
                    let softplus = (((&outputs - &shift)?.exp()? + shift.neg()?.exp()?)?.log()? + shift)?;
                    (softplus - (outputs * targets)?)?.sum(1)?
                }
                HeadKind::Numeric => (outputs - targets)?.sqr()?.sum(1)?,
            };
            total = (total + (losses * Tensor::new(weights, &Device::Cpu)?)?.sum_all()?)?;
        }
        Ok(total)
    }

    /// An example's targets, for the heads that it has them for.
    pub fn known(&self, example: &Example) -> Vec<Option<Vec<f32>>> {
        (0..self.heads.len()).map(|head| example.targets[head].as_ref().map(|_| self.dense(head, example).0)).collect()
    }

    /// A target as one number for each output, and its weight: 0 if there is none.
    fn dense(&self, index: usize, example: &Example) -> (Vec<f32>, f32) {
        let head = &self.heads[index];
        let mut dense = vec![0.0; head.outputs()];
        let Some(target) = &example.targets[index] else { return (dense, 0.0) };
        if let Some(answers) = example.taught.filter(|_| head.kind != HeadKind::Numeric) {
            return (answers[index].scores.clone(), 1.0);
        }
        for &label in target.labels() {
            dense[label] = 1.0;
        }
        match *target {
            Target::Label(label) => (dense, self.label_weights[index][label]),
            Target::Labels(_) => (dense, 1.0),
            Target::Value(value) => (vec![(value - head.calibration.offset) / head.calibration.scale], 1.0),
        }
    }
}
