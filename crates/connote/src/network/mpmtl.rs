//! The models of Xiang, Zhang and Ji (2021): ATTLSTM, PIPELINE, MTL and MPMTL. Equation numbers are the paper's.
//!
//! The paper has two tasks, event and polarity. Here there is one for each head.

use candle_core::{DType, Device, Tensor};
use connote_kernels::{attention_pool, linear};

use super::layers::{Dropout, Lstm, Parameter, Texts, linear_parameters};
use super::readout::Readout;
use super::{Bilstm, Design, Lesson};
use crate::encoder::{Linear, Weights};
use crate::{Head, Result};

pub(super) struct Mpmtl {
    design: Design,
    steps: usize,
    /// One that the tasks share, or one for each.
    encoders: Vec<SentenceEncoder>,
    tasks: Vec<Task>,
}

struct SentenceEncoder {
    lstm: Lstm,
    w1: Tensor,
    w2: Tensor,
}

struct Task {
    head: Head,
    dense: Linear,
    output: Readout,
}

/// The weights of a model over word vectors of `width`. Their first values are bounded as PyTorch's are.
pub(super) fn parameters(settings: Bilstm, steps: usize, heads: &[Head], width: usize) -> Vec<Parameter> {
    let (Bilstm { design, hidden, dense, .. }, mut parameters) = (settings, Vec::new());
    for name in encoder_names(design, heads) {
        parameters.extend(Lstm::parameters(&name, width, hidden));
        parameters.push((format!("{name}.w1"), vec![hidden, 2 * hidden], 2 * hidden));
        parameters.push((format!("{name}.w2"), vec![hidden], hidden));
    }
    for (index, head) in heads.iter().enumerate() {
        let heard = match design {
            Design::Mtl if steps > 1 => heads,
            Design::Pipeline => &heads[..index],
            _ => &[],
        };
        let inputs = 2 * hidden + heard.iter().map(Head::outputs).sum::<usize>();
        parameters.extend(linear_parameters(&format!("heads.{index}.dense"), inputs, dense));
        parameters.extend(linear_parameters(&format!("heads.{index}"), dense, head.outputs()));
    }
    parameters
}

fn encoder_names(design: Design, heads: &[Head]) -> impl Iterator<Item = String> {
    (0..if design == Design::Mtl { 1 } else { heads.len() }).map(|index| format!("bilstm.{index}"))
}

impl Mpmtl {
    pub fn new(design: Design, steps: usize, heads: &[Head], weights: &Weights) -> Result<Self> {
        let encoder = |name: String| {
            let [w1, w2] = ["w1", "w2"].map(|part| weights.float(&format!("{name}.{part}")));
            Ok(SentenceEncoder { lstm: Lstm::new(weights, &name)?, w1: w1?, w2: w2? })
        };
        let task = |(index, head): (usize, &Head)| {
            let dense = Linear::new(weights, &format!("heads.{index}.dense"))?;
            Ok(Task { head: head.clone(), dense, output: Readout::new(head, &format!("heads.{index}"), weights)? })
        };
        let encoders = encoder_names(design, heads).map(encoder).collect::<Result<_>>()?;
        Ok(Self { design, steps, encoders, tasks: heads.iter().enumerate().map(task).collect::<Result<_>>()? })
    }

    /// `[rows, outputs]`: the tasks' scores side by side, before the softmax of equations 5 and 7.
    pub fn forward(&self, texts: &Texts, lesson: &Lesson, dropout: &Dropout) -> Result<Tensor> {
        match self.design {
            Design::Mtl => self.jointly(texts, lesson, dropout),
            _ => self.in_turn(texts, lesson, dropout),
        }
    }

    pub fn attend(&self, texts: &Texts) -> Result<(Tensor, Vec<f32>)> {
        self.encoders[self.encoders.len() - 1].forward(texts)
    }

    /// ATTLSTM, and PIPELINE, where a task is also told the answers before its own: the true ones if they are known.
    fn in_turn(&self, texts: &Texts, lesson: &Lesson, dropout: &Dropout) -> Result<Tensor> {
        let (mut scores, mut answers) = (Vec::new(), Vec::new());
        for (index, (encoder, task)) in self.encoders.iter().zip(&self.tasks).enumerate() {
            let f = encoder.forward(texts)?.0;
            scores.push(task.scores(&[&[f], &answers[..]].concat(), dropout)?);
            if self.design == Design::Pipeline {
                let known = |row: usize| lesson.known.get(row).and_then(|heads| heads.get(index)?.clone());
                let rows = scores[index].to_vec2()?.into_iter().enumerate();
                let rows = rows.map(|(row, scores)| known(row).unwrap_or_else(|| task.head.decided(&scores)));
                answers.push(Tensor::new(rows.collect::<Vec<_>>(), &Device::Cpu)?);
            }
        }
        Ok(Tensor::cat(&scores, 1)?)
    }

