//! Pieces of a level, each with the planes that its windows read.
//!
//! A cell has the same value in every tile that holds it, and each window belongs to one tile. So a tiled scan finds
//! exactly what a whole one would, and an image of any size needs the planes of one tile per thread.

use rayon::prelude::*;

use super::{Stage, Stopwatch};
use crate::geometry::Pose;
use crate::hog::{Hog, PLANES, Planes};
use crate::image::{Octaves, Rect, Step};
use crate::simd;

/// Rows of cells that one task computes.
const BAND: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub step: Step,
    /// The cells on which windows are centred.
    pub cells: Rect,
    /// The planes extend this many cells further on each side.
    pub radius: usize,
}

impl Tile {
    /// The cells of a level that cover `bounds` of the image.
    pub fn cells_over(bounds: [f32; 4], step: Step, cell: usize) -> Rect {
        Rect::covering(std::array::from_fn(|i| (bounds[i] + step.phase()[i % 2]) / (step.value() * cell as f32)))
    }

    /// All the cells of a level.
    pub fn cells_of(octaves: &Octaves, step: Step, cell: usize) -> Rect {
        Self::cells_over([0.0, 0.0, octaves.source().width() as f32, octaves.source().height() as f32], step, cell)
    }

    pub fn planes(&self, hog: &Hog, octaves: &Octaves, stride: usize, watch: &Stopwatch) -> Planes {
        let padded = self.cells.grown(self.radius);
        let known = padded.within(Self::cells_of(octaves, self.step, hog.cell));
        let mut planes = watch.time(Stage::Planes, || Planes::blank(stride, padded.height()));
        let rows = planes.rows_mut((known.top - padded.top) as usize, known.height());
        let band = known.height().div_ceil(known.height().div_ceil(BAND));
        rows.par_chunks_mut(band * PLANES * stride).enumerate().for_each(|(index, rows)| {
            let top = known.top + (index * band) as isize;
            let cells = Rect { top, bottom: top + band as isize, ..known }.within(known);
            let mut canvas = hog.canvas(cells.width(), cells.height());
            let (pitch, cell, blended) = (canvas.stride, hog.cell as isize, cells.grown(1));
            let [left, top, right, bottom] =
                [blended.left, blended.top, blended.right, blended.bottom].map(|v| v * cell);
            let pixels = Rect { left, top, right, bottom }.grown(1);
            watch.time(Stage::Pyramid, || self.step.resample(simd::level(), octaves, pixels, canvas.area(), pitch));
            watch.time(Stage::Planes, || {
                hog.compute(simd::level(), &canvas, rows, stride, (known.left - padded.left) as usize)
            });
        });
        planes
    }

    /// Moves a window's box to the tile's cell at `column` and `row`, in the image's pixels.
    pub fn place(&self, window: Pose, cell: usize, column: usize, row: usize) -> Pose {
        let (step, [left, top]) = (self.step.value(), self.step.phase());
        let centre = |first: isize, offset: usize| ((first + offset as isize) as f32 + 0.5) * cell as f32 * step;
        Pose { x: centre(self.cells.left, column) - left, y: centre(self.cells.top, row) - top, ..window.scaled(step) }
    }
}
