//! The fern engine through its public API. Each kernel is held against a plain reference on every instruction set.

mod archive;
mod boosting;
mod descriptor;
mod geometry;
mod image;
mod linear;
mod pictures;
mod planes;
mod scan;

use std::fmt::Debug;

use fiddlehead::simd::{self, Level};
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// What `work` gives, which must be the same on every instruction set.
fn on_every_level<T: PartialEq + Debug>(work: impl Fn(Level) -> T) -> T {
    let portable = work(Level::baseline());
    for (name, level) in simd::available() {
        assert_eq!(work(level), portable, "{name} differs from the portable path");
    }
    portable
}
