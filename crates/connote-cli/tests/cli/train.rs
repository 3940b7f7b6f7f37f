//! `connote train`, `eval` and `export`, and the models that earlier releases saved.

use crate::sandbox::{Sandbox, column, fixture, rows};

const TRAIN: &str = "connote train --recipe $F/saved/adapters.toml -i $F/saved/rows.csv";

#[test]
fn heads_learn_from_files_that_each_label_some_of_them() {
    let sandbox = Sandbox::new();
    let lines = |line: fn(usize, &str) -> String| (0..60).map(|n| line(n, ["good", "bad"][n % 2])).collect::<String>();
    sandbox.write("a.csv", "Text;Feeling\n".to_owned() + &lines(|n, word| format!("{word} {n};{word}\n")));
    sandbox.write(
        "b.tsv",
        "text\tsoup\tbill\n".to_owned() + &lines(|n, word| format!("{word} {n}\t{}\t{}\n", n % 2, 1 - n % 2)),
    );
    sandbox.write(
        "c.jsonl",
        lines(|n, word| format!("{{\"text\": \"{word} {n}\", \"tags\": [\"{}\"]}}\n", ["bill", "soup"][n % 2])),
    );
    sandbox.succeeds("connote train --recipe $F/saved/adapters.toml -i a.csv -i b.tsv --label mood=feeling --multi-label tags=soup,bill -o m");

    let report: serde_json::Value =
        serde_json::from_str(&sandbox.succeeds("connote eval -m m -i c.jsonl --label tags --json")).unwrap();
    assert_eq!(report["heads"][0]["jaccard"]["value"], 1.0);
    assert!(sandbox.succeeds("connote eval -m m -i a.csv --label mood=feeling").contains("accuracy            1.000"));
    assert!(sandbox.succeeds("connote predict -m m 'bad 7' --format jsonl").contains(r#""pred_tags":["soup"]"#));
    assert_eq!(sandbox.names(), ["a.csv", "b.tsv", "c.jsonl", "hub-cache", "m"]);
}

#[test]
fn a_model_is_trained_further_from_where_it_left_off() {
    let sandbox = Sandbox::new();
    let recipe = std::fs::read_to_string(fixture("saved/adapters.toml")).unwrap();
    let base = recipe.lines().find(|line| line.starts_with("base")).unwrap();
    let still = "epochs = 1\ndev_share = 0\nlearning_rate = 1e-12\nhead_learning_rate = 1e-12";
    for (method, other) in [("[adapters]", ""), ("", "[adapters]")] {
        let train = "connote train -i $F/saved/rows.csv --overwrite --label mood";
        sandbox.write("first.toml", format!("{base}\nepochs = 8\nlearning_rate = 3e-3\nat_gap = true\n{method}"));
        sandbox.write("still.toml", format!("{base}\n{still}\n{method}"));
        sandbox.write("other.toml", format!("{base}\n{still}\n{other}"));
        sandbox.succeeds(&format!("{train} --recipe first.toml -o first"));
        sandbox.succeeds(&format!("{train} --recipe still.toml --from first -o second"));
        sandbox.succeeds(&format!("{train} --label size --recipe still.toml --from first -o with-a-new-head"));
        sandbox.succeeds(&format!("{train} --recipe still.toml -o fresh"));
        let scores = |model: &str| {
            let output = sandbox.succeeds(&format!("connote predict -m {model} --scores -i $F/saved/rows.csv"));
            Vec::from_iter(column(&rows(&output), "pred_mood_good").iter().map(|cell| cell.parse::<f32>().unwrap()))
        };
        let gap =
            |model: &str| scores(model).iter().zip(scores("first")).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(gap("second") < 0.03 && gap("fresh") > 0.2, "{method}: {} {}", gap("second"), gap("fresh"));
        sandbox.fails(&format!("{train} --recipe other.toml --from first -o no"), "needs a recipe like its own");
    }
    sandbox.fails(&format!("{TRAIN} --label mood --from $F/saved/format-3-vote -o no"), "one encoder and its heads");
}

#[test]
fn labels_keep_what_was_learnt_among_other_labels_and_numbers_take_their_new_scale() {
    let sandbox = Sandbox::new();
    let rows_of = |line: fn(usize) -> String| "text,mood,size\n".to_owned() + &(0..60).map(line).collect::<String>();
    sandbox.write("a.csv", rows_of(|n| format!("{0} {n},{0},{1}\n", ["good", "bad", "cold"][n % 3], n % 3)));
    sandbox.write(
        "b.csv",
        rows_of(|n| {
            format!("{0} {n},{1},{2}\n", ["good", "bad", "won"][n % 3], ["GOOD", "Bad", "a"][n % 3], n % 3 * 100)
        }),
    );
    let recipe = std::fs::read_to_string(fixture("saved/adapters.toml")).unwrap();
    let recipe = recipe.replace("message_steps = 2", "");
    sandbox.write("first.toml", &recipe);
    sandbox.write("still.toml", recipe.replace("1e-2", "1e-12").replace("epochs = 40", "epochs = 1"));
    sandbox.write("wider.toml", recipe + "rank = 4\n");
    let train = "connote train --label mood --numeric size";
    sandbox.succeeds(&format!("{train} -i a.csv --recipe first.toml -o a"));
    sandbox.succeeds(&format!("{train} -i b.csv --recipe still.toml --from a -o b"));
    let found = rows(&sandbox.succeeds("connote predict -m b --scores 'good 3' 'bad 4'"));
    let number = |row: usize, name: &str| found[row][name].parse::<f32>().unwrap();
    assert!(number(0, "pred_mood_GOOD") > 10.0 * number(0, "pred_mood_Bad"), "{found:?}");
    assert!(number(1, "pred_mood_Bad") > 10.0 * number(1, "pred_mood_GOOD"), "{found:?}");
    let before = rows(&sandbox.succeeds("connote predict -m a 'good 3'"))[0]["pred_size"].parse::<f32>().unwrap();
    assert!((number(0, "pred_size") - 100.0 * before).abs() < 5.0, "{before} {found:?}");
    sandbox.fails(&format!("{train} -i b.csv --recipe wider.toml --from a -o no"), "[adapters] must be");
}

#[test]
fn a_dev_file_takes_the_place_of_held_out_rows() {
    let sandbox = Sandbox::new();
    let lines: String = (0..40).map(|n| format!("{0} {n},{0},{1}\n", ["good", "bad"][n % 2], n % 3)).collect();
    sandbox.write("rows.csv", format!("text,mood,size\n{lines}"));
    sandbox.write("dev.csv", "text,mood\nGood 0,good\nbad soup,bad\ngood soup,good\n");
    sandbox.write("blank.csv", "text,mood\nsoup,\n");
    sandbox.write("odd.csv", "text,mood\nsoup,odd\n");
    let options = "--recipe $F/saved/adapters.toml -i rows.csv --label mood --label size";
    let notes = sandbox.succeeds(&format!("connote train {options} --dev dev.csv -o m 2>&1"));
    for note in ["1 rows are not trained on", "training on 39 rows with 3 held out", "on 3 dev rows"] {
        assert!(notes.contains(note), "{notes}");
    }
    let notes = sandbox.succeeds(&format!("connote distill --teacher m {options} --dev dev.csv -o s 2>&1"));
    assert!(notes.contains("training on 39 rows with 3 held out"), "{notes}");
    sandbox.fails(&format!("connote train {options} --dev blank.csv -o no"), "no dev row has");
    sandbox.fails(&format!("connote train {options} --dev odd.csv -o no"), "mood has no label \"odd\"");
    sandbox.fails(&format!("connote train {options} --dev rows.csv -o no"), "nothing to learn mood from");
}

#[test]
fn mistakes_are_refused_before_training_starts() {
    let sandbox = Sandbox::new();
    sandbox.write("r.toml", "base = \"a\"\nepoch = 3\n");
    for (arguments, cause) in [
        ("", "Pass one with --label"),
        ("--label nope", "has no column \"nope\". Its columns are: text, mood, tags, size"),
        ("--label status=mood", "pred_status. Rename a head"),
        ("--label a=mood --label a_good=size", "pred_a_good"),
        ("--numeric mood", "line 2, mood: \"good\" is not a number"),
        ("--multi-label x=mood,size", "should hold 0 or 1"),
    ] {
        sandbox.fails(&format!("{TRAIN} {arguments} -o m"), cause);
    }
    sandbox
        .fails("connote train -i $F/saved/rows.csv --label mood --recipe r.toml -o m", "line 2: unknown field `epoch`");
    sandbox.fails("connote eval -i $F/saved/rows.csv --label mood", "Its heads are: emotion, polarity, event");
    assert!(sandbox.hub.requests().is_empty() && sandbox.names() == ["r.toml"]);
}

#[test]
fn nothing_is_overwritten_unasked() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&format!("{TRAIN} --label mood -o m"));
    sandbox.fails(&format!("{TRAIN} --label size -o m"), "--overwrite");
    sandbox.succeeds(&format!("{TRAIN} --label size -o m/ --overwrite"));
    assert!(sandbox.succeeds("connote predict -m m a").starts_with("text,pred_size,"));
    sandbox.fails(&format!("touch m/notes.txt; {TRAIN} --label mood -o m --overwrite"), "files that are not a model's");
}

