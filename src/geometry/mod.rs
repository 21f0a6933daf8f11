//! Oriented boxes, how much they overlap, and which of several to keep.

mod overlap;
mod pose;
mod suppression;

pub use pose::{Point, Pose, angle_between, displaced};
pub use suppression::suppress;
