//! Sums the pixels' votes over square cells.

use fearless_simd::prelude::*;

use super::gradient::{BATCH, Gradient, ORIENTATIONS, Votes};

/// Each cell has a sum per orientation, and then the sum of its grey values.
pub(super) const SUMS: usize = ORIENTATIONS + 1;

/// The grey pixels of some cells, inside a border of one pixel that only their gradients use.
pub struct Canvas {
    pub pixels: Vec<u8>,
    pub stride: usize,
    pub(super) cell: usize,
    pub(super) columns: usize,
    pub(super) rows: usize,
}

impl Canvas {
    /// Requires cells of 2 to 4 pixels.
    pub fn new(cell: usize, columns: usize, rows: usize) -> Self {
        assert!((2..=4).contains(&cell));
        let stride = (columns * cell + 2).next_multiple_of(8);
        Self { pixels: vec![0; stride * (rows * cell + 2) + 2 * BATCH], stride, cell, columns, rows }
    }

    /// The rows to fill, border included.
    pub fn area(&mut self) -> &mut [u8] {
        &mut self.pixels[..self.stride * (self.rows * self.cell + 2)]
    }

    /// How far apart a row of cells keeps its [`SUMS`] runs of sums. Each run has room to spare after its cells.
    pub(super) fn pitch(&self) -> usize {
        (self.columns + 1).next_multiple_of(16)
    }

    /// Returns the sums by row, then kind, then column, and a run's length to spare at the end.
    #[inline(always)]
    pub(super) fn sum_cells<S: Simd>(&self, simd: S, mask: Gradient, signed: bool) -> Vec<u16> {
        match self.cell {
            2 => self.sum_cells_of::<S, 2>(simd, mask, signed),
            3 => self.sum_cells_of::<S, 3>(simd, mask, signed),
            _ => self.sum_cells_of::<S, 4>(simd, mask, signed),
        }
    }

    #[inline(always)]
    fn sum_cells_of<S: Simd, const CELL: usize>(&self, simd: S, mask: Gradient, signed: bool) -> Vec<u16> {
        let (pitch, lanes) = (self.pitch(), S::u8s::LEN);
        let mut sums = vec![0u16; (self.rows * SUMS + 1) * pitch];
        let mut votes = Votes::default();
        let run = pitch * CELL;
        let mut by_column = vec![0u8; SUMS * run + BATCH];
        for (row, sums) in sums.chunks_exact_mut(SUMS * pitch).take(self.rows).enumerate() {
            let pixels = &self.pixels[row * CELL * self.stride..];
            votes.cast(pixels, self.stride, CELL * self.stride, mask, signed);
            // Right to left, because a vector may spill into the start of the next run.
            for x in (0..self.columns * CELL).step_by(lanes).rev() {
                let zero = S::u8s::splat(simd, 0);
                let (mut orientation, mut first, mut second) = ([zero; CELL], [zero; CELL], [zero; CELL]);
                let mut grey = zero;
                for y in 0..CELL {
                    let at = y * self.stride + x;
                    orientation[y] = S::u8s::from_slice(simd, &votes.orientation[at..][..lanes]);
                    first[y] = S::u8s::from_slice(simd, &votes.first[at..][..lanes]);
                    second[y] = S::u8s::from_slice(simd, &votes.second[at..][..lanes]);
                    grey += S::u8s::from_slice(simd, &pixels[at + self.stride + 1..][..lanes]) >> 2;
                }
                for bin in 0..ORIENTATIONS {
                    let before = ((bin + ORIENTATIONS - 1) % ORIENTATIONS) as u8;
                    let mut sum = zero;
                    for y in 0..CELL {
                        let spilled = orientation[y].simd_eq(before).select(second[y], zero);
                        sum += orientation[y].simd_eq(bin as u8).select(first[y], spilled);
                    }
                    sum.store_slice(&mut by_column[bin * run + x..][..lanes]);
                }
                grey.store_slice(&mut by_column[ORIENTATIONS * run + x..][..lanes]);
            }
            for (sum, columns) in sums.iter_mut().zip(by_column.as_chunks::<CELL>().0) {
                *sum = add_bytes(columns);
            }
        }
        sums
    }
}

/// Adds within one word, which vectorises with no shuffles.
#[inline(always)]
fn add_bytes<const COUNT: usize>(bytes: &[u8; COUNT]) -> u16 {
    let mut word = [0; 4];
    word[..COUNT].copy_from_slice(bytes);
    let word = u32::from_le_bytes(word);
    let pairs = (word & 0x00ff_00ff) + (word >> 8 & 0x00ff_00ff);
    (pairs + (pairs >> 16)) as u16
}
