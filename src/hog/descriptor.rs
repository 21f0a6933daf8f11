//! Describes what lies in and around a box by one vector, for the linear stages.
//!
//! The box and its context are sampled upright on a grid of cells. Overlapping blocks of 3×3 cells, 2 cells
//! apart, each give the square roots of their share of votes in 16 signed and 8 unsigned orientations, their energy
//! and two colour ratios. Each quarter of a block gives its grey value, standardised over the patch.

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};

use super::cells::{Canvas, SUMS};
use super::gradient::{Gradient, ORIENTATIONS};
use crate::geometry::Pose;
use crate::image::{Channel, Frame, Octaves, sample};
use crate::simd;

const UNSIGNED: usize = ORIENTATIONS / 2;
/// Where a block keeps what follows its orientations.
const ENERGY: usize = ORIENTATIONS + UNSIGNED;
const COLOUR: usize = ENERGY + 1;
const GREY: usize = COLOUR + 2;
const PER_BLOCK: usize = GREY + 4;

/// One of the four ways in which an object can lie in the same box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variant {
    pub reversed: bool,
    pub mirrored: bool,
}

impl Variant {
    pub const ALL: [Self; 4] = [
        Self { reversed: false, mirrored: false },
        Self { reversed: true, mirrored: false },
        Self { reversed: false, mirrored: true },
        Self { reversed: true, mirrored: true },
    ];

    pub fn of(self, pose: Pose) -> Pose {
        Pose { mirrored: pose.mirrored != self.mirrored, ..pose.turned(if self.reversed { 180.0 } else { 0.0 }) }
    }
}

/// The descriptor's shape.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// Blocks across and along the object.
    pub blocks: [usize; 2],
    /// A cell's side in samples: 2, 3 or 4.
    pub cell: usize,
    /// The patch's width and height, as multiples of the box's.
    pub context: [f32; 2],
}

impl Grid {
    /// About `count` blocks over a box of `aspect` = width / height, and a margin of `margin`·size on each side.
    pub fn new(aspect: f32, count: f32, margin: f32) -> Self {
        let context = [1.0 + 2.0 * margin / aspect.sqrt(), 1.0 + 2.0 * margin * aspect.sqrt()];
        // Thin objects are sampled more finely across than along, which is where their detail is.
        let shape = (aspect * context[0] / context[1]).powf(0.4);
        Self {
            blocks: [shape, 1.0 / shape].map(|side| (side * count.sqrt()).round().clamp(2.0, 32.0) as usize),
            cell: 4,
            context,
        }
    }

    pub fn is_valid(&self) -> bool {
        (2..=4).contains(&self.cell)
            && self.blocks.iter().all(|count| (1..=32).contains(count))
            && self.context.iter().all(|c| (0.1..50.0).contains(c))
    }

    pub fn length(&self) -> usize {
        self.blocks[0] * self.blocks[1] * PER_BLOCK
    }

    pub fn describe(&self, octaves: &Octaves, pose: &Pose) -> Vec<f32> {
        let [across, along] = self.blocks;
        let inner = Pose { width: pose.width * self.context[0], height: pose.height * self.context[1], ..*pose };
        let frame = Frame::filling(&inner, across * 2 * self.cell, along * 2 * self.cell);
        let mut canvas = Canvas::new(self.cell, 2 * across + 1, 2 * along + 1);
        let (stride, border) = (canvas.stride, -(self.cell as f32) / 2.0 - 1.0);
        octaves.sample(&Frame { origin: frame.at(border, border), ..frame }, stride, canvas.area());

        let mut values = vec![0.0; self.length()];
        dispatch!(simd::level(), simd => {
            let sums = canvas.sum_cells(simd, Gradient::Central, true);
            self.pool(&sums, canvas.pitch(), &mut values)
        });
        if octaves.source().channels() == 3 {
            self.add_colour(octaves, &inner, &mut values);
        }
        values
    }

