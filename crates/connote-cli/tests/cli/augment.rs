//! `connote augment`, and training on what it writes.

use std::collections::BTreeMap;

use crate::sandbox::{Sandbox, column, fixture, rows};

/// Going out it changes nothing, and coming back it runs the `sed` script of the pivot's name.
fn with_scripts(scripts: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("en.sed", "");
    scripts.iter().for_each(|(pivot, script)| sandbox.write(&format!("{pivot}.sed"), script));
    sandbox
}

const AUGMENT: &str = "connote augment --translator 'sed -f {from}.sed' --min-similarity 0";

#[test]
fn round_trips_in_f32_are_those_of_transformers() {
    let answers = std::fs::read(fixture("checkpoints/t5/transformers-answers.json")).unwrap();
    let answers: BTreeMap<String, String> = serde_json::from_slice(&answers).unwrap();
    let sandbox = Sandbox::new();
    // More texts than are decoded at once, so that some take the place of others.
    let texts = (1..20).flat_map(|n| answers.keys().map(move |text| format!("\"{text}{}\"\n", " ".repeat(n))));
    sandbox.write("in.csv", "text\n".to_owned() + &texts.collect::<String>());
    sandbox.succeeds("connote augment -i in.csv -o out.csv --via de --f32 --keep-all --threads 1");
    let found = rows(&sandbox.read("out.csv"));
    assert_eq!(column(&found, "text_paraphrase_via_de"), answers.values().cycle().take(76).collect::<Vec<_>>());

    sandbox.succeeds("connote augment -i in.csv -o int8.csv --via de --keep-all --limit 4");
    assert!(column(&rows(&sandbox.read("int8.csv")), "text_paraphrase_via_de").iter().all(|text| !text.is_empty()));
}

#[test]
fn useless_paraphrases_are_dropped_and_counted_and_every_row_is_kept() {
    let sandbox = with_scripts(&[
        ("a", "s/soup/broth/; s/loved/hated/; s/^The room.*/La habitación estaba sucia y nadie nos ayudó/; s/^No/no/"),
        ("b", "s/soup/broth/"),
    ]);
    let texts = "\"The soup\nwas cold\"\n2,I loved it\n3,The room was dirty\n4,No change $(touch x)\n5,\n";
    sandbox.write("in.csv", format!("id,text\n1,{texts}"));
    let notes = sandbox.succeeds(&format!("{AUGMENT} -i in.csv -o out.csv --via a,b 2>&1"));
    let found = rows(&sandbox.read("out.csv"));
    assert_eq!(column(&found, "text"), column(&rows(&sandbox.read("in.csv")), "text"));
    assert_eq!(column(&found, "text_paraphrase_via_a"), ["The broth was cold", "", "", "", ""]);
    assert_eq!(column(&found, "text_paraphrase_via_b"), [""; 5]);
    let expected = "a: 1 of 5 kept; dropped 1 as duplicates, 1 in the wrong language, 1 far in meaning, 1 blank";
    assert!(notes.contains(expected) && notes.contains("b: 0 of 5 kept; dropped 4 as duplicates"), "{notes}");
    assert!(!sandbox.path("x").exists());

    // With the scripts gone, only the cache can answer.
    sandbox.succeeds(&format!(
        "mv out.csv first.csv; rm *.sed; {AUGMENT} -i in.csv -o out.csv --via a,b; cmp out.csv first.csv"
    ));
}

#[test]
fn a_translator_that_fails_or_loses_lines_is_an_error() {
    let sandbox = with_scripts(&[("lossy", "/^$/d")]);
    sandbox.write("in.csv", "text,text_paraphrase_via_old\nOne soup,\nTwo soups,\n");
    for (options, cause) in [
        ("--translator 'sed -f {from}.sed' --via lossy", "wrote 2 lines for 3"),
        ("--translator 'sed -f {from}.sed' --via absent", "absent.sed"),
        ("--translator 'sed -f {from}.sed' --via old", "already a column"),
        ("--translator 'no-such-program {to}'", "cannot be run"),
        ("--translator cat", "needs {from} or {to}"),
        ("--via nl", "not \"nl\""),
        ("--via de,de", "must differ"),
        ("--translation-model $F/checkpoints/bert", "not a flan-T5"),
    ] {
        sandbox.fails(&format!("connote augment -i in.csv -o out.csv {options}"), cause);
    }
    assert!(!sandbox.path("out.csv").exists() && sandbox.hub.requests().is_empty());
}

#[test]
fn a_text_has_only_its_own_columns_paraphrases_and_each_of_them_once() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in.csv",
        "likes,dislikes,mood,likes_paraphrase_via_a\n".to_owned() + &"good,soup,up,won\nbad,bill,down,\n".repeat(3),
    );
    let notes = |text: &str| {
        sandbox.succeeds(&format!(
            "connote train -i in.csv --text {text} --label mood --recipe $F/saved/mpmtl.toml -o {text} 2>&1"
        ))
    };
    assert!(notes("likes").contains("have 3 paraphrases") && !notes("dislikes").contains("paraphrases"));
}

#[test]
fn any_recipe_learns_words_that_only_the_paraphrases_have() {
    let sandbox = with_scripts(&[("a", "s/good/won/; s/bad/closed/")]);
    sandbox.succeeds(
        "connote augment --translator 'sed -f {from}.sed' --keep-all -i $F/saved/rows.csv -o rows.csv --via a",
    );
    for recipe in ["adapters.toml", "mpmtl.toml"] {
        sandbox
            .succeeds(&format!("connote train --recipe $F/saved/{recipe} -i rows.csv --label mood -o m --overwrite"));
        let found = rows(&sandbox.succeeds("connote predict -m m -i rows.csv --text text_paraphrase_via_a"));
        assert!(found.iter().filter(|row| row["pred_mood"] == row["mood"]).count() * 10 > found.len() * 9, "{recipe}");
    }
}
