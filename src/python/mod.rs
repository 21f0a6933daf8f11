//! The `fiddlehead._core` extension. A binding converts, releases the GIL, calls, and converts back.

mod archive;
mod convert;
mod detector;
mod geometry;
mod threads;
mod training;
mod words;

use pyo3::prelude::*;

/// The instruction set in use.
#[pyfunction]
fn instruction_set() -> &'static str {
    crate::simd::name()
}

/// The instruction sets that this processor runs, best first.
#[pyfunction]
fn instruction_sets() -> Vec<&'static str> {
    crate::simd::available().into_iter().map(|(name, _)| name).collect()
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(instruction_set, module)?)?;
    module.add_function(wrap_pyfunction!(instruction_sets, module)?)?;
    archive::register(module)?;
    detector::register(module)?;
    geometry::register(module)?;
    words::register(module)?;
    training::register(module)?;
    Ok(())
}
