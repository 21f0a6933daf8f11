//! Assigns descriptors to their nearest words, by brute force.
//!
//! |x − c|² = |x|² − 2·x·c + |c|², so the nearest word has the greatest x·c − |c|²/2. Bytes are compared in exact
//! integers, four to a 32-bit lane and one word to each lane. Ties go to the first word.

use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use super::product::{LANES, Strided, add_product, transposed};
use crate::{Error, Result};

/// Keeps every sum of products of bytes within 32 bits.
pub const MAX_BYTES: usize = 8192;
/// The greatest value in a Euclidean descriptor. With seven bits, four products fit in 16, which AVX2 adds fastest.
pub const MAX_LEVEL: u8 = 127;
/// Words are stored in blocks of this many, so that the kernel reads memory in order.
const BLOCK: usize = 64;
/// The descriptors that share each load of words.
const TILE: usize = 4;
/// The descriptors in one thread's task.
const TASK: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Metric {
    Euclidean,
    /// The number of bits that differ.
    Hamming,
}

/// A descriptor's nearest word, and the squared Euclidean or the Hamming distance to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Match {
    pub word: u32,
    pub distance: f32,
}

/// Words of bytes, laid out for the search.
pub struct Vocabulary {
    metric: Metric,
    length: usize,
    words: usize,
    /// By block, then by group of four bytes, then by word. Euclidean words are shifted by −64 to be signed.
    groups: Vec<i32>,
    /// What each word's score starts from. The words that pad the last block start too low to win.
    starts: Vec<i32>,
}

fn groups_of(bytes: &[u8]) -> impl Iterator<Item = i32> {
    let (whole, rest) = bytes.as_chunks::<4>();
    let last = (!rest.is_empty()).then(|| std::array::from_fn(|i| rest.get(i).copied().unwrap_or(0)));
    whole.iter().copied().chain(last).map(i32::from_le_bytes)
}

fn squared_norm(bytes: &[u8]) -> i32 {
    bytes.iter().map(|&byte| i32::from(byte) * i32::from(byte)).sum()
}

impl Vocabulary {
    /// `centres` holds at least one word of `length` bytes.
    pub fn new(centres: &[u8], length: usize, metric: Metric) -> Result<Self> {
        if !(1..=MAX_BYTES).contains(&length) || centres.is_empty() || !centres.len().is_multiple_of(length) {
            let bytes = centres.len();
            return Err(Error::Input(format!("{bytes} bytes are not words of {length} bytes (1 to {MAX_BYTES})")));
        }
        if metric == Metric::Euclidean && centres.iter().any(|&byte| byte > MAX_LEVEL) {
            return Err(Error::Input(format!("a word has a value above {MAX_LEVEL}")));
        }
        let (words, depth) = (centres.len() / length, 2 * length.div_ceil(8));
        let mut groups = vec![0; words.next_multiple_of(BLOCK) * depth];
        let mut starts = vec![i32::MIN; words.next_multiple_of(BLOCK)];
        for (word, centre) in centres.chunks_exact(length).enumerate() {
            let (shift, start) = match metric {
                Metric::Euclidean => (64, -squared_norm(centre)),
                Metric::Hamming => (0, 0),
            };
            starts[word] = start;
            let shifted: Vec<u8> = centre.iter().map(|byte| byte.wrapping_sub(shift)).collect();
            for (k, group) in groups_of(&shifted).enumerate() {
                groups[(word / BLOCK * depth + k) * BLOCK + word % BLOCK] = group;
            }
        }
        Ok(Self { metric, length, words, groups, starts })
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// The nearest word to each descriptor. Descriptors have the words' length and range.
    pub fn nearest(&self, level: Level, descriptors: &[u8]) -> Vec<Match> {
        let mut matches = vec![Match::default(); descriptors.len() / self.length];
        matches.par_chunks_mut(TASK).zip(descriptors.par_chunks(TASK * self.length)).for_each(|(matches, bytes)| {
            dispatch!(level, simd => match (self.metric, has_wide_registers(simd)) {
                (Metric::Euclidean, true) => self.search::<_, 4, false>(simd, bytes, matches),
                (Metric::Euclidean, false) => self.search::<_, 2, false>(simd, bytes, matches),
                (Metric::Hamming, _) => self.search::<_, 2, true>(simd, bytes, matches),
            });
        });
        matches
    }

    #[inline(always)]
    fn search<S: Simd, const VECTORS: usize, const HAMMING: bool>(&self, simd: S, bytes: &[u8], out: &mut [Match]) {
        let (lanes, depth) = (S::u32s::LEN, 2 * self.length.div_ceil(8));
        let zero = S::i32s::splat(simd, 0);
        let mut tile = vec![[0; TILE]; depth];
        for (matches, descriptors) in out.chunks_mut(TILE).zip(bytes.chunks(TILE * self.length)) {
            for (i, descriptor) in descriptors.chunks_exact(self.length).enumerate() {
                tile.iter_mut().zip(groups_of(descriptor)).for_each(|(place, group)| place[i] = group);
            }
            let (mut best, mut firsts) = ([S::i32s::splat(simd, i32::MIN); TILE], [zero; TILE]);
            for (block, groups) in self.groups.as_chunks::<BLOCK>().0.chunks_exact(depth).enumerate() {
                for offset in (0..BLOCK).step_by(VECTORS * lanes) {
                    let mut sums = [[zero; VECTORS]; TILE];
                    for (words, quads) in groups.as_chunks::<2>().0.iter().zip(tile.as_chunks::<2>().0) {
                        for v in 0..VECTORS {
                            let place = offset + v * lanes..offset + (v + 1) * lanes;
                            let first = S::i32s::from_slice(simd, &words[0][place.clone()]);
                            let second = S::i32s::from_slice(simd, &words[1][place]);
                            for (i, sum) in sums.iter_mut().enumerate() {
                                let own = [S::i32s::splat(simd, quads[0][i]), S::i32s::splat(simd, quads[1][i])];
                                sum[v] = match HAMMING {
                                    true => sum[v] + (own[0] ^ first).count_ones() + (own[1] ^ second).count_ones(),
                                    false => add_byte_products(simd, sum[v], own, [first, second]),
                                };
                            }
                        }
                    }
                    for v in 0..VECTORS {
                        let first = block * BLOCK + offset + v * lanes;
                        let start = S::i32s::from_slice(simd, &self.starts[first..][..lanes]);
                        let real = start.simd_gt(i32::MIN);
                        for (i, sum) in sums.iter().enumerate() {
                            let score = if HAMMING { start - sum[v] } else { start + sum[v] + sum[v] };
                            let better = score.simd_gt(best[i]) & real;
                            best[i] = better.select(score, best[i]);
                            firsts[i] = better.select(S::i32s::splat(simd, first as i32), firsts[i]);
                        }
                    }
                }
            }
            for (i, (found, descriptor)) in matches.iter_mut().zip(descriptors.chunks_exact(self.length)).enumerate() {
                let score = best[i].reduce_max();
                let words = firsts[i] + S::i32s::from_fn(simd, |lane| lane as i32);
                let word = best[i].simd_eq(score).select(words, S::i32s::splat(simd, i32::MAX)).reduce_min();
                // The words' shift by −64 took 128·Σx from the score.
                let own = descriptor.iter().map(|&byte| i32::from(byte) * (i32::from(byte) - 128)).sum::<i32>();
                *found = Match { word: word as u32, distance: (if HAMMING { 0 } else { own } - score) as f32 };
            }
        }
    }
}

#[inline(always)]
fn has_wide_registers<S: Simd>(_: S) -> bool {
    S::u32s::LEN == 16
}

/// Adds to each lane the products of its eight unsigned bytes, up to 127, with its eight signed ones, within ±64.
#[inline(always)]
fn add_byte_products<S: Simd>(simd: S, sum: S::i32s, unsigned: [S::i32s; 2], signed: [S::i32s; 2]) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::*;

