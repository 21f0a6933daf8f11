//! Evaluates steered ferns on a row of windows, a vector of neighbouring windows at a time.
//!
//! A probe is one load, a bit is one comparison, and a table is a byte shuffle. A vector goes on through the cascade
//! while any of its windows is alive.

use std::ops::Range;

use fearless_simd::{Level, dispatch, i8x16, prelude::*};

use super::{FERNS_PER_CHECK, Ferns, Steering};
use crate::hog::{LANES, Planes};

/// A window that passed. Its column and row in the planes are those of its top-left cell, `radius` from its centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub column: usize,
    pub row: usize,
    pub steering: usize,
    pub score: i16,
}

/// Ferns laid out for planes of one stride.
pub struct Scanner {
    bits: usize,
    stride: usize,
    /// For each steering, the offset of every probe.
    offsets: Vec<Vec<u32>>,
    /// No offset is larger.
    reach: usize,
    /// Each table is repeated or padded to fill whole vectors.
    tables: Vec<i8>,
    thresholds: Vec<i16>,
}

/// The windows of one vector that are still alive, as a bit each, and the scores of all.
pub(super) struct Survivors {
    pub alive: u64,
    pub scores: [i16; LANES],
}

/// The positions of the set bits.
pub(super) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The first column of each vector in `columns`, and which of its lanes lie inside.
#[inline(always)]
pub(super) fn vectors<S: Simd>(columns: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let end = columns.end;
    columns.step_by(S::i8s::LEN).map(move |column| (column, u64::MAX >> (64 - S::i8s::LEN.min(end - column))))
}

impl Scanner {
    /// Requires valid ferns, and a `radius` of at least theirs.
    pub fn new(ferns: &Ferns, steerings: &[Steering], radius: usize, stride: usize) -> Self {
        assert!(ferns.is_valid() && radius >= ferns.radius());
        let padded = ferns.thresholds.len() * FERNS_PER_CHECK;
        let offsets: Vec<Vec<u32>> = steerings
            .iter()
            .map(|steering| {
                let offsets = steering.offsets(&ferns.probes, radius, stride);
                offsets.chain(std::iter::repeat(0)).take(padded * ferns.bits * 2).collect()
            })
            .collect();
        let length = LANES.max(1 << ferns.bits);
        let mut tables: Vec<i8> =
            ferns.tables.chunks(1 << ferns.bits).flat_map(|table| table.iter().copied().cycle().take(length)).collect();
        tables.resize(padded * length, 0);
        let reach = offsets.iter().flatten().max().map_or(0, |&offset| offset as usize);
        Self { bits: ferns.bits, stride, offsets, reach, tables, thresholds: ferns.thresholds.clone() }
    }

    /// Reports the windows that pass the whole cascade. Requires planes that hold all of each window.
    pub fn scan(
        &self,
        level: Level,
        planes: &Planes,
        (columns, rows): (Range<usize>, Range<usize>),
        steerings: &[usize],
        found: &mut dyn FnMut(Hit),
    ) {
        dispatch!(level, simd => self.scan_with(simd, planes, columns, rows, steerings, found))
    }

    #[inline(always)]
    fn scan_with<S: Simd>(
        &self,
        simd: S,
        planes: &Planes,
        columns: Range<usize>,
        rows: Range<usize>,
        steerings: &[usize],
        found: &mut dyn FnMut(Hit),
    ) {
        // Down a column of vectors, most of the cells that one row reads are still cached for the next.
        for (column, inside) in vectors::<S>(columns) {
            for row in rows.clone() {
                for &steering in steerings {
                    if let Some(passed) = self.evaluate(simd, planes, [column, row], steering, inside, |_| ()) {
                        lanes_of(passed.alive).for_each(|lane| {
                            found(Hit { column: column + lane, row, steering, score: passed.scores[lane] })
                        });
                    }
                }
            }
        }
    }

