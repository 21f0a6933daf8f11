//! Finds objects at any rotation with boosted random ferns, and from any side with a bag of words.

pub mod archive;
pub mod detector;
pub mod error;
pub mod ferns;
pub mod geometry;
pub mod hog;
pub mod image;
pub mod progress;
pub mod random;
pub mod refine;
pub mod simd;
pub mod training;
pub mod words;

#[cfg(feature = "python")]
mod python;

pub use error::{Error, Result};
