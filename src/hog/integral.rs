//! Cell sums from an integral histogram (Porikli 2005), as the fern paper computes them.
//!
//! With I(x, y) the votes above and left of (x, y), a cell's votes are I(right, bottom) − I(left, bottom) −
//! I(right, top) + I(left, top). Only the rows of I on the cells' edges are kept. Sums wrap, and differences are exact.

use super::cells::{Canvas, SUMS};
use super::gradient::{Gradient, ORIENTATIONS, Votes};

type Histogram = [u16; ORIENTATIONS];

impl Canvas {
    /// The orientations' sums of [`Canvas::sum_cells`], unsigned. The grey sums stay 0.
    #[inline(always)]
    pub(super) fn sum_cells_by_integral(&self, mask: Gradient) -> Vec<u16> {
        let (pitch, cell) = (self.pitch(), self.cell);
        let mut sums = vec![0u16; (self.rows * SUMS + 1) * pitch];
        let mut votes = Votes::default();
        let mut bottom: Vec<Histogram> = vec![[0; ORIENTATIONS]; self.columns * cell + 1];
        let unit: [Histogram; ORIENTATIONS] = std::array::from_fn(|bin| std::array::from_fn(|i| u16::from(i == bin)));
        for (row, sums) in sums.chunks_exact_mut(SUMS * pitch).take(self.rows).enumerate() {
            let top = bottom.clone();
            votes.cast(&self.pixels[row * cell * self.stride..], self.stride, cell * self.stride, mask, false);
            for y in 0..cell {
                let mut running: Histogram = [0; ORIENTATIONS];
                for (at, total) in (y * self.stride..).zip(&mut bottom[1..]) {
                    let bin = usize::from(votes.orientation[at]);
                    let (this, next) = (&unit[bin % ORIENTATIONS], &unit[(bin + 1) % ORIENTATIONS]);
                    let (first, second) = (u16::from(votes.first[at]), u16::from(votes.second[at]));
                    for i in 0..ORIENTATIONS {
                        running[i] = running[i].wrapping_add(this[i] * first + next[i] * second);
                        total[i] = total[i].wrapping_add(running[i]);
                    }
                }
            }
            for column in 0..self.columns {
                for bin in 0..ORIENTATIONS {
                    let strip = |x: usize| bottom[x * cell][bin].wrapping_sub(top[x * cell][bin]);
                    sums[bin * pitch + column] = strip(column + 1).wrapping_sub(strip(column));
                }
            }
        }
        sums
    }
}
