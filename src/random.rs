//! Random streams that depend on what they are for, never on which thread asks first.

use rand::{RngExt, SeedableRng};

pub type Random = rand_pcg::Pcg64Mcg;

/// SplitMix64's finaliser, folded over the parts.
pub fn hash(parts: &[u64]) -> u64 {
    parts.iter().fold(0, |state, part| {
        let mixed = (state ^ part).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    })
}

/// The stream for item `index` of the job that `seed` stands for.
pub fn stream(seed: u64, index: usize) -> Random {
    Random::seed_from_u64(hash(&[seed, index as u64]))
}

/// Uniform between −`limit` and `limit`.
pub fn within(random: &mut Random, limit: f32) -> f32 {
    (random.random::<f32>() * 2.0 - 1.0) * limit
}
