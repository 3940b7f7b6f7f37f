//! `connote predict`: what goes in and what comes out.

use crate::sandbox::{Rows, Sandbox, column, rows};

fn predictions(rows: &Rows) -> Vec<Vec<&String>> {
    rows.iter()
        .map(|row| row.iter().filter(|(name, _)| name.starts_with("pred_")).map(|(_, cell)| cell).collect())
        .collect()
}

#[test]
fn a_row_keeps_its_fields_and_gains_the_agreed_columns() {
    let output = Sandbox::new().succeeds("connote predict -i $F/inputs/clean.csv");
    let header = "id,text,pred_emotion,pred_emotion_confidence,pred_polarity,pred_polarity_confidence,pred_event,pred_event_confidence,pred_status";
    assert_eq!(output.lines().next(), Some(header));
    let rows = rows(&output);
    assert_eq!(column(&rows, "id"), ["001", "002", "003", "004", "005"]);
    assert_eq!(column(&rows, "pred_status"), ["ok"; 5]);
    assert_eq!(column(&rows, "pred_polarity")[1..], ["positive", "negative", "negative", "neutral"]);
}

#[test]
fn every_way_of_saving_the_file_gives_the_same_predictions() {
    let sandbox = Sandbox::new();
    let read = |file: &str| rows(&sandbox.succeeds(&format!("connote predict --format csv {file}")));
    let clean = read("-i $F/inputs/clean.csv");
    for file in [
        "excel-semicolon-bom.csv",
        "excel-unicode-text.txt",
        "title-rows.csv",
        "survey-three-headers.csv",
        "posts.jsonl",
        "archive-tweets.js",
        "survey.xlsx",
        "clean.xls",
        "clean.ods",
        "typed.parquet",
    ] {
        assert_eq!(predictions(&read(&format!("-i $F/inputs/{file}"))), predictions(&clean), "{file}");
        assert_eq!(predictions(&read(&format!("-i - < $F/inputs/{file}"))), predictions(&clean), "{file}");
        assert_eq!(predictions(&read(&format!("-i <(gzip < $F/inputs/{file})"))), predictions(&clean), "{file}");
    }
    assert_eq!(read("-i $F/inputs/excel-windows-1252.csv"), [&clean[..1], &clean[2..]].concat());
    let unquoted = read("-i $F/inputs/unquoted.tsv");
    assert_eq!((unquoted.len(), &unquoted[..5], &*unquoted[5]["text"]), (7, &clean[..], "\"I never got the refund"));
}

#[test]
fn json_lines_come_back_as_json_lines_digit_for_digit() {
    let output = Sandbox::new().succeeds("connote predict -i $F/inputs/posts.jsonl --scores");
    assert!(
        output.starts_with(r#"{"id":1790000000000000001,"user":{"name": "a"},"full_text":"The courier"#),
        "{output}"
    );
    let first: serde_json::Value = serde_json::from_str(output.lines().next().unwrap()).unwrap();
    let score = &first[format!("pred_polarity_{}", first["pred_polarity"].as_str().unwrap())];
    assert!(score.is_f64() && *score == first["pred_polarity_confidence"]);
}

#[test]
fn awkward_cells_keep_their_rows() {
    let rows = rows(&Sandbox::new().succeeds("connote predict -i $F/inputs/awkward-cells.csv"));
    let cell = |id: usize, name: &str| &*rows[id - 1][name];
    assert_eq!(rows.len(), 10);
    assert_eq!([1, 2, 10].map(|id| (cell(id, "pred_status"), cell(id, "pred_emotion"))), [("empty", ""); 3]);
    assert_eq!([3, 9].map(|id| cell(id, "pred_polarity")), ["positive"; 2]);
    assert_eq!(cell(4, "text"), "First line.\nThen the roof fell in.");
    assert_eq!(cell(5, "text"), "'=1+1 was all the refund form said");
    assert_eq!([6, 7].map(|id| cell(id, "pred_status")), ["ok", "unsupported_language"]);
    assert_eq!((cell(8, "pred_status"), cell(8, "pred_polarity")), ("ok", "negative"));
}

#[test]
fn rows_stay_in_order_across_chunks_and_files() {
    let sandbox = Sandbox::new();
    let texts: Vec<String> = (0..1200).map(|n| if n % 7 == 0 { String::new() } else { n.to_string() }).collect();
    sandbox.write("a.txt", texts[..700].join("\n") + "\n");
    sandbox.write("b.txt", texts[700..].join("\n") + "\n");
    assert_eq!(sandbox.succeeds("connote predict --threads 1 -i a.txt -i - -o out.csv < b.txt"), "");
    let rows = rows(&sandbox.read("out.csv"));
    assert_eq!(column(&rows, "text"), texts);
    assert!(rows.iter().all(|row| row["text"].is_empty() == (row["pred_status"] == "empty")));
}

#[test]
fn an_empty_file_adds_nothing_and_standard_output_is_appended_to() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("touch a.jsonl b.csv; echo kept > log; echo '{\"why\": \"x\"}' > c.jsonl");
    sandbox.succeeds("connote predict -i a.jsonl b.csv c.jsonl --text why -o /dev/stdout >> log");
    assert!(
        sandbox.read("log").starts_with("kept\n{\"why\":\"x\",\"pred_emotion\":")
            && sandbox.read("log").lines().count() == 2
    );
}

#[test]
fn several_text_columns_each_get_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "liked,disliked\nI loved it,\n");
    let rows = rows(&sandbox.succeeds("connote predict -i a.csv --text liked --text disliked --prefix x_"));
    assert_eq!([&rows[0]["x_liked_polarity"], &rows[0]["x_disliked_status"]], ["positive", "empty"]);
}

#[test]
fn an_unreadable_row_is_kept_and_named() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", "{\"text\": \"fine\"}\n{\"text\": \"cut\n{\"text\": [1]}\n");
    assert_eq!(
        column(&rows(&sandbox.succeeds("connote predict -i a.jsonl --format csv 2> notes")), "pred_status"),
        ["ok", "unreadable", "unreadable"]
    );
    assert!(sandbox.read("notes").contains("line 2 is unreadable") && sandbox.read("notes").contains(", 2 unreadable"));
}

#[test]
fn evidence_is_words_in_a_table_and_offsets_too_in_json() {
    let explained = |format: &str| {
        Sandbox::new().succeeds(&format!("connote predict --explain '😀 café was awful' --format {format}"))
    };
    assert!(rows(&explained("csv"))[0]["pred_polarity_evidence"].ends_with("awful"));
    assert!(explained("jsonl").contains(r#"{"word":"awful","start":11,"end":16}"#));
    assert!(explained("table").contains("    polarity from: ") && !explained("table").contains('\x1b'));
    let coloured = Sandbox::new().succeeds("CLICOLOR_FORCE=1 connote predict --explain 'it was awful' --format table");
    assert!(coloured.contains("\x1b[4mawful\x1b[0m"), "{coloured:?}");
}

#[test]
fn the_table_has_a_line_for_each_text_and_no_control_characters() {
    let table = Sandbox::new().succeeds("connote predict --format table $'I love\\n\\e[2Jit' ''");
    let lines: Vec<Vec<&str>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!(
        (&lines[0][..], &lines[1][..3], &lines[2][..]),
        (
            &["text", "emotion", "conf", "polarity", "conf", "event", "conf"][..],
            &["I", "love", "[2Jit"][..],
            &["(empty)"][..]
        )
    );
}
