//! What holds for any table and any bytes.

use connote_tables::{Compression, Format, ReadOptions, WriteOptions};
use proptest::prelude::*;

use crate::files::{bytes, cells, converted, open, open_with, row};

const FORMATS: [(Format, &str); 5] = [
    (Format::Csv, "a.csv"),
    (Format::Tsv, "a.tsv"),
    (Format::Jsonl, "a.jsonl"),
    (Format::Workbook, "a.xlsx"),
    (Format::Parquet, "a.parquet"),
];

fn json_value() -> impl Strategy<Value = serde_json::Value> {
    prop_oneof![
        Just(serde_json::Value::Null),
        any::<bool>().prop_map(Into::into),
        any::<i64>().prop_map(Into::into),
        any::<u64>().prop_map(Into::into),
        (-99..99).prop_map(Into::into),
        (-999..999).prop_map(|eighths| (f64::from(eighths) / 4.0 + 0.125).into()),
        "0[0-9]{2}".prop_map(Into::into),
        "[a-c]{0,2}".prop_map(|key| serde_json::json!({ key: [1, null] })),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), cases: 100, ..Default::default() })]

    #[test]
    fn a_table_written_and_read_back_is_unchanged(
        texts in prop::collection::vec(["([ab ,;|\t\r\n\"'=é😀<&\u{1}]|_x000D_){0,9}"; 2], 0..9),
        compression in prop::sample::select(&[None, Some(Compression::Gzip), Some(Compression::Zstd)][..]),
    ) {
        let columns = ["id", "text", "note"].map(String::from);
        let rows: Vec<Vec<String>> = texts.into_iter().enumerate().map(|(id, [a, b])| vec![format!("00{id}"), a, b]).collect();
        let options = WriteOptions { compression, verbatim: true, ..WriteOptions::default() };
        for (format, name) in FORMATS {
            let table = open(name, bytes(format, &columns, &[], rows.iter().map(|cells| row(cells)), &options));
            prop_assert_eq!(&cells(table), &rows, "{}", name);
        }
    }

    #[test]
    fn typed_values_survive_every_format(values in prop::collection::vec([json_value(), json_value()], 1..4)) {
        let lines: String = values.iter().map(|[a, b]| format!("{{\"text\":\"it\",\"a\":{a},\"b\":{b}}}\n")).collect();
        // A column of whole and broken numbers has 3.0 for 3.
        let plain = |rows: Vec<Vec<String>>| rows.concat().iter().map(|cell| cell.trim_end_matches(".0").to_owned()).collect::<Vec<_>>();
        for (format, name) in FORMATS {
            let table = open(name, converted(open("source.jsonl", &lines), format));
            prop_assert_eq!(plain(cells(table)), plain(cells(open("source.jsonl", &lines))), "{}", name);
        }
    }

    #[test]
    fn any_bytes_give_whole_rows_or_an_error(bytes in prop::collection::vec(prop::sample::select(&b"a1 ,;\t\r\n\"{}[]:\xc3\xa9\xff"[..]), 0..60)) {
        for (name, start) in [("a.csv", ""), ("a.tsv", ""), ("a.jsonl", ""), ("a.txt", ""), ("a.json", "[{\"")] {
            if let Ok(table) = open_with(name, [start.as_bytes(), &bytes].concat(), &ReadOptions::default()) {
                let width = table.columns().len();
                prop_assert!(table.text_column().map_or(true, |column| column < width));
                prop_assert!(table.map(Result::unwrap).all(|row| row.cells.len() == width));
            }
        }
    }
}
