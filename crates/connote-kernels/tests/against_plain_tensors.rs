//! Every kernel, forward and backward, against candle's own operations and autodiff: on odd shapes, on each
//! instruction set this CPU has.

use std::sync::Mutex;

use candle_core::{D, DType, Device, Result, Tensor, Var};
use connote_kernels::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

struct Random(ChaCha8Rng);

impl Random {
    fn tensor(&mut self, shape: &[usize]) -> Tensor {
        let values = (0..shape.iter().product()).map(|_| self.0.random_range(-1f32..1.0)).collect();
        Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
    }

    fn var(&mut self, shape: &[usize]) -> Var {
        Var::from_tensor(&self.tensor(shape)).unwrap()
    }
}

fn on_each_set(test: impl Fn(&mut Random) -> Result<()>) {
    // The instruction set belongs to the process, so tests take turns.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    for set in InstructionSet::available() {
        assert_eq!(InstructionSet::select(set.name()), Some(*set));
        test(&mut Random(ChaCha8Rng::seed_from_u64(7))).unwrap();
    }
}

fn flat(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

/// The largest difference must be within `tolerance` of the largest value.
#[track_caller]
fn assert_close(fused: &Tensor, plain: &Tensor, tolerance: f32) {
    assert_eq!(fused.dims(), plain.dims());
    let scale = flat(plain).iter().fold(1e-2f32, |largest, value| largest.max(value.abs()));
    for (a, b) in flat(fused).into_iter().zip(flat(plain)) {
        assert!(
            (a - b).abs() <= tolerance * scale,
            "{a} != {b} in {:?} on {:?}",
            plain.dims(),
            InstructionSet::current()
        );
    }
}

#[track_caller]
fn assert_same_function(random: &mut Random, fused: &Tensor, plain: &Tensor, inputs: &[&Var], tolerance: f32) {
    assert_close(fused, plain, tolerance);
    let probe = random.tensor(plain.dims());
    let [fused, plain] = [fused, plain].map(|out| (out * &probe).unwrap().sum_all().unwrap().backward().unwrap());
    for input in inputs {
        assert_close(fused.get(input).unwrap(), plain.get(input).unwrap(), tolerance);
    }
}

/// A tensor in half precision takes the path that one on a GPU does.
fn half(x: &Tensor) -> Result<Tensor> {
    x.to_dtype(DType::F16)
}

#[test]
fn the_gpus_operations_match_the_fused_ones() -> Result<()> {
    let random = &mut Random(ChaCha8Rng::seed_from_u64(7));
    let [x, weight, bias, gains, affine] =
        [&[5, 24][..], &[7, 24], &[7], &[1, 24], &[2, 24]].map(|shape| random.var(shape));
    let rotary = || Rotary::new(&[5, 0, 17, 2, 3], 4, 100.0);
    type Operation<'a> = &'a dyn Fn(&Tensor) -> Result<Tensor>;
    let operations: [(Operation, &[&Var]); 9] = [
        (&|x| linear(x, &weight, &bias), &[&x, &weight, &bias]),
        (&gelu, &[&x]),
        (&|x| add_norm(x, &x.sqr()?, &affine, 1e-5), &[&x, &affine]),
        (&|x| norm(x, &gains, 1e-5), &[&x, &gains]),
        (&|x| Activation::SILU.apply(x, true), &[&x]),
        (&|x| Activation::TANH_GELU.apply(x, false), &[&x]),
        (&|x| rotary().apply(x, 24), &[&x]),
        (&|x| rotary().apply(x, 8), &[&x]),
        (&|x| log_likelihood(x, &[(4, 23), (0, 0), (4, 5)]), &[&x]),
    ];
    for (operation, inputs) in operations {
        assert_same_function(random, &operation(&half(&x)?)?.to_dtype(DType::F32)?, &operation(&x)?, inputs, 0.01);
    }
    Ok(())
}

/// Rows, inputs, outputs.
const SHAPES: [(usize, usize, usize); 8] =
    [(1, 1, 1), (1, 130, 17), (2, 7, 33), (3, 64, 5), (4, 129, 16), (5, 384, 47), (13, 255, 31), (101, 300, 130)];

fn plain_linear(x: &Tensor, weight: &Tensor, bias: &Tensor) -> Result<Tensor> {
    x.matmul(&weight.t()?)?.broadcast_add(bias)
}

#[test]
fn linear_matches() {
    on_each_set(|random| {
        for (rows, inputs, outputs) in SHAPES {
            let (x, weight, bias) =
                (random.var(&[rows, inputs]), random.var(&[outputs, inputs]), random.var(&[outputs]));
            let (fused, plain) = (linear(&x, &weight, &bias)?, plain_linear(&x, &weight, &bias)?);
            assert_same_function(random, &fused, &plain, &[&x, &weight, &bias], 1e-5);
        }
        Ok(())
    });
}

#[test]
fn linear_gives_a_row_the_same_bits_alone_and_on_any_number_of_threads() {
    on_each_set(|random| {
        let (x, weight, bias) = (random.tensor(&[9, 768]), random.tensor(&[768, 768]), random.tensor(&[768]));
        let together = flat(&linear(&x, &weight, &bias)?.get(8)?);
        for threads in [1, 5] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            assert_eq!(flat(&pool.install(|| linear(&x.narrow(0, 8, 1)?, &weight, &bias))?), together);
        }
        Ok(())
    });
}

