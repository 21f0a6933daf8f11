//! Detection with a fern model.

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::convert::view;
use super::threads::run;
use crate::detector::{self, Detection, Search, Stopwatch};

/// The fields of [`Search`], in order.
type Options = (Vec<f64>, Vec<f32>, f32, [f32; 2], [f32; 4], [usize; 2]);

fn search((min_scores, min_sizes, max_size, angles, region, origin): Options) -> Search {
    Search { min_scores, min_sizes, max_size, angles, region, origin }
}

/// A row for each detection: its box, score, class, and whether it is mirrored and truncated.
fn table<'py>(py: Python<'py>, found: &[Detection]) -> Bound<'py, PyArray2<f64>> {
    let row = |found: &Detection| {
        let [x, y, width, height, angle] = found.pose.to_array().map(f64::from);
        [
            x,
            y,
            width,
            height,
            angle,
            found.score,
            found.class as f64,
            found.pose.mirrored.into(),
            found.truncated.into(),
        ]
    };
    Array2::from(found.iter().map(row).collect::<Vec<_>>()).into_pyarray(py)
}

#[pyclass(frozen, module = "fiddlehead._core")]
struct Detector {
    inner: detector::Detector,
    threads: Option<usize>,
}

#[pymethods]
impl Detector {
    #[new]
    fn new(content: &[u8], threads: Option<usize>) -> PyResult<Self> {
        Ok(Self { inner: detector::Detector::from_bytes(content)?, threads })
    }

    fn detect<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<'py, u8>,
        options: Options,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let image = view(&image)?;
        Ok(table(py, &run(py, self.threads, || self.inner.detect(image, &search(options)))?))
    }

    fn hypotheses<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<'py, u8>,
        options: Options,
        threshold: f32,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let image = view(&image)?;
        Ok(table(py, &run(py, self.threads, || self.inner.hypotheses(image, &search(options), threshold))?))
    }

    fn profile(
        &self,
        py: Python<'_>,
        image: PyReadonlyArrayDyn<'_, u8>,
        options: Options,
    ) -> PyResult<Vec<(&'static str, f64)>> {
        let (image, watch) = (view(&image)?, Stopwatch::default());
        run(py, self.threads, || self.inner.detect_timed(image, &search(options), &watch))?;
        Ok(watch.read())
    }

    fn reach_and_alignment(&self, options: Options) -> PyResult<(usize, usize)> {
        Ok(self.inner.reach_and_alignment(&search(options))?)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Detector>()
}
