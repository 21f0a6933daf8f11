use std::ops::Range;

use fiddlehead::ferns::{
    Estimator, FERNS_PER_CHECK, Ferns, Hit, MAX_BITS, MAX_ENTRY, MAX_FERNS, Probe, Scanner, Steering,
};
use fiddlehead::hog::{PLANES, Planes};
use fiddlehead::random::{Random, stream};
use fiddlehead::simd::Level;
use proptest::prelude::*;
use rand::RngExt;

use crate::{on_every_level, seeded};

const RADIUS: usize = 5;
const ROWS: Range<usize> = 1..3;
const STRIDE: usize = 150 + 2 * RADIUS;

fn random_planes(random: &mut Random) -> Planes {
    let mut planes = Planes::blank(STRIDE, ROWS.end + 2 * RADIUS);
    // Few values, so that probes often tie, and both extremes.
    planes.rows_mut(0, ROWS.end + 2 * RADIUS).fill_with(|| [-128, -1, 0, 1, 127][random.random_range(0..5)]);
    planes
}

fn random_ferns(random: &mut Random, bits: usize, count: usize, cascade: bool) -> Ferns {
    let mut between = |low: i8, high: i8| random.random_range(low..=high);
    let probe = |_| Probe { x: between(-3, 3), y: between(-4, 4), plane: between(0, PLANES as i8 - 1) };
    let probes = (0..2 * bits * count).map(probe).collect();
    let tables = (0..count << bits).map(|_| between(-MAX_ENTRY, MAX_ENTRY)).collect();
    let threshold = |_| if cascade { between(-60, 0).into() } else { i16::MIN };
    Ferns { bits, probes, tables, thresholds: (0..count.div_ceil(FERNS_PER_CHECK)).map(threshold).collect() }
}

fn steerings(headings: usize) -> Vec<Steering> {
    let steering = |index| Steering { angle: (index / 2) as f32 * 360.0 / headings as f32, mirrored: index % 2 == 1 };
    (0..2 * headings).map(steering).collect()
}

/// The place in `ferns.tables` that each fern reads for one window.
fn plain_entries(ferns: &Ferns, planes: &Planes, [column, row]: [usize; 2], steering: Steering) -> Vec<usize> {
    let read = |offset: u32| planes.from(column, row)[offset as usize];
    let values: Vec<i8> = steering.offsets(&ferns.probes, RADIUS, STRIDE).map(read).collect();
    let entry = |(fern, values): (usize, &[i8])| {
        values.chunks(2).fold(fern, |index, pair| 2 * index + usize::from(pair[0] > pair[1]))
    };
    values.chunks(2 * ferns.bits).enumerate().map(entry).collect()
}

fn plain_score(ferns: &Ferns, entries: &[usize]) -> Option<i16> {
    entries.chunks(FERNS_PER_CHECK).zip(&ferns.thresholds).try_fold(0i16, |score, (entries, &threshold)| {
        let score = score.saturating_add(entries.iter().map(|&entry| i16::from(ferns.tables[entry])).sum());
        (score >= threshold).then_some(score)
    })
}

fn windows(columns: Range<usize>) -> impl Iterator<Item = [usize; 2]> {
    columns.flat_map(|column| ROWS.map(move |row| [column, row]))
}