#[test]
fn gelu_matches() {
    on_each_set(|random| {
        for (rows, width, _) in SHAPES {
            let x = Var::from_tensor(&(random.tensor(&[rows, width]) * 12.0)?)?;
            assert_same_function(random, &gelu(&x)?, &x.gelu_erf()?, &[&x], 1e-4);
        }
        Ok(())
    });
}

#[test]
fn add_norm_matches() {
    on_each_set(|random| {
        for (rows, width, _) in SHAPES {
            let (x, residual, affine) =
                (random.var(&[rows, width]), random.var(&[rows, width]), random.var(&[2, width]));
            let sum = (&*x + &*residual)?;
            let centred = sum.broadcast_sub(&sum.mean_keepdim(1)?)?;
            let standard = centred.broadcast_div(&(centred.sqr()?.mean_keepdim(1)? + 1e-3)?.sqrt()?)?;
            let plain = standard.broadcast_mul(&affine.get(0)?)?.broadcast_add(&affine.get(1)?)?;
            let fused = add_norm(&x, &residual, &affine, 1e-3)?;
            assert_same_function(random, &fused, &plain, &[&x, &residual, &affine], 1e-4);
        }
        Ok(())
    });
}

#[test]
fn attention_matches() {
    on_each_set(|random| {
        for (heads, sharing, head_width) in [(1, 1, 1), (3, 1, 5), (2, 1, 32), (2, 1, 41), (2, 2, 41), (6, 3, 8)] {
            let (width, mut spans, mut at) = (heads * head_width, Vec::new(), (0, 0));
            for (queries, keys) in [(1, 1), (7, 7), (1, 19), (3, 16), (37, 37)] {
                let hidden = if queries > 2 { vec![0..2, 3..keys] } else { Vec::new() };
                spans.push(Span { queries: at.0..at.0 + queries, keys: at.1..at.1 + keys, hidden });
                at = (at.0 + queries, at.1 + keys);
            }
            let (query, key_value) = (random.var(&[at.0, width]), random.var(&[at.1, 2 * width / sharing]));
            let repeated = key_value.reshape((at.1, (), 1, head_width))?.repeat((1, 1, sharing, 1))?.flatten_from(1)?;
            let texts = spans.iter().map(|span| {
                let by_head = |all: &Tensor, rows: &std::ops::Range<usize>, column| {
                    let part = all.narrow(0, rows.start, rows.len())?.narrow(1, column, width)?;
                    part.reshape((rows.len(), heads, head_width))?.transpose(0, 1)?.contiguous()
                };
                let scores = by_head(&query, &span.queries, 0)?.matmul(&by_head(&repeated, &span.keys, 0)?.t()?)?;
                let mut seen = vec![vec![1f32; span.keys.len()]; span.queries.len()];
                seen.iter_mut().rev().zip(span.hidden.iter().rev()).for_each(|(row, keys)| row[keys.clone()].fill(0.0));
                let weights = (scores / (head_width as f64).sqrt())?.exp()?;
                let weights = weights.broadcast_mul(&Tensor::new(seen, &Device::Cpu)?)?;
                let weights = weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
                weights.matmul(&by_head(&repeated, &span.keys, width)?)?.transpose(0, 1)?.flatten_from(1)
            });
            let plain = Tensor::cat(&texts.collect::<Result<Vec<_>>>()?, 0)?;
            let spans = spans.into();
            let fused = attention(&query, &key_value, &spans, heads)?;
            assert_same_function(random, &fused, &plain, &[&query, &key_value], 1e-4);
            let as_on_a_gpu = attention(&half(&query)?, &half(&key_value)?, &spans, heads)?.to_dtype(DType::F32)?;
            assert_same_function(random, &as_on_a_gpu, &plain, &[&query, &key_value], 0.01);
        }
        Ok(())
    });
}

