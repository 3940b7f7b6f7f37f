//! Sets up a BiLSTM model over frozen word vectors.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{Setup, reading, variables};
use crate::model::Manifest;
use crate::pretrained::Top;
use crate::text::{Reading, Vocabulary};
use crate::train::initial::{describe_head, initial_weights};
use crate::train::{Dataset, Recipe};
use crate::{Error, Result, WordVectors};

impl Setup {
    pub fn bilstm(data: &Dataset, recipe: &Recipe, seed: u64, words: &WordVectors) -> Result<Self> {
        let settings = recipe.bilstm.ok_or_else(|| Error::in_recipe("it has no [bilstm] table"))?;
        let (positions, width) = words.shape;
        let reading =
            Reading { by_word: true, ..reading(recipe, &Vocabulary::from_json(&words.tokenizer)?, positions)? };
        let heads = (0..data.heads.len()).map(|head| describe_head(data, head, recipe, Top::Nothing)).collect();
        let manifest = Manifest {
            bilstm: Some(settings),
            message_steps: recipe.message_steps,
            includes_base: words.config.layers == 0,
            languages: recipe.languages_for(data),
            ..Manifest::new(words.base.clone(), words.config, reading, heads)
        };
        let parameters = settings.parameters(&manifest, width);
        let mut weights = initial_weights(parameters, &mut ChaCha8Rng::seed_from_u64(seed))?;
        let trainable = variables(&mut weights, |_| true)?;
        let model = words.model_of(&manifest, &weights)?;
        Ok(Self {
            manifest,
            model,
            trainable,
            from: None,
            frozen: words.saved.clone(),
            tokenizer: words.tokenizer.clone(),
        })
    }
}
