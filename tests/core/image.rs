use fiddlehead::geometry::Pose;
use fiddlehead::image::{Channel, Frame, Image, Octaves, Rect, Step, View, cut, grey, sample};
use proptest::prelude::*;

use crate::pictures::noise;
use crate::{on_every_level, seeded};

fn images(smallest: usize) -> impl Strategy<Value = Image> {
    (any::<u64>(), smallest..150, smallest..50, prop::sample::select(&[1, 3]))
        .prop_map(|(seed, width, height, channels)| noise(seed, width, height, channels))
}

/// The value at a point, where pixels' centres lie at halves and the border repeats.
fn bilinear(image: &Image, channel: usize, x: f32, y: f32) -> f32 {
    let taps = |position: f32, length: usize| {
        let position = (position - 0.5).clamp(0.0, length as f32 - 1.0);
        [(position as usize, 1.0 - position.fract()), ((position as usize + 1).min(length - 1), position.fract())]
    };
    let row = |y| taps(x, image.width).map(|(x, share)| share * f32::from(image.at(x, y, channel))).iter().sum::<f32>();
    taps(y, image.height).map(|(y, share)| share * row(y)).iter().sum()
}

fn resampled(step: Step, octaves: &Octaves, rect: Rect) -> Vec<Vec<u8>> {
    let stride = rect.width().next_multiple_of(8);
    on_every_level(|level| {
        let mut rows = vec![0; stride * rect.height()];
        step.resample(level, octaves, rect, &mut rows, stride);
        rows.chunks(stride).map(|row| row[..rect.width()].to_vec()).collect()
    })
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn each_octave_averages_the_one_before(image in images(1)) {
        let octaves = Octaves::new(image.view());
        let (mut before, mut number) = (grey(image.view()), 1);
        while before.width.max(before.height) > 16 {
            let half = octaves.get(number).0.to_image();
            prop_assert_eq!([half.width, half.height], [before.width.div_ceil(2), before.height.div_ceil(2)]);
            for (at, &value) in half.data.iter().enumerate() {
                let [x, y] = [at % half.width, at / half.width].map(|index| 2.0 * index as f32 + 1.0);
                prop_assert!((f32::from(value) - bilinear(&before, 0, x, y)).abs() <= 0.5);
            }
            (before, number) = (half, number + 1);
        }
    }

    #[test]
    fn a_level_is_bilinear_in_its_octave(image in images(33), step in 0.25f32..7.5, corner in [-9isize..30, -9isize..30, 1isize..120]) {
        let (step, octaves) = (Step::nearest(step), Octaves::new(image.view()));
        let [left, top, width] = corner;
        let rect = Rect { left, top, right: left + width, bottom: top + 12 };
        let (source, span) = octaves.get(step.value().log2() as usize);
        let (source, spacing) = (grey(source), step.value() / span);
        for (y, row) in (top..).zip(resampled(step, &octaves, rect)) {
            for (x, value) in (left..).zip(row) {
                let expected = bilinear(&source, 0, (x as f32 + 0.5) * spacing, (y as f32 + 0.5) * spacing);
                prop_assert!((f32::from(value) - expected).abs() <= 1.0, "{value} at {x}, {y} is not {expected}");
            }
        }
    }

    #[test]
    fn a_piece_of_a_level_equals_the_whole(image in images(1), step in 0.1f32..40.0, left in 0..70usize, top in 0..20usize) {
        let (step, octaves, whole) = (Step::nearest(step), Octaves::new(image.view()), Rect::of_size(70, 20));
        let piece = resampled(step, &octaves, Rect { left: left as isize, top: top as isize, ..whole });
        for (part, row) in piece.iter().zip(&resampled(step, &octaves, whole)[top..]) {
            prop_assert_eq!(part, &row[left..]);
        }
    }

    #[test]
    fn a_patch_is_bilinear(
        image in images(2),
        pose in [-20f32..170.0, -20f32..70.0, 1f32..90.0, 1f32..90.0, 0f32..360.0],
        (mirrored, columns, rows, channel) in (any::<bool>(), 1..80usize, 1..9usize, 0..4usize),
    ) {
        let pose = Pose { mirrored, ..Pose::new(pose) };
        let (read, source) = match channel {
            3 => (Channel::Grey, grey(image.view())),
            _ => (Channel::Only(channel), image.clone()),
        };
        let patch = on_every_level(|level| {
            let mut patch = vec![0; columns * rows];
            sample(level, image.view(), read, &Frame::filling(&pose, columns, rows), columns, &mut patch);
            patch
        });
        for (at, &value) in patch.iter().enumerate() {
            let offset = |index: usize, count: usize| (index as f32 + 0.5) / count as f32 - 0.5;
            let [x, y] = pose.to_image([offset(at % columns, columns) * pose.width, offset(at / columns, rows) * pose.height]);
            // Positions are rounded to a 64th of a pixel, and neighbours differ by up to 255.
            prop_assert!((f32::from(value) - bilinear(&source, channel, x, y)).abs() <= 4.5);
        }
    }

    #[test]
    fn cutting_out_the_whole_image_changes_nothing(image in images(2)) {
        let (width, height) = (image.width as f32, image.height as f32);
        let whole = Pose::new([width / 2.0, height / 2.0, width, height, 0.0]);
        prop_assert_eq!(&cut(image.view(), &whole, image.width, image.height), &image);
    }
}

#[test]
fn a_patch_far_outside_repeats_the_corner() {
    let image = noise(0, 9, 7, 1);
    for (far, corner) in [(-1e12, image.at(0, 0, 0)), (1e12, image.at(8, 6, 0))] {
        assert_eq!(cut(image.view(), &Pose::new([far, far, 50.0, 50.0, 30.0]), 5, 5).data, [corner; 25]);
    }
}

#[test]
fn a_view_must_fit_its_bytes() {
    for (width, height, channels) in [(4, 4, 1), (3, 2, 2), (usize::MAX, 2, 3)] {
        assert!(View::new(&[0; 12], width, height, channels).is_err());
    }
}
