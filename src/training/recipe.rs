//! The settings that training follows. Python declares their defaults, ranges and help.

use serde::Deserialize;

use crate::detector::Plan;
use crate::ferns::Search;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mirror {
    /// Mirror images are found and reported.
    Found,
    /// They are not the object.
    Refused,
    /// One classifier learns both, and cannot tell which it sees.
    Merged,
}

/// What the labels say of a class, and what the user overrides.
#[derive(Clone, Debug, Deserialize)]
pub struct ClassRecipe {
    pub name: String,
    pub min_size: f32,
    pub log_sides: [[f32; 2]; 2],
    pub symmetry: Option<u32>,
    pub mirror: Option<Mirror>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Recipe {
    pub seed: u64,
    pub classes: Vec<ClassRecipe>,
    pub plan: Plan,
    pub search: Search,
    /// The object's size in the window, in pixels. Small classes get less.
    pub window: f32,
    pub rotations: bool,
    /// Per 360°. By default, long shapes get more.
    pub headings: Option<usize>,
    pub ferns: usize,
    /// Probes may also read energy and brightness.
    pub shading: bool,
    pub cascade: bool,
    pub estimator: bool,
    pub refine: bool,
    pub max_overlap: f32,
    /// There are so many classes that their scans add up, and each has to be quicker.
    pub thrifty: bool,
}

/// How much the early stages let through, which trades the time of a detection against what it finds.
pub(super) struct Leniency {
    /// The share of the background that passes the cascade's first check.
    pub pass_rate: f32,
    /// The most of the examples that one check may reject.
    pub lost_per_check: f64,
    /// How far on the background's side of an early judge a pose may be, and still go on.
    pub slack: f32,
    /// The samples to a cell's side in each look.
    pub cells: [usize; 3],
}

impl Recipe {
    pub(super) fn leniency(&self) -> Leniency {
        match (self.rotations, self.thrifty) {
            // One heading costs so little that nothing need be risked.
            (false, _) => Leniency { pass_rate: 0.15, lost_per_check: 0.001, slack: 1.2, cells: [4, 4, 4] },
            (true, false) => Leniency { pass_rate: 0.05, lost_per_check: 0.003, slack: 0.8, cells: [4, 4, 4] },
            (true, true) => Leniency { pass_rate: 0.03, lost_per_check: 0.01, slack: 0.6, cells: [2, 3, 4] },
        }
    }
}
