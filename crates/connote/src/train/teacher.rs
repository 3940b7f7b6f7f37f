//! Distillation's first half: a teacher's answers for unlabelled texts.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Dataset, Progress};
use crate::cache::Cache;
use crate::labels::Target;
use crate::{Answer, LabelledText, Model, Prediction, Result, Status};

type Scores = Vec<Vec<f32>>;

impl Dataset {
    /// Labels `texts` with `teacher`'s probabilities. Repeats, and texts that it refuses, are left out.
    pub fn taught_by(
        teacher: &Model,
        texts: Vec<String>,
        cache: Option<&Path>,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let mut seen = HashSet::new();
        let distinct: Vec<&str> = texts.iter().map(String::as_str).filter(|text| seen.insert(*text)).collect();
        // A refusal costs nothing to repeat, and depends on a setting that the teacher's hash leaves out.
        let scores = |Prediction { status, answers, .. }| -> Option<Scores> {
            (status == Status::Ok).then(|| answers.into_iter().map(|answer| answer.scores).collect())
        };
        let found = Cache::open(cache, "teacher")?.answers(
            teacher.hash(),
            &distinct,
            |texts| Ok(teacher.predict(texts)?.into_iter().map(scores).collect()),
            |done| report(Progress::Taught { done, total: distinct.len() }),
        )?;
        let row = |(text, scores): (&&str, Option<Scores>)| {
            Some((text.to_string(), scores?.into_iter().map(|scores| Answer { scores }).collect()))
        };
        Self::from_answers(teacher, distinct.iter().zip(found).filter_map(row).collect(), texts.len())
    }

    /// Where a taught text also has a true answer, the student learns the mean of that and the teacher's.
    ///
    /// Each row's annotations are for `heads`, which are indices of the teacher's.
    pub fn with_true_answers(mut self, heads: &[usize], rows: &[LabelledText]) -> Result<Self> {
        for (column, &index) in heads.iter().enumerate() {
            let given = rows.iter().zip(self.known_targets(index, rows, column)?);
            let given: HashMap<_, _> = given.filter_map(|(row, target)| Some((&row.text, target?))).collect();
            for ((text, answers), targets) in self.texts.iter().zip(&mut self.taught).zip(&mut self.targets) {
                let Some(target) = given.get(text) else { continue };
                for (label, score) in answers[index].scores.iter_mut().enumerate() {
                    *score = score.midpoint(target.value().unwrap_or(f32::from(target.labels().contains(&label))));
                }
                targets[index] =
                    Some(target.value().map_or(target.clone(), |_| Target::Value(answers[index].scores[0])));
            }
        }
        Ok(self)
    }
}
