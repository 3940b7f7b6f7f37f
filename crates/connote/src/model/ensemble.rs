//! Models that are made of other models.

use serde::{Deserialize, Serialize};

use super::{Manifest, Model, ModelFiles};
use crate::amobee::{Shape, System};
use crate::encoder::Weights;
use crate::network::{Network, Vote, places};
use crate::text::Reading;
use crate::{Error, Head, Result};

/// Evidence reads a window again for each of its words, so a window cannot be a whole book.
const VOTE_WINDOW: usize = 512;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ensemble {
    Vote,
    /// Its members are the sources of its features.
    Amobee(Shape),
}

impl ModelFiles {
    /// A model that answers with the mean of `members`' probabilities or values. It holds them whole.
    pub fn vote(members: Vec<Self>) -> Result<Self> {
        let [first, _, ..] = &members[..] else { return Err(Error::Data("a vote needs two or more models".into())) };
        let mut heads: Vec<Head> =
            first.manifest.heads.iter().map(|it| Head::new(&it.name, it.kind, it.labels.clone())).collect();
        heads.iter_mut().for_each(|head| head.calibration.threshold = 0.0);
        for member in &members {
            member.manifest.check_is_classifier("a member")?;
            for (index, (place, _)) in places(&heads, &member.manifest.heads)?.into_iter().enumerate() {
                heads[index].calibration.threshold +=
                    member.manifest.heads[place].calibration.threshold / members.len() as f32;
            }
        }
        // The check of a text's language needs the vocabulary that it was meant for.
        let lead = members.iter().find(|member| !member.manifest.languages.is_empty()).unwrap_or(first);
        let Manifest { base, encoder, reading, languages, .. } = lead.manifest.clone();
        let reading = Reading { by_word: false, for_members: true, window: VOTE_WINDOW, ..reading };
        let manifest =
            Manifest { ensemble: Some(Ensemble::Vote), languages, ..Manifest::new(base, encoder, reading, heads) };
        let files = Self::new(manifest, Weights::default(), lead.tokenizer.clone());
        Self { members, ..files }.hashed()
    }

    pub(super) fn network(&self) -> Result<Network> {
        match self.manifest.ensemble {
            None => Network::new(&self.manifest, &self.weights, &self.device),
            Some(_) if self.members.is_empty() || !self.manifest.reading.for_members => {
                Err(Error::compute("it has no members"))
            }
            Some(Ensemble::Vote) => {
                let members = self.members.iter().map(Model::new).collect::<Result<_>>()?;
                Ok(Network::Vote(Vote::new(&self.manifest.heads, members)?))
            }
            Some(Ensemble::Amobee(shape)) => Ok(Network::Amobee(Box::new(System::new(self, shape)?))),
        }
    }
}
