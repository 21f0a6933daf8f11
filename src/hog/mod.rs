//! Histograms of oriented gradients: as planes for the scan, and as one descriptor of a patch.

mod cells;
mod descriptor;
mod gradient;
mod integral;
mod planes;

pub use cells::Canvas;
pub use descriptor::{Grid, Variant};
pub use gradient::{Gradient, ORIENTATIONS};
pub use planes::{BRIGHTNESS, ENERGY, Hog, LANES, PLANES, Planes, Pooling};