#[test]
fn a_model_outlives_a_change_to_its_base_on_the_hub() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&format!("{TRAIN} --base test/moving --label mood -o m"));
    let before = sandbox.succeeds("connote predict -m m --scores good");
    sandbox.hub.move_main_to("bert");
    assert_eq!(sandbox.succeeds("rm -r hub-cache; connote predict -m m --scores good"), before);

    sandbox.succeeds("connote export -m m -o whole; rm -r hub-cache");
    sandbox.hub.requests();
    assert_eq!(sandbox.succeeds("connote predict -m whole --scores good"), before);
    assert!(sandbox.hub.requests().is_empty());
}

#[test]
fn a_student_takes_its_teachers_heads_from_unlabelled_text() {
    let sandbox = Sandbox::new();
    sandbox.write("r.toml", "base = \"test/masked-lm\"\ncloze = false\nepochs = 40\nlearning_rate = 1e-2\n");
    let distill = "connote distill --teacher $F/saved/format-1-full -i $F/saved/rows.csv --recipe r.toml";
    sandbox.succeeds(&format!("{distill} -o m"));
    let moods = |model: &str| rows(&sandbox.succeeds(&format!("connote predict -m {model} -i $F/saved/rows.csv")));
    assert_eq!(column(&moods("m"), "pred_mood"), column(&moods("$F/saved/format-1-full"), "pred_mood"));

    sandbox
        .write("known.csv", "text,mood\n".to_owned() + &(0..60).map(|n| format!("good {n},Bad\n")).collect::<String>());
    sandbox.write("more.txt", "bad soup\nbad bill\n");
    sandbox
        .succeeds("connote distill -m $F/saved/format-1-full -i known.csv more.txt --label mood --recipe r.toml -o k");
    let share = |model: &str| -> f64 {
        let found = rows(&sandbox.succeeds(&format!("connote predict -m {model} -i known.csv --scores")));
        column(&found, "pred_mood_good").iter().map(|cell| cell.parse::<f64>().unwrap() / 60.0).sum()
    };
    let (teacher, student) = (share("$F/saved/format-1-full"), share("k"));
    assert!(teacher > 0.5 && (student - teacher / 2.0).abs() < 0.08, "{teacher} {student}");
    sandbox.fails(&format!("{distill} -o n --label mood=size"), "has no label");
    sandbox.fails(&format!("{distill} -o n --cache r.toml"), "not this command's cache");
}

