//! Reads a checkpoint's tensors one at a time, so that the file is never in memory beside them.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::pickle::PthTensors;
use candle_core::{DType, Device, Tensor};
use safetensors::tensor::Metadata;

use crate::{Error, Result};

pub(crate) enum Tensors {
    Safetensors {
        path: PathBuf,
        metadata: Metadata,
        start: u64,
    },
    /// Parsed as data: no code in the pickle is run.
    Pytorch(PthTensors),
}

impl Tensors {
    pub fn open(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension == "bin") {
            return Ok(Self::Pytorch(PthTensors::new(path, None).map_err(Error::in_file("pytorch_model.bin"))?));
        }
        let mut file = File::open(path).map_err(Error::io("read", path))?;
        let mut header = || -> std::io::Result<Self> {
            let mut length = [0; 8];
            file.read_exact(&mut length)?;
            let length = u64::from_le_bytes(length);
            let metadata: Metadata = serde_json::from_reader(std::io::BufReader::new((&file).take(length)))?;
            let start = length.saturating_add(8);
            if file.metadata()?.len().checked_sub(start) != Some(metadata.data_len() as u64) {
                return Err(std::io::Error::other("its size is not the one its header gives"));
            }
            Ok(Self::Safetensors { path: path.to_owned(), metadata, start })
        };
        header().map_err(Error::in_file("model.safetensors"))
    }

    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Safetensors { metadata, .. } => metadata.info(name).is_some(),
            Self::Pytorch(tensors) => tensors.tensor_infos().contains_key(name),
        }
    }

    /// As contiguous `f32`.
    pub fn get(&self, name: &str) -> Result<Tensor> {
        let missing = || Error::compute(format!("it has no tensor {name}"));
        let tensor = match self {
            Self::Pytorch(tensors) => tensors.get(name)?.ok_or_else(missing)?,
            Self::Safetensors { path, metadata, start } => {
                let info = metadata.info(name).ok_or_else(missing)?;
                let (offset, length) = (info.data_offsets.0, info.data_offsets.1 - info.data_offsets.0);
                let mut floats = vec![0f32; length.div_ceil(4)];
                let bytes = &mut bytemuck::cast_slice_mut(&mut floats)[..length];
                let read = File::open(path).and_then(|mut file| {
                    file.seek(SeekFrom::Start(start + offset as u64))?;
                    file.read_exact(bytes)
                });
                read.map_err(Error::io("read", path))?;
                match DType::try_from(info.dtype)? {
                    DType::F32 => Tensor::from_vec(floats, &info.shape[..], &Device::Cpu)?,
                    other => Tensor::from_raw_buffer(bytes, other, &info.shape, &Device::Cpu)?,
                }
            }
        };
        Ok(tensor.to_dtype(DType::F32)?.contiguous()?)
    }
}
