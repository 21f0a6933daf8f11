//! The levels of the pyramid, resampled from the octaves piece by piece.
//!
//! Pixel i of a level is centred at (i + ½)·step − phase in the image. Steps are small fractions and the arithmetic is in
//! integers, so a pixel has the same value whichever piece it is computed in.

use fearless_simd::{Level, dispatch, prelude::*, u8x16, u16x8};

use super::resize::grey_row;
use super::{Octaves, Rect, View};

/// How many of the image's pixels one pixel of a level spans: `eighths`/8 · 2^`octave`, with `eighths` in 8..16.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    octave: i32,
    eighths: u32,
    /// How many of the image's pixels before its first the level starts, across and down.
    phase: [usize; 2],
}

/// Fractions of a source pixel are counted in this many parts.
const PARTS: isize = 256;
/// A step under 2 keeps the sources of this many pixels within one 16-byte shuffle.
const RUN: usize = 8;

impl Step {
    /// Beyond this, enlarging shows nothing new.
    pub const FINEST: f32 = 0.25;

    pub fn nearest(step: f32) -> Self {
        let step = step.clamp(Self::FINEST, 1e6);
        let octave = (step * 16.0 / 15.5).log2().floor() as i32;
        Self { octave, eighths: ((step * 2f32.powi(3 - octave)).round() as u32).clamp(8, 15), phase: [0; 2] }
    }

    pub fn value(self) -> f32 {
        self.eighths as f32 * 2f32.powi(self.octave - 3)
    }

    /// The level of a crop at `origin`, whose `cell`-wide blocks lie where the whole image's do.
    ///
    /// Requires `origin` to be a multiple of 2^`octave`.
    pub fn in_crop(self, origin: [usize; 2], cell: usize) -> Self {
        // After this many of the image's pixels, both the blocks and the octave's pixels repeat.
        let period = (self.eighths as usize * cell) << self.octave.max(0);
        Self { phase: origin.map(|start| start % period), ..self }
    }

    pub fn phase(self) -> [f32; 2] {
        self.phase.map(|pixels| pixels as f32)
    }

    /// Writes the grey pixels of `rect` to rows that are `stride` apart, repeating the image's border.
    ///
    /// Requires `stride` to be at least the width rounded up to a multiple of 8.
    pub fn resample(self, level: Level, octaves: &Octaves, rect: Rect, rows: &mut [u8], stride: usize) {
        let (view, span) = octaves.get(self.octave.max(0) as usize);
        // Only an image of a few pixels lacks the octave, and then any pixels will do.
        let step = ((self.value() / span).min(15.0 / 8.0) * PARTS as f32) as isize;
        let phase = self.phase().map(|pixels| (pixels / span) as isize * PARTS);
        dispatch!(level, simd => resample(simd, view, step, phase, rect, rows, stride));
    }
}

#[inline(always)]
fn resample<S: Simd>(simd: S, view: View, step: isize, phase: [isize; 2], rect: Rect, rows: &mut [u8], stride: usize) {
    let locate = |index: isize, axis: usize| {
        let last = [view.width(), view.height()][axis] as isize - 1;
        let position = (index * step + (step - PARTS) / 2 - phase[axis]).clamp(0, last * PARTS);
        ((position / PARTS) as usize, (position % PARTS) as u16)
    };
    let first = locate(rect.left, 0).0;
    let length = (locate(rect.right, 0).0 + 2).min(view.width()) - first;
    let runs: Vec<(usize, [u8; 16], [u16; RUN])> = (rect.left..rect.right)
        .step_by(RUN)
        .map(|left| {
            let taps: [_; RUN] = std::array::from_fn(|i| locate(left + i as isize, 0));
            let shuffle = std::array::from_fn(|i| (taps[i / 2].0 - taps[0].0 + i % 2) as u8);
            (taps[0].0 - first, shuffle, taps.map(|tap| tap.1))
        })
        .collect();

    // Whole vectors are blended, so short rows have no scalar remainder.
    let padded = length.next_multiple_of(64);
    let mut blended = vec![0u8; padded + 16];
    let mut loaded = [(usize::MAX, vec![0u8; padded]), (usize::MAX, vec![0u8; padded])];
    for (y, row) in (rect.top..rect.bottom).zip(rows.chunks_mut(stride)) {
        let (above, weight) = locate(y, 1);
        for source in [above, (above + 1).min(view.height() - 1)] {
            let (number, pixels) = &mut loaded[source % 2];
            if std::mem::replace(number, source) != source {
                let bytes = &view.row(source)[first * view.channels()..][..length * view.channels()];
                if view.channels() == 3 { grey_row(bytes, pixels) } else { pixels[..length].copy_from_slice(bytes) }
            }
        }
        for ((mixed, &a), &b) in blended.iter_mut().zip(&loaded[above % 2].1).zip(&loaded[1 - above % 2].1) {
            *mixed = ((u16::from(a) * (256 - weight) + u16::from(b) * weight + 128) >> 8) as u8;
        }
        for (out, (start, shuffle, weights)) in row.as_chunks_mut::<RUN>().0.iter_mut().zip(&runs) {
            let source = u8x16::from_slice(simd, &blended[*start..][..16]);
            let pairs: u16x8<S> = source.swizzle_dyn(u8x16::from_slice(simd, shuffle)).bitcast();
            let weights = u16x8::from_slice(simd, weights);
            let mixed = (pairs & 255) * (u16x8::splat(simd, 256) - weights) + (pairs >> 8) * weights + 128;
            let high_bytes = u8x16::from_slice(simd, &[1, 3, 5, 7, 9, 11, 13, 15, 0, 0, 0, 0, 0, 0, 0, 0]);
            out.copy_from_slice(&mixed.bitcast::<u8x16<S>>().swizzle_dyn(high_bytes).as_slice()[..RUN]);
        }
    }
}
