//! Work on whole files, which joins models to tables: [`label`] every row, [`report`] on the labels, pick a
//! [`sample`] to label by hand, [`augment`] a training file, or score its gaps with an [`lm`].

pub mod augment;
mod error;
mod extend;
mod input;
pub mod label;
pub mod lm;
pub mod report;
pub mod sample;

pub use error::{Error, Result};
pub use extend::Destination;
pub use input::Input;
