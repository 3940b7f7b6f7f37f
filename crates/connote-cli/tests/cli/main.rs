//! The real binary, run as a user would run it.

mod failures;
mod hub;
mod predict;
mod readme;
mod sandbox;
mod train;
