//! The sizes and settings of every stage, read from TOML.

use connote::amobee::Sizes;
use connote::embed;
use connote::train::Recipe;
use serde::Deserialize;

use crate::{Error, Result};

const BUILT_IN: [(&str, &str); 3] = [
    ("small", include_str!("../../../../recipes/amobee/small.toml")),
    ("paper", include_str!("../../../../recipes/amobee/paper.toml")),
    ("quick", include_str!("../../../../recipes/amobee/quick.toml")),
];

/// `docs/papers/amobee.md` explains each setting.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// With one, it is the ensemble's scorer in place of the decoder.
    pub(super) masked_lm: Option<String>,
    /// With none, a decoder is trained from scratch by `pretraining`.
    pub(super) decoder: Option<String>,
    /// Beside a masked model, the most rows that the decoder is tuned on, and scored on.
    pub(super) decoder_rows: Option<usize>,
    pub(super) decoder_sample: Option<usize>,
    /// Of any one set.
    pub(super) most_rows: Option<usize>,
    /// With any, a training row has its LM2 features from a model that was tuned on the other folds.
    pub(super) folds: usize,
    pub(super) held_out: f64,
    pub(super) members: u64,
    pub(super) pretraining: Recipe,
    pub(super) tuning: Recipe,
    pub(super) helpers: Recipe,
    pub(super) embedding: embed::Settings,
    pub(super) ensemble: Sizes,
}

impl Plan {
    /// `small`, `paper`, `quick`, or else a TOML file.
    pub fn load(name: &str) -> Result<Self> {
        let invalid = |reason: String| Error::Model(connote::Error::Recipe { name: name.to_owned(), reason });
        let toml = match BUILT_IN.iter().find(|(built_in, _)| *built_in == name) {
            Some((_, toml)) => toml.to_string(),
            None => std::fs::read_to_string(name)
                .map_err(|error| invalid(format!("{error}. The built-in ones are small, paper and quick")))?,
        };
        let plan: Self = connote::train::parse_toml(&toml, name)?;
        if plan.members == 0 || plan.folds == 1 || !(0.0..=0.5).contains(&plan.held_out) {
            return Err(invalid("members must be at least 1, folds other than 1, and held_out from 0 to 0.5".into()));
        }
        [&plan.pretraining, &plan.tuning, &plan.helpers].iter().try_for_each(|recipe| recipe.check(name))?;
        plan.embedding.check().and(plan.ensemble.check())?;
        Ok(plan)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_plans_load_and_the_papers_has_its_128_e2s() {
        let plans = BUILT_IN.map(|(name, _)| Plan::load(name).unwrap());
        assert_eq!(
            plans.map(|plan| (plan.members as usize * plan.ensemble.e2s, plan.ensemble.e1s)),
            [(8, 2), (128, 8), (2, 2)]
        );
    }
}
