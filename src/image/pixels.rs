//! Grey or RGB pixels, owned or borrowed.

use crate::{Error, Result};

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

    pub fn view(&self) -> View<'_> {
        View::new(&self.data, self.width, self.height, self.channels).expect("an image's size fits its data")
    }
}
