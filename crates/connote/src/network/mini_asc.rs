//! The mini-ASC module of Rozental, Fleischer and Kelrich (2018), section 6.1 and figure 1.

use candle_core::Tensor;
use connote_kernels::convolve_max;

use super::Bilstm;
use super::layers::{Dropout, Lstm, Parameter, Texts, linear_parameters};
use super::readout::Readout;
use crate::encoder::{Linear, Weights};
use crate::{Head, Result};

pub(crate) struct MiniAsc {
    lstm: Lstm,
    filters: Tensor,
    filter_bias: Tensor,
    dense: Linear,
    /// One for each head.
    outputs: Vec<Readout>,
}

impl MiniAsc {
    /// Of a module on its own, with an output for each head.
    pub const NAME: &str = "asc";

    /// `width` is that of the word vectors, without the gap bit.
    pub fn parameters(name: &str, sizes: Bilstm, heads: &[Head], width: usize) -> Vec<Parameter> {
        let Bilstm { hidden, filters, widths, dense, .. } = sizes;
        let mut parameters = Lstm::parameters(name, width + 1, hidden).to_vec();
        let (taps, reach) = (widths * (widths + 1) / 2, hidden * (widths + 1));
        parameters.push((format!("{name}.filters.weight"), vec![taps * filters, 2 * hidden], reach));
        parameters.push((format!("{name}.filters.bias"), vec![widths, filters], reach));
        parameters.extend(linear_parameters(&format!("{name}.dense"), widths * filters, dense));
        for (index, head) in heads.iter().enumerate() {
            parameters.extend(linear_parameters(
                &format!("{name}.output.{index}"),
                dense + widths * filters,
                head.outputs(),
            ));
        }
        parameters
    }

    pub fn new(weights: &Weights, name: &str, heads: &[Head]) -> Result<Self> {
        Ok(Self {
            lstm: Lstm::new(weights, name)?,
            filters: weights.float(&format!("{name}.filters.weight"))?,
            filter_bias: weights.float(&format!("{name}.filters.bias"))?,
            dense: Linear::new(weights, &format!("{name}.dense"))?,
            outputs: heads
                .iter()
                .enumerate()
                .map(|(index, head)| Readout::new(head, &format!("{name}.output.{index}"), weights))
                .collect::<Result<_>>()?,
        })
    }

    /// `[texts, widths * filters]`. Each of the texts' word vectors ends with its gap bit.
    pub fn pooled(&self, texts: &Texts, dropout: &Dropout) -> Result<Tensor> {
        let states = dropout.apply(self.lstm.forward(texts)?)?;
        dropout.apply(convolve_max(&states, &self.filters, &self.filter_bias, &texts.lengths)?.relu()?)
    }

    /// `[texts, outputs]`, before the softmax.
    pub fn forward(&self, texts: &Texts, dropout: &Dropout) -> Result<Tensor> {
        let pooled = self.pooled(texts, dropout)?;
        // The residual connection: the output reads the max-pooling as well as the dense layer.
        let both = Tensor::cat(&[dropout.apply(self.dense.apply(&pooled)?.tanh()?)?, pooled], 1)?;
        Ok(Tensor::cat(&self.outputs.iter().map(|output| output.apply(&both)).collect::<Result<Vec<_>>>()?, 1)?)
    }
}
