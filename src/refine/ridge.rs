//! Ridge regression: W = (XᵀX + λI)⁻¹ XᵀY on centred X, where λ is `penalty` times the mean of XᵀX's diagonal.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, Mat, Par};

use super::linear::{Linear, dot, mean};

/// Requires at least one sample. It runs on one thread, so that the result does not depend on how many there are.
pub fn ridge<const OUTPUTS: usize>(samples: &[(Vec<f32>, [f32; OUTPUTS])], penalty: f32) -> Linear {
    const BATCH: usize = 512;
    let centre = mean(samples.iter().map(|(values, _)| values.as_slice()));
    let length = centre.len();
    let (mut gram, mut weights) = (Mat::<f32>::zeros(length, length), Mat::<f32>::zeros(length, OUTPUTS));
    for batch in samples.chunks(BATCH) {
        let inputs = Mat::from_fn(length, batch.len(), |row, column| batch[column].0[row] - centre[row]);
        let targets = Mat::from_fn(batch.len(), OUTPUTS, |row, column| batch[row].1[column]);
        let (lower, full) = (triangular::BlockStructure::TriangularLower, triangular::BlockStructure::Rectangular);
        triangular::matmul(&mut gram, lower, Accum::Add, &inputs, full, inputs.transpose(), full, 1.0, Par::Seq);
        matmul(&mut weights, Accum::Add, &inputs, &targets, 1.0, Par::Seq);
    }
    let lambda = penalty * gram.diagonal().column_vector().sum() / length as f32 + 1e-3;
    (0..length).for_each(|i| gram[(i, i)] += lambda);

    let mut memory =
        MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f32>(length, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut memory);
    llt::factor::cholesky_in_place(gram.as_mut(), Default::default(), Par::Seq, stack, Default::default())
        .expect("the penalty makes the matrix positive definite");
    llt::solve::solve_in_place(gram.as_ref(), weights.as_mut(), Par::Seq, stack);

    let row = |output: usize| {
        let weights = weights.col_as_slice(output);
        let target = samples.iter().map(|(_, targets)| targets[output]).sum::<f32>() / samples.len() as f32;
        weights.iter().copied().chain([target - dot(weights, &centre)])
    };
    Linear { rows: (0..OUTPUTS).flat_map(row).collect() }
}
