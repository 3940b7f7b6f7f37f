//! Where a transformer's layers run. Text, heads, losses and the optimiser stay on the CPU.

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use candle_core::{DType, Tensor};

use crate::{Error, Result};

/// The CPU, which is the default, or a GPU. It is parsed from `cpu`, `cuda`, `cuda:N` or `metal`.
#[derive(Clone, Debug, Default)]
pub struct Device(Option<Arc<Gpu>>);

#[derive(Debug)]
struct Gpu {
    name: String,
    device: candle_core::Device,
    half: DType,
    turn: Mutex<()>,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (kind, number) = name.split_once(':').map_or((name, Ok(0)), |(kind, number)| (kind, number.parse::<u16>()));
        let absent = |reason: String| Error::Device(format!("cannot use {name}: {reason}"));
        let (is_built, device, half) = match (&*kind.to_lowercase(), number.map(usize::from)) {
            ("cpu", Ok(0)) => return Ok(Self::default()),
            // One stream for all threads, so that what one of them wrote is there when another reads it.
            ("cuda", Ok(number)) => {
                (cfg!(feature = "cuda"), candle_core::Device::new_cuda_with_stream(number), DType::BF16)
            }
            ("metal", Ok(0)) => (cfg!(feature = "metal"), candle_core::Device::new_metal(0), DType::BF16),
            // The GPU's code, for tests that have no GPU. candle has no bf16 product on a CPU.
            ("cpu-f16", Ok(0)) => (true, Ok(candle_core::Device::Cpu), DType::F16),
            _ => return Err(Error::Device(format!("there is no device {name:?}. Choose cpu, cuda, cuda:N or metal"))),
        };
        if !is_built {
            return Err(absent(format!("this connote was built without it. Install it with --features {kind}")));
        }
        let device = device.map_err(|cause| absent(format!("no such GPU was found ({})", Error::compute(cause))))?;
        Ok(Self(Some(Arc::new(Gpu { name: kind.to_lowercase(), device, half, turn: Mutex::default() }))))
    }
}

impl Device {
    /// Which kind of GPU, if it is one.
    pub fn gpu(&self) -> Option<&str> {
        self.0.as_ref().map(|gpu| &*gpu.name)
    }

    pub(crate) fn is_gpu(&self) -> bool {
        self.0.is_some()
    }

    /// Rows in a prediction batch. On a CPU, larger batches fall out of the cache, and smaller ones reload the weights
    /// too often. Weights that are being trained keep every layer's states, which a GPU must have room for.
    pub(crate) fn batch_tokens(&self, is_training: bool) -> usize {
        match (self.is_gpu(), is_training) {
            (false, _) => 288,
            (true, false) => 8192,
            (true, true) => 1536,
        }
    }

    /// How many passes a training batch of `tokens` is cut into, where one on a CPU takes about `cpu_tokens`. A CPU runs
    /// them two at a time, since candle's autodiff is serial.
    pub(crate) fn passes(&self, tokens: usize, cpu_tokens: usize) -> usize {
        match self.is_gpu() {
            true => tokens.div_ceil(self.batch_tokens(true)).max(1),
            false => tokens.div_ceil(cpu_tokens).max(1).next_multiple_of(2),
        }
    }

    /// On a GPU, in half precision.
    pub(crate) fn put(&self, x: &Tensor) -> Result<Tensor> {
        self.put_as(x, self.0.as_ref().map_or(DType::F32, |gpu| gpu.half))
    }

    pub(crate) fn put_as(&self, x: &Tensor, precision: DType) -> Result<Tensor> {
        let Some(gpu) = &self.0 else { return Ok(x.clone()) };
        x.to_device(&gpu.device).and_then(|x| x.to_dtype(precision)).map_err(|cause| failed(cause.into()))
    }

    /// Gives the result of `pass` on the CPU. A GPU takes one forward pass at a time, however many threads there are.
    pub(crate) fn run(&self, pass: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
        let gpu = self.0.as_ref().filter(|gpu| !gpu.device.is_cpu());
        let _turn = gpu.map(|gpu| gpu.turn.lock().unwrap_or_else(PoisonError::into_inner));
        let found = pass().and_then(|found| Ok(found.to_dtype(DType::F32)?.to_device(&candle_core::Device::Cpu)?));
        found.map_err(|error| if gpu.is_some() { failed(error) } else { error })
    }
}

fn failed(cause: Error) -> Error {
    Error::Device(format!("the GPU failed: {cause}"))
}
