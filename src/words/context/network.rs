//! The votes of the words, and the pass over their context.
//!
//! Each word has a learned vector of votes, which it casts for its cell, and the cell's look adds to it. A small
//! convolutional network then gathers the votes: up the pyramid, each level adding its own to the mean of the level
//! below, and down again, so that a cell's answer rests on some 500 pixels around it. A layer is a sum of a few terms.

use fearless_simd::{Level, dispatch};
use rand::RngExt;
use rand_pcg::Pcg64;

use super::grid::{Grid, add, reversed};
use crate::words::dense::{LEVELS, LOOK, Pyramid};
use crate::words::nearest::Vocabulary;
use crate::words::product::LANES;

/// For each level, the length of a word's votes, and the 3×3 convolutions on the way up.
const CHANNELS: [usize; LEVELS] = [32, 32, 64, 64];
const CONVOLUTIONS: [usize; LEVELS] = [1, 2, 1, 2];

/// The cells of one level, as the network reads them.
pub struct Reading {
    pub words: Vec<u32>,
    pub looks: Grid,
}

/// Describes every level of `pyramid`, and finds each cell's word.
pub fn read(level: Level, pyramid: &Pyramid, vocabulary: &Vocabulary) -> Vec<Reading> {
    let read_level = |halvings| {
        let cells = pyramid.describe(level, halvings);
        let mut looks = Grid::zeros(cells.width, cells.height, LOOK);
        for (y, row) in cells.looks.chunks_exact(cells.width * LOOK).enumerate() {
            looks.row_mut(y).copy_from_slice(row);
        }
        Reading { words: vocabulary.nearest(level, &cells.descriptors).iter().map(|found| found.word).collect(), looks }
    };
    (0..LEVELS).map(read_level).collect()
}

/// What a tensor of weights does, which decides how it starts and how it learns.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Bias,
    Votes,
    Hidden,
    Output,
}

/// A row-major matrix of weights.
#[derive(Clone, Copy)]
pub struct Tensor {
    pub role: Role,
    pub rows: usize,
    pub columns: usize,
}

/// One list of values for each of the network's tensors.
pub type Weights = Vec<Vec<f32>>;

#[derive(Clone, Copy)]
enum Term {
    Bias { tensor: usize },
    Votes { tensor: usize },
    Looks { tensor: usize },
    Convolution { from: usize, size: usize, tensor: usize },
    Same { from: usize },
    Finer { from: usize },
    Coarser { from: usize },
}

struct Layer {
    halvings: usize,
    channels: usize,
    rectified: bool,
    terms: Vec<Term>,
}

/// The network's shape. Its last layer has logits for the background, each class, and the core of an object.
pub struct Network {
    pub classes: usize,
    pub tensors: Vec<Tensor>,
    layers: Vec<Layer>,
}

impl Network {
    pub fn new(words: usize, classes: usize) -> Self {
        let mut network = Self { classes, tensors: Vec::new(), layers: Vec::new() };
        let mut gathered: Vec<usize> = Vec::new();
        for (halvings, channels) in CHANNELS.into_iter().enumerate() {
            let mut terms = vec![
                Term::Votes { tensor: network.tensor(Role::Votes, words, channels) },
                Term::Looks { tensor: network.tensor(Role::Hidden, LOOK, channels) },
            ];
            if let Some(&from) = gathered.last() {
                let mean = network.layer(halvings, CHANNELS[halvings - 1], false, vec![Term::Finer { from }]);
                terms.push(network.convolution(mean, 1, channels));
            }
            let mut last = network.layer(halvings, channels, true, terms);
            for _ in 0..CONVOLUTIONS[halvings] {
                last = network.residual(last);
            }
            gathered.push(last);
        }
        let mut last = gathered[LEVELS - 1];
        for halvings in (0..LEVELS - 1).rev() {
            let narrowed = network.convolution(last, 1, CHANNELS[halvings]);
            let from = network.layer(halvings + 1, CHANNELS[halvings], false, vec![narrowed]);
            let terms = vec![Term::Same { from: gathered[halvings] }, Term::Coarser { from }];
            last = network.layer(halvings, CHANNELS[halvings], false, terms);
            last = network.residual(last);
        }
        let outputs = (classes + 2).next_multiple_of(LANES);
        let terms = vec![
            Term::Convolution { from: last, size: 1, tensor: network.tensor(Role::Output, CHANNELS[0], outputs) },
            Term::Bias { tensor: network.tensor(Role::Bias, 1, outputs) },
        ];
        network.layer(0, outputs, false, terms);
        network
    }

    fn tensor(&mut self, role: Role, rows: usize, columns: usize) -> usize {
        self.tensors.push(Tensor { role, rows, columns });
        self.tensors.len() - 1
    }

