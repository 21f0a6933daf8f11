//! Trains a group's looks to turn a pose the right way round, and to correct it.

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::lesson::Lesson;

use crate::Result;
use crate::hog::{Grid, Variant};
use crate::random::stream;
use crate::refine::{Correction, Linear, Look, ridge, svm};

const SAMPLES: usize = 4000;
const RIDGE_PENALTY: f32 = 1.0;
const FACING_COST: f32 = 100.0;
/// Each look's number of blocks, and how far from the truth it starts, as a share of a proposal's error.
const LOOKS: [(f32, f32); 3] = [(25.0, 1.0), (36.0, 0.55), (64.0, 0.3)];

/// Looks whose judges are still to be taught.
pub(super) fn looks(lesson: &Lesson) -> Result<Vec<Look>> {
    let look = |((blocks, start), cell): ((f32, f32), usize)| {
        lesson.progress.report("learning poses", 1.0 - start)?;
        let grid = Grid { cell, ..Grid::new(lesson.shape.aspect, blocks, lesson.margin()) };
        let samples = lesson.draw(&format!("step {start}"), SAMPLES, |copy, pose, random| {
            let from = lesson.pose_near(&pose, start, random);
            let mut correction = Correction::between(&from, &pose);
            if lesson.traits[copy.class].symmetry == 0 {
                correction.0[4] = 0.0;
            }

            ((grid.describe(&copy.picture.octaves(), &from), correction.0), copy.class)
        })?;
        let (samples, classes): (Vec<_>, Vec<_>) = samples.into_iter().unzip();
        let facing = facing(lesson, grid, samples.iter().map(|sample| &sample.0[..]).zip(classes).step_by(2));
        Ok(Look { grid, facing, judge: Linear::default(), step: ridge(&samples, RIDGE_PENALTY) })
    };
    LOOKS.into_par_iter().zip(lesson.recipe.leniency().cells).map(look).collect()
}

/// Learns to prefer an object's descriptor to the same one reversed or mirrored.
fn facing<'a>(lesson: &Lesson, grid: Grid, samples: impl Iterator<Item = (&'a [f32], usize)>) -> Linear {
    let random = &mut stream(lesson.seed("facing"), 0);
    let possible = |variant: Variant| {
        (lesson.recipe.rotations || !variant.reversed)
            && (lesson.members.iter().any(|&class| lesson.traits[class].tells_hands()) || !variant.mirrored)
    };
    let wrong_way_round = |(values, class): (&'a [f32], usize)| {
        let traits = lesson.traits[class];
        let differs = |v: Variant| (traits.symmetry == 360 || !v.reversed) && (traits.tells_hands() || !v.mirrored);
        let wrong: Vec<Variant> = Variant::ALL[1..].iter().copied().filter(|&v| possible(v) && differs(v)).collect();
        Some((values, grid.rearrange(values, *wrong.choose(random)?)))
    };
    let (right, wrong): (Vec<_>, Vec<_>) = samples.filter_map(wrong_way_round).unzip();
    let wrong: Vec<&[f32]> = wrong.iter().map(Vec::as_slice).collect();
    let machine = svm([&right, &wrong], grid.length(), FACING_COST, random);
    // The score of a rearranged descriptor is that of the descriptor under rearranged weights.
    let row = |variant| {
        grid.rearrange(&machine.rows[..grid.length()], variant).into_iter().chain([if possible(variant) {
            0.0
        } else {
            -1e4
        }])
    };
    Linear { rows: Variant::ALL.into_iter().flat_map(row).collect() }
}
