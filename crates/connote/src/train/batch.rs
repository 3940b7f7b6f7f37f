//! Lays out one training step: which version of each text is read, and how the work is cut into shards.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::loss::Loss;
use super::{Example, Recipe};
use crate::Device;
use crate::encoder::Sequence;
use crate::network::Lesson;

/// Tokens in one forward and backward pass of an encoder on a CPU, about. It bounds memory however long the texts are.
const ENCODER_TOKENS: usize = 768;
const BILSTM_TOKENS: usize = 8192;

/// One forward and backward pass.
pub(super) struct Shard<'a> {
    pub sequences: Vec<&'a Sequence>,
    pub lesson: Lesson,
    /// For each row of outputs, its example, and how many windows share that example's weight.
    pub rows: Vec<(&'a Example<'a>, usize)>,
}

/// One window of one example, as read at each step that draws.
struct Row<'a> {
    example: &'a Example<'a>,
    windows: usize,
    drawn: Vec<&'a Sequence>,
}

/// How a batch is cut never depends on the number of threads, so the same seed gives the same sums.
pub(super) fn shards<'a>(
    batch: &[&'a Example<'a>],
    recipe: &Recipe,
    loss: &Loss,
    device: &Device,
    random: &mut ChaCha8Rng,
) -> Vec<Shard<'a>> {
    let rows: Vec<Row> = batch.iter().flat_map(|example| draw(example, recipe, random)).collect();
    let tokens: usize = rows.iter().map(|row| row.drawn[0].ids.len()).sum();
    // A BiLSTM's weights are too large beside its batches for a second set of gradients to pay.
    let count = match recipe.bilstm {
        Some(_) => tokens.div_ceil(BILSTM_TOKENS),
        None => device.passes(tokens, ENCODER_TOKENS),
    };
    rows.chunks(rows.len().div_ceil(count))
        .map(|rows| Shard::new(rows, loss, random.random(), recipe.input_dropout))
        .collect()
}

/// MPMTL draws afresh at each step, so that messages pass between a text and its paraphrases. Others draw once.
fn draw<'a>(example: &'a Example<'a>, recipe: &Recipe, random: &mut ChaCha8Rng) -> Vec<Row<'a>> {
    let mut version = || {
        let paraphrase = example.paraphrases.choose(random).filter(|_| !random.random_bool(recipe.original_share));
        paraphrase.unwrap_or(&example.windows)
    };
    let versions: Vec<_> = (0..recipe.bilstm.map_or(1, |_| recipe.message_steps)).map(|_| version()).collect();
    let windows = versions[versions.len() - 1].len();
    let drawn = |window: usize| versions.iter().map(|version| &version[window.min(version.len() - 1)]).collect();
    (0..windows).map(|window| Row { example, windows, drawn: drawn(window) }).collect()
}

impl<'a> Shard<'a> {
    fn new(rows: &[Row<'a>], loss: &Loss, seed: u64, input_dropout: f32) -> Self {
        let (mut sequences, mut draws) = (Vec::<&Sequence>::new(), vec![Vec::new(); rows[0].drawn.len()]);
        for row in rows {
            let first = sequences.len();
            for (step, &sequence) in row.drawn.iter().enumerate() {
                let at = (first..sequences.len()).find(|&at| sequences[at] == sequence);
                draws[step].push(at.unwrap_or(sequences.len()) as u32);
                sequences.extend(at.is_none().then_some(sequence));
            }
        }
        let lesson = Lesson {
            draws,
            known: rows.iter().map(|row| loss.known(row.example)).collect(),
            seed: Some(seed),
            input_dropout,
        };
        Self { sequences, lesson, rows: rows.iter().map(|row| (row.example, row.windows)).collect() }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn mpmtl_draws_the_original_three_times_in_five_afresh_at_each_step() {
        let version = |id: u32| vec![Sequence { ids: vec![id], ..Sequence::default() }];
        let example =
            Example { windows: version(0), paraphrases: vec![version(1), version(2)], targets: &[], taught: None };
        let (recipe, loss) = (Recipe::load("mpmtl").unwrap(), Loss::new(&[], &[], 0.0));
        let shards = shards(&[&example; 2000], &recipe, &loss, &Device::default(), &mut ChaCha8Rng::seed_from_u64(0));
        let [Shard { sequences, lesson, .. }] = &shards[..] else { panic!("one shard is enough") };
        let read = |step: usize| lesson.draws[step].iter().map(|&at| sequences[at as usize].ids[0]);
        for (step, id, share) in [(0, 0, 0.6), (3, 0, 0.6), (1, 1, 0.2), (2, 2, 0.2)] {
            assert!((read(step).filter(|&read| read == id).count() as f64 / 2000.0 - share).abs() < 0.04);
        }
        let twice = read(0).zip(read(1)).filter(|&pair| pair == (0, 0)).count();
        assert!((twice as f64 / 2000.0 - 0.36).abs() < 0.04);
    }
}
