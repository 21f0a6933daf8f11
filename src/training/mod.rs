//! Trains a fern model:
//!
//! ```text
//! collect chips and scenes → line up each class → group the classes → boost ferns → learn poses → learn to verify → learn outlines
//! ```
//!
//! Every random choice is keyed to its job and its index, and every sum has a fixed order, so the model does not depend
//! on the number of threads.

mod alignment;
mod augment;
mod backgrounds;
mod cascade;
mod collection;
mod course;
mod edges;
mod groups;
mod lesson;
mod naming;
mod recipe;
mod refinement;
mod symmetry;
mod verification;

pub use alignment::Angles;
pub use collection::{Allowance, Extract, Label, Role};
use collection::{Example, Scene};
use lesson::Lesson;
pub use recipe::Recipe;
pub use symmetry::{Hand, Traits};

use crate::detector::{Class, Group, Model};
use crate::progress::Progress;
use crate::{Error, Result};

impl Recipe {
    /// The scale at which the smallest objects fill their window.
    pub fn finest_scale(&self) -> f32 {
        let scale = |min_size: f32| groups::window_size(self, min_size) / (min_size * self.plan.half_level());
        self.classes.iter().map(|class| scale(class.min_size)).fold(0.0, f32::max)
    }
}

/// The lined-up examples and the scenes, from which models are learnt.
pub struct Trainer {
    recipe: Recipe,
    examples: Vec<Example>,
    scenes: Vec<Scene>,
    pub traits: Vec<Traits>,
}

impl Trainer {
    /// Requires an example of each class that is not held out.
    pub fn new(recipe: Recipe, extracts: Vec<Extract>, progress: &Progress) -> Result<Self> {
        progress.report("lining up examples", 0.0)?;
        let (examples, scenes): (Vec<_>, Vec<_>) =
            extracts.into_iter().map(|extract| (extract.examples, extract.scene)).unzip();
        let mut examples: Vec<Example> = examples.into_iter().flatten().collect();
        let has_example = |class: usize| examples.iter().any(|example| example.class == class && !example.held_out);
        if let Some(class) = (0..recipe.classes.len()).find(|&class| !has_example(class)) {
            return Err(Error::Input(format!("class {:?} has no example to learn from", recipe.classes[class].name)));
        }

        let traits = symmetry::study(&mut examples, &recipe);
        progress.check()?;

        let scenes = backgrounds::prepare(
            scenes.into_iter().flatten().collect(),
            recipe.window,
            recipe.finest_scale(),
            recipe.seed,
        );
        Ok(Self { recipe, examples, scenes, traits })
    }

    /// Learns from the images that are not held out, or from all. From an `earlier` model, only the judges are new.
    pub fn learn(&self, with_held_out: bool, earlier: Option<&Model>, progress: &Progress) -> Result<Model> {
        let recipe = &self.recipe;
        let examples: Vec<&Example> =
            self.examples.iter().filter(|example| with_held_out || !example.held_out).collect();
        let scenes: Vec<&Scene> = self.scenes.iter().filter(|scene| with_held_out || !scene.held_out).collect();

        let classes = match earlier {
            Some(model) => model.classes.clone(),
            None => {
                (0..recipe.classes.len()).map(|class| self.class(class, &examples, progress)).collect::<Result<_>>()?
            }
        };
        let mut groups = Vec::new();
        let mut naming = (recipe.refine && classes.len() > 1).then(|| naming::Naming::new(&self.traits));
        for (index, (members, shape)) in groups::groups(recipe, &self.traits).into_iter().enumerate() {
            let copies = lesson::copies(&examples, &members, &scenes, false, recipe, progress)?;
            let decoys = lesson::copies(&examples, &members, &scenes, true, recipe, progress)?;
            let lesson = Lesson {
                recipe,
                traits: &self.traits,
                classes: &classes,
                examples: examples.iter().filter(|example| members.contains(&example.class)).count(),
                members,
                shape,
                scenes: &scenes,
                copies,
                decoys,
                progress,
            };

            let mut group = match earlier {
                Some(model) => model.groups[index].clone(),
                None => Group {
                    classes: lesson.members.clone(),
                    shape,
                    ferns: cascade::classifier(&lesson)?,
                    estimator: recipe.estimator.then(|| cascade::estimator(&lesson)).transpose()?,
                    looks: if recipe.refine { refinement::looks(&lesson)? } else { Vec::new() },
                },
            };

            if recipe.refine {
                verification::teach_judges(&lesson, &mut group)?;
            }
            naming.as_mut().map(|naming| naming.add(&lesson)).transpose()?;
            groups.push(group);
        }
        let namer = naming.map(|naming| naming.finish(classes.len(), recipe.seed, progress)).transpose()?;
        Ok(Model {
            plan: recipe.plan,
            namer,
            classes,
            groups,
            max_overlap: recipe.max_overlap,
            calibration: [1.0, 0.0],
        })
    }

    fn class(&self, index: usize, examples: &[&Example], progress: &Progress) -> Result<Class> {
        progress.report("learning outlines", index as f32 / self.traits.len() as f32)?;
        let (class, traits) = (&self.recipe.classes[index], &self.traits[index]);
        let own: Vec<&Example> = examples.iter().copied().filter(|example| example.class == index).collect();
        let oriented = traits.angles != Angles::Absent;
        Ok(Class {
            name: class.name.clone(),
            min_score: 0.5,
            min_size: class.min_size,
            symmetry: traits.symmetry,
            oriented,
            mirror: traits.hand == Hand::Both,
            refuses_mirror: traits.hand == Hand::Refused,
            log_sides: class.log_sides,
            outline: edges::outline(&own, self.recipe.refine && self.recipe.rotations && oriented),
        })
    }
}
