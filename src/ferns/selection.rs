//! Where a fern's probes may lie, and how candidates for the next fern are drawn.

use std::collections::HashMap;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde::Deserialize;

use super::Probe;
use crate::hog::{BRIGHTNESS, ENERGY, ORIENTATIONS};
use crate::random::Random;

/// Which two probes a bit may compare (the paper's Figure 6).
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// The same bin of adjacent cells.
    Spatial,
    /// Adjacent bins of the same cell.
    Orientation,
    /// Either of those, or adjacent bins of adjacent cells.
    Both,
    /// Any two.
    Spread,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Selection {
    /// Each bit is the best of its candidates, given the fern's earlier bits.
    Greedy,
    /// Each fern is the best of a pool of random ferns at dense positions (Algorithm 1).
    Pool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Search {
    pub bits: usize,
    pub layout: Layout,
    pub selection: Selection,
    /// The side, in cells, of the square that holds one fern's probes. Without it, they spread over the window.
    pub block: Option<usize>,
    /// How many bits or ferns are tried for each one chosen.
    pub candidates: usize,
    /// How many random ferns the pool holds.
    pub pool: usize,
    pub shrinkage: f32,
}

/// Two probes, as indices into a window's.
pub(super) type Bit = [usize; 2];

/// Every probe that ferns may use. An example is the value of each.
pub struct Window {
    pub probes: Vec<Probe>,
    index: HashMap<Probe, usize>,
    cells: Vec<[i8; 2]>,
    planes: Vec<i8>,
    bin_width: i8,
}

impl Window {
    /// The cells for which `holds(x, y)`, with `bins` orientations and, if `shading`, energy and brightness.
    pub fn new(holds: impl Fn(f32, f32) -> bool, bins: usize, shading: bool) -> Self {
        let range = || -i8::MAX..=i8::MAX;
        let cells = range().flat_map(|y| range().map(move |x| [x, y]));
        let cells: Vec<_> = cells.filter(|&[x, y]| holds(x.into(), y.into())).collect();
        let extra = [ENERGY, BRIGHTNESS].into_iter().filter(|_| shading);
        let planes: Vec<i8> = (0..ORIENTATIONS).step_by(ORIENTATIONS / bins).chain(extra).map(|p| p as i8).collect();
        let probes: Vec<_> =
            cells.iter().flat_map(|&[x, y]| planes.iter().map(move |&plane| Probe { x, y, plane })).collect();
        let index = probes.iter().copied().zip(0..).collect();
        Self { probes, index, cells, planes, bin_width: (ORIENTATIONS / bins) as i8 }
    }

    pub fn radius(&self) -> usize {
        super::steering::radius(&self.probes)
    }

    /// The top-left cell of a block. Its other cells may fall outside the window, and are then not used.
    pub(super) fn random_corner(&self, search: &Search, random: &mut Random) -> [i8; 2] {
        let centre = self.cells.choose(random).expect("a window has cells");
        centre.map(|v| v.saturating_sub(search.block.map_or(0, |side| side / 2) as i8))
    }

    /// A bit that the layout allows in the block at `corner`, with `kept` as one of its probes if given.
    pub(super) fn random_bit(&self, search: &Search, corner: [i8; 2], kept: Option<usize>, random: &mut Random) -> Bit {
        let any = |random: &mut Random| {
            let [x, y] = match search.block {
                Some(side) => corner.map(|v| v.saturating_add(random.random_range(0..side as i8))),
                None => *self.cells.choose(random).expect("a window has cells"),
            };
            Probe { x, y, plane: *self.planes.choose(random).expect("a window has planes") }
        };
        let in_block = |probe: Probe| {
            let inside = |side: usize| {
                [probe.x, probe.y]
                    .iter()
                    .zip(corner)
                    .all(|(&v, low)| (0..side as i16).contains(&(i16::from(v) - i16::from(low))))
            };
            search.block.is_none_or(inside)
        };
        // A block at the tip of a thin window may allow no bit at all.
        for _ in 0..1000 {
            let first = kept.map_or_else(|| any(random), |index| self.probes[index]);
            let oriented = first.plane < ORIENTATIONS as i8;
            let [dx, dy] = *[[1, 0], [-1, 0], [0, 1], [0, -1]].choose(random).expect("there are four");
            let moved = Probe { x: first.x.saturating_add(dx), y: first.y.saturating_add(dy), ..first };
            let turn = if random.random() { self.bin_width } else { -self.bin_width };
            let turned = |probe: Probe| Probe { plane: (probe.plane + turn).rem_euclid(ORIENTATIONS as i8), ..probe };
            let second = match (search.layout, random.random_range(0..3)) {
                (Layout::Spread, _) => any(random),
                (Layout::Spatial, _) | (Layout::Both, 0) => moved,
                (Layout::Orientation, _) | (Layout::Both, 1) => turned(first),
                (Layout::Both, _) => turned(moved),
            };
            // Energy and brightness have their own units, so each is compared only with itself.
            let second = if oriented { second } else { Probe { plane: first.plane, ..second } };
            let comparable = oriented == (second.plane < ORIENTATIONS as i8) && first != second && in_block(second);
            if let (true, Some(&first), Some(&second)) = (comparable, self.index.get(&first), self.index.get(&second)) {
                return [first, second];
            }
        }
        [0, 0]
    }

    /// A fern of the pool, at a random position that keeps all its probes in the window.
    pub(super) fn place(&self, fern: &[Bit], random: &mut Random) -> Vec<Bit> {
        let anchor = self.probes[fern[0][0]];
        let moved = |[x, y]: [i8; 2], index: usize| {
            let probe = self.probes[index];
            let shift = |v: i8, from: i8, to: i8| v.wrapping_sub(from).wrapping_add(to);
            self.index.get(&Probe { x: shift(probe.x, anchor.x, x), y: shift(probe.y, anchor.y, y), ..probe }).copied()
        };
        let attempt = |_| {
            let cell = *self.cells.choose(random)?;
            fern.iter().map(|&[first, second]| Some([moved(cell, first)?, moved(cell, second)?])).collect()
        };
        (0..8).find_map(attempt).unwrap_or_else(|| fern.to_vec())
    }
}
