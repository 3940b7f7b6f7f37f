//! Finds the feeling a text implies but never states.
//!
//! ```
//! let model = connote::Model::load("fast")?;
//! let predictions = model.predict(&["My dad washed my car"])?;
//! for (head, answer) in model.heads().iter().zip(&predictions[0].answers) {
//!     println!("{}: {:?}", head.name, head.verdict(answer));
//! }
//! # Ok::<(), connote::Error>(())
//! ```
//!
//! A text passes through `text` (cleaning, tokens, windows), `encoder`, `network` and `heads`, in that order. `model`
//! joins them and keeps them on disk, `pretrained` brings in other people's checkpoints, [`train`] and [`evaluate`]
//! make and measure models, and [`augment`] paraphrases training text. [`embed`], [`lm`] and [`amobee`] are the parts
//! of the Amobee system.

pub mod amobee;
pub mod augment;
mod cache;
mod cloze;
pub mod embed;
mod encoder;
mod error;
pub mod evaluate;
mod heads;
mod labels;
pub mod lm;
mod model;
mod network;
mod pretrained;
mod text;
pub mod train;
mod word_vectors;

pub use connote_kernels::InstructionSet;
pub use error::{Error, Result};
pub use heads::{Answer, Head, HeadKind, Verdict};
pub use labels::{Annotation, LabelledText, key as label_key, split_list};
pub use model::{Evidence, Model, ModelFiles, OwnLabels, Precision, Prediction, Status, Word, check_destination};
pub use pretrained::needs_download;
pub use text::{GAP, MAX_CHARACTERS, Token, is_blank};
pub use word_vectors::WordVectors;
