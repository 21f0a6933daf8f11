//! Varies an example as other photographs of it would: its background, what covers it, light, focus and noise.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::collection::{Example, Picture, Scene};
use crate::geometry::Pose;
use crate::image::{Image, grey, resize};
use crate::random::{Random, within};
use crate::simd::{self, nearest, vectorised};

/// How often a copy gets new surroundings.
const NEW_BACKDROP: f64 = 0.4;
/// The same, where the examples show few of their own.
const NEW_BACKDROP_IF_SCARCE: f64 = 0.7;
const WEATHERED: f64 = 0.6;

/// The example's chip, changed at random. What lay outside its image is always filled in from a scene.
///
/// A `decoy` has some background in place of the object. It shows that the box's surroundings prove nothing.
/// An example that is nearly `alone` in its class gets new surroundings more often.
/// `covered` is the chance that a part of the object is hidden.
pub(super) fn augment(
    example: &Example,
    scenes: &[&Scene],
    decoy: bool,
    alone: bool,
    covered: f64,
    random: &mut Random,
) -> Picture {
    let mut chip = example.chip.image.clone();
    let size = example.pose.size();
    if decoy {
        let mask = soft_box(&chip, &example.pose.grown(0.8), 0.1 * size);
        paste(&mut chip, &mask, scenes, random);
    }
    // A seam at a fixed distance from the object would give its box away, so each copy has it elsewhere.
    let [left, top, right, bottom] = [(); 4].map(|()| random.random_range(-0.1..0.2) * size);
    let [x, y] = example.known.to_image([(right - left) / 2.0, (bottom - top) / 2.0]);
    let known = Pose {
        x,
        y,
        width: example.known.width + left + right,
        height: example.known.height + top + bottom,
        ..example.known
    };
    let mut replaced: Vec<u8> = soft_box(&chip, &known, 0.1 * size).iter().map(|share| 255 - share).collect();
    if random.random_bool(if example.has_context() && !alone { NEW_BACKDROP } else { NEW_BACKDROP_IF_SCARCE }) {
        let near = soft_box(&chip, &example.pose.grown(random.random_range(1.05..1.5)), 0.15 * size);
        for ((share, near), &plain) in
            replaced.iter_mut().zip(near).zip(example.backdrop.get_or_init(|| plain_backdrop(&example.chip.image)))
        {
            *share = (*share).max(255 - near).max(plain);
        }
    }
    paste(&mut chip, &replaced, scenes, random);
    if random.random_bool(covered) {
        let mask = soft_box(&chip, &cover(&example.pose, random), 2.0);
        paste(&mut chip, &mask, scenes, random);
    }
    Picture::new(if random.random_bool(WEATHERED) { weather(chip, 1.0, random) } else { chip })
}

/// For each of the chip's pixels, 255 inside the box and 0 outside, with a ramp `feather` wide between.
fn soft_box(chip: &Image, pose: &Pose, feather: f32) -> Vec<u8> {
    let mut mask = vec![0; chip.width * chip.height];
    let ([right, down], slope) = (pose.axes(), 255.0 / feather);
    vectorised(
        simd::level(),
        #[inline(always)]
        || {
            for (y, row) in mask.chunks_exact_mut(chip.width).enumerate() {
                for (x, share) in (0i32..).zip(row) {
                    let (dx, dy) = (x as f32 + 0.5 - pose.x, y as f32 + 0.5 - pose.y);
                    let across = (dx * right[0] + dy * right[1]).abs() - pose.width / 2.0;
                    let along = (dx * down[0] + dy * down[1]).abs() - pose.height / 2.0;
                    *share = nearest((127.5 - across.max(along) * slope).clamp(0.0, 255.0)) as u8;
                }
            }
        },
    );
    mask
}

/// Blends a piece of a scene into the chip, fully where the mask is 255.
fn paste(chip: &mut Image, mask: &[u8], scenes: &[&Scene], random: &mut Random) {
    let Some(scene) = scenes.choose(random).filter(|_| mask.iter().any(|&share| share > 0)) else { return };
    let other = background(scene, chip, random);
    let shares = if chip.channels == 1 {
        mask.to_vec()
    } else {
        mask.iter().map(|&share| [share; 3]).collect::<Vec<_>>().into_flattened()
    };
    for ((value, other), share) in chip.data.iter_mut().zip(other).zip(shares) {
        *value = ((u16::from(*value) * u16::from(255 - share) + u16::from(other) * u16::from(share)) / 255) as u8;
    }
}

