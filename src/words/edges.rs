//! Turns probabilities of cells into probabilities of pixels that follow the image's edges.
//!
//! This is joint bilateral upsampling: a pixel averages the 5×5 cells around it, each weighted by how near it is and
//! by 1 / (1 + |Δcolour|² / σ²)². It runs on the image at half size, and the result is then interpolated.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::dense::{CELL, Pyramid};
use super::plane::{BAND, Colours, Plane};

/// The side of a cell in the image at half size.
const SIDE: usize = CELL / 2;
const REACH: usize = 2;
const CELL_SIGMA: f32 = 0.85;
const COLOUR_SIGMAS: [f32; 3] = [16.0, 5.0, 5.0];

/// The probabilities of the pixels of `pyramid` at half size, given those of its cells.
pub fn follow_edges(level: Level, cells: &Plane<f32>, pyramid: &Pyramid) -> Plane<f32> {
    let (pixels, means) = (pyramid.octave(1), pyramid.octave(3));
    let (width, height) = (pixels[0].width, pixels[0].height);
    let mut out = Plane::new(width, height);
    out.values.par_chunks_mut(BAND * SIDE * width).enumerate().for_each(|(band, out)| {
        dispatch!(level, simd => follow_band(simd, cells, means, pixels, band * BAND, out));
    });
    out
}

#[inline(always)]
fn follow_band<S: Simd>(simd: S, cells: &Plane<f32>, means: &Colours, pixels: &Colours, top: usize, out: &mut [f32]) {
    let width = pixels[0].width;
    let padded = width.next_multiple_of(16);
    let gains = COLOUR_SIGMAS.map(f32::recip);
    let nearness = |cell: usize, pixel: usize| {
        let distance = cell as f32 - REACH as f32 + 0.5 - (pixel as f32 + 0.5) / SIDE as f32;
        (-distance * distance / (2.0 * CELL_SIGMA * CELL_SIGMA)).exp()
    };
    let across: [[f32; 16]; 2 * REACH + 1] = std::array::from_fn(|c| std::array::from_fn(|x| nearness(c, x % SIDE)));
    // Each cell is repeated for its pixels, so that a neighbour of 16 pixels is one load.
    let repeated = |y: usize| -> [Vec<f32>; 4] {
        std::array::from_fn(|channel| {
            let value = |x: usize| match channel {
                3 => cells.at(x, y),
                _ => f32::from(means[channel].at(x, y)) * gains[channel],
            };
            let row = (0..padded / SIDE + 2 * REACH).map(|x| [value(x.saturating_sub(REACH)); SIDE]);
            row.collect::<Vec<_>>().into_flattened()
        })
    };
    let rows = out.len() / width;
    let near: Vec<_> =
        (0..rows.div_ceil(SIDE) + 2 * REACH).map(|y| repeated((top + y).saturating_sub(REACH))).collect();
    let mut own = [vec![0.0; padded], vec![0.0; padded], vec![0.0; padded]];
    for (y, out) in out.chunks_mut(width).enumerate() {
        for ((own, plane), gain) in own.iter_mut().zip(pixels).zip(gains) {
            own.iter_mut().zip(plane.row(top * SIDE + y)).for_each(|(own, &byte)| *own = f32::from(byte) * gain);
        }
        let down: [f32; 2 * REACH + 1] = std::array::from_fn(|cell| nearness(cell, y % SIDE));
        for (x, out) in (0..).step_by(16).zip(out.chunks_mut(16)) {
            let (mut sum, mut total) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for (row, &down) in near[y / SIDE..].iter().zip(&down) {
                for (cell, across) in across.iter().enumerate() {
                    let mut unlike = f32x16::splat(simd, 1.0);
                    for (own, theirs) in own.iter().zip(row) {
                        let theirs = f32x16::from_slice(simd, &theirs[x + cell * SIDE..][..16]);
                        let difference = f32x16::from_slice(simd, &own[x..][..16]) - theirs;
                        unlike = difference.mul_add(difference, unlike);
                    }
                    let weight = f32x16::from_slice(simd, across) * down / (unlike * unlike);
                    sum = weight.mul_add(f32x16::from_slice(simd, &row[3][x + cell * SIDE..][..16]), sum);
                    total += weight;
                }
            }
            out.copy_from_slice(&(sum / total).min(1.0).as_slice()[..out.len()]);
        }
    }
}

/// Interpolates `plane` at `width`×`height` places that lie `steps` of its own apart, across and down.
pub fn stretch(plane: &Plane<f32>, width: usize, height: usize, steps: [f32; 2]) -> Plane<f32> {
    let source = |at: usize, step: f32, count: usize| {
        let place = ((at as f32 + 0.5) * step - 0.5).clamp(0.0, (count - 1) as f32);
        (place as usize, (place as usize + 1).min(count - 1), place.fract())
    };
    let columns: Vec<_> = (0..width).map(|x| source(x, steps[0], plane.width)).collect();
    let mut wide = Plane::<f32>::new(width, plane.height);
    wide.values.par_chunks_mut(width).enumerate().with_min_len(4 * BAND).for_each(|(y, out)| {
        let row = plane.row(y);
        for (out, &(left, right, share)) in out.iter_mut().zip(&columns) {
            *out = row[left] + (row[right] - row[left]) * share;
        }
    });
    let mut out = Plane::new(width, height);
    out.values.par_chunks_mut(width).enumerate().with_min_len(4 * BAND).for_each(|(y, out)| {
        let (upper, lower, share) = source(y, steps[1], plane.height);
        for ((out, upper), lower) in out.iter_mut().zip(wide.row(upper)).zip(wide.row(lower)) {
            *out = upper + (lower - upper) * share;
        }
    });
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd;

    #[test]
    fn the_mask_moves_to_the_edge_inside_a_cell() {
        // The edge is at x = 26, a quarter of the way through the fourth cell.
        let image = std::array::from_fn(|_| Plane::from_fn(64, 24, |x, _| if x < 26 { 200 } else { 40 }));
        let pyramid = Pyramid::new(simd::level(), image);
        let cells = Plane::from_fn(8, 3, |x, _| [1.0, 1.0, 1.0, 0.25, 0.0, 0.0, 0.0, 0.0][x]);
        for (name, level) in simd::available() {
            let mask = stretch(&follow_edges(level, &cells, &pyramid), 64, 24, [0.5; 2]);
            assert!(mask.at(24, 12) > 0.9 && mask.at(27, 12) < 0.1, "{name}");
        }
    }
}
