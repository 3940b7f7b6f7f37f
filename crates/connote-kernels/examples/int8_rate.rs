//! Prints one core's int8 peak and the rate of the linear kernel on encoders' shapes, in operations a second, as JSON.
//!
//! `cargo run --release --example int8_rate [INSTRUCTION_SET]`

use std::time::Instant;

use candle_core::{DType, Device, Result, Tensor};
use connote_kernels::{InstructionSet, Int8Linear, Int8Rows, peak_ops_per_second};

const ROWS: usize = 240;

fn main() -> Result<()> {
    if let Some(name) = std::env::args().nth(1) {
        InstructionSet::select(&name).expect("an instruction set that this CPU has");
    }
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("no pool yet");
    let peak = (0..5).filter_map(|_| peak_ops_per_second()).reduce(f64::max);
    print!(
        r#"{{"set": "{}", "peak": {}"#,
        InstructionSet::current().name(),
        peak.map_or("null".into(), |p| format!("{p:.0}"))
    );
    for (inputs, outputs) in
        [(384, 384), (384, 1536), (1536, 384), (768, 3072), (3072, 768), (1024, 4096), (4096, 1024)]
    {
        let random = |shape| Tensor::randn(0f32, 1.0, shape, &Device::Cpu);
        let weight = Int8Rows::from_weights(&random((outputs, inputs))?, None)?;
        let layer =
            Int8Linear::new(&weight, &Tensor::zeros(outputs, DType::F32, &Device::Cpu)?, &random((2, inputs))?)?;
        let x = random((ROWS, inputs))?;
        let (start, mut calls) = (Instant::now(), 0);
        while start.elapsed().as_secs_f64() < 0.3 {
            layer.forward(&x, None, false)?;
            calls += 1;
        }
        print!(
            r#", "{inputs}x{outputs}": {:.0}"#,
            (2 * calls * ROWS * inputs * outputs) as f64 / start.elapsed().as_secs_f64()
        );
    }
    println!("}}");
    Ok(())
}
