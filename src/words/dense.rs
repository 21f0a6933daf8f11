//! Dense upright RootSIFT: one descriptor for each 8×8-pixel cell, at every level of a pyramid.
//!
//! A gradient is split between the two nearest of 8 directions, exactly and with no angle: the axis gets
//! ||gx| − |gy|| and the diagonal gets √2·min(|gx|, |gy|). These are summed over blocks of 4×4 pixels. A descriptor
//! is the 4×4 blocks around a cell's centre, as √(h / Σh), so it spans 16 pixels of its level.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::nearest::MAX_LEVEL;
use super::plane::{BAND, Colours, Plane, octaves};

/// The side of a cell, in pixels of its level.
pub const CELL: usize = 8;
/// Each level is half the size of the one before.
pub const LEVELS: usize = 4;
/// The bytes in a descriptor.
pub const LENGTH: usize = 128;
/// The values in a cell's look: for each of its four blocks, the directions, their strength and the colour.
pub const LOOK: usize = 48;

const BLOCK: usize = CELL / 2;
const DIRECTIONS: usize = 8;
/// Added to Σh, so that a flat patch gives a short descriptor and not its noise magnified: a gradient of 2 a pixel.
const FLAT: f32 = 512.0;

/// The cells of one level, row by row.
pub struct Cells {
    pub width: usize,
    pub height: usize,
    pub descriptors: Vec<u8>,
    /// What a word leaves out: the cell's colours, its contrast, and its own gradients unrounded.
    pub looks: Vec<f32>,
}

/// An image, and the halvings of it that descriptors and masks read.
pub struct Pyramid(Vec<Colours>);

impl Pyramid {
    pub fn new(level: Level, image: Colours) -> Self {
        // The last level's blocks take their colours from two halvings further down.
        Self(octaves(level, image, LEVELS + 1))
    }

    pub fn octave(&self, halvings: usize) -> &Colours {
        &self.0[halvings]
    }

    /// Describes every cell of the image halved `halvings` times, which is under [`LEVELS`].
    pub fn describe(&self, level: Level, halvings: usize) -> Cells {
        let (light, colours) = (&self.0[halvings][0], &self.0[halvings + 2]);
        let (width, height) = (light.width.div_ceil(CELL), light.height.div_ceil(CELL));
        let mut descriptors = vec![0; width * height * LENGTH];
        let mut looks = vec![0.0; width * height * LOOK];
        let bands = descriptors.par_chunks_mut(BAND * width * LENGTH).zip(looks.par_chunks_mut(BAND * width * LOOK));
        bands.enumerate().for_each(|(band, (descriptors, looks))| {
            dispatch!(level, simd => describe_band(simd, light, colours, band * BAND, descriptors, looks));
        });
        Cells { width, height, descriptors, looks }
    }
}

/// A row of blocks, with an empty one at each end.
#[derive(Clone)]
struct Blocks {
    roots: Vec<[f32; DIRECTIONS]>,
    totals: Vec<f32>,
}

#[inline(always)]
fn describe_band<S: Simd>(
    simd: S,
    light: &Plane<u8>,
    colours: &Colours,
    top: usize,
    descriptors: &mut [u8],
    looks: &mut [f32],
) {
    let width = light.width.div_ceil(CELL);
    let empty = Blocks { roots: vec![[0.0; DIRECTIONS]; 2 * width + 2], totals: vec![0.0; 2 * width + 2] };
    let mut window: [Blocks; 4] = std::array::from_fn(|_| empty.clone());
    let mut columns = vec![0; (DIRECTIONS + 2) * width * CELL];
    sum_blocks(light, (2 * top).checked_sub(1), &mut columns, &mut window[2]);
    sum_blocks(light, Some(2 * top), &mut columns, &mut window[3]);
    let rows = descriptors.chunks_mut(width * LENGTH).zip(looks.chunks_mut(width * LOOK));
    for (y, (descriptors, looks)) in (top..).zip(rows) {
        window.rotate_left(2);
        sum_blocks(light, Some(2 * y + 1), &mut columns, &mut window[2]);
        sum_blocks(light, Some(2 * y + 2), &mut columns, &mut window[3]);
        let cells = descriptors.as_chunks_mut::<LENGTH>().0.iter_mut().zip(looks.as_chunks_mut::<LOOK>().0);
        for (x, (descriptor, look)) in cells.enumerate() {
            let total: f32 = window.iter().map(|blocks| blocks.totals[2 * x..][..4].iter().sum::<f32>()).sum();
            let gain = (total + FLAT).sqrt().recip();
            for (bytes, blocks) in descriptor.chunks_exact_mut(32).zip(&window) {
                let pairs = blocks.roots[2 * x..][..4].as_flattened().chunks_exact(16);
                for (bytes, roots) in bytes.chunks_exact_mut(16).zip(pairs) {
                    let scaled = (f32x16::from_slice(simd, roots) * (256.0 * gain)).min(f32::from(MAX_LEVEL));
                    let whole = scaled.to_int::<fearless_simd::i32x16<S>>().to_array();
                    bytes.iter_mut().zip(whole).for_each(|(byte, value)| *byte = value as u8);
                }
            }
            for (row, blocks) in window[1..3].iter().enumerate() {
                let roots = f32x16::from_slice(simd, blocks.roots[2 * x + 1..][..2].as_flattened());
                (roots * (12.0 * gain) - 0.7).store_slice(&mut look[16 * row..][..16]);
                for side in 0..2 {
                    let colour = |channel: usize| f32::from(colours[channel].at(2 * x + side, 2 * y + row)) - 128.0;
                    let strength = blocks.totals[2 * x + 1 + side].sqrt().sqrt() - 3.5;
                    let values = [strength * 0.7, colour(0) / 56.0, colour(1) / 10.0, colour(2) / 10.0];
                    look[32 + 8 * row + 4 * side..][..4].copy_from_slice(&values);
                }
            }
        }
    }
}

