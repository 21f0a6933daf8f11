//! Teaches a group's looks to tell its objects from what else its ferns propose.
//!
//! The judges learn from a sample of the false alarms, and then again with all those that still fool them.

use std::sync::atomic::{AtomicUsize, Ordering};

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::collection::Scene;
use super::lesson::Lesson;

use crate::detector::{Group, Proposer, Search, Stopwatch};
use crate::ferns::Reservoir;
use crate::geometry::Pose;

use crate::Result;
use crate::image::Octaves;
use crate::random::{stream, within};
use crate::refine::{Correction, Linear, Look, svm};

/// A margin this far below 0 teaches a judge nothing more.
const HOPELESS: f32 = 0.9;
/// How far the cascade's last threshold is lowered for mining, in table entries.
const LENIENCY: f32 = 20.0;
const MAX_PROPOSALS: usize = 20_000;
const MIN_SCANS: usize = 24;
const MAX_ALARMS: usize = 4000;
const MAX_MISS_OVERLAP: f32 = 0.45;
const DECOYS: usize = 200;
const VERIFIER_COST: f32 = 100.0;
const SCREEN_COST: f32 = 50.0;
const OBJECTS: usize = 2500;
/// A refined box that overlaps its object less than this is no example of it.
const MIN_OBJECT_OVERLAP: f32 = 0.65;
/// How many proposals the judges learn from before they pick their own.
const FIRST_SAMPLE: usize = 1500;
/// A refined box that overlaps an object more than this is not background.
const MAX_BACKGROUND_OVERLAP: f32 = 0.4;

/// The descriptor that each look saw.
type Trace = Vec<Vec<f32>>;

/// Refines a pose. Once the judges are taught, it gives up where one of them is sure that this is no object.
fn trace(looks: &[Look], octaves: &Octaves, mut pose: Pose) -> Option<(Pose, Trace)> {
    let look = |look: &Look| {
        let values;
        (pose, values) = look.correct(octaves, pose);
        (look.judge.rows.is_empty() || look.margin(&values) > -HOPELESS).then_some(values)
    };
    let trace = looks.iter().map(look).collect::<Option<_>>()?;
    Some((pose, trace))
}

/// A sample of what the ferns propose in the scenes away from any labelled object, in random order.
fn proposals<'a>(lesson: &Lesson<'a>, group: &Group) -> Result<Vec<(&'a Scene, Pose)>> {
    // The ferns have learnt these very scenes, so they let through less here than they will in new images.
    let mut lenient = Group { shape: lesson.mining_shape(), estimator: None, ..group.clone() };
    let count = lenient.ferns.thresholds.len() as f32;
    for (check, threshold) in lenient.ferns.thresholds.iter_mut().enumerate() {
        *threshold = threshold.saturating_sub((LENIENCY * (check as f32 / count).sqrt()) as i16);
    }
    let proposer = Proposer::new(lesson.recipe.plan, &[lenient]);
    let (search, seed) = (Search::everywhere(Vec::new(), Vec::new()), lesson.seed("false alarms"));
    let reservoir = Reservoir::new(MAX_PROPOSALS);
    // A few scenes are scanned several times, at other sizes.
    let rounds = (MIN_SCANS).div_ceil(lesson.scenes.len());
    let mut passes: Vec<usize> = (0..rounds * lesson.scenes.len()).collect();
    passes.shuffle(&mut stream(seed, 0));
    let offered = AtomicUsize::new(0);
    let scan = |&pass: &usize| {
        let (index, round) = (pass / rounds, seed ^ (pass % rounds) as u64);
        let (scene, sizes) = (lesson.scenes[index], [lesson.sizes(index, round)]);
        for (number, proposal) in
            (0..).zip(proposer.propose(&scene.picture.octaves(), &sizes, &search, None, &Stopwatch::default()))
        {
            offered.fetch_add(1, Ordering::Relaxed);
            let apart = || lesson.overlap(scene, &proposal.pose) < 0.5;
            reservoir.offer(&[seed, pass as u64, number], || apart().then_some((scene, proposal.pose)));
        }
        lesson.progress.check()
    };
    // Weak ferns fill the reservoir from a few scenes, and the rest would only cost time.
    for batch in passes.chunks(8) {
        batch.par_iter().try_for_each(scan)?;
        if offered.load(Ordering::Relaxed) > 2 * MAX_PROPOSALS {
            break;
        }
    }
    Ok(reservoir.finish().0)
}

