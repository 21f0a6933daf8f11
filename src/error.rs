//! Everything that bad input can cause.

/// A failure that the caller can act on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument or the training data is unusable; the text names the value and the way out.
    #[error("{0}")]
    Input(String),
    #[error("not a fiddlehead model, or a damaged one: {0}")]
    DamagedModel(String),
    #[error("the model has format version {found}, but this fiddlehead reads up to {supported}: upgrade fiddlehead")]
    NewerModel { found: u32, supported: u32 },
    #[error("stopped on request")]
    Stopped,
}

pub type Result<T> = std::result::Result<T, Error>;
