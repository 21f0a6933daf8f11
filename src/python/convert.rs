//! Python's arrays and exceptions, to and from the core's types.

use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::Error;
use crate::geometry::Pose;
use crate::image::View;

pyo3::import_exception!(fiddlehead.errors, FiddleheadError);
pyo3::import_exception!(fiddlehead.errors, ModelError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(message) => FiddleheadError::new_err(message),
            Error::DamagedModel(_) | Error::NewerModel { .. } => ModelError::new_err(error.to_string()),
            Error::Stopped => PyKeyboardInterrupt::new_err(()),
        }
    }
}

/// Borrows a C-ordered H×W or H×W×3 array.
pub fn view<'a>(array: &'a PyReadonlyArrayDyn<'_, u8>) -> crate::Result<View<'a>> {
    match (array.shape(), array.as_slice()) {
        (&[height, width], Ok(data)) if array.is_c_contiguous() => View::new(data, width, height, 1),
        (&[height, width, channels], Ok(data)) if array.is_c_contiguous() => View::new(data, width, height, channels),
        (shape, _) => Err(Error::Input(format!("an image is a C-ordered H×W or H×W×3 array, not one of {shape:?}"))),
    }
}

/// Copies an N×5 array of boxes.
pub fn poses(boxes: &PyReadonlyArray2<'_, f64>) -> crate::Result<Vec<Pose>> {
    if boxes.shape()[1] != 5 {
        return Err(Error::Input(format!("boxes are an N×5 array, not one of {:?}", boxes.shape())));
    }
    Ok(boxes.as_array().outer_iter().map(|row| Pose::new(std::array::from_fn(|i| row[i] as f32))).collect())
}
