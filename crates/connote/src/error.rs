//! The library's errors. Each message is one line that names the cause and, where there is one, the fix.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: std::io::Error },
    #[error("there is no model \"{name}\": {reason}")]
    NoSuchModel { name: String, reason: &'static str },
    #[error("cannot download {id} from the model hub: {reason}")]
    Download { id: String, reason: String },
    #[error("the model {model} is damaged: {reason}")]
    Damaged { model: String, reason: String },
    #[error("{model} is in model format {version}, which is too new for this connote. Upgrade connote to open it")]
    TooNew { model: String, version: u32 },
    #[error("cannot use {model}: {reason}")]
    Unsupported { model: String, reason: String },
    #[error("{} already exists. {fix}", path.display())]
    Exists { path: PathBuf, fix: &'static str },
    #[error("recipe {name}: {reason}")]
    Recipe { name: String, reason: String },
    #[error("the translator `{command}` {reason}")]
    Translator { command: String, reason: String },
    #[error("it was stopped")]
    Stopped,
    /// Labelled rows that cannot be trained on or scored.
    #[error("{0}")]
    Data(String),
    /// A GPU that is absent, or that failed.
    #[error("{0}")]
    Device(String),
    /// A failure inside a tokenizer or a tensor operation.
    #[error("{0}")]
    Compute(String),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    /// Only the first line is kept: candle appends a backtrace.
    pub(crate) fn compute(cause: impl Display) -> Self {
        Self::Compute(cause.to_string().lines().next().unwrap_or_default().to_owned())
    }

    pub(crate) fn in_recipe(reason: impl Display) -> Self {
        Self::Recipe { name: "in use".into(), reason: reason.to_string() }
    }

    /// While a model is being opened, a failure to compute means that its files are wrong.
    pub(crate) fn in_model(self, model: &str) -> Self {
        match self {
            Self::Compute(reason) => Self::Damaged { model: model.to_owned(), reason },
            other => other,
        }
    }

    /// A fault in one of a model's files, for [`in_model`](Self::in_model) to complete.
    pub(crate) fn in_file<E: Display>(file: &str) -> impl Fn(E) -> Self {
        move |cause| Self::compute(format!("{file}: {cause}"))
    }
}

impl From<candle_core::Error> for Error {
    fn from(cause: candle_core::Error) -> Self {
        Self::compute(cause)
    }
}

impl From<tokenizers::Error> for Error {
    fn from(cause: tokenizers::Error) -> Self {
        Self::compute(cause)
    }
}
