//! A trained vocabulary and network, applied to a whole image.

use fearless_simd::Level;

use super::network::{Network, Weights, read, to_probabilities};
use crate::archive::damaged;
use crate::image::View;
use crate::progress::Progress;
use crate::words::dense::{CELL, LENGTH, Pyramid};
use crate::words::edges::{follow_edges, stretch};
use crate::words::nearest::{Metric, Vocabulary};
use crate::words::outlines::{Outline, outlines, seeds};
use crate::words::plane::{Plane, resized_colours};
use crate::{Error, Result};

/// A peak of the cores' probability seeds an object if it is this high, and dips to this share of it before any other.
const CORE_FLOOR: f32 = 0.15;
const CORE_DIP: f32 = 0.6;
/// An object's class and core are judged from at most this many of its pixels.
const SAMPLED_PIXELS: usize = 1024;

pub struct Object {
    pub outline: Outline,
    pub class: usize,
    /// The mean probability of its class, discounted where it has no clear core, as a fragment has none.
    pub score: f32,
}

pub struct Segmenter {
    vocabulary: Vocabulary,
    network: Network,
    weights: Weights,
}

/// What the network says of each cell of one image.
pub struct Votes {
    /// The probabilities of the background, of each class, and of an object's core.
    planes: Vec<Plane<f32>>,
    pyramid: Pyramid,
    width: usize,
    height: usize,
}

impl Segmenter {
    /// `weights` are those of a trainer that had the same `centres` and `classes`.
    pub fn new(centres: &[u8], classes: usize, weights: &[f32]) -> Result<Self> {
        let vocabulary = Vocabulary::new(centres, LENGTH, Metric::Euclidean).map_err(damaged)?;
        let network = Network::new(vocabulary.words(), classes);
        let sizes = network.tensors.iter().map(|tensor| tensor.rows * tensor.columns);
        if sizes.clone().sum::<usize>() != weights.len() || !weights.iter().all(|weight| weight.is_finite()) {
            return Err(damaged("its weights do not fit its words and classes"));
        }
        let mut rest = weights;
        let weights = sizes.map(|size| rest.split_off(..size).expect("the sizes add up").to_vec()).collect();
        Ok(Self { vocabulary, network, weights })
    }

    /// Reads `image` resized to each of `sizes`, largest first. A cell keeps the reading surest of an object.
    pub fn vote(&self, level: Level, image: View, sizes: &[[usize; 2]], progress: &Progress) -> Result<Votes> {
        let mut votes = self.vote_once(level, image, sizes.first().copied().unwrap_or_default(), progress)?;
        for &size in &sizes[1..] {
            let Plane { width, height, .. } = votes.planes[0];
            let steps = [0, 1].map(|i| size[i] as f32 / sizes[0][i] as f32);
            let planes = self.vote_once(level, image, size, progress)?.planes;
            let planes: Vec<_> = planes.iter().map(|plane| stretch(plane, width, height, steps)).collect();
            for cell in 0..width * height {
                if planes[0].values[cell] < votes.planes[0].values[cell] {
                    votes.planes.iter_mut().zip(&planes).for_each(|(own, new)| own.values[cell] = new.values[cell]);
                }
            }
        }
        Ok(votes)
    }

    fn vote_once(&self, level: Level, image: View, size: [usize; 2], progress: &Progress) -> Result<Votes> {
        let pyramid = Pyramid::new(level, resized_colours(level, image, size)?);
        progress.check()?;
        let readings = read(level, &pyramid, &self.vocabulary);
        progress.check()?;
        let mut logits = self.network.forward(level, &self.weights, &readings, false).pop().expect("it has layers");
        let mut planes = vec![Plane::new(logits.width, logits.height); self.network.classes + 2];
        for (index, cell) in logits.cells_mut().enumerate() {
            to_probabilities(cell, self.network.classes);
            // Weights that were altered can overflow.
            let sane = |value: f32| if value.is_nan() { 0.0 } else { value };
            planes.iter_mut().zip(&*cell).for_each(|(plane, &value)| plane.values[index] = sane(value));
        }
        // An image of one colour has no descriptor to go by.
        if pyramid.octave(0).iter().all(|plane| plane.values.iter().all(|&value| value == plane.values[0])) {
            planes.iter_mut().enumerate().for_each(|(index, plane)| plane.values.fill(f32::from(index == 0)));
        }
        Ok(Votes { planes, pyramid, width: image.width(), height: image.height() })
    }
}

impl Votes {
    /// The distance between the image's pixels, across and down, in cells.
    fn steps(&self) -> [f32; 2] {
        let read = &self.pyramid.octave(0)[0];
        [read.width as f32 / self.width as f32, read.height as f32 / self.height as f32].map(|step| step / CELL as f32)
    }

    /// The probability that each pixel of the image is of `class`, or of any.
    pub fn segment(&self, level: Level, class: Option<usize>) -> Result<Plane<f32>> {
        if let Some(class) = class.filter(|&class| class >= self.planes.len() - 2) {
            return Err(Error::Input(format!("the model has no class {class}")));
        }
        let Plane { width, height, .. } = self.planes[0];
        let cells = Plane::from_fn(width, height, |x, y| match class {
            Some(class) => self.planes[class + 1].at(x, y),
            None => 1.0 - self.planes[0].at(x, y),
        });
        let steps = self.steps().map(|step| step * (CELL / 2) as f32);
        Ok(stretch(&follow_edges(level, &cells, &self.pyramid), self.width, self.height, steps))
    }

    /// The objects in the mask at `threshold`, parted where it holds several cores.
    pub fn objects(&self, level: Level, threshold: f32) -> Result<Vec<Object>> {
        let (steps, (cores, labels)) = (self.steps(), self.planes.split_last().expect("it has planes"));
        let to_pixel = |cell: [usize; 2]| [0, 1].map(|i| ((cell[i] as f32 + 0.5) / steps[i]) as usize);
        let seeds: Vec<_> =
            seeds(cores, CORE_FLOOR, CORE_DIP).into_iter().map(|(cell, seed)| (to_pixel(cell), seed)).collect();
        let mut evidence = Vec::new();
        let outlines = outlines(&self.segment(level, None)?, threshold, &seeds, |pixels| {
            let (mut sums, mut core) = (vec![0.0; labels.len() - 1], 0.0f32);
            for pixel in pixels.iter().step_by(pixels.len().div_ceil(SAMPLED_PIXELS)) {
                let [x, y] = [0, 1].map(|i| ((pixel[i] as f32 + 0.5) * steps[i]) as usize);
                sums.iter_mut().zip(&labels[1..]).for_each(|(sum, plane)| *sum += plane.at(x, y));
                core = core.max(cores.at(x, y));
            }
            let class = (0..sums.len()).max_by(|&a, &b| sums[a].total_cmp(&sums[b])).unwrap_or(0);
            evidence.push((class, sums[class] / sums.iter().sum::<f32>().max(f32::MIN_POSITIVE), core));
        });
        let object = |(outline, (class, share, core)): (Outline, (usize, f32, f32))| Object {
            class,
            score: (outline.mean * share * core.sqrt()).min(1.0),
            outline,
        };
        Ok(outlines.into_iter().zip(evidence).map(object).collect())
    }
}
