//! Where results go. A file gets its name only once it is whole, and never replaces an input.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use same_file::Handle;
use tempfile::NamedTempFile;

pub enum Output {
    /// Standard output, or a device or pipe given as the file.
    Stream(Box<dyn Write>),
    Staged {
        file: NamedTempFile,
        path: PathBuf,
    },
}

impl Output {
    /// With no `path`, standard output.
    pub fn open(path: Option<&Path>, inputs: &[PathBuf]) -> Result<Self> {
        refuse_to_replace(path, inputs)?;
        let Some(path) = path else { return Ok(Self::Stream(Box::new(io::stdout()))) };
        let output = Self::file(path).with_context(|| format!("cannot write {}", path.display()))?;
        if let Self::Staged { file, .. } = &output {
            let staged = file.path().to_owned();
            ctrlc::set_handler(move || {
                let _ = fs::remove_file(&staged);
                std::process::exit(130);
            })?;
        }
        Ok(output)
    }

    fn file(path: &Path) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Ok(Self::Stream(Box::new(File::options().write(true).open(path)?)));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        // Made with `File`, so that it has a new file's usual permissions and not a temporary file's.
        let file = tempfile::Builder::new()
            .prefix(".connote-")
            .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Staged { file, path })
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stream(stream) => stream,
            Self::Staged { file, .. } => file.as_file_mut(),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Stream(mut stream) => stream.flush(),
            Self::Staged { file, path } => {
                file.as_file().sync_all()?;
                file.persist(path).map(drop).map_err(|error| error.error)
            }
        }
    }
}

/// Sees through links, and through `<` and `>>` in the shell.
fn refuse_to_replace(path: Option<&Path>, inputs: &[PathBuf]) -> Result<()> {
    // Only regular files are opened: opening a named pipe would wait for its other end.
    let regular = |path: Option<&Path>, standard: fn() -> io::Result<Handle>| match path {
        Some(path) => path.is_file().then(|| Handle::from_path(path).ok())?,
        None => standard().ok().filter(|handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file())),
    };
    let Some(output) = regular(path, Handle::stdout) else { return Ok(()) };
    for input in inputs {
        if regular(Some(&**input).filter(|input| *input != "-"), Handle::stdin).as_ref() == Some(&output) {
            bail!("the output would overwrite the input. Write it to another file");
        }
    }
    Ok(())
}

/// Whether the reader of the output has gone, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(connote_tables::Error::Write(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
