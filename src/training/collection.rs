//! Keeps what training needs of each image, so that memory does not grow with the images' number or size.

use std::sync::OnceLock;

use rand::RngExt;

use crate::geometry::Pose;
use crate::image::{Frame, Image, Octaves, Rect, View, cut, resize};
use crate::random::stream;

/// An object's size in its chip: finer than any window or patch that is cut from it.
const CHIP_SIZE: f32 = 64.0;
/// The most that it is in its detail.
const DETAIL_SIZE: f32 = 256.0;

/// An image that owns its octaves.
#[derive(Clone)]
pub(super) struct Picture {
    pub image: Image,
    halves: Vec<Image>,
}

impl Picture {
    pub fn new(image: Image) -> Self {
        Self { halves: Octaves::halves(image.view()), image }
    }

    pub fn octaves(&self) -> Octaves<'_> {
        Octaves::with_halves(self.image.view(), &self.halves)
    }
}

/// How much of a labelled object is kept.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Role {
    /// Only that it is there, and is no background.
    Avoided,
    Example,
    /// An example that the outline is learnt from too.
    Detailed,
}

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub pose: Pose,
    /// None for an object that is difficult.
    pub class: Option<usize>,
    pub role: Role,
}

/// One object with its surroundings, turned as its label says is upright.
pub(super) struct Example {
    pub class: usize,
    pub held_out: bool,
    pub chip: Picture,
    /// In the chip. Lining the examples up changes it, but never moves its centre.
    pub pose: Pose,
    /// The label's own box was upright, or turned by a right angle.
    pub axis_aligned: bool,
    /// Where the whole image lies in the chip.
    pub known: Pose,
    /// A finer, grey chip, and how many times finer it is.
    pub detail: Option<(Picture, f32)>,
    /// Which of the chip's pixels are a plain backdrop, once that has been asked.
    pub backdrop: OnceLock<Vec<u8>>,
}

/// An image to take background from.
#[derive(Clone)]
pub(super) struct Scene {
    pub picture: Picture,
    pub labels: Vec<Label>,
    /// Not 0 where pixels are neither object nor background.
    pub ignore: Option<Image>,
    /// How many times larger it is than the image that it came from.
    pub scale: f32,
    pub held_out: bool,
}

impl Scene {
    pub fn of_background(image: Image, scale: f32) -> Self {
        Self { picture: Picture::new(image), labels: Vec::new(), ignore: None, scale, held_out: false }
    }

    pub fn ignores(&self, pose: &Pose) -> bool {
        let points = [[0.0, 0.0], [-0.3, -0.3], [0.3, -0.3], [0.3, 0.3], [-0.3, 0.3]];
        self.ignore.as_ref().is_some_and(|mask| {
            points.iter().map(|[u, v]| pose.to_image([u * pose.width, v * pose.height])).any(|[x, y]| {
                mask.data[(y as usize).min(mask.height - 1) * mask.width + (x as usize).min(mask.width - 1)] != 0
            })
        })
    }
}

/// What is kept of one image.
pub struct Extract {
    pub(super) examples: Vec<Example>,
    pub(super) scene: Option<Scene>,
}

/// How to keep an image as background.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// The scale at which the smallest objects fill their window. The scene is never reduced further.
    pub scale: f32,
    /// About how many pixels it may take. With 0, it is not kept.
    pub pixels: f32,
    pub seed: u64,
}

impl Extract {
    /// Requires an image of at least one pixel, an `ignore` mask of its size, and examples that have an area.
    pub fn new(image: View, labels: &[Label], ignore: Option<View>, allowance: Allowance, held_out: bool) -> Self {
        let octaves = labels.iter().any(|label| label.role == Role::Detailed).then(|| Octaves::new(image));
        let example = |label: &Label| {
            let class = label.class.filter(|_| label.role >= Role::Example)?;
            Some(Example::new(
                image,
                octaves.as_ref().filter(|_| label.role == Role::Detailed),
                label.pose,
                class,
                held_out,
            ))
        };
        let scene = (allowance.pixels > 0.0).then(|| Scene { held_out, ..scene(image, labels, ignore, allowance) });
        Self { examples: labels.iter().filter_map(example).collect(), scene }
    }
}

