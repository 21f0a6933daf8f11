//! Decides which classes share a window, and that window's shape, size and headings.

use super::recipe::Recipe;
use super::symmetry::{Hand, Traits};
use crate::detector::Shape;

/// The classes of one window differ in aspect by less than this factor.
const MAX_ASPECT_RANGE: f32 = 1.65;
const MAX_ENLARGING: f32 = 1.25;
const MIN_WINDOW_SHARE: f32 = 0.55;
const LONG_CELLS: f32 = 14.0;
/// With less asymmetry, the ferns learn both hands at once, and only the looks tell them apart.
const MIRROR_WORTH_STEERING: f32 = 0.085;
/// More classes than this blur one window's ferns.
const MAX_CLASSES: usize = 6;

pub(super) fn groups(recipe: &Recipe, traits: &[Traits]) -> Vec<(Vec<usize>, Shape)> {
    // A refiner that turns mirror images round would turn one twin class into the other.
    let one_handed = |class: usize| traits[class].hand == Hand::Twin;
    let mut order: Vec<usize> = (0..traits.len()).collect();
    let kind = |class: usize| (one_handed(class), traits[class].symmetry == 0);
    order.sort_by(|&a, &b| kind(a).cmp(&kind(b)).then(traits[a].aspect.total_cmp(&traits[b].aspect)));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for class in order {
        // Only the verifier can tell the classes of one window apart.
        let joins = |group: &&mut Vec<usize>| {
            let alike =
                traits[class].aspect < MAX_ASPECT_RANGE * traits[group[0]].aspect && kind(class) == kind(group[0]);
            recipe.refine && alike && group.len() < MAX_CLASSES
        };
        match groups.last_mut().filter(joins) {
            Some(group) => group.push(class),
            None => groups.push(vec![class]),
        }
    }
    groups.into_iter().map(|classes| (classes.clone(), shape(recipe, traits, &classes))).collect()
}

/// The window for objects from `min_size` up. Enlarging an image adds cost and no detail, so small ones get less.
pub(super) fn window_size(recipe: &Recipe, min_size: f32) -> f32 {
    (min_size * recipe.plan.half_level() * MAX_ENLARGING).clamp(MIN_WINDOW_SHARE * recipe.window, recipe.window)
}

fn shape(recipe: &Recipe, traits: &[Traits], classes: &[usize]) -> Shape {
    let aspect = (traits[classes[0]].aspect * traits[classes[classes.len() - 1]].aspect).sqrt();
    let size =
        window_size(recipe, classes.iter().map(|&class| recipe.classes[class].min_size).fold(f32::MAX, f32::min));
    let divides = |period: u32| {
        classes.iter().all(|&class| traits[class].symmetry == 0 || period.is_multiple_of(traits[class].symmetry))
    };
    let period = [60, 90, 180].into_iter().find(|&period| divides(period)).unwrap_or(360) as f32;
    // Between two headings, the end of a long window should move by no more than a few cells.
    let length = size * aspect.max(1.0 / aspect).sqrt() / recipe.plan.hog.cell as f32;
    let per_turn = recipe.headings.unwrap_or(if length > LONG_CELLS { 32 } else { 16 });
    let round = classes.iter().all(|&class| traits[class].symmetry == 0);
    let (headings, period) = if recipe.rotations && !round {
        ((per_turn as f32 * period / 360.0).ceil() as usize, period)
    } else {
        (1, 360.0)
    };
    Shape {
        size,
        aspect,
        headings,
        period,
        mirrored: classes.iter().any(|&class| {
            traits[class].hand == Hand::Both
                && (!recipe.refine || traits[class].unlike_mirrored > MIRROR_WORTH_STEERING)
        }),
    }
}
