//! The paper's tables, with our figures beside its own.

use connote::evaluate::{Labelling, paired_p_value};

use super::data::{Corpus, LABELS, Labels};
use super::runs::Run;
use crate::markdown::{percent, row, table};

/// The paper's Table 2: precision, recall and F1 for the event, the polarity, and both together.
const PAPER: [(&str, [f64; 9]); 5] = [
    ("ATTLSTM", [88.53, 87.60, 87.65, 82.43, 82.48, 82.21, 75.06, 72.51, 72.72]),
    ("PIPELINE", [88.53, 87.60, 87.65, 82.81, 82.75, 82.68, 75.47, 73.85, 73.69]),
    ("MTL", [89.35, 89.22, 89.18, 82.94, 83.02, 83.17, 76.79, 74.39, 74.48]),
    ("MPMTL", [90.06, 89.95, 89.10, 83.01, 83.29, 83.31, 78.57, 74.93, 75.02]),
    ("MPMTL(Aug)", [91.65, 90.11, 91.03, 84.61, 84.64, 84.52, 78.99, 76.28, 75.95]),
];
const PAPER_PIVOTS: [&str; 4] = ["none: 75.02", "+ Spanish: 75.37", "+ Dutch: 75.95", "+ German: 74.62"];
/// Words that find the three test sentences of Table 3.
const CASES: [&str; 3] = ["Erbakan", "overweight uncle", "mountain-view"];

/// A named system's runs.
pub(super) type Named<'a> = (&'a str, &'a [Run]);

pub(super) struct Tables<'a>(pub &'a Corpus);

impl Tables<'_> {
    /// Each run's labels for the event, the polarity or (as task 2) the pair.
    fn labellings(&self, runs: &[Run], task: usize) -> Vec<Labelling> {
        let class = |&[event, polarity]: &Labels| [event, polarity, event * LABELS[1].len() + polarity][task];
        let truths = || self.0.test.iter().map(|sentence| class(&sentence.labels));
        runs.iter().map(|run| Labelling::new(truths().zip(run.predicted.iter().map(class)))).collect()
    }

    fn columns(&self, runs: &[Run], task: usize) -> [String; 3] {
        let scores: Vec<_> = self.labellings(runs, task).iter().map(Labelling::weighted).collect();
        [0, 1, 2].map(|measure| percent(scores.iter().map(|it| [it.precision, it.recall, it.f1][measure])))
    }

    fn p_value(&self, runs: &[Run], other: &[Run]) -> String {
        format!("{:.3}", paired_p_value(&self.labellings(runs, 2), &self.labellings(other, 2)))
    }

    pub fn comparison(&self, systems: &[Named]) -> String {
        let mut rows = vec![row(&["Model", "P-e", "R-e", "F1-e", "P-p", "R-p", "F1-p", "P-o", "R-o", "F1-o"])];
        for &(name, runs) in systems {
            rows.push([vec![name.to_owned()], (0..3).flat_map(|task| self.columns(runs, task)).collect()].concat());
            let paper = PAPER.iter().find(|(paper, _)| *paper == name);
            rows.extend(paper.map(|(_, figures)| {
                [vec!["  in the paper".into()], figures.map(|it| format!("{it:.2}")).to_vec()].concat()
            }));
        }
        table(&rows)
    }

    /// Each system against the first, and against the one before it.
    pub fn paired(&self, systems: &[Named]) -> String {
        let against = format!("p against {}", systems[0].0);
        let mut rows = vec![row(&["Model", "Seeds", "F1-o", &against, "p against the row above"])];
        for (at, &(name, runs)) in systems.iter().enumerate() {
            rows.push(row(&[name, &runs.len().to_string(), &self.columns(runs, 2)[2]]));
            let others = [0, at.saturating_sub(1)].into_iter().filter(|_| at > 0);
            rows[at + 1].extend(others.map(|other| self.p_value(runs, systems[other].1)));
        }
        table(&rows)
    }

    pub fn cases(&self, systems: &[Named]) -> String {
        let mut rows = vec![row(&["Sentence", "Event", "Polarity"])];
        rows[0].extend(systems.iter().map(|(name, _)| name.to_string()));
        for (at, sentence) in
            CASES.iter().filter_map(|key| self.0.test.iter().enumerate().find(|(_, it)| it.text.contains(key)))
        {
            let right = |runs: &[Run], head: usize| {
                runs.iter().filter(|run| run.predicted[at][head] == sentence.labels[head]).count()
            };
            let counts =
                systems.iter().map(|(_, runs)| format!("{} and {} of {}", right(runs, 0), right(runs, 1), runs.len()));
            let [event, polarity] = sentence.labels;
            rows.push([row(&[&sentence.text, LABELS[0][event], LABELS[1][polarity]]), counts.collect()].concat());
        }
        table(&rows)
    }

    pub fn pivots(&self, systems: &[Named]) -> String {
        let mut rows = self.variants("Pivots", systems);
        let paper = ["F1-o in the paper"].into_iter().chain(PAPER_PIVOTS);
        rows.iter_mut().zip(paper).for_each(|(row, paper)| row.push(paper.into()));
        table(&rows)
    }

    pub fn steps(&self, systems: &[Named]) -> String {
        table(&self.variants("Steps", systems))
    }

    fn variants(&self, setting: &str, systems: &[Named]) -> Vec<Vec<String>> {
        let line = |&(name, runs): &Named| {
            let dev = percent(runs.iter().filter_map(|run| run.dev_score));
            [row(&[name, &dev]), (0..3).map(|task| self.columns(runs, task)[2].clone()).collect()].concat()
        };
        [row(&[setting, "Dev macro-F1", "F1-e", "F1-p", "F1-o"])].into_iter().chain(systems.iter().map(line)).collect()
    }
}
