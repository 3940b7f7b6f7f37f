//! Workbooks and Parquet. The fixtures were written by other tools: see `fixtures/make_tables.py`.

use std::io::Read;

use connote_tables::{Format, Kind, MergedColumns, ReadOptions, WriteOptions, check_fits_a_sheet};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::files::{as_json, bytes, cells, converted, error, fixture, open, open_with, row, texts};

fn sheets(sheets: &[(&str, &[&[&str]])]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for (name, rows) in sheets {
        workbook
            .add_worksheet()
            .set_name(*name)
            .unwrap()
            .write_row_matrix(0, 0, rows.iter().map(|row| row.to_vec()))
            .unwrap();
    }
    workbook.save_to_buffer().unwrap()
}

#[test]
fn a_workbooks_values_keep_their_types_in_every_format() {
    let first = r#"{"id":"001","text":"The courier left my parcel in the rain again.","sent":"2024-03-01","score":0.5,"took":"25:00:01","again":true,"code":"007"}"#;
    let survey = || open("a.xlsx", fixture("survey.xlsx"));
    assert_eq!(as_json(survey()).lines().next(), Some(first));
    assert_eq!(cells(survey())[1][2..4], ["2024-03-02 09:00:00", "1"]);
    for format in [Format::Workbook, Format::Parquet] {
        assert_eq!(cells(open("a", converted(survey(), format)))[2], cells(survey())[2]);
        assert_eq!(
            open("a", converted(survey(), format)).kinds().unwrap()[2] == Kind::Date,
            format == Format::Workbook
        );
        assert_eq!(as_json(open("a", converted(survey(), format))).lines().next(), Some(first));
    }
}

#[test]
fn the_sheet_is_the_one_with_texts_or_else_must_be_named() {
    let answers: &[&[&str]] = &[&["id", "comment"], &["1", "It broke at once"]];
    let codes: &[&[&str]] = &[&["code", "region"], &["1", "North"]];
    assert_eq!(
        texts(open("a.xlsx", sheets(&[("Empty", &[]), ("Codes", codes), ("Answers", answers)]))),
        ["It broke at once"]
    );
    let two = sheets(&[("May", answers), ("June", &[&["id", "why"], &["1", "They came on time"]])]);
    assert!(error("a.xlsx", &two).ends_with("Its sheets are: May, June. Pass one with --sheet"));
    let asked: &[&[&str]] = &[&["id", "Please tell us about your visit"], &["1", "They came on time"]];
    assert!(error("a.xlsx", sheets(&[("Asked", asked), ("Codebook", answers)])).ends_with("--sheet"));
    let with = |sheet: Option<&str>, wanted: &[&str]| {
        let wanted = wanted.iter().map(|name| name.to_string()).collect();
        open_with("a.xlsx", &two, &ReadOptions { sheet: sheet.map(String::from), wanted, ..ReadOptions::default() })
    };
    for table in [with(Some("june"), &[]), with(Some("2"), &[]), with(None, &["why"])] {
        assert_eq!(texts(table.unwrap()), ["They came on time"]);
    }
    assert!(with(Some("July"), &[]).err().unwrap().to_string().contains("has no sheet \"July\""));
}

#[test]
fn a_survey_tools_rows_are_not_data_and_stray_cells_are_kept() {
    let mut rows: Vec<&[&str]> =
        vec![&["", "Respondent ID", "Collector ID", "Which?", "", "text"], &["", "", "", "Tea", "Coffee"], &[]];
    rows.extend([&["", "1", "9", "Tea", "", "It broke"][..]; 300]);
    rows.push(&["left", "2", "9", "", "Coffee", "Fine", "right"]);
    let table = open("a.xlsx", sheets(&[("Sheet", &rows)]));
    assert_eq!(table.columns(), ["Respondent ID", "Collector ID", "Which?", "Coffee", "text", "", ""]);
    let read = cells(table);
    assert_eq!((read.len(), read[300].join("|")), (301, "2|9||Coffee|Fine|left|right".to_owned()));
}

#[test]
fn a_cell_merged_down_a_column_belongs_to_each_of_its_rows() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row_matrix(0, 0, [["region", "text"], ["", "a"], ["", "b"], ["", "c"]]).unwrap();
    sheet.merge_range(1, 0, 2, 0, "North", &Default::default()).unwrap();
    assert_eq!(cells(open("a.xlsx", workbook.save_to_buffer().unwrap())), [["North", "a"], ["North", "b"], ["", "c"]]);
}

