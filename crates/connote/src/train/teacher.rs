//! Distillation's first half: a teacher's answers for unlabelled texts, kept in a file so that each is computed once.
//!
//! The file is a title line, then a line of JSON for each text: a hash of the teacher and the text, and each head's scores.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{Dataset, Progress};
use crate::{Answer, Error, Model, Result, Status};

const TITLE: &str = "connote teacher cache 1";
/// Texts between writes: some seconds of a large teacher's work.
const CHUNK: usize = 256;

type Scores = Vec<Vec<f32>>;

impl Dataset {
    /// Labels `texts` with `teacher`'s probabilities. Repeats, and texts that it refuses, are left out.
    pub fn taught_by(
        teacher: &Model,
        mut texts: Vec<String>,
        cache: Option<&Path>,
        report: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let (given, mut seen) = (texts.len(), HashSet::new());
        let key =
            |text: &str| format!("{:.32x}", Sha256::new().chain_update(teacher.hash()).chain_update(text).finalize());
        texts.retain(|text| seen.insert(key(text)));
        let (mut file, mut known) = match cache {
            Some(path) => open(path).map(|(file, known)| (Some((file, path)), known))?,
            None => (None, HashMap::new()),
        };

        let unknown: Vec<&String> = texts.iter().filter(|text| !known.contains_key(&key(text))).collect();
        let (total, mut done) = (texts.len(), texts.len() - unknown.len());
        report(Progress::Taught { done, total });
        for chunk in unknown.chunks(CHUNK) {
            let mut lines = String::new();
            for (text, prediction) in chunk.iter().zip(teacher.predict(chunk)?) {
                // A refusal costs nothing to repeat, and depends on a setting that the hash leaves out.
                if prediction.status == Status::Ok {
                    let scores: Scores = prediction.answers.into_iter().map(|answer| answer.scores).collect();
                    lines += &(serde_json::to_string(&(key(text), &scores)).map_err(Error::compute)? + "\n");
                    known.insert(key(text), scores);
                }
            }
            if let Some((file, path)) = &mut file {
                file.write_all(lines.as_bytes()).map_err(Error::io("write", path))?;
            }
            done += chunk.len();
            report(Progress::Taught { done, total });
        }

        let answers = |text: String| {
            let answers = known.remove(&key(&text))?.into_iter().map(|scores| Answer { scores });
            Some((text, answers.collect()))
        };
        Self::from_answers(teacher, texts.into_iter().filter_map(answers).collect(), given)
    }
}

fn open(path: &Path) -> Result<(File, HashMap<String, Scores>)> {
    let read = || -> io::Result<_> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut lines = BufReader::new(&file).split(b'\n');
        let title = lines.next().transpose()?;
        if title.as_ref().is_some_and(|title| title != TITLE.as_bytes()) {
            return Ok(None);
        }
        // A line that a kill cut short does not parse, and its text is labelled again.
        let entries = lines.filter_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose());
        let known = entries.collect::<io::Result<_>>()?;
        writeln!(file, "{}", if title.is_none() { TITLE } else { "" })?;
        Ok(Some((file, known)))
    };
    let fix = "It is not a teacher's cache, so choose another name with --cache";
    read().map_err(Error::io("write", path))?.ok_or_else(|| Error::Exists { path: path.to_owned(), fix })
}
