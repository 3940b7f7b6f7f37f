//! Prediction through the library: other people's checkpoints, and the built-in model.

use std::collections::BTreeMap;

use connote::{GAP, HeadKind, MAX_CHARACTERS, Model, Precision, Status, Verdict};
use proptest::prelude::*;

const ARCHITECTURES: [&str; 4] = ["bert", "distilbert", "roberta", "xlm-roberta"];

fn checkpoint(name: &str) -> String {
    format!("{}/../../fixtures/checkpoints/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn scores(model: &Model, texts: &[impl AsRef<str> + Sync]) -> Vec<Vec<f32>> {
    let predictions = model.predict(texts).unwrap().into_iter();
    predictions.map(|prediction| prediction.answers.into_iter().flat_map(|answer| answer.scores).collect()).collect()
}

fn label(model: &Model, text: &str, head: &str) -> String {
    let head = model.heads().iter().position(|other| other.name == head).unwrap();
    let Verdict::Label { label, .. } = model.heads()[head].verdict(&model.predict(&[text]).unwrap()[0].answers[head])
    else {
        panic!()
    };
    label.to_owned()
}

/// The answers come from transformers' own pipeline, by way of `fixtures/make.py`.
#[test]
fn each_architecture_matches_transformers() {
    #[derive(serde::Deserialize)]
    struct Case {
        text: String,
        scores: BTreeMap<String, f32>,
    }
    for name in ARCHITECTURES {
        let cases: Vec<Case> =
            serde_json::from_slice(&std::fs::read(checkpoint(name) + "/transformers-answers.json").unwrap()).unwrap();
        for (precision, tolerance) in [(Precision::F32, 1e-5), (Precision::Int8, 0.05)] {
            let model = Model::load_with(&checkpoint(name), precision).unwrap();
            let head = &model.heads()[0];
            let found = scores(&model, &cases.iter().map(|case| &case.text).collect::<Vec<_>>());
            for (case, found) in cases.iter().zip(found) {
                assert_eq!(found.len(), case.scores.len());
                for (index, found) in found.into_iter().enumerate() {
                    let expected = case.scores[head.labels.get(index).map_or("LABEL_0", |label| label)];
                    assert!(
                        (found - expected).abs() < tolerance,
                        "{name} {precision:?} {:?}: {found} != {expected}",
                        case.text
                    );
                }
            }
        }
    }
}

#[test]
fn a_classifier_keeps_its_kind_of_head() {
    let kinds = ARCHITECTURES.map(|name| Model::load(&checkpoint(name)).unwrap().heads()[0].kind);
    assert_eq!(kinds, [HeadKind::SingleLabel, HeadKind::SingleLabel, HeadKind::MultiLabel, HeadKind::Numeric]);
}

#[test]
fn a_control_token_spelled_out_is_only_text() {
    for name in ARCHITECTURES.map(checkpoint).into_iter().chain(["fast".to_owned()]) {
        let model = Model::load(&name).unwrap();
        let mask = model.tokens(GAP).unwrap();
        assert_eq!((mask.len(), &mask[0].span), (1, &(0..GAP.len())));
        for text in ["<mask>", "[MASK]", "<s>", "</s>", "[SEP]", "[CLS]", "<pad>", "&lt;mask&gt;"] {
            let tokens = model.tokens(text).unwrap();
            assert!(
                tokens.len() > 1 && tokens.iter().all(|token| token.id != mask[0].id),
                "{name}: {text}: {tokens:?}"
            );
        }
    }
}

#[test]
fn scores_do_not_depend_on_batch_mates_or_threads() {
    let words = ["the", "parcel", "never", "came", "😀", "and", "we", "won", "again", "today."];
    let texts: Vec<String> =
        (1..60).map(|n| (0..n * n % 211 + 1).map(|at| words[at * n % 10]).collect::<Vec<_>>().join(" ")).collect();
    for name in ["fast".to_owned(), checkpoint("distilbert"), checkpoint("roberta")] {
        let on_threads = |threads, texts: &[String]| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| scores(&Model::load(&name).unwrap(), texts))
        };
        let model = Model::load(&name).unwrap();
        let alone: Vec<f32> = texts.iter().flat_map(|text| scores(&model, &[text]).concat()).collect();
        let mut reversed = on_threads(2, &texts.iter().rev().cloned().collect::<Vec<_>>());
        reversed.reverse();
        for together in [on_threads(1, &texts), on_threads(5, &texts), reversed] {
            assert_eq!(together.concat().len(), alone.len());
            assert!(together.concat().iter().zip(&alone).all(|(a, b)| (a - b).abs() < 1e-5), "{name}");
        }
    }
}

