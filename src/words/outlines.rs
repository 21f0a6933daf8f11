//! Cuts a mask into objects, and gives each a contour and a box.
//!
//! An object is a 4-connected blob. A blob that holds several seeds is shared among them, each pixel going to the
//! seed that is nearest within the blob. A contour runs clockwise along the outer edges of the object's pixels.

use std::collections::VecDeque;

use super::plane::Plane;
use crate::geometry::{Point, Pose};

/// A pixel, and the number of the seed that it is part of.
pub type Seed = ([usize; 2], u32);

/// In a plane of owners: outside the mask, and inside it but owned by no seed.
const OUTSIDE: u32 = 0;
const UNSEEDED: u32 = 1;

pub struct Outline {
    /// The corners of the contour, which lie on the corners of pixels.
    pub contour: Vec<Point>,
    /// The number of pixels.
    pub area: usize,
    /// The mean and the greatest value of the pixels.
    pub mean: f32,
    pub peak: f32,
}

fn neighbours([x, y]: [usize; 2], width: usize, height: usize) -> impl Iterator<Item = [usize; 2]> {
    let around = [[x + 1, y], [x, y + 1], [x.wrapping_sub(1), y], [x, y.wrapping_sub(1)]];
    around.into_iter().filter(move |&[x, y]| x < width && y < height)
}

/// Calls `visit` with each blob of equal owners, top-left pixel first, while the blob is still in `owners`.
fn each_blob(mut owners: Plane<u32>, mut visit: impl FnMut(&[[usize; 2]], &Plane<u32>)) {
    const VISITING: u32 = u32::MAX;
    let (width, height) = (owners.width, owners.height);
    let (mut blob, mut start) = (Vec::new(), 0);
    while let Some(skipped) = owners.values[start..].iter().position(|&owner| owner != OUTSIDE) {
        start += skipped;
        let owner = std::mem::replace(&mut owners.values[start], VISITING);
        blob.push([start % width, start / width]);
        let mut next = 0;
        while let Some(&pixel) = blob.get(next) {
            next += 1;
            for [x, y] in neighbours(pixel, width, height) {
                if owners.values[y * width + x] == owner {
                    owners.values[y * width + x] = VISITING;
                    blob.push([x, y]);
                }
            }
        }
        visit(&blob, &owners);
        blob.drain(..).for_each(|[x, y]| owners.values[y * width + x] = OUTSIDE);
    }
}

fn mask(values: &Plane<f32>, threshold: f32) -> Plane<u32> {
    let owners = values.values.iter().map(|&value| if value >= threshold { UNSEEDED } else { OUTSIDE }).collect();
    Plane { values: owners, width: values.width, height: values.height }
}

/// One seed for each peak of at least `floor` that a dip below `dip` times its height parts from every higher one.
pub fn seeds(values: &Plane<f32>, floor: f32, dip: f32) -> Vec<Seed> {
    let (width, height) = (values.width, values.height);
    let mut peaks: Vec<usize> = (0..width * height).filter(|&at| values.values[at] >= floor).collect();
    peaks.sort_by(|&a, &b| values.values[b].total_cmp(&values.values[a]));
    let (mut seeds, mut hills) = (Vec::new(), vec![None; width * height]);
    for (hill, peak) in (0..).zip(peaks) {
        if hills[peak].is_some() {
            continue;
        }
        hills[peak] = Some(hill);
        let (first, mut next, mut apart) = (seeds.len(), seeds.len(), true);
        seeds.push(([peak % width, peak / width], hill));
        while let Some(&(pixel, _)) = seeds.get(next) {
            next += 1;
            for [x, y] in neighbours(pixel, width, height) {
                match hills[y * width + x] {
                    Some(other) => apart &= other == hill,
                    None if values.at(x, y) >= dip * values.values[peak] => {
                        hills[y * width + x] = Some(hill);
                        seeds.push(([x, y], hill));
                    }
                    None => {}
                }
            }
        }
        if !apart {
            seeds.truncate(first);
        }
    }
    seeds
}

/// The objects among the pixels at or above `threshold`. `visit` sees the pixels of each, in the same order.
pub fn outlines(
    values: &Plane<f32>,
    threshold: f32,
    seeds: &[Seed],
    mut visit: impl FnMut(&[[usize; 2]]),
) -> Vec<Outline> {
    let (width, height) = (values.width, values.height);
    let mut owners = mask(values, threshold);
    let inside = seeds.iter().filter(|([x, y], _)| *x < width && *y < height);
    let mut front: VecDeque<Seed> = inside.map(|&(pixel, seed)| (pixel, seed + UNSEEDED + 1)).collect();
    while let Some(([x, y], owner)) = front.pop_front() {
        if owners.values[y * width + x] == UNSEEDED {
            owners.values[y * width + x] = owner;
            let free = neighbours([x, y], width, height).filter(|&[x, y]| owners.values[y * width + x] == UNSEEDED);
            front.extend(free.map(|pixel| (pixel, owner)));
        }
    }
    let mut outlines = Vec::new();
    each_blob(owners, |blob, owners| {
        visit(blob);
        let own = || blob.iter().map(|&[x, y]| values.at(x, y));
        let mean = (own().map(f64::from).sum::<f64>() / blob.len() as f64) as f32;
        outlines.push(Outline {
            contour: trace(owners, blob[0]),
            area: blob.len(),
            mean,
            peak: own().fold(0.0, f32::max),
        });
    });
    outlines
}

