//! What a researcher asks of a BiLSTM model beyond its predictions.

use std::ops::Range;

use super::{Model, Outputs};
use crate::network::{Lesson, Network, Recurrent};
use crate::{Error, Prediction, Result, Status};

impl Model {
    /// Each word's bytes in `text`, and its weight in the attention that the last head reads.
    pub fn attention(&self, text: &str) -> Result<Vec<(Range<usize>, f32)>> {
        let mut weighted = Vec::new();
        for (sequence, words) in self.reader.sequences_with_spans(text)? {
            weighted.extend(words.into_iter().zip(self.recurrent()?.attention(&sequence)?));
        }
        Ok(weighted)
    }

    /// A pipeline's prediction when its later heads are told that the first head's label is the `label`th.
    pub fn predict_given(&self, text: &str, label: usize) -> Result<Prediction> {
        let windows = self.reader.sequences(text)?;
        let told = (0..self.heads[0].outputs()).map(|output| f32::from(output == label)).collect();
        let lesson = Lesson { known: vec![vec![Some(told)]; windows.len()], ..Lesson::default() };
        let rows = self.recurrent()?.forward(&windows.iter().collect::<Vec<_>>(), &lesson)?.to_vec2()?;
        let outputs = Outputs(windows.iter().map(|window| window.ids.len()).zip(rows).collect());
        Ok(self.prediction(Status::of(text), &outputs))
    }

    fn recurrent(&self) -> Result<&Recurrent> {
        let Network::Recurrent(network) = &self.network else {
            return Err(Error::Data("only a BiLSTM model can answer that".into()));
        };
        Ok(network)
    }
}
