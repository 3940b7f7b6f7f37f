//! Training through the library, on a tiny random encoder and a task that any working trainer learns.

use std::path::Path;
use std::time::Duration;

use connote::evaluate::{Measures, evaluate};
use connote::train::{Adapters, Bilstm, Dataset, Design, HeadRecipe, Options, Progress, Recipe, Trained, train};
use connote::{Annotation, HeadKind, LabelledText, Model, ModelFiles, Precision};
use tempfile::TempDir;

const KINDS: [(&str, HeadKind); 3] =
    [("mood", HeadKind::SingleLabel), ("tags", HeadKind::MultiLabel), ("size", HeadKind::Numeric)];

fn row(text: &str, cells: &[&str]) -> LabelledText {
    let annotations = cells.iter().zip(KINDS).map(|(cell, (_, kind))| Annotation::parse(cell, kind).unwrap());
    LabelledText { text: text.to_owned(), annotations: annotations.collect() }
}

/// Each row leaves out one of its three labels.
fn rows(numbers: std::ops::Range<usize>) -> Vec<LabelledText> {
    let row = |n: usize| {
        let (mood, tags, (word, size)) = (
            ["good", "bad"][n % 2],
            ["soup", "bill", "soup, bill", "none"][n / 2 % 4],
            [("cold", "100"), ("won", "300")][n / 8 % 2],
        );
        let mut cells = [mood, tags, size];
        cells[n % 3] = "";
        row(&format!("{n} {mood} {tags} {word}"), &cells)
    };
    numbers.map(row).collect()
}

fn dataset(rows: Vec<LabelledText>) -> connote::Result<Dataset> {
    let heads: Vec<_> =
        KINDS.iter().take(rows[0].annotations.len()).map(|&(name, kind)| (name.to_owned(), kind)).collect();
    Dataset::new(&heads, rows)
}

fn recipe(adapters: bool, epochs: usize) -> Recipe {
    Recipe {
        base: format!("{}/../../fixtures/checkpoints/masked-lm", env!("CARGO_MANIFEST_DIR")),
        adapters: adapters.then_some(Adapters { layers: 1.0, ..Adapters::default() }),
        cloze: adapters,
        message_steps: 2,
        epochs,
        learning_rate: 1e-2,
        head_learning_rate: 1e-2,
        weight_decay: 0.0,
        ..Recipe::default()
    }
}

fn bilstm(design: Design, epochs: usize) -> Recipe {
    let bilstm = Some(Bilstm { design, hidden: 16, dense: 32, dropout: 0.1, ..Bilstm::default() });
    Recipe { bilstm, message_steps: if design == Design::Mtl { 4 } else { 1 }, ..recipe(false, epochs) }
}

fn run(recipe: &Recipe, options: &Options) -> Trained {
    train(&dataset(rows(0..240)).unwrap(), recipe, options, &mut |_| {}).unwrap()
}

fn saved(files: &ModelFiles) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.save(folder.path(), false).unwrap();
    folder
}

fn weights(files: &ModelFiles) -> Vec<u8> {
    std::fs::read(saved(files).path().join("weights.safetensors")).unwrap()
}

fn name(folder: &TempDir) -> &str {
    folder.path().to_str().unwrap()
}

#[test]
fn every_kind_of_head_learns_from_partly_labelled_rows() {
    let lower = Recipe { layers: Some(1), input_dropout: 0.1, patience: 0, ..bilstm(Design::Mtl, 30) };
    for recipe in [recipe(false, 30), recipe(true, 30), bilstm(Design::Pipeline, 30), lower] {
        let trained = run(&recipe, &Options::default());
        assert!(trained.summary.len() == 3 && trained.summary.iter().all(|head| head.score > head.baseline));
        let (model, unseen) = (Model::load(name(&saved(&trained.files))).unwrap(), rows(240..340));
        let predictions = model.predict(&unseen.iter().map(|row| &row.text).collect::<Vec<_>>()).unwrap();
        for head in evaluate(model.heads(), &unseen, &predictions).unwrap().heads {
            let learned = match head.measures {
                Measures::SingleLabel { accuracy: score, .. } | Measures::MultiLabel { jaccard: score, .. } => {
                    score.value > 0.9
                }
                Measures::Numeric { mean_absolute_error, .. } => mean_absolute_error < 20.0,
            };
            assert!(learned, "{recipe:?}, {head:?}");
        }
    }
}

/// With no weight decay, a weight that got no gradient would be the same whatever the learning rate.
#[test]
fn every_trainable_weight_gets_a_gradient() {
    for adapters in [false, true] {
        let slow = Recipe { learning_rate: 1e-12, head_learning_rate: 1e-12, ..recipe(adapters, 1) };
        let [still, moved] =
            [slow, recipe(adapters, 1)].map(|recipe| weights(&run(&recipe, &Options::default()).files));
        let [still, moved] = [&still, &moved].map(|bytes| safetensors::SafeTensors::deserialize(bytes).unwrap());
        assert!(still.len() > 30);
        for (name, tensor) in still.iter() {
            let frozen = name.starts_with("embeddings.words")
                || name == "adapter_scale"
                || (adapters && name.ends_with("smoothing"));
            assert_eq!(tensor.data() == moved.tensor(name).unwrap().data(), frozen, "{name}");
        }
    }
}

