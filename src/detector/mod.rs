//! The fern model, and its stages in order:
//!
//! ```text
//! image → pyramid → orientation planes → propose → refine the pose → verify, name the class → suppress → fit the outline
//! ```
//!
//! ```no_run
//! use fiddlehead::{detector::Detector, image::View};
//!
//! let detector = Detector::from_bytes(&std::fs::read("planes.model")?)?;
//! let pixels = vec![0; 640 * 480 * 3];
//! for found in detector.detect(View::new(&pixels, 640, 480, 3)?, &detector.default_search())? {
//!     println!("{} {:.2} {:?}", detector.classes()[found.class].name, found.score, found.pose);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod detect;
mod examine;
mod file;
mod model;
mod propose;
mod search;
mod select;
mod stopwatch;
mod tiles;

pub use detect::{Detection, Detector};
pub use model::{Class, Group, Model, Plan, Shape};
pub(crate) use propose::{Proposer, TILE};
pub use search::Search;
pub(crate) use search::levels;
pub use stopwatch::{Stage, Stopwatch};
pub(crate) use tiles::Tile;
