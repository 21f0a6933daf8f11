//! Lines up a class's examples where their labels give only an axis, or no angle at all.
//!
//! Each example has a few candidate poses, such as its box's four quarter turns. A candidate's look is its descriptor
//! less the mean of the example's candidates. The choices that agree best are those whose looks have the longest sum;
//! they are found by letting each example in turn choose against the sum of the others, from several starts.

use rayon::prelude::*;

use super::collection::Example;
use crate::geometry::Pose;
use crate::hog::Grid;
use crate::refine::{Correction, add_scaled, best, dot, mean};

/// A side moves only for this share of the template's own score, so that good labels stay as they are.
const MIN_GAIN: f32 = 0.1;
const STARTS: usize = 6;
/// An axis-aligned box is tried at this many headings.
const HEADINGS: usize = 24;

pub(super) fn describe(example: &Example, pose: &Pose) -> Vec<f32> {
    Grid::new(1.0, 36.0, 0.05).describe(&example.chip.octaves(), pose)
}

/// The same box with another of its sides as the top.
pub(super) fn quarter_turned(pose: Pose, quarters: usize) -> Pose {
    let (width, height) = if quarters % 2 == 1 { (pose.height, pose.width) } else { (pose.width, pose.height) };
    Pose { width, height, ..pose.turned(90.0 * quarters as f32) }
}

/// Each example's candidate poses and their looks. The first candidate is the label itself.
pub(super) struct Candidates {
    poses: Vec<Vec<Pose>>,
    looks: Vec<Vec<Vec<f32>>>,
}

impl Candidates {
    pub fn new(examples: &[&mut Example], candidates: impl Fn(Pose) -> Vec<Pose>) -> Self {
        let poses: Vec<Vec<Pose>> = examples.iter().map(|example| candidates(example.pose)).collect();
        let looks = examples.par_iter().zip(&poses).map(|(example, poses)| {
            let mut looks: Vec<_> = poses.iter().map(|pose| describe(example, pose)).collect();
            let centre = mean(looks.iter().map(Vec::as_slice));
            looks.iter_mut().for_each(|look| add_scaled(look, -1.0, &centre));
            looks
        });
        Self { looks: looks.collect(), poses }
    }

    fn sum(&self, choices: &[usize]) -> Vec<f32> {
        let mut sum = vec![0.0; self.looks[0][0].len()];
        self.looks.iter().zip(choices).for_each(|(looks, &choice)| add_scaled(&mut sum, 1.0, &looks[choice]));
        sum
    }

    /// The mean product of two different examples' looks.
    pub fn coherence(&self, choices: &[usize]) -> f32 {
        let sum = self.sum(choices);
        let own: f32 = self.looks.iter().zip(choices).map(|(looks, &choice)| dot(&looks[choice], &looks[choice])).sum();
        (dot(&sum, &sum) - own) / (choices.len() * (choices.len() - 1)).max(1) as f32
    }

    pub fn as_labelled(&self) -> Vec<usize> {
        vec![0; self.looks.len()]
    }

    /// For each example, how like the other examples' choices each of its candidates is.
    pub fn likeness(&self, choices: &[usize]) -> Vec<Vec<f32>> {
        let (sum, others) = (self.sum(choices), (choices.len() - 1).max(1) as f32);
        let against_others = |(looks, &choice): (&Vec<Vec<f32>>, &usize)| {
            looks.iter().map(|look| (dot(look, &sum) - dot(look, &looks[choice])) / others).collect()
        };
        self.looks.iter().zip(choices).map(against_others).collect()
    }

    /// The share of examples that, against the others' labels, prefer a candidate for which `accepted` holds.
    pub fn agreement(&self, accepted: impl Fn(usize) -> bool) -> f32 {
        let likeness = self.likeness(&self.as_labelled());
        likeness.iter().filter(|likeness| accepted(best(likeness.iter().copied()))).count() as f32
            / likeness.len() as f32
    }

