//! Seeded images.

use fiddlehead::image::{Image, resize};
use fiddlehead::random::stream;
use rand::RngExt;

pub fn noise(seed: u64, width: usize, height: usize, channels: usize) -> Image {
    let mut random = stream(seed, 0);
    Image { data: (0..width * height * channels).map(|_| random.random()).collect(), width, height, channels }
}

/// Smooth blotches about `grain` pixels wide.
pub fn blotches(seed: u64, side: usize, grain: usize, channels: usize) -> Image {
    resize(noise(seed, side / grain, side / grain, channels).view(), side, side)
}
