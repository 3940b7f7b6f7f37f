//! `--device`. With no GPU, its code is run on the CPU in half precision. `CONNOTE_TEST_DEVICE=cuda` runs it on one.

use crate::lm::{numbers, with_gaps};
use crate::sandbox::{Sandbox, column, rows};

fn device() -> String {
    format!("--device {}", std::env::var("CONNOTE_TEST_DEVICE").unwrap_or("cpu-f16".into()))
}

/// The largest difference that the device makes to a column, which must not be none.
fn difference(sandbox: &Sandbox, command: &str, name: &str) -> f64 {
    let [cpu, gpu] = ["", &device()].map(|on| numbers(&rows(&sandbox.succeeds(&format!("{command} {on}"))), name));
    assert!(!cpu.is_empty() && cpu != gpu, "{command}");
    cpu.iter().zip(gpu).map(|(cpu, gpu)| (cpu - gpu).abs()).fold(0.0, f64::max)
}

#[test]
fn every_kind_of_model_scores_as_on_the_cpu() {
    let sandbox = with_gaps();
    for model in ["format-1-full", "format-2-words", "format-3-mpmtl", "format-3-vote"] {
        let command = format!("connote predict -m $F/saved/{model} -i $F/saved/rows.csv --scores --explain");
        assert!(difference(&sandbox, &command, "pred_mood_good") < 0.05, "{model}");
    }
    let long = "We waited all day and nobody came. ".repeat(40);
    let command = format!("connote predict --scores 'We won' '{long}' 'There was a hair in the salad.'");
    assert!(difference(&sandbox, &command, "pred_polarity_negative") < 0.05);
    for model in ["gpt2", "llama", "masked-lm"] {
        let command = format!("connote lm score -i gaps.csv --lexicon words.csv -m test/{model} --f32");
        assert!(difference(&sandbox, &command, "lm_label_up") < 0.05, "{model}");
    }
}

#[test]
fn what_is_trained_on_the_device_works_on_the_cpu() {
    let (sandbox, on) = (with_gaps(), device());
    let settings = "epochs = 30\nlearning_rate = 1e-2\nhead_learning_rate = 1e-2\ndev_share = 0\n";
    sandbox.write("full.toml", settings.replace("30\nlearning_rate = 1e-2", "30\nlearning_rate = 3e-3"));
    sandbox.write("adapters.toml", format!("{settings}adapters = {{ layers = 1.0 }}"));
    let labels = |command: &str, name| column(&rows(&sandbox.succeeds(command)), name).join(" ").to_lowercase();
    let expected = ["up down"; 20].join(" ");
    for recipe in ["full", "adapters"] {
        let options = format!("-i gaps.csv --recipe {recipe}.toml --overwrite {on}");
        sandbox.succeeds(&format!("connote train {options} --label mood --base test/masked-lm -o teacher"));
        sandbox.succeeds(&format!("connote distill {options} --teacher teacher --base test/masked-lm -o student"));
        assert_eq!(labels("connote predict -i gaps.csv -m student", "pred_mood"), expected, "{recipe}");
        sandbox
            .succeeds(&format!("connote lm train {options} --lexicon words.csv --label mood --base test/llama -o lm"));
        assert_eq!(labels("connote lm score -i gaps.csv --lexicon words.csv -m lm", "lm_label"), expected, "{recipe}");
    }
}

#[test]
fn a_run_is_not_resumed_on_another_kind_of_device() {
    let (sandbox, predict) = (with_gaps(), "connote predict -i gaps.csv -o out.csv");
    sandbox.succeeds(predict);
    sandbox.fails(&format!("{predict} --resume {}", device()), "the options have changed");
}

#[test]
fn a_device_that_is_absent_is_named_before_any_work() {
    let sandbox = Sandbox::new();
    let cuda = if cfg!(feature = "cuda") { "no such GPU" } else { "--features cuda" };
    for (name, cause) in [("cuda:99", cuda), ("gpu", "Choose cpu, cuda"), ("cuda:x", "Choose cpu, cuda")] {
        for command in ["predict a", "serve", "lm score -i a.csv", "train -i a.csv --label a -o m"] {
            let output = sandbox.shell(&format!("connote {command} --device {name}"));
            assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        }
    }
    assert!(sandbox.names().is_empty());
}
