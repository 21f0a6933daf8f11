//! Varies an example as other photographs of it would: its background, what covers it, light, focus and noise.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::collection::{Example, Picture, Scene};
use crate::geometry::Pose;
use crate::image::{Image, cut, grey, resize};
use crate::random::{Random, within};
use crate::tune;

/// Masks are worked out at this fraction of a chip's resolution.
const COARSE: usize = 2;

/// The example's chip, changed at random. What lay outside its image is always filled in from a scene.
///
/// A `decoy` has some background in place of the object. It shows that the box's surroundings prove nothing.
pub(super) fn augment(example: &Example, scenes: &[&Scene], decoy: bool, random: &mut Random) -> Picture {
    let mut chip = example.chip.image.clone();
    let (width, height, size) = (chip.width / COARSE, chip.height / COARSE, example.pose.size());
    let plain = random.random_bool(tune!("paste", 0.4).into()).then(|| plain_surroundings(example));
    let cover = random.random_bool(tune!("cover", 0.2).into()).then(|| cover(&example.pose, random));
    let beyond = |pose: &Pose| {
        let (pose, [right, down]) = (*pose, pose.axes());
        move |x: f32, y: f32| {
            let along = |axis: [f32; 2]| ((x - pose.x) * axis[0] + (y - pose.y) * axis[1]).abs();
            (along(right) - pose.width / 2.0).max(along(down) - pose.height / 2.0)
        }
    };
    let (beyond_image, beyond_box, beyond_cover) =
        (beyond(&example.known), beyond(&example.pose), cover.as_ref().map(beyond));
    let mut mask = Image::black(width, height, 1);
    for (index, share) in mask.data.iter_mut().enumerate() {
        let [x, y] = [index % width, index / width].map(|v| (v as f32 + 0.5) * COARSE as f32);
        let mut replaced = beyond_image(x, y) / (0.12 * size) + 0.4;
        if let Some(plain) = &plain {
            replaced = replaced.max(if plain[index] { 1.0 } else { beyond_box(x, y) / (0.15 * size) });
        }
        *share = (255.0 * replaced.max(beyond_cover.as_ref().map_or(0.0, |beyond| 0.5 - beyond(x, y) / 2.0))) as u8;
    }
    if decoy {
        let inner = beyond(&example.pose.grown(0.8));
        let shares = (0..width * height).map(|index| {
            0.5 - inner(((index % width) as f32 + 0.5) * COARSE as f32, ((index / width) as f32 + 0.5) * COARSE as f32)
                / (0.1 * size)
        });
        paste(
            &mut chip,
            &Image { data: shares.map(|share| (255.0 * share) as u8).collect(), width, height, channels: 1 },
            scenes,
            random,
        );
    }
    paste(&mut chip, &mask, scenes, random);
    Picture::new(if random.random_bool(tune!("weather", 0.6).into()) { weather(chip, 1.0, random) } else { chip })
}

/// Blends a piece of a scene into the chip, fully where the coarse mask is 255.
fn paste(chip: &mut Image, mask: &Image, scenes: &[&Scene], random: &mut Random) {
    let Some(scene) = scenes.choose(random).filter(|_| mask.data.iter().any(|&share| share > 0)) else { return };
    let (mask, background) = (resize(mask.view(), chip.width, chip.height), background(scene, chip, random));
    for ((pixel, other), &share) in chip
        .data
        .chunks_exact_mut(chip.channels)
        .zip(background.data.chunks_exact(background.channels))
        .zip(&mask.data)
        .filter(|(_, share)| **share > 0)
    {
        for (channel, value) in pixel.iter_mut().enumerate() {
            let other = other[channel.min(other.len() - 1)];
            *value = ((u16::from(*value) * u16::from(255 - share) + u16::from(other) * u16::from(share)) / 255) as u8;
        }
    }
}

/// A piece of a scene of the chip's size, whose middle holds no labelled object if such a place turns up.
fn background(scene: &Scene, chip: &Image, random: &mut Random) -> Image {
    let source = &scene.picture.image;
    let fits = source.width.min(source.height) as f32 / chip.width.max(chip.height) as f32;
    let spacing = random.random_range(0.5..1.3f32).min(fits);
    let (width, height) = (chip.width as f32 * spacing, chip.height as f32 * spacing);
    let mut place = || {
        let [x, y] = [(source.width, width), (source.height, height)]
            .map(|(whole, part)| whole as f32 / 2.0 + within(random, (whole as f32 - part) / 2.0));
        Pose { mirrored: random.random(), ..Pose::new([x, y, width, height, 0.0]) }
    };
    let covered = |pose: &Pose| scene.labels.iter().map(|label| pose.intersection(&label.pose)).sum::<f32>();
    let best = [(); 4].map(|()| place()).into_iter().min_by(|a, b| covered(a).total_cmp(&covered(b)));
    cut(source.view(), &best.expect("there are four"), chip.width, chip.height)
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

/// Which coarse pixels can be reached from the chip's border without crossing an edge: a plain backdrop.
fn plain_surroundings(example: &Example) -> Vec<bool> {
    let (width, height) = (example.chip.image.width / COARSE, example.chip.image.height / COARSE);
    let small = resize(example.chip.image.view(), width, height);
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
    let mut reached = vec![false; steps.len()];
    let mut pending: Vec<usize> = (0..steps.len()).filter(|&index| neighbours(index).contains(&index)).collect();
    while let Some(index) = pending.pop() {
        if steps[index] <= strong / 8 && !std::mem::replace(&mut reached[index], true) {
            pending.extend(neighbours(index));
        }
    }
    reached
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
