//! Real AdaBoost over ferns (the paper's Algorithm 1, and equations 15–17).
//!
//! Under the current weights, each candidate fern gives P(z, w | C) and P(z | B) over its index z and the heading w.
//! The fern with the least Bhattacharyya coefficient Q = 2 Σ √(P(z, w | C) · P(z | B) / L) is added, with entries
//! h = shrinkage · ½ log((P(z, w | C) + ε) / (P(z | B) / L + ε)). An example's weight is exp(∓Σh).
//! The classifier is the case of one heading, L = 1.

use rand::seq::IndexedRandom;
use rayon::prelude::*;

use super::selection::Bit;
use super::{Estimator, FERNS_PER_CHECK, MAX_ENTRY, PARTS_PER_LOGIT, Search, Selection, Window};
use crate::random::Random;
use crate::simd::{self, vectorised};

const WEIGHT_CAP_QUANTILE: f32 = 0.98;
/// ε, times the number of entries.
const SMOOTHING: f32 = 0.05;

/// Windows of one kind, object or background, with their scores so far.
#[derive(Default)]
pub struct Examples {
    /// Each window's value for every probe.
    windows: Vec<Vec<i8>>,
    /// The same by probe, which is how candidates read them.
    by_probe: Vec<i8>,
    headings: Vec<u8>,
    /// The sum of root entries.
    pub scores: Vec<i32>,
    /// The sum of orientation terms for each example's own heading.
    votes: Vec<i32>,
}

impl Examples {
    pub fn count(&self) -> usize {
        self.windows.len()
    }

    /// Adds windows, each with its heading, and scores them with the ferns so far.
    pub fn extend(&mut self, booster: &Booster, windows: Vec<(Vec<i8>, u8)>) {
        let scored: Vec<_> = windows.par_iter().map(|(values, heading)| booster.score(values, *heading)).collect();
        for ((values, heading), (score, vote)) in windows.into_iter().zip(scored) {
            self.windows.push(values);
            self.headings.push(heading);
            self.scores.push(score);
            self.votes.push(vote);
        }
        self.by_probe.clear();
    }

    /// Drops the examples whose score is below `threshold`.
    pub fn reject_below(&mut self, threshold: i32) {
        fn keep<T>(values: &mut Vec<T>, kept: &[bool]) {
            let mut kept = kept.iter();
            values.retain(|_| kept.next() == Some(&true));
        }
        let kept: Vec<bool> = self.scores.iter().map(|&score| score >= threshold).collect();
        if kept.contains(&false) {
            keep(&mut self.windows, &kept);
            keep(&mut self.headings, &kept);
            keep(&mut self.scores, &kept);
            keep(&mut self.votes, &kept);
            self.by_probe.clear();
        }
    }

    fn transpose(&mut self, probes: usize) {
        const BAND: usize = 64;
        let count = self.count();
        if self.by_probe.is_empty() && count > 0 {
            self.by_probe.resize(probes * count, 0);
            self.by_probe.par_chunks_mut(BAND * count).enumerate().for_each(|(band, rows)| {
                for (first, windows) in (0..).step_by(BAND).zip(self.windows.chunks(BAND)) {
                    for (probe, row) in (band * BAND..).zip(rows.chunks_exact_mut(count)) {
                        row[first..].iter_mut().zip(windows).for_each(|(value, window)| *value = window[probe]);
                    }
                }
            });
        }
    }

    /// Appends `bit` to each example's index.
    fn push_bit(&self, indices: &mut [u8], bit: Bit) {
        let [first, second] = bit.map(|probe| &self.by_probe[probe * self.count()..][..self.count()]);
        vectorised(
            simd::level(),
            #[inline(always)]
            || {
                for ((index, first), second) in indices.iter_mut().zip(first).zip(second) {
                    *index = *index << 1 | u8::from(first > second);
                }
            },
        )
    }

