//! Finds which turns and mirrors leave a class's object alike.
//!
//! The asymmetry under a change of pose is how much the change alters the descriptor in the same way in different
//! examples, as a share of the structure that the examples have in common. Noise, shadows and background differ
//! between examples, so they cancel. 0 is symmetric, and about 1 is as unlike as two unrelated shapes.

use rayon::prelude::*;

use super::alignment::{Angles, Candidates, describe, line_up, tighten};
use super::collection::Example;
use super::recipe::{Mirror, Recipe};
use crate::geometry::Pose;
use crate::hog::Variant;
use crate::refine::{add_scaled, dot, mean};

/// Below this asymmetry, labels that agree are overruled.
const TELLING_SYMMETRY: f32 = 0.01;
/// Below this, an object counts as symmetric.
const SYMMETRY: f32 = 0.12;
/// Examples sorted into two hands need this asymmetry.
const SORTED_HANDS: f32 = 0.08;

/// How a class relates to its mirror image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hand {
    /// This variant of an example is one more example.
    Symmetric(Variant),
    /// Mirror images are searched for and reported.
    Both,
    /// Mirror images are recognised, and dropped.
    Refused,
    /// Mirror images are another class.
    Twin,
}

/// What the examples of a class show of it.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub angles: Angles,
    /// The smallest turn that leaves it alike; 0 for a round object.
    pub symmetry: u32,
    pub hand: Hand,
    /// The median width over height.
    pub aspect: f32,
    /// Most examples are tight crops.
    pub cropped: bool,

    /// The asymmetry under a mirror.
    pub unlike_mirrored: f32,
}

impl Traits {
    /// Whether the looks turn a mirror image round, and so know that it is one.
    pub fn tells_hands(&self) -> bool {
        matches!(self.hand, Hand::Both | Hand::Refused)
    }
}

const LEFT_RIGHT: Variant = Variant::ALL[2];
const TOP_BOTTOM: Variant = Variant::ALL[3];
/// More examples than this add nothing to the measures.
const ENOUGH: usize = 200;

struct Looks<'a> {
    examples: Vec<&'a Example>,
    plain: Vec<Vec<f32>>,
    structure: f32,
}

/// The mean product of two different vectors, or the square of a lone one.
fn shared_energy(vectors: &[Vec<f32>]) -> f32 {
    let (centre, count) = (mean(vectors.iter().map(Vec::as_slice)), vectors.len() as f32);
    let own = vectors.iter().map(|vector| dot(vector, vector)).sum::<f32>() / count;
    if vectors.len() == 1 { own } else { (count * dot(&centre, &centre) - own) / (count - 1.0) }
}

impl<'a> Looks<'a> {
    fn new(examples: &'a [&mut Example]) -> Self {
        let examples: Vec<&Example> =
            examples.iter().step_by(examples.len().div_ceil(ENOUGH)).map(|example| &**example).collect();
        let plain: Vec<_> = examples.par_iter().map(|example| describe(example, &example.pose)).collect();
        let mut looks = Self { examples, plain, structure: 1.0 };
        // A box moved by a third of itself shows what "unlike" amounts to for this object.
        let moved = |pose: Pose| {
            let [x, y] = pose.to_image([pose.width / 4.0, pose.height / 4.0]);
            Pose { x, y, ..pose }
        };
        looks.structure = shared_energy(&looks.changes(moved)).max(1e-6);
        looks
    }

    fn changes(&self, change: impl Fn(Pose) -> Pose + Sync) -> Vec<Vec<f32>> {
        let difference = |(example, plain): (&&Example, &Vec<f32>)| {
            let mut changed = describe(example, &change(example.pose));
            add_scaled(&mut changed, -1.0, plain);
            changed
        };
        self.examples.par_iter().zip(&self.plain).map(difference).collect()
    }

    fn asymmetry(&self, change: impl Fn(Pose) -> Pose + Sync) -> f32 {
        shared_energy(&self.changes(change)) / self.structure
    }
}

fn symmetry(looks: &Looks, angles: Angles, aspect: f32) -> u32 {
    // Lining examples up also lines up their shadows, which then pass for a little asymmetry.
    let limit = if angles == Angles::Telling { TELLING_SYMMETRY } else { SYMMETRY };
    let asymmetry = |turn: f32| looks.asymmetry(|pose| pose.turned(turn));
    let (alike, square) = (|turn: f32| asymmetry(turn) < limit, aspect.ln().abs() < 0.25);
    // Light from one side makes a round object a little unlike itself, and the more so the further it turns.
    if square && [30.0, 45.0, 60.0].into_iter().all(alike) && asymmetry(180.0) < 2.0 * limit {
        return 0;
    }
    match (alike(180.0), square) {
        (false, _) => 360,

        (true, true) if alike(90.0) => 90,
        (true, true) if alike(60.0) => 60,
        (true, _) => 180,
    }
}

