//! A recipe: every setting of a training run, read from TOML.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Bilstm, Dataset, Design};
use crate::labels::key;
use crate::lm::Sizes;
use crate::network::MOST_STEPS;
use crate::text::{ENGLISH, TEMPLATE_GAP};
use crate::{Error, Head, Result};

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../recipes/", $name, ".toml")))),*]
    };
}

const BUILT_IN: &[(&str, &str)] =
    &built_in!("fast", "balanced", "best", "attlstm", "pipeline", "mtl", "mpmtl", "mini-asc", "lm", "lm-adapters");

/// `docs/training.md` explains each setting.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub base: String,
    /// A model that was trained on this base in this way, to be trained further.
    pub from: Option<String>,
    /// With none, the whole encoder but its word table is tuned.
    pub adapters: Option<Adapters>,
    /// With one, the base is frozen, and gives word vectors to a BiLSTM.
    pub bilstm: Option<Bilstm>,
    /// The sizes of a language model that starts from no base.
    pub decoder: Option<Sizes>,
    /// Keeps only this many of the base's layers: evenly spaced, or for a BiLSTM the first.
    pub layers: Option<usize>,
    /// Texts in other languages are refused. By default there are none, and a student has its teacher's.
    pub languages: Option<Vec<String>>,
    /// Reads emoji as their names even where the vocabulary has tokens for them.
    pub spell_emoji: bool,
    pub ignore_names: bool,
    pub ignore_final_stop: bool,
    pub cloze: bool,
    pub at_gap: bool,
    pub message_steps: usize,
    pub window: usize,
    pub epochs: usize,
    /// A small data set gets more epochs, until it has this many steps.
    pub min_steps: usize,
    /// A large one gets fewer, down to one, to stay within this many.
    pub max_steps: Option<usize>,
    /// With 0, every epoch runs and the last is kept.
    pub patience: usize,
    pub batch: usize,
    pub learning_rate: f32,
    pub head_learning_rate: f32,
    pub warmup: f32,
    pub inverse_decay: Option<f32>,
    pub weight_decay: f32,
    pub clip: f32,
    pub balance: f32,
    /// The share of the numbers in a BiLSTM's word vectors that each step zeroes.
    pub input_dropout: f32,
    /// How often a text that has paraphrases is read as it is.
    pub original_share: f64,
    pub dev_share: f32,
    pub max_dev_rows: usize,
    pub heads: BTreeMap<String, HeadRecipe>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adapters {
    pub rank: usize,
    pub scale: f32,
    /// The share of the layers, from the top, that get adapters.
    pub layers: f32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HeadRecipe {
    pub template: Option<String>,
    /// Words that could fill the gap for each label. By default, the label's name.
    pub words: BTreeMap<String, Vec<String>>,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            base: String::new(),
            from: None,
            adapters: None,
            bilstm: None,
            decoder: None,
            layers: None,
            languages: None,
            spell_emoji: false,
            ignore_names: false,
            ignore_final_stop: false,
            cloze: true,
            at_gap: false,
            message_steps: 1,
            window: 256,
            epochs: 3,
            min_steps: 0,
            max_steps: None,
            patience: 2,
            batch: 16,
            learning_rate: 6e-4,
            head_learning_rate: 6e-4,
            warmup: 0.06,
            inverse_decay: None,
            weight_decay: 0.01,
            clip: 1.0,
            balance: 0.5,
            input_dropout: 0.0,
            original_share: 0.6,
            dev_share: 0.1,
            max_dev_rows: 1000,
            heads: BTreeMap::new(),
        }
    }
}

impl Default for Adapters {
    fn default() -> Self {
        Self { rank: 8, scale: 2.0, layers: 0.75 }
    }
}

/// Reads any settings as a recipe is read, with the line of a mistake in its message.
pub fn parse_toml<T: serde::de::DeserializeOwned>(toml: &str, name: &str) -> Result<T> {
    toml::from_str(toml).map_err(|error| {
        let line = error.span().map_or(0, |span| toml[..span.start].matches('\n').count()) + 1;
        Error::Recipe { name: name.to_owned(), reason: format!("line {line}: {}", error.message().trim()) }
    })
}

