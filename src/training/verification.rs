//! Teaches a group's looks to tell its objects from what else its ferns propose.

use rand::RngExt;
use rayon::prelude::*;

use super::collection::Scene;
use super::lesson::Lesson;
use super::symmetry::Hand;
use crate::detector::{Group, Proposer, Search, Stopwatch};
use crate::ferns::Reservoir;
use crate::geometry::Pose;
use crate::hog::{Grid, Variant};
use crate::image::Octaves;
use crate::random::{stream, within};
use crate::refine::{Correction, Linear, Look, svm};
use crate::{Result, tune};

/// A refined box that overlaps an object more than this is not background.
const MAX_BACKGROUND_OVERLAP: f32 = 0.4;

/// The descriptor that each look saw.
type Trace = Vec<Vec<f32>>;

fn trace(looks: &[Look], octaves: &Octaves, mut pose: Pose) -> (Pose, Trace) {
    let look = |look: &Look| {
        let values;
        (pose, values) = look.correct(octaves, pose);
        values
    };
    let trace = looks.iter().map(look).collect();
    (pose, trace)
}

/// A sample of the scenes' proposals that refine to no labelled object.
fn false_alarms(lesson: &Lesson, group: &Group) -> Result<Vec<Trace>> {
    // The ferns have learnt these very scenes, so they let through less here than they will in new images.
    let mut lenient = Group { shape: lesson.mining_shape(), estimator: None, ..group.clone() };
    let count = lenient.ferns.thresholds.len() as f32;
    for (check, threshold) in lenient.ferns.thresholds.iter_mut().enumerate() {
        *threshold = threshold.saturating_sub((tune!("lenient", 20.0) * (check as f32 / count).sqrt()) as i16);
    }
    let proposer = Proposer::new(lesson.recipe.plan, &[lenient]);
    let search = Search::everywhere(Vec::new(), Vec::new());
    let reservoir = Reservoir::new(tune!("vnegatives", 4000.0) as usize);
    let seed = lesson.seed("false alarms");
    let rounds = (tune!("vrounds", 24.0) as usize).div_ceil(lesson.scenes.len());
    (0..rounds * lesson.scenes.len()).into_par_iter().try_for_each(|pass| {
        let (index, round) = (pass / rounds, seed ^ (pass % rounds) as u64);
        let scene = lesson.scenes[index];
        let sizes = [lesson.sizes(index, round)];
        for (number, proposal) in
            (0..).zip(proposer.propose(&scene.picture.octaves(), &sizes, &search, None, &Stopwatch::default()))
        {
            let apart = || lesson.overlap(scene, &proposal.pose) < 0.5;
            reservoir.offer(&[seed, pass as u64, number], || apart().then_some((scene, proposal.pose)));
        }
        lesson.progress.check()
    })?;
    let refined = |(scene, from): &(&Scene, Pose)| {
        let (pose, trace) = trace(&group.looks, &scene.picture.octaves(), *from);
        (lesson.overlap(scene, &pose) < MAX_BACKGROUND_OVERLAP).then_some(trace)
    };
    let (items, share) = reservoir.finish();
    if tune!("debug", 0.0) > 0.0 {
        eprintln!("false alarms {} share {share}", items.len());
    }
    Ok(items.par_iter().filter_map(refined).collect())
}

/// What the ferns propose on the copies themselves that refines to a part of the object, or to a box beside it.
fn near_misses(lesson: &Lesson, group: &Group) -> Result<Vec<Trace>> {
    let proposer = Proposer::new(lesson.recipe.plan, &[Group { estimator: None, ..group.clone() }]);
    let search = Search::everywhere(Vec::new(), Vec::new());
    let traces = lesson.draw("near misses", tune!("near", 400.0) as usize, |copy, _, random| {
        let (octaves, size) = (copy.picture.octaves(), copy.pose.size() * random.random_range(0.4..0.55));
        let mut proposals = proposer.propose(&octaves, &[[size, 3.0 * size]], &search, None, &Stopwatch::default());
        proposals.retain(|proposal| {
            proposal.pose.iou(&copy.pose) < 0.5 && copy.pose.contains([proposal.pose.x, proposal.pose.y])
        });
        let traces = proposals.iter().take(4).map(|proposal| trace(&group.looks, &octaves, proposal.pose));
        traces
            .filter(|(pose, _)| pose.iou(&copy.pose) < tune!("niou", 0.5) && copy.pose.contains([pose.x, pose.y]))
            .map(|(_, trace)| trace)
            .collect::<Vec<_>>()
    })?;
    Ok(traces.into_iter().flatten().collect())
}

