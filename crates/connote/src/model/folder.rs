//! Reads and writes a saved model's folder.

use std::fs;
use std::io::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::manifest::{FORMAT, MANIFEST};
use super::{Manifest, ModelFiles};
use crate::encoder::Weights;
use crate::{Error, Result};

const WEIGHTS: &str = "weights.safetensors";
const TOKENIZER: &str = "tokenizer.json";
const STAGING: &str = ".connote-";

/// Whether a model may be saved as `folder`: it is new or empty, or with `overwrite` holds a model and nothing else.
pub fn check_destination(folder: &Path, overwrite: bool) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let exists = |fix| Err(Error::Exists { path: folder.to_owned(), fix });
    let Ok(entries) = fs::read_dir(folder) else { return exists("It is not a folder, so choose another name") };
    let mut names: Vec<_> =
        entries.map(|entry| Ok(entry?.file_name())).collect::<Result<_, _>>().map_err(Error::io("read", folder))?;
    names.retain(|name| !name.to_string_lossy().starts_with(STAGING));
    let is_model = folder.join(MANIFEST).is_file();
    if names.iter().any(|name| !is_model || ![MANIFEST, WEIGHTS, TOKENIZER].iter().any(|file| name == file)) {
        exists("It holds files that are not a model's, so choose another folder")
    } else if !names.is_empty() && !overwrite {
        exists("Choose another folder, or pass --overwrite to replace the model in it")
    } else {
        Ok(())
    }
}

impl ModelFiles {
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let read = |file: &str| fs::read(folder.join(file)).map_err(Error::in_file(file));
        let manifest = Manifest::parse(&read(MANIFEST)?, &folder.display().to_string())?;
        let checked = |file: &str| {
            let bytes = read(file)?;
            if manifest.sha256.get(file) != Some(&sha256(&bytes)) {
                return Err(Error::compute(format!("{file} has changed or been cut short since it was saved")));
            }
            Ok(bytes)
        };
        let (weights, tokenizer) = (Weights::from_safetensors(&checked(WEIGHTS)?)?, checked(TOKENIZER)?.into());
        Ok(Self { manifest, weights, tokenizer })
    }

    /// A failure to write leaves `folder` as it was.
    pub fn save(&self, folder: &Path, overwrite: bool) -> Result<()> {
        check_destination(folder, overwrite)?;
        let weights = self.weights.to_safetensors()?;
        let hashes =
            [(WEIGHTS, &weights[..]), (TOKENIZER, &self.tokenizer)].map(|(file, bytes)| (file.into(), sha256(bytes)));
        let manifest = Manifest { format: FORMAT, sha256: hashes.into(), ..self.manifest.clone() };
        let manifest = serde_json::to_string_pretty(&manifest).map_err(Error::compute)? + "\n";
        let files = [(WEIGHTS, &weights[..]), (TOKENIZER, &self.tokenizer), (MANIFEST, manifest.as_bytes())];
        write_together(folder, &files).map_err(Error::io("write", folder))
    }
}

/// Nothing is moved into place until every file is whole on the disk.
fn write_together(folder: &Path, files: &[(&str, &[u8])]) -> std::io::Result<()> {
    let folder = std::path::absolute(folder)?;
    // A folder that exists is kept, since it may be a mount point or someone's working directory.
    let existed = folder.exists();
    let parent = if existed { &folder } else { folder.parent().unwrap_or(&folder) };
    fs::create_dir_all(parent)?;
    let staging = tempfile::Builder::new().prefix(STAGING).tempdir_in(parent)?;
    let new = staging.path().join("new");
    fs::create_dir(&new)?;
    for (name, bytes) in files {
        let mut file = fs::File::create(new.join(name))?;
        file.write_all(bytes)?;
        file.sync_all()?;
    }
    if !existed {
        return fs::rename(&new, &folder);
    }
    files.iter().try_for_each(|(name, _)| fs::rename(new.join(name), folder.join(name)))
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
