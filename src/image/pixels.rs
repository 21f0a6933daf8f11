//! Grey or RGB pixels, owned or borrowed.

use crate::{Error, Result};

/// Whole pixels or cells, from `left` and `top` up to but not including `right` and `bottom`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub left: isize,
    pub top: isize,
    pub right: isize,
    pub bottom: isize,
}

impl Rect {
    pub fn of_size(width: usize, height: usize) -> Self {
        Self { left: 0, top: 0, right: width as isize, bottom: height as isize }
    }

    /// The smallest one that covers `[left, top, right, bottom]`.
    pub fn covering(bounds: [f32; 4]) -> Self {
        let [left, top, right, bottom] = bounds.map(|value| value.clamp(-1e9, 1e9));
        Self {
            left: left.floor() as isize,
            top: top.floor() as isize,
            right: right.ceil() as isize,
            bottom: bottom.ceil() as isize,
        }
    }

    pub fn width(&self) -> usize {
        (self.right - self.left).max(0) as usize
    }

    pub fn height(&self) -> usize {
        (self.bottom - self.top).max(0) as usize
    }

    pub fn is_empty(&self) -> bool {
        self.width() == 0 || self.height() == 0
    }

    pub fn grown(self, by: usize) -> Self {
        let by = by as isize;
        Self { left: self.left - by, top: self.top - by, right: self.right + by, bottom: self.bottom + by }
    }

    pub fn within(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// Pieces of at most `width`×`height`, row by row.
    pub fn tiles(self, width: usize, height: usize) -> impl Iterator<Item = Self> {
        (self.top..self.bottom).step_by(height).flat_map(move |top| {
            (self.left..self.right).step_by(width).map(move |left| {
                Self { left, top, right: left + width as isize, bottom: top + height as isize }.within(self)
            })
        })
    }
}

/// Borrowed rows of interleaved 8-bit pixels. Its size always fits its data.
#[derive(Clone, Copy)]
pub struct View<'a> {
    data: &'a [u8],
    width: usize,
    height: usize,
    channels: usize,
    stride: usize,
}

impl<'a> View<'a> {
    /// Requires 1 or 3 channels, and exactly `width`·`height`·`channels` bytes.
    pub fn new(data: &'a [u8], width: usize, height: usize, channels: usize) -> Result<Self> {
        let bytes = width.checked_mul(height).and_then(|pixels| pixels.checked_mul(channels));
        if !matches!(channels, 1 | 3) || bytes != Some(data.len()) {
            let length = data.len();
            return Err(Error::Input(format!(
                "{length} bytes are not a grey or RGB image of {width}×{height} pixels and {channels} channels"
            )));
        }
        Ok(Self { data, width, height, channels, stride: width * channels })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.data[y * self.stride..][..self.width * self.channels]
    }

    pub fn bounds(&self) -> Rect {
        Rect::of_size(self.width, self.height)
    }

    /// All rows, and the number of bytes from one to the next.
    pub(super) fn raw(&self) -> (&'a [u8], usize) {
        (self.data, self.stride)
    }

    /// Requires a rectangle inside the image.
    pub fn crop(&self, rect: Rect) -> Self {
        assert!(rect.within(self.bounds()) == rect && !rect.is_empty());
        let start = rect.top as usize * self.stride + rect.left as usize * self.channels;
        Self { data: &self.data[start..], width: rect.width(), height: rect.height(), ..*self }
    }

    pub fn to_image(&self) -> Image {
        let data = (0..self.height).map(|y| self.row(y)).collect::<Vec<_>>().concat();
        Image { data, width: self.width, height: self.height, channels: self.channels }
    }
}

/// Owned rows of interleaved 8-bit pixels, with no padding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Image {
    pub data: Vec<u8>,
    pub width: usize,
    pub height: usize,
    pub channels: usize,
}

impl Image {
    pub fn black(width: usize, height: usize, channels: usize) -> Self {
        Self { data: vec![0; width * height * channels], width, height, channels }
    }

    /// A grey image gives its one channel for all three.
    pub fn at(&self, x: usize, y: usize, channel: usize) -> u8 {
        self.data[(y * self.width + x) * self.channels + channel.min(self.channels - 1)]
    }

    pub fn view(&self) -> View<'_> {
        View::new(&self.data, self.width, self.height, self.channels).expect("an image's size fits its data")
    }
}
