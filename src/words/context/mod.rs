//! The default method: dense words cast votes, and a second pass weighs each cell's votes with those around it.

mod grid;
mod network;
mod optimiser;
mod scene;
mod segmenter;
mod training;

pub use network::{Network, read};
pub use scene::{IGNORED, Scene, Variety};
pub use segmenter::{Object, Segmenter, Votes};
pub use training::{Trainer, sample_descriptors};