    /// Values are stored by kind and then by block, so that these loops run along the blocks.
    #[inline(always)]
    fn pool(&self, sums: &[u16], pitch: usize, values: &mut [f32]) {
        let [across, along] = self.blocks;
        let count = across * along;
        let length = SUMS * pitch;
        let mut tall = vec![0u16; length];
        for y in 0..along {
            let [above, level, below] = [0, 1, 2].map(|offset| &sums[(2 * y + offset) * length..][..length]);
            for (((tall, &above), &level), &below) in tall.iter_mut().zip(above).zip(level).zip(below) {
                *tall = above + 2 * level + below;
            }
            for bin in 0..ORIENTATIONS {
                let cells = &tall[bin * pitch..][..2 * across + 1];
                for (x, value) in values[bin * count + y * across..][..across].iter_mut().enumerate() {
                    *value = f32::from(cells[2 * x] + 2 * cells[2 * x + 1] + cells[2 * x + 2]);
                }
            }
            for corner in 0..4 {
                let [upper, lower] =
                    [0, 1].map(|row| &sums[(2 * y + corner / 2 + row) * length + ORIENTATIONS * pitch..]);
                for (x, value) in values[(GREY + corner) * count + y * across..][..across].iter_mut().enumerate() {
                    let x = 2 * x + corner % 2;
                    *value = f32::from(upper[x] + upper[x + 1] + lower[x] + lower[x + 1]);
                }
            }
        }

        let (signed, rest) = values.split_at_mut(ORIENTATIONS * count);
        let (unsigned, rest) = rest.split_at_mut(UNSIGNED * count);
        let (energy, rest) = rest.split_at_mut(count);
        for ((both, one), other) in unsigned.iter_mut().zip(&*signed).zip(&signed[UNSIGNED * count..]) {
            *both = one + other;
        }
        for bin in unsigned.chunks_exact(count) {
            energy.iter_mut().zip(bin).for_each(|(energy, value)| *energy += value);
        }
        let mean_energy = energy.iter().sum::<f32>() / count as f32 + 64.0;
        let floor = 0.5 * mean_energy;
        let gains: Vec<f32> = energy.iter().map(|energy| 1.0 / (energy + floor)).collect();
        for bin in signed.chunks_exact_mut(count).chain(unsigned.chunks_exact_mut(count)) {
            bin.iter_mut().zip(&gains).for_each(|(value, gain)| *value = (*value * gain).sqrt());
        }
        // The factors give energy and grey about the spread of the orientations, which the penalties treat alike.
        energy.iter_mut().for_each(|energy| *energy = 0.5 * (*energy / mean_energy).sqrt());

        let grey = &mut rest[2 * count..];
        let mean = grey.iter().sum::<f32>() / grey.len() as f32;
        let variance = grey.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / grey.len() as f32;
        let gain = 0.08 / (variance.sqrt() + 32.0);
        grey.iter_mut().for_each(|value| *value = (*value - mean) * gain);
    }

    fn add_colour(&self, octaves: &Octaves, inner: &Pose, values: &mut [f32]) {
        let [across, along] = self.blocks;
        let count = across * along;
        let frame = Frame::filling(inner, 2 * across, 2 * along);
        let channels = [0, 1, 2].map(|index| {
            let mut samples = vec![0; 4 * count];
            sample(simd::level(), octaves.source(), Channel::Only(index), &frame, 2 * across, &mut samples);
            samples
        });

        for block in 0..count {
            let first = block / across * 4 * across + block % across * 2;
            let [red, green, blue] = channels.each_ref().map(|samples| {
                [0, 1, 2 * across, 2 * across + 1].iter().map(|offset| f32::from(samples[first + offset])).sum::<f32>()
            });
            let gain = 1.0 / (red + green + blue + 240.0);
            values[COLOUR * count + block] = 1.5 * (red - green) * gain;
            values[(COLOUR + 1) * count + block] = (red + green - 2.0 * blue) * gain;
        }
    }

    /// The descriptor of `variant.of(pose)`, from that of `pose`. Applying it twice changes nothing.
    pub fn rearrange(&self, values: &[f32], variant: Variant) -> Vec<f32> {
        let [across, along] = self.blocks;
        let (flip_x, flip_y) = (variant.reversed != variant.mirrored, variant.reversed);
        let turned = |bin: usize| {
            let bin = if flip_x { ORIENTATIONS + UNSIGNED - bin } else { bin };
            (if flip_y { 2 * ORIENTATIONS - bin } else { bin }) % ORIENTATIONS
        };
        let mut rearranged = Vec::with_capacity(values.len());
        for kind in 0..PER_BLOCK {
            let source = match kind {
                ..ORIENTATIONS => turned(kind),
                ORIENTATIONS..ENERGY => ORIENTATIONS + turned(kind - ORIENTATIONS) % UNSIGNED,
                ENERGY..GREY => kind,
                _ => GREY + ((kind - GREY) ^ usize::from(flip_x) ^ (2 * usize::from(flip_y))),
            };
            for y in 0..along {
                let row = &values[(source * along + if flip_y { along - 1 - y } else { y }) * across..][..across];
                if flip_x { rearranged.extend(row.iter().rev()) } else { rearranged.extend(row) }
            }
        }
        rearranged
    }
}
