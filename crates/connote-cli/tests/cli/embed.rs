//! `connote embed`, and mini-ASC on its vectors.

use connote::embed::Embeddings;

use crate::sandbox::{Sandbox, column, rows};

/// Texts of words from one topic or the other, which share no word.
fn with_corpus() -> Sandbox {
    let mut state = 1u64;
    let mut word = |topic: &str| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        format!("{topic}{} ", (state >> 33) % 150)
    };
    let texts = (0..1500).map(|n| (0..12).map(|_| word(["soup", "bill"][n % 2])).collect::<String>() + "\n");
    let sandbox = Sandbox::new();
    sandbox.write("corpus.txt", texts.collect::<String>());
    sandbox
}

#[test]
fn words_that_keep_the_same_company_are_neighbours() {
    let sandbox = with_corpus();
    for (options, file) in [("", "a.txt"), ("--skip-gram --epochs 2", "b.bin"), ("--fasttext --epochs 2", "c.vec")] {
        sandbox.succeeds(&format!("connote embed -i corpus.txt --dimensions 16 {options} -o {file}"));
        let Embeddings { words, vectors } = Embeddings::read(&sandbox.path(file), usize::MAX).unwrap();
        assert_eq!((words.len(), &*words[0], vectors.len()), (301, "<rare>", 301 * 16));
        let dot = |a: usize, b: usize| (0..16).map(|at| vectors[16 * a + at] * vectors[16 * b + at]).sum::<f32>();
        for word in 1..301 {
            let closeness = |other: &usize| dot(word, *other) / dot(*other, *other).sqrt();
            let nearest = (1..301).filter(|&other| other != word).max_by(|a, b| closeness(a).total_cmp(&closeness(b)));
            assert_eq!(words[nearest.unwrap()][..4], words[word][..4], "{options}");
        }
    }
}

#[test]
fn repeats_go_placeholders_come_and_the_vocabulary_is_capped() {
    let sandbox = Sandbox::new();
    let long = (0..40).map(|n| format!("w{n} ")).collect::<String>();
    sandbox.write(
        "in.txt",
        format!("@ann see http://a.org a@b.org\n@bo See https://c.org c@d.org\n{long}\n{long} more\n@cy @\n"),
    );
    let notes = sandbox.succeeds("connote embed -i in.txt --min-count 1 --vocabulary 5 --dimensions 2 -o v.txt 2>&1");
    assert!(notes.contains("of 5 texts, 1 are repeats, 1 nearly so"), "{notes}");
    assert_eq!(Embeddings::read(&sandbox.path("v.txt"), 9).unwrap().words, ["<rare>", "@user", "@", "@email", "http"]);
    sandbox.fails("connote embed -i in.txt -o v.txt.gz", "cannot hold word vectors");
    sandbox.fails("connote embed -i in.txt -o v.xlsx", "cannot hold word vectors");
    sandbox.fails("connote embed -i in.txt -o v.txt", "no word occurs 5 times");
    sandbox.fails(
        "connote train -i $F/saved/rows.csv --label mood --recipe mini-asc --base in.txt -o m",
        "word2vec's text format",
    );
}

#[test]
fn rows_that_cannot_be_read_are_counted_and_the_first_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("in.jsonl", "{\"text\": \"a b\"}\n{\"text\": \"b c\"}\n{\"text\n{\"text\": \"c\"}\n{oops\n");
    let notes = sandbox.succeeds("connote embed -i in.jsonl --min-count 1 --dimensions 2 -o v.txt 2>&1");
    assert!(notes.contains("2 unreadable rows are left out. The first is line 3 of in.jsonl"), "{notes}");
}

#[test]
fn mini_asc_learns_from_a_word2vec_file_and_tells_a_gap_from_an_unknown_word() {
    let sandbox = with_corpus();
    let line = |n: usize| {
        format!("soup{} {} bill{},{}\n", n / 2, ["[#TRIGGERWORD#]", "unheard"][n % 2], n / 2, ["gap", "word"][n % 2])
    };
    sandbox.write("rows.csv", "text,kind\n".to_owned() + &(0..60).map(line).collect::<String>());
    sandbox.write("r.toml", "epochs = 40\nlearning_rate = 1e-2\nbilstm = { design = 'mini-asc', hidden = 8, filters = 8, dense = 4, dropout = 0.1 }");
    sandbox.succeeds("connote embed -i corpus.txt --dimensions 8 --epochs 1 -o v.bin");
    sandbox.succeeds("connote train -i rows.csv --label kind --recipe r.toml --base v.bin -o m; rm v.bin");
    let found = rows(&sandbox.succeeds("connote predict -m m -i rows.csv --explain"));
    assert_eq!(column(&found, "pred_kind"), column(&found, "kind"));
}