        use fearless_simd::{i32x8, i32x16};
        if S::i32s::LEN == 16 && simd.level().as_avx512().is_some() {
            let wide = |lanes: S::i32s| i32x16::from_slice(simd, lanes.as_slice()).into();
            // SAFETY: this level includes AVX-512 VNNI.
            let sum = unsafe {
                let half = _mm512_dpbusd_epi32(wide(sum), wide(unsigned[0]), wide(signed[0]));
                _mm512_dpbusd_epi32(half, wide(unsigned[1]), wide(signed[1]))
            };
            return S::i32s::from_slice(simd, i32x16::simd_from(simd, sum).as_slice());
        }
        if S::i32s::LEN == 8 && simd.level().as_avx2().is_some() {
            let wide = |lanes: S::i32s| i32x8::from_slice(simd, lanes.as_slice()).into();
            // SAFETY: this level includes AVX2.
            let products = unsafe {
                let first = _mm256_maddubs_epi16(wide(unsigned[0]), wide(signed[0]));
                let second = _mm256_maddubs_epi16(wide(unsigned[1]), wide(signed[1]));
                _mm256_madd_epi16(_mm256_add_epi16(first, second), _mm256_set1_epi16(1))
            };
            return sum + S::i32s::from_slice(simd, i32x8::simd_from(simd, products).as_slice());
        }
    }
    let mut products = S::i16s::splat(simd, 0);
    for (unsigned, signed) in unsigned.into_iter().zip(signed) {
        let (unsigned, signed) = (unsigned.bitcast::<S::i16s>(), signed.bitcast::<S::i16s>());
        products += (unsigned & S::i16s::splat(simd, 0xff)) * ((signed << 8) >> 8) + (unsigned >> 8) * (signed >> 8);
    }
    sum + products.pairwise_widening_add()
}

