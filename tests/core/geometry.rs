use fiddlehead::geometry::{Pose, angle_between, suppress};
use proptest::prelude::*;

use crate::seeded;

fn poses(spread: f32) -> impl Strategy<Value = Pose> {
    [-spread..spread, -spread..spread, 2f32..60.0, 2f32..60.0, 0f32..360.0].prop_map(Pose::new)
}

#[test]
fn overlaps_with_known_answers() {
    let square = [0.0, 0.0, 10.0, 10.0, 0.0];
    for (first, second, expected) in [
        (square, [5.0, 0.0, 10.0, 10.0, 0.0], 1.0 / 3.0),
        (square, [0.0, 0.0, 10.0, 10.0, 45.0], 0.5f32.sqrt()),
        (square, [1.0, 1.0, 5.0, 2.0, 77.0], 0.1),
        (square, [10.0, 0.0, 10.0, 10.0, 0.0], 0.0),
        (square, [10.0, 10.0, 10.0, 10.0, 90.0], 0.0),
        (square, [0.0, 0.0, 0.0, 0.0, 0.0], 0.0),
        (square, [0.0, 0.0, 0.0, 8.0, 30.0], 0.0),
        ([0.0; 5], [0.0; 5], 0.0),
        ([0.0, 0.0, 2.0, 30.0, 10.0], [0.0, 0.0, 2.0, 30.0, 100.0], 4.0 / 116.0),
        ([1e7, -1e7, 4.0, 4.0, 0.0], [1e7 + 2.0, -1e7, 4.0, 4.0, 0.0], 1.0 / 3.0),
        ([0.0, 0.0, 1e-4, 1e-4, 0.0], [5e-5, 0.0, 1e-4, 1e-4, 0.0], 1.0 / 3.0),
    ] {
        let (a, b) = (Pose::new(first), Pose::new(second));
        for iou in [a.iou(&b), b.iou(&a)] {
            assert!((iou - expected).abs() < 1e-5, "{first:?} and {second:?}: {iou}, not {expected}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_box_overlaps_itself_however_it_is_written_and_wherever_it_is(pose in poses(1e7), nudge in -1e-3f32..1e-3) {
        let sideways = Pose { width: pose.height, height: pose.width, ..pose.turned(90.0) };
        for same in [pose, pose.flipped(), pose.turned(180.0), sideways, pose.turned(nudge), pose.grown(1.0 + nudge / 10.0)] {
            prop_assert!((0.999..=1.0).contains(&pose.iou(&same)), "{same:?}");
        }
    }

    #[test]
    fn boxes_that_share_an_edge_do_not_overlap(pose in poses(100.0), slide in -1f32..1.0) {
        let [x, y] = pose.to_image([pose.width, slide * pose.height]);
        let neighbour = Pose { x, y, ..pose };
        prop_assert!(pose.iou(&neighbour) < 1e-4);
    }

    #[test]
    fn the_intersection_is_the_share_of_points_in_both(a in poses(20.0), b in poses(20.0)) {
        const SIDE: usize = 120;
        let offset = |index: usize| (index as f32 + 0.5) / SIDE as f32 - 0.5;
        let points = (0..SIDE * SIDE).map(|at| a.to_image([offset(at % SIDE) * a.width, offset(at / SIDE) * a.height]));
        let share = points.filter(|&point| b.contains(point)).count() as f32 / (SIDE * SIDE) as f32;
        prop_assert!((a.intersection(&b) / (a.width * a.height) - share).abs() < 0.01);
        prop_assert!((a.iou(&b) - b.iou(&a)).abs() < 1e-5);
    }

    #[test]
    fn overlap_is_the_same_far_from_the_origin(a in poses(20.0), b in poses(20.0)) {
        let moved = |pose: Pose, by: f32| Pose { x: pose.x.round() + by, y: pose.y.round() - by, ..pose };
        prop_assert_eq!(moved(a, 1e7).iou(&moved(b, 1e7)), moved(a, 0.0).iou(&moved(b, 0.0)));
    }

    #[test]
    fn points_and_turns_go_there_and_back(pose in poses(100.0), mirrored: bool, u in -50f32..50.0, turn in -179f32..179.0) {
        let pose = Pose { mirrored, ..pose };
        let [across, down] = pose.to_object(pose.to_image([u, 7.0]));
        prop_assert!((across - u).hypot(down - 7.0) < 1.0 / 256.0);
        prop_assert!((angle_between(pose.angle, pose.turned(turn).angle, 360.0) - turn).abs() < 1e-3);
    }

    #[test]
    fn suppression_equals_comparing_every_pair(
        boxes in prop::collection::vec((poses(200.0), prop::sample::select(&[0.0, 0.2, 1.0, 1.0, 1.0, 8.0])), 0..120),
        limit in 0f32..0.6,
    ) {
        let boxes: Vec<Pose> = boxes.into_iter().map(|(pose, factor)| pose.grown(factor)).collect();
        let conflict = |a: &Pose, b: &Pose| a.iou(b) > limit;
        let mut expected = Vec::new();
        for pose in &boxes {
            if !expected.iter().any(|kept| conflict(kept, pose)) {
                expected.push(*pose);
            }
        }
        prop_assert_eq!(suppress(boxes, |pose| *pose, conflict), expected);
    }
}