/// Objects in boxes that are plainly wrong, which few scenes would show.
fn wrong_poses(lesson: &Lesson, grid: Grid) -> Result<Vec<Vec<f32>>> {
    lesson.draw("wrong poses", tune!("wrong", 600.0) as usize, |copy, pose, random| {
        let wrong = match random.random_range(0..4) {
            0 if lesson.traits[copy.class].symmetry >= 180 && lesson.recipe.rotations => {
                pose.turned(random.random_range(35.0..145.0) * if random.random() { 1.0 } else { -1.0 })
            }
            1 => Correction([within(random, 0.2), within(random, 0.2), -0.55, -0.55, 0.0]).applied_to(&pose),
            _ => {
                let (sin, cos) = within(random, std::f32::consts::PI).sin_cos();
                Correction([0.5 * cos, 0.5 * sin, -0.1, -0.1, 0.0]).applied_to(&pose)
            }
        };
        grid.describe(&copy.picture.octaves(), &wrong)
    })
}

/// The last look gets a machine for each class, and the others one for all.
pub(super) fn teach_judges(lesson: &Lesson, group: &mut Group) -> Result<()> {
    lesson.progress.report("learning to verify", 0.0)?;
    let objects = lesson.draw("objects", tune!("vpositives", 2000.0) as usize, |copy, pose, random| {
        let (refined, trace) =
            trace(&group.looks, &copy.picture.octaves(), lesson.pose_near(&pose, tune!("vstart", 0.8), random));
        (refined.iou(&pose) > tune!("viou", 0.6)).then_some((copy.class, trace))
    })?;
    let mut alarms = false_alarms(lesson, group)?;
    alarms.extend(near_misses(lesson, group)?);
    if tune!("debug", 0.0) > 0.0 {
        eprintln!("with near misses {}", alarms.len());
    }
    let decoy = |index: usize| {
        let (copy, random) = (&lesson.decoys[index % lesson.decoys.len()], &mut stream(lesson.seed("decoys"), index));
        trace(
            &group.looks,
            &copy.picture.octaves(),
            lesson.pose_near(&if random.random() { copy.pose } else { copy.pose.flipped() }, 0.5, random),
        )
        .1
    };
    alarms.par_extend((0..tune!("decoys", 400.0) as usize).into_par_iter().map(decoy));
    let last = group.looks.len() - 1;
    let wrong = wrong_poses(lesson, group.looks[last].grid)?;
    lesson.progress.report("learning to verify", 0.6)?;

    group.looks.par_iter_mut().enumerate().for_each(|(index, look)| {
        let grid = look.grid;
        let machine = |class: Option<usize>| {
            let own = objects.iter().flatten().filter(|object| class.is_none_or(|class| class == object.0));
            let own: Vec<&[f32]> = own.map(|(_, trace)| &trace[index][..]).collect();
            let refuses_mirror = class.is_some_and(|class| {
                lesson.traits[class].hand == Hand::One && lesson.traits[class].unlike_mirrored > 0.085
            });
            let mirrored: Vec<_> = own
                .iter()
                .step_by(4)
                .filter(|_| refuses_mirror)
                .map(|values| grid.rearrange(values, Variant::ALL[2]))
                .collect();
            let made_up = wrong.iter().filter(|_| index == last).chain(&mirrored);
            let background: Vec<&[f32]> =
                alarms.iter().map(|trace| &trace[index]).chain(made_up).map(Vec::as_slice).collect();
            let cost = if index == last { tune!("cverify", 150.0) } else { tune!("cscreen", 50.0) };
            svm([&own, &background], grid.length(), cost, &mut stream(lesson.seed("judges"), index)).rows
        };
        let classes = if index == last && tune!("perclass", 1.0) > 0.0 {
            lesson.members.iter().copied().map(Some).collect()
        } else {
            vec![None]
        };
        look.judge = Linear { rows: classes.into_par_iter().flat_map_iter(machine).collect() };
    });
    Ok(())
}