    pub fn best_choices(&self) -> Vec<usize> {
        let count = self.looks.len();
        let attempt = |start: usize| {
            let mut sum = vec![0.0; self.looks[0][0].len()];
            let mut choices = vec![None; count];
            for index in (0..5 * count).map(|turn| (turn + start * count / STARTS) % count) {
                let looks = &self.looks[index];
                if let Some(choice) = choices[index] {
                    add_scaled(&mut sum, -1.0, looks.get::<usize>(choice).expect("it was chosen from these"));
                }
                let choice = best(looks.iter().map(|look| dot(look, &sum)));
                add_scaled(&mut sum, 1.0, &looks[choice]);
                choices[index] = Some(choice);
            }
            choices.into_iter().flatten().collect::<Vec<usize>>()
        };
        let mut attempts: Vec<Vec<usize>> = (0..STARTS).into_par_iter().map(attempt).collect();
        attempts.swap_remove(best(attempts.iter().map(|choices| self.coherence(choices))))
    }

    pub fn apply(&self, examples: &mut [&mut Example], choices: &[usize]) {
        examples
            .iter_mut()
            .zip(&self.poses)
            .zip(choices)
            .for_each(|((example, poses), &choice)| example.pose = poses[choice]);
    }
}

/// What the labels' angles turned out to be worth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Angles {
    /// They agree, in so many directions of the image that only the object's own look can be why.
    Telling,
    /// They agree on the object's top, and are kept.
    Agreed,
    /// They give an axis. The first label chose the top.
    Axis,
    /// The boxes are axis-aligned, and the objects lie in them at any angle.
    Absent,
}

/// Turns the examples' poses so that they agree. Requires at least one example.
pub(super) fn line_up(examples: &mut [&mut Example]) -> Angles {
    if examples.len() >= 4 && examples.iter().all(|example| example.axis_aligned) && find_hidden_angles(examples) {
        return Angles::Absent;
    }
    let quarters = Candidates::new(examples, |pose| (0..4).map(|quarters| quarter_turned(pose, quarters)).collect());
    let agreement = quarters.agreement(|choice| choice == 0);
    if agreement >= 0.8 {
        // Only a label that is plainly the odd one out is turned.
        let typical = quarters.coherence(&quarters.as_labelled());
        let corrected = |likeness: &Vec<f32>| {
            let choice = best(likeness.iter().copied());
            if likeness[choice] - likeness[0] > 0.5 * typical { choice } else { 0 }
        };
        quarters.apply(examples, &quarters.likeness(&quarters.as_labelled()).iter().map(corrected).collect::<Vec<_>>());
        let direction =
            |part: fn(f32) -> f32| examples.iter().map(|example| part(example.known.angle.to_radians())).sum::<f32>();
        let varied = direction(f32::sin).hypot(direction(f32::cos)) < 0.6 * examples.len() as f32;
        return if varied && examples.len() >= 8 && agreement >= 0.9 { Angles::Telling } else { Angles::Agreed };
    }

    // A long box's sides already say which two quarter turns are possible.
    let stretch = |pose: &Pose| (pose.width / pose.height).ln();
    let first = examples[0].pose;
    let long = examples.iter().all(|example| stretch(&example.pose).abs() > 0.3);
    let possible = |pose: &Pose| !long || stretch(pose) * stretch(&first) > 0.0;
    let turns = Candidates::new(examples, |pose| {
        (0..4).map(|quarters| quarter_turned(pose, quarters)).filter(possible).collect()
    });
    let choices = turns.best_choices();
    if examples.iter().all(|example| possible(&example.pose))
        && turns.coherence(&turns.as_labelled()) > 0.7 * turns.coherence(&choices)
    {
        return Angles::Agreed;
    }
    turns.apply(examples, &choices);
    let back = ((first.angle - examples[0].pose.angle) / 90.0).round().rem_euclid(4.0) as usize;
    examples.iter_mut().for_each(|example| example.pose = quarter_turned(example.pose, back));
    Angles::Axis
}

