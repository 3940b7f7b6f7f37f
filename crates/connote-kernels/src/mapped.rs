//! Lends a file's bytes without reading them. Copying a large model takes longer than labelling a text with it.

use std::fs::File;

use bytes::Bytes;

/// Only for a file of connote's own making, which it replaces whole and never edits.
pub fn mapped(file: &File) -> std::io::Result<Bytes> {
    // SAFETY: such a file is never written to once it has its name, and replacing it leaves this mapping as it was.
    unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
}
