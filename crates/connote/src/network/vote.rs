//! Soft voting: the mean of several models' probabilities.

use candle_core::{Device, Tensor};

use crate::encoder::Sequence;
use crate::labels::key;
use crate::{Error, Head, HeadKind, Model, Result};

pub(crate) struct Vote {
    heads: Vec<Head>,
    pub(super) members: Vec<(Model, Vec<Places>)>,
}

/// Where a member has one of the vote's heads, and each of that head's outputs.
type Places = (usize, Vec<usize>);

/// Several heads are matched by name, and labels as training merges them, so their order and letter case may differ.
pub(crate) fn places(heads: &[Head], member: &[Head]) -> Result<Vec<Places>> {
    let listed = |heads: &[Head]| {
        heads.iter().map(|it| format!("{} ({})", it.name, it.labels.join(", "))).collect::<Vec<_>>().join(", ")
    };
    let place = |head: &Head| {
        let is_alike = |it: &Head| {
            (heads.len() == 1 || key(&it.name) == key(&head.name))
                && (it.kind, it.labels.len()) == (head.kind, head.labels.len())
        };
        let at = member.iter().position(is_alike)?;
        let label = |label: &String| member[at].label(label);
        let outputs = head.labels.iter().map(label).chain((head.kind == HeadKind::Numeric).then_some(Some(0)));
        Some((at, outputs.collect::<Option<_>>()?))
    };
    heads.iter().map(place).collect::<Option<_>>().filter(|_| heads.len() == member.len()).ok_or_else(|| {
        Error::Data(format!(
            "models that vote need the same heads and labels: one has {}, another {}",
            listed(heads),
            listed(member)
        ))
    })
}

impl Vote {
    pub fn new(heads: &[Head], members: Vec<Model>) -> Result<Self> {
        let placed = |member: Model| places(heads, member.heads()).map(|places| (member, places));
        Ok(Self { heads: heads.to_vec(), members: members.into_iter().map(placed).collect::<Result<_>>()? })
    }

    pub fn forward(&self, sequences: &[&Sequence]) -> Result<Tensor> {
        let texts: Vec<&String> = sequences.iter().flat_map(|sequence| &sequence.texts).collect();
        let mut means = vec![vec![0.0; self.heads.iter().map(Head::outputs).sum()]; texts.len()];
        for (member, places) in &self.members {
            for (means, answers) in means.iter_mut().zip(member.answers(&texts)?) {
                let scores =
                    places.iter().flat_map(|(head, outputs)| outputs.iter().map(|&at| answers[*head].scores[at]));
                means.iter_mut().zip(scores).for_each(|(mean, score)| *mean += score / self.members.len() as f32);
            }
        }
        let kinds = self.heads.iter().flat_map(|head| std::iter::repeat_n(head.kind, head.outputs())).cycle();
        let outputs = means.iter().flatten().zip(kinds).map(|(&mean, kind)| kind.output_for(mean));
        Ok(Tensor::from_iter(outputs, &Device::Cpu)?.reshape((texts.len(), ()))?)
    }

    /// The first member's.
    pub fn vectors(&self, sequences: &[&Sequence]) -> Result<Tensor> {
        let texts: Vec<&String> = sequences.iter().flat_map(|sequence| &sequence.texts).collect();
        Ok(Tensor::new(self.members[0].0.vectors(&texts)?, &Device::Cpu)?)
    }
}
