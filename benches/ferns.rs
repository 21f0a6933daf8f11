//! Times each stage of the ferns on one thread, on a 640×480 image, with a model that it trains first.

use std::hint::black_box;

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use fiddlehead::detector::{Detector, Model};
use fiddlehead::ferns::{Booster, Examples, Scanner, Window};
use fiddlehead::geometry::{Pose, suppress};
use fiddlehead::hog::{Gradient, Grid, Hog, Planes, Pooling};
use fiddlehead::image::{Image, Octaves, Rect, Step};
use fiddlehead::progress::Progress;
use fiddlehead::random::{Random, stream, within};
use fiddlehead::simd;
use fiddlehead::training::{Allowance, Extract, Label, Recipe, Role, Trainer};
use rand::RngExt;
use serde_json::json;

const SIZE: [usize; 2] = [640, 480];
const OBJECT: [f32; 2] = [40.0, 64.0];

fn anywhere(random: &mut Random) -> Pose {
    let [x, y] = SIZE.map(|side| random.random_range(0.0..side as f32));
    Pose::new([x, y, OBJECT[0], OBJECT[1], random.random_range(0.0..360.0)])
}

/// Six letters F among bars, and their boxes.
fn picture(seed: u64) -> (Image, Vec<Pose>) {
    let random = &mut stream(seed, 0);
    let mut bars: Vec<(Pose, u8)> =
        (0..80).map(|_| (Pose { width: 9.0, ..anywhere(random) }, random.random_range(30..200))).collect();
    let place = |i: usize| Pose { x: (120 + i % 3 * 200) as f32, y: (130 + i / 3 * 220) as f32, ..anywhere(random) };
    let objects: Vec<Pose> = (0..6).map(place).collect();
    for object in &objects {
        for [u, v, width, height] in [[-14.0, 0.0, 12.0, 64.0], [0.0, -26.0, 40.0, 12.0], [-5.0, 0.0, 30.0, 10.0]] {
            let [x, y] = object.to_image([u, v]);
            bars.push((Pose { x, y, width, height, ..*object }, 220));
        }
    }
    let mut image = Image::black(SIZE[0], SIZE[1], 3);
    image.data.fill(90);
    for (bar, shade) in bars {
        let area = Rect::covering([bar.x, bar.y, bar.x, bar.y]).grown(bar.radius() as usize + 1);
        for Rect { left, top, .. } in area.within(image.view().bounds()).tiles(1, 1) {
            if bar.contains([left as f32 + 0.5, top as f32 + 0.5]) {
                image.data[(top as usize * SIZE[0] + left as usize) * 3..][..3].fill(shade);
            }
        }
    }
    image.data.iter_mut().for_each(|value| *value += random.random_range(0..12));
    (image, objects)
}

/// The default settings.
fn recipe() -> Recipe {
    let hog = json!({"cell": 4, "bins": 8, "gradient": "central", "pooling": "smooth"});
    let recipe = json!({
        "seed": 0,
        "classes": [{"name": "F", "min_size": 40, "log_sides": OBJECT.map(|side| [side.ln(), 0.04])}],
        "plan": {"hog": hog, "estimator_bins": 8, "estimator_threshold": 0, "levels_per_octave": 3},
        "search": {"bits": 6, "layout": "spread", "selection": "greedy", "candidates": 32, "pool": 256, "shrinkage": 0.5},
        "window": 44, "rotations": true, "ferns": 64, "shading": true, "cascade": true, "estimator": false,
        "refine": true, "max_overlap": 0.3, "thrifty": false,
    });
    serde_json::from_value(recipe).unwrap()
}

fn train(recipe: &Recipe) -> Model {
    let extract = |seed| {
        let (image, objects) = picture(seed);
        let labels: Vec<_> =
            objects.into_iter().map(|pose| Label { pose, class: Some(0), role: Role::Detailed }).collect();
        Extract::new(image.view(), &labels, None, Allowance { scale: recipe.finest_scale(), pixels: 1e6, seed }, false)
    };
    let progress = &Progress::default();
    Trainer::new(recipe.clone(), (1..5).map(extract).collect(), progress).unwrap().learn(true, None, progress).unwrap()
}

