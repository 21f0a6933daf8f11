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

#[macro_export]
macro_rules! tune {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f32> =
            std::sync::LazyLock::new(|| std::env::var(concat!("T_", $name)).map_or($default, |v| v.parse().unwrap()));
        *VALUE
    }};
}
