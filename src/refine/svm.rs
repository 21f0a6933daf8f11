//! A linear support vector machine, by dual coordinate descent (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
//!
//! It minimises ½|w|² + Σ cost·max(0, 1 − y·(w·x + b)). No sample can pull harder than its cost, so a few wrong labels
//! do little harm. Inputs are taken relative to the midpoint of the two sides' means, which leaves the bias small.

use rand::seq::SliceRandom;

use super::linear::{Linear, add_scaled, dot, mean};
use crate::random::Random;

const EPOCHS: usize = 12;

struct Sample<'a> {
    values: &'a [f32],
    sign: f32,
    cost: f32,
    along_centre: f32,
    norm: f32,
    alpha: f32,
    margin: f32,
}

/// One output, positive for `sides[0]`. Each side's costs add up to `cost`. Without both sides, the output is constant.
pub fn svm(sides: [&[&[f32]]; 2], length: usize, cost: f32, random: &mut Random) -> Linear {
    let mut weights = vec![0.0; length];
    if sides.iter().any(|side| side.is_empty()) {
        weights.push(if sides[0].is_empty() { -1.0 } else { 1.0 });
        return Linear { rows: weights };
    }
    let means = sides.map(|side| mean(side.iter().copied()));
    let centre = mean(means.iter().map(Vec::as_slice));
    let centre_norm = dot(&centre, &centre);
    let mut samples = Vec::new();
    for (side, sign) in sides.into_iter().zip([1.0, -1.0]) {
        samples.extend(side.iter().map(|&values| {
            let along_centre = dot(values, &centre);
            let norm = dot(values, values) - 2.0 * along_centre + centre_norm + 1.0;
            Sample { values, sign, cost: cost / side.len() as f32, along_centre, norm, alpha: 0.0, margin: 0.0 }
        }));
    }
    // The true weights are `weights` − `bias`·centre, so no centred copy of the samples is needed.
    let (mut bias, mut weights_along_centre) = (0.0, 0.0);
    for epoch in 0..EPOCHS {
        samples.shuffle(random);
        // Samples far on their own side seldom come back, so most epochs skip them.
        for sample in samples.iter_mut().filter(|sample| epoch % 4 == 1 || sample.alpha > 0.0 || sample.margin < 1.3) {
            let centred =
                dot(&weights, sample.values) - weights_along_centre - bias * (sample.along_centre - centre_norm);
            sample.margin = sample.sign * (centred + bias);
            let alpha = (sample.alpha + (1.0 - sample.margin) / sample.norm).clamp(0.0, sample.cost);
            let step = (alpha - std::mem::replace(&mut sample.alpha, alpha)) * sample.sign;
            if step != 0.0 {
                add_scaled(&mut weights, step, sample.values);
                weights_along_centre += step * sample.along_centre;
                bias += step;
            }
        }
    }
    add_scaled(&mut weights, -bias, &centre);
    weights.push(bias - dot(&weights, &centre));
    Linear { rows: weights }
}
