//! Starts a network from where an earlier model's training left off.

use std::ops::Range;

use candle_core::Tensor;

use super::is_head;
use crate::encoder::{Weights, unround};
use crate::labels::key;
use crate::model::Manifest;
use crate::text::Reading;
use crate::train::Recipe;
use crate::{Error, Head, HeadKind, ModelFiles, Precision, Result};

pub(super) struct Earlier {
    files: ModelFiles,
    /// For each new head that takes over an earlier one: which, and where each of its outputs starts from.
    heads: Vec<Option<(usize, Vec<Rows>)>>,
}

/// Of a head's weights, which have a row for each word of each label.
enum Rows {
    Learnt(Range<usize>),
    Fresh(Range<usize>),
}

impl Earlier {
    /// Gives `manifest` the earlier model's way of reading, and what it knew of heads with the same name.
    pub fn open(name: &str, recipe: &Recipe, manifest: &mut Manifest) -> Result<Self> {
        let files = ModelFiles::stored(name, Precision::Int8)?;
        let old = &files.manifest;
        let refuse = |reason: String| Err(Error::Unsupported { model: name.to_owned(), reason });
        if old.bilstm.is_some() || old.ensemble.is_some() || old.decoder.is_some() {
            return refuse("only a model of one encoder and its heads can be trained further".into());
        }
        let shape = |it: &Manifest| (it.base.sha256.clone(), it.includes_base, it.encoder.layers, it.encoder.transform);
        if shape(old) != shape(manifest) {
            return refuse(format!(
                "training it further needs a recipe like its own: on {}, with {} layers, cloze = {} and {}adapters",
                old.base.id,
                old.encoder.layers,
                old.encoder.transform.is_some(),
                if old.includes_base { "no " } else { "" }
            ));
        }
        manifest.reading = Reading { window: manifest.reading.window, ..old.reading };
        if recipe.languages.is_none() && manifest.languages.is_empty() {
            manifest.languages.clone_from(&old.languages);
        }
        let is_only = manifest.heads.len() == 1 && old.heads.len() == 1;
        let head = |head: &mut Head| {
            let at = old
                .heads
                .iter()
                .position(|it| it.kind == head.kind && (is_only || key(&it.name) == key(&head.name)))?;
            Some((at, take_over(head, &old.heads[at], recipe)?))
        };
        Ok(Self { heads: manifest.heads.iter_mut().map(head).collect(), files })
    }

    pub fn hash(&self) -> String {
        self.files.manifest.hash()
    }

    pub fn has_head(&self, head: usize) -> bool {
        self.heads[head].is_some()
    }

    /// Replaces the starting values in `weights` with what was learnt.
    pub fn restore(&self, weights: &mut Weights) -> Result<()> {
        let mut learnt = self.files.weights.clone();
        if self.files.manifest.includes_base {
            unround(self.files.manifest.encoder, &mut learnt)?;
        }
        if adapters(weights)? != adapters(&learnt)? {
            return Err(Error::in_recipe("its [adapters] must be those of the model that it starts from"));
        }
        for (new, (old, rows)) in self.heads.iter().enumerate().filter_map(|(new, old)| Some((new, old.as_ref()?))) {
            for part in ["weight", "bias"] {
                let name = format!("heads.{new}.{part}");
                let (fresh, learnt) = (weights.float(&name)?, learnt.float(&format!("heads.{old}.{part}"))?);
                let rows = rows.iter().map(|rows| match rows {
                    Rows::Learnt(rows) => learnt.narrow(0, rows.start, rows.len()),
                    Rows::Fresh(rows) => fresh.narrow(0, rows.start, rows.len()),
                });
                weights.insert(name, Tensor::cat(&rows.collect::<Result<Vec<_>, _>>()?, 0)?.contiguous()?);
            }
        }
        weights.0.extend(learnt.0.into_iter().filter(|(name, _)| !is_head(name) && !name.ends_with(".smoothing")));
        Ok(())
    }
}

/// If they have a label in common. A numeric head keeps the scale of its new values.
fn take_over(head: &mut Head, old: &Head, recipe: &Recipe) -> Option<Vec<Rows>> {
    let rows_of = |head: &Head, output: usize| {
        let counts = head.word_counts();
        let start = counts[..output].iter().sum();
        start..start + counts[output]
    };
    let known = |output: usize| match head.labels.get(output) {
        Some(label) => old.label(label),
        None => Some(0),
    };
    (0..head.outputs()).find_map(known)?;
    let rows =
        |output| known(output).map_or_else(|| Rows::Fresh(rows_of(head, output)), |at| Rows::Learnt(rows_of(old, at)));
    let rows: Vec<Rows> = (0..head.outputs()).map(rows).collect();

    head.set_word_counts(rows.iter().map(|(Rows::Learnt(rows) | Rows::Fresh(rows))| rows.len()).collect());
    if recipe.heads.get(&head.name).is_none_or(|it| it.template.is_none()) {
        head.template.clone_from(&old.template);
    }
    if head.kind != HeadKind::Numeric {
        head.calibration = old.calibration;
    }
    Some(rows)
}

/// Their scale, and each one's name and size.
fn adapters(weights: &Weights) -> Result<impl PartialEq + use<>> {
    let names = weights.0.keys().filter(|name| name.contains(".adapter_"));
    let sizes = names.map(|name| Ok((name.clone(), weights.float(name)?.elem_count())));
    Ok((
        weights.float("adapter_scale").ok().map(|it| it.to_scalar::<f32>()).transpose()?,
        sizes.collect::<Result<Vec<_>>>()?,
    ))
}
