//! The one floating-point matrix product: convolutions, their gradients, distances and classifiers all reduce to it.
//!
//! The left factor has any strides, so it may be a transpose, or the overlapping neighbourhoods of a grid, with no
//! copy. Each output adds its terms in one fixed order, so the result never depends on how callers share out rows.

use fearless_simd::{Level, dispatch, prelude::*};

/// The right factor's width is a multiple of this: two vectors of the widest instruction set.
pub const LANES: usize = 32;

/// A matrix whose element (i, k) is `data[i·row_step + k·column_step]`.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub data: &'a [f32],
    pub row_step: usize,
    pub column_step: usize,
}

impl<'a> Strided<'a> {
    /// A matrix whose rows start `step` values apart.
    pub fn rows(data: &'a [f32], step: usize) -> Self {
        Self { data, row_step: step, column_step: 1 }
    }

    /// A matrix whose columns start `step` values apart.
    pub fn columns(data: &'a [f32], step: usize) -> Self {
        Self { data, row_step: 1, column_step: step }
    }
}

/// The transpose of a row-major matrix of `width` columns, with zeros that fill each new row to a multiple of [`LANES`].
pub fn transposed(matrix: &[f32], width: usize) -> Vec<f32> {
    let padded = (matrix.len() / width).next_multiple_of(LANES);
    let mut result = vec![0.0; width * padded];
    for (i, row) in matrix.chunks_exact(width).enumerate() {
        for (k, &value) in row.iter().enumerate() {
            result[k * padded + i] = value;
        }
    }
    result
}

/// `out += left · right`, where `right` and `out` are row-major with `width` columns, a multiple of [`LANES`].
pub fn add_product(level: Level, left: Strided, right: &[f32], out: &mut [f32], width: usize) {
    let (rows, depth) = (out.len() / width, right.len() / width);
    if rows == 0 || depth == 0 {
        return;
    }
    assert!(width.is_multiple_of(LANES));
    assert!((rows - 1) * left.row_step + (depth - 1) * left.column_step < left.data.len());
    dispatch!(level, simd => multiply(simd, left, right, out, width));
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, left: Strided, right: &[f32], out: &mut [f32], width: usize) {
    // As many sums as the registers hold: there are 32 with AVX-512, and 16 before it.
    let done = match S::f32s::LEN {
        16 => tiles::<S, 8>(simd, left, right, out, width, 0),
        _ => tiles::<S, 6>(simd, left, right, out, width, 0),
    };
    let done = tiles::<S, 3>(simd, left, right, out, width, done);
    tiles::<S, 1>(simd, left, right, out, width, done);
}

/// Does `ROWS` rows at a time from row `first`, and returns the first row that is left.
#[inline(always)]
fn tiles<S: Simd, const ROWS: usize>(
    simd: S,
    left: Strided,
    right: &[f32],
    out: &mut [f32],
    width: usize,
    first: usize,
) -> usize {
    let lanes = S::f32s::LEN;
    let end = first + (out.len() / width - first) / ROWS * ROWS;
    for column in (0..width).step_by(2 * lanes) {
        for top in (first..end).step_by(ROWS) {
            let mut sums = [[S::f32s::splat(simd, 0.0); 2]; ROWS];
            for k in 0..right.len() / width {
                // SAFETY: row k exists, and `width` is a multiple of two vectors.
                let pair = unsafe { right.get_unchecked(k * width + column..k * width + column + 2 * lanes) };
                let pair = [S::f32s::from_slice(simd, &pair[..lanes]), S::f32s::from_slice(simd, &pair[lanes..])];
                for (i, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: `add_product` checked the last row's last column.
                    let factor = unsafe { *left.data.get_unchecked((top + i) * left.row_step + k * left.column_step) };
                    let factor = S::f32s::splat(simd, factor);
                    *sum = [factor.mul_add(pair[0], sum[0]), factor.mul_add(pair[1], sum[1])];
                }
            }
            for (i, sum) in sums.into_iter().enumerate() {
                for (half, sum) in sum.into_iter().enumerate() {
                    let place = &mut out[(top + i) * width + column + half * lanes..][..lanes];
                    (S::f32s::from_slice(simd, place) + sum).store_slice(place);
                }
            }
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd;

    #[test]
    fn every_instruction_set_multiplies_as_a_plain_loop_does() {
        let values = |count: usize| (0..count).map(|i| (i * 7919 % 13) as f32 - 6.0).collect::<Vec<_>>();
        for (rows, depth, width) in [(1, 1, 32), (23, 7, 64), (16, 40, 96)] {
            let (data, right) = (values(rows * depth), values(depth * width));
            for left in [Strided::rows(&data, depth), Strided::columns(&data, rows), Strided::rows(&data, 1)] {
                let term = |i, k, j| data[i * left.row_step + k * left.column_step] * right[k * width + j];
                let expected = (0..rows * width).map(|at| (0..depth).map(|k| term(at / width, k, at % width)).sum());
                let expected: Vec<f32> = expected.map(|sum: f32| sum + 1.0).collect();
                for (name, level) in simd::available() {
                    let mut out = vec![1.0; rows * width];
                    add_product(level, left, &right, &mut out, width);
                    assert_eq!(out, expected, "{name}");
                }
            }
        }
    }
}
