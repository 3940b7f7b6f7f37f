//! Work on whole files, which joins models to tables: [`label`] every row, [`report`] on the labels, pick a
//! [`sample`] to label by hand, or [`augment`] a training file.

pub mod augment;
mod error;
mod input;
pub mod label;
pub mod report;
pub mod sample;

pub use error::{Error, Result};
pub use input::Input;
