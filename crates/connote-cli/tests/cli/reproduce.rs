//! `connote reproduce`, on tiny stand-ins for the models and a made-up corpus in the organisers' layout.

use crate::sandbox::{Sandbox, rows};

const REPRODUCE: &str = "connote reproduce clipeval --data . -o out --quick --via de,fr";

fn with_corpus() -> Sandbox {
    let line = |n: usize| {
        let (polarity, word) = [("POSITIVE", "good"), ("NEGATIVE", "bad")][n % 2];
        let (event, thing) = [("MONEY_ISSUE", "bill"), ("(FEAR_OF)_PHYSICAL_PAIN", "soup")][n / 2 % 2];
        format!("\"{word} {thing} <b>{n}\t{polarity}\t{event}\n")
    };
    let sandbox = Sandbox::new();
    sandbox.write("train.tsv", (0..60).map(line).collect::<String>() + "a\tNEUTRAL \t PERSONA_CARE\n");
    sandbox.write("test.tsv", (60..68).map(|n| format!("{n}\t{}", line(n))).collect::<String>());
    sandbox
}

#[test]
fn clipeval_writes_its_tables_and_files_and_resumes() {
    let sandbox = with_corpus();
    let tables = sandbox.succeeds(&format!("{REPRODUCE} --seeds 2 --own-seeds 1"));
    assert_eq!(tables, sandbox.read("out/tables.md"));
    for name in ["ATTLSTM", "PIPELINE, told the true event", "MPMTL(Aug)", "connote's own recipe"] {
        let row = tables.lines().find(|line| line.starts_with(&format!("| {name} "))).unwrap();
        assert_eq!(row.split('|').filter(|cell| cell.contains('.')).count(), 9, "{row}");
    }
    assert!(tables.contains("75.95") && tables.contains("| + fr ") && tables.contains("| 1 (MTL) "), "{tables}");
    assert!(!sandbox.read("out/figure-2.html").contains("<b>"));

    let saved = "connote predict -m out/models/mpmtl-1 -i test.tsv --columns id,text,polarity,event --format csv";
    let submitted = sandbox.read("out/submissions/mpmtl-1.tsv");
    assert_eq!(submitted.lines().count(), 8);
    for (line, row) in submitted.lines().zip(rows(&sandbox.succeeds(saved))) {
        let event = row["pred_event"].replace("physical", "(fear_of)_physical");
        assert_eq!(
            line,
            [&*row["id"], &row["text"], &row["pred_polarity"].to_uppercase(), &event.to_uppercase()].join("\t")
        );
    }

    let stop = "set -- out/stages/*.json; truncate -s 9 $1; rm $2";
    assert_eq!(sandbox.succeeds(&format!("{stop}; {REPRODUCE} --seeds 2 --own-seeds 1 2> notes")), tables);
    assert!((1..=2).contains(&sandbox.read("notes").matches(", seed ").count()));
}

#[test]
fn data_that_is_not_the_tasks_is_refused_with_its_line() {
    let sandbox = with_corpus();
    sandbox
        .fails(&format!("echo 'a\tGLAD\tMONEY_ISSUE' >> train.tsv; {REPRODUCE}"), "line 62 has the polarity \"GLAD\"");
    sandbox.fails(&format!("rm train.tsv; {REPRODUCE}"), "train.tsv");
    assert!(sandbox.hub.requests().is_empty());
}

const PLAN: &str = r#"
    held_out = 0.2
    members = 2
    decoder_rows = 8
    decoder_sample = 4
    pretraining = { epochs = 1, decoder = { layers = 1, width = 8, heads = 1, vocabulary = 400 } }
    tuning = { epochs = 1, adapters = {} }
    helpers = { base = "test/masked-lm", epochs = 1 }
    embedding = { dimensions = 8, min_count = 1 }
    [ensemble]
    e1s = 1
    e2s = 2
    hidden = [4, 6]
    filters = [4, 6]
    epochs = 20
    learning_rate = 1e-2
"#;