fn stages(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("no pool exists yet");
    let ((image, objects), recipe, level, random) = (picture(0), recipe(), simd::level(), &mut stream(0, 1));
    let (model, hog) = (train(&recipe), recipe.plan.hog);
    let mut group = criterion.benchmark_group("ferns");
    group.sample_size(20);

    group.bench_function("octaves", |b| b.iter(|| Octaves::new(black_box(image.view()))));
    let octaves = Octaves::new(image.view());

    let step = Step::nearest(1.25);
    let [columns, rows] = SIZE.map(|side| (side as f32 / step.value()) as usize / hog.cell);
    let mut canvas = hog.canvas(columns, rows);
    let (pitch, area) = (canvas.stride, Rect::of_size(columns * hog.cell, rows * hog.cell).grown(hog.cell + 1));
    step.resample(level, &octaves, area, canvas.area(), pitch);
    group.bench_function("one level", |b| b.iter(|| step.resample(level, &octaves, area, canvas.area(), pitch)));

    let (ferns, steerings) = (&model.groups[0].ferns, model.groups[0].shape.steerings());
    let (radius, stride) = (ferns.radius(), columns + 2 * ferns.radius());
    let mut planes = Planes::blank(stride, rows + 2 * radius);
    let mut fill = |hog: Hog| hog.compute(level, &canvas, planes.rows_mut(radius, rows), stride, radius);
    let integral = Hog { gradient: Gradient::Prewitt, pooling: Pooling::Integral, bins: 4, ..hog };
    group.bench_function("its planes, by integral histogram", |b| b.iter(|| fill(integral)));
    group.bench_function("its planes", |b| b.iter(|| fill(hog)));
    fill(hog);

    let (mut uncascaded, all) = (ferns.clone(), (0..steerings.len()).collect::<Vec<_>>());
    uncascaded.thresholds[..ferns.thresholds.len() - 1].fill(i16::MIN);
    for (name, ferns) in [("its scan", ferns), ("its scan, with no cascade", &uncascaded)] {
        let (scanner, mut hits) = (Scanner::new(ferns, &steerings, radius, stride), 0u64);
        let mut scan = || scanner.scan(level, &planes, (0..columns, 0..rows), &all, &mut |_| hits += 1);
        group.bench_function(name, |b| b.iter(&mut scan));
    }

    let grid = Grid::new(OBJECT[0] / OBJECT[1], 36.0, 0.15);
    group.bench_function("descriptor", |b| b.iter(|| grid.describe(&octaves, black_box(&objects[0]))));

    let boxes: Vec<Pose> = (0..1000).map(|_| anywhere(random)).collect();
    let near: Vec<Pose> = boxes.iter().map(|&pose| pose.turned(within(random, 90.0))).collect();
    group.bench_function("1,000 IoUs", |b| b.iter(|| boxes.iter().zip(&near).map(|(a, b)| a.iou(b)).sum::<f32>()));
    let thin_out = || suppress(boxes.clone(), |pose| *pose, |a, b| a.iou(b) > 0.3);
    group.bench_function("suppression of 1,000 boxes", |b| b.iter(thin_out));

    let window = Window::new(|x, y| x.hypot(y) <= 6.0, hog.bins, true);
    let windows: Vec<(Vec<i8>, u8)> =
        (0..8000).map(|_| (window.probes.iter().map(|_| random.random()).collect(), 0)).collect();
    // The first fern also lays the examples out, so the second is timed.
    let boost =
        |(booster, [objects, background]): &mut (Booster, [Examples; 2])| booster.add_fern(objects, background, 1);
    let after_one_fern = || {
        let mut state = (Booster::new(&window, recipe.search, 1, stream(0, 2)), <[Examples; 2]>::default());
        state
            .1
            .iter_mut()
            .zip(windows.chunks(4000))
            .for_each(|(side, windows)| side.extend(&state.0, windows.to_vec()));
        boost(&mut state);
        state
    };
    group.bench_function("boosting one fern", |b| b.iter_batched_ref(after_one_fern, boost, BatchSize::PerIteration));

    let detector = Detector::new(model).unwrap();
    let search = detector.default_search();
    let found = detector.detect(image.view(), &search).unwrap();
    assert!(objects.iter().all(|object| found.iter().any(|one| one.pose.iou(object) > 0.8)), "the model is useless");
    group.bench_function("a whole detection", |b| b.iter(|| detector.detect(image.view(), &search)));
}

criterion_group!(benches, stages);
criterion_main!(benches);