/// A piece of a scene with the chip's size and channels, from a place with little of any labelled object.
fn background(scene: &Scene, chip: &Image, random: &mut Random) -> Vec<u8> {
    let source = &scene.picture.image;
    let mut place = || {
        [source.width.saturating_sub(chip.width), source.height.saturating_sub(chip.height)]
            .map(|room| random.random_range(0..=room))
    };
    let covered = |[left, top]: &[usize; 2]| {
        let (width, height) = (chip.width as f32, chip.height as f32);
        let piece = Pose::new([*left as f32 + width / 2.0, *top as f32 + height / 2.0, width, height, 0.0]);
        scene.labels.iter().map(|label| piece.intersection(&label.pose)).sum::<f32>()
    };
    let [left, top] =
        [(); 4].map(|()| place()).into_iter().min_by(|a, b| covered(a).total_cmp(&covered(b))).expect("there are four");
    let mut piece = Vec::with_capacity(chip.data.len());
    for y in (top..top + chip.height).map(|y| y % source.height) {
        if source.channels == chip.channels && source.width >= chip.width {
            piece.extend(&source.view().row(y)[left * chip.channels..][..chip.width * chip.channels]);
        } else {
            piece.extend(
                (left..left + chip.width)
                    .flat_map(|x| (0..chip.channels).map(move |channel| source.at(x % source.width, y, channel))),
            );
        }
    }
    piece
}

/// A bar across the object, or an edge that hides one side of it.
fn cover(object: &Pose, random: &mut Random) -> Pose {
    let longest = object.width.max(object.height);
    if random.random_bool(0.5) {
        let [x, y] = object.to_image([within(random, 0.5) * object.width, within(random, 0.5) * object.height]);
        let across = if object.width > object.height { 90.0 } else { 0.0 };
        return Pose::new([
            x,
            y,
            2.0 * longest,
            random.random_range(0.05..0.18) * longest,
            object.angle + across + within(random, 60.0),
        ]);
    }
    let side = if random.random() { 1.0 } else { -1.0 } * random.random_range(0.72..0.9);
    let [x, y] =
        object.to_image(if random.random() { [side * object.width, 0.0] } else { [0.0, side * object.height] });
    Pose { x, y, ..*object }
}

/// 255 where a pixel can be reached from the chip's border without crossing an edge.
fn plain_backdrop(chip: &Image) -> Vec<u8> {
    let (width, height) = (chip.width / 2, chip.height / 2);
    let small = resize(chip.view(), width, height);
    let neighbours = |index: usize| {
        let (x, y) = (index % width, index / width);
        [
            index - usize::from(x > 0),
            index + usize::from(x + 1 < width),
            index - width * usize::from(y > 0),
            index + width * usize::from(y + 1 < height),
        ]
    };
    let pixel = |index: usize| &small.data[index * small.channels..][..small.channels];
    let step = |a: usize, b: usize| pixel(a).iter().zip(pixel(b)).map(|(a, b)| a.abs_diff(*b)).max().unwrap_or(0);
    let steps: Vec<u8> = (0..width * height)
        .map(|index| neighbours(index).map(|other| step(index, other)).into_iter().max().unwrap_or(0))
        .collect();
    // An edge is judged against the chip's own strongest ones, so that a faint object is not taken for backdrop.
    let strong = *steps.clone().select_nth_unstable(steps.len() * 98 / 100).1;
    let mut reached = vec![0; steps.len()];
    let mut pending: Vec<usize> = (0..steps.len()).filter(|&index| neighbours(index).contains(&index)).collect();
    while let Some(index) = pending.pop() {
        if steps[index] <= strong / 8 && std::mem::replace(&mut reached[index], 255) == 0 {
            pending.extend(neighbours(index));
        }
    }
    resize(Image { data: reached, width, height, channels: 1 }.view(), chip.width, chip.height).data
}

/// Changes light, focus, noise and colour. `fineness` is 1 for a chip, and less for a coarser image.
pub(super) fn weather(mut image: Image, fineness: f32, random: &mut Random) -> Image {
    if random.random_bool(0.2) {
        image = grey(image.view());
    }
    if random.random_bool(0.35) {
        let kept = (random.random_range(0.25..0.55) / fineness).min(1.0);
        let [width, height] = [image.width, image.height].map(|side| (side as f32 * kept).ceil() as usize);
        image = resize(resize(image.view(), width, height).view(), image.width, image.height);
    }
    let (gamma, contrast) = (within(random, 0.5).exp(), random.random_range(0.35..1.2));
    let level = 128.0 + within(random, 30.0);
    let curves = [(); 3].map(|()| {
        let gain = 1.0 + within(random, 0.08);
        std::array::from_fn::<_, 256, _>(|value| {
            (gain * (level + contrast * 255.0 * ((value as f32 / 255.0).powf(gamma) - 0.5))) as i16
        })
    });
    let noise = if random.random_bool(0.4) { (random.random_range(0.0..28.0) * fineness * contrast) as i32 } else { 0 };
    for pixel in image.data.chunks_exact_mut(image.channels) {
        let [a, b, ..] = random.random::<u32>().to_le_bytes();
        let grain = ((i32::from(a) - i32::from(b)) * noise / 256) as i16;
        pixel
            .iter_mut()
            .zip(&curves)
            .for_each(|(value, curve)| *value = (curve[usize::from(*value)] + grain).clamp(0, 255) as u8);
    }
    image
}