    fn convolution(&mut self, from: usize, size: usize, channels: usize) -> Term {
        let tensor = self.tensor(Role::Hidden, size * size * self.layers[from].channels, channels);
        Term::Convolution { from, size, tensor }
    }

    fn layer(&mut self, halvings: usize, channels: usize, rectified: bool, mut terms: Vec<Term>) -> usize {
        if rectified {
            terms.push(Term::Bias { tensor: self.tensor(Role::Bias, 1, channels) });
        }
        self.layers.push(Layer { halvings, channels, rectified, terms });
        self.layers.len() - 1
    }

    fn residual(&mut self, from: usize) -> usize {
        let Layer { halvings, channels, .. } = self.layers[from];
        let terms = vec![Term::Same { from }, self.convolution(from, 3, channels)];
        self.layer(halvings, channels, true, terms)
    }

    pub fn zeros(&self) -> Weights {
        self.tensors.iter().map(|tensor| vec![0.0; tensor.rows * tensor.columns]).collect()
    }

    /// Weights to start training from.
    pub fn initial(&self, random: &mut Pcg64) -> Weights {
        let mut weights = self.zeros();
        for (values, tensor) in weights.iter_mut().zip(&self.tensors).filter(|(_, t)| t.role == Role::Hidden) {
            let limit = (1.5 / tensor.rows as f32).sqrt();
            values.fill_with(|| random.random_range(-limit..limit));
        }
        weights
    }

    /// Every layer's values. The last are the logits. Unless `keep_all`, the others are dropped once they are used.
    pub fn forward(&self, level: Level, weights: &Weights, readings: &[Reading], keep_all: bool) -> Vec<Grid> {
        let mut grids: Vec<Grid> = Vec::with_capacity(self.layers.len());
        for (index, layer) in self.layers.iter().enumerate() {
            let Reading { words, looks } = &readings[layer.halvings];
            let mut out = Grid::zeros(looks.width, looks.height, layer.channels);
            for &term in &layer.terms {
                match term {
                    Term::Looks { tensor } => out.add_convolution(level, looks, &weights[tensor], 1),
                    Term::Convolution { from, size, tensor } => {
                        out.add_convolution(level, &grids[from], &weights[tensor], size);
                    }
                    Term::Bias { tensor } => {
                        dispatch!(level, _ => for cell in out.cells_mut() { add(cell, &weights[tensor], 1.0) });
                    }
                    Term::Votes { tensor } => dispatch!(level, _ => for (cell, &word) in out.cells_mut().zip(words) {
                        add(cell, &weights[tensor][word as usize * layer.channels..], 1.0);
                    }),
                    Term::Same { from } => dispatch!(level, _ => add(out.body_mut(), grids[from].body(), 1.0)),
                    Term::Finer { from } => {
                        dispatch!(level, _ => out.update_from_fine(&grids[from], |own, cell| add(own, cell, 0.25)));
                    }
                    Term::Coarser { from } => dispatch!(level, _ => out.add_coarse(&grids[from], 1.0)),
                }
            }
            if layer.rectified {
                dispatch!(level, _ => out.body_mut().iter_mut().for_each(|value| *value = value.max(0.0)));
            }
            if !keep_all {
                let needed = |from| self.layers[index + 1..].iter().flat_map(Layer::sources).any(|used| used == from);
                layer.sources().filter(|&from| !needed(from)).for_each(|from| grids[from] = Grid::default());
            }
            grids.push(out);
        }
        grids
    }

    /// For each convolution of a layer, the weights that carry a gradient back through it.
    pub fn reversed(&self, weights: &Weights) -> Weights {
        let mut result = vec![Vec::new(); weights.len()];
        for layer in &self.layers {
            for &term in &layer.terms {
                if let Term::Convolution { from, tensor, .. } = term {
                    result[tensor] = reversed(&weights[tensor], self.layers[from].channels, layer.channels);
                }
            }
        }
        result
    }

