//! Scans the pyramid with each group's ferns, and keeps the best window of each cluster.

use rayon::prelude::*;

use super::{Group, Plan, Search, Shape, Stage, Stopwatch, Tile, levels};
use crate::ferns::{Estimator, Hit, PARTS_PER_LOGIT, Scanner, Steering};
use crate::geometry::{Pose, angle_between, suppress};
use crate::image::Octaves;
use crate::simd;

/// A tile's side in cells. Its planes then fit a core's cache.
pub(crate) const TILE: usize = 256;
/// Rows of windows that one task scans.
const BAND: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal {
    pub group: usize,
    pub pose: Pose,
    /// The ferns' sum, in logits.
    pub score: f32,
}

/// One group's ferns, ready to scan.
struct Steered {
    shape: Shape,
    steerings: Vec<Steering>,
    classifier: Scanner,
    estimator: Option<(Estimator, Scanner)>,
}

pub(crate) struct Proposer {
    plan: Plan,
    groups: Vec<Steered>,
    radius: usize,
}

impl Proposer {
    pub fn new(plan: Plan, groups: &[Group]) -> Self {
        let radius = |group: &Group| group.ferns.radius().max(group.estimator.as_ref().map_or(0, |e| e.root.radius()));
        let radius = groups.iter().map(radius).max().unwrap_or(0);
        let stride = TILE + 2 * radius;
        let steer = |group: &Group| {
            let steerings = group.shape.steerings();
            let unsteered =
                |estimator: &Estimator| Scanner::new(&estimator.root, &[Steering::default()], radius, stride);
            Steered {
                shape: group.shape,
                classifier: Scanner::new(&group.ferns, &steerings, radius, stride),
                estimator: group.estimator.as_ref().map(|estimator| (estimator.clone(), unsteered(estimator))),
                steerings,
            }
        };
        Self { plan, groups: groups.iter().map(steer).collect(), radius }
    }

    /// How far from a window's centre its pixels reach, in a level's pixels.
    pub fn reach(&self) -> usize {
        (self.radius + 3) * self.plan.hog.cell
    }

    /// Each group's proposals within its range of `sizes`, best first.
    ///
    /// With `hypotheses`, they are instead all the estimator's windows above that threshold.
    pub fn propose(
        &self,
        octaves: &Octaves,
        sizes: &[[f32; 2]],
        search: &Search,
        hypotheses: Option<f32>,
        watch: &Stopwatch,
    ) -> Vec<Proposal> {
        let (width, height, cell) = (octaves.source().width(), octaves.source().height(), self.plan.hog.cell);
        let window = |(group, &[low, high]): (&Steered, &[f32; 2])| {
            (group.shape.size, [low, high.min(group.shape.largest_in(width, height))])
        };
        let levels = levels(&self.plan, &self.groups.iter().zip(sizes).map(window).collect::<Vec<_>>());
        let tiles = levels.iter().flat_map(|(&step, groups)| {
            let step = step.in_crop(search.origin, cell);
            // Refinement moves a centre by a cell or two, into the region as well as out of it.
            let cells =
                Tile::cells_over(search.region, step, cell).grown(2).within(Tile::cells_of(octaves, step, cell));
            cells.tiles(TILE, TILE).map(move |cells| (Tile { step, cells, radius: self.radius }, groups))
        });
        let scan = |(tile, groups): &(Tile, &Vec<usize>)| self.scan(octaves, tile, groups, search, hypotheses, watch);
        let mut proposals: Vec<Proposal> =
            tiles.collect::<Vec<_>>().par_iter().with_max_len(1).flat_map_iter(scan).collect();
        watch.time(Stage::Suppress, || {
            // Ties go by pose, so that the order does not depend on where tiles or vectors begin.
            let key =
                |p: &Proposal| (-p.score, p.group, p.pose.width, p.pose.y, p.pose.x, p.pose.angle, p.pose.mirrored);
            proposals.sort_unstable_by(|a, b| key(a).partial_cmp(&key(b)).expect("proposals are finite"));
            match hypotheses {
                Some(_) => proposals,
                None => suppress(proposals, |p| p.pose.grown(0.4), |kept, other| self.same_cluster(kept, other)),
            }
        })
    }

