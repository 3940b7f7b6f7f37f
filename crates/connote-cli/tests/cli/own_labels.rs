//! `--labels` and `--lexicon`, on a tiny random language model: what holds whatever the model knows.

use crate::sandbox::{Sandbox, rows};

fn scores(sandbox: &Sandbox, options: &str, labels: &[&str]) -> Vec<f64> {
    let found = rows(&sandbox.succeeds(&format!("connote predict 'The soup was cold' --scores {options}")));
    labels.iter().map(|label| found[0][&format!("pred_label_{label}")].parse().unwrap()).collect()
}

#[test]
fn the_download_is_announced_once_and_the_labels_make_one_head() {
    let sandbox = Sandbox::new();
    let predict = "connote predict 'The soup was cold' --labels 'soup, the bill ,SOUP' --scores";
    let header = "text,pred_label,pred_label_confidence,pred_label_soup,pred_label_the bill,pred_status\n";
    assert!(sandbox.succeeds(&format!("{predict} 2> notes")).starts_with(header));
    assert!(sandbox.read("notes").contains("FacebookAI/roberta-large (1.4 GB)"));
    assert!(!sandbox.succeeds(&format!("{predict} 2>&1")).contains("GB"));
}

#[test]
fn a_label_gains_nothing_from_its_place_or_from_more_words() {
    let sandbox = Sandbox::new();
    sandbox.write("words.csv", "Label;Words\nfood;\"soup; soup\"\nmoney;bill\nFood;soup\n");
    sandbox.succeeds("connote export --labels soup,bill -o saved");
    let plain = scores(&sandbox, "--labels soup,bill", &["soup", "bill"]);
    assert!((plain[0] - 0.5).abs() > 1e-4);
    for other in [
        scores(&sandbox, "--labels bill,soup", &["soup", "bill"]),
        scores(&sandbox, "--lexicon words.csv", &["food", "money"]),
        scores(&sandbox, "--model saved", &["soup", "bill"]),
    ] {
        assert!((other[0] - plain[0]).abs() < 1e-5, "{other:?} {plain:?}");
    }
}

#[test]
fn mistakes_are_refused_before_anything_is_downloaded() {
    let sandbox = Sandbox::new();
    sandbox.write("words.csv", "a,b\nc,d\n");
    for (options, cause) in [
        ("--labels billing", "two or more labels"),
        ("--labels a,b --template 'It is'", "exactly one <mask>"),
        ("--labels a,b --model fast", "leave out --model"),
        ("--lexicon words.csv", "needs the columns `label` and `words`"),
        ("--labels a,b --model $F/checkpoints/bert", "cannot fill gaps"),
    ] {
        sandbox.fails(&format!("connote predict hello {options}"), cause);
    }
    assert!(sandbox.hub.requests().is_empty());
}
