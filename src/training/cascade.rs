//! Trains a group's ferns: boosts them on jittered examples, and mines the scenes for what they still let through.
//!
//! Each threshold of the cascade is the lower of two: the one that keeps nearly all the examples, and the one that
//! lets through only a set share of the background. The second fixes the scan's speed, and does not depend on how
//! well the ferns have memorised a few objects.

use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use rayon::prelude::*;

use super::collection::Picture;
use super::lesson::Lesson;
use crate::detector::{Stopwatch, TILE, Tile, levels};
use crate::ferns::{Booster, Estimator, Examples, FERNS_PER_CHECK, Ferns, Hit, Reservoir, Scanner, Steering, Window};
use crate::geometry::Pose;
use crate::hog::{Hog, Planes};
use crate::image::Frame;
use crate::random::{Random, hash, stream, within};
use crate::refine::Correction;
use crate::{Result, simd};

const EARLY_EFFORT: usize = 4;
/// The background is mined again when the cascade has left this share of it.
const DEPLETED: f32 = 0.4;
/// The share of the background that passes falls with this power of the number of ferns.
const PASS_RATE_POWER: f32 = 2.5;
const OBJECTS: usize = 4000;
const BACKGROUND: usize = 6000;
const NEAR_MISSES: usize = 3000;
const MAX_MISS_OVERLAP: f32 = 0.35;
/// A window that overlaps an object more than this is not background.
const MAX_BACKGROUND_OVERLAP: f32 = 0.3;

fn quantile(scores: &[i32], share: f64) -> i32 {
    let rank = ((scores.len() as f64 * share) as usize).min(scores.len().saturating_sub(1));
    if scores.is_empty() { i32::MIN } else { *scores.to_vec().select_nth_unstable(rank).1 }
}

/// A box on a part of the object, around it or beside it.
fn missed(object: Pose, random: &mut Random) -> Pose {
    loop {
        let stretch = within(random, 0.7);
        let pose = Correction([within(random, 0.5), within(random, 0.3), stretch, stretch, 0.0]).applied_to(&object);
        if pose.iou(&object) < MAX_MISS_OVERLAP {
            return pose;
        }
    }
}

/// One boosted set of ferns in the making: the classifier, or the estimator.
struct Course<'a> {
    lesson: &'a Lesson<'a>,
    name: &'static str,
    estimates: bool,
    hog: Hog,
    window: Window,
    /// The ways in which the ferns are turned. The estimator is never turned.
    steerings: Vec<Steering>,
    /// How many headings the tables tell apart.
    headings: usize,
}

pub(super) fn classifier(lesson: &Lesson) -> Result<Ferns> {
    let hog = lesson.recipe.plan.hog;
    let Pose { width, height, .. } = lesson.shape.pose(Steering::default()).grown(1.0 / hog.cell as f32);
    let margin = 0.5 * lesson.margin() * (width * height).sqrt();
    let holds = |x: f32, y: f32| x.abs() <= width / 2.0 + margin && y.abs() <= height / 2.0 + margin;
    let window = Window::new(holds, hog.bins, lesson.recipe.shading);
    let course = Course {
        lesson,
        name: "boosting ferns",
        estimates: false,
        hog,
        window,
        steerings: lesson.mining_shape().steerings(),
        headings: 1,
    };
    Ok(course.run()?.root)
}

pub(super) fn estimator(lesson: &Lesson) -> Result<Estimator> {
    let hog = lesson.recipe.plan.estimator_hog();
    let Pose { width, height, .. } = lesson.shape.pose(Steering::default()).grown(1.0 / hog.cell as f32);
    let window = Window::new(|x, y| x.hypot(y) <= width.max(height) / 2.0 + 0.5, hog.bins, lesson.recipe.shading);
    let (steerings, headings) = (vec![Steering::default()], lesson.shape.headings);
    Course { lesson, name: "boosting the estimator", estimates: true, hog, window, steerings, headings }.run()
}

