//! Multi-head attention over texts laid end to end, with no padding and no mask.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use candle_core::{Result, Tensor, bail};
use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::autodiff::{record, values};
use crate::plain::{self, Padded};
use crate::small_product::{Target, View, product, sum_of};

/// One text's rows. It may have fewer queries than keys, as in a last layer that is read at few positions.
#[derive(Clone, Debug)]
pub struct Span {
    pub queries: Range<usize>,
    pub keys: Range<usize>,
    /// For each of the last queries, keys that it may not see, counted from the text's first.
    pub hidden: Vec<Range<usize>>,
}

/// The texts of one batch.
#[derive(Clone, Default)]
pub struct Spans {
    each: Arc<[Span]>,
    padded: Arc<OnceLock<Padded>>,
}

impl From<Vec<Span>> for Spans {
    fn from(each: Vec<Span>) -> Self {
        Self { each: each.into(), ..Self::default() }
    }
}

/// `softmax(Q Kᵀ / √d) V` for each text and head.
///
/// `query` is `[queries, width]` and `key_value` is `[tokens, 2 * width]`, keys first. If it is narrower, neighbouring
/// heads share their keys and values. `spans` must cover both in order.
pub fn attention(query: &Tensor, key_value: &Tensor, spans: &Spans, heads: usize) -> Result<Tensor> {
    let Spans { each: spans, padded } = spans;
    let ((rows, width), (tokens, both)) = (query.dims2()?, key_value.dims2()?);
    let ends = spans.iter().try_fold((0, 0), |at, Span { queries, keys, hidden }| {
        let leaves_some = |hidden: &Range<usize>| hidden.end <= keys.len() && hidden.len() < keys.len();
        let can_hide = hidden.len() <= queries.len() && hidden.iter().all(leaves_some);
        (at == (queries.start, keys.start) && !queries.is_empty() && !keys.is_empty() && can_hide)
            .then_some((queries.end, keys.end))
    });
    let has_whole_heads = heads > 0 && width % heads == 0 && both.is_multiple_of(2 * width / heads);
    if !has_whole_heads || !(2 * width).is_multiple_of(both) || ends != Some((rows, tokens)) {
        bail!("attention's spans and heads do not fit tensors of {:?} and {:?}", query.dims(), key_value.dims());
    }
    if plain::is_needed(query) {
        return plain::attention(query, key_value, plain::once(padded, || Padded::new(spans, query.device()))?, heads);
    }
    let mut out = vec![0.0; rows * width];
    {
        let (query, key_value) = (&*values(query)?, &*values(key_value)?);
        split(&mut out, spans, |span| span.queries.len() * width)
            .into_par_iter()
            .zip(&spans[..])
            .for_each(|(out, span)| Text::new(query, key_value, span, [width, both], heads).forward(out));
    }
    let spans = spans.clone();
    record(out, (rows, width), [query, key_value, query], move |[query, key_value, _], d_out| {
        let (query, key_value) = (&*values(query)?, &*values(key_value)?);
        let (mut d_query, mut d_key_value) = (vec![0.0; query.len()], vec![0.0; key_value.len()]);
        let d_queries = split(&mut d_query, &spans, |span| span.queries.len() * width);
        let d_key_values = split(&mut d_key_value, &spans, |span| span.keys.len() * both);
        (d_queries, d_key_values, &spans[..]).into_par_iter().for_each(|(d_query, d_key_value, span)| {
            let d_out = &d_out[span.queries.start * width..];
            Text::new(query, key_value, span, [width, both], heads).backward(d_out, d_query, d_key_value);
        });
        Ok([Some(d_query), Some(d_key_value), None])
    })
}

fn split<'a>(mut data: &'a mut [f32], spans: &[Span], len: impl Fn(&Span) -> usize) -> Vec<&'a mut [f32]> {
    spans.iter().map(|span| data.split_off_mut(..len(span)).expect("the spans were checked")).collect()
}

/// One text's inputs, and scratch space for one head at a time.
struct Text<'a> {
    query: &'a [f32],
    key_value: &'a [f32],
    queries: usize,
    keys: usize,
    hidden: &'a [Range<usize>],
    width: usize,
    /// The width of the keys and the values together.
    both: usize,
    head_width: usize,
    /// `keys` rounded up to whole vectors: the row length of the two buffers below.
    padded: usize,
    /// `[head_width, padded]`
    transposed: Vec<f32>,
    /// `[queries, padded]`
    weights: Vec<f32>,
}

