//! A corpus as it streams in: cleaned, without its repeats, counted, and kept in a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};

use rayon::prelude::*;

use super::near_duplicates::{Memory, Seen, Sketch};
use super::words::spaced_words;
use super::{RARE, Settings};
use crate::{Error, Result, Status};

/// With more distinct words than this, the rarest so far are forgotten.
const MOST_COUNTED: usize = 20_000_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub texts: usize,
    /// Or too long.
    pub blank: usize,
    pub repeats: usize,
    pub near_repeats: usize,
    pub words: u64,
}

pub struct Corpus {
    /// A line for each text that was kept.
    file: File,
    /// With none, repeats are kept.
    memory: Option<Memory>,
    frequencies: HashMap<String, u64>,
    pub counts: Counts,
}

pub(super) fn in_temporary_file(cause: io::Error) -> Error {
    Error::io("keep the corpus in", &std::env::temp_dir())(cause)
}

impl Corpus {
    pub fn new(keep_repeats: bool) -> Result<Self> {
        let (file, memory) = (tempfile::tempfile().map_err(in_temporary_file)?, (!keep_repeats).then(Memory::default));
        Ok(Self { file, memory, frequencies: HashMap::new(), counts: Counts::default() })
    }

    /// Some thousands of texts at a time keep every thread busy.
    pub fn add(&mut self, texts: &[impl AsRef<str> + Sync]) -> Result<()> {
        let usable =
            texts.par_iter().map(AsRef::as_ref).filter(|text| Status::of(text) == Status::Ok).map(spaced_words);
        let usable: Vec<_> = usable.map(|words| (self.memory.is_some().then(|| Sketch::new(&words)), words)).collect();
        self.counts.texts += texts.len();
        self.counts.blank += texts.len() - usable.len();
        let mut lines = String::new();
        for (sketch, words) in usable {
            match self.memory.as_mut().zip(sketch).map_or(Seen::Never, |(memory, sketch)| memory.add(&sketch)) {
                Seen::Exactly => self.counts.repeats += 1,
                Seen::Nearly => self.counts.near_repeats += 1,
                Seen::Never => lines.extend([&*words, "\n"]),
            }
        }
        for word in lines.split_ascii_whitespace() {
            self.counts.words += 1;
            match self.frequencies.get_mut(word) {
                Some(count) => *count += 1,
                None => drop(self.frequencies.insert(word.to_owned(), 1)),
            }
        }
        let mut least = 1;
        while self.frequencies.len() > MOST_COUNTED {
            self.frequencies.retain(|_, count| *count > least);
            least += 1;
        }
        self.file.write_all(lines.as_bytes()).map_err(in_temporary_file)
    }

    /// The words that get vectors, with their counts. The first is the rare-word token, which has all the others'.
    pub(super) fn vocabulary(&self, settings: &Settings) -> Result<Vec<(&str, u64)>> {
        let common = self.frequencies.iter().filter(|&(word, &count)| count >= settings.min_count && word != RARE);
        let mut words: Vec<(&str, u64)> = common.map(|(word, &count)| (&**word, count)).collect();
        if words.is_empty() {
            return Err(Error::Data(format!("no word occurs {} times or more in the corpus", settings.min_count)));
        }
        words.sort_unstable_by_key(|&(word, count)| (std::cmp::Reverse(count), word));
        words.truncate(settings.vocabulary - 1);
        words.insert(0, (RARE, self.counts.words - words.iter().map(|(_, count)| count).sum::<u64>()));
        Ok(words)
    }

    /// The kept texts from the start, some thousands of words at a time.
    pub(super) fn chunks(&self) -> io::Result<impl Iterator<Item = io::Result<String>>> {
        (&self.file).rewind()?;
        let mut reader = BufReader::with_capacity(1 << 16, &self.file);
        let mut next = move || {
            let mut chunk = String::new();
            while chunk.len() < 1 << 15 && reader.read_line(&mut chunk)? > 0 {}
            Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
        };
        Ok(std::iter::from_fn(move || next().transpose()))
    }
}
