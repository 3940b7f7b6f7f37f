//! Keeps what is slow to make from a hub model, such as its weights in int8, beside that model in the cache.
//!
//! A model has one file for each purpose, so they cannot pile up. It is a line of JSON, which starts with a hash of all that
//! the weights were made from, and then safetensors.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use connote_kernels::{InstructionSet, Int8Rows};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Base, hub};
use crate::Result;
use crate::encoder::{SCHEME, WORDS, Weight, Weights};
use crate::train::fingerprint;

/// What `make` gives, which must follow from `base` and `inputs` alone.
///
/// It is made afresh for a model in a folder of the user's, and wherever the cache cannot be read or written.
pub(crate) fn prepared<T: Serialize + DeserializeOwned>(
    base: &Base,
    purpose: &str,
    inputs: &impl Debug,
    make: impl FnOnce() -> Result<(T, Weights)>,
) -> Result<(T, Weights)> {
    let Some((folder, key)) = place(base, inputs) else { return make() };
    let path = folder.join(purpose);
    if let Some(found) = read(&path, &key) {
        return Ok(found);
    }
    let (about, weights) = make()?;
    // What killed runs left half written.
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    entries
        .filter(|it| it.file_name().as_encoded_bytes().starts_with(b"."))
        .for_each(|it| drop(fs::remove_file(it.path())));
    let _ = hub::write_whole(&path, |file| {
        writeln!(file, "{}", serde_json::to_string(&(key, &about))?)?;
        file.write_all(&weights.to_safetensors().map_err(io::Error::other)?)
    });
    Ok((about, weights))
}

fn place(base: &Base, inputs: &impl Debug) -> Option<(PathBuf, String)> {
    let (commit, repository) = (base.commit.as_ref()?, hub::repository(&base.id).ok()?);
    let stamp = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let file = fs::metadata(entry.path()).ok()?;
        Some((entry.file_name(), (file.len(), file.modified().ok())))
    };
    let files: BTreeMap<_, _> =
        fs::read_dir(repository.join("snapshots").join(commit)).ok()?.filter_map(stamp).collect();
    let maker = (env!("CONNOTE_SOURCE_HASH"), SCHEME, InstructionSet::current());
    Some((repository.join("connote"), fingerprint(&(maker, commit, files, inputs))))
}

fn read<T: DeserializeOwned>(path: &Path, key: &str) -> Option<(T, Weights)> {
    let bytes = connote_kernels::mapped(&File::open(path).ok()?).ok()?;
    let end = bytes.iter().position(|&byte| byte == b'\n')?;
    let (_, about) = serde_json::from_slice::<(String, T)>(&bytes[..end]).ok().filter(|(found, _)| found == key)?;
    let mut weights = Weights::in_place(&bytes.slice(end + 1..)).ok()?;
    // The layers are copied as they are packed. With this too, a model that is running does not depend on the file.
    if let Ok(Weight::Int8(table)) = weights.get(WORDS) {
        let values = Bytes::copy_from_slice(bytemuck::cast_slice(table.values()));
        weights.insert(WORDS, Int8Rows::new(values, table.steps().to_vec()).ok()?);
    }
    Some((about, weights))
}
