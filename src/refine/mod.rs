//! Turns a proposal into a precise pose, a class and a score.

mod linear;
mod namer;
mod outline;
mod refiner;
mod ridge;
mod svm;

pub use linear::{Linear, add_scaled, dot, mean};
pub use namer::Namer;
pub use outline::{Edge, MAX_EDGES, Outline, SPACINGS, spacing};
pub use refiner::{Correction, Refiner};
pub use ridge::ridge;
pub use svm::svm;