/// Moves and stretches loose boxes until the objects sit alike in them. On average they stay as they were labelled.
pub(super) fn tighten(examples: &mut [&mut Example]) {
    if examples.len() < 20 {
        return;
    }
    let grid = Grid::new(1.0, 25.0, 0.0);
    let labels: Vec<Pose> = examples.iter().map(|example| example.pose).collect();
    let look = |example: &Example, pose: &Pose| grid.describe(&example.chip.octaves(), pose);
    for step in [0.12, 0.08, 0.05] {
        let looks: Vec<[Vec<f32>; 2]> = examples
            .par_iter()
            .map(|example| {
                let elsewhere = Correction([0.2, 0.15, 0.0, 0.0, 0.0]).applied_to(&example.pose);
                [look(example, &example.pose), look(example, &elsewhere)]
            })
            .collect();
        // The template is what sets the box apart from its neighbourhood.
        let mut template = mean(looks.iter().map(|looks| &looks[0][..]));
        let blocks = grid.blocks[0] * grid.blocks[1];
        for kind in template.chunks_mut(blocks) {
            let level = kind.iter().sum::<f32>() / blocks as f32;
            kind.iter_mut().for_each(|value| *value -= level);
        }
        template.truncate(24 * blocks);
        let gain = MIN_GAIN * dot(&template, &template);
        examples.par_iter_mut().zip(&looks).for_each(|(example, looks)| {
            let mut score = dot(&looks[0], &template);
            // Each side in turn moves in or out.
            for (axis, side) in [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)] {
                for change in [-step, step] {
                    let mut correction = Correction::default();
                    (correction.0[axis], correction.0[2 + axis]) = (side * change / 2.0, f32::ln_1p(change));
                    let moved = correction.applied_to(&example.pose);
                    let moved_score = dot(&look(example, &moved), &template);
                    if moved_score > score + gain {
                        (example.pose, score) = (moved, moved_score);
                        break;
                    }
                }
            }
        });
    }
    let drifts: Vec<[f32; 5]> =
        examples.iter().zip(&labels).map(|(example, label)| Correction::between(&example.pose, label).0).collect();
    let drift = mean(drifts.iter().map(|drift| &drift[..]));
    let back = Correction(std::array::from_fn(|part| drift[part]));
    examples.iter_mut().for_each(|example| example.pose = back.applied_to(&example.pose));
}

/// Where objects lie at all angles in axis-aligned boxes, gives each its own heading and box, and returns true.
///
/// An ellipse with axes a and b at angle θ has an upright box with W² + H² = a² + b² and W² − H² = (a² − b²)·cos 2θ.
/// So the diagonal gives a scale that does not depend on the angle, and the boxes' shapes then give a and b.
fn find_hidden_angles(examples: &mut [&mut Example]) -> bool {
    let square = |pose: Pose| Pose { width: 1.6 * pose.radius(), height: 1.6 * pose.radius(), ..pose };
    let step = 360.0 / HEADINGS as f32;
    let headings =
        Candidates::new(examples, |pose| (0..HEADINGS).map(|i| square(pose).turned(i as f32 * step)).collect());
    let choices = headings.best_choices();
    // Upright objects, or ones at right angles to each other, all choose the same turn modulo 90°.
    let near =
        |turn: usize| choices.iter().filter(|&&choice| (choice + HEADINGS + 1 - turn) % (HEADINGS / 4) <= 2).count();
    let upright = (0..HEADINGS / 4).map(near).max().unwrap_or(0) as f32 / choices.len() as f32;
    if upright >= 0.85 || headings.coherence(&headings.as_labelled()) > 0.6 * headings.coherence(&choices) {
        return false;
    }

    let mut fit = [0.0; 2];
    for (example, &choice) in examples.iter().zip(&choices) {
        let (wide, high) = (example.pose.width.powi(2), example.pose.height.powi(2));
        let (sin, cos) = (2.0 * choice as f32 * step).to_radians().sin_cos();
        add_scaled(&mut fit, 2.0 * (wide - high) / (wide + high) / choices.len() as f32, &[cos, sin]);
    }
    let (elongation, offset) = (fit[0].hypot(fit[1]).min(0.95), -fit[1].atan2(fit[0]).to_degrees() / 2.0);
    for (example, &choice) in examples.iter_mut().zip(&choices) {
        let [width, height] = [elongation, -elongation].map(|sign| example.pose.radius() * (2.0 * (1.0 + sign)).sqrt());
        example.pose = Pose { width, height, ..example.pose.turned(choice as f32 * step + offset) };
    }
    let finer = Candidates::new(examples, |pose| [0.0, -3.0, 3.0, -6.0, 6.0].map(|turn| pose.turned(turn)).into());
    finer.apply(
        examples,
        &finer.likeness(&finer.as_labelled()).iter().map(|row| best(row.iter().copied())).collect::<Vec<_>>(),
    );
    true
}
