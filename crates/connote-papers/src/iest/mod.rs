//! Rozental, Fleischer and Kelrich (2018) on IEST. `docs/papers/amobee.md` has the results and the differences.

mod data;
mod ladder;
mod plan;
mod stages;

use std::path::PathBuf;

use connote::amobee::{Features, Level, Member, Row, Source, lm_scores};
use connote::lm::Lexicon;
use connote::train::{Options, Recipe};
use connote::{HeadKind, LabelledText, Model, ModelFiles, WordVectors, best};

use crate::results::{Results, read};
use crate::{Error, Notes, Result};
use data::{Data, Labelled, Tweet};
use ladder::{LEVELS, Ladder};
use stages::{Stages, open, stage_name};

pub use plan::Plan;

const OWN_RECIPE: &str = include_str!("../../../../recipes/benchmarks/iest.toml");

/// A member's on the scored tweets: each of its networks' labels, and the sum of its E2s' probabilities.
type Answers = (Vec<(Level, Vec<usize>)>, Vec<Vec<f32>>);

pub struct Settings {
    /// Holds the folders `iest`, `semeval2018` and `tweet-emoji`.
    pub data: PathBuf,
    pub output: PathBuf,
    pub plan: Plan,
    /// Files of further text, for word vectors and a decoder from scratch.
    pub corpus: Vec<PathBuf>,
    /// Score a tenth of the trial set, and leave the test set unread.
    pub dev: bool,
    /// For the last row, connote's own recipe. With 0 it is left out.
    pub own_seeds: u64,
}

/// Runs whatever `settings.output` does not hold yet, saves the ensemble there, and gives the ladder as Markdown.
pub fn reproduce(settings: &Settings, notes: Notes) -> Result<String> {
    let Settings { plan, corpus, .. } = settings;
    let (data, results) = (Data::read(&settings.data, plan, settings.dev)?, Results(&settings.output));
    connote::check_destination(&settings.output.join("ensemble"), true)?;
    notes(&data.origin);
    let (stages, mut ladder) =
        (Stages { plan, data: &data, corpus, results: &results, notes }, Ladder::new(&data.scored));

    let decoder = stages.decoder()?;
    let lm1 = plan.masked_lm.clone().unwrap_or(decoder.clone());
    // A model that cannot be had should stop the run now, and not in two hours.
    open(Source::Lm1, &decoder).and(open(Source::Sentences, ModelFiles::SENTENCE_MODEL))?;
    let (sources, features) = features(&stages, &lm1)?;

    let scorer = if plan.masked_lm.is_some() { "masked" } else { "decoder" };
    for at in 0..2 {
        ladder.add(
            &format!("LM{}, {scorer}", at + 1),
            &[features[2].iter().map(|it| lm_scores(&it[at]).label()).collect()],
            "",
        );
    }
    let sets = data.sets();
    let rows = [0, 1, 2].map(|set| {
        Vec::from_iter(sets[set].iter().zip(&features[set]).map(|(tweet, features)| Row {
            text: &tweet.text,
            features,
            label: tweet.label,
        }))
    });
    ensemble(&stages, &sources, &rows, &mut ladder)?;
    if plan.masked_lm.is_some() {
        sampled_decoder(&stages, &decoder, &mut ladder)?;
    }
    let own = (0..settings.own_seeds).map(|seed| own_recipe(&stages, seed)).collect::<Result<Vec<_>>>()?;
    ladder.add("connote's own recipe", &own, "");

    let paper = "The paper's figures are from 153,383 training tweets, and all but the last are on its dev set. Its \
                 mini-ASC figure is an accuracy.\nIt trained each network by itself for them; ours are trained jointly";
    let report = format!("# IEST\n\nThe system is {}.\n{paper}.\n\n{}", data.origin, ladder.table());
    results.write("ladder.md", &report)?;
    Ok(report)
}

/// The model of each [`Source`], and the features of each of the data's sets.
fn features(stages: &Stages, lm1: &str) -> Result<([String; Source::ALL.len()], [Vec<Features>; 3])> {
    let (Stages { plan, data, .. }, lexicon) = (stages, Lexicon::default());
    let (tweets, is_decoder) = (Vec::from_iter(data.sets().into_iter().flatten()), plan.masked_lm.is_none());
    let lm1_features = stages.features(Source::Lm1, lm1, is_decoder, &tweets)?;
    let fill = |(tweet, features): (&Tweet, &Vec<f32>)| {
        (tweet.text.clone(), lexicon.likeliest(tweet.label, &lm_scores(features)).cloned())
    };
    let filled = Vec::from_iter(data.train.iter().zip(&lm1_features).map(fill));
    let helper = |name, set| stages.classifier(name, set, &plan.helpers, 0);
    let sources = [
        lm1.to_owned(),
        stages.tuned("LM2", lm1, &filled)?,
        helper("the SemEval multi-label model", &data.multi_label)?,
        helper("the SemEval intensity model", &data.intensity)?,
        ModelFiles::SENTENCE_MODEL.to_owned(),
        helper("the emoji model", &data.emoji)?,
    ];
    let mut features = data.sets().map(|set| vec![Features::default(); set.len()]);
    let mut keep = |source: Source, found: Vec<Vec<f32>>| {
        features.iter_mut().flatten().zip(found).for_each(|(features, found)| features[source as usize] = found);
    };
    keep(Source::Lm1, lm1_features);
    for (source, name) in Source::ALL.into_iter().zip(&sources).filter(|(source, _)| *source != Source::Lm1) {
        keep(source, stages.features(source, name, source == Source::Lm2 && is_decoder, &tweets)?);
    }
    for fold in 0..plan.folds {
        let rows = |inside: bool| (0..data.train.len()).filter(move |row| (row % plan.folds == fold) == inside);
        let tuned = stages.tuned("a fold's LM2", lm1, &Vec::from_iter(rows(false).map(|row| filled[row].clone())))?;
        let found =
            stages.features(Source::Lm2, &tuned, is_decoder, &Vec::from_iter(rows(true).map(|row| tweets[row])))?;
        rows(true).zip(found).for_each(|(row, found)| features[0][row][Source::Lm2 as usize] = found);
    }
    Ok((sources, features))
}