/// A part of an image at `scale`, and a function that moves boxes into it.
fn reduced(image: View, rect: Rect, scale: f32) -> (Image, impl Fn(Pose) -> Pose + use<>) {
    let [width, height] = [rect.width(), rect.height()].map(|side| ((side as f32 * scale).round() as usize).max(1));
    let part = if scale < 1.0 { resize(image.crop(rect), width, height) } else { image.crop(rect).to_image() };
    let (across, down) = (part.width as f32 / rect.width() as f32, part.height as f32 / rect.height() as f32);
    (part, move |pose| Pose {
        x: (pose.x - rect.left as f32) * across,
        y: (pose.y - rect.top as f32) * down,
        ..pose.grown((across * down).sqrt())
    })
}

impl Example {
    /// Whether the image shows what lies around the object, as a tight crop does not.
    pub fn has_context(&self) -> bool {
        let around = self.pose.grown(1.25);
        self.known.intersection(&around) > 0.9 * around.width * around.height
    }

    fn new(image: View, octaves: Option<&Octaves>, label: Pose, class: usize, held_out: bool) -> Self {
        // The grid of a chip with `size` pixels to the object's size, in the image.
        let framed = |size: f32| {
            let scale = size / label.size();
            let [columns, rows] = [label.width, label.height].map(|side| (1.3 * side * scale + 0.9 * size).ceil());
            (
                Pose { width: columns / scale, height: rows / scale, mirrored: false, ..label },
                columns as usize,
                rows as usize,
            )
        };
        let (frame, columns, rows) = framed(CHIP_SIZE);
        let scale = CHIP_SIZE / label.size();
        let [across, down] = frame.extent();
        let around =
            Rect::covering([label.x - across, label.y - down, label.x + across, label.y + down]).within(image.bounds());
        let chip = if scale < 0.7 && !around.is_empty() {
            let (part, moved) = reduced(image, around, 1.2 * scale);
            cut(part.view(), &moved(frame), columns, rows)
        } else {
            cut(image, &frame, columns, rows)
        };
        let detail = octaves.map(|octaves| {
            let size = (1.5 * label.size()).min(DETAIL_SIZE);
            let (frame, columns, rows) = framed(size);
            let mut detail = Image::black(columns, rows, 1);
            octaves.sample(&Frame::filling(&frame, columns, rows), columns, &mut detail.data);
            (Picture::new(detail), size / CHIP_SIZE)
        });
        let pose = Pose { x: columns as f32 / 2.0, y: rows as f32 / 2.0, angle: 0.0, ..label.grown(scale) };
        let (width, height) = (image.width() as f32, image.height() as f32);
        let [u, v] = frame.to_object([width / 2.0, height / 2.0]);
        let known = Pose::new([pose.x + u * scale, pose.y + v * scale, width * scale, height * scale, -label.angle]);
        let axis_aligned = crate::geometry::angle_between(0.0, label.angle, 90.0).abs() < 0.01;
        Self { class, held_out, chip: Picture::new(chip), pose, axis_aligned, known, detail, backdrop: OnceLock::new() }
    }
}

fn scene(image: View, labels: &[Label], ignore: Option<View>, allowance: Allowance) -> Scene {
    let (width, height) = (image.width() as f32, image.height() as f32);
    // Spare pixels go to a finer scale, whose background is as good to learn from.
    let scale = (allowance.pixels / (width * height)).sqrt().max(allowance.scale).min(1.0);
    let share = (allowance.pixels / (width * height)).sqrt() / scale.max(allowance.scale.min(2.0));
    let mut rect = image.bounds();
    if share < 0.9 {
        // The objects' surroundings are the background that matters most.
        let mut random = stream(allowance.seed, 0);
        let anywhere = [random.random::<f32>() * width, random.random::<f32>() * height];
        let [x, y] = labels
            .get(random.random_range(0..labels.len().max(1)))
            .map_or(anywhere, |label| [label.pose.x, label.pose.y]);
        let start = |centre: f32, length: f32| (centre - share * length / 2.0).clamp(0.0, (1.0 - share) * length);
        let (left, top) = (start(x, width), start(y, height));
        rect = Rect::covering([left, top, left + share * width + 1.0, top + share * height + 1.0]).within(rect);
    }
    let (part, moved) = reduced(image, rect, scale);
    let bounds =
        Pose::new([part.width as f32 / 2.0, part.height as f32 / 2.0, part.width as f32, part.height as f32, 0.0]);
    let labels = labels.iter().map(|label| Label { pose: moved(label.pose), ..*label });
    Scene {
        labels: labels.filter(|label| label.pose.intersection(&bounds) > 0.0).collect(),
        ignore: ignore.map(|mask| reduced(mask, rect, scale).0),
        ..Scene::of_background(part, scale)
    }
}
