//! A bidirectional LSTM over texts laid end to end, so that it never reads padding.
//!
//! The inputs' share of the gates is one large product, made beforehand. Here the texts are ordered from the longest,
//! so that those still running at any step are neighbours, and a step is one small product and one pass over its rows.

use std::ops::Range;

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use crate::activation::{sigmoid, tanh};
use crate::autodiff::{expect_shape, record, values};
use crate::linear::{matrix, multiply};
use crate::small_product::{Target, View, product};
use crate::texts::text_rows;

/// `[tokens, 2 * hidden]`: each token's forward state, then its backward one.
///
/// `gates` is `[tokens, 2 * 4 * hidden]`: for each direction, the input's share of the gates i, f, g and o, with their
/// biases. `recurrent` is `[2, hidden, 4 * hidden]`.
pub fn bilstm(gates: &Tensor, recurrent: &Tensor, lengths: &[usize]) -> Result<Tensor> {
    let (tokens, hidden) = (gates.dim(0)?, recurrent.dim(1)?);
    expect_shape(gates, &[tokens, 8 * hidden])?;
    expect_shape(recurrent, &[2, hidden, 4 * hidden])?;
    let mut texts = text_rows(lengths, tokens)?;
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let passes: Vec<Pass> = {
        let (gates, recurrent) = (&*values(gates)?, &*values(recurrent)?);
        let weights = recurrent.par_chunks(4 * hidden * hidden).enumerate();
        weights.map(|(direction, weights)| Pass::run(&texts, direction, gates, weights, hidden)).collect()
    };
    let mut out = vec![0.0; tokens * 2 * hidden];
    passes.iter().for_each(|pass| pass.scatter(&pass.states, &mut out));

    record(out, (tokens, 2 * hidden), [gates, recurrent, gates], move |[_, recurrent, _], d_out| {
        let recurrent = &*values(recurrent)?;
        let both = recurrent.par_chunks(4 * hidden * hidden).zip(&passes);
        let found = both.map(|(weights, pass)| pass.backward(d_out, weights)).collect::<Result<Vec<_>>>()?;
        let (mut d_gates, mut d_recurrent) = (vec![0.0; tokens * 8 * hidden], Vec::new());
        for (pass, (d_pass, d_weights)) in passes.iter().zip(found) {
            pass.scatter(&d_pass, &mut d_gates);
            d_recurrent.extend(d_weights);
        }
        Ok([Some(d_gates), Some(d_recurrent), None])
    })
}

/// One direction's work. Its rows are in order of step, then of text.
struct Pass {
    direction: usize,
    hidden: usize,
    /// The token of each row.
    tokens: Vec<usize>,
    /// The rows of each step. A step's texts are the first ones of the step before.
    steps: Vec<Range<usize>>,
    /// After their activations.
    gates: Vec<f32>,
    cells: Vec<f32>,
    states: Vec<f32>,
}

impl Pass {
    fn run(texts: &[Range<usize>], direction: usize, gates: &[f32], weights: &[f32], hidden: usize) -> Self {
        let (mut tokens, mut steps) = (Vec::new(), Vec::new());
        for step in 0..texts[0].len() {
            let (first, running) = (tokens.len(), texts.iter().take_while(|text| step < text.len()));
            tokens.extend(running.map(|text| [text.start + step, text.end - 1 - step][direction]));
            steps.push(first..tokens.len());
        }
        let zeros = vec![0.0; tokens.len() * hidden];
        let mut pass =
            Self { direction, hidden, tokens, steps, gates: Vec::new(), cells: zeros.clone(), states: zeros };
        pass.gates = pass.gather(gates);
        for step in 0..pass.steps.len() {
            let (now, before) = (pass.span(step), pass.before(step));
            let gates = &mut pass.gates[4 * now.start..4 * now.end];
            if step > 0 {
                let states = View::new(&pass.states[before.clone()], hidden);
                product(Target::add(gates, 4 * hidden, 1.0), states, View::new(weights, 4 * hidden));
                pass.cells.copy_within(before, now.start);
            }
            advance(gates, &mut pass.cells[now.clone()], &mut pass.states[now], hidden);
        }
        pass
    }