fn false_alarms<'a>(
    lesson: &Lesson,
    looks: &[Look],
    proposals: &[(&'a Scene, Pose)],
) -> Result<Vec<(&'a Scene, Trace)>> {
    let mut alarms = Vec::new();
    for batch in proposals.chunks(1000) {
        lesson.progress.check()?;
        alarms.par_extend(batch.par_iter().filter_map(|&(scene, from)| {
            let (pose, trace) = trace(looks, &scene.picture.octaves(), from)?;
            (lesson.overlap(scene, &pose) < MAX_BACKGROUND_OVERLAP).then_some((scene, trace))
        }));
        if alarms.len() >= MAX_ALARMS {
            break;
        }
    }
    Ok(alarms)
}

/// Boxes on a part of an object, beside it or across it, which few scenes would show; and boxes around decoys.
fn near_misses(lesson: &Lesson, looks: &[Look], job: &str, count: usize) -> Result<Vec<Trace>> {
    let misses = lesson.draw(job, count, |copy, pose, random| {
        let shrink =
            if random.random_bool(0.15) { random.random_range(0.4..0.6) } else { -random.random_range(0.2..0.9) };
        let turn = if lesson.recipe.rotations && random.random() { within(random, std::f32::consts::PI) } else { 0.0 };
        let from = Correction([within(random, 0.45), within(random, 0.45), shrink, shrink, turn]).applied_to(&pose);
        let (refined, trace) = trace(looks, &copy.picture.octaves(), from)?;
        // Further out, the box may have found a neighbour.
        (refined.iou(&pose) < MAX_MISS_OVERLAP && pose.contains([refined.x, refined.y])).then_some(trace)
    })?;
    let decoy = |index: usize| {
        let (copy, random) = (&lesson.decoys[index % lesson.decoys.len()], &mut stream(lesson.seed(job), index));
        Some(trace(looks, &copy.picture.octaves(), lesson.pose_near(&copy.pose, 0.5, random))?.1)
    };
    let decoys = (0..DECOYS).into_par_iter().map(decoy);
    Ok(misses.into_par_iter().chain(decoys).flatten_iter().collect())
}

/// The last look gets a machine for each class, and the others one for all.
fn fit(lesson: &Lesson, looks: &mut [Look], objects: &[(usize, Trace)], background: &[&Trace]) {
    let last = looks.len() - 1;
    looks.par_iter_mut().enumerate().for_each(|(index, look)| {
        let grid = look.grid;
        let machine = |class: Option<usize>| {
            let own = objects.iter().filter(|object| class.is_none_or(|class| class == object.0));
            let own: Vec<&[f32]> = own.map(|(_, trace)| &trace[index][..]).collect();
            let background: Vec<&[f32]> = background.iter().map(|trace| &trace[index][..]).collect();
            let cost = if index == last { VERIFIER_COST } else { SCREEN_COST };
            svm([&own, &background], grid.length(), cost, &mut stream(lesson.seed("judges"), index)).rows
        };
        let classes = if index == last { lesson.members.iter().copied().map(Some).collect() } else { vec![None] };
        look.judge = Linear { rows: classes.into_par_iter().flat_map_iter(machine).collect() };
    });
}

pub(super) fn teach_judges(lesson: &Lesson, group: &mut Group) -> Result<()> {
    const STAGE: &str = "learning to verify";
    lesson.progress.report(STAGE, 0.0)?;
    group.looks.iter_mut().for_each(|look| look.judge = Linear::default());
    let objects = lesson.draw("objects", OBJECTS, |copy, pose, random| {
        let (refined, trace) = trace(&group.looks, &copy.picture.octaves(), lesson.pose_near(&pose, 0.8, random))?;
        (refined.iou(&pose) > MIN_OBJECT_OVERLAP).then_some((copy.class, trace))
    })?;
    let objects: Vec<(usize, Trace)> = objects.into_iter().flatten().collect();
    let proposals = proposals(lesson, group)?;
    let (first, rest) = proposals.split_at(proposals.len().min(FIRST_SAMPLE));
    let mut alarms = false_alarms(lesson, &group.looks, first)?;
    let mut misses = near_misses(lesson, &group.looks, "near misses", 500)?;
    fit(lesson, &mut group.looks, &objects, &alarms.iter().map(|alarm| &alarm.1).chain(&misses).collect::<Vec<_>>());

    lesson.progress.report(STAGE, 0.5)?;
    alarms.extend(false_alarms(lesson, &group.looks, rest)?);
    misses.extend(near_misses(lesson, &group.looks, "more near misses", 1500)?);
    // Among labelled objects, a false alarm that looks more like one than most of them do was left unlabelled.
    let margin = |trace: &Trace| group.looks.last().zip(trace.last()).map_or(0.0, |(look, values)| look.margin(values));
    let mut margins: Vec<f32> = objects.iter().map(|object| margin(&object.1)).collect();
    margins.sort_by(f32::total_cmp);
    let convincing = margins.get(margins.len() / 4).map_or(f32::INFINITY, |margin| margin.max(0.8));
    alarms.retain(|(scene, trace)| scene.labels.is_empty() || margin(trace) < convincing);
    fit(lesson, &mut group.looks, &objects, &alarms.iter().map(|alarm| &alarm.1).chain(&misses).collect::<Vec<_>>());
    // The early judges only screen, and the fewer objects they have seen, the less they are to be trusted.
    let slack = lesson.recipe.leniency().slack + 2.0 / lesson.examples as f32;
    for look in group.looks.iter_mut().rev().skip(1) {
        look.judge.rows[look.grid.length()] += slack;
    }
    lesson.progress.check()
}
