//! Takes proposals through their group's looks, and names those that remain.

use rayon::prelude::*;

use super::propose::Proposal;
use super::{Model, Stage, Stopwatch};
use crate::geometry::{Pose, angle_between, suppress};
use crate::image::Octaves;
use crate::refine::best;

/// What a logit of the ferns adds to a look's margin.
const FERN_WEIGHT: f32 = 0.1;
const SAME_POSE_OVERLAP: f32 = 0.75;
const SAME_POSE_TURN: f32 = 20.0;
/// What a class's log-likelihood of the size adds to the namer's margin.
const SIZE_WEIGHT: f32 = 0.3;
const FOREIGN_PENALTY: f32 = 0.5;
const OVERSIZE_PENALTY: f32 = 0.3;

/// A detection before its score is calibrated.
pub(super) struct Candidate {
    pub pose: Pose,
    pub margin: f32,
    pub class: usize,
}

impl Model {
    /// Naming takes time, so a model that does it leaves out the candidates whose margin is below `min_margin`.
    pub(super) fn examine(
        &self,
        octaves: &Octaves,
        proposals: Vec<Proposal>,
        min_margin: f32,
        watch: &Stopwatch,
    ) -> Vec<Candidate> {
        let mut judged: Vec<(Proposal, f32)> =
            proposals.into_iter().map(|proposal| (proposal, proposal.score)).collect();
        let rounds = self.groups.iter().map(|group| group.looks.len()).max().unwrap_or(0);
        for round in 0..rounds {
            let look_again = |&(proposal, margin): &(Proposal, f32)| {
                let looks = &self.groups[proposal.group].looks;
                let Some(look) = looks.get(round) else { return Some((proposal, margin)) };
                let (pose, values) = look.correct(octaves, proposal.pose);
                let margin = look.margin(&values);
                let hopeless = round + 1 < looks.len() && margin < 0.0;
                (!hopeless).then_some((Proposal { pose, ..proposal }, margin + FERN_WEIGHT * proposal.score))
            };
            // From the top down, neighbours find their pixels in the cache.
            judged.sort_by(|a, b| a.0.pose.y.total_cmp(&b.0.pose.y));
            judged = judged.par_iter().filter_map(|item| watch.time(Stage::Refine, || look_again(item))).collect();

            // Proposals that have arrived at the same pose would stay together from here on.
            judged = watch.time(Stage::Suppress, || {
                judged.sort_by(|a, b| b.1.total_cmp(&a.1));
                suppress(
                    judged,
                    |item| item.0.pose.grown(0.2),
                    |(kept, _), (other, _)| {
                        kept.group == other.group
                            && angle_between(kept.pose.angle, other.pose.angle, 360.0).abs() < SAME_POSE_TURN
                            && kept.pose.iou(&other.pose) > SAME_POSE_OVERLAP
                    },
                )
            });
        }
        judged.retain(|(_, margin)| self.namer.is_none() || *margin >= min_margin);
        judged
            .par_iter()
            .map(|(proposal, margin)| watch.time(Stage::Refine, || self.name(octaves, proposal, *margin)))
            .collect()
    }

    fn name(&self, octaves: &Octaves, proposal: &Proposal, margin: f32) -> Candidate {
        let group = &self.groups[proposal.group];
        // With one heading, the looks still follow a tilt, but none is reported.
        let pose = if group.shape.headings == 1 { Pose { angle: 0.0, ..proposal.pose } } else { proposal.pose };
        let class = self.namer.as_ref().map_or(group.classes[0], |namer| {
            let by_looks = namer.judge(octaves, &pose).into_iter().zip(&self.classes);
            best(by_looks.map(|(looks, class)| looks + SIZE_WEIGHT * class.size_fit(&pose)))
        });
        // The class's own group fits its box better, so that group's candidate should win.
        let margin = if group.classes.contains(&class) { margin } else { margin - FOREIGN_PENALTY };
        // Far larger than any example, it may still be the object, but needs a little more evidence.
        let [_, [long, spread]] = self.classes[class].log_sides;
        let margin = margin
            - OVERSIZE_PENALTY * (((pose.width.max(pose.height).ln() - long) / spread) / 3.0 - 1.0).clamp(0.0, 1.0);
        Candidate { pose, margin, class }
    }
}
