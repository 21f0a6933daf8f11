//! Finds objects at any rotation with boosted random ferns, and from any side with a bag of words.

pub mod archive;
pub mod error;
pub mod geometry;
pub mod image;
pub mod progress;
pub mod simd;
pub mod words;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
