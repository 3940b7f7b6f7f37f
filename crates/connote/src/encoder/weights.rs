//! A model's tensors by name, and their safetensors form.
//!
//! Importing, quantising, adapting and saving all work on this flat map. The encoder and heads are built from it last.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use candle_core::{DType, Device, Tensor};
use connote_kernels::{Adapter, Int8Rows};
use rayon::prelude::*;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};

use crate::{Error, Result};

/// An int8 tensor `NAME` is stored with its rows' steps as `NAME.steps`.
const STEPS: &str = ".steps";

#[derive(Clone)]
pub(crate) enum Weight {
    Float(Tensor),
    Int8(Arc<Int8Rows>),
}

impl Weight {
    pub fn rows(&self, rows: &[u32]) -> Result<Tensor> {
        Ok(match self {
            Self::Float(table) => select(table, rows)?,
            Self::Int8(table) => table.gather(rows)?,
        })
    }
}

pub(crate) fn select(x: &Tensor, rows: &[u32]) -> Result<Tensor> {
    // A GPU would find this out too, and then fail every later call.
    let count = x.dim(0)?;
    if let Some(row) = rows.iter().find(|&&row| row as usize >= count) {
        return Err(Error::compute(format!("the table has no row {row}")));
    }
    Ok(x.index_select(&Tensor::new(rows, x.device())?, 0)?)
}

impl From<Tensor> for Weight {
    fn from(tensor: Tensor) -> Self {
        Self::Float(tensor)
    }
}

impl From<Int8Rows> for Weight {
    fn from(rows: Int8Rows) -> Self {
        Self::Int8(Arc::new(rows))
    }
}

#[derive(Clone, Default)]
pub(crate) struct Weights(pub BTreeMap<String, Weight>);

impl Weights {
    pub fn insert(&mut self, name: impl Into<String>, weight: impl Into<Weight>) {
        self.0.insert(name.into(), weight.into());
    }

    pub fn get(&self, name: &str) -> Result<&Weight> {
        self.0.get(name).ok_or_else(|| Error::compute(format!("it has no tensor {name}")))
    }

    pub fn float(&self, name: &str) -> Result<Tensor> {
        match self.get(name)? {
            Weight::Float(tensor) => Ok(tensor.clone()),
            Weight::Int8(_) => Err(Error::compute(format!("the tensor {name} should not be int8"))),
        }
    }

    pub fn are_being_trained(&self) -> bool {
        self.0.values().any(|weight| matches!(weight, Weight::Float(tensor) if tensor.is_variable()))
    }

    /// The adapter on a linear layer, if it has one.
    pub fn adapter(&self, layer: &str) -> Result<Option<Adapter>> {
        let Ok(down) = self.float(&format!("{layer}.adapter_down")) else { return Ok(None) };
        let up = self.float(&format!("{layer}.adapter_up"))?;
        Ok(Some(Adapter { down, up, scale: self.float("adapter_scale")?.to_scalar()? }))
    }

    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes, Bytes::copy_from_slice)
    }

    /// The same, with the int8 tensors left where they are. Any one of them keeps all of `bytes` alive.
    pub fn in_place(bytes: &Bytes) -> Result<Self> {
        Self::parse(bytes, |part| bytes.slice_ref(part))
    }

    fn parse(bytes: &[u8], hold: impl Fn(&[u8]) -> Bytes + Sync) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes).map_err(Error::compute)?;
        let read = |(name, view): (String, TensorView)| {
            let weight: Weight = match view.dtype() {
                Dtype::I8 => {
                    let steps = file.tensor(&format!("{name}{STEPS}")).map_err(Error::compute)?;
                    Int8Rows::new(hold(view.data()), bytemuck::pod_collect_to_vec(steps.data()))?.into()
                }
                Dtype::F32 => Tensor::from_raw_buffer(view.data(), DType::F32, view.shape(), &Device::Cpu)?.into(),
                _ => return Err(Error::compute(format!("the tensor {name} is neither f32 nor int8"))),
            };
            Ok((name, weight))
        };
        let tensors = file.tensors().into_par_iter().filter(|(name, _)| !name.ends_with(STEPS));
        tensors.map(read).collect::<Result<_>>().map(Self)
    }

    pub fn to_safetensors(&self) -> Result<Vec<u8>> {
        let mut entries: Vec<(_, _, _, Cow<[u8]>)> = Vec::new();
        for (name, weight) in &self.0 {
            match weight {
                Weight::Float(tensor) => {
                    let bytes = bytemuck::cast_slice(&tensor.flatten_all()?.to_vec1::<f32>()?).to_vec();
                    entries.push((name.clone(), Dtype::F32, tensor.dims().to_vec(), bytes.into()));
                }
                Weight::Int8(table) => {
                    let (rows, columns) = table.dims();
                    entries.push((
                        name.clone(),
                        Dtype::I8,
                        vec![rows, columns],
                        bytemuck::cast_slice(table.values()).into(),
                    ));
                    entries.push((
                        format!("{name}{STEPS}"),
                        Dtype::F32,
                        vec![rows],
                        bytemuck::cast_slice(table.steps()).into(),
                    ));
                }
            }
        }
        let views = entries
            .iter()
            .map(|(name, dtype, shape, bytes)| Ok((name, TensorView::new(*dtype, shape.clone(), bytes)?)));
        views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, None))
            .map_err(Error::compute)
    }
}