#[test]
fn attention_refuses_spans_that_miss_rows() {
    let zeros = |width| Tensor::zeros((4, width), DType::F32, &Device::Cpu).unwrap();
    let spans = Spans::from(vec![Span { queries: 0..3, keys: 0..4, hidden: Vec::new() }]);
    assert!(attention(&zeros(2), &zeros(4), &spans, 1).is_err());
}

fn no_smoothing(inputs: usize) -> Result<Tensor> {
    Tensor::new(&[[1f32], [0.0]], &Device::Cpu)?.repeat((1, inputs))
}

#[test]
fn int8_linear_matches_with_and_without_adapter_and_gelu() {
    on_each_set(|random| {
        for (rows, inputs, outputs) in SHAPES {
            let (x, weight, bias) =
                (random.var(&[rows, inputs]), random.tensor(&[outputs, inputs]), random.tensor(&[outputs]));
            let (gains, shifts) = ((random.tensor(&[inputs]) * 0.3)?.exp()?, (random.tensor(&[inputs]) * 0.1)?);
            let layer = Int8Linear::new(
                &Int8Rows::from_weights(&weight, Some(&gains))?,
                &bias,
                &Tensor::stack(&[&gains, &shifts], 0)?,
            )?
            .with_backward(&Int8Rows::from_weights(&weight.t()?.contiguous()?, None)?)?;
            let plain = plain_linear(&x.broadcast_add(&(shifts / gains)?)?, &weight, &bias)?;
            assert_same_function(random, &layer.forward(&x, None, false)?, &plain, &[&x], 0.04);
            let (rough, exact) = (layer.forward(&x.detach(), None, true)?, layer.forward(&x, None, false)?.gelu_erf()?);
            assert!(flat(&(rough - exact)?).iter().all(|error| error.abs() < 2.2e-4));
            assert_close(&layer.forward(&x, None, true)?, &layer.forward(&x, None, false)?.gelu_erf()?, 1e-4);

            // The frozen part is the same on both sides, so the adapter's part is held to f32 accuracy.
            for rank in [1, 8, 19] {
                let (down, up) = (random.var(&[inputs, rank]), random.var(&[rank, outputs]));
                let adapter = Adapter { down: down.as_tensor().clone(), up: up.as_tensor().clone(), scale: 2.0 };
                let plain = (layer.forward(&x, None, false)? + (x.matmul(&down)?.matmul(&up)? * 2.0)?)?;
                assert_same_function(
                    random,
                    &layer.forward(&x, Some(&adapter), false)?,
                    &plain,
                    &[&x, &down, &up],
                    1e-4,
                );
            }
        }
        Ok(())
    });
}