/// Trains the members one at a time, and saves their vote.
fn ensemble(
    stages: &Stages,
    sources: &[String],
    [train, held_out, scored]: &[Vec<Row>; 3],
    ladder: &mut Ladder,
) -> Result<()> {
    let (Stages { plan, data, results, .. }, vectors) = (stages, stages.word_vectors()?);
    let (words, sizes) = (WordVectors::open(&vectors)?, &plan.ensemble);
    let names = Vec::from_iter(sources.iter().chain([&vectors]).map(|name| stage_name(name)));
    let (mut members, mut networks, mut votes) =
        (Vec::new(), Vec::new(), [0, 1].map(|_| vec![vec![0.0; 6]; scored.len()]));
    for seed in 0..plan.members {
        let mut before: Option<String> = None;
        for (is_last, (rows, votes)) in [false, true].into_iter().zip([train, held_out].into_iter().zip(&mut votes)) {
            let inputs = (&names, plan.folds, sizes, &data.train, &data.held_out, seed, is_last);
            let path = results.made(&inputs, "safetensors", |path, checkpoint| {
                let member = match &before {
                    Some(path) => Member::from_bytes(&read(path)?)?,
                    None => Member::new(&words, sizes, rows, seed)?,
                };
                let options = Options { seed, checkpoint: Some(checkpoint.to_owned()), ..Options::default() };
                let member = member.train(
                    &words,
                    sizes,
                    (rows, is_last),
                    &options,
                    &mut stages.progress(&format!("member {seed}")),
                )?;
                std::fs::write(path, member.to_bytes()?).map_err(Error::write(path))
            })?;
            let (labels, sums): Answers = results.stage(&(stage_name(&path), &data.scored), |_| {
                let all = Member::from_bytes(&read(&path)?)?.probabilities(&words, sizes, scored)?;
                let e2s = || all.iter().filter(|(level, _)| *level == Level::E2);
                let sums = (0..scored.len())
                    .map(|row| (0..6).map(|label| e2s().map(|(_, rows)| rows[row][label]).sum()).collect());
                Ok((
                    all.iter().map(|(level, rows)| (*level, rows.iter().map(|row| best(row).0).collect())).collect(),
                    sums.collect(),
                ))
            })?;
            votes.iter_mut().flatten().zip(sums.iter().flatten()).for_each(|(vote, sum)| *vote += sum);
            networks.extend(labels.into_iter().filter(|_| !is_last));
            before = Some(path);
        }
        members.extend(before);
    }
    for (level, name, paper) in LEVELS {
        ladder.add(name, &Vec::from_iter(networks.iter().filter(|it| it.0 == level).map(|it| it.1.clone())), paper);
    }
    for ((name, paper), votes) in
        [("The vote", "70.5"), ("The vote, after the held-out epochs", "71.45")].into_iter().zip(votes)
    {
        ladder.add(name, &[votes.iter().map(|vote| best(vote).0).collect()], paper);
    }

    results.write("ladder.md", ladder.table())?;
    let members = members.iter().map(|path| Ok(Member::from_bytes(&read(path)?)?)).collect::<Result<_>>()?;
    let sources =
        Source::ALL.into_iter().zip(sources).map(|(source, name)| open(source, name)).collect::<Result<_>>()?;
    Ok(ModelFiles::amobee(&words, sizes, members, sources)?.save(&results.path("ensemble")?, true)?)
}

/// A decoder costs some thirty times what a masked model does, so beside one it is tuned and scored on samples.
fn sampled_decoder(stages: &Stages, decoder: &str, ladder: &mut Ladder) -> Result<()> {
    let Stages { plan, data, .. } = stages;
    let rows = &data.train[..data.train.len().min(plan.decoder_rows.unwrap_or(usize::MAX))];
    let tuned = stages.tuned("the decoder's LM2", decoder, &stages.filled(decoder, rows)?)?;
    let sample: Vec<&Tweet> = data.scored.iter().take(plan.decoder_sample.unwrap_or(usize::MAX)).collect();
    for (level, source, name) in [("LM1, decoder", Source::Lm1, decoder), ("LM2, decoder", Source::Lm2, &tuned)] {
        ladder.add(
            level,
            &[stages.features(source, name, true, &sample)?.iter().map(|it| lm_scores(it).label()).collect()],
            "",
        );
    }
    Ok(())
}

fn own_recipe(stages: &Stages, seed: u64) -> Result<Vec<usize>> {
    let (data, lexicon) = (stages.data, Lexicon::default());
    let row = |Tweet { text, label }: &Tweet| LabelledText::single(text, &lexicon.labels()[*label]);
    let set = Labelled {
        heads: vec![("emotion".into(), HeadKind::SingleLabel)],
        rows: data.train.iter().chain(&data.held_out).map(row).collect(),
    };
    let folder = stages.classifier("connote's own recipe", &set, &Recipe::parse(OWN_RECIPE, "iest")?, seed)?;
    let scores = stages.features(Source::MultiLabel, &folder, false, &data.scored.iter().collect::<Vec<_>>())?;
    let labels = Model::load(&folder)?.heads()[0].labels.clone();
    Ok(scores.iter().map(|scores| lexicon.label(&labels[best(scores).0])).collect::<Result<_, _>>()?)
}
