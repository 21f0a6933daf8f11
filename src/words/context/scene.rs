//! A labelled image, and the random crops of it that the network learns from.

use fearless_simd::Level;
use rand::RngExt;
use rand_pcg::Pcg64;

use crate::geometry::{Point, Pose};
use crate::image::View;
use crate::words::dense::CELL;
use crate::words::plane::{Colours, Plane, resized_colours};
use crate::{Error, Result};

/// The owner of a pixel that is neither object nor background.
pub const IGNORED: u16 = u16::MAX;
/// The points at which a cell's labels are read, along each side.
const PROBES: usize = 2;
/// The natural logarithms of the least and the most zoom, and of the most stretch along one axis.
const LOG_ZOOMS: std::ops::Range<f32> = -0.6..0.5;
const SQUEEZE: f32 = 0.12;
/// The most that a crop of upright objects turns, in degrees.
const TILT: f32 = 6.0;
/// The share of crops that are placed on an object, so that rare ones are seen often enough.
const AIMED: f64 = 0.3;
/// The radii of an object's core, as a share of its width and its height.
const CORE_RADIUS: f32 = 0.22;

pub struct Scene {
    /// The three [`Colours`] of each pixel in one word, so that one multiplication interpolates them all.
    pixels: Plane<u32>,
    owners: Plane<u16>,
    objects: Vec<(Pose, usize)>,
}

/// The ways in which crops may differ from the images, beyond their size and their light.
#[derive(Clone, Copy)]
pub struct Variety {
    pub mirror: bool,
    pub turn: bool,
}

/// What lies at a point of a crop.
#[derive(Clone, Copy)]
pub struct Truth {
    /// 0 for the background, and a class's index plus 1.
    pub label: usize,
    /// Whether the point is in the middle part of its object.
    pub core: bool,
}

pub struct Crop {
    pub image: Colours,
    /// For each cell, what lies at a few points spread over it. `None` is a point to learn nothing from.
    pub truths: Vec<[Option<Truth>; PROBES * PROBES]>,
}

impl Scene {
    /// `owners` has, for each pixel, 0 for the background, [`IGNORED`], or 1 plus an index into `objects`, which are
    /// boxes with their classes. The image is resized to it.
    pub fn new(level: Level, image: View, owners: Plane<u16>, objects: Vec<(Pose, usize)>) -> Result<Self> {
        let (width, height) = (owners.width, owners.height);
        let known = |&owner: &u16| owner == IGNORED || usize::from(owner) <= objects.len();
        if !owners.values.iter().all(known) {
            return Err(Error::Input("the mask names an object that the image lacks".into()));
        }
        let [light, red, blue] = resized_colours(level, image, [width, height])?.map(|plane| plane.values);
        let values = light.into_iter().zip(red).zip(blue).map(|((l, r), b)| u32::from_le_bytes([l, r, b, 0])).collect();
        Ok(Self { pixels: Plane { values, width, height }, owners, objects })
    }

    pub fn classes(&self) -> impl Iterator<Item = usize> {
        self.objects.iter().map(|object| object.1)
    }

