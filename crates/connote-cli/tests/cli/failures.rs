//! What goes wrong gives one clear line, and leaves nothing half done.

use crate::sandbox::Sandbox;

#[test]
fn bad_arguments_name_the_cause_and_write_nothing() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("-i missing.csv", "cannot read missing.csv"),
        ("-i .", "cannot read ."),
        (
            "-i $F/inputs/clean.csv --text Comment",
            "has no column \"Comment\". Its columns are: id, text. Pass one with --text",
        ),
        ("-i $F/inputs/clean.csv --encoding klingon", "not the name of an encoding"),
        ("$F/inputs/clean.csv", "use -i"),
        ("a --model no/such", "there is no model \"no/such\""),
        ("a --model ../no/such", "it is not a folder"),
        ("a --model $F/inputs", "connote.json or config.json"),
    ] {
        sandbox.fails(&format!("connote predict {arguments} -o out.csv"), cause);
    }
    sandbox.fails("connote predict a -o out.pdf", "End it in .csv");
    sandbox.fails("connote predict a -o no/folder/out.csv", "cannot write no/folder/out.csv");
    assert_eq!(sandbox.names(), [""; 0]);
}

#[test]
fn earlier_predictions_are_never_overwritten() {
    Sandbox::new().fails("connote predict a > once.csv; connote predict -i once.csv", "--prefix");
}

#[test]
fn each_damaged_file_of_a_model_is_reported() {
    let sandbox = Sandbox::new();
    let folders = [
        ("saved/format-1-full", ["connote.json", "weights.safetensors", "tokenizer.json"]),
        ("checkpoints/xlm-roberta", ["config.json", "model.safetensors", "tokenizer.json"]),
        ("checkpoints/roberta", ["config.json", "pytorch_model.bin", "vocab.json"]),
    ];
    for (folder, files) in folders {
        for (file, damage) in
            files.iter().flat_map(|file| ["truncate -s 0", "truncate -s -9", "rm"].map(|damage| (file, damage)))
        {
            let cause = if damage == "rm" { file } else { "the model m is damaged" };
            sandbox.fails(
                &format!("rm -rf m; cp -r $F/{folder} m; {damage} m/{file}; connote predict a --model m"),
                cause,
            );
        }
    }
    let edited = |edit: &str| {
        format!(
            "rm -rf m; cp -r $F/saved/format-1-full m; sed -i.old '{edit}' m/connote.json; connote predict a --model m"
        )
    };
    sandbox.fails(&edited("s/\"format\": 1/\"format\": 99/"), "too new");
    sandbox.fails(&edited("s/\"bad\",//"), "2 outputs for 1 labels");
    sandbox.fails(&edited("s/\"attention_heads\": 3/\"attention_heads\": 0/"), "the model m is damaged");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_the_old_output_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("out.csv", "old");
    sandbox.fails("connote predict a > /dev/full", "No space left");
    // A file size limit fails a write part of the way through, as a full disk does.
    sandbox.fails("trap '' XFSZ; ulimit -f 4; connote predict $(seq 900) -o out.csv", "cannot write out.csv");
    sandbox.fails("trap '' XFSZ; ulimit -f 4; connote export --model fast -o copy", "cannot write copy");
    assert_eq!(
        (sandbox.succeeds("rm -f .out.csv.resume; ls -A"), sandbox.read("out.csv")),
        ("out.csv\n".into(), "old".into())
    );
}

#[test]
fn a_closed_pipe_exits_quietly() {
    for format in ["csv", "jsonl", "table"] {
        let output = Sandbox::new()
            .shell(&format!("seq 100000 > many.txt; connote predict -i many.txt --format {format} | head -n 1"));
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn the_output_never_replaces_the_input() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "text\nhello\n");
    sandbox.succeeds("ln -s a.csv soft.csv; ln a.csv hard.csv");
    for arguments in
        ["-i a.csv -o ./a.csv", "-i a.csv -o soft.csv", "-i a.csv -o hard.csv", "-o a.csv < a.csv", "-i a.csv >> a.csv"]
    {
        sandbox.fails(&format!("connote predict {arguments}"), "would overwrite the input");
    }
    assert_eq!(sandbox.read("a.csv"), "text\nhello\n");
}

#[test]
fn a_stopped_run_leaves_no_output() {
    let sandbox = Sandbox::new();
    let wait = "for try in $(seq 400); do test -s .connote-* && break; sleep 0.05; done";
    sandbox.succeeds(&format!(
        "seq 1000000 > many.txt; connote predict -i many.txt -o out.csv & {wait}; kill $!; ! wait $!"
    ));
    assert_eq!(sandbox.names().iter().filter(|name| *name != ".out.csv.resume").collect::<Vec<_>>(), ["many.txt"]);
}
