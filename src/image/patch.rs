//! Bilinear samples on a turned, stretched or mirrored grid. Samples outside the image repeat its border.

use fearless_simd::Level;

use super::resize::luma;
use super::{Image, Octaves, View};
use crate::geometry::{Point, Pose, displaced};
use crate::simd::{self, nearest, vectorised};

/// Samples are placed, fetched and blended this many at a time, so that the first and last steps vectorise.
const BATCH: usize = 64;

/// A grid of samples: the one in column i and row j lies at `origin` + i·`right` + j·`down`.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub origin: Point,
    pub right: Point,
    pub down: Point,
}

impl Frame {
    /// The centres of `columns`×`rows` pixels that fill `pose`, in the object's own orientation.
    pub fn filling(pose: &Pose, columns: usize, rows: usize) -> Self {
        let (across, along) = (pose.width / columns as f32, pose.height / rows as f32);
        let [right, down] = pose.axes();
        let origin = pose.to_image([(across - pose.width) / 2.0, (along - pose.height) / 2.0]);
        Self { origin, right: right.map(|v| v * across), down: down.map(|v| v * along) }
    }

    pub fn at(&self, column: f32, row: f32) -> Point {
        displaced(self.origin, [0, 1].map(|axis| column * self.right[axis] + row * self.down[axis]))
    }

    /// The same grid in an image that is `factor` times as large.
    pub fn scaled(&self, factor: f32) -> Self {
        let [origin, right, down] = [self.origin, self.right, self.down].map(|point| point.map(|v| v * factor));
        Self { origin, right, down }
    }

    fn spacing(&self) -> f32 {
        (self.right[0] * self.down[1] - self.right[1] * self.down[0]).abs().sqrt()
    }
}

/// What to read from a colour image. A grey image gives its one channel for all.
#[derive(Clone, Copy)]
pub enum Channel {
    Grey,
    Only(usize),
}

impl Octaves<'_> {
    /// Like [`sample`], in grey, from the octave that suits the frame.
    pub fn sample(&self, frame: &Frame, columns: usize, out: &mut [u8]) {
        let (view, span) = self.for_spacing(frame.spacing());
        sample(simd::level(), view, Channel::Grey, &frame.scaled(1.0 / span), columns, out);
    }
}

/// The contents of `pose`, upright, with the image's channels and no antialiasing.
pub fn cut(view: View, pose: &Pose, width: usize, height: usize) -> Image {
    let mut image = Image::black(width, height, view.channels());
    let mut plane = vec![0; width * height];
    for channel in 0..view.channels() {
        sample(simd::level(), view, Channel::Only(channel), &Frame::filling(pose, width, height), width, &mut plane);
        image.data[channel..].iter_mut().step_by(view.channels()).zip(&plane).for_each(|(out, value)| *out = *value);
    }
    image
}

/// Fills `out` with rows of `columns` samples. Requires an image of at least one pixel.
pub fn sample(level: Level, view: View, channel: Channel, frame: &Frame, columns: usize, out: &mut [u8]) {
    if view.width() < 2 || view.height() < 2 {
        return out.fill(view.row(0)[0]);
    }
    vectorised(
        level,
        #[inline(always)]
        || match (view.channels(), channel) {
            (1, _) => blend(
                view,
                frame,
                columns,
                out,
                #[inline(always)]
                |pair: &[u8; 2]| *pair,
            ),
            (_, Channel::Only(index)) => blend(
                view,
                frame,
                columns,
                out,
                #[inline(always)]
                |pair: &[u8; 6]| [pair[index % 3], pair[index % 3 + 3]],
            ),
            (_, Channel::Grey) => blend(
                view,
                frame,
                columns,
                out,
                #[inline(always)]
                |&[a, b, c, d, e, f]: &[u8; 6]| [luma([a, b, c]), luma([d, e, f])],
            ),
        },
    )
}

/// `decode` gives the values of two neighbouring pixels from their bytes.
#[inline(always)]
fn blend<const PAIR: usize>(
    view: View,
    frame: &Frame,
    columns: usize,
    out: &mut [u8],
    decode: impl Fn(&[u8; PAIR]) -> [u8; 2],
) {
    let (bytes, stride) = view.raw();
    let last = [view.width() as i32 - 2, view.height() as i32 - 2];
    assert!(last[0] >= 0 && last[1] >= 0 && (view.height() - 1) * stride + view.width() * PAIR / 2 <= bytes.len());
    // Positions are kept relative to a whole pixel, so they are as precise far from the origin as near it.
    let anchor = frame.origin.map(|v| v.clamp(-1e8, 1e8) as i32);
    let start = [0, 1].map(|axis| frame.origin[axis] - anchor[axis] as f32 - 0.5);
    let per_column = 1.0 / columns as f32;
    for (batch, out) in out.chunks_mut(BATCH).enumerate() {
        let (mut whole, mut parts) = ([[0u32; BATCH]; 2], [[0u16; BATCH]; 2]);
        for i in 0..BATCH {
            let index = ((batch * BATCH) as i32 + i as i32) as f32;
            let row = nearest((index + 0.5) * per_column - 0.5) as f32;
            let column = index - row * columns as f32;
            for axis in 0..2 {
                let position = nearest((start[axis] + column * frame.right[axis] + row * frame.down[axis]) * 128.0);
                let pixel = (position >> 7) + anchor[axis];
                whole[axis][i] = pixel.max(0).min(last[axis]) as u32;
                parts[axis][i] = if pixel < 0 {
                    0
                } else if pixel > last[axis] {
                    128
                } else {
                    position as u16 & 127
                };
            }
        }
        let mut offsets = [0usize; BATCH];
        for i in 0..BATCH {
            offsets[i] = whole[1][i] as usize * stride + whole[0][i] as usize * (PAIR / 2);
        }
        let (mut upper, mut lower) = ([0u16; BATCH], [0u16; BATCH]);
        // Hiding the offsets stops the compiler from shuffling each one out of a vector, which is slower than loading it.
        for (i, &offset) in std::hint::black_box(&offsets).iter().enumerate() {
            // SAFETY: `whole` is at most `last`, so these four pixels are in the image, which fits `bytes`.
            let pairs = [offset, offset + stride].map(|at| unsafe { &*bytes.as_ptr().add(at).cast::<[u8; PAIR]>() });
            (upper[i], lower[i]) = (u16::from_le_bytes(decode(pairs[0])), u16::from_le_bytes(decode(pairs[1])));
        }
        let mut blended = [0u8; BATCH];
        for i in 0..BATCH {
            let (across, down) = (parts[0][i], parts[1][i]);
            let left = ((upper[i] & 255) * (128 - down) + (lower[i] & 255) * down + 16) >> 5;
            let right = ((upper[i] >> 8) * (128 - down) + (lower[i] >> 8) * down + 16) >> 5;
            let across = (across + 1) >> 1;
            blended[i] = ((left * (64 - across) + right * across + 128) >> 8) as u8;
        }
        out.copy_from_slice(&blended[..out.len()]);
    }
}
