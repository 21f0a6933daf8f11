//! Boosted random ferns on orientation planes (Villamizar, Moreno-Noguer, Andrade-Cetto and Sanfeliu, 2010).
//!
//! A probe is a cell offset and a plane. A bit compares two probes. A fern is a few bits that index a table of
//! log-odds. A window's score is the sum of its ferns' entries.

mod boosting;
mod estimator;
mod mining;
mod scan;
mod selection;
mod steering;

use bytemuck::{Pod, Zeroable};

pub use boosting::{Booster, Examples};
pub use estimator::Estimator;
pub use mining::Reservoir;
pub use scan::{Hit, Scanner};
pub use selection::{Layout, Search, Selection, Window};
pub use steering::Steering;

use crate::hog::PLANES;

/// The cascade is checked after every so many ferns.
pub const FERNS_PER_CHECK: usize = 4;
/// Entries are at most this large, so the entries between two checks add up within a byte.
pub const MAX_ENTRY: i8 = 31;
/// Entries count log-odds in this many parts.
pub const PARTS_PER_LOGIT: f32 = 24.0;
/// Enough for the 2,100 bits of the paper in ferns of one bit.
pub const MAX_FERNS: usize = 2100;
pub const MAX_BITS: usize = 8;

/// A cell, counted from the window's centre on the upright object, and one of its planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Probe {
    pub x: i8,
    pub y: i8,
    pub plane: i8,
}

/// A boosted classifier.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ferns {
    pub bits: usize,
    /// Two for each bit of each fern. A bit is set where the first reads more than the second; the first bit is the highest.
    pub probes: Vec<Probe>,
    /// 2^`bits` entries for each fern.
    pub tables: Vec<i8>,
    /// A window is dropped at the first check at which its score is below the threshold. The last check ends the ferns.
    pub thresholds: Vec<i16>,
}

impl Ferns {
    pub fn count(&self) -> usize {
        self.tables.len() >> self.bits
    }

    /// How many cells from the centre a probe can lie, at any heading.
    pub fn radius(&self) -> usize {
        steering::radius(&self.probes)
    }

    pub fn set_last_threshold(&mut self, threshold: i32) {
        if let Some(last) = self.thresholds.last_mut() {
            *last = threshold.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        }
    }

    pub fn is_valid(&self) -> bool {
        (1..=MAX_BITS).contains(&self.bits)
            && (1..=MAX_FERNS).contains(&self.count())
            && self.tables.len() == self.count() << self.bits
            && self.probes.len() == self.count() * self.bits * 2
            && self.thresholds.len() == self.count().div_ceil(FERNS_PER_CHECK)
            && self.probes.iter().all(|probe| (0..PLANES as i8).contains(&probe.plane))
            && self.tables.iter().all(|entry| (-MAX_ENTRY..=MAX_ENTRY).contains(entry))
    }
}
