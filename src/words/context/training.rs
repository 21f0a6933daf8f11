//! Learns the vocabulary, then the votes and the context together, from random crops.
//!
//! The loss is the cross-entropy of each cell's labels, plus that of its being an object's core. Every crop has its
//! own random stream and gradients are added in a fixed order, so the threads change nothing.

use fearless_simd::Level;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::grid::Grid;
use super::network::{Network, Weights, read, to_probabilities};
use super::optimiser::Optimiser;
use super::scene::{Crop, Scene, Variety};
use crate::progress::Progress;
use crate::words::dense::{LENGTH, LEVELS, Pyramid};
use crate::words::nearest::{Metric, Vocabulary};
use crate::{Error, Result};

/// The side of a crop, in pixels.
const CROP: usize = 320;
/// The crops of one step. Each has a gradient of its own, so this many threads can share the step.
const BATCH: usize = 4;
/// The rate rises over this many steps, and falls to zero over this share of all steps.
const WARMING: f32 = 30.0;
const COOLING: f32 = 0.8;
/// The weight of a core's loss against that of the labels.
const CORE_WEIGHT: f32 = 0.5;

fn draw(scenes: &[&Scene], variety: Variety, seed: u64) -> (Crop, Pcg64) {
    let mut random = Pcg64::seed_from_u64(seed);
    (scenes[random.random_range(0..scenes.len())].crop(CROP, variety, &mut random), random)
}

fn check(scenes: &[&Scene], classes: usize) -> Result<()> {
    match !scenes.is_empty() && scenes.iter().flat_map(|scene| scene.classes()).all(|class| class < classes) {
        true => Ok(()),
        false => Err(Error::Input("training needs a scene, and objects of the model's classes only".into())),
    }
}

/// About `count` descriptors to cluster, from all levels of random crops.
pub fn sample_descriptors(
    level: Level,
    scenes: &[&Scene],
    variety: Variety,
    count: usize,
    seed: u64,
) -> Result<Vec<u8>> {
    const CROPS: usize = 128;
    check(scenes, usize::MAX)?;
    let mut random = Pcg64::seed_from_u64(seed);
    let seeds: Vec<u64> = (0..CROPS).map(|_| random.random()).collect();
    let from_crop = |seed| {
        let (crop, mut random) = draw(scenes, variety, seed);
        let pyramid = Pyramid::new(level, crop.image);
        let all =
            (0..LEVELS).map(|halvings| pyramid.describe(level, halvings).descriptors).collect::<Vec<_>>().concat();
        let all = all.as_chunks::<LENGTH>().0;
        let chosen = rand::seq::index::sample(&mut random, all.len(), count.div_ceil(CROPS).min(all.len()));
        chosen.iter().flat_map(|index| all[index]).collect::<Vec<u8>>()
    };
    Ok(seeds.into_par_iter().map(from_crop).collect::<Vec<_>>().concat())
}

/// A training run of a set number of steps, which may be fed different scenes as it goes.
pub struct Trainer {
    level: Level,
    vocabulary: Vocabulary,
    network: Network,
    weights: Weights,
    /// A running mean of the weights, which is steadier than they are.
    mean: Weights,
    optimiser: Optimiser,
    variety: Variety,
    random: Pcg64,
    done: usize,
    steps: usize,
}

impl Trainer {
    pub fn new(
        level: Level,
        centres: &[u8],
        classes: usize,
        variety: Variety,
        steps: usize,
        seed: u64,
    ) -> Result<Self> {
        let vocabulary = Vocabulary::new(centres, LENGTH, Metric::Euclidean)?;
        let network = Network::new(vocabulary.words(), classes);
        let mut random = Pcg64::seed_from_u64(seed);
        let (weights, optimiser) = (network.initial(&mut random), Optimiser::new(&network));
        let mean = weights.clone();
        Ok(Self { level, vocabulary, network, weights, mean, optimiser, variety, random, done: 0, steps })
    }

    /// The weights so far, one tensor after another.
    pub fn weights(&self) -> Vec<f32> {
        self.mean.concat()
    }

    /// Takes the next `steps` steps on crops of `scenes`.
    pub fn learn(&mut self, scenes: &[&Scene], steps: usize, progress: &Progress) -> Result<()> {
        check(scenes, self.network.classes)?;
        let mut parts = vec![self.network.zeros(); BATCH];
        for _ in 0..steps {
            let fraction = self.done as f32 / self.steps as f32;
            progress.report("votes and context", fraction)?;
            let reversed = self.network.reversed(&self.weights);
            let seeds: Vec<u64> = parts.iter().map(|_| self.random.random()).collect();
            parts.par_iter_mut().zip(seeds).for_each(|(part, seed)| {
                part.iter_mut().for_each(|tensor| tensor.fill(0.0));
                self.add_gradient(scenes, seed, &reversed, part);
            });
            self.done += 1;
            let pace = (self.done as f32 / WARMING).min(1.0).min((1.0 - fraction) / COOLING).max(0.0);
            self.optimiser.step(self.level, &self.network, &mut self.weights, &parts, pace);
            if self.done.is_multiple_of(4) || self.done == self.steps {
                // The mean then spans about the last fifteenth of the steps so far.
                let share = (60.0 / self.done as f32).min(1.0);
                for (mean, weights) in self.mean.iter_mut().zip(&self.weights) {
                    mean.iter_mut().zip(weights).for_each(|(mean, weight)| *mean += share * (weight - *mean));
                }
            }
        }
        Ok(())
    }

    fn add_gradient(&self, scenes: &[&Scene], seed: u64, reversed: &Weights, out: &mut Weights) {
        let Crop { image, truths } = draw(scenes, self.variety, seed).0;
        let readings = read(self.level, &Pyramid::new(self.level, image), &self.vocabulary);
        let grids = self.network.forward(self.level, &self.weights, &readings, true);
        let logits = &grids[grids.len() - 1];
        let mut gradient: Grid = logits.zeros_like();
        let classes = self.network.classes;
        let mut guess = vec![0.0; classes + 2];
        for ((gradient, logits), truths) in gradient.cells_mut().zip(logits.cells()).zip(truths) {
            guess.copy_from_slice(&logits[..classes + 2]);
            to_probabilities(&mut guess, classes);
            for truth in truths.into_iter().flatten() {
                gradient.iter_mut().zip(&guess).for_each(|(gradient, guess)| *gradient += guess);
                gradient[truth.label] -= 1.0;
                gradient[classes + 1] -= f32::from(truth.core);
            }
            gradient[classes + 1] *= CORE_WEIGHT;
        }
        self.network.backward(self.level, reversed, &readings, &grids, gradient, out);
    }
}
