//! Chooses the instruction set, once, at run time.
//!
//! Kernels take a [`Level`] and enter it with `fearless_simd::dispatch!`, so tests can run each one in turn.

use std::sync::LazyLock;

pub use fearless_simd::Level;
use fearless_simd::Simd;

/// Every instruction set that this processor runs, by name, best first.
pub fn available() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let mut levels = Vec::new();
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(best.as_avx512().map(|simd| ("avx512", simd.level())));
        levels.extend(best.as_avx2().map(|simd| ("avx2", simd.level())));
        levels.extend(best.as_sse4_2().map(|simd| ("sse4.2", simd.level())));
    }
    #[cfg(target_arch = "aarch64")]
    levels.extend(best.as_neon().map(|simd| ("neon", simd.level())));
    levels.push(("portable", Level::baseline()));
    levels
}

static CHOSEN: LazyLock<(&'static str, Level)> = LazyLock::new(|| {
    let levels = available();
    let wanted = std::env::var("FIDDLEHEAD_SIMD").unwrap_or_default();
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[0])
});

/// The best instruction set, or the available one that `FIDDLEHEAD_SIMD` names.
pub fn level() -> Level {
    CHOSEN.1
}

/// The name of [`level`].
pub fn name() -> &'static str {
    CHOSEN.0
}

/// Compiles plain loops once per instruction set, and runs those of `level`.
///
/// `work`, and what it calls, must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(level: Level, work: impl FnOnce() -> T) -> T {
    fearless_simd::dispatch!(level, _simd => work())
}

/// The nearest integer to a value within ±2²². Unlike `as`, which saturates, this vectorises everywhere.
#[inline(always)]
pub fn nearest(value: f32) -> i32 {
    const SHIFT: f32 = 12_582_912.0;
    ((value + SHIFT).to_bits() as i32).wrapping_sub(SHIFT.to_bits() as i32)
}
