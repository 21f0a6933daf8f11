//! What one detection looks for, and the pyramid levels that this takes.

use std::collections::BTreeMap;

use super::{Plan, Shape};
use crate::geometry::{Pose, angle_between};
use crate::image::Step;

/// A measured size may be off by this factor.
const SIZE_ERROR: f32 = 1.15;

/// The vectors have an entry for each class.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// Above 1, the class is not searched.
    pub min_scores: Vec<f64>,
    pub min_sizes: Vec<f32>,
    pub max_size: f32,
    /// The middle of the wanted headings, and how far they reach to each side.
    pub angles: [f32; 2],
    /// Left, top, right and bottom of where centres may lie.
    pub region: [f32; 4],
    /// Where the image lies in a larger one that it was cut from. The scan then tries that one's windows.
    pub origin: [usize; 2],
}

impl Search {
    /// At any heading, in the whole image, and at any size from these up.
    pub fn everywhere(min_scores: Vec<f64>, min_sizes: Vec<f32>) -> Self {
        let region = [f32::MIN, f32::MIN, f32::MAX, f32::MAX];
        Self { min_scores, min_sizes, max_size: f32::INFINITY, angles: [0.0, 180.0], region, origin: [0; 2] }
    }

    /// The pose, turned by its symmetry into the wanted headings if it has to be. A symmetry of 0 is always wanted.
    pub(super) fn facing(&self, pose: Pose, symmetry: u32) -> Option<Pose> {
        if symmetry == 0 {
            return Some(pose);
        }
        let turns = (0..360).step_by(symmetry as usize);
        turns.map(|turn| pose.turned(turn as f32)).find(|pose| self.faces(pose.angle, 360.0, 0.0))
    }

    /// Whether a heading is within `slack` of a wanted one, where those that differ by `period` are the same.
    pub(super) fn faces(&self, angle: f32, period: f32, slack: f32) -> bool {
        angle_between(self.angles[0], angle, period).abs() <= self.angles[1] + slack
    }

    /// Sizes are measured, so a range narrower than their error is widened to it.
    pub(super) fn fits(&self, class: usize, size: f32) -> bool {
        let middle = (self.min_sizes[class] * self.max_size).sqrt();
        (self.min_sizes[class].min(middle / SIZE_ERROR)..=self.max_size.max(middle * SIZE_ERROR)).contains(&size)
    }

    pub(super) fn holds(&self, pose: &Pose) -> bool {
        let [left, top, right, bottom] = self.region;
        (left..right).contains(&pose.x) && (top..bottom).contains(&pose.y)
    }
}

impl Shape {
    /// The largest size at which the object is not far too big for an image.
    pub(crate) fn largest_in(&self, width: usize, height: usize) -> f32 {
        let stretch = self.aspect.max(1.0 / self.aspect).sqrt();
        (1.25 * width.max(height) as f32 / stretch).min(1.25 * width.min(height) as f32 * stretch)
    }
}

/// The levels at which each window finds its range of sizes, each with the windows that use it, finest first.
///
/// The ladder starts where the finest window needs it, because that level costs as much as all the others together.
pub(crate) fn levels(plan: &Plan, windows: &[(f32, [f32; 2])]) -> BTreeMap<Step, Vec<usize>> {
    let half = plan.half_level();
    let steps: Vec<[f32; 2]> = windows.iter().map(|(size, range)| range.map(|v| v / size)).collect();
    let firsts =
        steps.iter().filter(|[low, high]| low <= high).map(|[low, high]| (low * half).min((low * high).sqrt()));
    let mut step = firsts.fold(f32::INFINITY, f32::min).max(Step::FINEST);
    let last = steps.iter().map(|[_, high]| high * half).fold(0.0, f32::max).min(1e6);
    let mut levels = BTreeMap::new();
    while step < last {
        // A sliver of a level's range is not worth the level: its neighbour's ferns reach that far.
        let (bottom, top) = (step / half * 1.02, step * half / 1.02);
        let wanted = |[low, high]: [f32; 2]| low <= high && top > low.min(high / 1.05) && bottom < high.max(low * 1.05);
        let users: Vec<usize> = (0..steps.len()).filter(|&window| wanted(steps[window])).collect();
        if !users.is_empty() {
            levels.insert(Step::nearest(step), users);
        }
        step *= half * half;
    }
    levels
}