/// Rows equal to the weights, or their negation, make every 16-bit lane as full as it can be.
#[test]
fn int8_sums_never_overflow() {
    on_each_set(|random| {
        for inputs in [2, 64, 128, 131, 1024] {
            let mut rows: Vec<Tensor> = [1, 2, 3, 8, 40]
                .iter()
                .map(|gap| Tensor::from_iter((0..inputs).map(|at| f32::from(at / 2 % gap == 0)), &Device::Cpu))
                .collect::<Result<_>>()?;
            rows.extend([
                random.tensor(&[inputs]),
                random.tensor(&[inputs]).sign()?,
                random.tensor(&[inputs]).abs()?.powf(30.0)?,
            ]);
            let rows = Tensor::stack(&rows, 0)?;
            let rows = Tensor::cat(&[&rows, &rows.neg()?], 0)?;
            let bias = Tensor::zeros(rows.dim(0)?, DType::F32, &Device::Cpu)?;
            let layer = Int8Linear::new(&Int8Rows::from_weights(&rows, None)?, &bias, &no_smoothing(inputs)?)?;
            let (fused, plain) = (layer.forward(&rows, None, false)?, rows.matmul(&rows.t()?)?);
            for row in 0..rows.dim(0)? {
                assert_close(&fused.get(row)?, &plain.get(row)?, 0.05);
            }
        }
        Ok(())
    });
}

#[test]
fn int8_rows_give_the_same_bits_alone_in_a_batch_and_on_every_set() {
    let seen = Mutex::new(None);
    on_each_set(|random| {
        // Small whole numbers have exact sums of squares, so every instruction set picks the same steps.
        let (x, weight) = ((random.tensor(&[61, 200]) * 50.0)?.round()?, (random.tensor(&[37, 200]) * 50.0)?.round()?);
        let layer =
            Int8Linear::new(&Int8Rows::from_weights(&weight, None)?, &random.tensor(&[37]), &no_smoothing(200)?)?;
        let together = layer.forward(&x, None, false)?;
        for row in 0..61 {
            assert_eq!(flat(&layer.forward(&x.narrow(0, row, 1)?, None, false)?), flat(&together.get(row)?));
        }
        assert_eq!(*seen.lock().unwrap().get_or_insert(flat(&together)), flat(&together));
        Ok(())
    });
}

#[test]
fn a_large_int8_layer_gives_the_same_bits_however_many_threads_share_it() {
    on_each_set(|random| {
        let (weight, x) = (Int8Rows::from_weights(&random.tensor(&[2003, 530]), None)?, random.tensor(&[7, 530]));
        let layer = Int8Linear::new(&weight, &random.tensor(&[2003]), &no_smoothing(530)?)?;
        let [one, two, five] = [1, 2, 5].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            flat(&pool.install(|| layer.forward(&x, None, true)).unwrap())
        });
        assert!(one == two && one == five);
        Ok(())
    });
}

#[test]
fn int8_table_returns_its_rows() {
    on_each_set(|random| {
        let table = random.tensor(&[53, 131]);
        let (rounded, rows) = (Int8Rows::from_table(&table)?, [52u32, 0, 7, 7]);
        assert_close(&rounded.gather(&rows)?, &table.index_select(&Tensor::new(&rows, &Device::Cpu)?, 0)?, 0.5 / 126.0);
        assert!(rounded.gather(&[53]).is_err());
        Ok(())
    });
}

