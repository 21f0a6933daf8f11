//! Trains a group's ferns: boosts them on jittered examples, and mines the scenes for what they still let through.
//!
//! Each threshold of the cascade is the lower of two: the one that keeps nearly all the examples, and the one that
//! lets through only a set share of the background. The second fixes the scan's speed, and does not depend on how
//! well the ferns have memorised a few objects.

use super::course::{Course, missed};
use super::lesson::Lesson;
use crate::Result;
use crate::ferns::{Booster, Estimator, Examples, FERNS_PER_CHECK, Ferns, Steering, Window};
use crate::geometry::Pose;
use crate::random::stream;

const EARLY_EFFORT: usize = 4;
/// The background is mined again when the cascade has left this share of it.
const DEPLETED: f32 = 0.4;
/// The share of the background that passes falls with this power of the number of ferns.
const PASS_RATE_POWER: f32 = 2.5;
const OBJECTS: usize = 4000;
const NEAR_MISSES: usize = 3000;

fn quantile(scores: &[i32], share: f64) -> i32 {
    let rank = ((scores.len() as f64 * share) as usize).min(scores.len().saturating_sub(1));
    if scores.is_empty() { i32::MIN } else { *scores.to_vec().select_nth_unstable(rank).1 }
}

pub(super) fn classifier(lesson: &Lesson) -> Result<Ferns> {
    let hog = lesson.recipe.plan.hog;
    let Pose { width, height, .. } = lesson.shape.pose(Steering::default()).grown(1.0 / hog.cell as f32);
    let margin = 0.5 * lesson.margin() * (width * height).sqrt();
    let holds = |x: f32, y: f32| x.abs() <= width / 2.0 + margin && y.abs() <= height / 2.0 + margin;
    let window = Window::new(holds, hog.bins, lesson.recipe.shading);
    let course = Course {
        lesson,
        name: "boosting ferns",
        estimates: false,
        hog,
        window,
        steerings: lesson.mining_shape().steerings(),
        headings: 1,
    };
    Ok(course.run()?.root)
}

pub(super) fn estimator(lesson: &Lesson) -> Result<Estimator> {
    let hog = lesson.recipe.plan.estimator_hog();
    let Pose { width, height, .. } = lesson.shape.pose(Steering::default()).grown(1.0 / hog.cell as f32);
    let window = Window::new(|x, y| x.hypot(y) <= width.max(height) / 2.0 + 0.5, hog.bins, lesson.recipe.shading);
    let (steerings, headings) = (vec![Steering::default()], lesson.shape.headings);
    Course { lesson, name: "boosting the estimator", estimates: true, hog, window, steerings, headings }.run()
}

impl Course<'_> {
    fn run(&self) -> Result<Estimator> {
        let recipe = self.lesson.recipe;
        let mut booster =
            Booster::new(&self.window, recipe.search, self.headings, stream(self.lesson.seed(self.name), 0));
        let (mut objects, mut background) = (Examples::default(), Examples::default());
        let count = OBJECTS * if self.estimates { 3 } else { 1 };
        objects.extend(&booster, self.examples(count, |pose, _| pose)?);
        let (windows, mut share_of_each) = self.mine(None)?;
        background.extend(&booster, windows);
        // With no judges to follow, the ferns must place the box too. A cascade renews its background, and would lose these.
        if !(recipe.refine || recipe.cascade || self.estimates) {
            background.extend(&booster, self.examples(NEAR_MISSES, missed)?);
        }
        let mut mined = background.count();
        // Without a cascade, mining adds the hardest background at these points. The estimator has to stay lenient.
        let (sixteenths, easy) = if self.estimates { (&[1, 3, 5][..], 0.97) } else { (&[1, 2, 5, 9][..], 0.985) };

        for count in 1..=recipe.ferns {
            self.lesson.progress.report(self.name, count as f32 / recipe.ferns as f32)?;
            // Every window pays for the first ferns, so they get the most care.
            let effort = if recipe.cascade && count <= 2 * FERNS_PER_CHECK { EARLY_EFFORT } else { 1 };
            booster.add_fern(&mut objects, &mut background, effort);
            let last = count == recipe.ferns;
            if recipe.cascade && (count % FERNS_PER_CHECK == 0 || last) {
                let rejected = 1.0 - self.pass_rate(count) / (share_of_each * background.count() as f64);
                let for_speed = quantile(&background.scores, rejected.max(0.0));
                let threshold = for_speed.min(quantile(&objects.scores, recipe.leniency().lost_per_check));
                booster.learnt.root.set_last_threshold(threshold);
                objects.reject_below(threshold);
                background.reject_below(threshold);
                if !last && (background.count() as f32) < DEPLETED * mined as f32 {
                    let windows;
                    (windows, share_of_each) = self.mine(Some(&booster.learnt.root))?;
                    background = Examples::default();
                    background.extend(&booster, windows);
                    mined = background.count();
                }
            } else if !recipe.cascade && last && !self.estimates {
                booster
                    .learnt
                    .root
                    .set_last_threshold(quantile(&background.scores, 0.6).min(quantile(&objects.scores, 0.01)));
            } else if !recipe.cascade && sixteenths.iter().any(|part| count == recipe.ferns * part / 16) {
                let mut strict = booster.learnt.root.clone();
                strict.set_last_threshold(quantile(&background.scores, easy));
                background.extend(&booster, self.mine(Some(&strict))?.0);
            }
        }
        Ok(booster.learnt)
    }

    /// The share of the background's windows that may pass so many ferns.
    fn pass_rate(&self, ferns: usize) -> f64 {
        let falling = (FERNS_PER_CHECK as f32 / ferns as f32).powf(PASS_RATE_POWER).max(1e-3);
        // A scan with few steerings can afford more, and ferns that have seen few objects need more.
        let affordable = (16.0 / self.lesson.shape.steerings().len() as f32).max(1.0).powf(0.7);
        f64::from(
            self.lesson.recipe.leniency().pass_rate * falling * affordable * (1.0 + 4.0 / self.lesson.examples as f32),
        )
    }
}
