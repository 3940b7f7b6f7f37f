//! Workbooks, Parquet and archives through each command.

use crate::sandbox::{Sandbox, column, rows};

#[test]
fn every_output_format_holds_the_same_rows() {
    let sandbox = Sandbox::new();
    let predict = "connote predict -i $F/inputs/awkward-cells.csv --scores --verbatim";
    let expected = rows(&sandbox.succeeds(predict));
    for file in ["a.xlsx", "a.parquet", "a.tsv.gz", "a.jsonl.zst"] {
        let read_back = format!("{predict} -o {file}; connote predict -i {file} --prefix x_ --verbatim --format csv");
        let found = rows(&sandbox.succeeds(&read_back));
        assert_eq!(found.len(), expected.len(), "{file}");
        for (found, (name, expected)) in
            found.iter().zip(&expected).flat_map(|(a, b)| b.iter().map(move |cell| (a, cell)))
        {
            assert!(
                found[name] == *expected || found[name].parse::<f64>().is_ok_and(|it| Ok(it) == expected.parse()),
                "{file} {name}"
            );
        }
    }
}

#[test]
fn what_a_sheet_cannot_hold_is_refused_before_the_work() {
    let sandbox = Sandbox::new();
    sandbox.fails("seq 1048576 > many.txt; connote predict -i many.txt -o a.xlsx", "Write CSV or Parquet");
    sandbox.write("long.txt", "fine\n".to_owned() + &"word ".repeat(7000));
    sandbox.fails("connote predict -i long.txt -o a.xlsx", "line 2 has one of 35000");
    sandbox.fails("connote predict -o a.xlsx < long.txt", "line 2 has one of 35000");
    assert_eq!(sandbox.names(), ["long.txt", "many.txt"]);
}

#[test]
fn a_truncated_archive_is_an_error_and_leaves_no_output() {
    let sandbox = Sandbox::new();
    sandbox.fails(
        "yes fine | head -n 99000 | gzip | head -c -9 > a.gz || true; connote predict -i a.gz -o out.csv",
        "cut short",
    );
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn more_files_than_the_system_allows_handles_are_read() {
    let sandbox = Sandbox::new();
    let output = sandbox.succeeds("seq 300 | split -l 1 -a 3; ulimit -n 64; connote predict -i x*");
    assert_eq!(column(&rows(&output), "text"), (1..=300).map(|n| n.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_field_may_come_early_in_one_shard_and_late_in_another() {
    let sandbox = Sandbox::new();
    sandbox.write("a.jsonl", "{\"text\": \"a\", \"geo\": 1}\n");
    sandbox.write("b.jsonl", "{\"text\": \"b\"}\n".repeat(300) + "{\"text\": \"c\", \"geo\": 2}\n");
    let output = sandbox.succeeds("connote predict -i a.jsonl b.jsonl --format jsonl");
    assert!(output.lines().last().unwrap().starts_with("{\"text\":\"c\",\"geo\":2,"));
}

#[test]
fn nested_fields_serve_as_text_and_as_labels() {
    let sandbox = Sandbox::new();
    let nested = rows(&sandbox.succeeds("connote predict -i $F/inputs/typed.parquet --text post.body --text text"));
    assert_eq!(column(&nested, "pred_post.body_emotion_confidence"), column(&nested, "pred_text_emotion_confidence"));
    sandbox.write("a.json", r#"[{"post": {"body": "I love it"}, "gold": {"polarity": "positive"}}]"#);
    assert!(
        sandbox.succeeds("connote eval -i a.json --text post.body --label polarity=gold.polarity").contains("1.000")
    );
}

#[test]
fn a_sample_is_distinct_rows_that_favour_doubt_with_blank_columns_to_fill() {
    let sandbox = Sandbox::new();
    let sample = "connote sample -i $F/behaviour.csv -i $F/behaviour.csv -n 80 --label mine";
    sandbox.succeeds(&format!("{sample} -o a.xlsx; {sample} -o b.csv"));
    let chosen = rows(&sandbox.succeeds("connote predict -i a.xlsx"));
    assert_eq!(column(&chosen, "text"), column(&rows(&sandbox.read("b.csv")), "text"));
    assert_eq!(column(&chosen, "text").into_iter().collect::<std::collections::HashSet<_>>().len(), 80);
    assert_eq!(column(&chosen, "mine"), [""; 80]);
    let confidence = |rows: &crate::sandbox::Rows| {
        column(rows, "pred_emotion_confidence").iter().map(|it| it.parse::<f64>().unwrap()).sum::<f64>()
            / rows.len() as f64
    };
    assert!(confidence(&chosen) < confidence(&rows(&sandbox.succeeds("connote predict -i $F/behaviour.csv"))) - 0.02);
    sandbox.succeeds("connote predict -i $F/inputs/clean.csv | connote sample -i - -o blind.csv");
    assert!(sandbox.read("blind.csv").starts_with("id,text,pred_status,emotion,polarity,event\n"));
    sandbox.fails(&format!("{sample} -o a.xlsx"), "may hold labels");
    sandbox.fails("connote sample -i $F/behaviour.csv -o c.xlsx", "already a column \"emotion\"");
}
