//! Runs work on connote's threads, while the caller waits without the GIL and answers Ctrl-C.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::raised;

const SIGNALS_EVERY: Duration = Duration::from_millis(50);

/// Set when the caller has stopped waiting.
pub type Stop = Arc<AtomicBool>;

/// By process and size. A fork has its parent's pools without their threads, so it makes its own. The lock is taken
/// only with the GIL, so no fork finds it held.
static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());

/// For work of a second or so. With 0 threads there is one for each core.
pub fn shared(_: Python, threads: usize) -> PyResult<Arc<ThreadPool>> {
    let (mut pools, key) = (POOLS.lock().expect("no holder panics"), (std::process::id(), threads));
    let pool = pools.get(&key).cloned().map_or_else(|| own(threads).map(Arc::new), Ok)?;
    Ok(pools.entry(key).or_insert(pool).clone())
}

/// For long work, which a shared pool's thread could take up in the middle of someone's short call.
pub fn own(threads: usize) -> PyResult<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(connote::STACK_BYTES).build();
    pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

pub fn run<T: Send + 'static>(
    py: Python,
    pool: &ThreadPool,
    work: impl FnOnce(Stop) -> connote::Result<T> + Send + 'static,
) -> PyResult<T> {
    run_beside(py, pool, work, || Ok(()))
}

/// The same, and the caller does `meanwhile` before it waits.
pub fn run_beside<T: Send + 'static>(
    py: Python,
    pool: &ThreadPool,
    work: impl FnOnce(Stop) -> connote::Result<T> + Send + 'static,
    meanwhile: impl FnOnce() -> PyResult<()>,
) -> PyResult<T> {
    let (stop, (sender, receiver)) = (Stop::default(), mpsc::channel());
    let told = stop.clone();
    pool.spawn(move || drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(told))))));
    meanwhile().inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
    py.detach(move || {
        loop {
            if let Ok(result) = receiver.recv_timeout(SIGNALS_EVERY) {
                return result.unwrap_or_else(|panic| resume_unwind(panic)).map_err(raised);
            }
            Python::try_attach(|py| py.check_signals())
                .transpose()
                .inspect_err(|_| stop.store(true, Ordering::Relaxed))?;
        }
    })
}