fn with_tweets() -> Sandbox {
    let labelled = |rows: std::ops::Range<usize>, line: fn(&str, String) -> String| -> String {
        let kinds = [("joy", "good"), ("sad", "bad"), ("anger", "bill")];
        rows.map(|n| line(kinds[n % 3].0, format!("\"so [#TRIGGERWORD#] {} {n}", kinds[n % 3].1)) + "\n").collect()
    };
    let sandbox = Sandbox::new();
    sandbox.succeeds("mkdir iest semeval2018 tweet-emoji");
    sandbox.write("iest/trial-v3.csv", labelled(0..60, |_, text| format!("joy\t{text}")));
    sandbox.write("iest/trial-v3.labels", labelled(0..60, |label, _| label.into()));
    sandbox.write("iest/test-text-labels.csv", labelled(60..72, |label, text| format!("{label}\t{text}")));
    sandbox.write("semeval2018/E-c-En-train.txt", "ID\tTweet\tjoy\tfear\n1\tgood\t1\t0\n2\tbad\t0\t1\n");
    for mood in ["anger", "fear", "joy", "sadness"] {
        let rows = "ID\tTweet\tMood\tScore\n1\tgood soup\tx\t0.1\n2\tbad soup\tx\t0.9\n";
        sandbox.write(&format!("semeval2018/EI-reg-En-{mood}-train.txt"), rows);
    }
    sandbox.write("tweet-emoji/train_text.txt", "We won\nThe end\n");
    sandbox.write("tweet-emoji/train_labels.txt", "0\n1\n");
    sandbox.write("plan.toml", format!("masked_lm = 'test/masked-lm'\nfolds = 2\n{PLAN}"));
    sandbox
}

#[test]
fn iest_climbs_every_level_and_saves_the_vote_as_a_model() {
    let (sandbox, reproduce) = (with_tweets(), "connote reproduce iest --data . -o out --recipe plan.toml");
    let ladder = sandbox.succeeds(reproduce);
    let cells = |name: &str| {
        ladder
            .lines()
            .find(|line| line.starts_with(&format!("| {name} ")))
            .unwrap()
            .split('|')
            .map(str::trim)
            .collect::<Vec<_>>()
    };
    assert!(ladder.contains("trained on the trial set"), "{ladder}");
    for (name, tweets, networks) in [
        ("LM2, masked", 12, 1),
        ("LM2, decoder", 4, 1),
        ("One mini-ASC", 12, 8),
        ("E2", 12, 4),
        ("connote's own recipe", 12, 1),
    ] {
        assert_eq!(cells(name)[2..4], [tweets.to_string(), networks.to_string()]);
    }
    assert_eq!(cells("The vote, after the held-out epochs")[4], "100.0", "{ladder}");
    assert_eq!(sandbox.succeeds(&format!("{reproduce} 2> notes")), ladder);
    assert!(!sandbox.read("notes").contains("step") && !sandbox.read("notes").contains("features"));

    sandbox.succeeds(&format!("sed -i /folds/d plan.toml; {reproduce} 2> notes"));
    assert!(sandbox.read("notes").contains("member 0: step"));

    let predict =
        "connote predict -m ensemble -i iest/test-text-labels.csv --columns label,text --explain --format csv";
    let found = rows(&sandbox.succeeds(&format!("mv out/ensemble .; rm -r out hub-cache; {predict}")));
    assert!(found.len() == 12 && found.iter().all(|row| row["pred_emotion"] == row["label"]), "{found:?}");
}

#[test]
fn iest_prefers_the_organisers_training_file_and_can_score_with_a_decoder_alone() {
    let sandbox = with_tweets();
    sandbox.write("plan.toml", PLAN.replace("members = 2", "members = 1").replace("epochs = 20", "epochs = 1"));
    let moved = "mv iest/test-text-labels.csv iest/train-v3.csv; sed -i 16,99d iest/trial-v3.*";
    let ladder =
        sandbox.succeeds(&format!("{moved}; connote reproduce iest --data . --recipe plan.toml --dev --own-seeds 0"));
    assert!(
        ladder.contains("organisers' train-v3.csv") && ladder.contains("LM1, decoder") && !ladder.contains("masked")
    );
    assert_eq!(
        rows(&sandbox.succeeds("connote predict -m iest-results-dev/ensemble 'No gap here'"))[0]["pred_status"],
        "ok"
    );
}
