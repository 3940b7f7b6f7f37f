//! What a report says. `tests/test_report.py` tests how it looks.

use crate::sandbox::Sandbox;

/// Thirty rows of one team, a third of them sad, and three of another that are all glad and surer.
fn with_predictions() -> Sandbox {
    let row = |n: usize| match n {
        30.. => format!("Legal,03/0{}/2024,a secret of the small team {n},glad,0.99,secret,ok\n", n - 29),
        _ if n.is_multiple_of(3) => {
            format!("<i>Shop</i>,01/02/2024,the <script>till</script> broke on day {n},sad,0.9,broke,ok\n")
        }
        _ => format!("<I>SHOP</I> ,01/03/2024,we sold everything on day {n},glad,0.8,sold;day,ok\n"),
    };
    let header = "team,when,text,pred_mood,pred_mood_confidence,pred_mood_evidence,pred_status\n";
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", header.to_owned() + &(0..33).map(row).collect::<String>() + "Legal,,,,,,empty\n");
    sandbox
}

#[test]
fn shares_have_intervals_and_leave_out_rows_with_no_label() {
    let page = with_predictions().succeeds("connote report -i a.csv --by team");
    for expected in [
        "33 texts",
        "1 empty",
        "sampling error only",
        "<b>69.7%</b> <small>52.7–82.6</small>",
        "<b>33.3%</b>",
        "Legal (3)",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
}

#[test]
fn nobody_in_a_small_group_is_quoted() {
    let sandbox = with_predictions();
    let report = |options: &str| sandbox.succeeds(&format!("connote report -i a.csv {options}"));
    assert!(report("").contains("a <mark>secret</mark>") && report("--by team --min-group 3").contains("secret"));
    assert!(
        !report("--by team").contains("secret")
            && report("--by team").contains("we <mark>sold</mark> everything on <mark>day</mark>")
    );
    assert!(!report("--no-quotes").contains("<blockquote") && !report("--limit 9").contains("<blockquote"));
}

#[test]
fn no_text_is_quoted_under_two_splits() {
    let page = with_predictions().succeeds("connote report -i a.csv --by team --by when");
    let quotes = |split: &str| {
        let section = page.split(&format!("<h2>By {split}")).nth(1).unwrap().split("<h2>").next().unwrap();
        section.split("<blockquote>").skip(1).map(|it| it.split("</blockquote>").next().unwrap()).collect::<Vec<_>>()
    };
    assert!(!quotes("team").is_empty() && !quotes("when").is_empty());
    assert!(quotes("team").iter().all(|quote| !quotes("when").contains(quote)));
}

#[test]
fn markup_in_texts_groups_and_titles_stays_text() {
    let page = with_predictions().succeeds("connote report -i a.csv --by team --title '<script>'");
    assert!(
        page.contains("&lt;script&gt;till")
            && !page.contains("<script")
            && !page.contains("<i>")
            && !page.contains("://")
    );
}

#[test]
fn evidence_comes_from_the_model_only_if_it_made_the_predictions() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("connote predict -i $F/behaviour.csv --limit 20 -o a.csv");
    assert!(sandbox.succeeds("connote report -i a.csv").contains("<mark>"));
    sandbox.succeeds(r"sed -E 's/,0\.[0-9]+,/,0.123,/g' a.csv > b.csv");
    assert!(!sandbox.succeeds("connote report -i b.csv").contains("<mark>"));
    sandbox.fails("connote report -i b.csv --sample $F/behaviour.csv", "not the model that made these predictions");
}

#[test]
fn a_sample_that_is_the_whole_file_corrects_the_shares_to_the_truth() {
    let sandbox = Sandbox::new();
    let line = |n: usize| format!("I love number {n},{}\n", if n < 10 { "Negative" } else { "positive" });
    sandbox.write("a.csv", "text,polarity\n".to_owned() + &(0..40).map(line).collect::<String>());
    let page = sandbox.succeeds("connote predict -i a.csv | connote report -i - --sample a.csv");
    let corrected = page.split("polarity, corrected").nth(1).unwrap().split("</figure>").next().unwrap();
    assert!(corrected.contains("<b>75.0%</b>") && corrected.contains("<b>25.0%</b>"), "{corrected}");
}

