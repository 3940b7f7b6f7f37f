//! Keeps slow answers about texts in a file, so that each is computed once and a stopped run resumes.
//!
//! The file is a title line, then a line of JSON for each text: a hash of the answer's maker and the text, and the answer.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

/// Texts between writes: some seconds of a large model's work.
const CHUNK: usize = 256;

pub(crate) struct Cache<'a, T> {
    file: Option<(File, &'a Path)>,
    known: HashMap<String, T>,
}

impl<'a, T: Clone + Serialize + DeserializeOwned> Cache<'a, T> {
    /// `kind` tells one use's file from another's. With no `path`, nothing outlasts the run.
    pub fn open(path: Option<&'a Path>, kind: &str) -> Result<Self> {
        let Some(path) = path else { return Ok(Self { file: None, known: HashMap::new() }) };
        let expected = format!("connote {kind} cache 1");
        let read = || -> io::Result<_> {
            let mut file = File::options().read(true).append(true).create(true).open(path)?;
            let mut lines = BufReader::new(&file).split(b'\n');
            let title = lines.next().transpose()?;
            if title.as_ref().is_some_and(|title| title != expected.as_bytes()) {
                return Ok(None);
            }
            // A line that a kill cut short does not parse, and its answer is computed again.
            let entries = lines.filter_map(|line| line.map(|line| serde_json::from_slice(&line).ok()).transpose());
            let known = entries.collect::<io::Result<_>>()?;
            writeln!(file, "{}", if title.is_none() { &expected } else { "" })?;
            Ok(Some(Self { file: Some((file, path)), known }))
        };
        let fix = "It is not this command's cache, so choose another name with --cache";
        read().map_err(Error::io("write", path))?.ok_or_else(|| Error::Exists { path: path.to_owned(), fix })
    }

    /// `maker`'s answer for each text. `compute` is given those that are not known, and its refusals are not kept.
    ///
    /// `progress` is told how many of the texts are done, from before the first is computed.
    pub fn answers(
        &mut self,
        maker: &str,
        texts: &[&str],
        mut compute: impl FnMut(&[&str]) -> Result<Vec<Option<T>>>,
        mut progress: impl FnMut(usize),
    ) -> Result<Vec<Option<T>>> {
        let key = |text: &&str| format!("{:.32x}", Sha256::new().chain_update(maker).chain_update(text).finalize());
        let (keys, mut seen): (Vec<String>, _) = (texts.iter().map(key).collect(), HashSet::new());
        let unknown: Vec<usize> =
            (0..texts.len()).filter(|&at| !self.known.contains_key(&keys[at]) && seen.insert(&keys[at])).collect();
        let mut done = texts.len() - unknown.len();
        progress(done);
        for chunk in unknown.chunks(CHUNK) {
            let (answers, mut lines) =
                (compute(&chunk.iter().map(|&at| texts[at]).collect::<Vec<_>>())?, String::new());
            for (key, answer) in chunk.iter().zip(answers).filter_map(|(&at, answer)| Some((&keys[at], answer?))) {
                lines += &(serde_json::to_string(&(key, &answer)).map_err(Error::compute)? + "\n");
                self.known.insert(key.clone(), answer);
            }
            if let Some((file, path)) = &mut self.file {
                file.write_all(lines.as_bytes()).map_err(Error::io("write", path))?;
            }
            done += chunk.len();
            progress(done);
        }
        Ok(keys.iter().map(|key| self.known.get(key).cloned()).collect())
    }
}
