//! Turns a fern to a heading without turning the image.
//!
//! Turning the object clockwise by θ moves a probe's offset to R(θ)·offset, and its plane to
//! (plane + θ / 11.25°) mod 16. Mirroring, done first, negates the offset's x and the plane's angle.
//!
//! The paper's equation 18 multiplies the bin by (1 + p), which would leave bin 0 unturned. The bin has to be shifted:
//! by θ·bins / 180°, modulo the number of bins. For its 4 bins and 22.5° steps that is half a bin, so rounding would
//! steer every second heading wrongly by 22.5°. Our planes overlap (see `hog::Planes`), so the shift is exact.

use super::Probe;
use crate::hog::{ORIENTATIONS, PLANES};

/// A way to lie in the image that the ferns are turned to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Steering {
    pub angle: f32,
    pub mirrored: bool,
}

pub(super) fn radius(probes: &[Probe]) -> usize {
    let squared = probes.iter().map(|probe| i32::from(probe.x).pow(2) + i32::from(probe.y).pow(2)).max();
    (squared.unwrap_or(0) as f32).sqrt().ceil() as usize
}

impl Steering {
    /// Where each probe lies in planes of that stride, counted from the cell `radius` left of and above the centre.
    ///
    /// Requires `radius` to cover the probes.
    pub fn offsets(self, probes: &[Probe], radius: usize, stride: usize) -> impl Iterator<Item = u32> {
        let (sin, cos) = self.angle.to_radians().sin_cos();
        let shift = (self.angle / 180.0 * ORIENTATIONS as f32).round() as i32;
        let side = if self.mirrored { -1 } else { 1 };
        probes.iter().map(move |probe| {
            let (x, y, plane) = ((side * i32::from(probe.x)) as f32, f32::from(probe.y), i32::from(probe.plane));
            let [column, row] = [x * cos - y * sin, x * sin + y * cos].map(|v| crate::simd::nearest(v) + radius as i32);
            let turned = (side * plane + shift).rem_euclid(ORIENTATIONS as i32);
            let plane = if plane < ORIENTATIONS as i32 { turned } else { plane };
            ((row * PLANES as i32 + plane) * stride as i32 + column) as u32
        })
    }
}