impl<'a> Text<'a> {
    fn new(query: &'a [f32], key_value: &'a [f32], span: &'a Span, [width, both]: [usize; 2], heads: usize) -> Self {
        let (queries, keys, head_width) = (span.queries.len(), span.keys.len(), width / heads);
        let padded = keys.next_multiple_of(lanes());
        Self {
            query: &query[span.queries.start * width..],
            key_value: &key_value[span.keys.start * both..],
            queries,
            keys,
            hidden: &span.hidden,
            width,
            both,
            head_width,
            padded,
            transposed: vec![0.0; head_width * padded],
            weights: vec![0.0; queries * padded],
        }
    }

    fn scale(&self) -> f32 {
        1.0 / (self.head_width as f32).sqrt()
    }

    /// The head that starts at column `at` of a matrix shaped like the queries.
    fn head<'b>(&self, matrix: &'b [f32], at: usize) -> View<'b> {
        View::strided(&matrix[at..], self.queries, self.head_width, self.width)
    }

    /// The columns at which that head's keys and values start.
    fn starts(&self, at: usize) -> [usize; 2] {
        let keys = at / (2 * self.width / self.both * self.head_width) * self.head_width;
        [keys, self.both / 2 + keys]
    }

    fn key_value(&self, start: usize) -> View<'a> {
        View::strided(&self.key_value[start..], self.keys, self.head_width, self.both)
    }

    fn unpadded<'b>(&self, weights: &'b [f32]) -> View<'b> {
        View::strided(weights, self.queries, self.keys, self.padded)
    }

    fn weigh(&mut self, at: usize) {
        self.key_value(self.starts(at)[0]).transposed().copy_to(&mut self.transposed, self.padded);
        let (query, scale) = (self.head(self.query, at), self.scale());
        product(Target::set(&mut self.weights, self.padded, scale), query, View::new(&self.transposed, self.padded));
        for (scores, hidden) in self.weights.rchunks_exact_mut(self.padded).zip(self.hidden.iter().rev()) {
            scores[hidden.clone()].fill(f32::NEG_INFINITY);
        }
        softmax_rows(&mut self.weights, self.keys, self.padded);
    }

    fn forward(mut self, out: &mut [f32]) {
        for at in (0..self.width).step_by(self.head_width) {
            self.weigh(at);
            let values = self.key_value(self.starts(at)[1]);
            product(Target::set(&mut out[at..], self.width, 1.0), self.unpadded(&self.weights), values);
        }
    }

    /// The weights are computed again, which is cheaper than keeping them.
    fn backward(mut self, d_out: &[f32], d_query: &mut [f32], d_key_value: &mut [f32]) {
        let (width, both, padded, scale) = (self.width, self.both, self.padded, self.scale());
        let mut d_scores = vec![0.0; self.weights.len()];
        for at in (0..width).step_by(self.head_width) {
            self.weigh(at);
            let (d_out, [keys, values]) = (self.head(d_out, at), self.starts(at));
            let weights = self.unpadded(&self.weights);
            product(Target::add(&mut d_key_value[values..], both, 1.0), weights.transposed(), d_out);

            self.key_value(values).transposed().copy_to(&mut self.transposed, padded);
            product(Target::set(&mut d_scores, padded, 1.0), d_out, View::new(&self.transposed, padded));
            softmax_rows_backward(&mut d_scores, &self.weights, padded);

            let d_scores = self.unpadded(&d_scores);
            product(Target::set(&mut d_query[at..], width, scale), d_scores, self.key_value(keys));
            let query = self.head(self.query, at);
            product(Target::add(&mut d_key_value[keys..], both, scale), d_scores.transposed(), query);
        }
    }
}

vectorized! {
    fn lanes(isa,) -> usize {
        rten_simd::ops::BitOps::len(isa.f32())
    }
}

vectorized! {
    fn softmax_rows(isa, scores: &mut [f32], keys: usize, padded: usize) {
        for row in scores.chunks_exact_mut(padded) {
            row[keys..].fill(f32::NEG_INFINITY);
        }
        for row in scores.chunks_exact_mut(padded) {
            Softmax::new_mut(row).eval(isa);
        }
    }
}

vectorized! {
    fn softmax_rows_backward(_isa, gradients: &mut [f32], weights: &[f32], padded: usize) {
        for (gradients, weights) in gradients.chunks_exact_mut(padded).zip(weights.chunks_exact(padded)) {
            let mean = sum_of(gradients, weights, |gradient, weight| gradient * weight);
            for (gradient, weight) in gradients.iter_mut().zip(weights) {
                *gradient = weight * (*gradient - mean);
            }
        }
    }
}