    /// Weights that add up to 1. None outweighs the typical example by much, so that a wrong label cannot take over.
    fn weights(&self, sign: f32) -> Vec<f32> {
        let logits =
            self.scores.iter().zip(&self.votes).map(|(score, vote)| -sign * (score + vote) as f32 / PARTS_PER_LOGIT);
        let logits: Vec<f32> = logits.collect();
        let mut sorted = logits.clone();
        let rank = (sorted.len() as f32 * WEIGHT_CAP_QUANTILE) as usize;
        let cap = if sorted.is_empty() { 0.0 } else { *sorted.select_nth_unstable_by(rank, f32::total_cmp).1 };
        let weights: Vec<f32> = logits.iter().map(|logit| (logit - cap).clamp(-30.0, 0.0).exp()).collect();
        let total: f32 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }
}

/// The ferns chosen so far.
pub struct Booster<'a> {
    window: &'a Window,
    search: Search,
    headings: usize,
    pool: Vec<Vec<Bit>>,
    bits: Vec<Bit>,
    /// With one heading, only its root is of use.
    pub learnt: Estimator,
    pub random: Random,
}

/// Both kinds of example under one round's weights.
struct Round<'a> {
    examples: [&'a Examples; 2],
    weights: [Vec<f32>; 2],
    headings: usize,
}

/// Each example's index in a fern, for objects and for background.
type Indices = [Vec<u8>; 2];

impl Round<'_> {
    fn extended(&self, indices: &Indices, bits: &[Bit]) -> Indices {
        let mut indices = indices.clone();
        for (examples, indices) in self.examples.iter().zip(&mut indices) {
            bits.iter().for_each(|&bit| examples.push_bit(indices, bit));
        }
        indices
    }

    /// P(z, w | C) and P(z | B), for indices of `bits` bits.
    fn distributions(&self, indices: &Indices, bits: usize) -> [Vec<f32>; 2] {
        let background = histogram(&indices[1], &self.weights[1], bits);
        if self.headings == 1 {
            return [histogram(&indices[0], &self.weights[0], bits), background];
        }
        let mut joint = vec![0.0; self.headings << bits];
        for ((&index, &heading), weight) in indices[0].iter().zip(&self.examples[0].headings).zip(&self.weights[0]) {
            joint[usize::from(index) * self.headings + usize::from(heading)] += weight;
        }
        [joint, background]
    }

    /// The candidate that, after the bits that gave `indices`, has the least Q.
    fn best<'c>(&self, indices: &Indices, bits: usize, candidates: &'c [Vec<Bit>]) -> &'c [Bit] {
        let overlap = |candidate: &Vec<Bit>| {
            let [object, background] = self.distributions(&self.extended(indices, candidate), bits + candidate.len());
            let rows = object.chunks(self.headings).zip(background);
            rows.map(|(row, background)| row.iter().map(|object| (object * background).sqrt()).sum::<f32>())
                .sum::<f32>()
        };
        let overlaps: Vec<f32> = candidates.par_iter().with_min_len(4).map(overlap).collect();
        candidates.iter().zip(overlaps).min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are candidates").0
    }
}

/// Neighbouring examples go to different copies, so that an addition need not wait for the one before it.
fn histogram(indices: &[u8], weights: &[f32], bits: usize) -> Vec<f32> {
    const COPIES: usize = 8;
    let mut copies = [[0f32; COPIES]; 256];
    let ((indices, last_indices), (weights, last_weights)) =
        (indices.as_chunks::<COPIES>(), weights.as_chunks::<COPIES>());
    for (indices, weights) in indices.iter().zip(weights) {
        for copy in 0..COPIES {
            copies[usize::from(indices[copy])][copy] += weights[copy];
        }
    }
    last_indices.iter().zip(last_weights).for_each(|(&index, weight)| copies[usize::from(index)][0] += weight);
    copies[..1 << bits].iter().map(|copies| copies.iter().sum()).collect()
}

impl<'a> Booster<'a> {
    pub fn new(window: &'a Window, search: Search, headings: usize, mut random: Random) -> Self {
        let pool = (0..search.pool).map(|_| {
            let corner = window.random_corner(&search, &mut random);
            (0..search.bits).map(|_| window.random_bit(&search, corner, None, &mut random)).collect()
        });
        let pool = pool.collect();
        let mut learnt = Estimator::default();
        learnt.root.bits = search.bits;
        Self { window, search, headings, pool, bits: Vec::new(), learnt, random }
    }

