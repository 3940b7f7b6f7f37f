//! The folder that a reproduction writes to, and resumes from.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use connote::train::fingerprint;
use serde::Serialize;
use serde::de::DeserializeOwned;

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

    /// Copies a stage's folder to `name`, so that what has that name is always the latest run's.
    pub fn publish(&self, stage: &str, name: &str) -> Result<()> {
        let (from, to) = (self.0.join("stages").join(stage), self.0.join(name));
        let copy = |file: std::io::Result<fs::DirEntry>| {
            file.and_then(|file| fs::copy(file.path(), to.join(file.file_name()))).map(drop)
        };
        fs::create_dir_all(&to).and_then(|()| fs::read_dir(from)?.try_for_each(copy)).map_err(Error::write(&to))
    }

    /// A stage's result: the one that is kept for the same `inputs`, or else what `run` gives.
    ///
    /// `run` is given a file for its checkpoints. A kept result that a kill cut short does not parse, and is made again.
    pub fn stage<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &impl Debug,
        run: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        self.stage_if(inputs, |_| true, run)
    }

    fn stage_if<T: Serialize + DeserializeOwned>(
        &self,
        inputs: &impl Debug,
        is_whole: impl Fn(&T) -> bool,
        run: impl FnOnce(&Path) -> Result<T>,
    ) -> Result<T> {
        let name = format!("stages/{:.24}", fingerprint(inputs));
        let (kept, checkpoint) = (format!("{name}.json"), self.path(&format!("{name}.checkpoint"))?);
        if let Some(result) =
            fs::read(self.path(&kept)?).ok().and_then(|json| serde_json::from_slice(&json).ok()).filter(is_whole)
        {
            return Ok(result);
        }
        let result = run(&checkpoint)?;
        self.write(&kept, serde_json::to_vec(&result).expect("a result is plain data"))?;
        let _ = fs::remove_file(checkpoint);
        Ok(result)
    }

    /// The path of a stage's file or folder, which `make` writes unless it is there for the same `inputs`.
    ///
    /// One that is made again has a new name, so the stages that were made from it are too.
    pub fn made(
        &self,
        inputs: &impl Debug,
        extension: &str,
        make: impl FnOnce(&Path, &Path) -> Result<()>,
    ) -> Result<String> {
        let path = |name: &String| self.0.join("stages").join(name);
        let name = self.stage_if(
            inputs,
            |name| path(name).exists(),
            |checkpoint| {
                let name = format!("{:.24}.{extension}", fingerprint(&(checkpoint, SystemTime::now())));
                make(&path(&name), checkpoint).map(|()| name)
            },
        )?;
        Ok(path(&name).display().to_string())
    }
}

pub(crate) fn read(path: &str) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::Data(format!("cannot read {path}: {error}")))
}
