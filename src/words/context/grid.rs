//! A vector for each cell, and the convolutions over them.
//!
//! Cells lie row by row inside a border of zeros, and one zero cell serves as the end of a row and the start of the
//! next. Three neighbours in a row are then consecutive, so a 3×3 convolution is three matrix products with no copy.

use fearless_simd::Level;
use rayon::prelude::*;

use crate::words::product::{Strided, add_product};

/// The cells in one product: few enough that their vectors stay in the nearest cache.
const RUN: usize = 96;

#[derive(Clone, Default)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    values: Vec<f32>,
}

impl Grid {
    pub fn zeros(width: usize, height: usize, channels: usize) -> Self {
        Self { width, height, channels, values: vec![0.0; ((height + 2) * (width + 1) + 2) * channels] }
    }

    pub fn zeros_like(&self) -> Self {
        Self::zeros(self.width, self.height, self.channels)
    }

    /// Where the cell starts that is `x` across and `y` down from the border's corner.
    fn offset(&self, x: usize, y: usize) -> usize {
        (y * (self.width + 1) + x) * self.channels
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[self.offset(1, y + 1)..][..self.width * self.channels]
    }

    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        let start = self.offset(1, y + 1);
        &mut self.values[start..][..self.width * self.channels]
    }

    pub fn cells(&self) -> impl Iterator<Item = &[f32]> {
        (0..self.height).flat_map(|y| self.row(y).chunks_exact(self.channels))
    }

    pub fn cells_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        let (width, channels) = (self.width, self.channels);
        let rows = self.body_mut().chunks_exact_mut((width + 1) * channels);
        rows.flat_map(move |row| row.chunks_exact_mut(channels).take(width))
    }

    /// Every row, each followed by a cell of the border.
    pub fn body(&self) -> &[f32] {
        &self.values[self.offset(1, 1)..self.offset(1, self.height + 1)]
    }

    pub fn body_mut(&mut self) -> &mut [f32] {
        let range = self.offset(1, 1)..self.offset(1, self.height + 1);
        &mut self.values[range]
    }

    /// The values from the left end of row `row` of the `size`×`size` neighbourhood of the body's cell `cell`.
    fn neighbours(&self, size: usize, row: usize, cell: usize) -> &[f32] {
        let margin = 1 - size / 2;
        &self.values[self.offset(margin + cell, margin + row)..]
    }

    /// Adds the convolution of `input` with `weights`, which are `size`×`size`×input channels×own channels.
    pub fn add_convolution(&mut self, level: Level, input: &Grid, weights: &[f32], size: usize) {
        let (width, channels) = (self.width, self.channels);
        self.body_mut().par_chunks_mut(RUN * channels).enumerate().with_min_len(4).for_each(|(run, out)| {
            for (row, weights) in weights.chunks_exact(weights.len() / size).enumerate() {
                let cells = Strided::rows(input.neighbours(size, row, run * RUN), input.channels);
                add_product(level, cells, weights, out, channels);
            }
        });
        self.body_mut().chunks_exact_mut((width + 1) * channels).for_each(|row| row[width * channels..].fill(0.0));
    }

    /// Given that this is the gradient of a convolution of `input`, adds the gradient of its weights to `out`.
    pub fn add_weight_gradient(&self, level: Level, input: &Grid, size: usize, out: &mut [f32]) {
        for (run, gradients) in self.body().chunks(RUN * self.channels).enumerate() {
            for (row, out) in out.chunks_exact_mut(out.len() / size).enumerate() {
                let cells = Strided::columns(input.neighbours(size, row, run * RUN), input.channels);
                add_product(level, cells, gradients, out, self.channels);
            }
        }
    }

    /// Calls `visit` with each own cell and each of the up to four cells of `fine` that it covers.
    #[inline(always)]
    pub fn update_from_fine(&mut self, fine: &Grid, visit: impl Fn(&mut [f32], &[f32])) {
        let channels = self.channels;
        for y in 0..fine.height {
            for (own, pair) in self.row_mut(y / 2).chunks_exact_mut(channels).zip(fine.row(y).chunks(2 * channels)) {
                pair.chunks_exact(channels).for_each(|cell| visit(own, cell));
            }
        }
    }

    /// Adds to each own cell `share` of the cell of `coarse` that covers it.
    #[inline(always)]
    pub fn add_coarse(&mut self, coarse: &Grid, share: f32) {
        let channels = self.channels;
        for y in 0..self.height {
            for (pair, cell) in self.row_mut(y).chunks_mut(2 * channels).zip(coarse.row(y / 2).chunks_exact(channels)) {
                pair.chunks_exact_mut(channels).for_each(|own| add(own, cell, share));
            }
        }
    }
}

#[inline(always)]
pub fn add(sums: &mut [f32], values: &[f32], share: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += share * value);
}

/// The weights whose convolution carries a gradient back through the convolution with `weights`.
pub fn reversed(weights: &[f32], inputs: usize, outputs: usize) -> Vec<f32> {
    let taps = weights.chunks_exact(inputs * outputs).rev();
    taps.map(|tap| crate::words::product::transposed(tap, outputs)).collect::<Vec<_>>().concat()
}
