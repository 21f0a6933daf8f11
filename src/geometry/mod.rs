//! Oriented boxes and how much they overlap.

mod overlap;
mod pose;

pub use pose::{Point, Pose, angle_between};
