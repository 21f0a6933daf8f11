use std::f32::consts::PI;

use fiddlehead::ferns::{Steering, Window};
use fiddlehead::geometry::Pose;
use fiddlehead::hog::{BRIGHTNESS, ENERGY, Gradient, Hog, ORIENTATIONS, PLANES, Pooling};
use fiddlehead::image::{Image, Rect, cut};
use proptest::prelude::*;
use proptest::sample::select;

use crate::pictures::{blotches, noise};
use crate::{on_every_level, seeded};

fn hogs() -> impl Strategy<Value = Hog> {
    let (gradients, poolings) = (&[Gradient::Central, Gradient::Prewitt], &[Pooling::Smooth, Pooling::Integral]);
    (2..=4usize, select(&[4, 8, 16]), select(gradients), select(poolings))
        .prop_map(|(cell, bins, gradient, pooling)| Hog { cell, bins, gradient, pooling })
}

/// How many pixels so many cells read: a cell more on each side for blending, and a pixel for the gradient.
fn pixels_for(hog: &Hog, cells: usize) -> usize {
    (cells + 2) * hog.cell + 2
}

/// The values of an image's inner cells, by row, then plane, then column.
fn planes(hog: &Hog, image: &Image) -> Vec<f32> {
    let [columns, rows] = [image.width, image.height].map(|pixels| (pixels - 2) / hog.cell - 2);
    let mut canvas = hog.canvas(columns, rows);
    let stride = canvas.stride;
    for (row, pixels) in canvas.area().chunks_mut(stride).zip(image.data.chunks(image.width)) {
        row[..image.width].copy_from_slice(pixels);
    }
    let stored = on_every_level(|level| {
        let mut stored = vec![0; rows * PLANES * columns];
        hog.compute(level, &canvas, &mut stored, columns, 0);
        stored
    });
    stored.into_iter().map(|value| f32::from(value) + 128.0).collect()
}

fn plain_votes(hog: &Hog, image: &Image, x: usize, y: usize) -> [f32; PLANES] {
    let at = |column: usize, row: usize| f32::from(image.at(x + column, y + row, 0));
    let lines = if hog.gradient == Gradient::Prewitt { 0..3 } else { 1..2 };
    let dx = lines.clone().map(|line| at(2, line) - at(0, line)).sum::<f32>() / lines.len() as f32;
    let dy = lines.clone().map(|line| at(line, 2) - at(line, 0)).sum::<f32>() / lines.len() as f32;
    let (strength, bin) = (3.3 * dx.hypot(dy).sqrt(), (dy.atan2(dx) / PI + 1.0) * ORIENTATIONS as f32);
    let mut votes = [0.0; PLANES];
    votes[bin as usize % ORIENTATIONS] = strength * (1.0 - bin.fract());
    votes[(bin as usize + 1) % ORIENTATIONS] = strength * bin.fract();
    votes[ENERGY] = strength;
    votes[BRIGHTNESS] = if hog.pooling == Pooling::Smooth { (at(1, 1) / 4.0).floor() } else { 0.0 };
    votes
}