/// Fills `blocks` from that row of blocks. `columns` is scratch space for ten rows of whole cells.
#[inline(always)]
fn sum_blocks(light: &Plane<u8>, row: Option<usize>, columns: &mut [i16], blocks: &mut Blocks) {
    let (width, padded) = (light.width, columns.len() / (DIRECTIONS + 2));
    let (sums, gradients) = columns.split_at_mut(DIRECTIONS * padded);
    let (across, down) = gradients.split_at_mut(padded);
    sums.fill(0);
    for y in row.map_or(0..0, |row| row * BLOCK..light.height.min((row + 1) * BLOCK)) {
        let (above, here, below) = (light.row(y.saturating_sub(1)), light.row(y), light.row(y + 1));
        for ((gx, &left), &right) in across[1..].iter_mut().zip(here).zip(&here[2.min(width)..]) {
            *gx = i16::from(right) - i16::from(left);
        }
        for ((gy, &above), &below) in down.iter_mut().zip(above).zip(below) {
            *gy = i16::from(below) - i16::from(above);
        }
        let mut planes = sums.chunks_exact_mut(padded);
        let mut next = || planes.next().expect("there is a row of sums for each direction");
        add_direction(next(), across, down, |gx, gy| gx - gy.abs());
        add_direction(next(), across, down, |gx, gy| gx.min(gy));
        add_direction(next(), across, down, |gx, gy| gy - gx.abs());
        add_direction(next(), across, down, |gx, gy| gy.min(-gx));
        add_direction(next(), across, down, |gx, gy| -gx - gy.abs());
        add_direction(next(), across, down, |gx, gy| -gx.max(gy));
        add_direction(next(), across, down, |gx, gy| -gy - gx.abs());
        add_direction(next(), across, down, |gx, gy| gx.min(-gy));
    }
    blocks.totals.fill(0.0);
    let mut values = vec![0.0; padded / BLOCK];
    for (direction, sums) in sums.chunks_exact(padded).enumerate() {
        let length = if direction % 2 == 1 { std::f32::consts::SQRT_2 } else { 1.0 };
        for ((value, total), four) in values.iter_mut().zip(&mut blocks.totals[1..]).zip(sums.as_chunks::<BLOCK>().0) {
            let sum = f32::from(four[0] + four[1] + four[2] + four[3]) * length;
            *total += sum;
            *value = sum.sqrt();
        }
        blocks.roots[1..].iter_mut().zip(&values).for_each(|(roots, &value)| roots[direction] = value);
    }
}

#[inline(always)]
fn add_direction(sums: &mut [i16], across: &[i16], down: &[i16], share: impl Fn(i16, i16) -> i16) {
    for ((sum, &gx), &gy) in sums.iter_mut().zip(across).zip(down) {
        *sum += share(gx, gy).max(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd;

    fn pyramid(level: Level, width: usize, height: usize, pixel: impl Fn(usize, usize) -> u8) -> Pyramid {
        Pyramid::new(level, std::array::from_fn(|_| Plane::from_fn(width, height, &pixel)))
    }

    fn texture(x: usize, y: usize) -> u8 {
        ((x * x * 7 + y * 31 + x * y * 13) % 251) as u8
    }

    #[test]
    fn every_instruction_set_gives_the_same_cells_at_any_size() {
        for (width, height) in [(1, 1), (2, 9), (67, 141)] {
            let describe = |level| pyramid(level, width, height, texture).describe(level, 0);
            let expected = describe(Level::baseline());
            assert_eq!((expected.width, expected.height), (width.div_ceil(CELL), height.div_ceil(CELL)));
            for (name, level) in simd::available() {
                let cells = describe(level);
                assert!(cells.descriptors == expected.descriptors && cells.looks == expected.looks, "{name}");
            }
        }
    }

    #[test]
    fn a_quarter_turn_of_the_image_turns_the_blocks_and_the_directions() {
        let level = simd::level();
        let upright = pyramid(level, 40, 40, texture).describe(level, 0).descriptors;
        let turned = pyramid(level, 40, 40, |x, y| texture(y, 39 - x)).describe(level, 0).descriptors;
        let middle = 12 * LENGTH;
        for at in 0..LENGTH {
            let (row, column, direction) = (at / 32, at / 8 % 4, at % 8);
            let moved = column * 32 + (3 - row) * 8 + (direction + 2) % 8;
            assert!(upright[middle + at].abs_diff(turned[middle + moved]) <= 1);
        }
        assert!(upright[middle..][..LENGTH].iter().any(|&value| value > 15));
    }
}
