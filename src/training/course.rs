//! The windows that ferns are boosted on: objects as the scan meets them, and background mined from the scenes.

use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use rayon::prelude::*;

use super::collection::Picture;
use super::lesson::Lesson;
use crate::detector::{Stopwatch, TILE, Tile, levels};
use crate::ferns::{FERNS_PER_CHECK, Ferns, Hit, Reservoir, Scanner, Steering, Window};
use crate::geometry::Pose;
use crate::hog::{Hog, Planes};
use crate::image::Frame;
use crate::random::{Random, hash, within};
use crate::refine::Correction;
use crate::{Result, simd};

const BACKGROUND: usize = 6000;
const MAX_MISS_OVERLAP: f32 = 0.35;
/// A window that overlaps an object more than this is not background.
const MAX_BACKGROUND_OVERLAP: f32 = 0.3;

/// What each of a window's probes reads, and the window's heading.
type Reading = (Vec<i8>, u8);

/// One boosted set of ferns in the making: the classifier, or the estimator.
pub(super) struct Course<'a> {
    pub lesson: &'a Lesson<'a>,
    pub name: &'static str,
    pub estimates: bool,
    pub hog: Hog,
    pub window: Window,
    /// The ways in which the ferns are turned. The estimator is never turned.
    pub steerings: Vec<Steering>,
    /// How many headings the tables tell apart.
    pub headings: usize,
}

/// A box on a part of the object, around it or beside it.
pub(super) fn missed(object: Pose, random: &mut Random) -> Pose {
    loop {
        let stretch = within(random, 0.7);
        let pose = Correction([within(random, 0.5), within(random, 0.3), stretch, stretch, 0.0]).applied_to(&object);
        if pose.iou(&object) < MAX_MISS_OVERLAP {
            return pose;
        }
    }
}

impl Course<'_> {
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
    pub fn examples(&self, count: usize, aim: fn(Pose, &mut Random) -> Pose) -> Result<Vec<Reading>> {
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
    pub fn mine(&self, ferns: Option<&Ferns>) -> Result<(Vec<Reading>, f64)> {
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
            .filter(|(index, _)| (*index as u64 + round % 3).is_multiple_of(skipped))
            .try_for_each(|(index, scene)| {
            let octaves = scene.picture.octaves();
            let steps = levels(&lesson.recipe.plan, &[(lesson.shape.size, lesson.sizes(index, round))]);
            let tiles = steps.keys().flat_map(|&step| {
                Tile::cells_of(&octaves, step, cell).tiles(TILE, TILE).map(move |cells| Tile { step, cells, radius })
            });
            for (number, tile) in tiles.enumerate() {
                lesson.progress.check()?;
                let planes = tile.planes(&self.hog, &octaves, stride, &Stopwatch::default());
                let (width, height) = (tile.cells.width(), tile.cells.height());
                let identity = hash(&[round, index as u64, number as u64]);
                let found = &mut |Hit { column, row, steering, .. }| {
                    reservoir.offer(&[identity, ((row * TILE + column) * all.len() + steering) as u64], || {
                        let pose = tile.place(lesson.shape.pose(self.steerings[steering]), cell, column, row);
                        let ways =
                            (0..self.headings).map(|heading| pose.turned(heading as f32 * lesson.shape.heading_step()));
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
                    None => (0..width * height).filter(|&at| hash(&[identity, at as u64]).is_multiple_of(4)).for_each(
                        |at| found(Hit { column: at % width, row: at / width, steering: at % all.len(), score: 0 }),
                    ),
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
