//! Gzip and zstd, whole and otherwise.

use std::io::Write;

use connote_tables::{Compression, Format, WriteOptions};

use crate::files::{bytes, error, open, row, texts};

fn packed(compression: Compression, format: Format, numbers: std::ops::Range<usize>) -> Vec<u8> {
    let options = WriteOptions { compression: Some(compression), ..WriteOptions::default() };
    bytes(format, &["text".into()], &[], numbers.map(|n| row(&[format!("row {n}")])), &options)
}

#[test]
fn archives_joined_end_to_end_are_read_to_the_last() {
    for compression in [Compression::Gzip, Compression::Zstd] {
        let joined = [packed(compression, Format::Jsonl, 0..2), packed(compression, Format::Jsonl, 2..3)].concat();
        assert_eq!(texts(open("misnamed", joined)), ["row 0", "row 1", "row 2"]);
    }
}

#[test]
fn an_archive_cut_anywhere_is_an_error() {
    for (compression, format) in [(Compression::Gzip, Format::Csv), (Compression::Zstd, Format::Jsonl)] {
        let whole = packed(compression, format, 0..20_000);
        for size in [5, 100, whole.len() / 2, whole.len() - 5, whole.len() - 1] {
            assert!(error("a.csv.gz", &whole[..size]).contains("cut short or damaged"), "{compression:?} {size}");
        }
    }
}

#[test]
fn what_unpacks_without_end_is_refused() {
    let repeated = |line: &[u8], frames| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.write_all(&line.repeat((16 << 20) / line.len())).unwrap();
        encoder.finish().unwrap().repeat(frames)
    };
    assert!(error("a.txt.zst", repeated(b"a", 1000)).contains("over the limit of 64 MB"));
    assert!(
        error("a.txt.zst", repeated(&[&[b'a'; 1 << 20][..], b"\n"].concat(), 1000)).contains("1000 times its size")
    );
}
