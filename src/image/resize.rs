//! Whole-image conversions: another size, or grey.

use fast_image_resize::images::{Image as Target, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

use super::{Image, View};
use crate::simd::{self, vectorised};

/// Antialiased resizing. An empty image gives a black one.
pub fn resize(view: View, width: usize, height: usize) -> Image {
    let mut resized = Image::black(width, height, view.channels());
    if view.bounds().is_empty() || resized.data.is_empty() {
        return resized;
    }
    let copy;
    let bytes = match view.raw() {
        (bytes, stride) if stride == view.width() * view.channels() => bytes,
        _ => {
            copy = view.to_image();
            &copy.data
        }
    };
    let kind = if view.channels() == 1 { PixelType::U8 } else { PixelType::U8x3 };
    let source = ImageRef::new(view.width() as u32, view.height() as u32, bytes, kind).expect("a view fits its data");
    let mut target = Target::from_slice_u8(width as u32, height as u32, &mut resized.data, kind).expect("it fits");
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Hamming));
    Resizer::new().resize(&source, &mut target, &options).expect("both images have one pixel type");
    resized
}

#[inline(always)]
pub(super) fn luma([red, green, blue]: [u8; 3]) -> u8 {
    ((u16::from(red) + 2 * u16::from(green) + u16::from(blue) + 2) >> 2) as u8
}

#[inline(always)]
pub(super) fn grey_row(rgb: &[u8], grey: &mut [u8]) {
    grey.iter_mut().zip(rgb.as_chunks().0).for_each(|(grey, &pixel)| *grey = luma(pixel));
}

/// (R + 2G + B) / 4.
pub fn grey(view: View) -> Image {
    if view.channels() == 1 {
        return view.to_image();
    }
    let mut image = Image::black(view.width(), view.height(), 1);
    vectorised(
        simd::level(),
        #[inline(always)]
        || {
            for (y, row) in image.data.chunks_exact_mut(view.width().max(1)).enumerate() {
                grey_row(view.row(y), row);
            }
        },
    );
    image
}