/// A scan's hits in the order of `windows`.
fn hits(scan: impl Fn(Level, &mut dyn FnMut(Hit))) -> Vec<Hit> {
    on_every_level(|level| {
        let mut hits = Vec::new();
        scan(level, &mut |hit| hits.push(hit));
        hits.sort_by_key(|hit| (hit.column, hit.row, hit.steering));
        hits
    })
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_scan_equals_one_window_at_a_time(seed: u64, count in 1..15usize, cascade: bool, end in 0..=150usize) {
        let (random, steerings, wanted) = (&mut stream(seed, 0), steerings(5), [0, 3, 8]);
        let (planes, columns) = (random_planes(random), end / 7..end);
        for bits in 1..=MAX_BITS {
            let ferns = random_ferns(random, bits, count, cascade);
            let mut expected = Vec::new();
            for window @ [column, row] in windows(columns.clone()) {
                for steering in wanted {
                    let score = plain_score(&ferns, &plain_entries(&ferns, &planes, window, steerings[steering]));
                    expected.extend(score.map(|score| Hit { column, row, steering, score }));
                }
            }
            let scanner = Scanner::new(&ferns, &steerings, RADIUS, STRIDE);
            let found = hits(|level, found| scanner.scan(level, &planes, (columns.clone(), ROWS), &wanted, found));
            prop_assert_eq!(found, expected, "{} bits", bits);
        }
    }

    #[test]
    fn the_two_steps_equal_one_window_at_a_time(
        seed: u64,
        (count, headings, end, threshold) in (1..11usize, 1..40usize, 1..=150usize, -40i16..20),
        (cascade, verified) in any::<(bool, bool)>(),
    ) {
        let (random, steerings) = (&mut stream(seed, 0), steerings(headings));
        let (planes, other_planes) = (random_planes(random), random_planes(random));
        let by_heading: Vec<Vec<usize>> = (0..headings).map(|heading| vec![2 * heading, 2 * heading + 1]).collect();
        for bits in 1..=MAX_BITS {
            let (root, ferns) = (random_ferns(random, bits, count, cascade), random_ferns(random, 5, 6, cascade));
            let votes: Vec<i8> = (0..root.tables.len() * headings).map(|_| random.random()).collect();
            let mut expected = Vec::new();
            for window @ [column, row] in windows(0..end) {
                let entries = plain_entries(&root, &planes, window, Steering::default());
                let Some(score) = plain_score(&root, &entries).filter(|&score| score >= threshold) else { continue };
                let total = |&heading: &usize| -> i32 {
                    entries.iter().map(|entry| i32::from(votes[entry * headings + heading])).sum()
                };
                for &steering in &by_heading[(0..headings).max_by_key(total).unwrap()] {
                    let entries = plain_entries(&ferns, &other_planes, window, steerings[steering]);
                    let score = if verified { plain_score(&ferns, &entries) } else { Some(score) };
                    expected.extend(score.map(|score| Hit { column, row, steering, score }));
                }
            }
            let first = Scanner::new(&root, &[Steering::default()], RADIUS, STRIDE);
            let second = Scanner::new(&ferns, &steerings, RADIUS, STRIDE);
            let (estimator, classifier) = (Estimator { root, votes }, verified.then_some((&second, &other_planes)));
            let found = hits(|level, found| {
                estimator.scan(level, (&first, &planes), classifier, (0..end, ROWS), threshold, &by_heading, found)
            });
            prop_assert_eq!(found, expected, "{} bits", bits);
        }
    }
}

#[test]
fn the_longest_sums_saturate_and_keep_their_sign() {
    let random = &mut stream(0, 0);
    let (planes, mut ferns) = (random_planes(random), random_ferns(random, 1, MAX_FERNS, false));
    for (entry, expected) in [(MAX_ENTRY, i16::MAX), (-MAX_ENTRY, i16::MIN)] {
        ferns.tables.fill(entry);
        let scanner = Scanner::new(&ferns, &[Steering::default()], RADIUS, STRIDE);
        let found = hits(|level, found| scanner.scan(level, &planes, (0..1, ROWS), &[0], found));
        assert_eq!(found.iter().map(|hit| hit.score).collect::<Vec<_>>(), [expected; 2]);
    }
}

#[test]
fn ferns_that_a_kernel_could_not_read_are_invalid() {
    let spoilers: [fn(&mut Ferns); 7] = [
        |ferns| ferns.bits = 0,
        |ferns| ferns.bits = 64,
        |ferns| ferns.probes[3].plane = PLANES as i8,
        |ferns| ferns.probes[3].plane = -1,
        |ferns| ferns.probes.truncate(5),
        |ferns| ferns.tables[0] = MAX_ENTRY + 1,
        |ferns| ferns.thresholds.clear(),
    ];
    for spoil in spoilers {
        let mut ferns = random_ferns(&mut stream(0, 0), 3, 5, true);
        assert!(ferns.is_valid());
        spoil(&mut ferns);
        assert!(!ferns.is_valid());
    }
}
