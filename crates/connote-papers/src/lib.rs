//! Runs the papers' experiments through the library, and sets the results beside the papers' own.
//!
//! The models themselves are in `connote`, so that whatever loads a model can load them.

pub mod clipeval;
mod error;
pub mod iest;
mod markdown;
mod results;

pub use error::{Error, Result};

/// Is told, in a line, of each stage that starts or ends.
pub type Notes<'a> = &'a (dyn Fn(&str) + Sync);
