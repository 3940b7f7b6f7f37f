//! What can go wrong with a job. Each message is one line that names the cause and the fix.

use std::path::Path;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Model(#[from] connote::Error),
    #[error(transparent)]
    Table(#[from] connote_tables::Error),
    #[error("cannot resume: {0} since the earlier run. Leave out --resume to start afresh")]
    Changed(&'static str),
    /// The columns or the settings do not suit the job.
    #[error("{0}")]
    Unsuitable(String),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| connote::Error::Io { action, path: path.to_owned(), cause }.into()
    }
}
