//! Finishes a pose against the image's own pixels, by fitting the class's edges to the image's.
//!
//! An outline is a few hundred edge points on the upright object. Each looks along its normal for the nearest peak of
//! the gradient, of either sign, to a fraction of a pixel. The correction that explains those distances best is
//! found by reweighted least squares, so edges that are covered or missing don't count. An object whose edges don't
//! fit one rigid outline keeps the pose that it came with.

use bytemuck::{Pod, Zeroable};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::Correction;
use crate::geometry::{Point, Pose};
use crate::image::{Channel, Frame, Octaves, sample};
use crate::simd;

/// The share of the edges that a fit must explain.
const MIN_AGREEING: f32 = 0.5;
/// Samples along a normal, and lines of them side by side, which average out noise.
const PROFILE: usize = 16;
const LINES: usize = 4;
pub const MAX_EDGES: usize = 192;
/// The spacing of samples in each pass, as a share of the object's size.
pub const SPACINGS: [f32; 2] = [1.0 / 100.0, 1.0 / 250.0];

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Edge {
    /// From the box's centre, in widths and heights.
    pub position: Point,
    /// A unit vector in the object's own frame.
    pub normal: Point,
}

/// A class that is not rigid has no edges.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outline {
    pub edges: Vec<Edge>,
}

/// The distance in pixels between samples at a share of the object's size. Closer ones would show nothing more.
pub fn spacing(pose: &Pose, share: f32) -> f32 {
    (pose.size() * share).max(0.7)
}

impl Edge {
    /// How many pixels along the normal the image's edge lies, if there is one.
    pub fn distance(&self, octaves: &Octaves, pose: &Pose, spacing: f32) -> Option<f32> {
        let [right, down] = pose.axes();
        let normal = [0, 1].map(|axis| (self.normal[0] * right[axis] + self.normal[1] * down[axis]) * spacing);
        let origin = pose.to_image([self.position[0] * pose.width, self.position[1] * pose.height]);
        let frame = Frame { origin, right: normal, down: [-normal[1], normal[0]] };
        let frame = Frame { origin: frame.at(-0.5 * (PROFILE - 1) as f32, -0.5 * (LINES - 1) as f32), ..frame };
        let (view, span) = octaves.for_spacing(spacing);
        let mut samples = [0; PROFILE * LINES];
        sample(simd::level(), view, Channel::Grey, &frame.scaled(1.0 / span), PROFILE, &mut samples);

        let profile: [f32; PROFILE] =
            std::array::from_fn(|i| (0..LINES).map(|line| f32::from(samples[line * PROFILE + i])).sum());
        let slopes: [f32; PROFILE - 3] =
            std::array::from_fn(|i| (profile[i + 3] + profile[i + 2] - profile[i + 1] - profile[i]).abs());
        let middle = (slopes.len() / 2) as f32;
        let peaks = (1..slopes.len() - 1).filter(|&i| slopes[i] > slopes[i - 1] && slopes[i] >= slopes[i + 1]);
        let appeal = |&i: &usize| slopes[i] / (1.0 + ((i as f32 - middle) / 2.5).powi(2));
        let peak = peaks.max_by(|a, b| appeal(a).total_cmp(&appeal(b))).filter(|&i| slopes[i] > 8.0 * LINES as f32)?;
        let [before, at, after] = [slopes[peak - 1], slopes[peak], slopes[peak + 1]];
        Some((peak as f32 - middle + 0.5 * (before - after) / (before - 2.0 * at + after)) * spacing)
    }

    /// How far the edge moves along its normal for each unit of a [`Correction`].
    fn sensitivity(&self, pose: &Pose) -> [f32; 5] {
        let ([u, v], [nx, ny]) = ([self.position[0] * pose.width, self.position[1] * pose.height], self.normal);
        [nx * pose.width, ny * pose.height, nx * u, ny * v, ny * u - nx * v]
    }
}

impl Outline {
    pub fn is_valid(&self) -> bool {
        self.edges.len() <= MAX_EDGES && bytemuck::cast_slice::<_, f32>(&self.edges).iter().all(|v| v.abs() <= 2.0)
    }

    /// The fitted pose, or `pose` itself where too few edges agree.
    pub fn fit(&self, octaves: &Octaves, pose: Pose) -> Pose {
        let (fitted, agreeing) = self.fit_with_agreement(octaves, pose);
        if agreeing >= MIN_AGREEING { fitted } else { pose }
    }

    /// The fitted pose, and the share of the edges that lie where it puts them.
    pub fn fit_with_agreement(&self, octaves: &Octaves, mut pose: Pose) -> (Pose, f32) {
        let mut agreeing = 0.0;
        if self.edges.is_empty() {
            return (pose, agreeing);
        }
        for share in SPACINGS {
            let spacing = spacing(&pose, share);
            let measure = |edge: &Edge| {
                Some((edge.sensitivity(&pose).map(|v| v / spacing), edge.distance(octaves, &pose, spacing)? / spacing))
            };
            let (correction, inliers) = robust_fit(&self.edges.iter().filter_map(measure).collect::<Vec<_>>());
            (pose, agreeing) = (correction.applied_to(&pose), inliers as f32 / self.edges.len() as f32);
        }
        (pose, agreeing)
    }
}

/// The correction for distances that are counted in samples, and how many it explains to within half of one.
fn robust_fit(measured: &[([f32; 5], f32)]) -> (Correction, usize) {
    /// A weak pull to no correction settles what the edges leave open, such as a disc's angle.
    const PRIOR: f64 = 400.0;
    let residual = |correction: &Correction, (sensitivity, distance): &([f32; 5], f32)| {
        distance - sensitivity.iter().zip(correction.0).map(|(a, b)| a * b).sum::<f32>()
    };
    let mut correction = Correction::default();
    for limit in [8.0, 4.0, 2.0, 1.0, 0.7] {
        let (mut normal, mut right) = ([[0.0; 5]; 5], [0.0; 5]);
        for edge in measured {
            // Tukey's biweight.
            let weight = (1.0 - (residual(&correction, edge) / limit).powi(2)).max(0.0).powi(2);
            for i in 0..5 {
                right[i] += f64::from(weight * edge.0[i] * edge.1);
                (0..5).for_each(|j| normal[i][j] += f64::from(weight * edge.0[i] * edge.0[j]));
            }
        }
        let normal = Mat::from_fn(5, 5, |i, j| normal[i][j] + if i == j { PRIOR } else { 0.0 });
        let Ok(factors) = normal.llt(Side::Lower) else { return (Correction::default(), 0) };
        let solution = factors.solve(Col::from_fn(5, |i| right[i]));
        correction = Correction(std::array::from_fn(|i| (solution[i] as f32).clamp(-0.3, 0.3)));
    }
    (correction, measured.iter().filter(|edge| residual(&correction, edge).abs() < 0.5).count())
}
