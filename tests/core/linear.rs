use fiddlehead::random::{Random, stream, within};
use fiddlehead::refine::{Linear, dot, ridge, svm};
use proptest::prelude::*;

use crate::seeded;

fn around(random: &mut Random, centre: f32, length: usize) -> Vec<f32> {
    (0..length).map(|_| centre + within(random, 1.0)).collect()
}

fn machine(sides: [&[Vec<f32>]; 2], length: usize, cost: f32) -> Linear {
    let [first, second] = sides.map(|side| side.iter().map(Vec::as_slice).collect::<Vec<_>>());
    svm([&first, &second], length, cost, &mut stream(0, 0))
}

fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance), "{found:?}, not {expected:?}");
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_dot_product_is_the_plain_sum(seed: u64, length in 0..200usize) {
        let [a, b] = [0, 1].map(|index| around(&mut stream(seed, index), 0.0, length));
        assert_close(&[dot(&a, &b)], &[a.iter().zip(&b).map(|(a, b)| a * b).sum()], 1e-4);
    }

    #[test]
    fn ridge_recovers_an_affine_map(seed: u64, length in 1..40usize, count in 200..1200usize) {
        let random = &mut stream(seed, 0);
        let truth = Linear { rows: around(random, 0.0, 2 * (length + 1)) };
        let sample = |_| {
            let values = around(random, 3.0, length);
            let targets: [f32; 2] = truth.apply(&values).collect::<Vec<_>>().try_into().unwrap();
            (values, targets)
        };
        assert_close(&ridge(&(0..count).map(sample).collect::<Vec<_>>(), 0.0).rows, &truth.rows, 0.01);
    }
}

#[test]
fn a_penalty_of_one_halves_a_lone_slope() {
    assert_close(&ridge(&[(vec![4.0], [1.0]), (vec![6.0], [5.0])], 1.0).rows, &[1.0, -2.0], 0.01);
}

#[test]
fn ridge_answers_the_mean_where_inputs_say_nothing() {
    assert_close(&ridge(&[(vec![2.0, 7.0], [1.0]), (vec![2.0, 7.0], [5.0])], 0.1).rows, &[0.0, 0.0, 3.0], 1e-4);
}

#[test]
fn the_svm_finds_the_widest_margin() {
    let sides = [[vec![7.0, 1.0], vec![9.0, 1.0]], [vec![3.0, 1.0], vec![1.0, 1.0]]];
    assert_close(&machine([&sides[0], &sides[1]], 2, 100.0).rows, &[0.5, 0.0, -2.5], 0.02);
}

#[test]
fn a_few_wrong_labels_and_unequal_sides_do_the_svm_no_harm() {
    let random = &mut stream(0, 0);
    let mut draw = |centre: f32, count: usize| (0..count).map(|_| around(random, centre, 20)).collect::<Vec<_>>();
    let background = [draw(5.0, 1000), draw(6.0, 20)].concat();
    let judge = machine([&draw(6.0, 50), &background], 20, 10.0);
    let accepted = |samples: Vec<Vec<f32>>| samples.iter().filter(|one| judge.apply(one).all(|v| v > 0.0)).count();
    assert!(accepted(draw(6.0, 200)) >= 196 && accepted(draw(5.0, 200)) <= 4);
}

#[test]
fn an_svm_with_one_side_always_answers_that_side() {
    let side = [vec![1.0, 2.0]];
    assert_eq!(machine([&side, &[]], 2, 1.0).rows, [0.0, 0.0, 1.0]);
    assert_eq!(machine([&[], &side], 2, 1.0).rows, [0.0, 0.0, -1.0]);
}