/// The nearest of `centres` to each of `vectors`. Both are rows of `length` values, and there is a centre.
pub fn nearest_floats(level: Level, vectors: &[f32], centres: &[f32], length: usize) -> Vec<Match> {
    // Measuring from a centre keeps the precision of data that lies far from the origin.
    let moved = |rows: &[f32]| -> Vec<f32> {
        let mut rows = rows.to_vec();
        for row in rows.chunks_exact_mut(length) {
            row.iter_mut().zip(centres).for_each(|(value, origin)| *value -= origin);
        }
        rows
    };
    let moved_centres = moved(centres);
    let starts = moved_centres.chunks_exact(length).map(|centre| -centre.iter().map(|c| c * c).sum::<f32>() / 2.0);
    let mut starts: Vec<f32> = starts.collect();
    starts.resize(starts.len().next_multiple_of(LANES), f32::NEG_INFINITY);
    let blocks: Vec<_> = moved_centres.chunks(LANES * length).map(|block| transposed(block, length)).collect();
    let mut matches = vec![Match::default(); vectors.len() / length];
    matches.par_chunks_mut(TASK).zip(vectors.par_chunks(TASK * length)).for_each(|(matches, vectors)| {
        let rows = moved(vectors);
        let mut scores = vec![[0.0; LANES]; matches.len()];
        let mut best = vec![([f32::NEG_INFINITY; LANES], [0; LANES]); matches.len()];
        for (index, (block, starts)) in blocks.iter().zip(starts.as_chunks::<LANES>().0).enumerate() {
            scores.fill(*starts);
            add_product(level, Strided::rows(&rows, length), block, scores.as_flattened_mut(), LANES);
            dispatch!(level, simd => keep_best(simd, &scores, index as u32, &mut best));
        }
        for ((found, (scores, blocks)), vector) in matches.iter_mut().zip(best).zip(vectors.chunks_exact(length)) {
            let top = scores.into_iter().fold(f32::NEG_INFINITY, f32::max);
            let tied = (0..LANES).filter(|&lane| scores[lane] == top);
            let word = tied.map(|lane| blocks[lane] as usize * LANES + lane).min().unwrap_or(0);
            let distance = squared_distance(vector, &centres[word * length..][..length]);
            *found = Match { word: word as u32, distance };
        }
    });
    matches
}

#[inline(always)]
fn keep_best<S: Simd>(simd: S, scores: &[[f32; LANES]], block: u32, best: &mut [([f32; LANES], [u32; LANES])]) {
    for (scores, (tops, blocks)) in scores.iter().zip(best) {
        for first in (0..LANES).step_by(S::f32s::LEN) {
            let lanes = first..first + S::f32s::LEN;
            let (tops, blocks) = (&mut tops[lanes.clone()], &mut blocks[lanes.clone()]);
            let (score, top) = (S::f32s::from_slice(simd, &scores[lanes]), S::f32s::from_slice(simd, tops));
            let better = score.simd_gt(top);
            better.select(score, top).store_slice(tops);
            better.select(S::u32s::splat(simd, block), S::u32s::from_slice(simd, blocks)).store_slice(blocks);
        }
    }
}

pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vectors.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|i| sums[i] + (a[i] - b[i]) * (a[i] - b[i]));
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum::<f32>()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::simd;

    fn plain(descriptors: &[u8], centres: &[u8], length: usize, metric: Metric) -> Vec<Match> {
        let term = |(&a, &b): (&u8, &u8)| match metric {
            Metric::Euclidean => u32::from(a.abs_diff(b)).pow(2),
            Metric::Hamming => (a ^ b).count_ones(),
        };
        let nearest = |descriptor: &[u8]| {
            let distances = centres.chunks(length).map(|centre| descriptor.iter().zip(centre).map(term).sum::<u32>());
            let (distance, word) = distances.zip(0..).min().unwrap();
            Match { word, distance: distance as f32 }
        };
        descriptors.chunks(length).map(nearest).collect()
    }

    #[test]
    fn the_extremes_of_the_range_do_not_overflow() {
        let extremes = [[0; 16], [MAX_LEVEL; 16]].concat();
        for (name, level) in simd::available() {
            let found = Vocabulary::new(&extremes, 16, Metric::Euclidean).unwrap().nearest(level, &extremes);
            assert_eq!(found, plain(&extremes, &extremes, 16, Metric::Euclidean), "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn every_instruction_set_finds_the_first_nearest_word(
            (length, words, bytes) in (1..40usize, 1..150usize, 0..11usize).prop_flat_map(|(length, words, count)| {
                (Just(length), Just(words), prop::collection::vec(any::<u8>(), (words + count) * length))
            })
        ) {
            let levels: Vec<u8> = bytes.iter().map(|byte| byte / 2).collect();
            let floats = |bytes: &[u8]| bytes.iter().map(|&byte| f32::from(byte)).collect::<Vec<_>>();
            for (_, level) in simd::available() {
                for (metric, bytes) in [(Metric::Euclidean, &levels), (Metric::Hamming, &bytes)] {
                    let (centres, descriptors) = bytes.split_at(words * length);
                    let found = Vocabulary::new(centres, length, metric).unwrap().nearest(level, descriptors);
                    prop_assert_eq!(found, plain(descriptors, centres, length, metric));
                }
                let (centres, descriptors) = bytes.split_at(words * length);
                let found = nearest_floats(level, &floats(descriptors), &floats(centres), length);
                prop_assert_eq!(found, plain(descriptors, centres, length, Metric::Euclidean));
            }
        }
    }
}