    /// A crop of up to `side`×`side` pixels, at a random place, size and light.
    pub fn crop(&self, side: usize, variety: Variety, random: &mut Pcg64) -> Crop {
        let sides = [self.pixels.width as f32, self.pixels.height as f32];
        let zoom = random.random_range(LOG_ZOOMS).exp();
        let squeeze = random.random_range(-SQUEEZE..SQUEEZE);
        let steps = [squeeze.exp() / zoom, (-squeeze).exp() / zoom];
        let [width, height] = [0, 1].map(|i| (((sides[i] / steps[i]) as usize).min(side) / CELL).max(1) * CELL);
        let halves = [width as f32 * steps[0] / 2.0, height as f32 * steps[1] / 2.0];
        let aimed = !self.objects.is_empty() && random.random_bool(AIMED);
        let aim = aimed.then(|| self.objects[random.random_range(0..self.objects.len())].0);
        let [x, y] = [0, 1].map(|i| {
            let wanted = match aim {
                Some(pose) => [pose.x, pose.y][i] + halves[i] * random.random_range(-0.7..0.7),
                None => sides[i] * random.random::<f32>(),
            };
            wanted.max(halves[i]).min(sides[i] - halves[i])
        });
        let angle = random.random_range(-1.0..1.0) * if variety.turn { 180.0 } else { TILT };
        let frame = Pose { x, y, angle, mirrored: variety.mirror && random.random(), ..Pose::default() };
        let place = |x: f32, y: f32| {
            frame.to_image([(x - width as f32 / 2.0) * steps[0], (y - height as f32 / 2.0) * steps[1]])
        };
        let (origin, right, down) = (place(0.0, 0.0), place(width as f32, 0.0), place(0.0, height as f32));
        let right = [0, 1].map(|i| (right[i] - origin[i]) / width as f32);
        let down = [0, 1].map(|i| (down[i] - origin[i]) / height as f32);
        let place = |x: f32, y: f32| [0, 1].map(|i| origin[i] + x * right[i] + y * down[i]);

        let tones = random_tones(random);
        let mut image: Colours = std::array::from_fn(|_| Plane::new(width, height));
        let [light, red, blue] = image.each_mut().map(|plane| plane.values.chunks_mut(width));
        for (y, ((light, red), blue)) in light.zip(red).zip(blue).enumerate() {
            let fixed = |point: Point, less: f32| point.map(|value| (f64::from(value - less) * 65536.0) as i64);
            let (mut at, step) = (fixed(place(0.5, y as f32 + 0.5), 0.5), fixed(right, 0.0));
            for ((light, red), blue) in light.iter_mut().zip(red).zip(blue) {
                let [l, r, b] = self.interpolate(at).map(usize::from);
                (*light, *red, *blue) = (tones[0][l], tones[1][r], tones[2][b]);
                at = [at[0] + step[0], at[1] + step[1]];
            }
        }
        let truths = Plane::from_fn(width / CELL, height / CELL, |x, y| {
            let along = |cell: usize, probe: usize| (cell as f32 + (probe as f32 + 0.5) / PROBES as f32) * CELL as f32;
            std::array::from_fn(|probe| self.truth(place(along(x, probe % PROBES), along(y, probe / PROBES))))
        });
        Crop { image, truths: truths.values }
    }

    /// The colours at a place given in 65,536ths of a pixel. The edge repeats outside the image.
    #[inline(always)]
    fn interpolate(&self, [x, y]: [i64; 2]) -> [u8; 3] {
        let Plane { values, width, height } = &self.pixels;
        let (x, y) = (x.min((*width as i64 - 1) << 16).max(0), y.min((*height as i64 - 1) << 16).max(0));
        let (column, row) = ((x >> 16) as usize, (y >> 16) as usize);
        let (across, down) = ((x >> 8 & 255) as u64, (y >> 8 & 255) as u64);
        let (first, right, below) = (row * width + column, usize::from(across > 0), usize::from(down > 0) * width);
        const BYTES: u64 = 0x00ff_00ff_00ff;
        let spread = |at: usize| (u64::from(values[at]) | u64::from(values[at]) << 24) & BYTES;
        let mix = |a: u64, b: u64, share: u64| ((a * (256 - share) + b * share + 0x0080_0080_0080) >> 8) & BYTES;
        let upper = mix(spread(first), spread(first + right), across);
        let mixed = mix(upper, mix(spread(first + below), spread(first + below + right), across), down);
        [mixed as u8, (mixed >> 32) as u8, (mixed >> 16) as u8]
    }

    fn truth(&self, [x, y]: Point) -> Option<Truth> {
        if x < 0.0 || y < 0.0 || x >= self.owners.width as f32 || y >= self.owners.height as f32 {
            return None;
        }
        match self.owners.at(x as usize, y as usize) {
            IGNORED => None,
            0 => Some(Truth { label: 0, core: false }),
            owner => {
                let (pose, class) = self.objects[usize::from(owner) - 1];
                let [u, v] = pose.to_object([x, y]);
                // An ellipse of a share of the box, but wide enough to hold a cell.
                let radius = |extent: f32| (extent * CORE_RADIUS).max(CELL as f32 * 0.6);
                let core = (u / radius(pose.width)).powi(2) + (v / radius(pose.height)).powi(2) <= 1.0;
                Some(Truth { label: class + 1, core })
            }
        }
    }
}

/// A table for each of the [`Colours`] that changes the exposure, the saturation and the white balance.
fn random_tones(random: &mut Pcg64) -> [[u8; 256]; 3] {
    let mut factor = |spread: f32| (random.random_range(-1.0..1.0) * spread).exp();
    let (gain, gamma, saturation) = (factor(0.2), factor(0.3), factor(0.4));
    let light = std::array::from_fn(|value| (255.0 * gain * (value as f32 / 255.0).powf(gamma) + 0.5) as u8);
    let mut colour = || {
        let cast = random.random_range(-2.5..2.5);
        std::array::from_fn(|value| ((value as f32 - 128.0) * saturation + cast + 128.5) as u8)
    };
    [light, colour(), colour()]
}
