//! Model files as a JSON header and raw arrays.

use std::collections::BTreeMap;

use pyo3::prelude::*;

use crate::archive::{Archive, Array, damaged};

/// Each array's safetensors type name, shape and bytes.
type RawArrays = BTreeMap<String, (String, Vec<usize>, Vec<u8>)>;

#[pyfunction]
fn pack(header: &str, arrays: RawArrays) -> PyResult<Vec<u8>> {
    let mut archive = Archive { header: serde_json::from_str(header).map_err(damaged)?, ..Archive::default() };
    for (name, (dtype, shape, bytes)) in arrays {
        let dtype = serde_json::from_value(dtype.into()).map_err(damaged)?;
        archive.arrays.insert(name, Array { dtype, shape, bytes });
    }
    Ok(archive.to_bytes()?)
}

#[pyfunction]
fn unpack(bytes: &[u8]) -> PyResult<(String, RawArrays)> {
    let Archive { header, arrays } = Archive::from_bytes(bytes)?;
    let arrays = arrays.into_iter().map(|(name, array)| (name, (array.dtype.to_string(), array.shape, array.bytes)));
    Ok((serde_json::Value::from(header).to_string(), arrays.collect()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pack, module)?)?;
    module.add_function(wrap_pyfunction!(unpack, module)?)
}
