use fiddlehead::ferns::{Booster, Examples, Layout, Reservoir, Search, Selection, Window};
use fiddlehead::random::stream;
use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::seeded;

#[test]
fn boosting_learns_what_sets_objects_apart() {
    let window = Window::new(|x, y| x.hypot(y) <= 2.0, 4, false);
    for selection in [Selection::Greedy, Selection::Pool] {
        let search = Search {
            bits: 4,
            layout: Layout::Spread,
            selection,
            block: None,
            candidates: 32,
            pool: 64,
            shrinkage: 0.5,
        };
        let (mut booster, mut random) = (Booster::new(&window, search, 1, stream(0, 0)), stream(0, 1));
        // Objects are brighter than background in every third probe.
        let mut draw = |booster: &Booster, lift: i8| {
            let mut value = |probe: usize| random.random_range(-40..40) + [lift, 0, 0][probe % 3];
            let mut examples = Examples::default();
            examples
                .extend(booster, (0..500).map(|_| ((0..window.probes.len()).map(&mut value).collect(), 0)).collect());
            examples
        };
        let (mut objects, mut background) = (draw(&booster, 50), draw(&booster, 0));
        (0..24).for_each(|_| booster.add_fern(&mut objects, &mut background, 1));
        assert!(booster.learnt.is_valid(1));
        let accepted = |examples: Examples| examples.scores.iter().filter(|&&score| score > 0).count();
        let (found, false_alarms) = (accepted(draw(&booster, 50)), accepted(draw(&booster, 0)));
        assert!(found > 475 && false_alarms < 25, "{selection:?}: {found} and {false_alarms} of 500");
    }
}

/// Of `items`, a reservoir is offered all, and those divisible by three decline.
fn drawn(items: &[u64], capacity: usize) -> (Vec<u64>, f64) {
    let reservoir = Reservoir::new(capacity);
    items.par_iter().for_each(|&item| reservoir.offer(&[item], || (item % 3 != 0).then_some(item)));
    reservoir.finish()
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_reservoir_does_not_depend_on_order(seed: u64, count in 0..900u64, capacity in 0..200usize) {
        let mut items: Vec<u64> = (0..count).collect();
        let in_order = drawn(&items, capacity);
        prop_assert_eq!(in_order.0.len(), capacity.min(2 * count as usize / 3));
        items.shuffle(&mut stream(seed, 0));
        prop_assert_eq!(drawn(&items, capacity), in_order);
    }
}

#[test]
fn a_reservoir_is_uniform_and_knows_its_share() {
    let (sample, share) = drawn(&(0..30_000).collect::<Vec<_>>(), 2000);
    assert!((share - 0.1).abs() < 0.01, "{share}");
    assert!(sample.iter().filter(|&&item| item < 15_000).count().abs_diff(1000) < 80);
}
