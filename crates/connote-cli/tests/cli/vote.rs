//! `connote vote`.

use crate::sandbox::{Sandbox, rows};

#[test]
fn a_vote_gives_the_mean_of_its_members_and_needs_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("connote vote $F/saved/format-1-full $F/saved/format-3-mpmtl -o two");
    sandbox.succeeds("connote vote two $F/saved/format-2-words -o three");
    let predict = |model: &str| {
        rows(&sandbox.succeeds(&format!("connote predict -m {model} 'good bill' 'so bad' --scores --explain")))
    };
    let members =
        ["format-1-full", "format-3-mpmtl", "format-2-words"].map(|name| predict(&format!("$F/saved/{name}")));
    sandbox.succeeds("rm -r two hub-cache");
    sandbox.hub.requests();
    let voted = predict("three");
    for (row, name) in [(0, "pred_mood_good"), (1, "pred_mood_good"), (0, "pred_tags_soup"), (1, "pred_size")] {
        let [a, b, c, vote] =
            [&members[0], &members[1], &members[2], &voted].map(|rows| rows[row][name].parse::<f64>().unwrap());
        assert!((vote - (a + b + 2.0 * c) / 4.0).abs() < 1e-4 * vote.max(1.0), "{name}");
    }
    assert!(voted[1]["pred_mood_evidence"].contains("bad") && sandbox.hub.requests().is_empty());

    sandbox.fails(
        "echo >> three/member-0.member-1.tokenizer.json; connote predict -m three a",
        "member-0.member-1.tokenizer.json",
    );
    assert_eq!(
        sandbox.succeeds("connote export -m $F/saved/format-1-full -o three --overwrite; ls three").lines().count(),
        3
    );
}

#[test]
fn models_with_other_labels_cannot_vote() {
    Sandbox::new().fails("connote vote fast $F/saved/format-1-full -o m", "need the same heads and labels");
}