    fn scan(
        &self,
        octaves: &Octaves,
        tile: &Tile,
        groups: &[usize],
        search: &Search,
        hypotheses: Option<f32>,
        watch: &Stopwatch,
    ) -> Vec<Proposal> {
        let stride = TILE + 2 * self.radius;
        let planes = tile.planes(&self.plan.hog, octaves, stride, watch);
        let two_step = self.groups.iter().any(|group| group.estimator.is_some());
        let other_planes = (two_step && self.plan.estimator_hog() != self.plan.hog)
            .then(|| tile.planes(&self.plan.estimator_hog(), octaves, stride, watch));
        let height = tile.cells.height();
        let tasks: Vec<_> =
            (0..height).step_by(BAND).flat_map(|top| groups.iter().map(move |&group| (top, group))).collect();
        let scan = |&(top, index): &(usize, usize)| {
            let group = &self.groups[index];
            let Shape { headings, period, .. } = group.shape;
            let wanted = |&steering: &usize| {
                search.faces(group.steerings[steering].angle, period, group.shape.heading_step() / 2.0)
            };
            let windows = (0..tile.cells.width(), top..height.min(top + BAND));
            let mut proposals = Vec::new();
            let found = &mut |hit: Hit| {
                let pose = tile.place(
                    group.shape.pose(group.steerings[hit.steering]),
                    self.plan.hog.cell,
                    hit.column,
                    hit.row,
                );
                proposals.push(Proposal { group: index, pose, score: f32::from(hit.score) / PARTS_PER_LOGIT })
            };
            watch.time(Stage::Scan, || match &group.estimator {
                None => {
                    let steerings: Vec<usize> = (0..group.steerings.len()).filter(wanted).collect();
                    group.classifier.scan(simd::level(), &planes, windows, &steerings, found)
                }
                Some((estimator, root)) => {
                    let hands = if hypotheses.is_some() { 1 } else { 2 };
                    let both_hands = |heading| {
                        (heading..group.steerings.len()).step_by(headings).take(hands).filter(wanted).collect()
                    };
                    let steerings: Vec<Vec<usize>> = (0..headings).map(both_hands).collect();
                    let threshold =
                        (hypotheses.unwrap_or(self.plan.estimator_threshold) * PARTS_PER_LOGIT).ceil() as i16;
                    let root = (root, other_planes.as_ref().unwrap_or(&planes));
                    let classifier = hypotheses.is_none().then_some((&group.classifier, &planes));
                    estimator.scan(simd::level(), root, classifier, windows, threshold, &steerings, found)
                }
            });
            proposals
        };
        tasks.par_iter().with_max_len(1).flat_map_iter(scan).collect()
    }

    /// Whether refining `other` would only arrive where refining `kept` does.
    fn same_cluster(&self, kept: &Proposal, other: &Proposal) -> bool {
        let (shape, a, b) = (&self.groups[kept.group].shape, &kept.pose, &other.pose);
        let cell = a.size() / shape.size * self.plan.hog.cell as f32;
        let near = [a.width, a.height].map(|side| (0.2 * side).max(1.5 * cell));
        // The cheap tests come first: a crowded image asks this a hundred thousand times.
        kept.group == other.group
            && (a.width / b.width).max(b.width / a.width) < 1.2
            && (a.x - b.x).powi(2) + (a.y - b.y).powi(2) < near[0].powi(2) + near[1].powi(2)
            && angle_between(a.angle, b.angle, shape.period.min(180.0)).abs() < 1.1 * shape.heading_step()
            && a.to_object([b.x, b.y]).iter().zip(near).all(|(offset, near)| offset.abs() < near)
    }
}
