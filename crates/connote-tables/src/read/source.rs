//! A file or standard input, and its encoding.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use chardetng::EncodingDetector;
use encoding_rs::Encoding;

use super::lines::Lines;

const HEAD_BYTES: u64 = 1 << 16;

/// A regular file, which can be read twice and knows how far it has been read.
pub(super) struct Rereadable {
    file: Arc<File>,
    encoding: &'static Encoding,
}

pub(super) struct Source {
    pub lines: Lines,
    /// The encoding, if it was a guess: not given, not marked and not UTF-8.
    pub guessed: Option<&'static Encoding>,
    pub file: Option<Rereadable>,
}

impl Source {
    /// `-` is standard input. With no `encoding`, chardetng chooses it.
    pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        let file = (path != "-").then(|| File::open(path).map(Arc::new)).transpose()?;
        let mut bytes: Box<dyn Read + Send> = file.clone().map_or(Box::new(io::stdin()), |file| Box::new(file));
        let file = file.filter(|file| file.metadata().is_ok_and(|metadata| metadata.is_file()));

        // ASCII says nothing of the encoding, so the detector is fed up to the first line with something else. It gets
        // no more, or one damaged line would change how all the good ones are read.
        let (mut detector, mut head) = (EncodingDetector::new(), Vec::new());
        let mut feed =
            |head: &[u8]| head.split_inclusive(|byte| b"\r\n".contains(byte)).any(|line| detector.feed(line, false));
        while (&mut bytes).take(HEAD_BYTES).read_to_end(&mut head)? > 0 && !feed(&head) && file.is_some() {
            head.clear();
        }
        let stated = encoding.or(Encoding::for_bom(&head).map(|(encoding, _)| encoding));
        // The country makes Western European the choice where a pound sign or one accent is all there is to go on.
        let encoding = stated.unwrap_or_else(|| detector.guess(Some(b"uk"), true));
        let guessed = (stated.is_none() && encoding != encoding_rs::UTF_8).then_some(encoding);
        let file = file.map(|file| Rereadable { file, encoding });
        let lines = match &file {
            Some(file) => file.lines()?,
            None => Lines::new(io::Cursor::new(head).chain(bytes), encoding)?,
        };
        Ok(Self { lines, guessed, file })
    }
}

impl Rereadable {
    /// Starts from the top. Any `Lines` made earlier must not be read again.
    pub fn lines(&self) -> io::Result<Lines> {
        (&*self.file).rewind()?;
        Lines::new(self.file.clone(), self.encoding)
    }

    /// Bytes read, and bytes in all.
    pub fn progress(&self) -> io::Result<(u64, u64)> {
        Ok(((&*self.file).stream_position()?, self.file.metadata()?.len()))
    }
}
