//! Section 6: the feature networks and E1 (figure 2), and E2 (figure 3).

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::{Source, head};
use crate::Result;
use crate::encoder::{Linear, Weights};
use crate::network::{Bilstm, Dropout, MiniAsc, Parameter, Texts, linear_parameters};

/// Which network an output is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    /// The feature network on sentence vectors and the emoji state.
    Embeddings,
    /// That on LM1 and LM2.
    LanguageModels,
    /// That on the SemEval models and LM1.
    SemEval,
    MiniAsc,
    E1,
    E2,
}

const MODULES: usize = 4;
const FEATURE_NETWORKS: [(Level, &[Source]); 3] = [
    (Level::Embeddings, &[Source::Sentences, Source::Emoji]),
    (Level::LanguageModels, &[Source::Lm1, Source::Lm2]),
    (Level::SemEval, &[Source::MultiLabel, Source::Intensity, Source::Lm1]),
];
const E2_SOURCES: &[Source] = &[Source::Sentences, Source::Emoji, Source::MultiLabel, Source::Intensity];
const NARROW: usize = 16;
const WIDE: usize = 100;

/// Some E1s, and the E2s over them. In the paper, eight and one.
pub(super) struct Ensembles {
    /// For each input, `[2, width]`: what it is shifted by, and then scaled by.
    standards: Vec<Tensor>,
    e1s: Vec<E1>,
    e2s: Vec<[Linear; 3]>,
}

struct E1 {
    modules: Vec<MiniAsc>,
    /// Each a dense layer and an output.
    feature_networks: Vec<[Linear; 2]>,
    output: Linear,
}

/// The inputs at `sources`' places, and the prefix bit, which is last.
fn of<'a, T>(inputs: &'a [T], sources: &'a [Source]) -> impl Iterator<Item = &'a T> {
    sources.iter().map(|&source| &inputs[source as usize]).chain(inputs.last())
}

pub(super) fn standard_name(input: usize) -> String {
    format!("standards.{input}")
}

impl Ensembles {
    /// `module` draws each mini-ASC's sizes. `widths` are the inputs', and `word_width` the word vectors'.
    pub fn parameters(
        e1s: usize,
        e2s: usize,
        mut module: impl FnMut() -> Bilstm,
        widths: &[usize],
        word_width: usize,
    ) -> Vec<Parameter> {
        let (labels, mut all) = (head().outputs(), Vec::new());
        for e1 in 0..e1s {
            all.extend(
                (0..MODULES)
                    .flat_map(|at| MiniAsc::parameters(&format!("e1.{e1}.asc.{at}"), module(), &[head()], word_width)),
            );
            for (at, (_, sources)) in FEATURE_NETWORKS.iter().enumerate() {
                let width = of(widths, sources).sum();
                all.extend(linear_parameters(&format!("e1.{e1}.features.{at}.0"), width, NARROW));
                all.extend(linear_parameters(&format!("e1.{e1}.features.{at}.1"), NARROW + width, labels));
            }
            all.extend(linear_parameters(
                &format!("e1.{e1}.output"),
                (MODULES + FEATURE_NETWORKS.len()) * labels,
                labels,
            ));
        }
        for e2 in 0..e2s {
            let width = e1s * labels + of(widths, E2_SOURCES).sum::<usize>();
            let shapes = [(e1s * labels, NARROW), (width, WIDE), (NARROW + WIDE, labels)].into_iter().enumerate();
            all.extend(
                shapes.flat_map(|(at, (inputs, outputs))| linear_parameters(&format!("e2.{e2}.{at}"), inputs, outputs)),
            );
        }
        all
    }

    pub fn new(weights: &Weights, e1s: usize, e2s: usize) -> Result<Self> {
        let layer = |name: &str, at: usize| Linear::new(weights, &format!("{name}.{at}"));
        let e1 = |e1: usize| {
            let network = |at| format!("e1.{e1}.features.{at}");
            Ok(E1 {
                modules: (0..MODULES)
                    .map(|at| MiniAsc::new(weights, &format!("e1.{e1}.asc.{at}"), &[head()]))
                    .collect::<Result<_>>()?,
                feature_networks: (0..FEATURE_NETWORKS.len())
                    .map(network)
                    .map(|name| Ok([layer(&name, 0)?, layer(&name, 1)?]))
                    .collect::<Result<_>>()?,
                output: Linear::new(weights, &format!("e1.{e1}.output"))?,
            })
        };
        let e2 = |name: String| Ok([layer(&name, 0)?, layer(&name, 1)?, layer(&name, 2)?]);
        Ok(Self {
            standards: (0..=Source::ALL.len())
                .map(|input| weights.float(&standard_name(input)))
                .collect::<Result<_>>()?,
            e1s: (0..e1s).map(e1).collect::<Result<_>>()?,
            e2s: (0..e2s).map(|e2| format!("e2.{e2}")).map(e2).collect::<Result<_>>()?,
        })
    }

    /// Every output, `[texts, 6]` before its softmax. All are trained on equally.
    pub fn forward(&self, texts: &Texts, inputs: &[Tensor], dropout: &Dropout) -> Result<Vec<(Level, Tensor)>> {
        let standard = |(x, by): (&Tensor, &Tensor)| x.broadcast_add(&by.get(0)?)?.broadcast_mul(&by.get(1)?);
        let inputs = inputs.iter().zip(&self.standards).map(standard).collect::<Result<Vec<_>, _>>()?;
        let joined = |sources| Tensor::cat(&of(&inputs, sources).collect::<Vec<_>>(), 1);
        let (mut outputs, mut e1_outputs) = (Vec::new(), Vec::new());
        for E1 { modules, feature_networks, output } in &self.e1s {
            let first = outputs.len();
            for module in modules {
                outputs.push((Level::MiniAsc, module.forward(texts, dropout)?));
            }
            for ([dense, output], (level, sources)) in feature_networks.iter().zip(FEATURE_NETWORKS) {
                let x = dropout.apply(joined(sources)?)?;
                let both = Tensor::cat(&[dropout.apply(dense.apply(&x)?.relu()?)?, x], 1)?;
                outputs.push((level, output.apply(&both)?));
            }
            let scores =
                output.apply(&Tensor::cat(&outputs[first..].iter().map(|(_, it)| it).collect::<Vec<_>>(), 1)?)?;
            e1_outputs.push(scores.clone());
            outputs.push((Level::E1, scores));
        }
        let (e1_outputs, features) = (Tensor::cat(&e1_outputs, 1)?, joined(E2_SOURCES)?);
        for [narrow, wide, output] in &self.e2s {
            let all = Tensor::cat(&[&e1_outputs, &dropout.apply(features.clone())?], 1)?;
            let both =
                Tensor::cat(&[narrow.apply(&e1_outputs)?.relu()?, dropout.apply(wide.apply(&all)?.relu()?)?], 1)?;
            outputs.push((Level::E2, output.apply(&both)?));
        }
        Ok(outputs)
    }
}
