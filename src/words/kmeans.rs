//! Lloyd's k-means, from k-means++ seeds.
//!
//! Each round gives every vector to its nearest centre, then moves each centre to its vectors' mean or, for binary
//! descriptors, to their majority in each bit. The search is several times faster on bytes than on floats, so it runs
//! on vectors rounded to 128 steps for as long as the rounding is lost in the distances. Means are always exact.

use std::borrow::Cow;

use fearless_simd::Level;
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

use super::nearest::{MAX_BYTES, MAX_LEVEL, Match, Metric, Vocabulary, nearest_floats, squared_distance};
use crate::progress::Progress;
use crate::{Error, Result, simd};

/// The most that rounding to bytes may add to the mean squared distance, as a share of it.
const ROUNDING_SHARE: f64 = 5e-3;
/// About how many multiplications may pass between two looks at whether to stop.
const WORK_BETWEEN_CHECKS: usize = 1 << 31;
/// Keeps squared distances finite in 32 bits.
const MAX_VALUE: f32 = 1e15;

#[derive(Clone, Copy)]
pub struct KMeans {
    pub k: usize,
    pub iterations: usize,
    pub seed: u64,
    pub level: Level,
}

/// Vectors, as one metric sees them.
trait Space {
    /// The number of vectors, and of coordinates in each.
    fn shape(&self) -> (usize, usize);
    fn vector(&self, index: usize) -> Cow<'_, [f32]>;
    fn assign(&mut self, level: Level, centres: &[f32], progress: &Progress) -> Result<Vec<Match>>;
}

impl KMeans {
    /// The `k` centres of rows of `length` values.
    pub fn euclidean(&self, vectors: &[f32], length: usize, progress: &Progress) -> Result<Vec<f32>> {
        self.check(vectors.len(), length)?;
        if !vectors.par_chunks(1 << 16).all(|part| part.iter().fold(true, |ok, v| ok & (v.abs() <= MAX_VALUE))) {
            return Err(Error::Input(format!("the vectors hold NaN, or a value beyond ±{MAX_VALUE:e}")));
        }
        self.cluster(Floats { vectors, length, rounded: Rounded::new(vectors, length) }, progress)
    }

    /// The `k` centres of rows of `length` bytes, each byte eight bits of a descriptor.
    pub fn hamming(&self, bytes: &[u8], length: usize, progress: &Progress) -> Result<Vec<u8>> {
        self.check(bytes.len(), length)?;
        Ok(majority(&self.cluster(Bits { bytes, length }, progress)?))
    }

    fn check(&self, values: usize, length: usize) -> Result<()> {
        let (k, count) = (self.k, values.checked_div(length).unwrap_or(0));
        match k {
            0 => Err(Error::Input("k-means needs k of 1 or more".into())),
            _ if count < k => Err(Error::Input(format!("{count} vectors are too few for {k} centres: lower k"))),
            _ => Ok(()),
        }
    }

    fn cluster(&self, mut space: impl Space, progress: &Progress) -> Result<Vec<f32>> {
        let (count, length) = space.shape();
        let mut centres = self.seeds(&space, progress)?;
        let (mut sums, mut members) = (vec![0.0; centres.len()], vec![0usize; self.k]);
        let mut owners = vec![None; count];
        for round in 0..self.iterations {
            progress.report("vocabulary", round as f32 / self.iterations as f32)?;
            let mut matches = space.assign(self.level, &centres, progress)?;
            fill_empty_clusters(&mut matches, self.k);
            // Few vectors change sides after the first rounds, so only those are added and taken away.
            let mut settled = true;
            for (index, (owner, found)) in owners.iter_mut().zip(&matches).enumerate() {
                if *owner == Some(found.word) {
                    continue;
                }
                progress.check()?;
                settled = false;
                let vector = space.vector(index);
                for (word, sign) in [(owner.replace(found.word), -1), (Some(found.word), 1)] {
                    let Some(word) = word.map(|word| word as usize) else { continue };
                    members[word] = members[word].wrapping_add_signed(sign);
                    let sums = sums[word * length..][..length].iter_mut();
                    sums.zip(&*vector).for_each(|(sum, &value)| *sum += sign as f64 * f64::from(value));
                }
            }
            if settled {
                break;
            }
            for ((centre, sums), &members) in centres.chunks_mut(length).zip(sums.chunks(length)).zip(&members) {
                if members > 0 {
                    centre.iter_mut().zip(sums).for_each(|(value, sum)| *value = (sum / members as f64) as f32);
                }
            }
        }
        Ok(centres)
    }

    /// Greedy k-means++ on a sample. Its cost grows with k², so a large k gets a thinner sample and fewer trials.
    fn seeds(&self, space: &impl Space, progress: &Progress) -> Result<Vec<f32>> {
        let (count, length) = space.shape();
        let mut random = Pcg64::seed_from_u64(self.seed);
        let size = count.min((2 * self.k).max((1 << 19) / self.k).min(self.k.max(1 << 14)));
        let trials = ((1 << 21) / (size * self.k)).clamp(1, 8);
        let pool: Vec<f32> = sample(&mut random, count, size).iter().flat_map(|i| space.vector(i).to_vec()).collect();
        let mut centres = Vec::with_capacity(self.k * length);
        let mut distances = vec![f32::MAX; size];
        let total = |distances: &[f32]| distances.iter().map(|&distance| f64::from(distance)).sum::<f64>();
        for _ in 0..self.k {
            progress.check()?;
            let trial = |_| {
                let mut left = random.random::<f64>() * total(&distances);
                let drawn = distances.iter().position(|&distance| {
                    left -= f64::from(distance);
                    left < 0.0
                });
                let centre = &pool[drawn.unwrap_or(0) * length..][..length];
                let rows = pool.chunks_exact(length).zip(&distances);
                let after: Vec<f32> = rows.map(|(row, old)| old.min(squared_distance(row, centre))).collect();
                (total(&after), centre, after)
            };
            let best = (0..trials).map(trial).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a trial");
            centres.extend_from_slice(best.1);
            distances = best.2;
        }
        Ok(centres)
    }
}

