//! Times each stage of the bag of words on one thread, on a 640×480 image, and k-means.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use fiddlehead::geometry::Pose;
use fiddlehead::image::{Image, grey};
use fiddlehead::progress::Progress;
use fiddlehead::simd;
use fiddlehead::words::context::{Network, Scene, Segmenter, Trainer, Variety, read};
use fiddlehead::words::dense::{LENGTH, LEVELS, Pyramid};
use fiddlehead::words::kmeans::KMeans;
use fiddlehead::words::nearest::{Metric, Vocabulary};
use fiddlehead::words::plane::{Plane, colours};
use fiddlehead::words::surf::Integral;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

const SIZE: [usize; 2] = [640, 480];
const WORDS: usize = 1000;
const OBJECT: [f32; 5] = [300.0, 260.0, 260.0, 140.0, 0.0];

/// A chequered box on noisy waves, and the box's mask.
fn picture() -> (Image, Plane<u16>) {
    let [width, height] = SIZE;
    let owners = Plane::from_fn(width, height, |x, y| u16::from(Pose::new(OBJECT).contains([x as f32, y as f32])));
    let (mut image, mut random) = (Image::black(width, height, 3), Pcg64::seed_from_u64(0));
    for (at, value) in image.data.iter_mut().enumerate() {
        let (x, y) = (at / 3 % width, at / 3 / width);
        let wave = 110.0 + 70.0 * (x as f32 / 9.0).sin() * ((y * y) as f32 / 4000.0).cos();
        let base = if owners.at(x, y) == 1 { 200 * ((x / 12 + y / 12) % 2) as u8 } else { wave as u8 };
        *value = base + random.random_range(0..40);
    }
    (image, owners)
}

fn stages(criterion: &mut Criterion) {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("no pool exists yet");
    let ((image, owners), level, progress) = (picture(), simd::level(), &Progress::default());
    let mut group = criterion.benchmark_group("words");
    group.sample_size(10);

    let build = || Pyramid::new(level, colours(level, image.view()).unwrap());
    group.bench_function("pyramid", |b| b.iter(build));
    let pyramid = build();
    let describe = || (0..LEVELS).map(|halvings| pyramid.describe(level, halvings).descriptors).collect::<Vec<_>>();
    group.bench_function("descriptors", |b| b.iter(describe));

    let bytes = describe().concat();
    let floats: Vec<f32> = bytes.iter().map(|&byte| byte.into()).collect();
    let kmeans = KMeans { k: WORDS, iterations: 5, seed: 0, level };
    group.bench_function("k-means", |b| b.iter(|| kmeans.euclidean(&floats, LENGTH, progress)));
    group.bench_function("k-means of bits", |b| b.iter(|| kmeans.hamming(&bytes[..bytes.len() / 4], 32, progress)));

    let centres: Vec<u8> = kmeans.euclidean(&floats, LENGTH, progress).unwrap().iter().map(|&v| v as u8).collect();
    let vocabulary = Vocabulary::new(&centres, LENGTH, Metric::Euclidean).unwrap();
    group.bench_function("assignment", |b| b.iter(|| vocabulary.nearest(level, black_box(&bytes))));

    let (network, readings) = (Network::new(WORDS, 1), read(level, &pyramid, &vocabulary));
    let weights = network.initial(&mut Pcg64::seed_from_u64(0));
    group.bench_function("votes and context", |b| b.iter(|| network.forward(level, &weights, &readings, false)));

    let scene = Scene::new(level, image.view(), owners, vec![(Pose::new(OBJECT), 0)]).unwrap();
    let mut trainer = Trainer::new(level, &centres, 1, Variety { mirror: true, turn: false }, 1000, 0).unwrap();
    trainer.learn(&[&scene], 60, progress).unwrap();
    let segmenter = Segmenter::new(&centres, 1, &trainer.weights()).unwrap();
    group.bench_function("training step", |b| b.iter(|| trainer.learn(&[&scene], 1, progress)));

    let votes = segmenter.vote(level, image.view(), &[SIZE], progress).unwrap();
    group.bench_function("mask", |b| b.iter(|| votes.segment(level, None)));
    group.bench_function("mask and outlines", |b| b.iter(|| votes.objects(level, 0.5)));

    let integral = Integral::new(grey(image.view()).view());
    group.bench_function("SURF keypoints", |b| b.iter(|| integral.detect(30.0)));
    let keypoints = integral.detect(30.0);
    group.bench_function("1,000 SURF descriptors", |b| b.iter(|| integral.describe(&keypoints[..1000])));
}

criterion_group!(benches, stages);
criterion_main!(benches);
