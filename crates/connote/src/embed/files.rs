//! word2vec's formats. Both start with a line of two counts. Then come each word, a space, and its numbers: written out
//! between spaces, or as little-endian `f32`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use super::Embeddings;
use crate::{Error, Result};

/// A file whose name ends in `.bin` is binary.
fn is_binary(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

impl Embeddings {
    pub fn dimensions(&self) -> usize {
        self.vectors.len() / self.words.len()
    }

    /// In the format that `name` asks for.
    pub fn write(&self, out: impl Write, name: &Path) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        writeln!(out, "{} {}", self.words.len(), self.dimensions())?;
        for (word, vector) in self.words.iter().zip(self.vectors.chunks(self.dimensions())) {
            if is_binary(name) {
                write!(out, "{word} ")?;
                vector.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
            } else {
                write!(out, "{word}")?;
                vector.iter().try_for_each(|value| write!(out, " {value}"))?;
            }
            writeln!(out)?;
        }
        out.flush()
    }

    /// The first `most` words of a file.
    pub fn read(path: &Path, most: usize) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(Error::io("read", path))?);
        Self::parse(file, is_binary(path), most).map_err(|reason| {
            let format = if is_binary(path) { "binary" } else { "text" };
            Error::Unsupported {
                model: path.display().to_string(),
                reason: format!("it is not in word2vec's {format} format: {reason}"),
            }
        })
    }

    fn parse(mut file: impl BufRead, is_binary: bool, most: usize) -> io::Result<Self> {
        let until = |file: &mut dyn BufRead, end: u8| {
            let mut bytes = Vec::new();
            io::Read::take(file, 1 << 20).read_until(end, &mut bytes)?;
            Ok::<_, io::Error>(String::from_utf8_lossy(bytes.trim_ascii()).into_owned())
        };
        let counts: Vec<_> =
            until(&mut file, b'\n')?.trim_start_matches('\u{feff}').split(' ').map(str::parse::<usize>).collect();
        let [Ok(count @ 1..), Ok(dimensions @ 1..=65_536)] = counts[..] else {
            return Err(io::Error::other("its first line does not give the number of words and of dimensions"));
        };
        let (mut found, mut bytes) = (Self { words: Vec::new(), vectors: Vec::new() }, vec![0; 4 * dimensions]);
        for number in 1..=count.min(most) {
            found.words.push(until(&mut file, b' ')?);
            if !is_binary {
                found
                    .vectors
                    .extend(until(&mut file, b'\n')?.split_ascii_whitespace().map(|it| it.parse().unwrap_or(f32::NAN)));
            } else if file.read_exact(&mut bytes).is_ok() {
                found.vectors.extend(bytes.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)));
            }
            if found.vectors.len() != number * dimensions
                || !found.vectors.rchunks(dimensions).take(1).flatten().all(|it| it.is_finite())
            {
                return Err(io::Error::other(format!("word {number} does not have {dimensions} numbers")));
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn both_formats_come_back_exactly_and_one_cut_short_is_refused() {
        let config = ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() };
        proptest!(config, |(rows in prop::collection::vec((r"[\PC&&\S]{1,5}", any::<[i32; 3]>()), 1..6), is_binary: bool)| {
            let vectors = rows.iter().flat_map(|row| row.1.map(|bits| bits as f32 / 7e8)).collect();
            let (given, mut bytes) = (Embeddings { words: rows.into_iter().map(|row| row.0).collect(), vectors }, Vec::new());
            given.write(&mut bytes, Path::new(if is_binary { "a.bin" } else { "a.txt" })).unwrap();
            prop_assert_eq!(Embeddings::parse(&bytes[..], is_binary, 9).unwrap(), given);
            let last = bytes.iter().rposition(|&byte| byte == b' ').unwrap().min(bytes.len() - 2);
            prop_assert!(Embeddings::parse(&bytes[..last], is_binary, 9).is_err());
        });
    }
}
