//! The one box type.
//!
//! The origin is the top-left corner of the top-left pixel, and y runs down. The angle is the heading in degrees,
//! clockwise, 0 upright. The width runs along the object's own top edge.

pub type Point = [f32; 2];

/// An oriented box, and which way round the object lies in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
    pub angle: f32,
    /// The object's own left and right are swapped. This changes neither the box nor its angle.
    pub mirrored: bool,
}

/// The signed turn from `from` to `to`, in degrees, where angles that differ by `period` are the same.
pub fn angle_between(from: f32, to: f32, period: f32) -> f32 {
    let turn = to - from;
    turn - period * crate::simd::nearest(turn / period) as f32
}

/// `point` + `offset`, with the offset rounded to 1/256 of a pixel.
///
/// Such sums are exact up to 65,536, so a crop of an image gives the very same poses as the whole, wherever it starts.
pub fn displaced(point: Point, offset: Point) -> Point {
    [0, 1].map(|axis| point[axis] + (offset[axis] * 256.0).round_ties_even() / 256.0)
}

impl Pose {
    pub fn new([x, y, width, height, angle]: [f32; 5]) -> Self {
        Self { x, y, width, height, angle, mirrored: false }
    }

    pub fn to_array(self) -> [f32; 5] {
        [self.x, self.y, self.width, self.height, self.angle]
    }

    /// √(width·height).
    pub fn size(&self) -> f32 {
        (self.width * self.height).sqrt()
    }

    /// The distance from the centre to a corner.
    pub fn radius(&self) -> f32 {
        (self.width * self.width + self.height * self.height).sqrt() / 2.0
    }

    /// Unit vectors in the image towards the object's own right and its own bottom.
    pub fn axes(&self) -> [Point; 2] {
        let (sin, cos) = self.angle.to_radians().sin_cos();
        [[self.handedness() * cos, self.handedness() * sin], [-sin, cos]]
    }

    /// 1, or −1 for a mirror image.
    pub fn handedness(&self) -> f32 {
        if self.mirrored { -1.0 } else { 1.0 }
    }

    /// Half the width and half the height of the upright rectangle around the box.
    pub fn extent(&self) -> [f32; 2] {
        let [right, down] = self.axes();
        [0, 1].map(|axis| (right[axis].abs() * self.width + down[axis].abs() * self.height) / 2.0)
    }

    /// Maps an offset from the upright object's centre into the image.
    pub fn to_image(&self, [u, v]: Point) -> Point {
        let [right, down] = self.axes();
        displaced([self.x, self.y], [u * right[0] + v * down[0], u * right[1] + v * down[1]])
    }

    /// The inverse of [`Self::to_image`].
    pub fn to_object(&self, [x, y]: Point) -> Point {
        self.axes().map(|axis| (x - self.x) * axis[0] + (y - self.y) * axis[1])
    }

    pub fn contains(&self, point: Point) -> bool {
        let [u, v] = self.to_object(point);
        u.abs() <= self.width / 2.0 && v.abs() <= self.height / 2.0
    }

    /// The same box in an image that is `factor` times as large.
    pub fn scaled(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, ..self.grown(factor) }
    }

    /// The box enlarged about its centre.
    pub fn grown(self, factor: f32) -> Self {
        Self { width: self.width * factor, height: self.height * factor, ..self }
    }

    /// The object turned clockwise about its centre.
    pub fn turned(self, degrees: f32) -> Self {
        let angle = (self.angle + degrees).rem_euclid(360.0);
        // A tiny negative angle rounds up to 360.
        Self { angle: if angle < 360.0 { angle } else { 0.0 }, ..self }
    }

    /// The object's mirror image in the same box.
    pub fn flipped(self) -> Self {
        Self { mirrored: !self.mirrored, ..self }
    }
}
