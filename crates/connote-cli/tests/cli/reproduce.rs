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
