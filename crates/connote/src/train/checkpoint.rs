//! The state of a training run, and the file that lets it resume.
//!
//! The file is a line of JSON, the [`Position`], followed by safetensors.

use std::fmt::Debug;
use std::io::Write;
use std::path::Path;

use candle_core::{Device, Tensor, Var};
use connote_kernels::AdamW;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::encoder::Weights;
use crate::{Error, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub run: String,
    pub steps: usize,
    pub best_score: Option<f64>,
    /// Epochs since the best one.
    pub stale_epochs: usize,
}

pub(super) struct State {
    pub position: Position,
    pub optimiser: AdamW,
    /// The variables at the best epoch so far, or empty.
    pub best: Vec<Tensor>,
}

/// A hash of everything that decides a run's result.
pub fn fingerprint(inputs: &impl Debug) -> String {
    let mut hasher = Sha256::new();
    write!(hasher, "{} {inputs:?}", env!("CARGO_PKG_VERSION")).expect("hashing cannot fail");
    format!("{:x}", hasher.finalize())
}

impl State {
    pub fn end_epoch(&mut self, dev_score: Option<f64>, variables: &[Var]) -> Result<()> {
        let Some(score) = dev_score else { return Ok(()) };
        let best = self.position.best_score.unwrap_or(f64::MIN);
        self.position.stale_epochs = if score > best { 0 } else { self.position.stale_epochs + 1 };
        if score >= best {
            self.position.best_score = Some(score);
            self.best = variables.iter().map(|variable| variable.detach().copy()).collect::<Result<_, _>>()?;
        }
        Ok(())
    }

    pub fn save(&self, path: &Path, variables: &[Var]) -> Result<()> {
        let mut tensors = Weights::default();
        for (index, (variable, moments)) in variables.iter().zip(&self.optimiser.moments).enumerate() {
            tensors.insert(format!("{index}.value"), variable.detach());
            tensors.insert(format!("{index}.first"), Tensor::new(&moments.first[..], &Device::Cpu)?);
            tensors.insert(format!("{index}.second"), Tensor::new(&moments.second[..], &Device::Cpu)?);
            if let Some(best) = self.best.get(index) {
                tensors.insert(format!("{index}.best"), best.clone());
            }
        }
        let (position, bytes) =
            (Position { steps: self.optimiser.steps, ..self.position.clone() }, tensors.to_safetensors()?);
        let write = || {
            let partial = path.with_added_extension("partial");
            let mut file = std::fs::File::create(&partial)?;
            writeln!(file, "{}", serde_json::to_string(&position)?)?;
            file.write_all(&bytes)
                .and_then(|()| file.sync_all())
                .inspect_err(|_| drop(std::fs::remove_file(&partial)))?;
            std::fs::rename(partial, path)
        };
        write().map_err(Error::io("write", path))
    }

    /// Returns false, and changes nothing, if the file is from another run.
    pub fn restore(&mut self, path: &Path, variables: &[Var]) -> Result<bool> {
        let bytes = std::fs::read(path).map_err(Error::io("read", path))?;
        let damaged =
            || Error::Exists { path: path.to_owned(), fix: "It is not a whole checkpoint: delete it to start afresh" };
        let (line, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').ok_or_else(damaged)? + 1);
        let position: Position = serde_json::from_slice(line).map_err(|_| damaged())?;
        if position.run != self.position.run {
            return Ok(false);
        }
        let tensors = Weights::from_safetensors(rest).map_err(|_| damaged())?;
        for (index, (variable, moments)) in variables.iter().zip(&mut self.optimiser.moments).enumerate() {
            variable.set(&tensors.float(&format!("{index}.value"))?)?;
            moments.first = tensors.float(&format!("{index}.first"))?.to_vec1()?;
            moments.second = tensors.float(&format!("{index}.second"))?.to_vec1()?;
            self.best.extend(tensors.float(&format!("{index}.best")));
        }
        self.optimiser.steps = position.steps;
        self.position = position;
        Ok(true)
    }
}
