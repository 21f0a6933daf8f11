//! The paper's pose estimator: unsteered ferns that say whether a window holds the object, and at which heading.
//!
//! Each fern's weak classifier is h(z, w) = ½ log P(z, w | C) / P(z, w | B), over its index z and the heading w
//! (equation 9). By the product rule this splits into
//!
//! ```text
//! Σ h(z, w)  =  ½ Σ log P(z | C) / P(z | B)  +  ½ Σ log P(w | C, z) / P(w | B, z)
//! ```
//!
//! Equation 12 prints T/2 before each sum; the sums already run over the T ferns, so the factor is ½. The first sum
//! is the root score, which is held against βe. The largest second sum gives the heading (equation 13). Background has
//! no heading, so P(w | B, z) is 1/L for each of the L headings.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::scan::{lanes_of, vectors};
use super::{Ferns, Hit, Scanner};
use crate::hog::{LANES, Planes};

/// Headings are voted for in whole vectors of this many.
const RUN: usize = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimator {
    pub root: Ferns,
    /// The orientation term, by fern, then index, then heading.
    pub votes: Vec<i8>,
}

impl Estimator {
    pub fn is_valid(&self, headings: usize) -> bool {
        self.root.is_valid() && self.votes.len() == self.root.tables.len() * headings
    }

    /// Reports each window whose root score reaches `threshold`, with its heading as the steering.
    ///
    /// `root` scans `self.root`, unsteered. With a `classifier`, whose planes must be laid out like the estimator's,
    /// only the hypotheses that it passes are reported, with its score. `steerings` gives those to try for a heading.
    #[expect(clippy::too_many_arguments)]
    pub fn scan(
        &self,
        level: Level,
        (root, planes): (&Scanner, &Planes),
        classifier: Option<(&Scanner, &Planes)>,
        (columns, rows): (Range<usize>, Range<usize>),
        threshold: i16,
        steerings: &[Vec<usize>],
        found: &mut dyn FnMut(Hit),
    ) {
        dispatch!(level, simd => self.scan_with(simd, (root, planes), classifier, (columns, rows), threshold, steerings, found))
    }

    #[inline(always)]
    #[expect(clippy::too_many_arguments)]
    fn scan_with<S: Simd>(
        &self,
        simd: S,
        (root, planes): (&Scanner, &Planes),
        classifier: Option<(&Scanner, &Planes)>,
        (columns, rows): (Range<usize>, Range<usize>),
        threshold: i16,
        steerings: &[Vec<usize>],
        found: &mut dyn FnMut(Hit),
    ) {
        let mut indices = vec![[0u8; LANES]; self.root.count().next_multiple_of(super::FERNS_PER_CHECK)];
        let mut by_heading = vec![0u64; steerings.len()];
        for (column, inside) in vectors::<S>(columns) {
            for row in rows.clone() {
                let mut slots = indices.iter_mut();
                let passed = root.evaluate(
                    simd,
                    planes,
                    [column, row],
                    0,
                    inside,
                    #[inline(always)]
                    |index| index.store_slice(&mut slots.next().expect("there is one for each fern")[..S::u8s::LEN]),
                );
                let Some(passed) = passed else { continue };
                by_heading.fill(0);
                for lane in lanes_of(passed.alive).filter(|&lane| passed.scores[lane] >= threshold) {
                    by_heading[self.heading(&indices, lane, steerings.len())] |= 1 << lane;
                }
                for (&hypotheses, steerings) in by_heading.iter().zip(steerings).filter(|(lanes, _)| **lanes != 0) {
                    for &steering in steerings {
                        let (alive, scores) = match classifier {
                            None => (hypotheses, passed.scores),
                            Some((scanner, planes)) => {
                                match scanner.evaluate(simd, planes, [column, row], steering, hypotheses, |_| ()) {
                                    Some(verified) => (verified.alive, verified.scores),
                                    None => continue,
                                }
                            }
                        };
                        lanes_of(alive)
                            .for_each(|lane| found(Hit { column: column + lane, row, steering, score: scores[lane] }));
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn heading(&self, indices: &[[u8; LANES]], lane: usize, headings: usize) -> usize {
        let mut best = (i32::MIN, 0);
        for first in (0..headings).step_by(RUN) {
            let count = RUN.min(headings - first);
            let mut totals = [0i32; RUN];
            for (votes, indices) in self.votes.chunks_exact(headings << self.root.bits).zip(indices) {
                let votes = &votes[usize::from(indices[lane]) * headings + first..];
                match votes.first_chunk::<RUN>() {
                    Some(votes) => totals.iter_mut().zip(votes).for_each(|(total, &vote)| *total += i32::from(vote)),
                    None => totals.iter_mut().zip(votes).for_each(|(total, &vote)| *total += i32::from(vote)),
                }
            }
            best = best
                .max((first..).zip(&totals[..count]).map(|(heading, &total)| (total, heading)).max().unwrap_or(best));
        }
        best.1
    }
}
