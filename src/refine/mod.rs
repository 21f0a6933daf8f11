//! Turns a proposal into a precise pose, a class and a score.

mod linear;
mod look;
mod namer;
mod outline;
mod ridge;
mod svm;

pub use linear::{Linear, add_scaled, best, dot, mean};
pub use look::{Correction, Look};
pub use namer::Namer;
pub use outline::{Edge, MAX_EDGES, Outline, SPACINGS, spacing};
pub use ridge::ridge;
pub use svm::svm;
