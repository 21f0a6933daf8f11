//! Affine functions of a descriptor.

use crate::simd::{self, vectorised};

/// One row for each output: a weight for each value, and then the bias.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    pub rows: Vec<f32>,
}

/// The order of the additions is fixed, so every instruction set gives the same sum.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 32;
    let length = a.len().min(b.len());
    let ((a, last_a), (b, last_b)) = (a[..length].as_chunks::<LANES>(), b[..length].as_chunks::<LANES>());
    vectorised(
        simd::level(),
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (a, b) in a.iter().zip(b) {
                for i in 0..LANES {
                    sums[i] += a[i] * b[i];
                }
            }
            sums.iter().sum::<f32>() + last_a.iter().zip(last_b).map(|(a, b)| a * b).sum::<f32>()
        },
    )
}

/// `total` += `factor`·`values`.
pub fn add_scaled(total: &mut [f32], factor: f32, values: &[f32]) {
    vectorised(
        simd::level(),
        #[inline(always)]
        || total.iter_mut().zip(values).for_each(|(total, value)| *total += factor * value),
    )
}

/// Requires at least one vector.
pub fn mean<'a>(vectors: impl ExactSizeIterator<Item = &'a [f32]>) -> Vec<f32> {
    let share = 1.0 / vectors.len() as f32;
    vectors.fold(Vec::new(), |mut mean, vector| {
        mean.resize(vector.len(), 0.0);
        add_scaled(&mut mean, share, vector);
        mean
    })
}

/// The index of the first of the largest values.
pub fn best(values: impl Iterator<Item = f32>) -> usize {
    values.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |best| best.0)
}

impl Linear {
    pub fn apply(&self, values: &[f32]) -> impl Iterator<Item = f32> {
        self.rows.chunks_exact(values.len() + 1).map(|row| dot(row, values) + row[values.len()])
    }

    pub fn has_shape(&self, outputs: usize, inputs: usize) -> bool {
        self.rows.len() == outputs * (inputs + 1) && self.rows.iter().all(|weight| weight.abs() < 1e6)
    }
}
