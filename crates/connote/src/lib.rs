//! Finds the feeling a text implies but never states.
//!
//! # Predicting
//!
//! A [`Model`] never changes, so threads can share it. Its work runs on the current rayon pool.
//!
//! ```
//! use connote::{Model, Status, Verdict};
//!
//! let model = Model::load("fast")?;
//! let predictions = model.predict(&["There was a hair in the salad.", ""])?;
//! assert_eq!(predictions[1].status, Status::Empty);
//!
//! let (head, answer) = (&model.heads()[0], &predictions[0].answers[0]);
//! assert_eq!(head.name, "emotion");
//! assert!(matches!(head.verdict(answer), Verdict::Label { label: "disgust", .. }));
//! # Ok::<(), connote::Error>(())
//! ```
//!
//! On a GPU, it is `Model::from_files(&ModelFiles::open(name, precision)?.on(&"cuda".parse()?), name)`.
//!
//! # Evidence
//!
//! ```
//! let text = "The room was filthy.";
//! let prediction = connote::Model::load("fast")?.explain(&[text])?.remove(0);
//! assert!(prediction.evidence[0].iter().any(|word| &text[word.span.clone()] == "filthy"));
//! # Ok::<(), connote::Error>(())
//! ```
//!
//! # Training, scoring and saving
//!
//! ```
//! use connote::train::{Dataset, Options, Recipe, train};
//! use connote::{HeadKind, LabelledText, Model};
//!
//! let row = LabelledText::single;
//! let rows = vec![row("I was charged twice", "billing"), row("The parcel never came", "delivery")];
//! let data = Dataset::new(&[("topic".into(), HeadKind::SingleLabel)], rows.clone())?;
//! let recipe = Recipe::load("balanced")?;
//! # let base = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/checkpoints/masked-lm").into();
//! # let (recipe, scratch) = (Recipe { base, ..recipe }, tempfile::tempdir().unwrap());
//! # let folder = scratch.path();
//! let trained = train(&data, &recipe, &Options::default(), &mut |_progress| {})?;
//! trained.files.save(folder, false)?;
//!
//! let model = Model::from_files(&trained.files, "topics")?;
//! let predictions = model.predict(&[&rows[0].text, &rows[1].text])?;
//! let scores = connote::evaluate::evaluate(model.heads(), &rows, &predictions)?;
//! assert_eq!((scores.rows, scores.refused), (2, 0));
//! # Ok::<(), connote::Error>(())
//! ```
//!
//! # Inside
//!
//! A text passes through `text` (cleaning, tokens, windows), `encoder`, `network` and `heads`, in that order. `model`
//! joins them and keeps them on disk, `pretrained` brings in other people's checkpoints, [`train`] and [`evaluate`]
//! make and measure models, and [`augment`] paraphrases training text. [`embed`], [`lm`] and [`amobee`] are the parts
//! of the Amobee system.

pub mod amobee;
pub mod augment;
mod cache;
mod cloze;
mod device;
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
mod sentence_vectors;
mod text;
pub mod train;
mod word_vectors;

pub use connote_kernels::InstructionSet;
pub use device::Device;
pub use error::{Error, Result};
pub use heads::{Answer, Head, HeadKind, Verdict, best, find_head};
pub use labels::{Annotation, LabelledText, key as label_key, split_list};
pub use model::{Evidence, Model, ModelFiles, OwnLabels, Precision, Prediction, Status, Word, check_destination};
pub use pretrained::needs_download;
pub use text::{GAP, MAX_CHARACTERS, Token, is_blank};
pub use word_vectors::WordVectors;

/// What each thread of a pool that trains needs for its stack. candle walks its autodiff graph by recursion.
pub const STACK_BYTES: usize = 16 << 20;
