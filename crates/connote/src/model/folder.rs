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
/// Starts the name of each file of an ensemble's member, before its number.
const MEMBER: &str = "member-";
const STAGING: &str = ".connote-";

type ReadFile<'a> = &'a dyn Fn(&str) -> std::io::Result<Vec<u8>>;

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
    if names.iter().any(|name| !is_model || !is_a_models(&name.to_string_lossy())) {
        exists("It holds files that are not a model's, so choose another folder")
    } else if !names.is_empty() && !overwrite {
        exists("Choose another folder, or pass --overwrite to replace the model in it")
    } else {
        Ok(())
    }
}

fn is_a_models(file: &str) -> bool {
    match file.strip_prefix(MEMBER).and_then(|rest| rest.split_once('.')) {
        Some((number, own)) => number.parse::<usize>().is_ok() && is_a_models(own),
        None => [MANIFEST, WEIGHTS, TOKENIZER].contains(&file),
    }
}

impl ModelFiles {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        Self::read_with(&folder.display().to_string(), &|file| fs::read(folder.join(file)))
    }

    /// From what [`serialize`](Self::serialize) gave.
    pub fn deserialize(files: &[(&str, &[u8])]) -> Result<Self> {
        let find = |name: &str| files.iter().find(|file| file.0 == name).map(|file| file.1.to_vec());
        let read = |name: &str| find(name).ok_or_else(|| std::io::ErrorKind::NotFound.into());
        Self::read_with("in memory", &read).map_err(|error| error.in_model("in memory"))
    }

    fn read_with(name: &str, read: ReadFile) -> Result<Self> {
        Self::read_member(name, read, "", &read(MANIFEST).map_err(Error::in_file(MANIFEST))?)
    }

    /// `prefix` starts the names of its files.
    fn read_member(name: &str, read: ReadFile, prefix: &str, manifest: &[u8]) -> Result<Self> {
        let manifest = Manifest::parse(manifest, name)?;
        let checked = |own: &str| {
            let file = format!("{prefix}{own}");
            let bytes = read(&file).map_err(Error::in_file(&file))?;
            if manifest.sha256.get(own) != Some(&sha256(&bytes)) {
                return Err(Error::compute(format!("{file} has changed or been cut short since it was saved")));
            }
            Ok(bytes)
        };
        let members = (0..).map(|number| format!("{MEMBER}{number}."));
        let members = members.take_while(|member| manifest.sha256.contains_key(&format!("{member}{MANIFEST}")));
        let member = |member: String| {
            Self::read_member(name, read, &format!("{prefix}{member}"), &checked(&format!("{member}{MANIFEST}"))?)
        };
        let (members, weights) =
            (members.map(member).collect::<Result<_>>()?, Weights::from_safetensors(&checked(WEIGHTS)?)?);
        let tokenizer = checked(TOKENIZER)?;
        Ok(Self { members, ..Self::new(manifest, weights, tokenizer) })
    }

    /// A failure to write leaves `folder` as it was.
    pub fn save(&self, folder: &Path, overwrite: bool) -> Result<()> {
        check_destination(folder, overwrite)?;
        let files = self.serialize()?;
        write_together(folder, &files).map_err(Error::io("write", folder))?;
        // The model that was replaced may have had more members.
        for old in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = old.file_name().display().to_string();
            if is_a_models(&name) && files.iter().all(|(new, _)| *new != name) {
                fs::remove_file(old.path()).map_err(Error::io("remove", &old.path()))?;
            }
        }
        Ok(())
    }

    /// With the hashes that saving would record, so that a new model's own hash covers its weights.
    pub(crate) fn hashed(mut self) -> Result<Self> {
        let (_, manifest) = self.serialize()?.pop().expect("the manifest is last");
        self.manifest = Manifest::parse(&manifest, "in memory")?;
        Ok(self)
    }

    /// Each file's name and bytes, the manifest last.
    pub fn serialize(&self) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files =
            vec![(WEIGHTS.to_owned(), self.weights.to_safetensors()?), (TOKENIZER.to_owned(), self.tokenizer.to_vec())];
        let mut hashed = vec![0, 1];
        for (number, member) in self.members.iter().enumerate() {
            files.extend(
                member.serialize()?.into_iter().map(|(name, bytes)| (format!("{MEMBER}{number}.{name}"), bytes)),
            );
            hashed.push(files.len() - 1);
        }
        let sha256 = hashed.into_iter().map(|at| (files[at].0.clone(), sha256(&files[at].1))).collect();
        let manifest = Manifest { format: FORMAT, sha256, ..self.manifest.clone() };
        files.push((
            MANIFEST.to_owned(),
            (serde_json::to_string_pretty(&manifest).map_err(Error::compute)? + "\n").into(),
        ));
        Ok(files)
    }
}

/// Nothing is moved into place until every file is whole on the disk.
fn write_together(folder: &Path, files: &[(String, Vec<u8>)]) -> std::io::Result<()> {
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