/// Gives each cluster that has no vector one of those that lie farthest from their centres.
fn fill_empty_clusters(matches: &mut [Match], k: usize) {
    let mut used = vec![false; k];
    matches.iter().for_each(|found| used[found.word as usize] = true);
    let empty: Vec<u32> = (0..k as u32).filter(|&word| !used[word as usize]).collect();
    if !empty.is_empty() {
        let mut order: Vec<usize> = (0..matches.len()).collect();
        order.select_nth_unstable_by(empty.len(), |&a, &b| matches[b].distance.total_cmp(&matches[a].distance));
        for (index, word) in order.into_iter().zip(empty) {
            if matches[index].distance > 0.0 {
                matches[index].word = word;
            }
        }
    }
}

/// Searches `rows` a part at a time, so that a request to stop is heard.
fn in_parts<T>(
    rows: &[T],
    length: usize,
    centre_values: usize,
    progress: &Progress,
    search: impl Fn(&[T]) -> Vec<Match>,
) -> Result<Vec<Match>> {
    let mut matches = Vec::with_capacity(rows.len() / length);
    for part in rows.chunks((WORK_BETWEEN_CHECKS / centre_values).max(256) * length) {
        progress.check()?;
        matches.extend(search(part));
    }
    Ok(matches)
}

/// Vectors as bytes: each value is its coordinate's lowest, plus a whole number of steps.
struct Rounded {
    bytes: Vec<u8>,
    lows: Vec<f32>,
    step: f32,
}

impl Rounded {
    fn new(vectors: &[f32], length: usize) -> Option<Self> {
        let (mut lows, mut highs) = (vec![f32::MAX; length], vec![f32::MIN; length]);
        for row in vectors.chunks_exact(length) {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(row) {
                (*low, *high) = (if value < *low { value } else { *low }, if value > *high { value } else { *high });
            }
        }
        let step = lows.iter().zip(highs).map(|(low, high)| (high - low) / f32::from(MAX_LEVEL)).fold(0.0, f32::max);
        (length <= MAX_BYTES && step.is_normal()).then(|| {
            let scale = Self { bytes: Vec::new(), lows, step };
            Self { bytes: scale.round(vectors), ..scale }
        })
    }

    fn round(&self, rows: &[f32]) -> Vec<u8> {
        let (mut bytes, length, gain) = (vec![0; rows.len()], self.lows.len(), self.step.recip());
        bytes.par_chunks_mut(length).zip(rows.par_chunks(length)).with_min_len(256).for_each(|(bytes, row)| {
            for ((byte, value), low) in bytes.iter_mut().zip(row).zip(&self.lows) {
                *byte = simd::nearest((value - low) * gain).clamp(0, MAX_LEVEL.into()) as u8;
            }
        });
        bytes
    }
}

struct Floats<'a> {
    vectors: &'a [f32],
    length: usize,
    rounded: Option<Rounded>,
}

impl Space for Floats<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.vectors.len() / self.length, self.length)
    }

    fn vector(&self, index: usize) -> Cow<'_, [f32]> {
        self.vectors[index * self.length..][..self.length].into()
    }

    fn assign(&mut self, level: Level, centres: &[f32], progress: &Progress) -> Result<Vec<Match>> {
        let length = self.length;
        if let Some(rounded) = &self.rounded {
            let words = Vocabulary::new(&rounded.round(centres), length, Metric::Euclidean)?;
            let matches = in_parts(&rounded.bytes, length, centres.len(), progress, |part| words.nearest(level, part))?;
            let mean = matches.iter().map(|found| f64::from(found.distance)).sum::<f64>() / matches.len() as f64;
            // Rounding a vector and a centre adds 1/12 of a squared step each, in every coordinate.
            if length as f64 / 6.0 <= ROUNDING_SHARE * mean {
                return Ok(matches);
            }
            self.rounded = None;
        }
        in_parts(self.vectors, length, centres.len(), progress, |part| nearest_floats(level, part, centres, length))
    }
}

struct Bits<'a> {
    bytes: &'a [u8],
    length: usize,
}

/// Packs the shares of vectors that have each bit set into the bits that most have.
fn majority(shares: &[f32]) -> Vec<u8> {
    shares.chunks_exact(8).map(|bits| (0..8).map(|bit| u8::from(bits[bit] > 0.5) << bit).sum()).collect()
}

impl Space for Bits<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.bytes.len() / self.length, 8 * self.length)
    }

    fn vector(&self, index: usize) -> Cow<'_, [f32]> {
        let bits = |&byte: &u8| std::array::from_fn::<_, 8, _>(|bit| f32::from(byte >> bit & 1));
        self.bytes[index * self.length..][..self.length].iter().map(bits).collect::<Vec<_>>().into_flattened().into()
    }

    fn assign(&mut self, level: Level, centres: &[f32], progress: &Progress) -> Result<Vec<Match>> {
        let words = Vocabulary::new(&majority(centres), self.length, Metric::Hamming)?;
        in_parts(self.bytes, self.length, centres.len() / 8, progress, |part| words.nearest(level, part))
    }
}
