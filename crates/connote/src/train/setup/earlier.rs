//! Starts a network from where an earlier model's training left off.

use super::is_head;
use crate::encoder::{Weights, unround};
use crate::model::Manifest;
use crate::text::Reading;
use crate::train::Recipe;
use crate::{Error, Head, ModelFiles, Precision, Result};

pub(super) struct Earlier {
    files: ModelFiles,
    /// For each new head, the earlier one that it takes over.
    heads: Vec<Option<usize>>,
}

impl Earlier {
    /// Gives `manifest` the earlier model's way of reading, and its heads where the name and the labels are the same.
    pub fn open(name: &str, recipe: &Recipe, manifest: &mut Manifest) -> Result<Self> {
        let files = ModelFiles::stored(name, Precision::Int8)?;
        let old = &files.manifest;
        let is_plain = old.bilstm.is_none() && old.ensemble.is_none() && old.decoder.is_none();
        let shape = |it: &Manifest| (it.base.sha256.clone(), it.includes_base, it.encoder.layers, it.encoder.transform);
        if !is_plain || shape(old) != shape(manifest) {
            let method = if old.includes_base { "no adapters" } else { "adapters" };
            let reason = match is_plain {
                true => format!("training it further needs a recipe like its own: on {}, with {method}", old.base.id),
                false => "only a model of one encoder and its heads can be trained further".into(),
            };
            return Err(Error::Unsupported { model: name.to_owned(), reason });
        }
        manifest.reading = Reading { window: manifest.reading.window, ..old.reading };
        if recipe.languages.is_none() && manifest.languages.is_empty() {
            manifest.languages.clone_from(&old.languages);
        }
        let take_over = |head: &mut Head| {
            let same = (old.heads.iter())
                .position(|it| (&it.name, it.kind, &it.labels) == (&head.name, head.kind, &head.labels))?;
            *head = old.heads[same].clone();
            Some(same)
        };
        Ok(Self { heads: manifest.heads.iter_mut().map(take_over).collect(), files })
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
        for (new, old) in self.heads.iter().enumerate().filter_map(|(new, old)| Some((new, (*old)?))) {
            for part in ["weight", "bias"] {
                weights.insert(format!("heads.{new}.{part}"), learnt.float(&format!("heads.{old}.{part}"))?);
            }
        }
        let adapted =
            |weights: &Weights| Vec::from_iter(weights.0.keys().filter(|it| it.contains("adapter_")).cloned());
        if adapted(weights) != adapted(&learnt) {
            return Err(Error::in_recipe("its adapters.layers must be that of the model that it starts from"));
        }
        weights.0.extend(learnt.0.into_iter().filter(|(name, _)| !is_head(name) && !name.ends_with(".smoothing")));
        Ok(())
    }
}
