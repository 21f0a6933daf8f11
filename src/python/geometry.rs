//! Box overlap for evaluation.

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use super::convert::poses;

/// The rotated IoU of every box in `first` with every box in `second`.
#[pyfunction]
fn iou<'py>(
    py: Python<'py>,
    first: PyReadonlyArray2<'py, f64>,
    second: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (first, second) = (poses(&first)?, poses(&second)?);
    let table = py.detach(|| Array2::from_shape_fn((first.len(), second.len()), |(i, j)| first[i].iou(&second[j])));
    Ok(table.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(iou, module)?)
}