#[test]
fn adamw_matches() {
    on_each_set(|random| {
        let weights = [random.var(&[37, 3])];
        let mut optimiser = AdamW::new(&weights);
        let mut plain = weights[0].detach().copy()?;
        let (mut first, mut second) = (plain.zeros_like()?, plain.zeros_like()?);
        for (step, size) in (1..).zip([1.0, 0.01, 3.0]) {
            let gradient = (random.tensor(&[37, 3]) * size)?;
            let settings = [AdamWSettings { learning_rate: 0.1, weight_decay: 0.5 }];
            optimiser.step(&weights, std::slice::from_ref(&gradient), &settings, 1.0)?;

            let norm = f64::from(gradient.sqr()?.sum_all()?.sqrt()?.to_scalar::<f32>()?);
            let gradient = (gradient / norm.max(1.0))?;
            first = ((first * 0.9)? + (&gradient * 0.1)?)?;
            second = ((second * 0.999)? + (gradient.sqr()? * 0.001)?)?;
            let deviation = ((&second / (1.0 - 0.999f64.powi(step)))?.sqrt()? + 1e-8)?;
            plain = ((plain * 0.95)? - ((&first * (0.1 / (1.0 - 0.9f64.powi(step))))? / deviation)?)?;
            assert_close(&weights[0], &plain, 1e-4);
        }
        Ok(())
    });
}

const LENGTHS: [&[usize]; 3] = [&[1], &[3, 7, 1, 7, 2], &[4, 4]];

/// Each text's rows.
fn texts(x: &Tensor, lengths: &[usize]) -> Vec<Tensor> {
    (0..lengths.len()).map(|text| x.narrow(0, lengths[..text].iter().sum(), lengths[text]).unwrap()).collect()
}

fn plain_sigmoid(x: &Tensor) -> Result<Tensor> {
    (x.neg()?.exp()? + 1.0)?.recip()
}

fn plain_lstm(gates: &Tensor, weights: &Tensor, order: impl Iterator<Item = usize>) -> Result<Tensor> {
    let zeros = Tensor::zeros((1, weights.dim(0)?), DType::F32, &Device::Cpu)?;
    let (mut states, mut state, mut cell) = (vec![zeros.clone(); gates.dim(0)?], zeros.clone(), zeros);
    for token in order {
        let gates = (gates.narrow(0, token, 1)? + state.matmul(weights)?)?.chunk(4, 1)?;
        cell = ((plain_sigmoid(&gates[1])? * cell)? + (plain_sigmoid(&gates[0])? * gates[2].tanh()?)?)?;
        state = (plain_sigmoid(&gates[3])? * cell.tanh()?)?;
        states[token] = state.clone();
    }
    Tensor::cat(&states, 0)
}

#[test]
fn bilstm_matches_each_text_run_alone() {
    on_each_set(|random| {
        for (lengths, hidden) in LENGTHS.into_iter().zip([1, 19, 8]) {
            let (gates, weights) =
                (random.var(&[lengths.iter().sum(), 8 * hidden]), random.var(&[2, hidden, 4 * hidden]));
            let both = |text: Tensor| {
                let (halves, tokens) = (text.chunk(2, 1)?, 0..text.dim(0)?);
                let forward = plain_lstm(&halves[0], &weights.get(0)?, tokens.clone())?;
                Tensor::cat(&[forward, plain_lstm(&halves[1], &weights.get(1)?, tokens.rev())?], 1)
            };
            let plain = Tensor::cat(&texts(&gates, lengths).into_iter().map(both).collect::<Result<Vec<_>>>()?, 0)?;
            assert_same_function(random, &bilstm(&gates, &weights, lengths)?, &plain, &[&gates, &weights], 1e-4);
        }
        Ok(())
    });
}

