//! Text files as people save them, read back cell by cell.

use connote_tables::{Format, MergedColumns, ReadOptions, Result, Row};

use crate::files::{open, open_with, row, texts, written};

#[test]
fn the_same_rows_come_out_however_the_file_was_saved() {
    for (name, content) in [
        ("a.csv", "id,text\n1,\"It broke, at once\"\n2,They came on time"),
        ("a.csv", "id,text\r\n1,\"It broke, at once\"\r\n\r\n,\r\n2,They came on time\r\n"),
        ("a.csv", "id,text\r1,\"It broke, at once\"\r2,They came on time\r"),
        ("a.CSV", "sep=;\nID; Text \n1;It broke, at once\n2;They came on time\n"),
        ("a.csv", "id|why\n1|It broke, at once\n2|They came on time\n"),
        ("a.csv", "id,text,,\n1, \"It broke, at once\",,\n2,They came on time,,,\n"),
        ("a.csv", "Survey, spring wave\nid,text\n1,\"It broke, at once\"\n2,They came on time\n"),
        ("a.csv", "Feedback\n\nid,Q1\n1,\"It broke, at once\"\n2,They came on time\n"),
        ("a.csv", "Feedback\nid;Q1;score\n1;It broke, at once;1,5\n2;They came on time;2,5\n"),
        ("a.csv", "Our survey\n\ntext\n\"It broke, at once\"\nThey came on time\n"),
        ("a.csv", "type,Q1\ncomment,\"It broke, at once\"\ntext,They came on time\n"),
        ("a.csv", "id,What happened?\n,Open-Ended Response\n1,\"It broke, at once\"\n2,They came on time\n"),
        ("a.csv", "text\nIt broke, at once\nThey came on time\n"),
        ("a.csv", "Q1\nIt broke, at once\nThey came on time\n"),
        ("a.csv", "ResponseId,Q1\nResponse ID,What happened?\n1,\"It broke, at once\"\n2,They came on time\n"),
        ("a.csv", "id,text\n1,\"It broke, at once\"\nid,text\n2,They came on time\n"),
        ("a.csv", "\"the\rid\",text\n1,\"It broke, at once\"\n2,They came on time\n"),
        ("a.csv", "Who,,,Said\nid,age,town,text\n1,2,x,\"It broke, at once\"\n2,3,y,They came on time\n"),
        ("a.tsv", "id,text\n1,\"It broke, at once\"\n2,They came on time\n"),
        ("a", "Time sent,How was it?\n10:00,\"It broke, at once\"\n10:05,They came on time\n"),
        ("a.txt", "id\twhy\n1\tIt broke, at once\n2\tThey came on time\n"),
        ("a.txt", "It broke, at once\nThey came on time\n"),
        ("a", "{\"body\": \"It broke, at once\"}\n\n{\"n\": 2, \"body\": \"They came on time\"}\n"),
    ] {
        assert_eq!(texts(open(name, content)), ["It broke, at once", "They came on time"], "{content}");
    }
}

#[test]
fn an_accent_far_into_a_windows_file_is_read() {
    let bytes = [b"text\n", "plain words only\n".repeat(9000).as_bytes(), b"the caf\xe9 wasn\x92t open\n"].concat();
    assert_eq!(texts(open("a.csv", bytes)).last().unwrap(), "the café wasn’t open");
}

#[test]
fn one_damaged_line_does_not_garble_the_others() {
    let bytes = ["text\ncafé 😍\n".as_bytes(), b"caf\xe9\n", "don’t\n".as_bytes()].concat();
    assert_eq!(texts(open("a.csv", bytes)), ["café 😍", "!caf\u{fffd}", "don’t"]);
    let cut_first = [b"text\ncut \xf0\x9f\n", "I’m glad\n".as_bytes()].concat();
    assert_eq!(texts(open("a.csv", cut_first)), ["!cut \u{fffd}", "I’m glad"]);
    assert_eq!(texts(open("a.csv", b"text\n\xa35 wasted\n")), ["£5 wasted"]);
}

#[test]
fn a_text_is_never_taken_for_the_header() {
    let answers = ["I lost my keys today", "feedback", "The bus was late again"];
    assert_eq!(texts(open("a.csv", format!("who,Any thoughts?\nAl,{}\n", answers.join("\nAl,")))), answers);
    for lines in [
        &["Nice post, comment", "I hate it, so very much", "Ok, it was fine"][..],
        &["Thanks,bye"],
        &["Ugh,", "Not again,"],
        &["sad :[", "\"Soon\", they said"],
    ] {
        assert_eq!(texts(open("a.txt", lines.join("\n"))), lines);
    }
}

#[test]
fn a_stray_quotation_mark_swallows_no_rows() {
    assert_eq!(
        texts(open("a.csv", "id,text\n1,\"open\n2,plain\n3,\"a, b\"\n4,\"last")),
        ["\"open", "plain", "a, b", "\"last"]
    );
    assert_eq!(
        texts(open("a.tsv", "id\ttext\n1\t\"open\n2\tplain\n3\tsix feet 2\"\n")),
        ["\"open", "plain", "six feet 2\""]
    );
}

#[test]
fn a_stray_quotation_mark_far_into_an_unquoted_file_swallows_no_rows() {
    let content = "id\ttext\n".to_owned() + &"1\tplain\n".repeat(300) + "2\t\"open\n3\tsix feet 2\"\n";
    assert_eq!(texts(open("a.tsv", content))[300..], ["\"open", "six feet 2\""]);
}

