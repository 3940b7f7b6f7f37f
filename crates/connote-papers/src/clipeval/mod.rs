//! Xiang, Zhang and Ji (2021) on CLIPEval. `docs/papers/mpmtl.md` has the results and the differences.

mod data;
mod figure;
mod runs;
mod tables;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use connote::WordVectors;
use connote::augment::{BackTranslation, Paraphrase, tally};
use connote::train::Recipe;

use crate::results::Results;
use crate::{Notes, Result};
use data::Corpus;
use runs::{Run, Runner, System};
use tables::{Named, Tables};

const OWN_RECIPE: &str = include_str!("../../../../recipes/benchmarks/clipeval.toml");
const QUICK_EPOCHS: usize = 3;
const QUICK_PARAPHRASES: usize = 40;

pub struct Settings {
    /// Holds `train.tsv` and `test.tsv`.
    pub data: PathBuf,
    pub output: PathBuf,
    pub seeds: u64,
    /// For the last row, connote's own recipe. With 0 it is left out.
    pub own_seeds: u64,
    /// Few epochs and few paraphrases: every stage runs, and the scores mean little.
    pub quick: bool,
    pub translation: BackTranslation,
}

/// Runs whatever `settings.output` does not hold yet, and gives the tables as Markdown.
pub fn reproduce(settings: &Settings, notes: Notes) -> Result<String> {
    settings.translation.check()?;
    let (corpus, results) = (Corpus::read(&settings.data)?, Results(&settings.output));
    let paraphrases = paraphrases(settings, &corpus, &results, notes)?;
    let pivots = &settings.translation.pivots;
    let system = |name: &str, recipe: &str| {
        let recipe = Recipe::load(recipe)?;
        let recipe = Recipe { epochs: if settings.quick { QUICK_EPOCHS } else { recipe.epochs }, ..recipe };
        Ok::<_, crate::Error>(System { name: name.into(), recipe, paraphrases: BTreeMap::new(), seeds: settings.seeds })
    };
    let plain = |recipe: &str| system(recipe, recipe);
    let augmented = |count: usize| {
        let of = |row: usize| paraphrases[..count].iter().filter_map(move |pivot| pivot.get(row)?.clone().ok());
        let paraphrases =
            corpus.train.iter().enumerate().map(|(row, it)| (it.text.clone(), of(row).collect())).collect();
        system(&format!("mpmtl-{count}-pivots"), "mpmtl").map(|system| System { paraphrases, ..system })
    };
    let in_steps = |steps: usize| {
        system(&format!("mpmtl-{steps}-steps"), "mpmtl")
            .map(|it| System { recipe: Recipe { message_steps: steps, ..it.recipe }, ..it })
    };

    let start = Instant::now();
    let runner =
        Runner { corpus: &corpus, words: WordVectors::for_recipe(&plain("mpmtl")?.recipe)?, results: &results, notes };
    let [attlstm, pipeline, mtl, mpmtl, all_pivots] = runner.run([
        plain("attlstm")?,
        plain("pipeline")?,
        plain("mtl")?,
        plain("mpmtl")?,
        augmented(pivots.len())?,
    ])?;
    notes(&format!("the paper's rows of Table 2 took {} s", start.elapsed().as_secs()));
    let mut by_pivots = vec![("none".to_owned(), mpmtl.clone())];
    for count in 1..=pivots.len() {
        let [runs] = if count < pivots.len() { runner.run([augmented(count)?])? } else { [all_pivots.clone()] };
        by_pivots.push((format!("+ {}", pivots[count - 1]), runs));
    }
    let [two, three, six] = runner.run([in_steps(2)?, in_steps(3)?, in_steps(6)?])?;
    let recipe = Recipe::parse(OWN_RECIPE, "clipeval")?;
    let [own] = runner.run([System {
        name: "connote".into(),
        recipe,
        paraphrases: BTreeMap::new(),
        seeds: settings.own_seeds,
    }])?;

    let oracle: Vec<Run> = pipeline.iter().map(|run| Run { predicted: run.oracle.clone(), ..run.clone() }).collect();
    let mut systems: Vec<Named> = vec![
        ("ATTLSTM", &attlstm),
        ("PIPELINE", &pipeline),
        ("MTL", &mtl),
        ("MPMTL", &mpmtl),
        ("MPMTL(Aug)", &all_pivots),
    ];
    systems.extend((!own.is_empty()).then_some(("connote's own recipe", &own[..])));
    let tables = Tables(&corpus);
    let paired = tables.paired(&systems);
    systems.insert(2, ("PIPELINE, told the true event", &oracle));
    let by_pivots: Vec<Named> = by_pivots.iter().map(|(name, runs)| (&**name, &runs[..])).collect();
    let kept =
        pivots.iter().zip(&paraphrases).map(|(pivot, paraphrases)| format!("- {pivot}: {}\n", tally(paraphrases)));
    let sections = [
        ("Table 2: weighted precision, recall and F1 for event, polarity and both", tables.comparison(&systems)),
        ("Paired tests of F1-o", paired),
        (
            "Table 3: seeds with the right event, and the right polarity",
            tables.cases(&[("ATTLSTM", &attlstm), ("MTL", &mtl), ("MPMTL", &mpmtl)]),
        ),
        ("Table 4: pivots added in turn", tables.pivots(&by_pivots) + "\n" + &kept.collect::<String>()),
        (
            "Steps of message passing",
            tables.steps(&[("1 (MTL)", &mtl), ("2", &two), ("3", &three), ("4", &mpmtl), ("6", &six)]),
        ),
    ];
    let title = if settings.quick { "# CLIPEval: a quick run, whose scores mean little\n" } else { "# CLIPEval\n" };
    let report =
        sections.iter().fold(title.to_owned(), |report, (title, table)| format!("{report}\n## {title}\n\n{table}"));
    results.write("tables.md", &report)?;
    results.write("figure-2.html", figure::page(&corpus, [("MTL", &mtl), ("MPMTL", &mpmtl)]))?;
    Ok(report)
}

/// By pivot, then by training row. No test sentence is translated.
fn paraphrases(settings: &Settings, corpus: &Corpus, results: &Results, notes: Notes) -> Result<Vec<Vec<Paraphrase>>> {
    let count = if settings.quick { QUICK_PARAPHRASES } else { usize::MAX };
    let texts: Vec<&str> = corpus.train.iter().take(count).map(|sentence| &*sentence.text).collect();
    let translation =
        BackTranslation { cache: Some(results.path("stages/translations")?), ..settings.translation.clone() };
    Ok(translation.run(&texts, &mut |done, total| notes(&format!("back-translated {done} of {total}")))?)
}
