//! Keeps one candidate for each object.

use std::cell::RefCell;

use super::Model;
use super::examine::Candidate;
use crate::geometry::{angle_between, suppress};
use crate::refine::{Correction, add_scaled};

/// A box this much inside a stronger one is a part of that object, and so is a stronger one inside it…
const NESTED_SHARE: f32 = 0.7;
/// …unless their areas differ by more than this factor: a nut may well lie in a bolt's box.
const NESTED_RATIO: f32 = 8.0;
/// A window whose margin is lower by this share of the winner's counts 1/e as much in the mean.
const BLEND: f32 = 0.25;

impl Model {
    /// The winners, best first.
    ///
    /// A winner that nothing refined moves to the mean of the windows that agree with it, between the scan's steps.
    pub(super) fn select(&self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        let unrefined = self.groups.iter().all(|group| group.looks.is_empty());
        // Finer levels hold more windows, so each is less likely an object: the prior is size², and ferns sum half log-odds.
        for candidate in candidates.iter_mut().filter(|_| unrefined) {
            candidate.margin += (candidate.pose.size() / self.classes[candidate.class].min_size).ln();
        }
        candidates.sort_by(|a, b| b.margin.total_cmp(&a.margin));
        let pulls = RefCell::new(vec![(Correction::default(), 1.0); candidates.len()]);
        let absorbs = |&kept: &usize, &other: &usize| {
            let (a, b) = (&candidates[kept], &candidates[other]);
            let agrees = || {
                a.class == b.class
                    && a.pose.iou(&b.pose) > 0.4
                    && angle_between(a.pose.angle, b.pose.angle, 360.0).abs() < 30.0
            };
            let same = self.same_object(a, b);
            if same && unrefined && agrees() {
                let weight = ((b.margin - a.margin) / (BLEND * a.margin).max(1.5)).exp();
                let (sum, total) = &mut pulls.borrow_mut()[kept];
                add_scaled(&mut sum.0, weight, &Correction::between(&a.pose, &b.pose).0);
                *total += weight;
            }
            same
        };
        let winners = suppress((0..candidates.len()).collect(), |&index| candidates[index].pose, absorbs);
        let moved = |index: usize| {
            let (sum, total) = pulls.borrow()[index];
            Candidate {
                pose: Correction(sum.0.map(|part| part / total)).applied_to(&candidates[index].pose),
                ..candidates[index]
            }
        };
        winners.into_iter().map(moved).collect()
    }

    fn same_object(&self, a: &Candidate, b: &Candidate) -> bool {
        let shared = a.pose.intersection(&b.pose);
        let areas = [a, b].map(|candidate| candidate.pose.width * candidate.pose.height);
        let (small, large) = (areas[0].min(areas[1]), areas[0].max(areas[1]));
        shared > self.max_overlap * (small + large - shared)
            || shared > NESTED_SHARE * small && large < NESTED_RATIO * small
    }
}
