//! Where results go. A file gets its name only once it is whole, and never replaces an input.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use connote_tables::{Compression, Format, WriteOptions};
use same_file::Handle;
use tempfile::NamedTempFile;

pub enum Output {
    /// Standard output, or a device or pipe given as the file.
    Stream(Box<dyn Write + Send>),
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
        // The name is fixed, so that a run clears up after one that was killed, and two cannot write one file at once.
        let mut name = std::ffi::OsString::from(".connote-");
        name.push(path.file_name().unwrap_or_default());
        let staged = path.with_file_name(name);
        if let Ok(earlier) = File::open(&staged) {
            if matches!(earlier.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                return Err(io::Error::other("another run is writing it"));
            }
            fs::remove_file(&staged)?;
        }
        let file = NamedTempFile::from_parts(File::create_new(&staged)?, tempfile::TempPath::try_from_path(staged)?);
        // Some network file systems have no locks.
        let _ = file.as_file().try_lock();
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self::Staged { file, path })
    }

    pub fn is_file(&self) -> bool {
        matches!(self, Self::Staged { .. })
    }

    pub fn writer(&mut self) -> &mut (dyn Write + Send) {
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

/// An HTML page that is yet to be written.
pub struct Page(Output, Option<PathBuf>);

impl Page {
    pub fn open(path: Option<PathBuf>, inputs: &[PathBuf]) -> Result<Self> {
        let is_html = |extension: &std::ffi::OsStr| ["html", "htm"].iter().any(|it| extension.eq_ignore_ascii_case(it));
        if let Some(path) = path.as_ref().filter(|path| path.extension().is_some_and(|it| !is_html(it))) {
            bail!("a report is a web page, so {} cannot hold it. End it in .html", path.display());
        }
        Ok(Self(Output::open(path.as_deref(), inputs)?, path))
    }

    pub fn write(mut self, html: &str) -> Result<()> {
        self.0.writer().write_all(html.as_bytes()).and_then(|()| self.0.finish()).map_err(unwritable(self.1.as_deref()))
    }
}

pub fn is_standard(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|stdout| path == Path::new(stdout))
}

/// The format that a file's name asks for.
pub fn format(path: &Path) -> Result<Format> {
    let format = Format::of(path).filter(|format| !format.is_binary() || Compression::of(path).is_none());
    let endings = ".csv, .tsv or .jsonl, with .gz or .zst if you like, or in .xlsx or .parquet";
    format.with_context(|| format!("cannot tell what format {} should have. End it in {endings}", path.display()))
}

/// How a table is written to `path`, or with none to standard output.
pub fn table(path: Option<&Path>) -> Result<(Format, WriteOptions)> {
    let options = WriteOptions { compression: path.and_then(Compression::of), ..WriteOptions::default() };
    Ok((path.map_or(Ok(Format::Csv), format)?, options))
}

pub fn unwritable<E: std::error::Error + Send + Sync + 'static>(path: Option<&Path>) -> impl Fn(E) -> anyhow::Error {
    let name = path.map_or("the output".to_owned(), |path| path.display().to_string());
    move |error| anyhow::Error::new(error).context(format!("cannot write {name}"))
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
