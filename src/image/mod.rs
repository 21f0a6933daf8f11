//! Images of 8-bit pixels: resizing, pyramids and upright patches.

mod pixels;

pub use pixels::{Image, View};
