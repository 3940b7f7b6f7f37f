//! Cuts a JSON document into its items as it streams past, so that a list of any length needs no memory.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::Regex;

use super::lines::{Line, MAX_ROW_BYTES, too_long};
use super::source::Bytes;

/// Where the JSON starts, if `head` opens a list, an object spread over lines, or an X archive's script.
pub(super) fn document_start(head: &str) -> Option<usize> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?x) ^ \s* ( (?: window\. | var\ ) [\w.]+ \s* = )? \s* (?:
                \[ \s* (?: \{ \s* ["}] | \] ;? \s* $ | (?: null \s* , \s* )* " (?:[^"\\\n]|\\.)* (?: " \s* (?: , | \] \s* $ ) | \\? $ ) )
              | \{ [\ \t]* \r? \n \s* " | \{ \s* "\w+" \s* : \s* [\[{]+ [\ \t]* \r? \n )"#,
        )
        .expect("a valid pattern")
    });
    START.captures(head).map(|found| found.get(1).map_or(0, |script| script.end()))
}

/// How deep in brackets a run of JSON is.
#[derive(Default)]
pub(super) struct Nesting {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    /// Takes the next byte, and gives the depth after it.
    pub fn step(&mut self, byte: u8) -> usize {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.in_string => self.is_escaped = true,
            b'"' => self.in_string = !self.in_string,
            b'[' | b'{' if !self.in_string => self.depth += 1,
            b']' | b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.depth
    }
}

/// Each item of a list, and each object outside one, as a line with no spaces between its parts.
pub(super) struct Document {
    bytes: std::iter::Skip<io::Bytes<io::BufReader<Bytes>>>,
    line: usize,
    in_list: bool,
}

impl Document {
    pub fn new(bytes: Bytes, skip: usize) -> Self {
        Self { bytes: io::BufReader::new(bytes).bytes().skip(skip), line: 1, in_list: false }
    }

    fn item(&mut self) -> io::Result<Option<Line>> {
        let (mut item, mut nesting, mut first_line) = (Vec::new(), Nesting::default(), 0);
        while let Some(byte) = self.bytes.next().transpose()? {
            self.line += usize::from(byte == b'\n');
            let is_outermost = !nesting.in_string && nesting.depth == 0;
            let ends_item = match byte {
                _ if !nesting.in_string && byte.is_ascii_whitespace() => false,
                b',' | b';' if is_outermost => true,
                b'[' | b']' if is_outermost && self.in_list == (byte == b']') => {
                    self.in_list = !self.in_list;
                    true
                }
                _ => {
                    first_line = if item.is_empty() { self.line } else { first_line };
                    item.push(byte);
                    nesting.step(byte) == 0 && byte == b'}' && !nesting.in_string
                }
            };
            if item.len() > MAX_ROW_BYTES {
                return Err(too_long(first_line));
            } else if ends_item && !item.is_empty() {
                return Ok(Some(Line::new(first_line, item)));
            }
        }
        if std::mem::take(&mut self.in_list) || !item.is_empty() {
            return Err(io::Error::other(format!("its JSON is cut short, or has a stray mark, by line {}", self.line)));
        }
        Ok(None)
    }
}

impl Iterator for Document {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.item().transpose()
    }
}
