//! Trains a group's refiner: the steps that correct a pose, and the machines that judge the result.

use rand::RngExt;
use rayon::prelude::*;

use super::alignment::quarter_turned;
use super::lesson::Lesson;
use super::symmetry::{Hand, Traits};
use crate::detector::{Group, Proposer, Search, Stopwatch};
use crate::ferns::Reservoir;
use crate::geometry::Pose;
use crate::hog::{Grid, Variant};
use crate::random::{stream, within};
use crate::refine::{Correction, Linear, Refiner, ridge, svm};
use crate::{Result, tune};

/// How far each step's examples start from the truth, as a share of a proposal's error.
const STARTS: [f32; 3] = [1.0, 0.5, 0.25];
/// A refined box that overlaps an object of the group more than this is not background.
const MAX_BACKGROUND_OVERLAP: f32 = 0.4;

/// A refiner that corrects poses, and judges nothing yet.
pub(super) fn steps(lesson: &Lesson) -> Result<Refiner> {
    lesson.progress.report("learning poses", 0.0)?;
    let grid = Grid::new(lesson.shape.aspect, tune!("blocks", 36.0), tune!("margin", 0.15));
    let step = |(index, &start): (usize, &f32)| -> Result<Linear> {
        let samples =
            lesson.draw(&format!("step {index}"), tune!("rsamples", 3000.0) as usize, |copy, pose, random| {
                let from = lesson.pose_near(&pose, start, random);
                let mut correction = Correction::between(&from, &pose);
                if !lesson.recipe.rotations || lesson.traits[copy.class].symmetry == 0 {
                    correction.0[4] = 0.0;
                }
                (grid.describe(&copy.picture.octaves(), &from), correction.0)
            })?;
        Ok(ridge(&samples, tune!("ridge", 0.05)))
    };
    let (steps, facing) =
        rayon::join(|| STARTS.par_iter().enumerate().map(step).collect::<Result<_>>(), || facing(lesson, grid));
    Ok(Refiner { grid, steps: steps?, facing: facing?, screens: Vec::new(), verifier: Linear::default() })
}

/// Learns to prefer an object's descriptor to the same one reversed or mirrored.
fn facing(lesson: &Lesson, grid: Grid) -> Result<Linear> {
    let possible = |variant: Variant| {
        (lesson.recipe.rotations || !variant.reversed)
            && (lesson.members.iter().any(|&class| lesson.classes[class].mirror) || !variant.mirrored)
    };
    let pairs = lesson.draw("facing", 2000, |copy, pose, random| {
        let Traits { symmetry, hand, .. } = lesson.traits[copy.class];
        let differs = |v: Variant| (symmetry == 360 || !v.reversed) && (hand == Hand::Both || !v.mirrored);
        let wrong: Vec<Variant> = Variant::ALL[1..].iter().copied().filter(|&v| possible(v) && differs(v)).collect();
        let variant = *wrong.get(random.random_range(0..wrong.len().max(1)))?;
        let right = grid.describe(&copy.picture.octaves(), &lesson.pose_near(&pose, random.random(), random));
        Some((grid.rearrange(&right, variant), right))
    })?;
    let (wrong, right): (Vec<&[f32]>, Vec<&[f32]>) =
        pairs.iter().flatten().map(|(wrong, right)| (&wrong[..], &right[..])).unzip();
    let machine = svm([&right, &wrong], grid.length(), tune!("cfacing", 30.0), &mut stream(lesson.seed("facing"), 0));
    // The score of a rearranged descriptor is that of the descriptor under rearranged weights.
    let row = |variant| {
        grid.rearrange(&machine.rows[..grid.length()], variant).into_iter().chain([if possible(variant) {
            0.0
        } else {
            -1e4
        }])
    };
    Ok(Linear { rows: Variant::ALL.into_iter().flat_map(row).collect() })
}

/// The descriptors that refining one pose went through: those that screens see, and the last.
struct Trace {
    early: Vec<Vec<f32>>,
    last: Vec<f32>,
}

fn trace(refiner: &Refiner, octaves: &crate::image::Octaves, from: Pose) -> Option<(Pose, Trace)> {
    let mut early = Vec::new();
    let keep = |values: &[f32]| early.extend((early.len() < tune!("screens", 2.0) as usize).then(|| values.to_vec()));
    let (pose, last) = refiner.refine(octaves, from, keep)?;
    Some((pose, Trace { early, last }))
}

