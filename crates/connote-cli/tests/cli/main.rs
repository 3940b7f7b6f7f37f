//! The real binary, run as a user would run it.

mod augment;
mod behaviour;
mod device;
mod embed;
mod failures;
mod formats;
mod guides;
mod help;
mod hub;
mod lm;
mod long_jobs;
mod own_labels;
mod predict;
mod readme;
mod report;
mod reproduce;
mod sandbox;
mod serve;
mod server;
mod train;
mod vote;