    /// Adds the gradient of every weight to `out`, given all the `grids` of a forward pass and the logits' gradient.
    pub fn backward(
        &self,
        level: Level,
        reversed: &Weights,
        readings: &[Reading],
        grids: &[Grid],
        logits: Grid,
        out: &mut Weights,
    ) {
        let mut gradients: Vec<Option<Grid>> = vec![None; grids.len() - 1];
        gradients.push(Some(logits));
        for (layer, values) in self.layers.iter().zip(grids).rev() {
            let mut own = gradients.pop().flatten().expect("every layer leads to the logits");
            if layer.rectified {
                dispatch!(level, _ => for (gradient, &value) in own.body_mut().iter_mut().zip(values.body()) {
                    *gradient = if value > 0.0 { *gradient } else { 0.0 };
                });
            }
            let Reading { words, looks } = &readings[layer.halvings];
            for &term in &layer.terms {
                let source = term.source().map(|from| gradients[from].get_or_insert_with(|| grids[from].zeros_like()));
                match (term, source) {
                    (Term::Looks { tensor }, _) => own.add_weight_gradient(level, looks, 1, &mut out[tensor]),
                    (Term::Bias { tensor }, _) => {
                        dispatch!(level, _ => for cell in own.cells() { add(&mut out[tensor], cell, 1.0) });
                    }
                    (Term::Votes { tensor }, _) => dispatch!(level, _ => for (cell, &word) in own.cells().zip(words) {
                        add(&mut out[tensor][word as usize * layer.channels..], cell, 1.0);
                    }),
                    (Term::Convolution { from, size, tensor }, Some(source)) => {
                        own.add_weight_gradient(level, &grids[from], size, &mut out[tensor]);
                        source.add_convolution(level, &own, &reversed[tensor], size);
                    }
                    (Term::Same { .. }, Some(source)) => dispatch!(level, _ => add(source.body_mut(), own.body(), 1.0)),
                    (Term::Finer { .. }, Some(source)) => dispatch!(level, _ => source.add_coarse(&own, 0.25)),
                    (Term::Coarser { .. }, Some(source)) => {
                        dispatch!(level, _ => source.update_from_fine(&own, |sum, cell| add(sum, cell, 1.0)));
                    }
                    (_, None) => unreachable!("the other terms read a layer"),
                }
            }
        }
    }
}

impl Term {
    /// The earlier layer that the term reads.
    fn source(self) -> Option<usize> {
        match self {
            Self::Bias { .. } | Self::Votes { .. } | Self::Looks { .. } => None,
            Self::Convolution { from, .. } | Self::Same { from } | Self::Finer { from } | Self::Coarser { from } => {
                Some(from)
            }
        }
    }
}

impl Layer {
    fn sources(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().filter_map(|term| term.source())
    }
}

/// Turns a cell's logits into the probabilities of the background and the classes, which sum to 1, and of a core.
pub fn to_probabilities(cell: &mut [f32], classes: usize) {
    let (labels, rest) = cell.split_at_mut(classes + 1);
    let top = labels.iter().copied().fold(f32::MIN, f32::max);
    // The floor keeps gradients clear of subnormal numbers, which are slow.
    labels.iter_mut().for_each(|value| *value = (*value - top).max(-20.0).exp());
    let total: f32 = labels.iter().sum();
    labels.iter_mut().for_each(|value| *value /= total);
    rest[0] = 1.0 / (1.0 + (-rest[0].max(-20.0)).exp());
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::simd;
    use crate::words::dense::LENGTH;
    use crate::words::nearest::Metric;
    use crate::words::plane::Plane;

    #[test]
    fn gradients_agree_with_finite_differences() {
        let (level, random) = (simd::level(), &mut Pcg64::seed_from_u64(1));
        let image = std::array::from_fn(|c| Plane::from_fn(90, 70, |x, y| (110 + (x * x + y * (x + c)) % 37) as u8));
        let centres: Vec<u8> = (0..5 * LENGTH).map(|_| random.random_range(0..90)).collect();
        let vocabulary = Vocabulary::new(&centres, LENGTH, Metric::Euclidean).unwrap();
        let readings = read(level, &Pyramid::new(level, image), &vocabulary);
        let network = Network::new(5, 2);
        let mut weights = network.initial(random);
        weights.iter_mut().flatten().for_each(|weight| *weight += random.random_range(-0.05..0.05));
        // The loss is half the sum of the squared logits, so they are their own gradient.
        let loss = |weights: &Weights| {
            let logits = network.forward(level, weights, &readings, false).pop().unwrap();
            logits.body().iter().map(|&logit| f64::from(logit).powi(2) / 2.0).sum::<f64>()
        };
        let grids = network.forward(level, &weights, &readings, true);
        let (logits, mut gradients) = (grids[grids.len() - 1].clone(), network.zeros());
        network.backward(level, &network.reversed(&weights), &readings, &grids, logits, &mut gradients);
        for (tensor, gradient) in gradients.iter().enumerate() {
            let norm = gradient.iter().map(|value| value * value).sum::<f32>().sqrt();
            let moved = |step: f32| {
                let mut weights = weights.clone();
                add(&mut weights[tensor], gradient, step / norm);
                loss(&weights)
            };
            let slope = (moved(2e-3) - moved(-2e-3)) / 4e-3;
            assert!((slope / f64::from(norm) - 1.0).abs() < 0.03, "tensor {tensor}: {slope} against {norm}");
        }
    }
}
