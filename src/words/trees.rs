//! Sums the leaves that a row of features reaches in a set of decision trees.

use rayon::prelude::*;

use crate::Result;
use crate::archive::damaged;

/// A fork sends a row left where its feature is at most the value. A leaf's value is its answer.
#[derive(Clone, Copy)]
pub struct Node {
    pub feature: usize,
    pub value: f64,
    /// The left and the right child, or `None` for a leaf.
    pub children: Option<[usize; 2]>,
}

pub struct Forest {
    nodes: Vec<Node>,
    roots: Vec<usize>,
    features: usize,
}

impl Forest {
    /// Requires that the trees lie one after another, with children after their parents, so that a row visits no
    /// node twice.
    pub fn new(nodes: Vec<Node>, roots: Vec<usize>, features: usize) -> Result<Self> {
        let is_tree = |(&root, end): (&usize, usize)| {
            let sound = |index: usize| {
                let (Node { feature, children, .. }, later) = (nodes[index], index + 1..end);
                children.is_none_or(|children| feature < features && children.iter().all(|child| later.contains(child)))
            };
            root < end && end <= nodes.len() && (root..end).all(sound)
        };
        let ends = roots.iter().copied().skip(1).chain([nodes.len()]);
        if features == 0 || !roots.iter().zip(ends).all(is_tree) {
            return Err(damaged("its trees point outside themselves"));
        }
        Ok(Self { nodes, roots, features })
    }

    /// One sum for each whole row of features.
    pub fn sum(&self, rows: &[f32]) -> Vec<f64> {
        let leaf = |row: &[f32], root: usize| {
            let mut node = self.nodes[root];
            while let Some(children) = node.children {
                node = self.nodes[children[usize::from(f64::from(row[node.feature]) > node.value)]];
            }
            node.value
        };
        let rows = rows.par_chunks_exact(self.features).with_min_len(32);
        rows.map(|row| self.roots.iter().map(|&root| leaf(row, root)).sum()).collect()
    }
}