    /// The gradients of the gates, row by row, and of the recurrent weights.
    fn backward(&self, d_out: &[f32], weights: &[f32]) -> Result<(Vec<f32>, Vec<f32>)> {
        let (hidden, transposed) = (self.hidden, View::new(weights, 4 * self.hidden).transposed().to_vec());
        let (mut d_states, mut d_gates) = (self.gather(d_out), self.gates.clone());
        let (mut d_cells, mut states_before) = (vec![0.0; self.span(0).len()], vec![0.0; self.states.len()]);
        let no_cells = d_cells.clone();
        for step in (0..self.steps.len()).rev() {
            let (now, before) = (self.span(step), self.before(step));
            let d_gates = &mut d_gates[4 * now.start..4 * now.end];
            let cells = [if step > 0 { &self.cells[before.clone()] } else { &no_cells }, &self.cells[now.clone()]];
            retreat(d_gates, &mut d_cells, &d_states[now.clone()], cells, hidden);
            if step > 0 {
                states_before[now].copy_from_slice(&self.states[before.clone()]);
                let target = Target::add(&mut d_states[before], hidden, 1.0);
                product(target, View::new(d_gates, 4 * hidden), View::new(&transposed, hidden));
            }
        }
        let d_weights = multiply(matrix(&states_before, hidden).transposed(), matrix(&d_gates, 4 * hidden), None)?;
        Ok((d_gates, d_weights))
    }

    /// Where a step's rows are in `cells` and `states`.
    fn span(&self, step: usize) -> Range<usize> {
        self.steps[step].start * self.hidden..self.steps[step].end * self.hidden
    }

    /// Where the same texts' rows are for the step before.
    fn before(&self, step: usize) -> Range<usize> {
        let start = self.span(step.saturating_sub(1)).start;
        start..start + self.span(step).len()
    }

    /// This direction's half of each token's row.
    fn gather(&self, both: &[f32]) -> Vec<f32> {
        let width = both.len() / self.tokens.len() / 2;
        let half = |token: &usize| &both[(2 * token + self.direction) * width..][..width];
        self.tokens.iter().map(half).collect::<Vec<_>>().concat()
    }

    fn scatter(&self, rows: &[f32], both: &mut [f32]) {
        let width = rows.len() / self.tokens.len();
        for (token, row) in self.tokens.iter().zip(rows.chunks_exact(width)) {
            both[(2 * token + self.direction) * width..][..width].copy_from_slice(row);
        }
    }
}

#[inline(always)]
fn four(gates: &mut [f32], hidden: usize) -> [&mut [f32]; 4] {
    let (first, last) = gates.split_at_mut(2 * hidden);
    let ((input, forget), (candidate, output)) = (first.split_at_mut(hidden), last.split_at_mut(hidden));
    [input, &mut forget[..hidden], candidate, &mut output[..hidden]]
}

vectorized! {
    /// One step. `cells` come in as those of the step before.
    fn advance(isa, gates: &mut [f32], cells: &mut [f32], states: &mut [f32], hidden: usize) {
        for (gates, cells) in gates.chunks_exact_mut(4 * hidden).zip(cells.chunks_exact_mut(hidden)) {
            sigmoid(isa, &mut gates[..2 * hidden]);
            let [input, forget, candidate, output] = four(gates, hidden);
            tanh(isa, candidate);
            sigmoid(isa, output);
            for (at, cell) in cells.iter_mut().enumerate() {
                *cell = forget[at] * *cell + input[at] * candidate[at];
            }
        }
        states.copy_from_slice(cells);
        tanh(isa, states);
        for (states, gates) in states.chunks_exact_mut(hidden).zip(gates.chunks_exact(4 * hidden)) {
            states.iter_mut().zip(&gates[3 * hidden..]).for_each(|(state, output)| *state *= output);
        }
    }
}

vectorized! {
    /// One step back: replaces `gates` by their gradients, and moves `d_cells` to the step before. `cells` are those
    /// before and after the step.
    fn retreat(isa, gates: &mut [f32], d_cells: &mut [f32], d_states: &[f32], cells: [&[f32]; 2], hidden: usize) {
        let mut squashed = cells[1].to_vec();
        tanh(isa, &mut squashed);
        for (row, gates) in gates.chunks_exact_mut(4 * hidden).enumerate() {
            let [input, forget, candidate, output] = four(gates, hidden);
            let [before, squashed, d_states] = [cells[0], &squashed, d_states].map(|all| &all[row * hidden..][..hidden]);
            let d_cells = &mut d_cells[row * hidden..][..hidden];
            for at in 0..hidden {
                let (i, f, g, o, t) = (input[at], forget[at], candidate[at], output[at], squashed[at]);
                let d_cell = d_cells[at] + d_states[at] * o * (1.0 - t * t);
                input[at] = d_cell * g * i * (1.0 - i);
                forget[at] = d_cell * before[at] * f * (1.0 - f);
                candidate[at] = d_cell * i * (1.0 - g * g);
                output[at] = d_states[at] * t * o * (1.0 - o);
                d_cells[at] = d_cell * f;
            }
        }
    }
}
