//! The folder that a reproduction writes to, and resumes from.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub(crate) struct Results<'a>(pub &'a Path);

impl Results<'_> {
    /// The path of `name`, in a folder that exists.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.join(name);
        let folder = path.parent().unwrap_or(self.0);
        fs::create_dir_all(folder).map_err(Error::write(folder))?;
        Ok(path)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name)?;
        fs::write(&path, content).map_err(Error::write(&path))
    }

    /// A stage's result: the one that is kept for the same `inputs`, or else what `run` gives.
    ///
    /// `run` is given a file for its checkpoints. A kept result that a kill cut short does not parse, and is made again.
    pub fn stage<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &impl Debug,
        run: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        let name = format!("stages/{:.24x}", Sha256::digest(format!("{} {inputs:?}", env!("CARGO_PKG_VERSION"))));
        let (kept, checkpoint) = (format!("{name}.json"), self.path(&format!("{name}.checkpoint"))?);
        if let Some(result) = fs::read(self.path(&kept)?).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(result);
        }
        let result = run(&checkpoint)?;
        self.write(&kept, serde_json::to_vec(&result).expect("a result is plain data"))?;
        let _ = fs::remove_file(checkpoint);
        Ok(result)
    }

    /// The path of a stage's file or folder, which `make` writes unless it has done so for the same `inputs`.
    pub fn made(
        &self,
        inputs: &impl Debug,
        extension: &str,
        make: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<String> {
        let name: String = self.stage(inputs, |checkpoint| {
            let path = checkpoint.with_extension(extension);
            make(&path, checkpoint).map(|()| path.file_name().unwrap_or_default().display().to_string())
        })?;
        Ok(self.path(&format!("stages/{name}"))?.display().to_string())
    }
}

pub(crate) fn read(path: &str) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::Data(format!("cannot read {path}: {error}")))
}
