//! The material that one group of classes learns from.

use rand::RngExt;
use rayon::prelude::*;

use super::augment::augment;
use super::collection::{Example, Picture, Scene};
use super::recipe::Recipe;
use super::symmetry::{Hand, Traits};
use crate::Result;
use crate::detector::{Class, Shape};
use crate::geometry::Pose;
use crate::progress::Progress;
use crate::random::{Random, hash, stream, within};
use crate::refine::Correction;

const MIN_COPIES: usize = 1800;
/// How far beyond its box an object is looked at, as a share of its size.
const CONTEXT: f32 = 0.15;
const MINING_HEADINGS: usize = 12;
/// How many degrees an upright object may lean.
const UPRIGHT_TILT: f32 = 8.0;

/// A varied copy of an example.
pub(super) struct Copy {
    pub picture: Picture,
    pub pose: Pose,
    pub class: usize,
}

pub(super) struct Lesson<'a> {
    pub recipe: &'a Recipe,
    pub traits: &'a [Traits],
    pub classes: &'a [Class],
    pub members: Vec<usize>,
    /// How many real objects the copies are of.
    pub examples: usize,
    pub shape: Shape,
    pub scenes: &'a [&'a Scene],
    pub copies: Vec<Copy>,
    /// Copies with the object painted out.
    pub decoys: Vec<Copy>,
    pub progress: &'a Progress,
}

/// The same number of copies for each of `members`, enough to use every example.
pub(super) fn copies(
    examples: &[&Example],
    members: &[usize],
    scenes: &[&Scene],
    decoys: bool,
    recipe: &Recipe,
    progress: &Progress,
) -> Result<Vec<Copy>> {
    let by_class: Vec<Vec<&Example>> =
        members.iter().map(|&class| examples.iter().copied().filter(|e| e.class == class).collect()).collect();
    let count = by_class.iter().map(Vec::len).sum::<usize>().max(MIN_COPIES);
    // Ferns that learn many covered objects fire on half of one, which only the judges can put right.
    let covered = if recipe.refine { 0.6 } else { 0.3 };
    let copy = |index: usize| {
        progress.check()?;
        let examples = &by_class[index % members.len()];
        let example = examples[index / members.len() % examples.len()];
        let picture = augment(
            example,
            scenes,
            decoys,
            examples.len() < 4,
            covered,
            &mut stream(hash(&[recipe.seed, members[0] as u64, decoys.into()]), index),
        );
        Ok(Copy { picture, pose: example.pose, class: example.class })
    };
    (0..count).into_par_iter().step_by(if decoys { (count / 200) | 1 } else { 1 }).map(copy).collect()
}

impl Lesson<'_> {
    /// How far beyond the box, as a share of its size, there is anything real to learn from.
    pub fn margin(&self) -> f32 {
        if self.members.iter().any(|&class| self.traits[class].cropped) { 0.0 } else { CONTEXT }
    }

    /// The window as it is turned over the background. One heading would leave most of the scenes' variety unused.
    pub fn mining_shape(&self) -> Shape {
        if self.shape.headings == 1 {
            Shape { headings: MINING_HEADINGS, period: 360.0, mirrored: true, ..self.shape }
        } else {
            self.shape
        }
    }

    pub fn seed(&self, job: &str) -> u64 {
        hash(&job.bytes().map(u64::from).chain([self.recipe.seed, self.members[0] as u64]).collect::<Vec<_>>())
    }

    /// Makes `count` things from the copies in turn, each seen in one of the ways that leave its class alike.
    pub fn draw<T: Send>(
        &self,
        job: &str,
        count: usize,
        make: impl Fn(&Copy, Pose, &mut Random) -> T + Sync,
    ) -> Result<Vec<T>> {
        let seed = self.seed(job);
        let one = |index: usize| {
            self.progress.check()?;
            let (copy, random) = (&self.copies[index * self.copies.len() / count], &mut stream(seed, index));
            let Traits { symmetry, hand, .. } = self.traits[copy.class];
            let turn = if symmetry == 0 {
                within(random, 180.0)
            } else {
                (symmetry * random.random_range(0..360 / symmetry)) as f32
            };
            let pose = match hand {
                Hand::Symmetric(mirror) if random.random() => mirror.of(copy.pose),
                _ => copy.pose,
            };
            Ok(make(copy, pose.turned(turn), random))
        };
        (0..count).into_par_iter().map(one).collect()
    }

    /// The window that the scan might try nearest to `pose`, with its steps in position, size and heading times `spread`.
    pub fn window_near(&self, pose: &Pose, spread: f32, random: &mut Random) -> Pose {
        let Shape { size, aspect, headings, .. } = self.shape;
        let shift = spread * 0.5 * self.recipe.plan.hog.cell as f32 / size * pose.size();
        let [x, y] = pose.to_image([within(random, shift), within(random, shift)]);
        let size = pose.size() * self.recipe.plan.half_level().powf(within(random, spread));
        let turn = if headings > 1 { self.shape.heading_step() / 2.0 } else { UPRIGHT_TILT };
        Pose {
            x,
            y,
            width: size * aspect.sqrt(),
            height: size / aspect.sqrt(),
            ..pose.turned(within(random, spread * turn))
        }
    }

    /// A pose that is `share` of the way from the true one to a proposal, with sides stretched as labels vary.
    pub fn pose_near(&self, pose: &Pose, share: f32, random: &mut Random) -> Pose {
        let mut away = Correction::between(pose, &self.window_near(pose, 1.6, random));
        // Along a thin object, the scan is less sure of the position than its step suggests.
        for (part, limit) in away.0.iter_mut().zip([0.06, 0.06, 0.12, 0.12, 0.0]) {
            *part = share * (*part + within(random, limit));
        }
        away.applied_to(pose)
    }

    /// How much a window overlaps the scene's labels. An ignored place overlaps fully.
    pub fn overlap(&self, scene: &Scene, window: &Pose) -> f32 {
        let overlaps = scene.labels.iter().map(|label| match label.class {
            None => label.pose.intersection(window) / (window.width * window.height),

            Some(class) if self.classes[class].oriented => label.pose.iou(window),
            Some(class) => label.pose.iou(&self.classes[class].reported(*window)),
        });
        if scene.ignores(window) { 1.0 } else { overlaps.fold(0.0, f32::max) }
    }

    /// The sizes at which to look for false alarms in a scene. `round` shifts the levels, which gives new windows.
    pub fn sizes(&self, index: usize, round: u64) -> [f32; 2] {
        let scene = self.scenes[index];
        let min_size = self.members.iter().map(|&class| self.classes[class].min_size).fold(f32::MAX, f32::min);
        let shift = self.recipe.plan.half_level().powf(within(&mut stream(round, index), 1.0));
        let smallest = (min_size * scene.scale).min(self.shape.size).max(self.shape.size / 3.0) * shift;
        [smallest, self.shape.largest_in(scene.picture.image.width, scene.picture.image.height)]
    }
}
