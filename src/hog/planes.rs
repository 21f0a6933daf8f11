//! One byte per cell and orientation, laid out so that one load reads a probe for many neighbouring windows.
//!
//! There is a plane every 11.25°, however wide the bins are: with 4 bins, each plane holds a bin 45° wide, and
//! neighbouring planes overlap. So a bin can be steered by a fraction of its own width.

use fearless_simd::{Level, dispatch};
use serde::{Deserialize, Serialize};

use super::cells::{Canvas, SUMS};
use super::gradient::{Gradient, ORIENTATIONS};

/// Added to the energy that a cell is divided by, so that flat areas stay flat.
const NOISE_FLOOR: f32 = 1024.0;
/// The plane of all orientations' votes together.
pub const ENERGY: usize = ORIENTATIONS;
/// The plane of grey values.
pub const BRIGHTNESS: usize = ORIENTATIONS + 1;
pub const PLANES: usize = ORIENTATIONS + 2;
/// The most windows that one vector holds.
pub const LANES: usize = 64;
/// Values are stored less 128, because AVX2 compares only signed bytes.
const BLANK: i8 = i8::MIN;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    /// Each cell is blended with its neighbours, and divided by their energy.
    Smooth,
    /// Plain sums, from an integral histogram.
    Integral,
}

/// How planes are computed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hog {
    /// A cell's side in pixels: 2, 3 or 4.
    pub cell: usize,
    /// Bins per 180°: 4, 8 or 16.
    pub bins: usize,
    pub gradient: Gradient,
    pub pooling: Pooling,
}

/// Cells by row, then plane, then column. Those that nothing was written to are blank, as is all outside an image.
pub struct Planes {
    data: Vec<i8>,
    stride: usize,
}

impl Planes {
    pub fn blank(stride: usize, rows: usize) -> Self {
        Self { data: vec![BLANK; rows * PLANES * stride + LANES], stride }
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    /// Everything from a cell's first plane on.
    pub fn from(&self, column: usize, row: usize) -> &[i8] {
        &self.data[row * PLANES * self.stride + column..]
    }

    pub fn rows_mut(&mut self, first: usize, count: usize) -> &mut [i8] {
        &mut self.data[first * PLANES * self.stride..][..count * PLANES * self.stride]
    }
}

impl Hog {
    pub fn is_valid(&self) -> bool {
        (2..=4).contains(&self.cell) && [4, 8, 16].contains(&self.bins)
    }

    /// A canvas for `columns`×`rows` cells. It has one more cell on each side, for blending.
    pub fn canvas(&self, columns: usize, rows: usize) -> Canvas {
        Canvas::new(self.cell, columns + 2, rows + 2)
    }

    /// Writes the canvas's cells into `rows` of planes, from `column` on.
    pub fn compute(&self, level: Level, canvas: &Canvas, rows: &mut [i8], stride: usize, column: usize) {
        dispatch!(level, simd => {
            let sums = match self.pooling {
                Pooling::Smooth => canvas.sum_cells(simd, self.gradient, false),
                Pooling::Integral => canvas.sum_cells_by_integral(self.gradient),
            };
            self.finish(canvas, &sums, rows, stride, column)
        })
    }

    #[inline(always)]
    fn finish(&self, canvas: &Canvas, sums: &[u16], rows: &mut [i8], stride: usize, column: usize) {
        const RUN: usize = 32;
        let (pitch, columns) = (canvas.pitch(), canvas.columns - 2);
        let length = SUMS * pitch;
        // Either way, a cell's pooled sum is 16 times its own in a uniform area.
        let side = u16::from(self.pooling == Pooling::Smooth);
        let middle = 4 - 2 * side;
        let floor = NOISE_FLOOR * (self.cell * self.cell) as f32 / 16.0;
        let spread = ORIENTATIONS / self.bins;
        let mut tall = vec![0u16; length + RUN + 2];
        for (y, row) in rows.chunks_exact_mut(PLANES * stride).enumerate() {
            let [above, level, below] = [0, 1, 2].map(|offset| &sums[(y + offset) * length..][..length]);
            for (((tall, &above), &level), &below) in tall.iter_mut().zip(above).zip(level).zip(below) {
                *tall = side * (above + below) + middle * level;
            }
            for x in (0..columns).step_by(RUN) {
                let mut pooled = [[0u16; RUN]; SUMS];
                for (kind, pooled) in pooled.iter_mut().enumerate() {
                    let tall: &[u16; RUN + 2] = tall[kind * pitch + x..].first_chunk().expect("it has room to spare");
                    for i in 0..RUN {
                        pooled[i] = side * (tall[i] + tall[i + 2]) + middle * tall[i + 1];
                    }
                }
                let mut energy = [0u16; RUN];
                for pooled in &pooled[..ORIENTATIONS] {
                    for i in 0..RUN {
                        energy[i] = energy[i].wrapping_add(pooled[i]);
                    }
                }
                let mut gain = [1 << 12; RUN];
                if self.pooling == Pooling::Smooth {
                    for i in 0..RUN {
                        gain[i] = crate::simd::nearest(floor * 30000.0 / (f32::from(energy[i]) + floor)) as u16;
                    }
                }
                // Each pass of [1 2 1] / 4 widens the bins: one makes them 22.5° wide, five 45°.
                for _ in 0..(spread * spread - 1) / 3 {
                    let (mut before, first) = (pooled[ORIENTATIONS - 1], pooled[0]);
                    for bin in 0..ORIENTATIONS {
                        let (this, after) = (pooled[bin], if bin + 1 < ORIENTATIONS { pooled[bin + 1] } else { first });
                        for i in 0..RUN {
                            pooled[bin][i] = (before[i] + 2 * this[i] + after[i]) >> 2;
                        }
                        before = this;
                    }
                }
                let mut values = [[0i8; RUN]; PLANES];
                for bin in 0..ORIENTATIONS {
                    for i in 0..RUN {
                        values[bin][i] = stored(((u32::from(pooled[bin][i]) * u32::from(gain[i])) >> 16) as u16);
                    }
                }
                for i in 0..RUN {
                    values[ENERGY][i] = stored(energy[i] >> 6);
                    values[BRIGHTNESS][i] = stored(pooled[ORIENTATIONS][i] >> 6);
                }
                let count = RUN.min(columns - x);
                for (plane, values) in values.iter().enumerate() {
                    let out = &mut row[plane * stride + column + x..];
                    if count == RUN {
                        out[..RUN].copy_from_slice(values)
                    } else {
                        out[..count].copy_from_slice(&values[..count])
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn stored(value: u16) -> i8 {
    value.min(255) as i8 ^ BLANK
}
