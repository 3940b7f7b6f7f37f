//! The predictions made so far, on disk, so that a stopped run need not make them again.
//!
//! A resumed run reads its input from the top and writes its output anew, taking predictions from here while they last.
//! So every format resumes in the same way, and no row can be lost or doubled. The file holds no text. It is a series
//! of frames, each a length, a checksum and a body: first the run's [`Record`], then predictions with their texts' hashes.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use connote::Prediction;
use sha2::{Digest, Sha256};

use super::{Record, hidden_beside};
use crate::{Error, Result};

/// A kill loses this much work and the rows in hand, and a run that is shorter leaves no file.
const WRITE_EVERY: Duration = Duration::from_millis(500);
/// The first rows are written at once if they took this long.
const SLOW_START: Duration = Duration::from_secs(4);

/// Some ten thousand rows. Another run's journal is replaced unasked only if it is smaller.
const WORTH_KEEPING: u64 = 1 << 20;

type Entry = (u64, Prediction);

pub struct Journal {
    path: PathBuf,
    record: Record,
    must_match: bool,
    file: Option<File>,
    replay: Option<Replay>,
    unwritten: Vec<Entry>,
    next_write: Instant,
    replayed: usize,
}

/// The frame being replayed.
struct Replay {
    start: u64,
    taken: Vec<Entry>,
    left: VecDeque<Entry>,
}

impl Journal {
    /// Takes up the journal of `output` if it is from the same run. One from another is an error if `must_match` or it
    /// is long, and is otherwise replaced.
    pub fn open(output: &Path, record: &Record, must_match: bool) -> Result<Self> {
        let (path, record) = (hidden_beside(output, "resume"), record.clone());
        let mut journal = Self {
            path,
            record,
            must_match,
            file: None,
            replay: None,
            unwritten: Vec::new(),
            next_write: Instant::now() + SLOW_START,
            replayed: 0,
        };
        if !journal.path.exists() {
            return Ok(journal);
        }
        let unreadable = Error::io("read", &journal.path);
        let mut file = File::options().read(true).write(true).open(&journal.path).map_err(&unreadable)?;
        let earlier = read_frame(&mut file).map_err(&unreadable)?.and_then(|body| serde_json::from_slice(&body).ok());
        let (start, size) = (file.stream_position().map_err(&unreadable)?, file.metadata().map_err(unreadable)?.len());
        match earlier.map(|earlier| journal.record.difference(&earlier)) {
            Some(None) => {
                journal.replay = Some(Replay { start, taken: Vec::new(), left: VecDeque::new() });
                journal.file = Some(file);
            }
            Some(Some(difference)) if must_match => return Err(Error::Changed(difference)),
            Some(Some(difference)) if size > WORTH_KEEPING => {
                let fix = format!("Choose another output, or delete {} to start afresh", journal.path.display());
                return Err(Error::Unsuitable(format!("a long run was stopped here, and {difference}. {fix}")));
            }
            None if size > 0 => {
                let fix = "is not the progress of a run. Move or delete it";
                return Err(Error::Unsuitable(format!("{} {fix}", journal.path.display())));
            }
            _ => journal.remove_file()?,
        }
        Ok(journal)
    }

    pub fn is_resuming(&self) -> bool {
        self.replay.is_some()
    }

    /// How many texts have had their predictions from it.
    pub fn replayed(&self) -> usize {
        self.replayed
    }

    /// The predictions for as many of `texts`, from the first, as it holds.
    pub(super) fn replay(&mut self, texts: &[&str]) -> Result<Vec<Prediction>> {
        let mut found = Vec::new();
        for text in texts {
            let Some((hash, prediction)) = self.peek().map_err(Error::io("read", &self.path))? else { break };
            if hash == short_hash(text) {
                found.push(prediction);
                self.replay.iter_mut().for_each(|replay| replay.taken.extend(replay.left.pop_front()));
            } else if self.must_match {
                return Err(Error::Changed("the input has changed"));
            } else {
                self.end_replay().map_err(Error::io("write", &self.path))?;
            }
        }
        self.replayed += found.len();
        Ok(found)
    }

    fn peek(&mut self) -> io::Result<Option<Entry>> {
        let (Some(replay), Some(file)) = (&mut self.replay, &mut self.file) else { return Ok(None) };
        if replay.left.is_empty() {
            let start = file.stream_position()?;
            let left = read_frame(file)?.and_then(|body| postcard::from_bytes(&body).ok()).unwrap_or_default();
            *replay = Replay { start, taken: Vec::new(), left };
        }
        let next = replay.left.front().cloned();
        if next.is_none() {
            self.end_replay()?;
        }
        Ok(next)
    }

    /// Cuts off whatever was not replayed, such as a frame that a kill left half written.
    fn end_replay(&mut self) -> io::Result<()> {
        let (Some(replay), Some(file)) = (self.replay.take(), &mut self.file) else { return Ok(()) };
        self.unwritten = replay.taken;
        file.set_len(replay.start)?;
        file.seek(SeekFrom::End(0)).map(drop)
    }

    pub(super) fn add(&mut self, texts: &[&str], predictions: &[Prediction]) -> Result<()> {
        self.unwritten.extend(texts.iter().map(short_hash).zip(predictions.iter().cloned()));
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let now = Instant::now();
        if now < self.next_write {
            self.next_write = self.next_write.min(now + WRITE_EVERY);
            return Ok(());
        }
        self.next_write = now + WRITE_EVERY;
        self.write().map_err(Error::io("write", &self.path))
    }

    fn write(&mut self) -> io::Result<()> {
        let entries = frame(&postcard::to_allocvec(&std::mem::take(&mut self.unwritten)).map_err(io::Error::other)?);
        let Some(file) = &mut self.file else {
            let bytes = [frame(&serde_json::to_vec(&self.record)?), entries].concat();
            // With half a record, it could not be told from someone else's file of that name.
            let written = self.file.insert(File::create_new(&self.path)?).write_all(&bytes);
            return written.inspect_err(|_| drop(std::fs::remove_file(&self.path)));
        };
        file.write_all(&entries)
    }

    /// Call it once the output is whole.
    pub fn finish(mut self) -> Result<()> {
        self.file.take().map_or(Ok(()), |_| self.remove_file())
    }

    fn remove_file(&self) -> Result<()> {
        std::fs::remove_file(&self.path).map_err(Error::io("remove", &self.path))
    }
}

fn short_hash(bytes: impl AsRef<[u8]>) -> u64 {
    u64::from_le_bytes(*Sha256::digest(bytes).first_chunk().expect("a digest has 32 bytes"))
}

fn frame(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u64).to_le_bytes(), &short_hash(body).to_le_bytes(), body].concat()
}

/// `None` at the end, or at a frame that is not whole.
fn read_frame(file: &mut File) -> io::Result<Option<Vec<u8>>> {
    let mut take = |count| {
        let mut bytes = Vec::new();
        file.take(count).read_to_end(&mut bytes).map(|_| bytes)
    };
    let number = |bytes: Vec<u8>| bytes.try_into().ok().map(u64::from_le_bytes);
    let (Some(length), Some(checksum)) = (number(take(8)?), number(take(8)?)) else { return Ok(None) };
    Ok(Some(take(length.min(1 << 30))?).filter(|body| short_hash(body) == checksum))
}
