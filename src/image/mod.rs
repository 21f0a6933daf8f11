//! Images of 8-bit pixels: resizing, pyramids and upright patches.

mod level;
mod octaves;
mod patch;
mod pixels;
mod resize;

pub use level::Step;
pub use octaves::Octaves;
pub use patch::{Channel, Frame, cut, sample};
pub use pixels::{Image, Rect, View};
pub use resize::{grey, resize};