#[test]
fn attention_pool_matches() {
    on_each_set(|random| {
        for lengths in LENGTHS {
            let tokens = lengths.iter().sum();
            let (keys, query, states) = (random.var(&[tokens, 21]), random.var(&[21]), random.var(&[tokens, 35]));
            let odds = keys.tanh()?.matmul(&query.unsqueeze(1)?)?.exp()?;
            let weights = texts(&odds, lengths).into_iter().map(|odds| odds.broadcast_div(&odds.sum_all()?));
            let weights = Tensor::cat(&weights.collect::<Result<Vec<_>>>()?, 0)?;
            let sums = texts(&states.broadcast_mul(&weights)?, lengths).into_iter().map(|text| text.sum(0));
            let plain = Tensor::stack(&sums.collect::<Result<Vec<_>>>()?, 0)?;
            let (fused, found) = attention_pool(&keys, &query, &states, lengths)?;
            assert_same_function(random, &fused, &plain, &[&keys, &query, &states], 1e-4);
            assert_close(&Tensor::new(found, &Device::Cpu)?, &weights.squeeze(1)?, 1e-5);
        }
        Ok(())
    });
}

#[test]
fn dropout_drops_its_share_by_seed_and_passes_gradients_through_the_rest() {
    on_each_set(|random| {
        let x = random.var(&[200, 101]);
        let kept = |seed| dropout(&x, 0.6, seed)?.ne(0.0)?.to_dtype(DType::F32);
        let (first, second) = (kept(1)?, kept(2)?);
        assert!((first.mean_all()?.to_scalar::<f32>()? - 0.4).abs() < 0.015);
        assert!(((&first * second)?.mean_all()?.to_scalar::<f32>()? - 0.16).abs() < 0.015);
        assert_same_function(random, &dropout(&x, 0.6, 1)?, &((x.as_tensor() * first)? / 0.4)?, &[&x], 1e-6);
        Ok(())
    });
}

#[test]
fn activations_match_with_and_without_a_gate() {
    on_each_set(|random| {
        let x = Var::from_tensor(&(random.tensor(&[51, 38]) * 6.0)?)?;
        for (activation, plain) in [(Activation::SILU, x.silu()?), (Activation::TANH_GELU, x.gelu()?)] {
            let gated = (plain.narrow(1, 0, 19)? * x.narrow(1, 19, 19)?)?;
            assert_same_function(random, &activation.apply(&x, false)?, &plain, &[&x], 1e-4);
            assert_same_function(random, &activation.apply(&x, true)?, &gated, &[&x], 1e-4);
        }
        Ok(())
    });
}

#[test]
fn norm_with_no_residual_matches() {
    on_each_set(|random| {
        let (x, gains, affine) = (random.var(&[53, 37]), random.var(&[1, 37]), random.var(&[2, 37]));
        let plain = x.broadcast_div(&(x.sqr()?.mean_keepdim(1)? + 1e-5)?.sqrt()?)?.broadcast_mul(&gains)?;
        assert_same_function(random, &norm(&x, &gains, 1e-5)?, &plain, &[&x, &gains], 1e-4);
        let added = add_norm(&x, &x.zeros_like()?, &affine, 1e-5)?;
        assert_same_function(random, &norm(&x, &affine, 1e-5)?, &added, &[&x, &affine], 1e-6);
        Ok(())
    });
}

#[test]
fn cached_attention_matches_attention() {
    on_each_set(|random| {
        let (query, key_value) = (random.tensor(&[2, 36]), random.tensor(&[11, 72]));
        let span = |queries, keys| Span { queries, keys, hidden: std::iter::once(0..1).collect() };
        let plain = attention(&(&query * 3.0)?, &key_value, &vec![span(0..1, 0..2), span(1..2, 2..11)].into(), 4)?;
        let (all, bias) = (flat(&key_value), [[-1e9; 4].as_slice(), &[0.0; 32]].concat());
        let remembered = [&all[..144], &all[144..]].map(|key_value| Remembered { key_value, bias: &bias });
        assert_close(&cached_attention(&query, &remembered, 4)?, &plain, 1e-5);
        Ok(())
    });
}