#[test]
fn a_bad_row_is_kept_and_marked() {
    assert_eq!(
        texts(open("a.csv", "id,text\n1,\"open\n2,just 13\"\n3,\"a\nb, c\"\n")),
        ["!open\n2,just 13", "a\nb, c"]
    );
    assert_eq!(texts(open("a.csv", "id,text,note\n1,fine,\n2,I was glad, until it broke,\n")), ["fine", "!I was glad"]);
    assert_eq!(texts(open("a.csv", "id,text\n1,fine\n2,too, many\n3\n4,fine\n")), ["fine", "!too, many", "", "fine"]);
    let table = open("a.jsonl", "{\"text\": \"cut \\ud83d\"}\n{\"text\": \"half\n{\"text\": null}\n");
    let columns = table.columns().to_vec();
    let rows: Vec<Row> = table.map(Result::unwrap).collect();
    assert_eq!(rows.iter().map(|row| row.problem.is_some()).collect::<Vec<_>>(), [false, true, false]);
    assert!(rows[0].cells[0].text().starts_with("cut \u{fffd}"));
    let expected = "{\"text\":\"cut \\ud83d\"}\n{\"unparsed_line\":\"{\\\"text\\\": \\\"half\"}\n{\"text\":null}\n";
    assert_eq!(written(Format::Jsonl, &columns, rows, false), expected);
}

#[test]
fn a_blank_line_is_a_row_where_there_is_one_column() {
    assert_eq!(texts(open("a.csv", "text\none\n\nthree\n")), ["one", "", "three"]);
    assert_eq!(texts(open("a.txt", "one\n\nthree\n")), ["one", "", "three"]);
}

#[test]
fn a_json_key_that_comes_late_still_gets_a_column() {
    let content = "{\"text\": \"a\"}\n".repeat(500) + "{\"text\": \"b\", \"id\": 18446744073709551616}\n";
    let table = open("a.jsonl", content);
    let columns = table.columns().to_vec();
    assert!(written(Format::Csv, &columns, table.map(Result::unwrap), false).ends_with("a,\nb,18446744073709551616\n"));
}

#[test]
fn an_ambiguous_file_gets_a_message_that_names_the_cause() {
    for (name, content, cause) in [
        ("a.csv", &b"1,It broke at once\n2,They came on time\n"[..], "may have no header"),
        ("a.csv", b"2024-01-02,Great\n2024-01-03,They came on time to fix it\n", "may have no header"),
        ("a.csv", b"product,comment\nBlue cotton shirt large,Bad\n", "Its columns are: product, comment"),
        ("a.csv", b"Great service\nThey came on time\n", "may have no header"),
        ("a.csv", b"sad,Why is it so late?\njoy,They came on time\nsad,It broke at once\n", "may have no header"),
        ("a.csv", b"sad,@ann why so late?\njoy,They came on time\n", "may have no header"),
        ("a.csv", b"why,how\nit broke at once,they came on time\n", "Its columns are: why, how"),
        ("a.csv", b"id\n001\n002\n", "no obvious text column"),
        ("a.csv", b"text,text\na,b\n", "more than one column"),
        ("a.xlsx", b"PK\x03\x04\x14\0\0\0", "cut short, damaged"),
    ] {
        let error =
            open_with(name, content, &ReadOptions::default()).and_then(|table| table.text_column()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn given_columns_make_the_first_line_a_row() {
    let options =
        ReadOptions { columns: Some(vec!["label".into(), "text".into()]), limit: Some(2), ..ReadOptions::default() };
    assert_eq!(
        texts(open_with("a.csv", "joy\tone, two\nfear\t\"three\njoy\tfour\n", &options).unwrap()),
        ["one, two", "\"three"]
    );
}

#[test]
fn the_wrong_number_of_given_columns_is_refused() {
    for names in [&["text"][..], &["id", "text"], &["a", "b", "c", "d"]] {
        let columns = Some(names.iter().map(|&name| name.to_owned()).collect());
        let table = open_with(
            "a.tsv",
            "one, two\tjoy\tx\nthree\tfear\ty\n",
            &ReadOptions { columns, ..ReadOptions::default() },
        );
        assert!(table.err().unwrap().to_string().contains("has 3 fields"));
    }
}

#[test]
fn tables_with_different_columns_line_up() {
    let mut tables = [open("a.csv", "id,text\n1,one\n"), open("b.csv", "Text,lang\ntwo,en\n")];
    let merged = MergedColumns::new(&mut tables.each_mut(), Format::Csv).unwrap();
    let names: Vec<String> = merged.columns.iter().map(|column| column.name.clone()).collect();
    let rows = tables.into_iter().enumerate().map(|(index, mut table)| {
        let mut row = table.next().unwrap().unwrap();
        merged.align(index, &mut row);
        row
    });
    assert_eq!(written(Format::Csv, &names, rows, false), "id,text,lang\n1,one,\n,two,en\n");
}

#[test]
fn only_text_that_a_spreadsheet_would_run_gains_an_apostrophe() {
    let gains = |text: &str, verbatim| {
        written(Format::Tsv, &[text.to_owned()], [], verbatim).trim_start_matches('"').starts_with('\'')
    };
    for text in
        ["=1+1", " =A1", "@SUM(A1)", "+HYPERLINK(\"x\")", "-2+3+cmd|' /C calc'!A0", "-(1)*EXP(2)", "+ cmd |'x'!A0"]
    {
        assert!(gains(text, false) && !gains(text, true), "{text}");
    }
    for text in ["@name hello", "-3", "+44 (0)20 7946", "- good food (really)", "@name | hello!", "a=b"] {
        assert!(!gains(text, false), "{text}");
    }
}

#[test]
fn repeated_column_names_stay_apart_in_json() {
    let columns = ["a", "a", "a.1"].map(String::from);
    assert_eq!(
        written(Format::Jsonl, &columns, [row(&columns)], false),
        "{\"a\":\"a\",\"a.2\":\"a\",\"a.1\":\"a.1\"}\n"
    );
}
