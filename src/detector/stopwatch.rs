//! Adds up where a detection's time goes, over all threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

#[derive(Clone, Copy)]
pub enum Stage {
    Pyramid,
    Planes,
    Scan,
    Refine,
    Suppress,
    Outline,
}

const NAMES: [&str; 6] = ["pyramid", "planes", "scan", "refine", "suppress", "outline"];

#[derive(Default)]
pub struct Stopwatch([AtomicU64; NAMES.len()]);

impl Stopwatch {
    pub fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0[stage as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    /// Each stage's name and seconds.
    pub fn read(&self) -> Vec<(&'static str, f64)> {
        NAMES
            .into_iter()
            .zip(&self.0)
            .map(|(name, total)| (name, total.load(Ordering::Relaxed) as f64 * 1e-9))
            .collect()
    }
}
