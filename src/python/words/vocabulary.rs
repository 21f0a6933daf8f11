//! k-means, and the search for each descriptor's word.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::{Matrix, matrix, rows};
use crate::python::threads::{run, run_watched};
use crate::words::kmeans::KMeans;
use crate::words::nearest::{Match, Metric, Vocabulary, nearest_floats};
use crate::{Error, simd};

#[pyfunction]
fn kmeans_l2<'py>(
    py: Python<'py>,
    vectors: PyReadonlyArray2<'py, f32>,
    k: usize,
    iterations: usize,
    seed: u64,
) -> PyResult<Matrix<'py, f32>> {
    let ((vectors, length), kmeans) = (rows(&vectors)?, KMeans { k, iterations, seed, level: simd::level() });
    Ok(matrix(py, run_watched(py, None, None, |progress| kmeans.euclidean(vectors, length, progress))?, length))
}

#[pyfunction]
fn kmeans_hamming<'py>(
    py: Python<'py>,
    vectors: PyReadonlyArray2<'py, u8>,
    k: usize,
    iterations: usize,
    seed: u64,
) -> PyResult<Matrix<'py, u8>> {
    let ((vectors, length), kmeans) = (rows(&vectors)?, KMeans { k, iterations, seed, level: simd::level() });
    Ok(matrix(py, run_watched(py, None, None, |progress| kmeans.hamming(vectors, length, progress))?, length))
}

/// The values of both matrices and the length of their rows, which must agree.
fn comparable<'a, T: numpy::Element>(
    descriptors: &'a PyReadonlyArray2<'_, T>,
    centres: &'a PyReadonlyArray2<'_, T>,
) -> crate::Result<(&'a [T], &'a [T], usize)> {
    match (rows(descriptors)?, rows(centres)?) {
        ((descriptors, length), (centres, other)) if length == other && !centres.is_empty() => {
            Ok((descriptors, centres, length))
        }
        ((_, length), _) => Err(Error::Input(format!("there are no words of {length} values"))),
    }
}

fn words(py: Python<'_>, matches: Vec<Match>) -> Bound<'_, PyArray1<u32>> {
    matches.into_iter().map(|found| found.word).collect::<Vec<_>>().into_pyarray(py)
}

#[pyfunction]
fn nearest_l2<'py>(
    py: Python<'py>,
    descriptors: PyReadonlyArray2<'py, f32>,
    centres: PyReadonlyArray2<'py, f32>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let (descriptors, centres, length) = comparable(&descriptors, &centres)?;
    Ok(words(py, run(py, threads, || Ok(nearest_floats(simd::level(), descriptors, centres, length)))?))
}

#[pyfunction]
fn nearest_hamming<'py>(
    py: Python<'py>,
    descriptors: PyReadonlyArray2<'py, u8>,
    centres: PyReadonlyArray2<'py, u8>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let (descriptors, centres, length) = comparable(&descriptors, &centres)?;
    let search = || Ok(Vocabulary::new(centres, length, Metric::Hamming)?.nearest(simd::level(), descriptors));
    Ok(words(py, run(py, threads, search)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(kmeans_l2, module)?)?;
    module.add_function(wrap_pyfunction!(kmeans_hamming, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_l2, module)?)?;
    module.add_function(wrap_pyfunction!(nearest_hamming, module)?)
}
