use fiddlehead::geometry::Pose;
use fiddlehead::hog::{Grid, Variant};
use fiddlehead::image::{Image, Octaves};
use proptest::prelude::*;

use crate::pictures::blotches;
use crate::seeded;

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn rearranging_equals_describing_the_turned_pose(
        seed: u64,
        pose in [40f32..120.0, 40f32..120.0, 15f32..90.0, 15f32..90.0, 0f32..360.0],
        (mirrored, blocks, channels) in (any::<bool>(), 9f32..50.0, prop::sample::select(&[1, 3])),
    ) {
        let (image, pose) = (blotches(seed, 160, 7, channels), Pose { mirrored, ..Pose::new(pose) });
        let (octaves, grid) = (Octaves::new(image.view()), Grid::new(pose.width / pose.height, blocks, 0.15));
        let plain = grid.describe(&octaves, &pose);
        prop_assert_eq!(plain.len(), grid.length());
        for &variant in &Variant::ALL[1..] {
            let (rearranged, described) = (grid.rearrange(&plain, variant), grid.describe(&octaves, &variant.of(pose)));
            prop_assert_eq!(&grid.rearrange(&rearranged, variant), &plain);
            prop_assert!(distance(&rearranged, &described) < 0.1 * distance(&plain, &described), "{variant:?}");
        }
    }

    #[test]
    fn any_box_on_a_blank_image_has_a_finite_descriptor(
        (width, height) in (1..40usize, 1..40usize),
        pose in [-1e4f32..1e4, -1e4f32..1e4, 0f32..1e4, 0f32..1e4, 0f32..360.0],
    ) {
        let image = Image::black(width, height, 3);
        let values = Grid::new(1.0, 25.0, 0.1).describe(&Octaves::new(image.view()), &Pose::new(pose));
        prop_assert!(values.iter().all(|value| value.is_finite()));
    }
}
