//! The model file: safetensors arrays, with a JSON header, a format version and a checksum in its metadata.

use std::collections::{BTreeMap, HashMap};

use bytemuck::Pod;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The newest layout that this code reads, and the one that it writes.
pub const FORMAT_VERSION: u32 = 1;
/// The most that a file's header may claim. A model of a thousand classes needs under a tenth of it.
pub const MAX_HEADER_BYTES: u64 = 8 << 20;
const METADATA_KEY: &str = "fiddlehead";

/// A number type that an array can hold.
pub trait Element: Pod {
    const DTYPE: Dtype;
}

macro_rules! elements {
    ($($type:ty => $dtype:ident),*) => { $(impl Element for $type { const DTYPE: Dtype = Dtype::$dtype; })* };
}
elements!(u8 => U8, i8 => I8, i16 => I16, f32 => F32);

/// Little-endian values in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// The contents of a model file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    pub header: serde_json::Map<String, serde_json::Value>,
    pub arrays: BTreeMap<String, Array>,
}

/// One metadata entry holds all three, because safetensors writes several entries in an arbitrary order.
#[derive(Serialize, Deserialize)]
struct Envelope {
    version: u32,
    #[serde(default)]
    crc32: u32,
    #[serde(default)]
    header: serde_json::Map<String, serde_json::Value>,
}

pub(crate) fn damaged(cause: impl ToString) -> Error {
    Error::DamagedModel(cause.to_string())
}

impl Archive {
    pub fn insert<T: Element>(&mut self, name: String, values: &[T]) {
        let bytes = bytemuck::cast_slice(values).to_vec();
        self.arrays.insert(name, Array { dtype: T::DTYPE, shape: vec![values.len()], bytes });
    }

    /// The values of an array, which must exist and hold `T`.
    pub fn get<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        match self.arrays.get(name) {
            Some(array) if array.dtype == T::DTYPE => Ok(bytemuck::pod_collect_to_vec(&array.bytes)),
            _ => Err(damaged(format!("it has no {} array named {name}", T::DTYPE))),
        }
    }

    fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(serde_json::Value::from(self.header.clone()).to_string().as_bytes());
        for (name, array) in &self.arrays {
            hasher.update(format!("{name}{}{:?}", array.dtype, array.shape).as_bytes());
            hasher.update(&array.bytes);
        }
        hasher.finalize()
    }

    /// Equal archives give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let envelope = Envelope { version: FORMAT_VERSION, crc32: self.checksum(), header: self.header.clone() };
        let metadata = HashMap::from([(METADATA_KEY.into(), serde_json::to_string(&envelope).map_err(damaged)?)]);
        let views = self
            .arrays
            .iter()
            .map(|(name, array)| Ok((name, TensorView::new(array.dtype, array.shape.clone(), &array.bytes)?)))
            .collect::<std::result::Result<Vec<_>, safetensors::SafeTensorError>>();
        safetensors::serialize(views.map_err(damaged)?, Some(metadata)).map_err(damaged)
    }

    /// Fails on a file that is truncated, altered, or from a newer release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.first_chunk().is_some_and(|length| u64::from_le_bytes(*length) > MAX_HEADER_BYTES) {
            return Err(damaged(format!("its header claims more than the limit of {MAX_HEADER_BYTES} bytes")));
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let envelope: Envelope =
            serde_json::from_str(text.ok_or_else(|| damaged("it has no fiddlehead header"))?).map_err(damaged)?;
        if envelope.version > FORMAT_VERSION {
            return Err(Error::NewerModel { found: envelope.version, supported: FORMAT_VERSION });
        }
        let arrays = SafeTensors::deserialize(bytes)
            .map_err(damaged)?
            .iter()
            .map(|(name, view)| {
                (name.into(), Array { dtype: view.dtype(), shape: view.shape().into(), bytes: view.data().into() })
            })
            .collect();
        let archive = Self { header: envelope.header, arrays };
        if archive.checksum() != envelope.crc32 {
            return Err(damaged("its checksum does not match its contents"));
        }
        Ok(archive)
    }
}
