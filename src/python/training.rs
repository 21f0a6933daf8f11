//! Training of fern models.

use std::collections::BTreeMap;
use std::sync::Mutex;

use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::convert::{poses, view};
use super::threads::run_watched;
use crate::Error;
use crate::archive::Archive;
use crate::detector::Model;
use crate::geometry::Pose;
use crate::random::hash;
use crate::training::{self, Allowance, Angles, Extract, Label, Recipe, Role};

/// Gathers images, from any number of Python threads and in any order.
#[pyclass(frozen, module = "fiddlehead._core")]
struct Collection {
    recipe: Recipe,
    extracts: Mutex<BTreeMap<usize, Extract>>,
}

#[pymethods]
impl Collection {
    #[new]
    fn new(recipe: &str) -> PyResult<Self> {
        let recipe = serde_json::from_str(recipe).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { recipe, extracts: Mutex::default() })
    }

    /// Each of `labels` is a box's class (None if difficult), whether it is mirrored, and its role from 0 to 2.
    #[expect(clippy::too_many_arguments)]
    fn add(
        &self,
        py: Python<'_>,
        index: usize,
        image: PyReadonlyArrayDyn<'_, u8>,
        boxes: PyReadonlyArray2<'_, f64>,
        labels: Vec<(Option<usize>, bool, usize)>,
        ignore: Option<PyReadonlyArrayDyn<'_, u8>>,
        pixels: f32,
        held_out: bool,
    ) -> PyResult<()> {
        let (image, ignore) = (view(&image)?, ignore.as_ref().map(view).transpose()?);
        let label = |(pose, (class, mirrored, role)): (Pose, (_, _, usize))| Label {
            pose: Pose { mirrored, ..pose },
            class,
            role: [Role::Avoided, Role::Example, Role::Detailed][role],
        };
        let labels: Vec<Label> = poses(&boxes)?.into_iter().zip(labels).map(label).collect();
        let allowance =
            Allowance { scale: self.recipe.finest_scale(), pixels, seed: hash(&[self.recipe.seed, index as u64]) };
        let extract = super::threads::run(py, None, || Ok(Extract::new(image, &labels, ignore, allowance, held_out)))?;
        self.extracts.lock().expect("nothing panics while holding it").insert(index, extract);
        Ok(())
    }

    fn finish(&self, py: Python<'_>, on_progress: Option<Py<PyAny>>) -> PyResult<Trainer> {
        let extracts = std::mem::take(&mut *self.extracts.lock().expect("nothing panics while holding it"));
        let extracts = extracts.into_values().collect();
        run_watched(py, None, on_progress, |progress| training::Trainer::new(self.recipe.clone(), extracts, progress))
            .map(Trainer)
    }
}

#[pyclass(frozen, module = "fiddlehead._core")]
struct Trainer(training::Trainer);

#[pymethods]
impl Trainer {
    /// For each class: its aspect, and whether its labels gave only an axis.
    fn traits(&self) -> Vec<(f32, bool)> {
        self.0.traits.iter().map(|traits| (traits.aspect, traits.angles == Angles::Axis)).collect()
    }

    /// Models come and go as the bytes of an archive.
    fn learn(
        &self,
        py: Python<'_>,
        with_held_out: bool,
        earlier: Option<&[u8]>,
        on_progress: Option<Py<PyAny>>,
    ) -> PyResult<Vec<u8>> {
        let earlier = earlier.map(|bytes| Model::from_archive(&Archive::from_bytes(bytes)?)).transpose()?;
        run_watched(py, None, on_progress, |progress| {
            self.0.learn(with_held_out, earlier.as_ref(), progress)?.to_archive().to_bytes()
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Collection>()?;
    module.add_class::<Trainer>()
}
