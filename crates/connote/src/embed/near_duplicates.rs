//! Tells whether a text is nearly one that came before, in time that does not grow with their number.
//!
//! A text is the set of its words and word pairs. Each band hashes several of that set's MinHash values, and two texts
//! are near if any band agrees. That is so for 99% of pairs that share nine tenths of their sets, 84% of those that
//! share eight tenths, and 4% of those that share half.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const BANDS: usize = 10;
const BAND: usize = 8;

pub(super) struct Sketch {
    whole: u64,
    bands: [u64; BANDS],
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Sketch {
    pub fn new(spaced_words: &str) -> Self {
        let words: Vec<u64> = spaced_words.split_whitespace().map(hash).collect();
        let mut least = [u32::MAX; BANDS * BAND];
        for part in words.iter().copied().chain(words.windows(2).map(|pair| pair[0].rotate_left(21) ^ pair[1])) {
            for (least, index) in least.iter_mut().zip(0u32..) {
                let bits = (part as u32).wrapping_add(index.wrapping_mul((part >> 32) as u32 | 1));
                *least = (*least).min((bits ^ bits >> 15).wrapping_mul(0x9e37_79b1));
            }
        }
        Self { whole: hash(&words), bands: std::array::from_fn(|band| hash((band, &least[band * BAND..][..BAND]))) }
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Seen {
    Never,
    Exactly,
    Nearly,
}

#[derive(Default)]
pub(super) struct Memory(HashSet<u64>);

impl Memory {
    /// Only a text that is kept is one that later texts can be near.
    pub fn add(&mut self, sketch: &Sketch) -> Seen {
        if !self.0.insert(sketch.whole) {
            Seen::Exactly
        } else if sketch.bands.iter().any(|band| self.0.contains(band)) {
            Seen::Nearly
        } else {
            self.0.extend(sketch.bands);
            Seen::Never
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_text_with_a_word_added_is_near_and_one_that_is_half_new_is_not() {
        let (mut memory, mut random) = (Memory::default(), rand_chacha::ChaCha8Rng::seed_from_u64(0));
        let mut words =
            |count: usize| (0..count).map(|_| format!("w{} ", random.random_range(0..500))).collect::<String>();
        let mut near = [0, 0];
        for _ in 0..500 {
            let (start, end) = (words(10), words(10));
            let mut add = |text: String| memory.add(&Sketch::new(&text));
            assert_eq!([add(format!("{start}{end}")), add(format!("{start} {end}"))], [Seen::Never, Seen::Exactly]);
            near[0] += usize::from(add(format!("rt {start}{end}")) == Seen::Nearly);
            near[1] += usize::from(add(start + &words(10)) == Seen::Nearly);
        }
        assert!(near[0] >= 495 && near[1] <= 5, "{near:?}");
    }
}
