//! The steps of the paper's pipeline, which Python strings together.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::{Matrix, Shape, matrix, plane, records, rows, shape};
use crate::image::grey;
use crate::python::convert::view;
use crate::python::threads::run;
use crate::words::dense::{self, CELL, LEVELS, Pyramid};
use crate::words::plane::colours;
use crate::words::product::{LANES, Strided, add_product, transposed};
use crate::words::surf::{self, Integral, Keypoint};
use crate::words::trees::{self, Node};
use crate::words::{outlines, windows};
use crate::{Error, simd};

/// Rows of x, y, size and response.
#[pyfunction]
fn surf_keypoints<'py>(
    py: Python<'py>,
    image: PyReadonlyArrayDyn<'py, u8>,
    threshold: f32,
    threads: Option<usize>,
) -> PyResult<Matrix<'py, f32>> {
    let image = view(&image)?;
    let keypoints = run(py, threads, || Ok(Integral::new(grey(image).view()).detect(threshold)))?;
    Ok(matrix(py, keypoints.iter().flat_map(|k| [k.x, k.y, k.size, k.response]).collect(), 4))
}

/// The angles and the descriptors of rows of x, y and size.
#[pyfunction]
fn surf_descriptors<'py>(
    py: Python<'py>,
    image: PyReadonlyArrayDyn<'py, u8>,
    keypoints: PyReadonlyArray2<'py, f32>,
    threads: Option<usize>,
) -> PyResult<(Bound<'py, PyArray1<f32>>, Matrix<'py, f32>)> {
    let image = view(&image)?;
    let keypoints = records(&keypoints)?.iter().map(|&[x, y, size]| Keypoint { x, y, size, response: 0.0 });
    let keypoints: Vec<_> = keypoints.collect();
    let described = run(py, threads, || Ok(Integral::new(grey(image).view()).describe(&keypoints)))?;
    let (angles, descriptors): (Vec<_>, Vec<_>) = described.into_iter().unzip();
    Ok((angles.into_pyarray(py), matrix(py, descriptors.into_flattened(), surf::LENGTH)))
}

/// Rows of x, y and size for the cells of every level, and their descriptors.
#[pyfunction]
fn dense_descriptors<'py>(
    py: Python<'py>,
    image: PyReadonlyArrayDyn<'py, u8>,
    threads: Option<usize>,
) -> PyResult<(Matrix<'py, f32>, Matrix<'py, u8>)> {
    let (image, level) = (view(&image)?, simd::level());
    let (mut places, mut descriptors) = (Vec::new(), Vec::new());
    run(py, threads, || {
        let pyramid = Pyramid::new(level, colours(level, image)?);
        for halvings in 0..LEVELS {
            let (cells, side) = (pyramid.describe(level, halvings), (CELL << halvings) as f32);
            let place = |at: usize| [(at % cells.width) as f32 + 0.5, (at / cells.width) as f32 + 0.5, 2.0];
            places.extend((0..cells.width * cells.height).flat_map(place).map(|cells| cells * side));
            descriptors.extend(cells.descriptors);
        }
        Ok(())
    })?;
    Ok((matrix(py, places, 3), matrix(py, descriptors, dense::LENGTH)))
}

#[pyfunction]
fn window_histograms<'py>(
    py: Python<'py>,
    windows: PyReadonlyArray2<'py, usize>,
    points: PyReadonlyArray2<'py, f32>,
    words: PyReadonlyArray1<'py, u32>,
    size: usize,
    threads: Option<usize>,
) -> PyResult<Matrix<'py, f32>> {
    let (windows, points, words) = (records(&windows)?, records(&points)?, words.as_slice()?);
    Ok(matrix(py, run(py, threads, || windows::histograms(windows, points, words, size))?, size))
}

#[pyfunction]
fn window_coverage<'py>(
    py: Python<'py>,
    windows: PyReadonlyArray2<'py, usize>,
    width: usize,
    height: usize,
) -> PyResult<Matrix<'py, f32>> {
    let windows = records(&windows)?;
    Ok(matrix(py, py.detach(|| windows::coverage(windows, width, height).values), width))
}

/// The shape and the greatest value of each blob at or above `threshold`.
#[pyfunction]
fn blobs<'py>(
    py: Python<'py>,
    values: PyReadonlyArray2<'py, f32>,
    threshold: f32,
    turned: bool,
) -> PyResult<Vec<(f32, Shape<'py>)>> {
    let values = plane(&values)?;
    let found = py.detach(|| outlines::outlines(&values, threshold, &[], |_| ()));
    Ok(found.into_iter().map(|outline| (outline.peak, shape(py, outline, turned))).collect())
}

/// A fixed matrix, whose rows other rows are multiplied with.
#[pyclass(frozen)]
struct DotProducts {
    transposed: Vec<f32>,
    count: usize,
    length: usize,
}

#[pymethods]
impl DotProducts {
    #[new]
    fn new(fixed: PyReadonlyArray2<'_, f32>) -> PyResult<Self> {
        let (fixed, length) = rows(&fixed)?;
        Ok(Self { transposed: transposed(fixed, length), count: fixed.len() / length, length })
    }

    /// The dot product of each of `others` with each fixed row.
    fn of<'py>(&self, py: Python<'py>, others: PyReadonlyArray2<'py, f32>) -> PyResult<Matrix<'py, f32>> {
        let (others, length) = rows(&others)?;
        if length != self.length || self.count == 0 {
            return Err(Error::Input(format!("there are no rows of {length} values to multiply with")).into());
        }
        let width = self.count.next_multiple_of(LANES);
        let mut out = vec![0.0; others.len() / length * width];
        py.detach(|| add_product(simd::level(), Strided::rows(others, length), &self.transposed, &mut out, width));
        Ok(matrix(py, out.chunks(width).map(|row| &row[..self.count]).collect::<Vec<_>>().concat(), self.count))
    }
}

#[pyclass(frozen)]
struct Forest(trees::Forest);

#[pymethods]
impl Forest {
    /// Each row of `forks` is a node's feature and two children, which are negative for a leaf.
    #[new]
    fn new(forks: PyReadonlyArray2<'_, i32>, values: Vec<f64>, roots: Vec<i32>, features: usize) -> PyResult<Self> {
        let node = |(&[feature, left, right], value): (&[i32; 3], f64)| Node {
            feature: feature as usize,
            value,
            children: (left >= 0).then_some([left as usize, right as usize]),
        };
        let nodes = records(&forks)?.iter().zip(values).map(node).collect();
        Ok(Self(trees::Forest::new(nodes, roots.into_iter().map(|root| root as usize).collect(), features)?))
    }

    fn sum<'py>(
        &self,
        py: Python<'py>,
        features: PyReadonlyArray2<'py, f32>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let features = rows(&features)?.0;
        Ok(run(py, threads, || Ok(self.0.sum(features)))?.into_pyarray(py))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(surf_keypoints, module)?)?;
    module.add_function(wrap_pyfunction!(surf_descriptors, module)?)?;
    module.add_function(wrap_pyfunction!(dense_descriptors, module)?)?;
    module.add_function(wrap_pyfunction!(window_histograms, module)?)?;
    module.add_function(wrap_pyfunction!(window_coverage, module)?)?;
    module.add_function(wrap_pyfunction!(blobs, module)?)?;
    module.add_class::<DotProducts>()?;
    module.add_class::<Forest>()
}