impl Course<'_> {
    fn run(&self) -> Result<Estimator> {
        let recipe = self.lesson.recipe;
        let mut booster =
            Booster::new(&self.window, recipe.search, self.headings, stream(self.lesson.seed(self.name), 0));
        let (mut objects, mut background) = (Examples::default(), Examples::default());
        let count = OBJECTS * if self.estimates { 3 } else { 1 };
        objects.extend(&booster, self.examples(count, |pose, _| pose)?);
        let (windows, mut share_of_each) = self.mine(None)?;
        background.extend(&booster, windows);
        // With no judges to follow, the ferns must place the box too. A cascade renews its background, and would lose these.
        if !(recipe.refine || recipe.cascade || self.estimates) {
            background.extend(&booster, self.examples(NEAR_MISSES, missed)?);
        }
        let mut mined = background.count();
        // Without a cascade, mining adds the hardest background at these points. The estimator has to stay lenient.
        let (sixteenths, easy) = if self.estimates { (&[1, 3, 5][..], 0.97) } else { (&[1, 2, 5, 9][..], 0.985) };

        for count in 1..=recipe.ferns {
            self.lesson.progress.report(self.name, count as f32 / recipe.ferns as f32)?;
            // Every window pays for the first ferns, so they get the most care.
            let effort = if recipe.cascade && count <= 2 * FERNS_PER_CHECK { EARLY_EFFORT } else { 1 };
            booster.add_fern(&mut objects, &mut background, effort);
            let last = count == recipe.ferns;
            if recipe.cascade && (count % FERNS_PER_CHECK == 0 || last) {
                let rejected = 1.0 - self.pass_rate(count) / (share_of_each * background.count() as f64);
                let for_speed = quantile(&background.scores, rejected.max(0.0));
                let threshold = for_speed.min(quantile(&objects.scores, recipe.leniency().lost_per_check));
                booster.learnt.root.set_last_threshold(threshold);
                objects.reject_below(threshold);
                background.reject_below(threshold);
                if !last && (background.count() as f32) < DEPLETED * mined as f32 {
                    let windows;
                    (windows, share_of_each) = self.mine(Some(&booster.learnt.root))?;
                    background = Examples::default();
                    background.extend(&booster, windows);
                    mined = background.count();
                }
            } else if !recipe.cascade && last && !self.estimates {
                booster
                    .learnt
                    .root
                    .set_last_threshold(quantile(&background.scores, 0.6).min(quantile(&objects.scores, 0.01)));
            } else if !recipe.cascade && sixteenths.iter().any(|part| count == recipe.ferns * part / 16) {
                let mut strict = booster.learnt.root.clone();
                strict.set_last_threshold(quantile(&background.scores, easy));
                background.extend(&booster, self.mine(Some(&strict))?.0);
            }
        }
        Ok(booster.learnt)
    }

    /// The share of the background's windows that may pass so many ferns.
    fn pass_rate(&self, ferns: usize) -> f64 {
        let falling = (FERNS_PER_CHECK as f32 / ferns as f32).powf(PASS_RATE_POWER).max(1e-3);
        // A scan with few steerings can afford more, and ferns that have seen few objects need more.
        let affordable = (16.0 / self.lesson.shape.steerings().len() as f32).max(1.0).powf(0.7);
        f64::from(
            self.lesson.recipe.leniency().pass_rate * falling * affordable * (1.0 + 4.0 / self.lesson.examples as f32),
        )
    }

    /// Each steering's offsets of the window's probes, in planes of that stride.
    fn offsets(&self, steerings: &[Steering], stride: usize) -> Vec<Vec<u32>> {
        steerings
            .iter()
            .map(|steering| steering.offsets(&self.window.probes, self.window.radius(), stride).collect())
            .collect()
    }

    /// Objects as the scan meets them: turned to a heading, off by up to half its steps, and read through steered probes.
    ///
    /// `aim` gives the box that a window is put on, from the object's.
    fn examples(&self, count: usize, aim: fn(Pose, &mut Random) -> Pose) -> Result<Vec<(Vec<i8>, u8)>> {
        let (lesson, side) = (self.lesson, 2 * self.window.radius() + 1);
        let ways = lesson.shape.steerings();
        let offsets =
            self.offsets(&if self.estimates { vec![Steering::default(); ways.len()] } else { ways.clone() }, side);
        lesson.draw(self.name, count, |copy, pose, random| {
            let way = random.random_range(0..ways.len());
            // What the scan does not turn the ferns to, they have to accept as it is.
            let pose = if lesson.classes[copy.class].mirror && !lesson.shape.mirrored && random.random() {
                pose.flipped()
            } else {
                pose
            };
            let stretch = within(random, 0.06).exp();
            let window = lesson.window_near(&aim(pose, random), 1.1, random);
            let planes = self.render(
                &copy.picture,
                &Pose { width: window.width * stretch, height: window.height / stretch, ..window },
                ways[way],
                side,
            );
            (read(planes.from(0, 0), &offsets[way]), (way % self.headings) as u8)
        })
    }

    /// Planes of `side`×`side` cells, in which the box `window` of the picture lies as the scan's window at `way`.
    fn render(&self, picture: &Picture, window: &Pose, way: Steering, side: usize) -> Planes {
        let in_level = self.lesson.shape.pose(way);
        let in_picture = |point| {
            let [u, v] = in_level.to_object(point);
            window.to_image([u * window.width / in_level.width, v * window.height / in_level.height])
        };
        let corner = -0.5 * ((side + 2) * self.hog.cell + 1) as f32;
        let origin = in_picture([corner, corner]);
        let [right, down] = [[corner + 1.0, corner], [corner, corner + 1.0]]
            .map(in_picture)
            .map(|[x, y]| [x - origin[0], y - origin[1]]);
        let (mut canvas, mut planes) = (self.hog.canvas(side, side), Planes::blank(side, side));
        picture.octaves().sample(&Frame { origin, right, down }, canvas.stride, canvas.area());
        self.hog.compute(simd::level(), &canvas, planes.rows_mut(0, side), side, 0);
        planes
    }

    /// A sample of the background that passes `ferns`, and the share of all windows that each one stands for.
    fn mine(&self, ferns: Option<&Ferns>) -> Result<(Vec<(Vec<i8>, u8)>, f64)> {
        let (lesson, radius) = (self.lesson, self.window.radius());
        let (stride, cell) = (TILE + 2 * radius, self.hog.cell);
        let scanner = ferns.map(|ferns| Scanner::new(ferns, &self.steerings, radius, stride));
        let (offsets, all) = (self.offsets(&self.steerings, stride), (0..self.steerings.len()).collect::<Vec<_>>());
        let round = hash(&[lesson.seed(self.name), ferns.map_or(0, Ferns::count) as u64]);
        let (reservoir, scanned) = (Reservoir::new(BACKGROUND), AtomicUsize::new(0));
        // With no ferns yet, every window would pass, and a few of them are enough.
        let sparseness = if ferns.is_some() { 1 } else { 4 * all.len() };
        // The first ferns let so much through that a part of the scenes fills the reservoir.
        let skipped =
            if ferns.map_or(0, Ferns::count) <= 2 * FERNS_PER_CHECK && lesson.scenes.len() > 30 { 3 } else { 1 };

        lesson
            .scenes
            .par_iter()
            .enumerate()
            .filter(|(index, _)| (*index as u64 + round % 3) % skipped == 0)
            .try_for_each(|(index, scene)| {
                let octaves = scene.picture.octaves();
                let steps = levels(&lesson.recipe.plan, &[(lesson.shape.size, lesson.sizes(index, round))]);
                let tiles = steps.keys().flat_map(|&step| {
                    Tile::cells_of(&octaves, step, cell).tiles(TILE, TILE).map(move |cells| Tile {
                        step,
                        cells,
                        radius,
                    })
                });
                for (number, tile) in tiles.enumerate() {
                    lesson.progress.check()?;
                    let planes = tile.planes(&self.hog, &octaves, stride, &Stopwatch::default());
                    let (width, height) = (tile.cells.width(), tile.cells.height());
                    let identity = hash(&[round, index as u64, number as u64]);
                    let found = &mut |Hit { column, row, steering, .. }| {
                        reservoir.offer(&[identity, ((row * TILE + column) * all.len() + steering) as u64], || {
                            let pose = tile.place(lesson.shape.pose(self.steerings[steering]), cell, column, row);
                            let ways = (0..self.headings)
                                .map(|heading| pose.turned(heading as f32 * lesson.shape.heading_step()));
                            let clear = ways
                                .map(|pose| lesson.overlap(scene, &pose))
                                .all(|overlap| overlap < MAX_BACKGROUND_OVERLAP);
                            let heading = (hash(&[identity, row as u64, column as u64]) % self.headings as u64) as u8;
                            clear.then(|| (read(planes.from(column, row), &offsets[steering]), heading))
                        })
                    };
                    scanned.fetch_add(width * height * all.len(), Ordering::Relaxed);
                    match &scanner {
                        Some(scanner) => scanner.scan(simd::level(), &planes, (0..width, 0..height), &all, found),
                        None => {
                            (0..width * height).filter(|&at| hash(&[identity, at as u64]) % 4 == 0).for_each(|at| {
                                found(Hit { column: at % width, row: at / width, steering: at % all.len(), score: 0 })
                            })
                        }
                    }
                }
                crate::Result::Ok(())
            })?;
        let (windows, share) = reservoir.finish();
        Ok((windows, sparseness as f64 / share / scanned.into_inner().max(1) as f64))
    }
}

fn read(cells: &[i8], offsets: &[u32]) -> Vec<i8> {
    offsets.iter().map(|&offset| cells[offset as usize]).collect()
}
