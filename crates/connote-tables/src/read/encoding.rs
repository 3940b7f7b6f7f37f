//! Turns a source's bytes into UTF-8.

use std::io::{self, BufReader, Read};

use chardetng::EncodingDetector;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::source::{Bytes, Source, head};

const BLOCK: u64 = 1 << 16;
/// How far a packed file is unpacked in search of something that is not ASCII.
const PACKED_SEARCH: u64 = 32 << 20;

/// The encoding, and whether it is a guess: not marked, and not UTF-8.
pub(super) fn detect(source: &Source) -> io::Result<(&'static Encoding, bool)> {
    if let Some((marked, _)) = Encoding::for_bom(&head(source.bytes()?, 4)?) {
        return Ok((marked, false));
    }
    let reach = match source.file() {
        None => BLOCK,
        Some(_) if source.is_packed()? => PACKED_SEARCH,
        Some(_) => u64::MAX,
    };
    // ASCII says nothing of the encoding, so the first lines with something else are looked for.
    let (mut bytes, mut start) = (source.bytes()?.take(reach), Vec::new());
    while let block = head(&mut bytes, BLOCK)?
        && !block.is_empty()
    {
        if !block.is_ascii() {
            start = [block, head(bytes, BLOCK)?].concat();
            break;
        }
    }
    // A few damaged lines must not change how all the good ones are read.
    let lines = start.split_inclusive(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_ascii());
    let (valid, invalid): (Vec<&[u8]>, Vec<&[u8]>) = lines.partition(|line| str::from_utf8(line).is_ok());
    if valid.len() >= invalid.len() {
        return Ok((encoding_rs::UTF_8, false));
    }
    let mut detector = EncodingDetector::new();
    invalid.into_iter().for_each(|line| _ = detector.feed(line, false));
    // The country makes Western European the choice where a pound sign or one accent is all there is to go on.
    let encoding = detector.guess(Some(b"uk"), true);
    Ok((encoding, encoding != encoding_rs::UTF_8))
}

/// A byte order mark overrides `encoding`. UTF-8 is passed through unchecked, so that a bad line can be named.
pub(super) fn decoded(source: &Source, encoding: &'static Encoding) -> io::Result<Bytes> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8));
    let text = decoder.bom_override(true).strip_bom(true).utf8_passthru(true).build(source.bytes()?);
    Ok(Box::new(BufReader::with_capacity(BLOCK as usize, text)))
}
