//! The bytes of a file or a stream, unpacked, from the start as often as they are needed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use flate2::bufread::MultiGzDecoder;
use tempfile::TempPath;

/// Past `FREE_BYTES`, unpacked data may be at most `MOST_EXPANSION` times its packed size. Real text stays under 100.
const MOST_EXPANSION: u64 = 1000;
const FREE_BYTES: u64 = 1 << 30;

pub(super) type Bytes = Box<dyn BufRead + Send>;

pub(super) struct Source {
    origin: Origin,
    /// How many of the file's own bytes the latest reader has taken.
    position: Arc<AtomicU64>,
}

enum Origin {
    /// It is open only while it is read, so that a job can have more files than the system allows handles.
    File {
        path: PathBuf,
        size: u64,
        _copy: Option<TempPath>,
    },
    Stream(Arc<Stream>),
}

/// A pipe, whose start is remembered while its layout is worked out.
struct Stream {
    remembers: AtomicBool,
    parts: Mutex<(Vec<u8>, Box<dyn Read + Send>)>,
}

impl Source {
    /// `-` is standard input.
    pub fn open(path: &Path) -> io::Result<Self> {
        let stream: Box<dyn Read + Send> = if path == "-" {
            Box::new(io::stdin())
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            if metadata.is_file() {
                return Ok(Self::new(Origin::File { path: path.to_owned(), size: metadata.len(), _copy: None }));
            }
            Box::new(file)
        };
        let stream = Stream { remembers: true.into(), parts: Mutex::new((Vec::new(), stream)) };
        Ok(Self::new(Origin::Stream(Arc::new(stream))))
    }

    fn new(origin: Origin) -> Self {
        Self { origin, position: Arc::default() }
    }

    /// `None` for a stream.
    pub fn file(&self) -> Option<(&Path, u64)> {
        if let Origin::File { path, size, .. } = &self.origin { Some((path, *size)) } else { None }
    }

    pub fn position(&self) -> u64 {
        self.position.load(Relaxed)
    }

    /// The next reader is the last, so a stream need remember no more.
    pub fn stop_remembering(&self) {
        if let Origin::Stream(stream) = &self.origin {
            stream.remembers.store(false, Relaxed);
        }
    }

    fn packed(&self) -> io::Result<Bytes> {
        let bytes: Box<dyn Read + Send> = match &self.origin {
            Origin::File { path, .. } => Box::new(File::open(path)?),
            Origin::Stream(stream) => Box::new(Replay { stream: stream.clone(), at: 0 }),
        };
        self.position.store(0, Relaxed);
        Ok(Box::new(BufReader::with_capacity(1 << 16, Counted { bytes, count: self.position.clone() })))
    }

    pub fn is_packed(&self) -> io::Result<bool> {
        Ok(matches!(
            head(self.packed()?, 4)?[..],
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd] | [0x50..0x60, 0x2a, 0x4d, 0x18]
        ))
    }

    /// Gzip and zstd are known by their first bytes, whatever the file is called.
    pub fn bytes(&self) -> io::Result<Bytes> {
        if !self.is_packed()? {
            return self.packed();
        }
        let mut packed = self.packed()?;
        let bytes: Box<dyn Read + Send> = if packed.fill_buf()?.starts_with(&[0x1f]) {
            Box::new(MultiGzDecoder::new(packed))
        } else {
            let mut decoder = zstd::Decoder::with_buffer(packed)?;
            // The Reddit archives are packed with `--long=31`.
            decoder.window_log_max(31)?;
            Box::new(decoder)
        };
        let unpacked = Unpacked { bytes, packed: self.position.clone(), count: 0 };
        Ok(Box::new(BufReader::with_capacity(1 << 16, unpacked)))
    }

    /// A plain file with the same bytes, for the formats that are read out of order.
    pub fn into_seekable(self) -> io::Result<Self> {
        if self.file().is_some() && !self.is_packed()? {
            return Ok(self);
        }
        let (mut copy, mut bytes) = (tempfile::NamedTempFile::new()?, self.bytes()?);
        self.stop_remembering();
        let size = io::copy(&mut bytes, &mut copy)?;
        Ok(Self::new(Origin::File { path: copy.path().to_owned(), size, _copy: Some(copy.into_temp_path()) }))
    }
}

pub(super) fn head(bytes: impl Read, count: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    bytes.take(count).read_to_end(&mut head)?;
    Ok(head)
}

pub(super) fn check_expansion(packed: u64, unpacked: u64) -> io::Result<()> {
    if unpacked > FREE_BYTES && unpacked / MOST_EXPANSION > packed {
        return Err(io::Error::other(format!(
            "it unpacks to over {MOST_EXPANSION} times its size, which is the limit"
        )));
    }
    Ok(())
}

struct Replay {
    stream: Arc<Stream>,
    at: usize,
}

impl Read for Replay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (remembered, stream) = &mut *self.stream.parts.lock().expect("no reader panics");
        if self.at < remembered.len() {
            return (&remembered[self.at..]).read(buffer).inspect(|count| self.at += count);
        }
        let count = stream.read(buffer)?;
        if self.stream.remembers.load(Relaxed) {
            remembered.extend(&buffer[..count]);
            self.at += count;
        }
        Ok(count)
    }
}

struct Counted {
    bytes: Box<dyn Read + Send>,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.count.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

struct Unpacked {
    bytes: Box<dyn Read + Send>,
    packed: Arc<AtomicU64>,
    count: u64,
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |cause| io::Error::other(format!("the archive is cut short or damaged ({cause})"));
        let count = self.bytes.read(buffer).map_err(damaged)?;
        self.count += count as u64;
        check_expansion(self.packed.load(Relaxed), self.count).map(|()| count)
    }
}
