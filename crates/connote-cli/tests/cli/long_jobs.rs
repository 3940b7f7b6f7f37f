//! Resuming, shards and the record of a run. `benches/resume.py` kills many more runs than these do.

use crate::sandbox::{Sandbox, column, rows};

/// Feeds a run its rows slowly through a pipe, and kills it once it has saved some progress.
fn stop(sandbox: &Sandbox, options: &str, output: &str) {
    // On a busy machine the run may sit out the first pause, and then find no time to have passed between its rows.
    let more = "for n in 0 1 2; do sleep $((1 + 2 * n)); sed -n 2${n}001,2$((n + 1))000p rows.txt; done";
    let feed = format!("(head -n 20000 rows.txt; {more}; sleep 60) > pipe & feeder=$!");
    let wait = format!("for try in $(seq 1200); do test -s .{output}.resume && break; sleep 0.05; done");
    let run = format!("connote predict {options} -o {output} --threads 1 < pipe & run=$!");
    sandbox.succeeds(&format!(
        "exec > /dev/null 2>&1; mkfifo pipe; {feed}; {run}; {wait}; kill -9 $run $feeder; wait $run || rm pipe"
    ));
    assert!(!sandbox.path(output).exists());
}

const MODEL: &str = "-m $F/saved/format-1-full --explain";

fn with_rows() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("rows.txt", (0..24_000).map(|n| format!("good {}\n", n % 900)).collect::<String>());
    sandbox
}

#[test]
fn a_killed_run_resumes_to_the_same_file() {
    let sandbox = with_rows();
    for format in ["csv", "jsonl", "parquet"] {
        stop(&sandbox, MODEL, &format!("out.{format}"));
        // As if the kill came in the middle of a write.
        sandbox.succeeds(&format!("head -c 40 rows.txt >> .out.{format}.resume"));
        let notes = sandbox.succeeds(&format!("connote predict {MODEL} -o out.{format} --resume < rows.txt 2>&1"));
        assert!(notes.contains("texts were labelled before the stop"));
        sandbox.succeeds(&format!(
            "connote predict {MODEL} -o clean.{format} < rows.txt; cmp clean.{format} out.{format}"
        ));
        sandbox.succeeds("rm clean.* .*.connote.json");
    }
    assert_eq!(sandbox.names(), ["out.csv", "out.jsonl", "out.parquet", "rows.txt"]);
}

#[test]
fn resuming_is_refused_after_a_change() {
    let sandbox = with_rows();
    stop(&sandbox, MODEL, "out.csv");
    sandbox.succeeds("sed '5s/good/bad/' rows.txt > edited.txt");
    for (options, cause) in [
        ("--explain < rows.txt".to_owned(), "the model has changed"),
        (format!("{MODEL} --scores < rows.txt"), "the options have changed"),
        (format!("{MODEL} -i rows.txt"), "the input has changed"),
        (format!("{MODEL} < edited.txt"), "the input has changed"),
    ] {
        sandbox.fails(&format!("connote predict -o out.csv --resume {options}"), cause);
    }
    sandbox.succeeds(&format!(
        "connote predict {MODEL} -o out.csv < edited.txt; connote predict {MODEL} < edited.txt | cmp out.csv"
    ));
}

#[test]
fn the_record_names_the_model_and_tells_when_a_run_is_done() {
    let sandbox = Sandbox::new();
    let predict = "connote predict -i a.txt -o out.csv --resume 2>&1";
    sandbox.succeeds(&format!("echo one > a.txt; {predict}"));
    let record: serde_json::Value = serde_json::from_str(&sandbox.read(".out.csv.connote.json")).unwrap();
    assert_eq!(record["model_sha256"], connote::Model::load("fast").unwrap().hash());
    assert!(sandbox.succeeds(predict).contains("already whole"));
    sandbox.fails("echo two > a.txt; connote predict -i a.txt -o out.csv --resume", "the input has changed");
    assert!(sandbox.read("out.csv").contains("\none,"));
    let lexicon = |word: &str| {
        format!(
            "printf 'label,words\na,soup\nb,{word}' > l.csv; connote predict -i a.txt --lexicon l.csv -o own.csv --resume"
        )
    };
    sandbox.succeeds(&lexicon("bill"));
    sandbox.fails(&lexicon("mood"), "the model has changed");
}

#[test]
fn shards_share_out_every_row_once() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("seq 4 > a.txt; seq 5 8 > b.txt");
    let shard = |shard: &str| {
        column(&rows(&sandbox.succeeds(&format!("connote predict -i a.txt b.txt --shard {shard}"))), "text").concat()
    };
    assert_eq!(["1/3", "2/3", "3/3"].map(shard), ["147", "258", "36"]);
    assert_eq!(sandbox.shell("connote predict -i a.txt --shard 0/3").status.code(), Some(2));
}
