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
}