    /// A window's root score, and its orientation term for `heading`.
    fn score(&self, values: &[i8], heading: u8) -> (i32, i32) {
        self.bits.chunks(self.search.bits).enumerate().fold((0, 0), |(score, vote), (fern, bits)| {
            let entry = bits.iter().fold(fern, |index, &[a, b]| index << 1 | usize::from(values[a] > values[b]));
            let own_vote = self.learnt.votes[entry * self.headings + usize::from(heading)];
            (score + i32::from(self.learnt.root.tables[entry]), vote + i32::from(own_vote))
        })
    }

    /// Adds one fern, from `effort` times the usual number of candidates. It rejects nothing until a threshold is set.
    pub fn add_fern(&mut self, objects: &mut Examples, background: &mut Examples, effort: usize) {
        objects.transpose(self.window.probes.len());
        background.transpose(self.window.probes.len());
        let weights = [objects.weights(1.0), background.weights(-1.0)];
        let round = Round { examples: [objects, background], weights, headings: self.headings };
        let start = round.examples.map(|examples| vec![0; examples.count()]);
        let count = self.search.candidates * effort;
        let bits = match self.search.selection {
            Selection::Greedy => self.grow(&round, &start, count),
            Selection::Pool => {
                let place =
                    |_| self.window.place(self.pool.choose(&mut self.random).expect("it has ferns"), &mut self.random);
                round.best(&start, 0, &(0..count).map(place).collect::<Vec<_>>()).to_vec()
            }
        };
        let indices = round.extended(&start, &bits);
        let (entries, votes) = self.tables(&round.distributions(&indices, bits.len()));

        for (examples, indices) in [objects, background].into_iter().zip(&indices) {
            for (i, &index) in indices.iter().enumerate() {
                examples.scores[i] += i32::from(entries[usize::from(index)]);
                examples.votes[i] +=
                    i32::from(votes[usize::from(index) * self.headings + usize::from(examples.headings[i])]);
            }
        }
        let root = &mut self.learnt.root;
        root.probes.extend(bits.iter().flatten().map(|&probe| self.window.probes[probe]));
        root.tables.extend(entries);
        root.thresholds.resize(root.count().div_ceil(FERNS_PER_CHECK), i16::MIN);
        self.learnt.votes.extend(votes);
        self.bits.extend(bits);
    }

    /// Chooses each bit from random candidates, and then from variations that keep one probe of the best.
    fn grow(&mut self, round: &Round, start: &Indices, count: usize) -> Vec<Bit> {
        let (window, search, random) = (self.window, &self.search, &mut self.random);
        let (mut bits, mut indices, mut corner) = (Vec::new(), start.clone(), None);
        while bits.len() < search.bits {
            let corners: Vec<_> = (0..count.div_ceil(2))
                .map(|_| corner.unwrap_or_else(|| window.random_corner(search, random)))
                .collect();
            let fresh: Vec<_> =
                corners.iter().map(|&corner| vec![window.random_bit(search, corner, None, random)]).collect();
            let best = round.best(&indices, bits.len(), &fresh)[0];
            let block = corners[fresh.iter().position(|candidate| candidate[0] == best).expect("it is one of them")];
            let varied = (0..count / 2).map(|i| vec![window.random_bit(search, block, Some(best[i % 2]), random)]);
            let best = round.best(&indices, bits.len(), &varied.chain([vec![best]]).collect::<Vec<_>>())[0];
            corner = Some(block);
            indices = round.extended(&indices, &[best]);
            bits.push(best);
        }
        bits
    }

    /// The root entries and the orientation terms, rounded as the scan will use them.
    fn tables(&self, [joint, background]: &[Vec<f32>; 2]) -> (Vec<i8>, Vec<i8>) {
        let smoothing = SMOOTHING / background.len() as f32;
        let entry = |ratio: f32| {
            let parts = self.search.shrinkage * 0.5 * ratio.ln() * PARTS_PER_LOGIT;
            parts.round().clamp(-f32::from(MAX_ENTRY), f32::from(MAX_ENTRY)) as i8
        };
        let (mut entries, mut votes) = (Vec::new(), Vec::new());
        for (row, background) in joint.chunks(self.headings).zip(background) {
            let object = row.iter().sum::<f32>() + smoothing;
            entries.push(entry(object / (background + smoothing)));
            votes.extend(row.iter().map(|joint| entry((joint * self.headings as f32 + smoothing) / object)));
        }
        (entries, votes)
    }
}
