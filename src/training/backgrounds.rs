//! Makes the collected scenes fit to learn background from, however few, small or plain they are.

use rand::RngExt;
use rayon::prelude::*;

use super::augment::weather;
use super::collection::{Label, Picture, Scene};
use crate::geometry::Pose;
use crate::image::{Image, resize};
use crate::random::{Random, stream, within};

const CLUTTER_SCENES: usize = 6;
const MOSAIC_SIDE: usize = 768;
const CLUTTER_SIDE: usize = 384;

/// `window` is the largest object size that will be scanned, and `scale` that at which the smallest objects fill it.
pub(super) fn prepare(scenes: Vec<Scene>, window: f32, scale: f32, seed: u64) -> Vec<Scene> {
    let channels = scenes.iter().map(|scene| scene.picture.image.channels).max().unwrap_or(1);
    // Nearly every window of a tight crop hangs over its edge, which no window in a real image does.
    let is_small = |scene: &Scene| {
        let image = &scene.picture.image;
        scene.ignore.is_none()
            && (image.width.min(image.height) as f32) < 2.0 * window
            && image.width.max(image.height) <= MOSAIC_SIDE
    };
    let (small, mut scenes): (Vec<_>, Vec<_>) = scenes.into_iter().partition(is_small);
    for held_out in [false, true] {
        scenes.extend(mosaics(small.iter().filter(|scene| scene.held_out == held_out), channels, held_out));
    }
    let drawn = (0..CLUTTER_SCENES).into_par_iter().map(|index| clutter(channels, &mut stream(seed ^ 1, index)));
    scenes.par_extend(drawn.map(|image| Scene::of_background(image, scale.min(1.0))));
    // Background gets the blur, noise and loss of colour that examples get, or those would count as signs of an object.
    scenes.par_iter_mut().enumerate().filter(|(index, _)| index % 3 == 2).for_each(|(index, scene)| {
        scene.picture = Picture::new(weather(std::mem::take(&mut scene.picture.image), 0.5, &mut stream(seed, index)));
    });
    scenes
}

/// Lays small scenes side by side, in shelves.
fn mosaics<'a>(scenes: impl Iterator<Item = &'a Scene>, channels: usize, held_out: bool) -> Vec<Scene> {
    let mut sheets: Vec<Vec<(&Scene, usize, usize)>> = Vec::new();
    let (mut x, mut y, mut bottom) = (MOSAIC_SIDE, MOSAIC_SIDE, MOSAIC_SIDE);
    for scene in scenes {
        let image = &scene.picture.image;
        if x + image.width > MOSAIC_SIDE {
            (x, y) = (0, bottom);
        }
        if y + image.height > MOSAIC_SIDE {
            (x, y, bottom) = (0, 0, 0);
            sheets.push(Vec::new());
        }
        sheets.last_mut().expect("the first scene starts a sheet").push((scene, x, y));
        (x, bottom) = (x + image.width, bottom.max(y + image.height));
    }
    let paste = |placed: Vec<(&Scene, usize, usize)>| {
        let ends = placed.iter().map(|(scene, x, y)| (x + scene.picture.image.width, y + scene.picture.image.height));
        let (width, height) = ends.fold((1, 1), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let (mut sheet, mut labels) = (Image::black(width, height, channels), Vec::new());
        for &(scene, left, top) in &placed {
            let image = &scene.picture.image;
            for y in 0..image.height {
                let row = &mut sheet.data[((top + y) * width + left) * channels..][..image.width * channels];
                row.iter_mut().enumerate().for_each(|(i, value)| *value = image.at(i / channels, y, i % channels));
            }
            let moved = |pose: Pose| Pose { x: pose.x + left as f32, y: pose.y + top as f32, ..pose };
            labels.extend(scene.labels.iter().map(|label| Label { pose: moved(label.pose), ..*label }));
        }
        Scene { labels, held_out, ..Scene::of_background(sheet, placed[0].0.scale) }
    };
    sheets.into_iter().map(paste).collect()
}

/// Overlapping bars and ellipses of every size, whose statistics are close to a photograph's ("dead leaves").
fn clutter(channels: usize, random: &mut Random) -> Image {
    // Drawing large and reducing smooths the edges.
    let side = CLUTTER_SIDE * 3 / 2;
    let mut image = Image::black(side, side, channels);
    let (smallest, contrast) = (random.random_range(4.0..10.0f32), random.random_range(40.0..127.0));
    for index in 0..900 {
        let size = smallest * (900.0 / (index + 1) as f32).powf(0.6);
        let stretch = random.random_range(1.0..2.0f32).powi(2);
        let [x, y, angle] = [side, side, 360].map(|limit| random.random::<f32>() * limit as f32);
        let shape = Pose::new([x, y, size * stretch, size / stretch, angle]);
        let (grey, round) = (128.0 + within(random, contrast), random.random_bool(0.5));
        let colour = [(); 3].map(|()| (grey + within(random, 25.0)) as u8);
        let ([across, down], [right, below]) = (shape.extent(), shape.axes());
        for row in (y - down) as usize..((y + down) as usize).min(side) {
            for column in (x - across) as usize..((x + across) as usize).min(side) {
                let (dx, dy) = (column as f32 - x, row as f32 - y);
                let u = (dx * right[0] + dy * right[1]).abs() * 2.0 / shape.width;
                let v = (dx * below[0] + dy * below[1]).abs() * 2.0 / shape.height;
                if if round { u * u + v * v } else { u.max(v) } < 1.0 {
                    image.data[(row * side + column) * channels..][..channels].copy_from_slice(&colour[..channels]);
                }
            }
        }
    }
    resize(image.view(), CLUTTER_SIDE, CLUTTER_SIDE)
}