impl Recipe {
    /// A built-in recipe by name, or else a TOML file.
    pub fn load(name: &str) -> Result<Self> {
        let toml = match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Some((_, toml)) => (*toml).to_owned(),
            None => std::fs::read_to_string(name).map_err(|error| {
                let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).collect();
                let reason = format!("{error}. The built-in recipes are: {}", names.join(", "));
                Error::Recipe { name: name.to_owned(), reason }
            })?,
        };
        Self::parse(&toml, name)
    }

    /// `name` stands for the recipe in messages.
    pub fn parse(toml: &str, name: &str) -> Result<Self> {
        let recipe: Self = parse_toml(toml, name)?;
        recipe.check(name)?;
        Ok(recipe)
    }

    /// Finds settings that are out of range. `name` stands for the recipe in messages.
    pub fn check(&self, name: &str) -> Result<()> {
        let (adapters, bilstm) = (self.adapters.unwrap_or_default(), self.bilstm.unwrap_or_default());
        let share = |value: f32| (0.0..=1.0).contains(&value);
        let has_gap = |template: &String| template.matches(TEMPLATE_GAP).count() == 1;
        let rules = [
            (self.epochs > 0 && self.batch > 0, "epochs and batch must be at least 1"),
            ((1..=MOST_STEPS).contains(&self.message_steps), "message_steps must be from 1 to 16"),
            ((1..=1024).contains(&adapters.rank), "adapters.rank must be from 1 to 1024"),
            (
                self.learning_rate > 0.0 && self.head_learning_rate > 0.0 && self.clip > 0.0,
                "learning rates and clip must be above 0",
            ),
            (
                [self.warmup, self.balance, adapters.layers, self.inverse_decay.unwrap_or(0.0)].into_iter().all(share)
                    && (0.0..=1.0).contains(&self.original_share),
                "warmup, inverse_decay, balance, original_share and adapters.layers must be from 0 to 1",
            ),
            (
                self.layers.is_none_or(|layers| layers > 0 && self.adapters.is_none()),
                "layers must be at least 1, and needs a recipe with no adapters",
            ),
            (
                self.languages.iter().all(|codes| codes.is_empty() || *codes == [ENGLISH]),
                "languages must be [] or [\"en\"]",
            ),
            (self.bilstm.is_none() || self.adapters.is_none(), "a BiLSTM's base is frozen, so it takes no adapters"),
            (
                [bilstm.hidden, bilstm.filters, bilstm.dense].iter().all(|size| (1..=2048).contains(size))
                    && (1..=16).contains(&bilstm.widths),
                "a BiLSTM's sizes must be from 1 to 2048, and its widths from 1 to 16",
            ),
            (self.from.is_none() || self.bilstm.is_none(), "a BiLSTM cannot start from another model"),
            (
                [bilstm.dropout, self.input_dropout].iter().all(|rate| (0.0..1.0).contains(rate)),
                "bilstm.dropout and input_dropout must be from 0 to under 1",
            ),
            (bilstm.design == Design::Mtl || self.message_steps == 1, "of the BiLSTMs, only mtl passes messages"),
            (
                self.decoder.is_none_or(Sizes::are_usable),
                "a decoder needs 1 to 64 layers, 300 to 200000 tokens, and a width of up to 8192 that twice its heads divide",
            ),
            ((0.0..=0.5).contains(&self.dev_share), "dev_share must be from 0 to 0.5"),
            (
                self.heads.values().filter_map(|head| head.template.as_ref()).all(has_gap),
                "a template needs exactly one <mask>",
            ),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, rule)) => Err(Error::Recipe { name: name.to_owned(), reason: rule.to_owned() }),
            None => Ok(()),
        }
    }

    /// The heads and labels that it has settings for, and `heads` does not have.
    pub(super) fn unused(&self, heads: &[Head]) -> Vec<String> {
        let mut unused = Vec::new();
        for (name, settings) in &self.heads {
            match heads.iter().find(|head| head.name == *name) {
                Some(head) => {
                    let is_unknown = |label: &&String| head.labels.iter().all(|known| key(known) != key(label));
                    unused.extend(
                        settings.words.keys().filter(is_unknown).map(|label| format!("heads.{name}.words.{label}")),
                    );
                }
                None => unused.push(format!("heads.{name}")),
            }
        }
        unused
    }

    pub(super) fn languages_for(&self, data: &Dataset) -> Vec<String> {
        self.languages.clone().unwrap_or_else(|| data.languages.clone())
    }

    /// The share of the full learning rate at `step` of `steps`.
    pub(super) fn rate_share(&self, step: usize, steps: usize) -> f32 {
        let warmup = (self.warmup * steps as f32).max(1.0);
        let falling = match self.inverse_decay {
            Some(decay) => 1.0 / (1.0 + decay * step as f32),
            None => (steps - step) as f32 / (steps as f32 - warmup).max(1.0),
        };
        ((step + 1) as f32 / warmup).min(falling).min(1.0)
    }

    pub(super) fn epochs_for(&self, steps_per_epoch: usize) -> usize {
        let most = self.max_steps.map_or(usize::MAX, |steps| (steps / steps_per_epoch).max(1));
        self.epochs.min(most).max(self.min_steps.div_ceil(steps_per_epoch))
    }
}
