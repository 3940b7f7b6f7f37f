//! `connote lm`, on tiny random decoders and a tiny masked model.

use std::collections::BTreeMap;

use crate::sandbox::{Rows, Sandbox, column, fixture, rows};

pub fn numbers(rows: &Rows, name: &str) -> Vec<f64> {
    column(rows, name).iter().map(|cell| cell.parse().unwrap()).collect()
}

pub fn with_gaps() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("words.csv", "label,words\nup,won; read\ndown,cold\n");
    let line =
        |n: usize| format!("{} {n} so [#TRIGGERWORD#] today,{}\n", ["good", "bad"][n % 2], ["up", "Down"][n % 2]);
    sandbox.write("gaps.csv", "text,mood\n".to_owned() + &(0..40).map(line).collect::<String>());
    sandbox
}

#[test]
fn sentence_log_probabilities_are_those_of_transformers() {
    for name in ["gpt2", "llama"] {
        let answers = std::fs::read(fixture(&format!("checkpoints/{name}/transformers-answers.json"))).unwrap();
        let (answers, sandbox): (BTreeMap<String, f64>, _) =
            (serde_json::from_slice(&answers).unwrap(), Sandbox::new());
        sandbox.write("in.jsonl", answers.keys().map(|text| format!("{{\"text\": {text:?}}}\n")).collect::<String>());
        for (option, absolute, relative) in [("--f32", 1e-3, 0.0), ("", 0.0, 0.02)] {
            let found =
                rows(&sandbox.succeeds(&format!("connote lm score -i in.jsonl -m test/{name} --whole {option}")));
            assert_eq!(found.len(), answers.len());
            for (ours, theirs) in numbers(&found, "lm_log_probability").iter().zip(answers.values()) {
                assert!((ours - theirs).abs() < absolute - relative * theirs, "{name} {option}: {ours} {theirs}");
            }
        }
    }
}

#[test]
fn sharing_the_prefix_changes_no_words_log_probability() {
    let sandbox = with_gaps();
    let text = "The soup was so [#TRIGGERWORD#] that we stayed in";
    let filled = ["won", "read", "cold"].map(|word| text.replace("[#TRIGGERWORD#]", word));
    sandbox.write("in.csv", format!("text\n{text}\n\"\"\n{}\n", "long ".repeat(600)));
    sandbox.write("filled.txt", filled.join("\n"));
    let whole =
        numbers(&rows(&sandbox.succeeds("connote lm score -i filled.txt -m test/llama --whole")), "lm_log_probability");
    let found = rows(&sandbox.succeeds("connote lm score -i in.csv -m test/llama --lexicon words.csv 2> notes"));
    assert_eq!(column(&found, "lm_status"), ["ok", "empty", "too_long"]);
    assert!(sandbox.read("notes").contains("1 empty, 1 too_long"));
    let number = |name: &str| found[0][&format!("lm_{name}")].parse::<f64>().unwrap();
    for (word, whole) in ["won", "read", "cold"].iter().zip(&whole) {
        assert!((number("complexity") + number(&format!("shifted_{word}")) - whole).abs() < 1e-3);
    }
    assert!((number("label_up") - 1.0 / (1.0 + (whole[2] - whole[0].max(whole[1])).exp())).abs() < 1e-3);
}

#[test]
fn tuning_on_filled_gaps_teaches_each_kind_of_model_the_labels() {
    let sandbox = with_gaps();
    let settings = "epochs = 40\nlearning_rate = 1e-2\nhead_learning_rate = 1e-2\ndev_share = 0\n";
    sandbox.write("full.toml", settings);
    sandbox.write("adapters.toml", format!("{settings}adapters = {{ layers = 1.0 }}"));
    sandbox.write("new.toml", "epochs = 1\ndecoder = { layers = 1, width = 32, heads = 2, vocabulary = 300 }");
    sandbox.succeeds("connote lm train -i $F/inputs/clean.csv --recipe new.toml -o scratch");
    for (base, recipe) in
        [("scratch", "full"), ("test/gpt2", "full"), ("test/llama", "adapters"), ("test/masked-lm", "adapters")]
    {
        let data = "-i gaps.csv --lexicon words.csv";
        sandbox.succeeds(&format!(
            "connote lm train {data} --label mood --base {base} --recipe {recipe}.toml -o m --overwrite"
        ));
        let found = rows(&sandbox.succeeds(&format!("connote lm score {data} -m m")));
        assert_eq!(column(&found, "lm_label"), ["up", "down"].repeat(20), "{base}");
    }
    sandbox.fails("connote predict -m scratch hello", "connote lm score");
}

#[test]
fn mistakes_are_named() {
    let sandbox = with_gaps();
    for (arguments, cause) in [
        ("train -i gaps.csv -o m", "a label for each"),
        ("train -i gaps.csv -o m --label mood", "Pass one with --base"),
        ("train -i gaps.csv -o m --label mood --base test/gpt2", "no label \"up\". Its labels are: anger"),
        ("score -i gaps.csv -m test/masked-lm --whole", "no probability for a whole text"),
        ("score -i gaps.csv -m fast", "not a language model"),
        ("score -i gaps.csv -m test/gpt2 --lexicon words.csv -o words.csv", "would overwrite the input"),
        ("score -i gaps.csv -m test/bert", "cannot fill gaps"),
    ] {
        sandbox.fails(&format!("connote lm {arguments}"), cause);
    }
    sandbox.fails("connote predict -i gaps.csv --lexicon words.csv -o words.csv", "would overwrite the input");
}

#[test]
fn a_masked_model_is_tuned_from_where_it_stood() {
    let sandbox = with_gaps();
    sandbox.write(
        "still.toml",
        "epochs = 1\nlearning_rate = 1e-9\nhead_learning_rate = 1e-9\ndev_share = 0\nadapters = {}",
    );
    let data = "-i gaps.csv --lexicon words.csv";
    sandbox.succeeds(&format!("connote lm train {data} --label mood --base test/masked-lm --recipe still.toml -o m"));
    let [before, after] = ["test/masked-lm", "m"].map(|model| {
        numbers(&rows(&sandbox.succeeds(&format!("connote lm score {data} --f32 -m {model}"))), "lm_complexity")
    });
    assert!(before.iter().zip(after).all(|(before, after)| (before - after).abs() < 1e-4));
}
