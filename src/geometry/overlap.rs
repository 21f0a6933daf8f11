//! Exact overlap of two oriented boxes.
//!
//! One box is expressed in the other's own frame, where the other is axis-aligned and centred, and clipped by its
//! four sides (Sutherland–Hodgman). Nothing then depends on the distance from the image's origin, and no two nearly
//! parallel lines are ever intersected.

use super::Pose;

/// Each of four clips adds at most one corner to a convex polygon; the rest is room for rounding.
const MAX_CORNERS: usize = 16;

impl Pose {
    /// The area that both boxes cover.
    pub fn intersection(&self, other: &Pose) -> f32 {
        let (dx, dy) = (f64::from(other.x) - f64::from(self.x), f64::from(other.y) - f64::from(self.y));
        let reach = f64::from(self.radius() + other.radius());
        if dx * dx + dy * dy >= reach * reach {
            return 0.0;
        }
        let (sin, cos) = f64::from(self.angle).to_radians().sin_cos();
        let centre = [dx * cos + dy * sin, dy * cos - dx * sin];
        let (sin, cos) = (f64::from(other.angle) - f64::from(self.angle)).to_radians().sin_cos();
        let mut polygon = [[0.0; 2]; MAX_CORNERS];
        for (corner, [u, v]) in polygon.iter_mut().zip([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]]) {
            let (u, v) = (u * f64::from(other.width), v * f64::from(other.height));
            *corner = [centre[0] + u * cos - v * sin, centre[1] + u * sin + v * cos];
        }
        let mut count = 4;
        for (axis, extent) in [self.width, self.height].into_iter().enumerate() {
            for side in [-1.0, 1.0] {
                count = clip(&mut polygon, count, |point| f64::from(extent) / 2.0 - side * point[axis]);
            }
        }
        let cross = |(a, b): ([f64; 2], [f64; 2])| a[0] * b[1] - a[1] * b[0];
        ((0..count).map(|i| cross((polygon[i], polygon[(i + 1) % count]))).sum::<f64>().abs() / 2.0) as f32
    }

    /// Intersection over union, in [0, 1]. A box of no area overlaps nothing.
    pub fn iou(&self, other: &Pose) -> f32 {
        let shared = self.intersection(other);
        let union = self.width * self.height + other.width * other.height - shared;
        if union > 0.0 { (shared / union).min(1.0) } else { 0.0 }
    }
}

/// Keeps the part of the polygon where `depth` is not negative, and returns its number of corners.
fn clip(polygon: &mut [[f64; 2]; MAX_CORNERS], count: usize, depth: impl Fn([f64; 2]) -> f64) -> usize {
    let before = *polygon;
    let mut kept = 0;
    let mut keep = |point| {
        polygon[kept.min(MAX_CORNERS - 1)] = point;
        kept += 1;
    };
    for i in 0..count {
        let (a, b) = (before[i], before[(i + 1) % count]);
        let (depth_a, depth_b) = (depth(a), depth(b));
        if depth_a >= 0.0 {
            keep(a);
        }
        if depth_a * depth_b < 0.0 {
            let t = depth_a / (depth_a - depth_b);
            keep([a[0] + t * (b[0] - a[0]), a[1] + t * (b[1] - a[1])]);
        }
    }
    kept.min(MAX_CORNERS)
}
