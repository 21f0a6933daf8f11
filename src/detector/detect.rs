//! One detection, from pixels to named boxes.

use rayon::prelude::*;

use super::examine::Candidate;
use super::propose::{Proposal, Proposer};
use super::{Class, Model, Search, Stage, Stopwatch, levels};
use crate::archive::Archive;
use crate::geometry::Pose;
use crate::image::{Octaves, View};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Detection {
    pub pose: Pose,
    /// Between 0 and 1.
    pub score: f64,
    pub class: usize,
    /// The box is cut by the image's edge.
    pub truncated: bool,
}

/// A checked model, ready to detect. Threads may share it; it works on the current rayon pool.
pub struct Detector {
    model: Model,
    proposer: Proposer,
}

impl Detector {
    pub fn new(model: Model) -> Result<Self> {
        model.validate()?;
        Ok(Self { proposer: Proposer::new(model.plan, &model.groups), model })
    }

    /// Opens the contents of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::new(Model::from_archive(&Archive::from_bytes(bytes)?)?)
    }

    pub fn classes(&self) -> &[Class] {
        &self.model.classes
    }

    /// Every class at its own threshold and sizes, anywhere and at any heading.
    pub fn default_search(&self) -> Search {
        Search::everywhere(
            self.classes().iter().map(|class| class.min_score).collect(),
            self.classes().iter().map(|class| class.min_size).collect(),
        )
    }

    /// The objects in an image, best first.
    pub fn detect(&self, image: View, search: &Search) -> Result<Vec<Detection>> {
        self.detect_timed(image, search, &Stopwatch::default())
    }

    pub fn detect_timed(&self, image: View, search: &Search, watch: &Stopwatch) -> Result<Vec<Detection>> {
        let sizes = self.sizes(search)?;
        if image.bounds().is_empty() {
            return Ok(Vec::new());
        }
        let octaves = watch.time(Stage::Pyramid, || Octaves::new(image));
        let proposals = self.proposer.propose(&octaves, &sizes, search, None, watch);
        let [slope, offset] = self.model.calibration;
        let lowest = search.min_scores.iter().copied().fold(1.0, f64::min);
        let min_margin = (((lowest / (1.0 - lowest)).ln() - offset) / slope) as f32 - 1e-3;
        let mut candidates = self.model.examine(&octaves, proposals, min_margin, watch);
        let reported = |candidate: &Candidate| self.classes()[candidate.class].reported(candidate.pose);
        let candidates = watch.time(Stage::Suppress, || {
            candidates.retain(|candidate| search.fits(candidate.class, reported(candidate).size()));
            self.model.select(candidates)
        });
        let finish = |candidate: &Candidate| {
            let class = &self.classes()[candidate.class];
            let score = logistic(slope * f64::from(candidate.margin) + offset);
            if score < search.min_scores[candidate.class] || class.refuses_mirror && candidate.pose.mirrored {
                return None;
            }
            let pose = class.reported(watch.time(Stage::Outline, || class.outline.fit(&octaves, candidate.pose)));
            let pose = search.facing(pose, if class.oriented { class.symmetry } else { 0 })?;
            search.holds(&pose).then(|| Detection::new(pose, score, candidate.class, image))
        };
        Ok(candidates.par_iter().filter_map(finish).collect())
    }

    /// The estimator's windows whose root score reaches `threshold`, best first, under their group's first class.
    pub fn hypotheses(&self, image: View, search: &Search, threshold: f32) -> Result<Vec<Detection>> {
        let sizes = self.sizes(search)?;
        if self.model.groups.iter().any(|group| group.estimator.is_none()) {
            return Err(Error::Input(r#"this model has no estimator: train it with propose="estimator""#.into()));
        }
        if image.bounds().is_empty() {
            return Ok(Vec::new());
        }
        let proposals =
            self.proposer.propose(&Octaves::new(image), &sizes, search, Some(threshold), &Stopwatch::default());
        let detection = |p: Proposal| {
            Detection::new(p.pose, logistic(p.score.into()), self.model.groups[p.group].classes[0], image)
        };
        Ok(proposals.into_iter().filter(|proposal| search.holds(&proposal.pose)).map(detection).collect())
    }

    /// A crop gives the whole image's detections in a region if it has the first number of pixels around the region,
    /// and the search gives its `origin`, a multiple of the second. Requires a finite `max_size`.
    pub fn reach_and_alignment(&self, search: &Search) -> Result<(usize, usize)> {
        let windows = self.model.groups.iter().map(|group| group.shape.size).zip(self.sizes(search)?);
        let levels = levels(&self.model.plan, &windows.collect::<Vec<_>>());
        let coarsest = levels.keys().last().map_or(1.0, |step| step.value());
        // Twice a window's reach also holds the neighbours that could suppress it.
        let reach = (2.0 * coarsest * self.proposer.reach() as f32).ceil() as usize;
        Ok((reach, 2 * (coarsest as usize).next_power_of_two()))
    }

    /// The range of sizes that each group has to scan. It is empty where none of its classes is wanted.
    fn sizes(&self, search: &Search) -> Result<Vec<[f32; 2]>> {
        let count = self.classes().len();
        if search.min_scores.len() != count || search.min_sizes.len() != count {
            return Err(Error::Input(format!("a search needs a score and a size for each of the {count} classes")));
        }
        let smallest = |classes: &[usize]| {
            let wanted = classes.iter().filter(|&&class| search.min_scores[class] <= 1.0);
            wanted.map(|&class| search.min_sizes[class]).reduce(f32::min)
        };
        Ok(self
            .model
            .groups
            .iter()
            .map(|group| smallest(&group.classes).map_or([1.0, 0.0], |low| [low, search.max_size]))
            .collect())
    }
}

fn logistic(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

impl Detection {
    fn new(pose: Pose, score: f64, class: usize, image: View) -> Self {
        let [across, down] = pose.extent();
        let cut = |centre: f32, extent: f32, length: usize| centre < extent || centre + extent > length as f32;
        Self { pose, score, class, truncated: cut(pose.x, across, image.width()) || cut(pose.y, down, image.height()) }
    }
}
