//! Every command in the guides runs, on files like those that they describe.

use crate::sandbox::{Sandbox, behaviour_cases, column, rows};

fn run_guide(sandbox: &Sandbox, guide: &str) {
    let blocks: Vec<&str> = guide.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    assert!(blocks.len() > 5);
    blocks.into_iter().for_each(|block| drop(sandbox.succeeds(block)));
}

/// CSV with a line for each of the first test cases that has an emotion and a polarity.
fn table(header: &[&str], row: impl Fn(usize, &str, &str, &str) -> Vec<String>) -> Vec<u8> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record(header).unwrap();
    let cases =
        behaviour_cases().into_iter().filter(|case| !case["emotion"].is_empty() && !case["polarity"].is_empty());
    for (n, case) in cases.take(40).enumerate() {
        csv.write_record(row(n, &case["text"], &case["emotion"], &case["polarity"])).unwrap();
    }
    csv.into_inner().unwrap()
}

#[test]
fn the_analysts_guide_runs() {
    let sandbox = Sandbox::new();
    let answer = |n: usize, text: &str, _: &str, _: &str| {
        vec![["North", "South"][n % 2].into(), format!("2024-0{}-15", n % 6 + 1), text.into()]
    };
    sandbox.write_workbook("survey.xlsx", &table(&["Region", "Date", "Comments"], answer));
    let checked = |n: usize, text: &str, _: &str, polarity: &str| {
        vec![text.into(), polarity.into(), ["staff", "price"][n % 2].into()]
    };
    sandbox.write_workbook("checked.xlsx", &table(&["Comments", "polarity", "topic"], checked));
    run_guide(&sandbox, include_str!("../../../../docs/guides/survey.md"));

    assert!(sandbox.read("report.html").contains("North (20), South (20)"));
    assert!(sandbox.read("corrected.html").contains("polarity, corrected"));
    let topics = rows(&sandbox.succeeds("connote predict -i topics.xlsx --prefix again_"));
    assert!(topics.len() == 40 && column(&topics, "pred_topic").iter().all(|topic| ["staff", "price"].contains(topic)));
}

#[test]
fn the_social_scientists_guide_runs() {
    let sandbox = Sandbox::new();
    let coded = table(&["text", "emotion"], |_, text, emotion, _| vec![text.into(), emotion.into()]);
    let post = |(n, row): (u64, &std::collections::BTreeMap<String, String>)| {
        let (id, user) =
            (1_790_000_000_000_000_000 + n, serde_json::json!({ "country": (["GB", "US"][n as usize % 2]) }));
        let created_at = format!("Mon Oct {:02} 20:19:24 +0000 2018", 1 + n % 4 * 7);
        serde_json::json!({ "id": id, "text": row["text"], "user": user, "created_at": created_at }).to_string() + "\n"
    };
    sandbox.write("all.jsonl", (0..).zip(&rows(std::str::from_utf8(&coded).unwrap())).map(post).collect::<String>());
    sandbox.succeeds("mkdir posts; split -l 15 all.jsonl posts/; gzip posts/*");
    sandbox.write_workbook("coded.xlsx", &coded);
    sandbox.write("random.csv", &coded);
    run_guide(&sandbox, include_str!("../../../../docs/guides/posts.md"));

    assert!(
        sandbox.read("posts.html").contains("GB (20), US (20)") && sandbox.read("posts.html").contains("22 Oct 2018")
    );
    assert!(sandbox.read("scores.html").contains("Confusion matrix"));
    let labelled = sandbox.succeeds("connote predict -i labelled.parquet --prefix again_ --format jsonl");
    assert!(labelled.lines().last().unwrap().contains("\"id\":1790000000000000039,"));
}
