//! What can go wrong with a reproduction. Each message is one line that names the cause.

use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Model(#[from] connote::Error),
    #[error(transparent)]
    Table(#[from] connote_tables::Error),
    /// The data is not the task's.
    #[error("{0}")]
    Data(String),
}

impl Error {
    pub(crate) fn write(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| connote::Error::Io { action: "write", path: path.to_owned(), cause }.into()
    }
}
