//! Prints the median milliseconds that `fast` takes on one text, called from Rust on two threads as the command does.
//!
//!     cargo run --release --example latency -- TEXT CALLS

use std::time::Instant;

use anyhow::{Context, Result};
// For its allocator.
use connote_cli as _;

fn main() -> Result<()> {
    let argument = |at| std::env::args().nth(at).context("expected TEXT CALLS");
    let (text, calls) = (argument(1)?, argument(2)?.parse()?);
    rayon::ThreadPoolBuilder::new().num_threads(2).use_current_thread().build_global()?;
    let (model, mut times) = (connote::Model::load("fast")?, Vec::new());
    for _ in 0..calls {
        let start = Instant::now();
        model.predict(&[&text])?;
        times.push(start.elapsed());
    }
    println!("{}", times.select_nth_unstable(calls / 2).1.as_secs_f64() * 1000.0);
    Ok(())
}
