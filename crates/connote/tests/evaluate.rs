//! The measures, against scikit-learn's answers in `fixtures/metrics.json`.

use std::collections::BTreeMap;

use connote::evaluate::evaluate;
use connote::{Annotation, Answer, Head, LabelledText, Prediction, Status};
use serde_json::{Value, json};

#[derive(serde::Deserialize)]
struct Fixture {
    truths: Vec<Vec<String>>,
    scores: Vec<Vec<Vec<f32>>>,
    expected: BTreeMap<String, f64>,
}

fn head(kind: &str, labels: usize) -> Head {
    let labels: Vec<String> = (0..labels).map(|label| label.to_string()).collect();
    let calibration = json!({"scale": 1, "offset": 0, "threshold": 0.5});
    serde_json::from_value(json!({"name": kind, "kind": kind, "labels": labels, "calibration": calibration})).unwrap()
}

/// A row with no scores is one that the model refused.
fn report(heads: &[Head], truths: &[Vec<String>], scores: Vec<Vec<Vec<f32>>>) -> Value {
    let row = |cells: &Vec<String>| LabelledText {
        text: String::new(),
        annotations: cells.iter().zip(heads).map(|(cell, head)| Annotation::parse(cell, head.kind).unwrap()).collect(),
    };
    let prediction = |scores: Vec<Vec<f32>>| Prediction {
        status: if scores.is_empty() { Status::Empty } else { Status::Ok },
        answers: scores.into_iter().map(|scores| Answer { scores }).collect(),
        evidence: Vec::new(),
    };
    let (rows, predictions): (Vec<_>, Vec<_>) =
        (truths.iter().map(row).collect(), scores.into_iter().map(prediction).collect());
    serde_json::to_value(evaluate(heads, &rows, &predictions).unwrap()).unwrap()
}

#[test]
fn measures_match_scikit_learn() {
    let Fixture { truths, scores, expected } =
        serde_json::from_str(include_str!("../../../fixtures/metrics.json")).unwrap();
    let report = report(
        &[head("single_label", 4), head("single_label", 2), head("multi_label", 3), head("numeric", 0)],
        &truths,
        scores,
    );
    assert!(expected.len() > 30);
    for (place, expected) in expected {
        let found = report.pointer(&place).and_then(Value::as_f64).unwrap();
        assert!((found - expected).abs() < 1e-6, "{place}: {found} != {expected}");
    }

    // For an accuracy, the bootstrap should come close to the normal approximation.
    let [value, low, high] = ["value", "low", "high"].map(|key| report["heads"][0]["accuracy"][key].as_f64().unwrap());
    let reach = 1.96 * (value * (1.0 - value) / truths.len() as f64).sqrt();
    assert!((value - reach - low).abs() < 0.02 && (value + reach - high).abs() < 0.02, "{low} {value} {high}");
}

#[test]
fn refused_rows_and_unknown_labels_count_as_wrong_and_unlabelled_rows_do_not_count() {
    let truths = ["0", " 1.0", "1", "other", ""].map(|label| vec![label.to_owned()]);
    let (zero, one) = (vec![vec![0.9, 0.1]], vec![vec![0.2, 0.8]]);
    let report = report(&[head("single_label", 2)], &truths, vec![zero.clone(), one, vec![], zero.clone(), zero]);
    assert_eq!((&report["refused"], &report["heads"][0]["rows"]), (&json!(1), &json!(4)));
    assert_eq!(report["heads"][0]["accuracy"]["value"], 0.5);
    assert_eq!(report["heads"][0]["confusion"], json!([[1, 0, 0], [0, 1, 0], [1, 0, 0]]));
}
