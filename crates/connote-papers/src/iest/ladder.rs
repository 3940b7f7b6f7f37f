//! The ladder: each level's score beside the paper's.

use connote::GAP;
use connote::amobee::Level;
use connote::evaluate::Labelling;

use super::data::Tweet;
use crate::markdown::{percent, row, table};

/// The paper gives these on its dev set, and for mini-ASC as accuracy.
pub(super) const LEVELS: [(Level, &str, &str); 6] = [
    (Level::Embeddings, "Feature network: sentences and emoji", "58.7"),
    (Level::LanguageModels, "Feature network: LM1 and LM2", "63.7"),
    (Level::SemEval, "Feature network: SemEval and LM1", "64.6"),
    (Level::MiniAsc, "One mini-ASC", "66.9"),
    (Level::E1, "E1", "70.0"),
    (Level::E2, "E2", "70.2"),
];

pub(super) struct Ladder<'a> {
    tweets: &'a [Tweet],
    rows: Vec<Vec<String>>,
}

impl<'a> Ladder<'a> {
    pub fn new(tweets: &'a [Tweet]) -> Self {
        Self { tweets, rows: vec![row(&["Level", "Tweets", "Networks", "Macro-F1", "Without un___", "In the paper"])] }
    }

    /// `runs` has each network's labels for the first so many tweets.
    pub fn add(&mut self, name: &str, runs: &[Vec<usize>], paper: &str) {
        let Some(first) = runs.first() else { return };
        let has_prefix = |tweet: &Tweet| tweet.text.to_uppercase().contains(&format!("UN{GAP}"));
        let score = |with_prefixes: bool| {
            percent(runs.iter().map(|labels| {
                let rows = self.tweets.iter().zip(labels).filter(|(tweet, _)| with_prefixes || !has_prefix(tweet));
                Labelling::new(rows.map(|(tweet, &label)| (tweet.label, label))).macro_f1()
            }))
        };
        self.rows.push(row(&[
            name,
            &first.len().to_string(),
            &runs.len().to_string(),
            &score(true),
            &score(false),
            paper,
        ]));
    }

    pub fn table(&self) -> String {
        table(&self.rows)
    }
}