    /// Runs the cascade on one vector of windows, showing each fern's indices to `observe`.
    #[inline(always)]
    pub(super) fn evaluate<S: Simd>(
        &self,
        simd: S,
        planes: &Planes,
        [column, row]: [usize; 2],
        steering: usize,
        alive: u64,
        observe: impl FnMut(S::u8s),
    ) -> Option<Survivors> {
        let cells = planes.from(column, row);
        assert!(planes.stride() == self.stride && self.reach + LANES <= cells.len());
        // A literal lets the default's loops unroll.
        match self.bits {
            5 => self.cascade(simd, 5, cells, steering, alive, observe),
            6 => self.cascade(simd, 6, cells, steering, alive, observe),
            bits => self.cascade(simd, bits, cells, steering, alive, observe),
        }
    }

    /// Requires `cells` to extend a vector beyond `self.reach`.
    #[inline(always)]
    fn cascade<S: Simd>(
        &self,
        simd: S,
        bits: usize,
        cells: &[i8],
        steering: usize,
        mut alive: u64,
        mut observe: impl FnMut(S::u8s),
    ) -> Option<Survivors> {
        let (lanes, length) = (S::i8s::LEN, LANES.max(1 << bits));
        let (mut low, mut high) = (S::i16s::splat(simd, 0), S::i16s::splat(simd, 0));
        let offsets = self.offsets[steering].chunks_exact(FERNS_PER_CHECK * bits * 2);
        let tables = self.tables.chunks_exact(FERNS_PER_CHECK * length);
        for ((offsets, tables), &threshold) in offsets.zip(tables).zip(&self.thresholds) {
            let mut sum = S::i8s::splat(simd, 0);
            for fern in 0..FERNS_PER_CHECK {
                let mut index = S::u8s::splat(simd, 0);
                for bit in 0..bits {
                    let at = (fern * bits + bit) * 2;
                    let (first, second) = (offsets[at] as usize, offsets[at + 1] as usize);
                    // SAFETY: offsets are at most `reach`, and `evaluate` checked that a vector fits after that.
                    let (first, second) = unsafe {
                        (cells.get_unchecked(first..first + lanes), cells.get_unchecked(second..second + lanes))
                    };
                    let set = S::i8s::from_slice(simd, first).simd_gt(S::i8s::from_slice(simd, second));
                    index = if lanes == LANES {
                        set.select(index + (1 << (bits - 1 - bit)), index)
                    } else {
                        // Without mask registers, a true lane is −1.
                        index + index - set.to_vector().bitcast::<S::u8s>()
                    };
                }
                observe(index);
                sum += look_up(simd, &tables[fern * length..][..length], bits, index);
            }
            let (sum_low, sum_high) = sum.widen();
            (low, high) = (low.saturating_add(sum_low), high.saturating_add(sum_high));
            alive &= low.simd_ge(threshold).to_bitmask() | high.simd_ge(threshold).to_bitmask() << (lanes / 2);
            if alive == 0 {
                return None;
            }
        }
        let mut scores = [0; LANES];
        low.store_slice(&mut scores[..lanes / 2]);
        high.store_slice(&mut scores[lanes / 2..lanes]);
        Some(Survivors { alive, scores })
    }
}

/// AVX-512 shuffles 64 entries at once and the others 16. The index's higher bits choose between such parts.
#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[i8], bits: usize, index: S::u8s) -> S::i8s {
    let part_bits = if S::i8s::LEN == LANES { 6 } else { 4 };
    let within = if bits > part_bits { index & ((1 << part_bits) - 1) } else { index };
    let mut entries = S::i8s::splat(simd, 0);
    for part in 0..1usize << bits.saturating_sub(part_bits) {
        let table = &table[part << part_bits..][..1 << part_bits];
        let shuffled = if S::i8s::LEN == LANES {
            S::i8s::from_slice(simd, table).swizzle_dyn(within)
        } else {
            S::i8s::block_splat(i8x16::from_slice(simd, table)).swizzle_dyn_within_blocks(within)
        };
        entries = if part == 0 {
            shuffled
        } else {
            (index - within).simd_eq((part << part_bits) as u8).select(shuffled, entries)
        };
    }
    entries
}
