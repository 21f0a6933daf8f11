//! SURF (Bay, Ess, Tuytelaars and Van Gool, 2008): keypoints and 64-value descriptors from an integral image.
//!
//! A keypoint is a maximum, over place and scale, of Dxx·Dyy − (0.9·Dxy)², where the D are box filters of side
//! L = 9, 15, 21, 27, … and the scale is s = 1.2·L / 9. Its angle is that of the longest sum of Haar responses within
//! a sector of 60°. Its descriptor is Σdx, Σdy, Σ|dx| and Σ|dy| in 4×4 squares of side 5·s, turned to that angle.
//! Places and angles follow the boxes' conventions.

use std::f32::consts::TAU;

use rayon::prelude::*;

use super::plane::Plane;
use crate::image::View;

/// The values in a descriptor.
pub const LENGTH: usize = 64;
const OCTAVES: usize = 4;
/// The filters of one octave. Maxima are sought in all but the first and the last.
const LAYERS: usize = 5;
/// The scale of a filter, for each pixel of its side.
const SCALE_PER_SIDE: f32 = 1.2 / 9.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Keypoint {
    pub x: f32,
    pub y: f32,
    /// The side of its filter, in pixels.
    pub size: f32,
    pub response: f32,
}

/// The sums of all pixels above and left of each pixel corner. They wrap, which differences undo.
pub struct Integral(Plane<u32>);

impl Integral {
    /// Requires a grey image.
    pub fn new(image: View) -> Self {
        let mut sums = Plane::<u32>::new(image.width() + 1, image.height() + 1);
        for y in 0..image.height() {
            let (above, row) = sums.values[y * sums.width..].split_at_mut(sums.width);
            let mut running = 0u32;
            for ((sum, above), &pixel) in row[1..].iter_mut().zip(&above[1..]).zip(image.row(y)) {
                running = running.wrapping_add(pixel.into());
                *sum = above.wrapping_add(running);
            }
        }
        Self(sums)
    }

    /// The sum of a box, which lies inside the image.
    #[inline(always)]
    fn sum(&self, left: usize, top: usize, width: usize, height: usize) -> f32 {
        let at = |x: usize, y: usize| self.0.values[y * self.0.width + x];
        let across = |y| at(left + width, y).wrapping_sub(at(left, y));
        across(top + height).wrapping_sub(across(top)) as f32
    }

    /// The Hessian's determinant from the filter of `side` centred on a pixel, or 0 where the filter doesn't fit.
    #[inline(always)]
    fn determinant(&self, x: usize, y: usize, side: usize) -> f32 {
        let (half, lobe) = (side / 2, side / 3);
        if x < half || y < half || x + half + 1 >= self.0.width || y + half + 1 >= self.0.height {
            return 0.0;
        }
        let (broad, left, top) = (2 * lobe - 1, x + 1 - lobe, y + 1 - lobe);
        let xx = self.sum(x - half, top, side, broad) - 3.0 * self.sum(x - lobe / 2, top, lobe, broad);
        let yy = self.sum(left, y - half, broad, side) - 3.0 * self.sum(left, y - lobe / 2, broad, lobe);
        let square = |left, top| self.sum(left, top, lobe, lobe);
        let xy = square(x - lobe, y - lobe) + square(x + 1, y + 1) - square(x + 1, y - lobe) - square(x - lobe, y + 1);
        (xx * yy - 0.81 * xy * xy) / (side as f32).powi(4)
    }

    /// The keypoints whose response, on grey levels from 0 to 255, is above `threshold`.
    pub fn detect(&self, threshold: f32) -> Vec<Keypoint> {
        let in_octave = |octave: usize| {
            let step = 1 << octave;
            let side = |layer: usize| 3 * (2 * step * (layer + 1) + 1);
            let (width, height) = ((self.0.width - 1) / step, (self.0.height - 1) / step);
            let respond =
                |layer| Plane::from_fn(width, height, |x, y| self.determinant(x * step, y * step, side(layer)));
            let layers: Vec<_> = (0..LAYERS).into_par_iter().map(respond).collect();
            let mut keypoints = Vec::new();
            for (layer, three) in (1..).zip(layers.windows(3)) {
                let margin = side(layer + 1) / 2 / step + 2;
                for y in margin..height.saturating_sub(margin) {
                    for x in margin..width.saturating_sub(margin) {
                        let response = three[1].values[y * width + x];
                        let near = |[i, j, k]: [usize; 3]| three[k].values[(y + j - 1) * width + x + i - 1];
                        if response > threshold
                            && let Some([dx, dy, ds]) = summit(near)
                        {
                            let [x, y] = [x as f32 + dx, y as f32 + dy].map(|place| place * step as f32 + 0.5);
                            keypoints.push(Keypoint {
                                x,
                                y,
                                size: side(layer) as f32 + ds * 6.0 * step as f32,
                                response,
                            });
                        }
                    }
                }
            }
            keypoints
        };
        (0..OCTAVES).into_par_iter().map(in_octave).collect::<Vec<_>>().concat()
    }

