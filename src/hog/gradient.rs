//! Each pixel's gradient, as votes for the two nearest of 16 orientations.
//!
//! Orientation 0 points along +x, and they run clockwise over 180° (unsigned) or 360° (signed). A pixel's votes add
//! up to 3.3·√|gradient|, at most 63: the root keeps faint edges beside strong ones, and four rows of votes fit a byte.

use serde::{Deserialize, Serialize};

use crate::simd::nearest;

pub const ORIENTATIONS: usize = 16;
/// Pixels are handled this many at a time.
pub(super) const BATCH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gradient {
    /// The mask [−1 0 1].
    Central,
    /// The mean of three such masks side by side.
    Prewitt,
}

/// For each pixel: the orientation at or before its gradient's, the vote for that one, and the vote for the next.
#[derive(Default)]
pub(super) struct Votes {
    pub orientation: Vec<u8>,
    pub first: Vec<u8>,
    pub second: Vec<u8>,
}

impl Votes {
    /// Vote i is that of the pixel at `stride` + 1 + i. Requires a batch of pixels to spare after the last neighbour.
    #[inline(always)]
    pub fn cast(&mut self, pixels: &[u8], stride: usize, count: usize, mask: Gradient, signed: bool) {
        let length = count.next_multiple_of(BATCH);
        // The extra batch lets the last row be read in whole vectors.
        for votes in [&mut self.orientation, &mut self.first, &mut self.second] {
            votes.resize(length + BATCH, 0);
        }
        let per_half_turn = (ORIENTATIONS * 256) as f32 / if signed { 2.0 } else { 1.0 };
        for start in (0..length).step_by(BATCH) {
            let at = |row: usize, column: usize| -> &[u8; BATCH] {
                pixels[start + row * stride + column..].first_chunk().expect("the canvas has room to spare")
            };
            let (mut dx, mut dy) = ([0i16; BATCH], [0i16; BATCH]);
            let (lines, gain) = if mask == Gradient::Prewitt { (0..3, 1.0 / 3.0) } else { (1..2, 1.0) };
            for line in lines {
                let (left, right, above, below) = (at(line, 0), at(line, 2), at(0, line), at(2, line));
                for i in 0..BATCH {
                    dx[i] += i16::from(right[i]) - i16::from(left[i]);
                    dy[i] += i16::from(below[i]) - i16::from(above[i]);
                }
            }
            let (mut angle, mut strength) = ([0u16; BATCH], [0u16; BATCH]);
            for i in 0..BATCH {
                let (dx, dy) = (f32::from(dx[i]), f32::from(dy[i]));
                angle[i] = nearest(half_turns(dx, dy) * per_half_turn) as u16;
                strength[i] = nearest(fourth_root((dx * dx + dy * dy) * (gain * gain * 110.0))) as u16;
            }
            let mut votes = [[0u8; BATCH]; 3];
            for i in 0..BATCH {
                let second = (strength[i] * (angle[i] & 255) + 128) >> 8;
                votes[0][i] = (angle[i] >> 8) as u8 % ORIENTATIONS as u8;
                votes[1][i] = (strength[i] - second) as u8;
                votes[2][i] = second as u8;
            }
            self.orientation[start..][..BATCH].copy_from_slice(&votes[0]);
            self.first[start..][..BATCH].copy_from_slice(&votes[1]);
            self.second[start..][..BATCH].copy_from_slice(&votes[2]);
        }
    }
}

/// atan2(y, x) / π, within 0.3°.
#[inline(always)]
fn half_turns(x: f32, y: f32) -> f32 {
    let steep = y.abs() > x.abs();
    let (short, long) = if steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    let ratio = short / (long + 1e-6);
    let octant = ratio * (0.337 - 0.087 * ratio);
    let quadrant = if steep { 0.5 - octant } else { octant };
    (if x < 0.0 { 1.0 - quadrant } else { quadrant }).copysign(y)
}

/// Within 3%: a float's bits are nearly its logarithm.
#[inline(always)]
fn fourth_root(value: f32) -> f32 {
    f32::from_bits((value.to_bits() >> 2) + 0x2f9b_4000)
}