/// Walks round the blob whose first pixel in reading order is `first`, keeping the blob on the right.
fn trace(owners: &Plane<u32>, first: [usize; 2]) -> Vec<Point> {
    let owner = owners.at(first[0], first[1]);
    let start = first.map(|value| value as isize);
    let (mut at, mut heading) = (start, [1, 0]);
    let mut contour = vec![start.map(|value| value as f32)];
    loop {
        at = [at[0] + heading[0], at[1] + heading[1]];
        if at == start {
            return contour;
        }
        let (right, left) = ([-heading[1], heading[0]], [heading[1], -heading[0]]);
        let filled_ahead = |side: [isize; 2]| {
            let [x, y] = [0, 1].map(|i| (at[i] + (heading[i] + side[i] - 1) / 2) as usize);
            x < owners.width && y < owners.height && owners.at(x, y) == owner
        };
        heading = match (filled_ahead(right), filled_ahead(left)) {
            (true, false) => continue,
            (true, true) => left,
            (false, _) => right,
        };
        contour.push(at.map(|value| value as f32));
    }
}

impl Outline {
    /// The smallest box at `angle` that holds the contour.
    pub fn bounds(&self, angle: f32) -> Pose {
        let frame = Pose { angle, ..Pose::default() };
        let [[left, right], [top, bottom]] = frame.axes().map(|axis| {
            let along = self.contour.iter().map(|point| point[0] * axis[0] + point[1] * axis[1]);
            along.fold([f32::MAX, f32::MIN], |[low, high], value| [low.min(value), high.max(value)])
        });
        let [x, y] = frame.to_image([left.midpoint(right), top.midpoint(bottom)]);
        Pose { x, y, width: right - left, height: bottom - top, ..frame }
    }

    /// The box of least area that holds the contour, at a whole angle below 90°.
    pub fn tightest(&self) -> Pose {
        let boxes = (0..90).map(|angle| self.bounds(angle as f32));
        boxes.min_by(|a, b| a.size().total_cmp(&b.size())).expect("there are angles")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn enclosed(contour: &[Point]) -> f32 {
        let next = contour.iter().cycle().skip(1);
        contour.iter().zip(next).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f32>() / 2.0
    }

    #[test]
    fn a_rectangle_has_its_own_corners_and_box() {
        let values = Plane::from_fn(9, 7, |x, y| f32::from(x >= 2 && (1..4).contains(&y)));
        let [found] = &outlines(&values, 0.5, &[], |_| ())[..] else { panic!("one object") };
        assert_eq!(found.contour, [[2.0, 1.0], [9.0, 1.0], [9.0, 4.0], [2.0, 4.0]]);
        assert_eq!(found.bounds(0.0).to_array(), [5.5, 2.5, 7.0, 3.0, 0.0]);
    }

    #[test]
    fn a_deep_dip_parts_peaks_and_a_shallow_one_does_not() {
        let values = Plane { values: vec![0.9, 0.8, 0.85, 0.3, 0.6, 0.0, 0.1], width: 7, height: 1 };
        let found: Vec<_> = seeds(&values, 0.2, 0.7).into_iter().map(|([x, _], seed)| (x, seed == 0)).collect();
        assert_eq!(found, [(0, true), (1, true), (2, true), (4, false)]);
    }

    #[test]
    fn two_seeds_share_a_blob() {
        let found = outlines(&Plane::from_fn(10, 1, |_, _| 1.0), 0.5, &[([1, 0], 0), ([6, 0], 1)], |_| ());
        assert_eq!(found.iter().map(|outline| outline.area).collect::<Vec<_>>(), [4, 6]);
    }

    #[test]
    fn the_tightest_box_of_a_turned_bar_is_the_bar() {
        let bar = Pose::new([50.0, 50.0, 80.0, 20.0, 30.0]);
        let values = Plane::from_fn(100, 100, |x, y| f32::from(bar.contains([x as f32 + 0.5, y as f32 + 0.5])));
        assert!(outlines(&values, 0.5, &[], |_| ())[0].tightest().iou(&bar) > 0.9);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn objects_cover_the_mask_and_contours_enclose_them(values in prop::collection::vec(0.0..1.0f32, 63)) {
            let values = Plane { values, width: 9, height: 7 };
            let found = outlines(&values, 0.4, &seeds(&values, 0.7, 0.8), |_| ());
            let masked = values.values.iter().filter(|&&value| value >= 0.4).count();
            prop_assert_eq!(found.iter().map(|outline| outline.area).sum::<usize>(), masked);
            prop_assert!(found.iter().all(|outline| enclosed(&outline.contour) >= outline.area as f32));
        }
    }
}