    /// The responses across and down of Haar wavelets of side 2·`half` at a place, or 0 where they don't fit.
    #[inline(always)]
    fn haar(&self, x: f32, y: f32, half: usize) -> [f32; 2] {
        let (x, y) = ((x + 0.5) as usize, (y + 0.5) as usize);
        if x < half || y < half || x.saturating_add(half) >= self.0.width || y.saturating_add(half) >= self.0.height {
            return [0.0; 2];
        }
        let whole = self.sum(x - half, y - half, 2 * half, 2 * half);
        [2.0 * self.sum(x, y - half, half, 2 * half) - whole, 2.0 * self.sum(x - half, y, 2 * half, half) - whole]
    }

    /// The keypoint's angle, in radians.
    fn angle(&self, keypoint: &Keypoint, weights: &[f32; 13]) -> f32 {
        const BINS: usize = 72;
        let scale = keypoint.size * SCALE_PER_SIDE;
        let half = ((2.0 * scale + 0.5) as usize).max(1);
        let mut bins = [[0.0; 2]; BINS];
        for (j, i) in (-6..=6i32).flat_map(|j| (-6..=6i32).map(move |i| (j, i))).filter(|(j, i)| i * i + j * j <= 36) {
            let weight = weights[(i + 6) as usize] * weights[(j + 6) as usize];
            let [dx, dy] = self.haar(keypoint.x + i as f32 * scale, keypoint.y + j as f32 * scale, half);
            let bin = &mut bins[((dy.atan2(dx) / TAU + 1.0) * BINS as f32) as usize % BINS];
            *bin = [bin[0] + weight * dx, bin[1] + weight * dy];
        }
        let sector =
            |first: usize| [0, 1].map(|i| (first..first + BINS / 6).map(|bin| bins[bin % BINS][i]).sum::<f32>());
        let length = |[x, y]: &[f32; 2]| x * x + y * y;
        let [x, y] = (0..BINS).map(sector).max_by(|a, b| length(a).total_cmp(&length(b))).expect("there are sectors");
        y.atan2(x)
    }

    /// Each keypoint's angle in degrees, and its descriptor, which has unit length unless the patch is flat.
    pub fn describe(&self, keypoints: &[Keypoint]) -> Vec<(f32, [f32; LENGTH])> {
        let gaussian = |offset: f32, sigma: f32| (-offset * offset / (2.0 * sigma * sigma)).exp();
        let around = std::array::from_fn(|i| gaussian(i as f32 - 6.0, 2.0));
        let weights: [f32; 20] = std::array::from_fn(|i| gaussian(i as f32 - 9.5, 3.3));
        let describe = |keypoint: &Keypoint| {
            let (angle, scale) = (self.angle(keypoint, &around), keypoint.size * SCALE_PER_SIDE);
            let ((sin, cos), half) = (angle.sin_cos(), ((scale + 0.5) as usize).max(1));
            let mut squares = [[0.0; 4]; 16];
            for (j, down) in weights.iter().enumerate() {
                for (i, across) in weights.iter().enumerate() {
                    let (u, v) = ((i as f32 - 9.5) * scale, (j as f32 - 9.5) * scale);
                    let [dx, dy] = self.haar(keypoint.x + u * cos - v * sin, keypoint.y + u * sin + v * cos, half);
                    let (du, dv) = (down * across * (dx * cos + dy * sin), down * across * (dy * cos - dx * sin));
                    let sums = &mut squares[j / 5 * 4 + i / 5];
                    *sums = [sums[0] + du, sums[1] + dv, sums[2] + du.abs(), sums[3] + dv.abs()];
                }
            }
            let values = squares.as_flattened();
            let norm = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            (angle.to_degrees().rem_euclid(360.0), std::array::from_fn(|i| values[i] / norm))
        };
        keypoints.par_iter().with_min_len(64).map(describe).collect()
    }
}

/// Where the middle of 3×3×3 responses is their maximum, the offset from it to the top of the quadratic through them.
fn summit(near: impl Fn([usize; 3]) -> f32) -> Option<[f32; 3]> {
    let middle = near([1; 3]);
    if (0..27).any(|at| at != 13 && near([at % 3, at / 3 % 3, at / 9]) >= middle) {
        return None;
    }
    let moved = |moves: &[(usize, usize)]| {
        let mut place = [1; 3];
        moves.iter().for_each(|&(axis, to)| place[axis] = to);
        near(place)
    };
    let slope = [0, 1, 2].map(|a| (moved(&[(a, 0)]) - moved(&[(a, 2)])) / 2.0);
    let curvature = |a: usize, b: usize| {
        let corner = |i, j| moved(&[(a, i), (b, j)]);
        match a == b {
            true => moved(&[(a, 0)]) + moved(&[(a, 2)]) - 2.0 * middle,
            false => (corner(0, 0) + corner(2, 2) - corner(0, 2) - corner(2, 0)) / 4.0,
        }
    };
    // Cramer's rule: the determinant with one row replaced by the slope, over the determinant itself.
    let determinant = |replaced: usize| {
        let [p, q, r] = [0, 1, 2].map(|a| if a == replaced { slope } else { [0, 1, 2].map(|b| curvature(a, b)) });
        (0..3).map(|i| p[i] * (q[(i + 1) % 3] * r[(i + 2) % 3] - q[(i + 2) % 3] * r[(i + 1) % 3])).sum::<f32>()
    };
    let offset = [0, 1, 2].map(|axis| determinant(axis) / determinant(usize::MAX));
    offset.iter().all(|value| value.abs() <= 1.0).then_some(offset)
}