#[test]
fn shards_whose_types_differ_get_one_that_holds_them_all() {
    let shard = |json: &str| open("a", converted(open("a.jsonl", json), Format::Parquet));
    let mut shards = [shard(r#"{"n": 1, "id": 1790000000000000001}"#), shard(r#"{"n": 0.5, "id": 0.5}"#)];
    let merged = MergedColumns::new(&mut shards.each_mut(), Format::Parquet).unwrap();
    assert!(merged.columns.into_iter().map(|column| column.kind).eq([Kind::Number, Kind::Text]));
}

#[test]
fn an_index_that_pandas_stored_as_a_range_is_a_column() {
    assert_eq!(
        cells(open("a", fixture("indexed.parquet")))[1][..2],
        ["20", "My daughter took her first steps today 😍"]
    );
}

#[test]
fn a_written_workbook_is_frozen_and_filtered_and_runs_nothing() {
    let table = open("a.jsonl", r#"{"id": 1790000000000000001, "n": 12, "text": "=1+1"}"#);
    let (workbook, mut sheet) = (converted(table, Format::Workbook), String::new());
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(&workbook)).unwrap();
    archive.by_name("xl/worksheets/sheet1.xml").unwrap().read_to_string(&mut sheet).unwrap();
    assert!(
        sheet.contains("state=\"frozen\"") && sheet.contains("<autoFilter ref=\"A1:C2\"") && !sheet.contains("<f>")
    );
    assert_eq!(as_json(open("a.xlsx", workbook)), "{\"id\":\"1790000000000000001\",\"n\":12,\"text\":\"=1+1\"}\n");
}

#[test]
fn what_a_sheet_cannot_hold_is_refused() {
    assert!(check_fits_a_sheet(1_048_575, 16_384, (32_767, 1)).is_ok());
    for (rows, columns, cell) in [(1_048_576, 1, 0), (1, 16_385, 0), (1, 1, 32_768)] {
        assert!(check_fits_a_sheet(rows, columns, (cell, 1)).is_err());
    }
}

#[test]
fn parquet_comes_back_with_every_type() {
    let batch = |bytes: Vec<u8>| {
        let mut file = tempfile::tempfile().unwrap();
        std::io::Write::write_all(&mut file, &bytes).unwrap();
        let batches: Vec<_> =
            ParquetRecordBatchReaderBuilder::try_new(file).unwrap().build().unwrap().map(Result::unwrap).collect();
        arrow_select::concat::concat_batches(&batches[0].schema(), &batches).unwrap()
    };
    let typed = || open("a.parquet", fixture("typed.parquet"));
    assert_eq!(batch(converted(typed(), Format::Parquet)).columns(), batch(fixture("typed.parquet")).columns());
    let first = as_json(typed()).lines().next().unwrap().to_owned();
    assert!(first.starts_with(r#"{"id":18446744073709551615,"post":{"body":"The courier"#), "{first}");
    let rest = r#""small":-3,"share":0.1,"price":12.50,"day":"2024-03-01","local":"2024-03-01 09:30:00","zoned":"2024-03-01T10:30:00+01:00","kind":"reply","raw":"00ff","counts":{"likes":2},"by_hour":"{9: 2}","nothing":null}"#;
    assert!(first.ends_with(rest), "{first}");
}

#[test]
fn json_gets_the_narrowest_parquet_type_that_loses_nothing() {
    let lines = "{\"id\":1790000000000000001,\"n\":1,\"mixed\":1790000000000000001,\"o\":{\"a\":1},\"b\":true}\n{\"id\":2,\"n\":0.5,\"mixed\":0.5}";
    let expected = r#"{"id":1790000000000000001,"n":1.0,"mixed":"1790000000000000001","o":"{\"a\":1}","b":true}"#;
    assert_eq!(as_json(open("a", converted(open("a.jsonl", lines), Format::Parquet))).lines().next(), Some(expected));
}

#[test]
fn a_cut_file_is_an_error() {
    let parquet = bytes(Format::Parquet, &["text".into()], &[], [row(&["a".into()])], &WriteOptions::default());
    for whole in [parquet, fixture("survey.xlsx"), fixture("clean.xls"), fixture("clean.ods")] {
        assert!(error("a", &whole[..whole.len() / 2]).contains("cut short"));
    }
}