/// Makes the examples all face one way if they have two hands, and returns the mirror that leaves them alike if not.
fn reflection(examples: &mut [&mut Example], angles: Angles, rotations: bool) -> Option<Variant> {
    let mirrors = if rotations { &[LEFT_RIGHT, TOP_BOTTOM][..] } else { &[LEFT_RIGHT] };
    let closest = |examples: &[&mut Example]| {
        let looks = Looks::new(examples);
        let asymmetries = mirrors.iter().map(|&mirror| (mirror, looks.asymmetry(|pose| mirror.of(pose))));
        asymmetries.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a mirror")
    };
    let (mirror, labelled) = closest(examples);
    let variants = if matches!(angles, Angles::Telling | Angles::Agreed) {
        &[Variant::ALL[0], LEFT_RIGHT][..]
    } else {
        &Variant::ALL
    };
    let hands = Candidates::new(examples, |pose| variants.iter().map(|variant| variant.of(pose)).collect());
    let agreement = hands.agreement(|choice| choice == 0);
    if agreement >= 0.95 {
        let limit = if angles == Angles::Telling {
            0.02
        } else if examples.len() >= 8 {
            0.05
        } else {
            0.12
        };
        return (labelled < limit).then_some(mirror);
    }

    let before: Vec<Pose> = examples.iter().map(|example| example.pose).collect();
    let choices = hands.best_choices();
    hands.apply(examples, &choices);
    // The first label keeps its top, and the commoner hand is the one that is not mirrored.
    let reversed = variants[choices[0]].reversed;
    let mirrored = 2 * choices.iter().filter(|&&choice| variants[choice].mirrored).count() > choices.len();
    examples.iter_mut().for_each(|example| example.pose = Variant { reversed, mirrored }.of(example.pose));
    let sorted = closest(examples).1;
    // Two hands are two clusters. Shadows, which also sort into left and right, come in every strength.
    let strengths: Vec<f32> = hands
        .likeness(&choices)
        .iter()
        .zip(&choices)
        .map(|(likeness, &choice)| {
            let other_hand =
                variants.iter().zip(likeness).filter(|(variant, _)| variant.mirrored != variants[choice].mirrored);
            likeness[choice] - other_hand.map(|(_, likeness)| *likeness).fold(f32::MIN, f32::max)
        })
        .collect();
    let distinct = strengths.iter().sum::<f32>().powi(2) / (strengths.len() as f32 * dot(&strengths, &strengths));
    if sorted >= SORTED_HANDS && distinct > 0.88 {
        return None;
    }
    examples.iter_mut().zip(before).for_each(|(example, pose)| example.pose = pose);
    Some(mirror)
}

/// Lines up each class's examples, and says what they show. Requires an example of each class.
pub(super) fn study(examples: &mut [Example], recipe: &Recipe) -> Vec<Traits> {
    let mut by_class: Vec<Vec<&mut Example>> = recipe.classes.iter().map(|_| Vec::new()).collect();
    examples.iter_mut().for_each(|example| by_class[example.class].push(example));
    let mut traits = Vec::new();
    for (examples, class) in by_class.iter_mut().zip(&recipe.classes) {
        let angles = if recipe.rotations { line_up(examples) } else { Angles::Agreed };
        let symmetric_under = match class.mirror {
            Some(Mirror::Merged) => Some(LEFT_RIGHT),
            _ => reflection(examples, angles, recipe.rotations),
        };
        let hand = match (class.mirror, symmetric_under) {
            (Some(Mirror::Found), _) | (None, None) => Hand::Both,
            (_, Some(mirror)) => Hand::Symmetric(mirror),
            (_, None) => Hand::Refused,
        };
        let aspects = || examples.iter().map(|example| example.pose.width / example.pose.height);
        // Boxes that all have one aspect were not drawn freely.
        if aspects().fold(0.0, f32::max) >= 1.03 * aspects().fold(f32::MAX, f32::min) {
            tighten(examples);
        }
        let mut aspects: Vec<f32> = examples.iter().map(|example| example.pose.width / example.pose.height).collect();
        let aspect = *aspects.select_nth_unstable_by(examples.len() / 2, f32::total_cmp).1;
        let looks = Looks::new(examples);
        let found = || if recipe.rotations { symmetry(&looks, angles, aspect) } else { 360 };
        let symmetry = class.symmetry.unwrap_or_else(found);
        let hand = if symmetry == 0 && class.mirror.is_none() { Hand::Symmetric(LEFT_RIGHT) } else { hand };
        let unlike_mirrored = looks.asymmetry(Pose::flipped);
        let cropped = 2 * examples.iter().filter(|example| example.has_context()).count() < examples.len();
        traits.push(Traits { angles, cropped, symmetry, hand, aspect, unlike_mirrored });
    }
    for class in twins(&by_class, &traits, recipe) {
        traits[class].hand = Hand::Twin;
    }
    traits
}

/// The classes whose mirror image is another class.
fn twins(by_class: &[Vec<&mut Example>], traits: &[Traits], recipe: &Recipe) -> Vec<usize> {
    let handed: Vec<usize> = (0..traits.len()).filter(|&class| traits[class].tells_hands()).collect();
    if handed.len() < 2 {
        return Vec::new();
    }
    let variants: Vec<[Vec<f32>; 4]> = (handed.iter().map(|&class| &by_class[class]))
        .map(|examples| {
            Variant::ALL.map(|variant| {
                let looks: Vec<_> =
                    examples.iter().take(ENOUGH).map(|example| describe(example, &variant.of(example.pose))).collect();
                mean(looks.iter().map(Vec::as_slice))
            })
        })
        .collect();
    let distance = |a: &[f32], b: &[f32]| dot(a, a) - 2.0 * dot(a, b) + dot(b, b);
    let to_mirror = |of: usize, other: usize| {
        distance(&variants[of][2], &variants[other][0]).min(distance(&variants[of][3], &variants[other][0]))
    };
    let has_twin = |&i: &usize| (0..handed.len()).any(|j| j != i && to_mirror(i, j) < 0.5 * to_mirror(i, i));
    (0..handed.len())
        .filter(has_twin)
        .map(|i| handed[i])
        .filter(|&class| recipe.classes[class].mirror != Some(Mirror::Found))
        .collect()
}
