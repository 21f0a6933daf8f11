//! Corrects a proposal's pose in a few linear steps, each from the descriptor of the pose before it.

use super::Linear;
use crate::geometry::{Pose, angle_between};
use crate::hog::{Grid, Variant};
use crate::image::Octaves;

/// A change of pose in the box's own frame: shifts in widths and heights, log stretches, and a turn in radians.
#[derive(Clone, Copy, Debug, Default)]
pub struct Correction(pub [f32; 5]);

impl Correction {
    pub fn between(from: &Pose, to: &Pose) -> Self {
        let [u, v] = from.to_object([to.x, to.y]);
        let turn = angle_between(from.angle, to.angle, 360.0).to_radians() * from.handedness();
        Self([u / from.width, v / from.height, (to.width / from.width).ln(), (to.height / from.height).ln(), turn])
    }

    pub fn applied_to(self, pose: &Pose) -> Pose {
        let [u, v, stretch_x, stretch_y, turn] = self.0;
        let [x, y] = pose.to_image([u * pose.width, v * pose.height]);
        let (width, height) = (pose.width * stretch_x.exp(), pose.height * stretch_y.exp());
        Pose { x, y, width, height, ..pose.turned(turn.to_degrees() * pose.handedness()) }
    }
}

/// The linear stages that the classes of one window share.
#[derive(Clone, Debug, PartialEq)]
pub struct Refiner {
    pub grid: Grid,
    /// Each gives a [`Correction`].
    pub steps: Vec<Linear>,
    /// A score for each of [`Variant::ALL`]: how much the object looks that way round.
    pub facing: Linear,
    /// Before each step, a score below 0 means that this is no object, and saves the remaining steps.
    pub screens: Vec<Linear>,
    /// For each class, its margin against the background.
    pub verifier: Linear,
}

impl Refiner {
    pub fn is_valid(&self, classes: usize) -> bool {
        self.grid.is_valid() && {
            let length = self.grid.length();
            self.steps.iter().all(|step| step.has_shape(5, length))
                && self.screens.iter().all(|screen| screen.has_shape(1, length))
                && self.facing.has_shape(Variant::ALL.len(), length)
                && self.verifier.has_shape(classes, length)
        }
    }

    /// The corrected pose and its descriptor, unless a screen rejects it. `observe` sees each earlier descriptor.
    pub fn refine(
        &self,
        octaves: &Octaves,
        mut pose: Pose,
        mut observe: impl FnMut(&[f32]),
    ) -> Option<(Pose, Vec<f32>)> {
        let mut values = self.face(octaves, &mut pose);
        for (index, step) in self.steps.iter().enumerate() {
            if self.screens.get(index).is_some_and(|screen| screen.apply(&values).any(|score| score < 0.0)) {
                return None;
            }
            observe(&values);
            let mut correction = Correction::default();
            // Nothing that training saw needs more, so a larger one is a guess.
            correction.0.iter_mut().zip(step.apply(&values)).for_each(|(part, value)| *part = value.clamp(-0.6, 0.6));
            pose = correction.applied_to(&pose);
            values = self.face(octaves, &mut pose);
        }
        Some((pose, values))
    }

    /// Describes the pose, after turning it the right way round.
    fn face(&self, octaves: &Octaves, pose: &mut Pose) -> Vec<f32> {
        let values = self.grid.describe(octaves, pose);
        let scores = self.facing.apply(&values).enumerate();
        match scores.reduce(|best, next| if next.1 > best.1 { next } else { best }) {
            None | Some((0, _)) => values,
            Some((index, _)) => {
                *pose = Variant::ALL[index].of(*pose);
                self.grid.rearrange(&values, Variant::ALL[index])
            }
        }
    }
}
