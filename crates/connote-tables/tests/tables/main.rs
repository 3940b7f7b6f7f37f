//! Tables read and written through the library.

mod binary;
mod delimited;
mod files;
mod json;
mod packed;
mod properties;
