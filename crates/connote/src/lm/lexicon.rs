//! The words that may fill a gap, and how their log-probabilities become a label's probability.

use crate::labels::key;
use crate::{Error, Head, OwnLabels, Result};

/// The paper's appendix A.
const EMOTIONS: [(&str, &str); 6] = [
    ("anger", "anger angry fuming angrily angrier angers angered furious"),
    ("disgust", "disgust disgusted disgusting disgustedly disgusts"),
    ("fear", "fear feared fearing fearfully frightens fearful afraid scared"),
    ("joy", "joy happy thrilling joyfully happily happier delights joyful joyous"),
    ("sad", "sad sadden depressing depressingly sadder depresses sorrowful saddened"),
    ("surprise", "surprise surprised surprising surprisingly surprises shocked"),
];

#[derive(Clone, Debug)]
pub struct Lexicon {
    head: Head,
    /// Label by label.
    words: Vec<String>,
}

/// The features of the paper's section 4.
#[derive(Clone, Debug, PartialEq)]
pub struct Scores {
    /// By label, from its likeliest word.
    pub probabilities: Vec<f32>,
    /// The log-probability with the likeliest word of all.
    pub complexity: f32,
    /// By word, its log-probability less the complexity.
    pub shifted: Vec<f32>,
}

impl Default for Lexicon {
    fn default() -> Self {
        let entries = EMOTIONS.map(|(label, words)| (label.to_owned(), words.split(' ').map(String::from).collect()));
        Self::new(entries).expect("the paper's lexicon is valid")
    }
}

impl Lexicon {
    /// Each label with its words. With none, its name is its word.
    pub fn new(entries: impl IntoIterator<Item = (String, Vec<String>)>) -> Result<Self> {
        let (mut head, words) = OwnLabels::new(entries).head()?;
        head.calibration.scale = 1.0;
        let mut seen = std::collections::HashSet::new();
        if let Some(word) = words.iter().find(|word| !seen.insert(key(word))) {
            return Err(Error::Data(format!("the lexicon has the word {word:?} twice")));
        }
        Ok(Self { head, words })
    }

    pub fn labels(&self) -> &[String] {
        &self.head.labels
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn label(&self, name: &str) -> Result<usize> {
        self.head.label(name).ok_or_else(|| {
            Error::Data(format!("the lexicon has no label {name:?}. Its labels are: {}", self.labels().join(", ")))
        })
    }

    pub fn words_of(&self, label: usize) -> impl Iterator<Item = usize> + use<> {
        self.head.word_owners().enumerate().filter(move |&(_, owner)| owner == label).map(|(word, _)| word)
    }

    /// The likeliest of `label`'s words.
    pub fn likeliest(&self, label: usize, Scores { shifted, .. }: &Scores) -> Option<&String> {
        self.words_of(label).max_by(|&a, &b| shifted[a].total_cmp(&shifted[b])).map(|word| &self.words[word])
    }

    /// From each word's log-probability.
    pub fn scores(&self, log_probabilities: &[f32]) -> Scores {
        let best = |label| self.words_of(label).map(|word| log_probabilities[word]).fold(f32::MIN, f32::max);
        let best: Vec<f32> = (0..self.labels().len()).map(best).collect();
        let complexity = best.iter().copied().fold(f32::MIN, f32::max);
        let shifted = log_probabilities.iter().map(|word| word - complexity).collect();
        Scores { probabilities: self.head.scores(&best), complexity, shifted }
    }
}

impl Scores {
    /// The likeliest label.
    pub fn label(&self) -> usize {
        crate::best(&self.probabilities).0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_papers_table_2() {
        let entries =
            [("joy", ["happy", "happier"]), ("angry", ["angry", "angrier"]), ("surprise", ["surprise", "surprised"])];
        let lexicon =
            Lexicon::new(entries.map(|(label, words)| (label.to_owned(), words.map(String::from).to_vec()))).unwrap();
        let scores = lexicon.scores(&[-24.38, -19.7, -26.8, -21.9, -27.6, -31.5]);
        assert_eq!(
            scores.probabilities.iter().map(|p| format!("{p:.5}")).collect::<Vec<_>>(),
            ["0.89995", "0.09972", "0.00033"]
        );
        assert_eq!((scores.complexity, scores.shifted[1], scores.shifted[3]), (-19.7, 0.0, -21.9 + 19.7));
        assert_eq!(Lexicon::default().words().len(), 44);
    }
}