#[test]
fn the_same_seed_gives_the_same_model_on_any_number_of_threads() {
    for recipe in [recipe(false, 2), recipe(true, 2), bilstm(Design::Mtl, 2)] {
        let with = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| weights(&run(&recipe, &Options { seed, ..Options::default() }).files))
        };
        assert!(with(1, 5) == with(3, 5));
        assert!(with(1, 5) != with(1, 6));
    }
}

#[test]
fn a_bilstm_reads_each_text_alone_and_shows_its_attention_and_evidence() {
    let model = Model::load(name(&saved(&run(&bilstm(Design::Mtl, 30), &Options::default()).files))).unwrap();
    let texts = [
        "7 bad soup won".to_owned(),
        "good bill cold. ".repeat(3),
        "bad".into(),
        (0..99).map(|n| format!("{n} ")).collect(),
    ];
    let together = model.explain(&texts).unwrap();
    for (text, together) in texts.iter().zip(&together) {
        let alone = model.predict(&[text]).unwrap().remove(0);
        assert!((alone.answers[0].scores[0] - together.answers[0].scores[0]).abs() < 1e-5);
    }
    assert!(together[0].evidence[0].iter().any(|word| word.weight == 1.0 && word.in_text(&texts[0]).word == "bad"));

    let (words, weights): (Vec<_>, Vec<f32>) = model.attention("unheard soup!").unwrap().into_iter().unzip();
    assert!(words == [0..7, 8..12, 12..13] && (weights.iter().sum::<f32>() - 1.0).abs() < 1e-5);
}

#[test]
fn only_a_pipelines_later_heads_hear_the_first() {
    for design in [Design::Pipeline, Design::Attlstm] {
        let model = Model::load(name(&saved(&run(&bilstm(design, 5), &Options::default()).files))).unwrap();
        let [bad, good] = [0, 1].map(|label| model.predict_given("7 good soup won", label).unwrap().answers);
        assert_eq!((bad[0] == good[0], bad[1] == good[1]), (true, design == Design::Attlstm));
        assert_eq!(model.predict(&["7 good soup won"]).unwrap()[0].answers, good);
    }
}

#[test]
fn the_paraphrases_of_dev_rows_are_never_read() {
    let rows: Vec<_> = (0..10).map(|n| row(&format!("text {n}"), &[["good", "bad"][n % 2]])).collect();
    let recipe = Recipe { dev_share: 0.4, original_share: 0.0, ..bilstm(Design::Mtl, 2) };
    let with = |changed: usize| {
        let of = |(n, row): (usize, &LabelledText)| {
            (row.text.clone(), vec![["soup", "bill"][usize::from(n == changed)].into()])
        };
        let data = dataset(rows.clone()).unwrap().with_paraphrases(&rows.iter().enumerate().map(of).collect());
        let trained = train(&data, &recipe, &Options::default(), &mut |_| {}).unwrap();
        (weights(&trained.files), std::fs::read(saved(&trained.files).path().join("connote.json")).unwrap())
    };
    let unchanged = with(usize::MAX);
    assert_eq!((0..10).filter(|&changed| with(changed) == unchanged).count(), 4);
}

#[test]
fn a_stopped_run_resumes_to_the_same_model() {
    let (folder, data) = (TempDir::new().unwrap(), dataset(rows(0..1100)).unwrap());
    let recipe = Recipe { batch: 100, ..recipe(true, 3) };
    let options = Options {
        seed: 1,
        checkpoint: Some(folder.path().join("checkpoint")),
        checkpoint_every: Duration::ZERO,
        ..Options::default()
    };
    let stop = &mut |progress| assert!(!matches!(progress, Progress::Step { step: 15, .. }), "stopped on purpose");
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| train(&data, &recipe, &options, stop))).is_err());

    let finish = |options: &Options| {
        let mut started_at = None;
        let note = &mut |progress| {
            if let Progress::Started { resumed_at, .. } = progress {
                started_at = Some(resumed_at);
            }
        };
        (weights(&train(&data, &recipe, options, note).unwrap().files), started_at)
    };
    let (resumed, clean) = (finish(&options), finish(&Options { seed: 1, ..Options::default() }));
    assert_eq!((resumed.1, clean.1), (Some(14), Some(0)));
    assert!(resumed.0 == clean.0);
    assert_eq!(finish(&Options { seed: 2, ..options }).1, Some(0), "another run's checkpoint is not used");
}