/// One cell, with exact angles and roots and no rounding.
fn plain_cell(hog: &Hog, image: &Image, column: usize, row: usize) -> [f32; PLANES] {
    let smooth = hog.pooling == Pooling::Smooth;
    let weight = |pixel: usize| if smooth { [0.25, 0.5, 0.25] } else { [0.0, 1.0, 0.0] }[pixel / hog.cell];
    let mut sums = [0.0; PLANES];
    for y in 0..3 * hog.cell {
        for x in 0..3 * hog.cell {
            let votes = plain_votes(hog, image, column * hog.cell + x, row * hog.cell + y);
            sums.iter_mut().zip(votes).for_each(|(sum, vote)| *sum += weight(x) * weight(y) * vote);
        }
    }
    for _ in 0..[(16, 0), (8, 1), (4, 5)].iter().find(|(bins, _)| *bins == hog.bins).unwrap().1 {
        let before = sums;
        for (bin, sum) in sums[..ORIENTATIONS].iter_mut().enumerate() {
            *sum = [ORIENTATIONS - 1, 0, 0, 1].iter().map(|step| before[(bin + step) % ORIENTATIONS] / 4.0).sum();
        }
    }
    let floor = 4.0 * (hog.cell * hog.cell) as f32;
    let gain = if smooth { 30000.0 / 4096.0 * floor / (sums[ENERGY] + floor) } else { 1.0 };
    std::array::from_fn(|plane| (sums[plane] * if plane < ORIENTATIONS { gain } else { 0.25 }).min(255.0))
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn planes_match_the_formula(hog in hogs(), seed: u64, columns in 1..75usize, rows in 1..4usize, kind in 0..3) {
        let mut image = noise(seed, pixels_for(&hog, columns), pixels_for(&hog, rows), 1);
        // Faint noise meets the normalisation's floor, and black and white the largest sums.
        image.data.iter_mut().for_each(|value| *value = [*value, *value / 16, *value / 128 * 255][kind as usize]);
        let found = planes(&hog, &image);
        for (column, row) in (0..columns * rows).map(|cell| (cell % columns, cell / columns)) {
            for (plane, expected) in plain_cell(&hog, &image, column, row).into_iter().enumerate() {
                let value = found[(row * PLANES + plane) * columns + column];
                // The kernel's angles are within 0.3°, its roots within 3%, and each vote is a whole number.
                prop_assert!((value - expected).abs() <= 4.0 + 0.06 * expected, "plane {plane}: {value}, not {expected}");
            }
        }
    }

    #[test]
    fn a_cell_is_the_same_in_any_tile(hog in hogs(), seed: u64, skipped in 1..70usize) {
        let image = noise(seed, pixels_for(&hog, 70), pixels_for(&hog, 3), 1);
        let rect = Rect { left: (skipped * hog.cell) as isize, top: hog.cell as isize, ..image.view().bounds() };
        let (whole, part) = (planes(&hog, &image), planes(&hog, &image.view().crop(rect).to_image()));
        for (whole, part) in whole.chunks(70).skip(PLANES).zip(part.chunks(70 - skipped)) {
            prop_assert_eq!(&whole[skipped..], part);
        }
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn steered_probes_agree_with_a_turned_and_a_mirrored_image(hog in hogs(), seed: u64) {
        const RADIUS: usize = 7;
        let (image, side) = (blotches(seed, 120, 3 * hog.cell, 1), pixels_for(&hog, 2 * RADIUS + 1));
        let probes = Window::new(|x, y| x.hypot(y) <= RADIUS as f32, hog.bins, hog.pooling == Pooling::Smooth).probes;
        let planes_at = |Steering { angle, mirrored }| {
            let camera = Pose::new([60.0, 60.0, side as f32, side as f32, if mirrored { angle } else { -angle }]);
            planes(&hog, &cut(image.view(), &Pose { mirrored, ..camera }, side, side))
        };
        let read = |planes: &[f32], steering: Steering| -> Vec<f32> {
            steering.offsets(&probes, RADIUS, 2 * RADIUS + 1).map(|offset| planes[offset as usize]).collect()
        };
        let upright = read(&planes_at(Steering::default()), Steering::default());
        let steerings = (0..32).map(|index| Steering { angle: (index / 2) as f32 * 22.5, mirrored: index % 2 == 1 });
        for truth in steerings.clone() {
            let planes = planes_at(truth);
            let error = |steering| {
                let differences = read(&planes, steering).into_iter().zip(&upright).map(|(a, b)| (a - b).abs());
                differences.sum::<f32>() / upright.len() as f32
            };
            prop_assert_eq!(steerings.clone().min_by(|&a, &b| error(a).total_cmp(&error(b))), Some(truth));
            // A quarter turn moves whole cells, so only rounding is left.
            prop_assert!(truth.angle % 90.0 != 0.0 || error(truth) < 0.2, "{truth:?}: {}", error(truth));
        }
    }
}
