//! Hashes the crate's source, so that what one build left in a cache is not used by a build that would make it otherwise.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash(path, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash("src".as_ref(), &mut hasher)?;
    println!("cargo::rerun-if-changed=src\ncargo::rustc-env=CONNOTE_SOURCE_HASH={:x}", hasher.finish());
    Ok(())
}
