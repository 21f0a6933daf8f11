//! The bag of words: descriptors, their words, the words' votes, and the outlines that the votes give.

pub mod context;
pub mod dense;
pub mod edges;
pub mod kmeans;
pub mod nearest;
pub mod outlines;
pub mod plane;
pub mod product;
pub mod surf;
pub mod trees;
pub mod windows;