    /// MTL (7) and, with more than one step, MPMTL.
    fn jointly(&self, texts: &Texts, lesson: &Lesson, dropout: &Dropout) -> Result<Tensor> {
        let f = self.encoders[0].forward(texts)?.0;
        let scores = |inputs: &[Tensor]| {
            let each = self.tasks.iter().map(|task| task.scores(inputs, dropout));
            Ok(Tensor::cat(&each.collect::<Result<Vec<_>>>()?, 1)?)
        };
        if self.steps <= 1 {
            return scores(&[f]);
        }
        let rows = lesson.draws.first().map_or(texts.lengths.len(), Vec::len);
        let outputs = self.tasks.iter().map(|task| task.head.outputs()).sum::<usize>();
        // (10) V, the scores of the step before: [rows, outputs], and zeros at first.
        (0..self.steps).try_fold(Tensor::zeros((rows, outputs), DType::F32, &Device::Cpu)?, |v, step| {
            // With augmentation, each step may read another paraphrase.
            let f = match lesson.draws.get(step) {
                Some(drawn) => f.index_select(&Tensor::new(&drawn[..], &Device::Cpu)?, 0)?,
                None => f.clone(),
            };
            // (9) F_t = [F ⊕ Vp ⊕ Ve]
            scores(&[f, v])
        })
    }
}

impl SentenceEncoder {
    /// F, `[texts, 2 * hidden]`, and the weights a.
    fn forward(&self, texts: &Texts) -> Result<(Tensor, Vec<f32>)> {
        // (1), (2) H: [words, 2 * hidden]
        let h = self.lstm.forward(texts)?;
        // (3) a = softmax(W2 · tanh(W1 · Hᵀ)), and (4) F = a · H
        let keys = linear(&h, &self.w1, &Tensor::zeros(self.w1.dim(0)?, DType::F32, &Device::Cpu)?)?;
        Ok(attention_pool(&keys, &self.w2, &h, &texts.lengths)?)
    }
}

impl Task {
    /// (5) W · F + b, as the paper's perceptron with one hidden layer. F is `inputs`, side by side.
    fn scores(&self, inputs: &[Tensor], dropout: &Dropout) -> Result<Tensor> {
        let hidden = self.dense.apply(&Tensor::cat(inputs, 1)?.contiguous()?)?.relu()?;
        self.output.apply(&dropout.apply(hidden)?)
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Var;

    use super::*;
    use crate::HeadKind;

    /// `fixtures/make_papers.py` ran the same networks in PyTorch, on `nn.LSTM` and packed sequences.
    #[test]
    fn scores_and_gradients_are_pytorchs() {
        let head = |labels: usize| Head::new("", HeadKind::SingleLabel, vec![String::new(); labels]);
        for (name, design, steps) in [
            ("attlstm", Design::Attlstm, 1),
            ("pipeline", Design::Pipeline, 1),
            ("mtl", Design::Mtl, 1),
            ("mpmtl", Design::Mtl, 4),
        ] {
            let path = format!("{}/../../fixtures/networks/{name}.safetensors", env!("CARGO_MANIFEST_DIR"));
            let mut weights = Weights::from_safetensors(&std::fs::read(path).unwrap()).unwrap();
            let (settings, heads) = (Bilstm { design, hidden: 5, dense: 7, ..Bilstm::default() }, [head(8), head(3)]);
            let names = parameters(settings, steps, &heads, 6);
            for (name, shape, _) in &names {
                let variable = Var::from_tensor(&weights.float(name).unwrap()).unwrap();
                assert_eq!(variable.dims(), shape, "{name}");
                weights.insert(name, variable.as_tensor().clone());
            }
            let get = |name: &str| weights.float(name).unwrap();
            let texts = Texts { vectors: get("words"), rows: None, lengths: vec![3, 9, 1, 4] };
            let model = Mpmtl::new(design, steps, &heads, &weights).unwrap();
            let scores = model.forward(&texts, &Lesson::default(), &Dropout::none()).unwrap();
            let gradients = (&scores * get("probe")).unwrap().sum_all().unwrap().backward().unwrap();
            let found = names.iter().map(|(name, ..)| (gradients.get(&get(name)).unwrap(), format!("gradient.{name}")));
            for (ours, theirs) in found.chain([(&scores, "scores".to_owned())]) {
                let gap = (ours - get(&theirs)).unwrap().abs().unwrap().max_all().unwrap().to_scalar::<f32>().unwrap();
                assert!(gap < 1e-5, "{name}: {theirs} is {gap} away");
            }
        }
    }
}
