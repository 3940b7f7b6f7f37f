//! word2vec (Mikolov et al. 2013) and fastText (Bojanowski et al. 2017), with negative sampling on every thread at once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::AHashMap;
use connote_kernels::{Example, NegativeSampling, SharedRows};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rand_distr::weighted::WeightedAliasIndex;
use rayon::prelude::*;

use super::corpus::in_temporary_file;
use super::{Corpus, Embeddings, Settings};
use crate::{Error, Result};

/// At the start and at the end.
const RATES: [f32; 2] = [0.025, 0.0001];
/// A word that is a larger share of the corpus than about this is often skipped.
const COMMON: f32 = 1e-3;
/// Beyond this many, runs of characters share vectors.
const MOST_SUBWORDS: usize = 2_000_000;
/// The most words of a line that are predicted before the shared table hears of it.
const STRETCH: usize = 32;

struct Trainer<'a> {
    settings: &'a Settings,
    ids: AHashMap<&'a str, u32>,
    /// By word, its rows of the input table: its own, then its subwords'.
    parts: Vec<Vec<u32>>,
    /// By word, the chance that it is not skipped.
    kept: Vec<f32>,
    noise: WeightedAliasIndex<f32>,
}

impl Corpus {
    /// With more than one thread, the result depends on their timing. `progress` is told the share that is done.
    pub fn embed(&self, settings: &Settings, progress: &(dyn Fn(f32) + Sync)) -> Result<Embeddings> {
        settings.check()?;
        let (vocabulary, width) = (self.vocabulary(settings)?, settings.dimensions);
        let trainer = Trainer::new(settings, &vocabulary, self.counts.words)?;
        let rows = trainer.parts.iter().flatten().max().map_or(0, |&last| last as usize + 1);
        let mut random = SmallRng::seed_from_u64(settings.seed);
        let mut inputs: Vec<f32> =
            (0..rows * width).map(|_| (2.0 * random.random::<f32>() - 1.0) / width as f32).collect();
        let mut outputs = vec![0.0; vocabulary.len() * width];

        let (tables, read) =
            ([&mut inputs, &mut outputs].map(|table| SharedRows::new(table, width)), AtomicU64::new(0));
        for _ in 0..settings.epochs {
            let chunks = self.chunks().map_err(in_temporary_file)?.map(|chunk| (chunk, random.random()));
            chunks.par_bridge().try_for_each(|(chunk, seed)| {
                let done = read.load(Ordering::Relaxed) as f32 / (self.counts.words * settings.epochs as u64) as f32;
                let (tables, rate) =
                    (NegativeSampling::new(&tables[0], &tables[1]), RATES[0] + done * (RATES[1] - RATES[0]));
                read.fetch_add(
                    trainer.learn(&chunk.map_err(in_temporary_file)?, tables, rate, seed),
                    Ordering::Relaxed,
                );
                progress(done);
                Ok::<_, Error>(())
            })?;
        }
        drop(tables);

        let mean = |parts: &Vec<u32>| {
            let mut mean = vec![0.0; width];
            for row in parts.iter().map(|&part| &inputs[part as usize * width..]) {
                mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += value / parts.len() as f32);
            }
            mean
        };
        let vectors = trainer.parts.par_iter().flat_map_iter(mean).collect();
        Ok(Embeddings { words: vocabulary.iter().map(|(word, _)| word.to_string()).collect(), vectors })
    }
}

impl<'a> Trainer<'a> {
    fn new(settings: &'a Settings, vocabulary: &[(&'a str, u64)], total: u64) -> Result<Self> {
        let (mut subwords, mut parts) = (HashMap::new(), Vec::new());
        for (id, (word, _)) in vocabulary.iter().enumerate() {
            let letters: Vec<char> = format!("<{word}>").chars().filter(|_| settings.subwords && id > 0).collect();
            let row = |run: &[char]| {
                let next = vocabulary.len() + subwords.len() % MOST_SUBWORDS;
                *subwords.entry(String::from_iter(run)).or_insert(next as u32)
            };
            parts.push(
                [id as u32].into_iter().chain((3..=6).flat_map(|length| letters.windows(length)).map(row)).collect(),
            );
        }
        let kept = |&(_, count): &(&str, u64)| {
            let rarity = COMMON * total as f32 / count as f32;
            rarity.sqrt() + rarity
        };
        let noise = WeightedAliasIndex::new(vocabulary.iter().map(|&(_, count)| (count as f32).powf(0.75)).collect());
        Ok(Self {
            settings,
            ids: vocabulary.iter().map(|&(word, _)| word).zip(0..).collect(),
            parts,
            kept: vocabulary.iter().map(kept).collect(),
            noise: noise.map_err(Error::compute)?,
        })
    }

    /// Learns from each line of `chunk`, and gives the number of words read.
    fn learn(&self, chunk: &str, mut tables: NegativeSampling, rate: f32, seed: u64) -> u64 {
        let (mut random, mut read) = (SmallRng::seed_from_u64(seed), 0);
        let (&Settings { window, negatives, skip_gram, .. }, mut words) = (self.settings, Vec::new());
        let (mut text, mut examples, mut noise) = (Vec::new(), Vec::new(), Vec::new());
        for line in chunk.lines() {
            let ids = line
                .split_ascii_whitespace()
                .inspect(|_| read += 1)
                .map(|word| self.ids.get(word).copied().unwrap_or(0));
            words.splice(.., ids.filter(|&id| random.random::<f32>() < self.kept[id as usize]));
            for first in (0..words.len()).step_by(STRETCH).filter(|_| words.len() > 1) {
                let (start, end) = (first.saturating_sub(window), words.len().min(first + STRETCH));
                let near = &words[start..words.len().min(end + window)];
                examples.clear();
                for (place, &word) in near.iter().enumerate().take(end - start).skip(first - start) {
                    let reach = random.random_range(1..=window);
                    let context = place.saturating_sub(reach)..near.len().min(place + reach + 1);
                    let example = |context| Example { word, context, place };
                    if skip_gram {
                        examples.extend(context.filter(|&at| at != place).map(|at| example(at..at + 1)));
                    } else {
                        examples.push(example(context));
                    }
                }
                let count = negatives * examples.len().div_ceil(NegativeSampling::BATCH);
                noise.splice(.., (0..count).map(|_| random.sample(&self.noise) as u32));
                text.splice(.., near.iter().map(|&word| &self.parts[word as usize][..]));
                tables.learn(&text, &examples, &noise, rate);
            }
        }
        read
    }
}
