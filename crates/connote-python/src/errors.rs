//! The exception for each of the libraries' errors.

use std::fmt::Display;
use std::io;

use connote::Error as Fault;
use pyo3::exceptions::PyFileExistsError;
use pyo3::{PyErr, import_exception};

import_exception!(connote.errors, Error);
import_exception!(connote.errors, DataError);
import_exception!(connote.errors, DeviceError);
import_exception!(connote.errors, DownloadError);
import_exception!(connote.errors, ModelError);
import_exception!(connote.errors, ModelNotFoundError);
import_exception!(connote.errors, RecipeError);

pub fn raised(fault: Fault) -> PyErr {
    let message = in_python(&fault);
    match fault {
        Fault::Io { cause, .. } => io::Error::new(cause.kind(), message).into(),
        Fault::Exists { .. } => PyFileExistsError::new_err(message),
        Fault::NoSuchModel { .. } => ModelNotFoundError::new_err(message),
        Fault::Download { .. } => DownloadError::new_err(message),
        Fault::Damaged { .. } | Fault::TooNew { .. } | Fault::Unsupported { .. } => ModelError::new_err(message),
        Fault::Recipe { .. } => RecipeError::new_err(message),
        Fault::Device(_) => DeviceError::new_err(message),
        Fault::Data(_) => DataError::new_err(message),
        Fault::Translator { .. } | Fault::Stopped | Fault::Compute(_) => Error::new_err(message),
    }
}

pub fn bad_data(cause: impl Display) -> PyErr {
    DataError::new_err(in_python(&cause))
}

/// The libraries' messages name the command's options.
fn in_python(message: &impl Display) -> String {
    let options = [
        ("--overwrite", "overwrite=True"),
        ("--prefix new_", "prefix=\"new_\""),
        ("--label NEW_NAME=COLUMN", "label={NEW_NAME: COLUMN}"),
        ("--numeric", "numeric="),
        ("--base", "base="),
    ];
    options.iter().fold(message.to_string(), |message, (option, keyword)| message.replace(option, keyword))
}
