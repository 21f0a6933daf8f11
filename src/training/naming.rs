//! Trains the namer, from refined boxes of every class.

use rand::RngExt;
use rayon::prelude::*;

use super::lesson::Lesson;
use super::symmetry::Traits;
use crate::Result;
use crate::hog::Grid;
use crate::progress::Progress;
use crate::random::stream;
use crate::refine::{Linear, Namer, svm};

const COST: f32 = 30.0;

pub(super) struct Naming {
    grid: Grid,
    samples: Vec<(usize, Vec<f32>)>,
}

impl Naming {
    pub fn new(traits: &[Traits]) -> Self {
        let aspect = (traits.iter().map(|traits| traits.aspect.ln()).sum::<f32>() / traits.len() as f32).exp();
        Self { grid: Grid::new(aspect, 49.0, 0.05), samples: Vec::new() }
    }

    pub fn add(&mut self, lesson: &Lesson) -> Result<()> {
        let per_class = (8000 / lesson.classes.len()).clamp(20, 400);
        let samples = lesson.draw("naming", per_class * lesson.members.len(), |copy, pose, random| {
            let near = lesson.pose_near(&pose, random.random_range(0.0..0.4), random);
            (copy.class, self.grid.describe(&copy.picture.octaves(), &near))
        })?;
        self.samples.extend(samples);
        Ok(())
    }

    pub fn finish(self, classes: usize, seed: u64, progress: &Progress) -> Result<Namer> {
        progress.report("learning to name", 0.0)?;
        let machine = |class: usize| {
            progress.check()?;
            let side = |own: bool| -> Vec<&[f32]> {
                self.samples.iter().filter(|sample| (sample.0 == class) == own).map(|sample| &sample.1[..]).collect()
            };
            Ok(svm([&side(true), &side(false)], self.grid.length(), COST, &mut stream(seed, class)).rows)
        };
        let rows: Vec<Vec<f32>> = (0..classes).into_par_iter().map(machine).collect::<Result<_>>()?;
        Ok(Namer { grid: self.grid, margins: Linear { rows: rows.concat() } })
    }
}
