//! An image as separate planes of brightness and colour, which is how vector instructions read it.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::image::{View, resize};
use crate::{Error, Result};

/// The rows in one thread's task.
pub const BAND: usize = 16;

/// One value for each pixel or cell, row by row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plane<T> {
    pub values: Vec<T>,
    pub width: usize,
    pub height: usize,
}

impl<T: Copy + Default> Plane<T> {
    pub fn new(width: usize, height: usize) -> Self {
        Self { values: vec![T::default(); width * height], width, height }
    }

    pub fn from_fn(width: usize, height: usize, value: impl Fn(usize, usize) -> T) -> Self {
        let mut values = Vec::with_capacity(width * height);
        (0..height).for_each(|y| values.extend((0..width).map(|x| value(x, y))));
        Self { values, width, height }
    }

    /// Rows past the last repeat it.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[T] {
        &self.values[y.min(self.height - 1) * self.width..][..self.width]
    }

    /// Places past the right or the bottom edge repeat the edge.
    #[inline(always)]
    pub fn at(&self, x: usize, y: usize) -> T {
        self.row(y)[x.min(self.width - 1)]
    }
}

impl Plane<u8> {
    /// The means of 2×2 pixels. An odd size rounds up.
    fn halved(&self, level: Level) -> Self {
        let mut half = Self::new(self.width.div_ceil(2), self.height.div_ceil(2));
        half.values.par_chunks_mut(half.width).enumerate().with_min_len(4 * BAND).for_each(|(y, out)| {
            let (upper, lower) = (self.row(2 * y), self.row(2 * y + 1));
            out[out.len() - 1] = upper[self.width - 1].midpoint(lower[self.width - 1]);
            dispatch!(level, _ => {
                for ((mean, a), b) in out.iter_mut().zip(upper.as_chunks::<2>().0).zip(lower.as_chunks::<2>().0) {
                    *mean = ((u16::from(a[0]) + u16::from(a[1]) + u16::from(b[0]) + u16::from(b[1]) + 2) / 4) as u8;
                }
            });
        });
        half
    }
}

/// Brightness, red against green, and blue against yellow. The last two are 128 for grey.
pub type Colours = [Plane<u8>; 3];

/// Splits an image into [`Colours`], unless it has no pixels.
pub fn colours(level: Level, image: View) -> Result<Colours> {
    let width = image.width();
    if width * image.height() == 0 {
        return Err(Error::Input("an image with no pixels has no words".into()));
    }
    let mut planes: Colours = std::array::from_fn(|_| Plane::new(width, image.height()));
    let rows = planes.each_mut().map(|plane| plane.values.par_chunks_mut(width));
    let [light, red, blue] = rows;
    (light, red, blue).into_par_iter().enumerate().with_min_len(4 * BAND).for_each(|(y, (light, red, blue))| {
        if image.channels() == 1 {
            light.copy_from_slice(image.row(y));
            red.fill(128);
            return blue.fill(128);
        }
        dispatch!(level, _ => {
            for (((light, red), blue), pixel) in light.iter_mut().zip(red).zip(blue).zip(image.row(y).as_chunks().0) {
                let &[r, g, b]: &[u8; 3] = pixel;
                let (r, g, b) = (u16::from(r), u16::from(g), u16::from(b));
                *light = ((r + 2 * g + b + 2) / 4) as u8;
                *red = ((256 + r - g) / 2) as u8;
                *blue = ((512 + 2 * b - r - g) / 4) as u8;
            }
        });
    });
    Ok(planes)
}

/// The [`Colours`] of `image` at `width`×`height`.
pub fn resized_colours(level: Level, image: View, [width, height]: [usize; 2]) -> Result<Colours> {
    match (width, height) == (image.width(), image.height()) {
        true => colours(level, image),
        false => colours(level, resize(image, width, height).view()),
    }
}

/// `full`, followed by `halvings` copies that are each half the size of the one before.
pub fn octaves(level: Level, full: Colours, halvings: usize) -> Vec<Colours> {
    let mut octaves = vec![full];
    for last in 0..halvings {
        octaves.push(octaves[last].each_ref().map(|plane| plane.halved(level)));
    }
    octaves
}
