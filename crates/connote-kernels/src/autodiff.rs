//! The bridge between kernels on slices and candle's tensors and autodiff.

use std::ops::{Deref, Range};
use std::sync::Mutex;

use candle_core::{CpuStorage, CustomOp3, DType, Device, Layout, Result, Shape, Storage, Tensor, bail};

/// A tensor's numbers, borrowed in place.
pub(crate) struct Values<G> {
    storage: G,
    range: Range<usize>,
}

impl<G: Deref<Target = Storage>> Deref for Values<G> {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match &*self.storage {
            Storage::Cpu(CpuStorage::F32(all)) => &all[self.range.clone()],
            _ => unreachable!("`values` checked the device and type"),
        }
    }
}

pub(crate) fn values(tensor: &Tensor) -> Result<impl Deref<Target = [f32]>> {
    let (storage, layout) = tensor.storage_and_layout();
    match layout.contiguous_offsets() {
        Some((start, end)) if tensor.device().is_cpu() && tensor.dtype() == DType::F32 => {
            Ok(Values { storage, range: start..end })
        }
        _ => bail!("a fused kernel needs a contiguous f32 tensor on the CPU"),
    }
}

pub(crate) fn tensor(data: Vec<f32>, shape: impl Into<Shape>) -> Result<Tensor> {
    Tensor::from_vec(data, shape.into(), &Device::Cpu)
}

pub(crate) fn expect_shape(tensor: &Tensor, shape: &[usize]) -> Result<()> {
    if tensor.dims() != shape {
        bail!("expected a tensor of shape {shape:?}, found {:?}", tensor.dims());
    }
    Ok(())
}

/// The gradient of each input, or `None` for one that needs none.
pub(crate) type Gradients = [Option<Vec<f32>>; 3];

/// Turns a kernel's `result` into a tensor, on the autodiff graph if any input is.
///
/// `backward` gets the inputs and the result's gradient. An operation with fewer than three inputs repeats one.
pub(crate) fn record(
    result: Vec<f32>,
    shape: impl Into<Shape>,
    inputs: [&Tensor; 3],
    backward: impl Fn([&Tensor; 3], &[f32]) -> Result<Gradients> + Send + Sync + 'static,
) -> Result<Tensor> {
    if !inputs.iter().any(|input| input.track_op()) {
        return tensor(result, shape);
    }
    inputs[0].apply_op3(inputs[1], inputs[2], Recorded { result: Mutex::new(result), shape: shape.into(), backward })
}

struct Recorded<F> {
    result: Mutex<Vec<f32>>,
    shape: Shape,
    backward: F,
}

impl<F: Fn([&Tensor; 3], &[f32]) -> Result<Gradients>> CustomOp3 for Recorded<F> {
    fn name(&self) -> &'static str {
        "fused"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let result = std::mem::take(&mut *self.result.lock().expect("locked only here"));
        Ok((CpuStorage::F32(result), self.shape.clone()))
    }

    fn bwd(
        &self,
        a: &Tensor,
        b: &Tensor,
        c: &Tensor,
        _: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let [da, db, dc] = (self.backward)([a, b, c], &values(&gradient.contiguous()?)?)?;
        let shaped = |data: Option<Vec<f32>>, like: &Tensor| data.map(|data| tensor(data, like.shape())).transpose();
        Ok((shaped(da, a)?, shaped(db, b)?, shaped(dc, c)?))
    }
}
