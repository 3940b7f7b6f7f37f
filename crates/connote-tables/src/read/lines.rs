//! A file's lines as text, with the ability to look ahead.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The most bytes in one line or row.
pub(super) const MAX_ROW_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Line {
    pub number: usize,
    /// With its line end.
    pub raw: String,
    /// False if bytes that are not text were replaced.
    pub valid: bool,
}

impl Line {
    pub fn text(&self) -> &str {
        self.raw.trim_end_matches(['\r', '\n'])
    }
}

pub(super) struct Lines {
    source: Box<dyn BufRead + Send>,
    end: u8,
    read: usize,
    ahead: VecDeque<Line>,
}

impl Lines {
    /// A byte order mark overrides `encoding`.
    pub fn new(bytes: impl Read + Send + 'static, encoding: &'static Encoding) -> io::Result<Self> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8));
        let mut source = BufReader::new(decoder.bom_override(true).strip_bom(true).utf8_passthru(true).build(bytes));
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
                return Err(io::Error::other(format!(
                    "line {} is over the limit of {} MB",
                    self.read,
                    MAX_ROW_BYTES >> 20
                )));
            }
            let text = String::from_utf8(bytes);
            let valid = text.is_ok();
            let raw = text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
            self.ahead.push_back(Line { number: self.read, raw, valid });
        }
        Ok(self.ahead.get(offset))
    }

    pub fn next(&mut self) -> io::Result<Option<Line>> {
        self.peek(0)?;
        Ok(self.ahead.pop_front())
    }

    /// The first lines, up to `count` or about a megabyte, without taking them.
    pub fn sample(&mut self, count: usize) -> io::Result<Vec<Line>> {
        let (mut sample, mut bytes) = (Vec::new(), 0);
        while sample.len() < count
            && bytes < 1 << 20
            && let Some(line) = self.peek(sample.len())?
        {
            bytes += line.raw.len();
            sample.push(line.clone());
        }
        Ok(sample)
    }
}
