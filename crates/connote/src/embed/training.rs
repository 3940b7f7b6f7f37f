//! word2vec (Mikolov et al. 2013) and fastText (Bojanowski et al. 2017), with negative sampling on every thread at once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use connote_kernels::{NegativeSampling, SharedRows};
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

struct Trainer<'a> {
    settings: &'a Settings,
    ids: HashMap<&'a str, u32>,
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
        let (mut words, mut context, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        let mut predict = |from: &[u32], word: u32, random: &mut SmallRng| {
            let noise = (0..self.settings.negatives).map(|_| random.sample(&self.noise) as u32);
            targets.splice(.., [word].into_iter().chain(noise.filter(|&other| other != word)));
            tables.learn(from, &targets, rate);
        };
        for line in chunk.lines() {
            let ids = line
                .split_ascii_whitespace()
                .inspect(|_| read += 1)
                .map(|word| self.ids.get(word).copied().unwrap_or(0));
            words.splice(.., ids.filter(|&id| random.random::<f32>() < self.kept[id as usize]));
            for (at, &word) in words.iter().enumerate() {
                let reach = random.random_range(1..=self.settings.window);
                let neighbours = words[at.saturating_sub(reach)..at].iter().chain(words[at + 1..].iter().take(reach));
                if self.settings.skip_gram {
                    neighbours.for_each(|&neighbour| predict(&self.parts[word as usize], neighbour, &mut random));
                } else {
                    context.clear();
                    neighbours.for_each(|&neighbour| context.extend(&self.parts[neighbour as usize]));
                    predict(&context, word, &mut random);
                }
            }
        }
        read
    }
}
