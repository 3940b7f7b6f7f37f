//! JSON as programs and platforms lay it out.

use connote_tables::{ReadOptions, Result};

use crate::files::{as_json, error, fixture, open, open_with, texts};

#[test]
fn every_layout_gives_the_same_rows() {
    let [a, b] = [r#"{"id":1790000000000000001,"text":"a, [b} \" c"}"#, r#"{"id":2,"text":"d"}"#];
    for content in [
        format!("{a}\n{b}"),
        format!("[{a},{b}]"),
        format!("\u{feff}[\r\n  {},\r\n  {b}\r\n]\r\n", a.replace(",\"text", ",\r\n \"text")),
        format!("{{\n {}\n{{\n {}", &a[1..], &b[1..]),
        format!("[{a}]\n[{b}]\n"),
        format!("window.YTD.tweets.part0 = [{{\"tweet\": {a}}}, {{\"tweet\": {b}}}];"),
        format!(
            "{{\"data\": [{a}], \"meta\": {{}}}}\n{{\"meta\": {{\"result_count\": 0}}}}\n{{\"data\": [{b}], \"includes\": {{}}}}"
        ),
        format!("{{\n \"data\": [\n{a},\n{b}],\n \"meta\": {{}}\n}}"),
        format!("{{\"data\": [\n{a},\n{b}]}}"),
        format!("{{\"statuses\": [{a}, {b}], \"search_metadata\": {{}}}}"),
        format!("{{\"data\": {a}, \"includes\": {{}}}}\n{{\"data\": {b}}}"),
        format!("{{\"count\": 2, \"responses\": [{a}, {b}]}}"),
        r#"{"id":{"0":1790000000000000001,"7":2},"text":{"0":"a, [b} \" c","7":"d"}}"#.to_owned(),
    ] {
        assert_eq!(as_json(open("a.json", &content)), format!("{a}\n{b}\n"), "{content}");
    }
}

#[test]
fn a_row_is_not_taken_for_a_wrapper() {
    for content in [
        r#"{"text":"a","tags":[{"name":"b"}]}"#,
        r#"{"text":"a","data":[{"text":"b"}]}"#,
        r#"{"note":"I lost my keys","links":[{"a":1}]}"#,
    ] {
        assert_eq!(as_json(open("a.json", content)), format!("{content}\n"));
    }
}

#[test]
fn a_post_is_read_whole_and_keeps_what_its_page_says_of_it() {
    let page = r#"{"data": [{"text": "RT cut…", "author_id": "7", "referenced_tweets": [{"type": "retweeted", "id": "9"}]}], "includes": {"users": [{"id": "7", "name": "A"}], "tweets": [{"id": "9", "text": "reposted"}]}}"#;
    let lines = [
        page,
        r#"{"data": {"text": "cut…", "note_tweet": {"text": "long"}}, "meta": {"n": 1}}"#,
        r#"{"text": "cut…", "extended_tweet": {"full_text": "extended"}}"#,
        r#"{"full_text": "full"}"#,
        r#"{"text": "short"}"#,
        r#"{"text": "RT cut…", "retweeted_status": {"text": "brief"}}"#,
    ];
    let read = |name| {
        let table = open("a.jsonl", lines.join("\n"));
        let field = table.text_field(name).unwrap();
        table.map(|row| field.text(&mut row.unwrap())).collect::<Vec<_>>().join(",")
    };
    assert_eq!(
        [None, Some("author.name"), Some("meta.n")].map(read),
        ["reposted,long,extended,full,short,brief", "A,,,,,", ",1,,,,"]
    );
}

#[test]
fn a_list_of_strings_is_a_text_each_and_a_quoted_line_is_not_json() {
    assert_eq!(texts(open("a.json", r#"["one", null, "two ]"]"#)), ["one", "", "two ]"]);
    assert_eq!(texts(open("a.txt", "[\"Soon\" they said]\n[sigh]")), ["[\"Soon\" they said]", "[sigh]"]);
}

#[test]
fn an_archive_keeps_its_ids() {
    assert!(
        as_json(open("a.js", fixture("archive-tweets.js")))
            .starts_with(r#"{"id_str":"1790000000000000001","full_text":"The"#)
    );
}

#[test]
fn a_bad_item_is_kept_and_a_cut_document_is_an_error() {
    let deep = format!("{{\"text\": \"c\", \"x\": {}{}}}", "[".repeat(200), "]".repeat(200));
    let table = open("a.json", format!("[\n{{\"text\": \"NaN\", \"n\": NaN}},\n{{\"text\": oops}},\n{deep}]"));
    let rows: Vec<_> =
        table.map(Result::unwrap).map(|row| (row.line, row.cells[0].text().into_owned(), row.problem)).collect();
    assert_eq!(rows[0], (2, "NaN".to_owned(), None));
    assert!(rows[1].0 == 3 && rows[1].2.is_some() && rows[2].2.as_ref().unwrap().contains("nested over 128"));
    for cut in ["[{\"text\": \"a\"}", "[{\"text\": \"a\"},", "[{\"text\": \"a\"}, {\"te"] {
        assert!(error("a.json", cut).contains("cut short"), "{cut}");
    }
}

#[test]
fn dots_lead_into_nested_fields() {
    let content =
        r#"{"a": {"b": [{"c": "deep"}]}, "x.y": "flat", "data": {"text": "kept"}}"#.to_owned() + "\n{\"a\": 3}";
    for (name, expected) in [("a.b.0.c", ["deep", ""]), ("x.y", ["flat", ""]), ("data.text", ["kept", ""])] {
        let table =
            open_with("a.jsonl", &content, &ReadOptions { wanted: vec![name.into()], ..Default::default() }).unwrap();
        let field = table.text_field(Some(name)).unwrap();
        assert_eq!(table.map(|row| field.text(&mut row.unwrap())).collect::<Vec<_>>(), expected);
    }
    assert!(open("a.jsonl", &content).text_field(Some("a.typo")).unwrap_err().to_string().contains("no column"));
}