/// Never make these fixtures again: they stand for what users have on disk.
#[test]
fn models_saved_in_every_format_still_give_their_answers() {
    for name in [
        "format-1-full",
        "format-1-adapters",
        "format-2-words",
        "format-3-mpmtl",
        "format-3-vote",
        "format-3-decoder",
        "format-3-amobee",
    ] {
        let command = if name.ends_with("decoder") { "lm score --whole" } else { "predict --scores" };
        let found = rows(
            &Sandbox::new().succeeds(&format!("connote {command} -m $F/saved/{name} -i $F/saved/rows.csv --limit 8")),
        );
        let expected = rows(&std::fs::read_to_string(fixture(&format!("saved/{name}.csv"))).unwrap());
        assert_eq!((found.len(), found[0].keys().collect::<Vec<_>>()), (8, expected[0].keys().collect()));
        for (found, expected) in
            found.iter().flat_map(|row| row.values()).zip(expected.iter().flat_map(|row| row.values()))
        {
            // Instruction sets differ in the last digit, which rounding to int8 can magnify.
            match (found.parse::<f64>(), expected.parse::<f64>()) {
                (Ok(found), Ok(expected)) => {
                    assert!((found - expected).abs() < 0.02 * expected.abs().max(1.0), "{name}: {found} != {expected}")
                }
                _ => assert_eq!(found, expected, "{name}"),
            }
        }
    }
}