#[test]
fn an_exported_model_gives_the_same_scores_with_its_base_gone() {
    let (mut recipe, base) = (recipe(true, 1), TempDir::new().unwrap());
    for file in Path::new(&recipe.base).read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), base.path().join(file.file_name())).unwrap();
    }
    recipe.base = name(&base).to_owned();
    let adapters = saved(&run(&recipe, &Options::default()).files);
    let exported = saved(&ModelFiles::open(name(&adapters), Precision::Int8).unwrap());
    let predict = |folder| {
        Model::load(name(folder)).map(|model| model.predict(&["good soup", "a [#TRIGGERWORD#] bill"]).unwrap())
    };
    let before = predict(&adapters).unwrap();

    let mut bytes = std::fs::read(base.path().join("model.safetensors")).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(base.path().join("model.safetensors"), bytes).unwrap();
    assert!(predict(&adapters).unwrap_err().to_string().contains("not the ones it was trained on"));
    drop(base);
    assert_eq!(predict(&exported).unwrap(), before);
}

#[test]
fn a_student_learns_its_teachers_answers_and_the_teacher_answers_once() {
    let teacher = Model::from_files(&run(&recipe(false, 30), &Options::default()).files, "teacher").unwrap();
    let texts = |numbers| rows(numbers).into_iter().map(|row| row.text).collect::<Vec<_>>();
    let folder = TempDir::new().unwrap();
    let cache = folder.path().join("cache");
    let taught = |texts| {
        let mut cached = None;
        let note = &mut |progress| {
            if let Progress::Taught { done, .. } = progress {
                cached.get_or_insert(done);
            }
        };
        (Dataset::taught_by(&teacher, texts, Some(&cache), note).unwrap(), cached)
    };
    assert_eq!(taught(texts(300..400)).1, Some(0));
    // As a kill in the middle of a write would leave it.
    let file = std::fs::File::options().write(true).open(&cache).unwrap();
    file.set_len(file.metadata().unwrap().len() - 9).unwrap();
    let (data, cached) = taught([texts(300..600), texts(300..310), vec![String::new()]].concat());
    assert_eq!((cached, taught(texts(300..600)).1), (Some(99), Some(300)));

    let recipe = Recipe { layers: Some(1), ..recipe(false, 30) };
    let student = Model::from_files(&train(&data, &recipe, &Options::default(), &mut |_| {}).unwrap().files, "student");
    let [expected, found] = [teacher, student.unwrap()].map(|model| model.predict(&texts(600..700)).unwrap());
    for (head, tolerance) in [(0, 0.05), (1, 0.1), (2, 20.0)] {
        let gaps =
            expected.iter().zip(&found).map(|(a, b)| (a.answers[head].scores[0] - b.answers[head].scores[0]).abs());
        assert!(gaps.sum::<f32>() / 100.0 < tolerance, "head {head}");
    }
}

#[test]
fn a_label_may_have_several_words() {
    let mut recipe = recipe(true, 30);
    let words = [("good".to_owned(), ["good", "won", "topic"].map(String::from).to_vec())].into();
    recipe.heads.insert("mood".into(), HeadRecipe { template: None, words });
    let folder = saved(&run(&recipe, &Options::default()).files);
    let answers = Model::load(name(&folder)).unwrap().predict(&["7 bad soup won", "7 good soup won"]).unwrap();
    assert!(answers[0].answers[0].scores[0] > 0.9 && answers[1].answers[0].scores[1] > 0.9);
}

#[test]
fn labels_are_merged_and_doubtful_ones_are_named() {
    let mut rows: Vec<_> =
        (0..40).map(|n| row(&format!("text {n}"), &[["Billing", "Billing", " ｂilling. ", "staff"][n % 4]])).collect();
    rows.extend([row("x", &["biling"]), row("y", &["parking"]), row("TEXT 0", &["staff"]), row("", &["staff"])]);
    let data = dataset(rows).unwrap();
    assert_eq!(data.heads()[0].labels, ["biling", "Billing", "parking", "staff"]);
    let notes = data.notes().join("\n");
    for expected in [
        "1 of 44 rows",
        "is \"biling\" (1) a typo for \"Billing\"",
        "learn well: \"parking\" (1)",
        "labels: 1, such as \"text 0\"",
    ] {
        assert!(notes.contains(expected), "{notes}");
    }
}

#[test]
fn a_multi_label_cell_is_read_however_it_lists_its_labels() {
    let labels = |cell| Annotation::parse(cell, HeadKind::MultiLabel).unwrap();
    for cell in ["a;b c", " a , b c ;", "['a', 'b c']", "[\"a\",\"b c\"]"] {
        assert_eq!(labels(cell), Some(Annotation::Labels(vec!["a".into(), "b c".into()])), "{cell}");
    }
    assert_eq!(
        [labels("[]"), labels("None"), labels(" ")],
        [Some(Annotation::Labels(vec![])), Some(Annotation::Labels(vec![])), None]
    );
}

#[test]
fn a_head_with_nothing_to_learn_is_refused() {
    let refusal =
        |cells: [&str; 2]| dataset(cells.map(|cell| row("text", &[cell])).to_vec()).err().unwrap().to_string();
    assert!(refusal(["a", "A"]).contains("the same answer for mood"));
    assert!(refusal(["", ""]).contains("no row has both"));
}

#[test]
fn the_built_in_recipes_load() {
    let adapters = ["fast", "balanced", "best"].map(|name| Recipe::load(name).unwrap().adapters.is_some());
    assert_eq!(adapters, [false, true, true]);
}
