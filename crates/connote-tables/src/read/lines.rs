//! A file's lines as text, with the ability to look ahead.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use super::SAMPLE_BYTES;
use super::source::Bytes;

/// The most bytes in one line or row.
pub(super) const MAX_ROW_BYTES: usize = 64 << 20;
pub(super) const NOT_TEXT: &str =
    "it has bytes that are not UTF-8; if the file has another encoding, pass it with --encoding";

#[derive(Clone)]
pub(super) struct Line {
    pub number: usize,
    /// With its line end.
    pub raw: String,
    /// False if bytes that are not text were replaced.
    pub valid: bool,
}

impl Line {
    pub fn new(number: usize, bytes: Vec<u8>) -> Self {
        let text = String::from_utf8(bytes);
        let valid = text.is_ok();
        Self { number, raw: text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()), valid }
    }

    pub fn problem(&self) -> Option<String> {
        (!self.valid).then(|| NOT_TEXT.to_owned())
    }

    pub fn text(&self) -> &str {
        self.raw.trim_end_matches(['\r', '\n'])
    }
}

pub(super) struct Lines {
    source: Bytes,
    end: u8,
    read: usize,
    ahead: VecDeque<Line>,
}

impl Lines {
    pub fn new(mut source: Bytes) -> io::Result<Self> {
        // Excel for Mac ends lines with a carriage return alone.
        let mut head = Vec::new();
        (&mut source).take(1 << 16).read_until(b'\n', &mut head)?;
        if head.trim_ascii_end().contains(&b'\r') {
            (&mut source).take(1 << 16).read_to_end(&mut head)?;
        }
        let lone_returns = head.windows(2).filter(|pair| pair[0] == b'\r' && !b"\r\n".contains(&pair[1])).count();
        let end = if lone_returns > head.iter().filter(|&&byte| byte == b'\n').count() { b'\r' } else { b'\n' };
        Ok(Self { source: Box::new(io::Cursor::new(head).chain(source)), end, read: 0, ahead: VecDeque::new() })
    }

    /// Lines that were read before, to be parsed again in another way.
    pub fn replay(lines: &[Line]) -> Self {
        Self { source: Box::new(io::empty()), end: b'\n', read: 0, ahead: lines.iter().cloned().collect() }
    }

    /// The line `offset` lines on, without taking it.
    pub fn peek(&mut self, offset: usize) -> io::Result<Option<&Line>> {
        while self.ahead.len() <= offset {
            let mut bytes = Vec::new();
            if (&mut self.source).take(MAX_ROW_BYTES as u64 + 1).read_until(self.end, &mut bytes)? == 0 {
                return Ok(None);
            }
            self.read += 1;
            if bytes.len() > MAX_ROW_BYTES {
                return Err(too_long(self.read));
            }
            self.ahead.push_back(Line::new(self.read, bytes));
        }
        Ok(self.ahead.get(offset))
    }

    /// The first lines, up to `count` or about a megabyte, without taking them.
    pub fn sample(&mut self, count: usize) -> io::Result<Vec<Line>> {
        let (mut sample, mut bytes) = (Vec::new(), 0);
        while sample.len() < count
            && bytes < SAMPLE_BYTES
            && let Some(line) = self.peek(sample.len())?
        {
            bytes += line.raw.len();
            sample.push(line.clone());
        }
        Ok(sample)
    }
}

impl Iterator for Lines {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.peek(0).map(drop).map(|()| self.ahead.pop_front()).transpose()
    }
}

pub(super) fn too_long(line: usize) -> io::Error {
    io::Error::other(format!("line {line} is over the limit of {} MB", MAX_ROW_BYTES >> 20))
}
