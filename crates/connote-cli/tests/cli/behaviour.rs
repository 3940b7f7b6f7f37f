//! The built-in model on model-labelled cases that it was never trained on.

use crate::sandbox::{Sandbox, rows};

#[test]
fn at_most_two_of_the_core_cases_are_wrong() {
    let cases = rows(&Sandbox::new().succeeds("connote predict -i $F/behaviour.csv --limit 16"));
    let is_wrong = |case: &&std::collections::BTreeMap<String, String>| {
        ["emotion", "polarity", "event"]
            .iter()
            .any(|&head| !case[head].is_empty() && case[head] != case[&format!("pred_{head}")])
    };
    let wrong: Vec<_> = cases.iter().filter(is_wrong).collect();
    assert!(cases.iter().all(|case| case["kind"] == "core") && wrong.len() <= 2, "{wrong:#?}");
}

#[test]
fn odd_english_is_never_refused_and_other_languages_mostly_are() {
    let cases = rows(&Sandbox::new().succeeds("connote predict -i $F/languages.csv -i $F/behaviour.csv"));
    let (english, foreign): (Vec<_>, Vec<_>) = cases.iter().partition(|case| ["en", ""].contains(&&*case["language"]));
    let refused: Vec<_> =
        english.iter().filter(|case| case["pred_status"] == "unsupported_language").map(|case| &case["text"]).collect();
    assert!(refused.is_empty(), "{refused:#?}");
    let missed: Vec<_> = foreign.iter().filter(|case| case["pred_status"] == "ok").map(|case| &case["text"]).collect();
    assert!(missed.len() * 5 < foreign.len(), "{missed:#?}");
}
