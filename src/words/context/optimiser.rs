//! Moves the weights down their gradients.
//!
//! Hidden matrices follow Muon: the momentum, with all its singular values brought near 1 by Newton–Schulz rounds.
//! The other tensors follow Adam.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::grid::add;
use super::network::{Network, Role, Tensor, Weights};
use crate::words::product::{Strided, add_product};

const MOMENTUM: f32 = 0.9;
const SQUARES_MOMENTUM: f32 = 0.99;
/// Keeps divisors above zero, and the momenta of unused words clear of subnormal numbers, which are slow.
const TINY: f32 = 1e-15;

pub struct Optimiser {
    momenta: Weights,
    squares: Weights,
    steps: i32,
}

impl Optimiser {
    pub fn new(network: &Network) -> Self {
        Self { momenta: network.zeros(), squares: network.zeros(), steps: 0 }
    }

    /// Takes one step down the sum of `parts`, at `pace` times the full rate.
    pub fn step(&mut self, level: Level, network: &Network, weights: &mut Weights, parts: &[Weights], pace: f32) {
        self.steps += 1;
        let unbias = (1.0 - SQUARES_MOMENTUM.powi(self.steps)).sqrt() / (1.0 - MOMENTUM.powi(self.steps));
        let tensors = (weights, &mut self.momenta, &mut self.squares, &network.tensors).into_par_iter();
        tensors.enumerate().with_max_len(1).for_each(|(index, (weights, momenta, squares, tensor))| {
            let (rate, decay) = match tensor.role {
                Role::Hidden => (0.02, 0.03),
                Role::Votes => (0.01, 0.1),
                Role::Bias | Role::Output => (0.005, 0.0),
            };
            let mut direction = parts[0][index].clone();
            dispatch!(level, _ => {
                parts[1..].iter().for_each(|part| add(&mut direction, &part[index], 1.0));
                let hidden = tensor.role == Role::Hidden;
                for ((value, momentum), square) in direction.iter_mut().zip(momenta).zip(squares) {
                    *momentum = MOMENTUM * *momentum + (1.0 - MOMENTUM) * *value + TINY * TINY;
                    *square = SQUARES_MOMENTUM * *square + (1.0 - SQUARES_MOMENTUM) * *value * *value + TINY * TINY;
                    let ahead = MOMENTUM * *momentum + (1.0 - MOMENTUM) * *value;
                    *value = if hidden { ahead } else { unbias * *momentum / square.sqrt() };
                }
            });
            if tensor.role == Role::Hidden {
                direction = orthogonalised(level, direction, tensor);
            }
            for (weight, direction) in weights.iter_mut().zip(direction) {
                *weight -= pace * rate * (direction + decay * *weight);
            }
        });
    }
}

/// Four rounds of X ← X·(a·I + b·XᵀX + c·(XᵀX)²), with Muon's published coefficients.
fn orthogonalised(level: Level, mut matrix: Vec<f32>, &Tensor { columns, .. }: &Tensor) -> Vec<f32> {
    let [a, b, c] = [3.4445, -4.775, 2.0315];
    let norm = matrix.iter().map(|value| value * value).sum::<f32>().sqrt() + TINY;
    matrix.iter_mut().for_each(|value| *value = *value / norm + TINY);
    for _ in 0..4 {
        let mut gram = vec![0.0; columns * columns];
        add_product(level, Strided::columns(&matrix, columns), &matrix, &mut gram, columns);
        let scaled = |factor: f32| gram.iter().map(|value| factor * value).collect::<Vec<_>>();
        let mut polynomial = scaled(b);
        add_product(level, Strided::rows(&gram, columns), &scaled(c), &mut polynomial, columns);
        polynomial.iter_mut().step_by(columns + 1).for_each(|value| *value += a);
        let mut next = vec![0.0; matrix.len()];
        add_product(level, Strided::rows(&matrix, columns), &polynomial, &mut next, columns);
        matrix = next;
    }
    matrix
}
