//! What training produces and detection reads.

use serde::{Deserialize, Serialize};

use crate::ferns::{Estimator, Ferns, Steering};
use crate::geometry::Pose;
use crate::hog::Hog;
use crate::refine::{Look, Namer, Outline};

/// How every window is scanned.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub hog: Hog,
    /// The bins of the estimator's planes.
    pub estimator_bins: usize,
    /// βe, in logits.
    pub estimator_threshold: f32,
    pub levels_per_octave: usize,
}

impl Plan {
    pub fn estimator_hog(&self) -> Hog {
        Hog { bins: self.estimator_bins, ..self.hog }
    }

    /// The ratio of sizes between a level's middle and its edge.
    pub fn half_level(&self) -> f32 {
        2f32.powf(0.5 / self.levels_per_octave as f32)
    }
}

/// A window, and the ways in which it is turned.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// The object's size in a level's pixels.
    pub size: f32,
    /// Width over height.
    pub aspect: f32,
    /// The headings divide `period` degrees evenly. After that turn, the ferns see the same again.
    pub headings: usize,
    pub period: f32,
    /// Every heading is tried mirrored too.
    pub mirrored: bool,
}

impl Shape {
    pub fn heading_step(&self) -> f32 {
        self.period / self.headings as f32
    }

    /// Each heading, and then each heading mirrored.
    pub fn steerings(&self) -> Vec<Steering> {
        let hands = [false, true].into_iter().take(1 + usize::from(self.mirrored));
        let headings =
            |mirrored| (0..self.headings).map(move |i| Steering { angle: i as f32 * self.heading_step(), mirrored });
        hands.flat_map(headings).collect()
    }

    /// The window's box, in a level's pixels, centred on the origin.
    pub fn pose(&self, Steering { angle, mirrored }: Steering) -> Pose {
        let (width, height) = (self.size * self.aspect.sqrt(), self.size / self.aspect.sqrt());
        Pose { x: 0.0, y: 0.0, width, height, angle, mirrored }
    }
}

/// Classes of like shape, which share one window and its ferns.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub classes: Vec<usize>,
    pub shape: Shape,
    pub ferns: Ferns,
    /// With one, the ferns see only its hypotheses.
    pub estimator: Option<Estimator>,
    /// Without any, a group has one class, and its proposals are its detections.
    pub looks: Vec<Look>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// The default threshold.
    pub min_score: f64,
    /// The smallest size searched by default.
    pub min_size: f32,
    /// The smallest turn that leaves the object alike, in degrees; 0 for a round one.
    pub symmetry: u32,
    /// Without angles to learn from, boxes are reported upright, as they were labelled.
    pub oriented: bool,
    /// Mirror images are reported as such.
    pub mirror: bool,
    /// Mirror images are dropped.
    #[serde(skip)]
    pub refuses_mirror: bool,
    /// The mean and the deviation of the log of the short side, and of the long side.
    #[serde(skip)]
    pub log_sides: [[f32; 2]; 2],
    #[serde(skip)]
    pub outline: Outline,
}

impl Class {
    /// The pose as users get it: no mirror or turn that the class cannot tell.
    pub fn reported(&self, pose: Pose) -> Pose {
        if !self.oriented {
            // The upright box around the inscribed ellipse is exact for both a rod and a disc.
            let [right, down] = pose.axes();
            let [width, height] = [0, 1].map(|axis| (right[axis] * pose.width).hypot(down[axis] * pose.height));
            return Pose::new([pose.x, pose.y, width, height, 0.0]);
        }
        let angle = if self.symmetry == 0 { 0.0 } else { pose.angle };
        Pose { angle, mirrored: pose.mirrored && self.mirror, ..pose }
    }

    /// How well the pose's sides suit the class, as a log-likelihood with heavy tails.
    pub fn size_fit(&self, pose: &Pose) -> f32 {
        let [[short, short_spread], [long, long_spread]] = self.log_sides;
        let distance = ((pose.width.min(pose.height).ln() - short) / short_spread).powi(2)
            + ((pose.width.max(pose.height).ln() - long) / long_spread).powi(2);
        -3.0 * (distance / 4.0).ln_1p() - (short_spread * long_spread).ln()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub plan: Plan,
    pub classes: Vec<Class>,
    pub groups: Vec<Group>,
    /// Without one, an object is of the first class of the group that found it.
    pub namer: Option<Namer>,
    /// Of two boxes with a larger IoU, the weaker is suppressed.
    pub max_overlap: f32,
    /// A score is the logistic function of slope·margin + offset.
    pub calibration: [f64; 2],
}
