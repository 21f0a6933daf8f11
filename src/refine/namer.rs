//! Tells the classes apart by their looks, once a box is known to hold an object.

use super::Linear;
use crate::geometry::Pose;
use crate::hog::Grid;
use crate::image::Octaves;

/// One for all the classes of a model, because any group's ferns may have found the object.
#[derive(Clone, Debug, PartialEq)]
pub struct Namer {
    pub grid: Grid,
    /// For each class, its margin against the others.
    pub margins: Linear,
}

impl Namer {
    pub fn is_valid(&self, classes: usize) -> bool {
        self.grid.is_valid() && self.margins.has_shape(classes, self.grid.length())
    }

    pub fn judge(&self, octaves: &Octaves, pose: &Pose) -> Vec<f32> {
        self.margins.apply(&self.grid.describe(octaves, pose)).collect()
    }
}