/// Refined false alarms from the scenes.
fn false_alarms(lesson: &Lesson, group: &Group, refiner: &Refiner) -> Result<Vec<Trace>> {
    let proposer = Proposer::new(lesson.recipe.plan, std::slice::from_ref(group));
    let search = Search::everywhere(Vec::new(), Vec::new());
    let capacity = tune!("vnegatives", 4000.0) as usize;
    let reservoir = Reservoir::new(capacity);
    let seed = lesson.seed("false alarms");
    lesson.scenes.par_iter().enumerate().try_for_each(|(index, scene)| {
        lesson.progress.check()?;
        let proposals = proposer.propose(
            &scene.picture.octaves(),
            &[lesson.sizes(index, seed)],
            &search,
            None,
            &Stopwatch::default(),
        );
        for (number, proposal) in proposals.iter().enumerate() {
            let apart = || lesson.overlap(scene, &proposal.pose) < 0.5;
            reservoir.offer(&[seed, index as u64, number as u64], || apart().then_some((*scene, proposal.pose)));
        }
        crate::Result::Ok(())
    })?;
    let refined = |(scene, from): &(&super::collection::Scene, Pose)| {
        let (pose, trace) = trace(refiner, &scene.picture.octaves(), *from)?;
        (lesson.overlap(scene, &pose) < MAX_BACKGROUND_OVERLAP).then_some(trace)
    };
    let (items, share) = reservoir.finish();
    if tune!("debug", 0.0) > 0.0 {
        eprintln!("false alarms {} share {share}", items.len());
    }
    Ok(items.par_iter().filter_map(refined).collect())
}

/// Objects in boxes that are plainly wrong, which few scenes would show.
fn wrong_poses(lesson: &Lesson, grid: Grid) -> Result<Vec<Vec<f32>>> {
    let drawn = lesson.draw("wrong poses", tune!("wrong", 600.0) as usize, |copy, pose, random| {
        let symmetry = lesson.traits[copy.class].symmetry;
        let wrong = match random.random_range(0..4) {
            0 if symmetry >= 180 && lesson.recipe.rotations => {
                quarter_turned(pose, 2 * random.random_range(0..2)).turned(random.random_range(35.0..145.0))
            }
            1 => Correction([within(random, 0.2), within(random, 0.2), -0.55, -0.55, 0.0]).applied_to(&pose),
            _ => {
                let (sin, cos) = within(random, std::f32::consts::PI).sin_cos();
                Correction([0.5 * cos, 0.5 * sin, -0.1, -0.1, 0.0]).applied_to(&pose)
            }
        };
        grid.describe(&copy.picture.octaves(), &wrong)
    });
    drawn
}

/// Adds the screens, the verifier and the naming. Also returns how many false alarms looked like unlabelled objects.
pub(super) fn judges(lesson: &Lesson, group: &Group, mut refiner: Refiner) -> Result<(Refiner, usize)> {
    lesson.progress.report("learning to verify", 0.0)?;
    refiner.screens.clear();
    let length = refiner.grid.length();
    let objects = lesson.draw("objects", tune!("vpositives", 2000.0) as usize, |copy, pose, random| {
        let (refined, trace) = trace(&refiner, &copy.picture.octaves(), lesson.pose_near(&pose, 0.8, random))?;
        (refined.iou(&pose) > 0.55).then_some((copy.class, trace))
    })?;
    let objects: Vec<(usize, Trace)> = objects.into_iter().flatten().collect();
    let alarms = false_alarms(lesson, group, &refiner)?;
    let wrong = wrong_poses(lesson, refiner.grid)?;
    lesson.progress.report("learning to verify", 0.6)?;

    let random = |index: usize| stream(lesson.seed("judges"), index);
    let of = |wanted: &dyn Fn(usize) -> bool| -> Vec<&[f32]> {
        objects.iter().filter(|(class, _)| wanted(*class)).map(|(_, trace)| &trace.last[..]).collect()
    };
    let verifier = |&class: &usize| {
        let own = of(&|other| other == class);
        let refused = own
            .iter()
            .step_by(4)
            .filter(|_| lesson.traits[class].hand == Hand::One && lesson.recipe.classes[class].mirror.is_none());
        let mirrored: Vec<_> = refused.map(|values| refiner.grid.rearrange(values, Variant::ALL[2])).collect();
        let background: Vec<&[f32]> =
            alarms.iter().map(|trace| &trace.last).chain(&wrong).chain(&mirrored).map(Vec::as_slice).collect();
        svm([&own, &background], length, tune!("cverify", 30.0), &mut random(class)).rows
    };
    let screen = |index: usize| {
        let own: Vec<&[f32]> = objects.iter().map(|(_, trace)| &trace.early[index][..]).collect();
        let background: Vec<&[f32]> = alarms.iter().map(|trace| &trace.early[index][..]).collect();
        let mut screen = svm([&own, &background], length, tune!("cscreen", 30.0), &mut random(index));
        screen.rows[length] += tune!("slack", 0.8);
        screen
    };
    let screens = (0..tune!("screens", 2.0) as usize).into_par_iter().map(screen);
    let (screens, verifier) =
        rayon::join(|| screens.collect(), || lesson.members.par_iter().flat_map_iter(verifier).collect());

    Ok((Refiner { screens, verifier: Linear { rows: verifier }, ..refiner }, 0))
}
