//! The default method's training and its model.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::{Matrix, Shape, matrix, plane, rows, shape};
use crate::python::convert::{poses, view};
use crate::python::threads::{run, run_watched};
use crate::simd;
use crate::words::context::{self, Variety};
use crate::words::dense::LENGTH;

#[pyclass(frozen)]
struct WordsScene(context::Scene);

#[pymethods]
impl WordsScene {
    /// The image is resized to `owners`, in whose pixels `boxes` are given.
    #[new]
    fn new(
        py: Python<'_>,
        image: PyReadonlyArrayDyn<'_, u8>,
        owners: PyReadonlyArray2<'_, u16>,
        boxes: PyReadonlyArray2<'_, f64>,
        classes: Vec<usize>,
    ) -> PyResult<Self> {
        let (image, owners, objects) =
            (view(&image)?, plane(&owners)?, poses(&boxes)?.into_iter().zip(classes).collect());
        run(py, None, || context::Scene::new(simd::level(), image, owners, objects)).map(Self)
    }
}

fn borrowed(scenes: &[Py<WordsScene>]) -> Vec<&context::Scene> {
    scenes.iter().map(|scene| &scene.get().0).collect()
}

#[pyfunction]
fn sample_descriptors(
    py: Python<'_>,
    scenes: Vec<Py<WordsScene>>,
    mirror: bool,
    turn: bool,
    count: usize,
    seed: u64,
) -> PyResult<Matrix<'_, u8>> {
    let (scenes, variety) = (borrowed(&scenes), Variety { mirror, turn });
    Ok(matrix(py, run(py, None, || context::sample_descriptors(simd::level(), &scenes, variety, count, seed))?, LENGTH))
}

#[pyclass]
struct WordsTrainer(context::Trainer);

#[pymethods]
impl WordsTrainer {
    #[new]
    fn new(
        centres: PyReadonlyArray2<'_, u8>,
        classes: usize,
        mirror: bool,
        turn: bool,
        steps: usize,
        seed: u64,
    ) -> PyResult<Self> {
        Ok(Self(context::Trainer::new(
            simd::level(),
            rows(&centres)?.0,
            classes,
            Variety { mirror, turn },
            steps,
            seed,
        )?))
    }

    fn learn(
        &mut self,
        py: Python<'_>,
        scenes: Vec<Py<WordsScene>>,
        steps: usize,
        on_progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let scenes = borrowed(&scenes);
        run_watched(py, None, on_progress, |progress| self.0.learn(&scenes, steps, progress))
    }

    fn weights<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        self.0.weights().into_pyarray(py)
    }
}

#[pyclass(frozen)]
struct Segmenter {
    segmenter: context::Segmenter,
    threads: Option<usize>,
}

#[pymethods]
impl Segmenter {
    #[new]
    fn new(
        centres: PyReadonlyArray2<'_, u8>,
        classes: usize,
        weights: PyReadonlyArray1<'_, f32>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        Ok(Self { segmenter: context::Segmenter::new(rows(&centres)?.0, classes, weights.as_slice()?)?, threads })
    }

    fn segment<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<'py, u8>,
        sizes: Vec<[usize; 2]>,
        index: Option<usize>,
    ) -> PyResult<Matrix<'py, f32>> {
        let (image, level) = (view(&image)?, simd::level());
        let mask = run_watched(py, self.threads, None, |progress| {
            self.segmenter.vote(level, image, &sizes, progress)?.segment(level, index)
        })?;
        Ok(matrix(py, mask.values, mask.width))
    }

    /// The class, the score and the shape of each object. `turned` says, by class, whether boxes may turn.
    fn objects<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<'py, u8>,
        sizes: Vec<[usize; 2]>,
        threshold: f32,
        turned: Vec<bool>,
    ) -> PyResult<Vec<(usize, f32, Shape<'py>)>> {
        let (image, level) = (view(&image)?, simd::level());
        let objects = run_watched(py, self.threads, None, |progress| {
            self.segmenter.vote(level, image, &sizes, progress)?.objects(level, threshold)
        })?;
        let convert = |object: context::Object| {
            (object.class, object.score, shape(py, object.outline, turned.get(object.class) == Some(&true)))
        };
        Ok(objects.into_iter().map(convert).collect())
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sample_descriptors, module)?)?;
    module.add_class::<WordsScene>()?;
    module.add_class::<WordsTrainer>()?;
    module.add_class::<Segmenter>()
}
