//! Times a feature as a Rust program calls it, on two threads. The benchmarks drive it.
//!
//!     cargo run --release --example timed -- FEATURE [RECIPE]
//!
//! Each line of standard input is a JSON list of texts, and is answered by the seconds that they took.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use connote::augment::BackTranslation;
use connote::embed::{Corpus, Settings};
use connote::lm::{Lexicon, Scorer};
use connote::train::{Dataset, Options, Recipe, train};
use connote::{Device, HeadKind, LabelledText, Model, ModelFiles, OwnLabels, Precision};
// For its allocator.
use connote_cli as _;

type Feature = Box<dyn Fn(Vec<String>) -> connote::Result<()>>;

const LABELS: [&str; 2] = ["praise", "complaint"];

fn feature(name: &str, recipe: Option<String>) -> Result<Feature> {
    let fast = || Model::load("fast").map(Model::for_any_language);
    let recipe = recipe.as_deref().map_or(Ok(Recipe::default()), Recipe::load)?;
    let fit = move |data| train(&data, &recipe, &Options::default(), &mut |_| {}).map(drop);
    Ok(match name {
        "predict" => fast().map(|model| -> Feature { Box::new(move |texts| model.predict(&texts).map(drop)) })?,
        "explain" => fast().map(|model| -> Feature { Box::new(move |texts| model.explain(&texts).map(drop)) })?,
        "own labels" => {
            let own = OwnLabels::new(LABELS.map(|label| (label.to_owned(), Vec::new())));
            let model = Model::from_files(&ModelFiles::for_labels(&own, Precision::Int8)?, name)?.for_any_language();
            Box::new(move |texts| model.predict(&texts).map(drop))
        }
        "train" => Box::new(move |texts| {
            let rows = texts.iter().zip(LABELS.iter().cycle()).map(|(text, label)| LabelledText::single(text, label));
            fit(Dataset::new(&[("label".into(), HeadKind::SingleLabel)], rows.collect())?)
        }),
        "distill" => Box::new(move |texts| fit(Dataset::taught_by(&Model::load("fast")?, texts, None, &mut |_| {})?)),
        "augment" => Box::new(|texts| {
            let german = BackTranslation { pivots: vec!["de".into()], least_similarity: None, ..Default::default() };
            german.run(&Vec::from_iter(texts.iter().map(String::as_str)), &mut |_, _| {}).map(drop)
        }),
        "embed" => Box::new(|texts| {
            let mut corpus = Corpus::new(true)?;
            corpus.add(&texts)?;
            corpus.embed(&Settings::default(), &|_| {}).map(drop)
        }),
        "lm score" => {
            let scorer =
                Scorer::open("HuggingFaceTB/SmolLM2-135M", Lexicon::default(), Precision::Int8, &Device::default())?;
            Box::new(move |texts| scorer.score(&texts).map(drop))
        }
        _ => bail!("there is no feature {name:?}"),
    })
}

fn main() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(connote::STACK_BYTES);
    pool.use_current_thread().build_global()?;
    let feature = feature(&std::env::args().nth(1).context("expected a feature")?, std::env::args().nth(2))?;
    for line in std::io::stdin().lines() {
        let (texts, start) = (serde_json::from_str(&line?)?, Instant::now());
        feature(texts)?;
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
