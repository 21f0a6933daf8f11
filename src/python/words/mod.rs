//! The bag of words.

mod context;
mod keypoints;
mod vocabulary;

use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::words::outlines::Outline;
use crate::words::plane::Plane;
use crate::{Error, Result};

type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

/// Borrows the values of a C-ordered matrix, and gives its number of columns.
fn rows<'a, T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> Result<(&'a [T], usize)> {
    match (array.as_slice(), array.shape()) {
        (Ok(values), &[_, columns]) if columns > 0 && array.is_c_contiguous() => Ok((values, columns)),
        (_, shape) => Err(Error::Input(format!("expected a C-ordered matrix with columns, not one of {shape:?}"))),
    }
}

/// Borrows the rows of a C-ordered matrix of `N` columns.
fn records<'a, T: Element, const N: usize>(array: &'a PyReadonlyArray2<'_, T>) -> Result<&'a [[T; N]]> {
    match rows(array)? {
        (values, columns) if columns == N => Ok(values.as_chunks().0),
        (_, columns) => Err(Error::Input(format!("expected a matrix of {N} columns, not {columns}"))),
    }
}

fn plane<T: Element + Copy>(array: &PyReadonlyArray2<'_, T>) -> Result<Plane<T>> {
    let (values, width) = rows(array)?;
    Ok(Plane { values: values.to_vec(), width, height: values.len() / width })
}

fn matrix<T: Element>(py: Python<'_>, values: Vec<T>, columns: usize) -> Matrix<'_, T> {
    let shape = (values.len() / columns.max(1), columns);
    Array2::from_shape_vec(shape, values).expect("the values are whole rows").into_pyarray(py)
}

/// An object's contour and its box.
type Shape<'py> = (Matrix<'py, f32>, [f32; 5]);

fn shape<'py>(py: Python<'py>, outline: Outline, turned: bool) -> Shape<'py> {
    let bounds = if turned { outline.tightest() } else { outline.bounds(0.0) };
    (matrix(py, outline.contour.into_flattened(), 2), bounds.to_array())
}

/// How many threads the core uses by default.
#[pyfunction]
fn thread_count(py: Python<'_>) -> PyResult<usize> {
    super::threads::run(py, None, || Ok(rayon::current_num_threads()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(thread_count, module)?)?;
    context::register(module)?;
    keypoints::register(module)?;
    vocabulary::register(module)
}