#[test]
fn blank_and_huge_texts_keep_their_place() {
    let (at_limit, over) = ("é".repeat(MAX_CHARACTERS), "a".repeat(MAX_CHARACTERS + 1));
    let predictions =
        Model::load("fast").unwrap().predict(&["", "no", " \u{200b}\n", "N/A", &at_limit, &over]).unwrap();
    let statuses: Vec<Status> = predictions.iter().map(|prediction| prediction.status).collect();
    assert_eq!(statuses, [Status::Empty, Status::Ok, Status::Empty, Status::Empty, Status::Ok, Status::TooLong]);
    assert!(
        predictions
            .iter()
            .all(|prediction| prediction.answers.len() == if prediction.status == Status::Ok { 3 } else { 0 })
    );
}

#[test]
fn a_non_answer_is_empty_and_a_face_is_not() {
    let predictions =
        Model::load("fast").unwrap().predict(&["--", "...", "[deleted]", "-_-", "(ΦωΦ)", "Loved 寿司"]).unwrap();
    assert!(predictions.iter().map(|it| it.status).eq([[Status::Empty; 3], [Status::Ok; 3]].concat()));
}

#[test]
fn a_long_text_is_read_to_its_end() {
    let model = Model::load("fast").unwrap();
    let filler: String = (1..150).map(|n| format!("Shelf {n} is next to door {}. ", n + 1)).collect();
    let ending = |ending: &str| label(&model, &format!("{filler}{ending}"), "polarity");
    assert_eq!(ending("Then my whole family was killed in a fire and I cannot stop crying."), "negative");
    assert_eq!(ending("Then I won the prize and it was the happiest day of my life!"), "positive");
}

#[test]
fn the_built_in_model_tells_emoji_apart() {
    let model = Model::load("fast").unwrap();
    let emotions =
        ["😡", "😍", "😢", "🤮", "😨"].map(|emoji| label(&model, &format!("quarter past four {emoji}"), "emotion"));
    assert_eq!(emotions, ["anger", "joy", "sadness", "disgust", "fear"]);
}

#[test]
fn names_links_entities_and_spaces_do_not_change_the_scores() {
    let texts =
        ["@ann it’s fish &amp; chips https://t.co/sad", " @happy_bob it's  fish & chips http://example.org/a?b=1\n"];
    for name in ["fast".to_owned(), checkpoint("../saved/format-1-full")] {
        let model = Model::load(&name).unwrap();
        assert_eq!(scores(&model, &texts[..1]), scores(&model, &texts[1..]));
    }
}

#[test]
fn evidence_is_the_whole_words_that_carry_the_feeling() {
    let model = Model::load("fast").unwrap();
    let filler: String = (1..40).map(|n| format!("Shelf {n} is next to door {}. ", n + 1)).collect();
    for (text, word) in [
        ("The café on the corner was unbelievably disgusting".to_owned(), "disgusting"),
        ("@ann see https://t.co/x at four 😡😡".to_owned(), "😡😡"),
        ("quarter past four :(".to_owned(), ":("),
        (format!("{filler}Then came the most wonderful news."), "wonderful"),
    ] {
        let evidence = model.explain(&[&text]).unwrap().remove(0).evidence.remove(1);
        let strongest = evidence.iter().find(|found| found.weight == 1.0).unwrap().in_text(&text);
        assert_eq!(strongest.word, word);
        assert_eq!(text.chars().take(strongest.end).skip(strongest.start).collect::<String>(), word);
    }
}

#[test]
fn only_a_model_that_records_its_language_refuses_others() {
    let status = |model: &Model| model.predict(&["La habitación estaba sucia y nadie nos ayudó"]).unwrap()[0].status;
    assert_eq!(status(&Model::load("fast").unwrap()), Status::UnsupportedLanguage);
    assert_eq!(status(&Model::load("fast").unwrap().for_any_language()), Status::Ok);
    assert_eq!(status(&Model::load(&checkpoint("bert")).unwrap()), Status::Ok);
}

#[test]
fn any_text_gets_probabilities_and_spans_inside_it() {
    let models = ["fast".to_owned(), checkpoint("../saved/format-1-full"), checkpoint("xlm-roberta")]
        .map(|name| Model::load(&name).unwrap());
    let piece = prop_oneof![
        r"\PC{0,6}",
        r"(?s).{0,3}",
        r"&(amp|#128545|#0|nbsp|lt);|@a|https://a|\[#TRIGGERWORD#\]|<mask>|👍🏽|❤️|🇫🇷| +|\n"
    ];
    let config = ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() };
    proptest!(config, |(pieces in prop::collection::vec(piece, 0..12))| {
        let text = pieces.concat();
        for model in &models {
            prop_assert!(model.tokens(&text).unwrap().iter().all(|token| text.get(token.span.clone()).is_some()));
        }
        for model in &models {
            let (explained, plain) = (model.explain(&[&text]).unwrap().remove(0), model.predict(&[&text]).unwrap().remove(0));
            prop_assert_eq!(&explained.answers, &plain.answers);
            prop_assert!(explained.evidence.concat().iter().all(|word| text.get(word.span.clone()).is_some()));
        }
        for answer in &models[0].predict(&[&text]).unwrap()[0].answers {
            prop_assert!((answer.scores.iter().sum::<f32>() - 1.0).abs() < 1e-4);
        }
    });
}
