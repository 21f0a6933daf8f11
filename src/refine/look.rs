//! Corrects a proposal's pose in a few linear steps, each from the descriptor of the pose before it.

use super::{Linear, best};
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

/// One look at a pose: it turns the pose the right way round, judges it, and corrects it.
///
/// A group's looks go from coarse to fine. The early ones are cheap, and screen out most false alarms.
#[derive(Clone, Debug, PartialEq)]
pub struct Look {
    pub grid: Grid,
    /// A score for each of [`Variant::ALL`]: how much the object looks that way round.
    pub facing: Linear,
    /// The largest output is the margin against the background. Before the last look, one below 0 ends the refining.
    pub judge: Linear,
    /// Gives a [`Correction`].
    pub step: Linear,
}

impl Look {
    pub fn is_valid(&self) -> bool {
        self.grid.is_valid() && {
            let length = self.grid.length();
            self.facing.has_shape(Variant::ALL.len(), length)
                && self.judge.has_shape((self.judge.rows.len() / (length + 1)).max(1), length)
                && self.step.has_shape(5, length)
        }
    }

    /// The corrected pose, and the descriptor from which it came.
    pub fn correct(&self, octaves: &Octaves, mut pose: Pose) -> (Pose, Vec<f32>) {
        let mut values = self.grid.describe(octaves, &pose);
        let facing = best(self.facing.apply(&values));
        if facing != 0 {
            pose = Variant::ALL[facing].of(pose);
            values = self.grid.rearrange(&values, Variant::ALL[facing]);
        }
        let mut correction = Correction::default();
        // Nothing that training saw needs more, so a larger one is a guess.
        correction.0.iter_mut().zip(self.step.apply(&values)).for_each(|(part, value)| *part = value.clamp(-0.6, 0.6));
        (correction.applied_to(&pose), values)
    }

    pub fn margin(&self, values: &[f32]) -> f32 {
        self.judge.apply(values).fold(f32::MIN, f32::max)
    }
}