#[test]
fn a_text_in_the_sample_counts_as_often_as_it_is_in_the_file() {
    let sandbox = Sandbox::new();
    let distinct: String = (0..20).map(|n| format!("I love number {n},positive\n")).collect();
    sandbox.write("a.csv", "text,polarity\n".to_owned() + &distinct + &"I just love queues,negative\n".repeat(60));
    sandbox.succeeds("connote predict -i a.csv -o b.csv; connote sample -i a.csv -n 4 --label mine -o sample.csv");
    let page = sandbox.succeeds("connote report -i b.csv --sample sample.csv");
    assert!(
        page.split("polarity, corrected").nth(1).unwrap().split("</figure>").next().unwrap().contains("<b>75.0%</b>")
    );
    sandbox.fails(
        "sed s/tive,/,/ sample.csv > short.csv; connote report -i b.csv --sample short.csv",
        "Use: negative, neutral, positive",
    );
}

#[test]
fn only_the_column_that_was_labelled_is_quoted() {
    let sandbox = Sandbox::new();
    let line = |n: usize| format!("Call me on extension {n},I love the new chairs {n},a private remark {n}\n");
    sandbox.write("a.csv", "comments,Q2,new_notes\n".to_owned() + &(0..12).map(line).collect::<String>());
    let page = sandbox.succeeds("connote predict -i a.csv --text Q2 --prefix new_ -o b.csv; connote report -i b.csv");
    assert!(page.contains("chairs") && !page.contains("extension") && !page.contains("private"));
    sandbox.fails("cp b.csv c.csv; connote report -i c.csv --prefix new_", "Name the one that was labelled");
}

#[test]
fn an_evaluation_shows_its_mistakes_unless_quotes_are_off() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "text,polarity\nI love <this>,negative\nI hate it,negative\n");
    sandbox.succeeds(
        "for flag in '' --no-quotes; do connote eval -i a.csv --label polarity --report a$flag.html $flag; done",
    );
    for expected in
        ["Confusion matrix", "Reliability", "against coverage", "<mark>love</mark> &lt;", "predicted positive"]
    {
        assert!(sandbox.read("a.html").contains(expected), "{expected}");
    }
    assert!(!sandbox.read("a--no-quotes.html").contains("love"));
}

#[test]
fn a_missing_shard_is_named_and_no_row_counts_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", "We won\nWe lost\nIt rained\nIt broke\n");
    for (shard, output) in [("1/2", "a.csv"), ("2/2", "b.jsonl"), ("3/4", "c.csv")] {
        sandbox.succeeds(&format!("connote predict -i in.txt --shard {shard} -o {output}"));
    }
    let report = |inputs| format!("connote report -o out.html -i {inputs}");
    assert!(sandbox.succeeds(&report("a.csv 2>&1")).contains("shard 2/2"));
    assert!(!sandbox.succeeds(&report("a.csv b.jsonl 2>&1")).contains("shard"));
    sandbox.fails(&report("a.csv b.jsonl a.csv"), "hold the same rows");
    sandbox.fails(&report("a.csv c.csv"), "a.csv and c.csv hold the same rows");
}

#[test]
fn what_cannot_be_reported_is_named() {
    let sandbox = with_predictions();
    sandbox.succeeds("connote predict -i $F/inputs/clean.csv --text id --text text -o two.csv");
    for (options, cause) in [
        ("-i $F/inputs/clean.csv", "Label it with `connote predict` first"),
        ("-i a.csv --by nope", "Pass one with --by"),
        ("-i a.csv --time when", "--date-order"),
        ("-i a.csv --time team", "has no dates"),
        ("-i a.csv -o a.xlsx", "End it in .html"),
        ("-i two.csv", "predictions for each of: id, text. Pass one with --text"),
    ] {
        sandbox.fails(&format!("connote report {options}"), cause);
    }
    assert!(sandbox.succeeds("connote report -i a.csv --time when --date-order dmy").contains("29 Jan 2024: "));
    assert!(sandbox.succeeds("connote report -i two.csv --text text").contains("5 texts"));
}