#[test]
fn convolve_max_matches() {
    on_each_set(|random| {
        for lengths in LENGTHS {
            let (x, weight, bias) =
                (random.var(&[lengths.iter().sum(), 21]), random.var(&[6 * 9, 21]), random.var(&[3, 9]));
            let pooled = |text: Tensor| {
                let (tokens, padded) = (text.dim(0)?, text.pad_with_zeros(0, 0, 2)?);
                let width = |(width, first): (usize, usize)| {
                    let tap = |tap: usize| {
                        padded.narrow(0, tap, tokens)?.matmul(&weight.narrow(0, 9 * (first + tap), 9)?.t()?)
                    };
                    (1..=width).try_fold(tap(0)?, |sum, at| sum + tap(at)?)?.max(0)? + bias.get(width)?
                };
                Tensor::cat(&[0, 1, 3].into_iter().enumerate().map(width).collect::<Result<Vec<_>>>()?, 0)
            };
            let plain = Tensor::stack(&texts(&x, lengths).into_iter().map(pooled).collect::<Result<Vec<_>>>()?, 0)?;
            assert_same_function(
                random,
                &convolve_max(&x, &weight, &bias, lengths)?,
                &plain,
                &[&x, &weight, &bias],
                1e-5,
            );
        }
        Ok(())
    });
}

#[test]
fn rotary_matches() {
    on_each_set(|random| {
        let (x, positions) = (random.var(&[3, 8]), [5u32, 0, 17]);
        let angles = Tensor::new(positions.map(|at| vec![at as f32, at as f32 / 10.0]).to_vec(), &Device::Cpu)?;
        let (parts, cos, sin) = (x.chunk(4, 1)?, angles.cos()?, angles.sin()?);
        let turned = [((&parts[0] * &cos)? - (&parts[1] * &sin)?)?, ((&parts[1] * &cos)? + (&parts[0] * &sin)?)?];
        let plain = Tensor::cat(&[&turned, &parts[2..]].concat(), 1)?;
        assert_same_function(random, &Rotary::new(&positions, 4, 100.0).apply(&x, 4)?, &plain, &[&x], 1e-5);
        Ok(())
    });
}

#[test]
fn log_likelihood_matches() {
    on_each_set(|random| {
        let (scores, picks) = (Var::from_tensor(&(random.tensor(&[4, 77]) * 20.0)?)?, [(2, 76), (0, 0), (2, 5)]);
        let all = scores.broadcast_sub(&scores.exp()?.sum_keepdim(1)?.log()?)?;
        let plain = Tensor::stack(&picks.map(|(row, column)| all.get(row).unwrap().get(column as usize).unwrap()), 0)?;
        assert_same_function(random, &log_likelihood(&scores, &picks)?, &plain, &[&scores], 1e-5);
        Ok(())
    });
}

#[test]
fn negative_sampling_steps_along_the_gradient() {
    on_each_set(|random| {
        let (inputs, outputs) = (random.var(&[2, 21]), random.var(&[3, 21]));
        let scores =
            (outputs.matmul(&inputs.mean_keepdim(0)?.t()?)? * Tensor::new(&[[1f32], [-1.0], [-1.0]], &Device::Cpu)?)?;
        let gradients = plain_sigmoid(&scores)?.log()?.sum_all()?.backward()?;
        let [mut first, mut second] = [&inputs, &outputs].map(|table| flat(table));
        let (example, tables) = (Example { word: 0, context: 0..2, place: 1 }, [&mut first, &mut second]);
        let tables = tables.map(|table| SharedRows::new(table, 21));
        // A noise word that is the example's own is passed over.
        NegativeSampling::new(&tables[0], &tables[1]).learn(&[&[0, 1], &[1]], &[example], &[1, 0, 2], 0.1);
        drop(tables);
        // As in word2vec, every input takes the whole of the mean's gradient.
        for (found, table, rate) in [(first, &inputs, 0.2), (second, &outputs, 0.1)] {
            let expected = (table.as_tensor() + gradients.get(table).unwrap() * rate)?;
            assert_close(&Tensor::from_vec(found, table.shape(), &Device::Cpu)?, &expected, 1e-5);
        }
        Ok(())
    });
}
