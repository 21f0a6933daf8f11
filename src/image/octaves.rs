//! An image with grey copies at a half, a quarter, an eighth… of its size.
//!
//! Pixel (x, y) of octave k averages the 2ᵏ×2ᵏ pixels at (2ᵏx, 2ᵏy). Octave 0 of a grey or a very large image is the
//! image itself, which is then turned grey as it is read. The other octaves together take a third of a byte per pixel.

use std::borrow::Cow;

use rayon::prelude::*;

use super::resize::grey_row;
use super::{Image, View, grey};
use crate::simd::{self, vectorised};

const PIXELS_PER_TASK: usize = 1 << 15;
/// Up to this size, a grey copy saves more time than it takes.
const MAX_COPIED_PIXELS: usize = 3 << 19;

pub struct Octaves<'a> {
    source: View<'a>,
    /// Each octave. The first is empty where the source stands for it.
    halves: Cow<'a, [Image]>,
}

impl<'a> Octaves<'a> {
    /// Requires at least one pixel.
    pub fn new(source: View<'a>) -> Self {
        Self { source, halves: Self::halves(source).into() }
    }

    /// Reuses what [`Self::halves`] gave for `source`.
    pub fn with_halves(source: View<'a>, halves: &'a [Image]) -> Self {
        Self { source, halves: halves.into() }
    }

    pub fn halves(source: View) -> Vec<Image> {
        let copied = source.channels() == 3 && source.width() * source.height() <= MAX_COPIED_PIXELS;
        let mut halves = vec![if copied { grey(source) } else { Image::default() }];
        loop {
            let last = halves.last().filter(|image| !image.data.is_empty()).map_or(source, Image::view);
            if last.width().max(last.height()) <= 16 {
                return halves;
            }
            halves.push(halve(last));
        }
    }

    pub fn source(&self) -> View<'a> {
        self.source
    }

    /// The octave of that number, or the smallest, and how many of the source's pixels each of its own spans.
    pub fn get(&self, octave: usize) -> (View<'_>, f32) {
        let octave = octave.min(self.halves.len() - 1);
        let image = &self.halves[octave];
        (if image.data.is_empty() { self.source } else { image.view() }, (1u64 << octave) as f32)
    }

    /// The octave from which samples `spacing` source pixels apart neither blur nor alias much.
    pub fn for_spacing(&self, spacing: f32) -> (View<'_>, f32) {
        self.get((spacing * 1.1).log2() as usize)
    }
}

fn halve(view: View) -> Image {
    let (width, pairs) = (view.width().div_ceil(2), view.width() / 2);
    let mut half = Image::black(width, view.height().div_ceil(2), 1);
    let rows_per_task = PIXELS_PER_TASK.div_ceil(width);
    half.data.par_chunks_mut(width * rows_per_task).enumerate().for_each(|(task, rows)| {
        let mut converted = [(); 2].map(|()| vec![0; if view.channels() == 3 { view.width() } else { 0 }]);
        vectorised(
            simd::level(),
            #[inline(always)]
            || {
                for (y, row) in (task * rows_per_task..).zip(rows.chunks_exact_mut(width)) {
                    let (mut upper, mut lower) = (view.row(2 * y), view.row((2 * y + 1).min(view.height() - 1)));
                    if view.channels() == 3 {
                        grey_row(upper, &mut converted[0]);
                        grey_row(lower, &mut converted[1]);
                        (upper, lower) = (&converted[0], &converted[1]);
                    }
                    for ((mean, &a), &b) in row.iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0) {
                        let (a, b) = (u16::from_le_bytes(a), u16::from_le_bytes(b));
                        *mean = (((a & 255) + (a >> 8) + (b & 255) + (b >> 8) + 2) >> 2) as u8;
                    }
                    if pairs < width {
                        row[pairs] = upper[2 * pairs].midpoint(lower[2 * pairs]);
                    }
                }
            },
        );
    });
    half
}
