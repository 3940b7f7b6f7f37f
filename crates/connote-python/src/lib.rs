//! `connote._native`, which only translates between Python and the libraries. Users call `python/connote`.

mod columns;
mod errors;
mod labelled;
mod model;
mod pool;
mod texts;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::columns::Columns;
    #[pymodule_export]
    use crate::labelled::{evaluate, train};
    #[pymodule_export]
    use crate::model::Model;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `connote` command.
    #[pyfunction]
    fn command(py: Python, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| connote_cli::main(arguments));
        let _ = std::io::stdout().flush();
        status
    }

    /// Labels with the same key are one label.
    #[pyfunction]
    fn label_key(label: &str) -> String {
        connote::label_key(label)
    }
}
