//! Learns a class's outline: the edges that its examples have in the same places.

use rayon::prelude::*;

use super::collection::Example;
use crate::geometry::Pose;
use crate::image::{Frame, Octaves};
use crate::refine::{Correction, Edge, MAX_EDGES, Outline, SPACINGS, spacing};

/// A class is rigid if this share of a typical example's edges fit its outline.
const MIN_AGREEMENT: f32 = 0.7;
/// The examples' gradients are compared on a grid of about this side.
const SIDE: f32 = 72.0;
/// The grid reaches a little beyond the box, where its outermost edges lie.
const CONTEXT: f32 = 1.1;

type Views<'a> = [(Octaves<'a>, Pose)];

fn median(mut values: Vec<f32>) -> Option<f32> {
    values.sort_by(f32::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}

/// The outline is empty unless most examples fit it closely.
pub(super) fn outline(examples: &[&Example], may_turn: bool) -> Outline {
    let details =
        examples.iter().filter_map(|example| Some((example.detail.as_ref()?, example.pose, &example.chip.image)));
    let labelled: Vec<(Octaves, Pose)> = details
        .map(|((picture, factor), pose, chip)| {
            let place = |at: f32, side: usize, finer: usize| (at - side as f32 / 2.0) * factor + finer as f32 / 2.0;
            let (x, y) =
                (place(pose.x, chip.width, picture.image.width), place(pose.y, chip.height, picture.image.height));
            (picture.octaves(), Pose { x, y, ..pose.grown(*factor) })
        })
        .collect();
    if labelled.is_empty() || !may_turn {
        return Outline::default();
    }
    let (mut views, mut outline, mut agreement) = (labelled, Outline::default(), 0.0);
    let labels: Vec<Pose> = views.iter().map(|view| view.1).collect();
    // Each round lines the examples up on the last outline, which sharpens the next.
    for _ in 0..3 {
        let edges: Vec<Edge> = ridges(&views).par_iter().filter_map(|edge| settled(edge, &views)).collect();
        outline.edges = edges.iter().step_by(edges.len().div_ceil(MAX_EDGES).max(1)).copied().collect();
        let fits: Vec<(Pose, f32)> =
            views.par_iter().map(|(octaves, pose)| outline.fit_with_agreement(octaves, *pose)).collect();
        agreement = median(fits.iter().map(|fit| fit.1).collect()).unwrap_or(0.0);
        // On average, the fitted boxes stay where the labels are.
        let drift = |part: usize| {
            median(fits.iter().zip(&labels).map(|(fit, label)| Correction::between(&fit.0, label).0[part]).collect())
        };
        let back = Correction(std::array::from_fn(|part| drift(part).unwrap_or(0.0)));
        views.iter_mut().zip(&fits).for_each(|(view, fit)| view.1 = back.applied_to(&fit.0));
    }
    if outline.edges.len() >= 24 && agreement >= MIN_AGREEMENT { outline } else { Outline::default() }
}

/// The crests of the examples' mean gradient, whose direction is averaged modulo 180° so that contrast may reverse.
fn ridges(views: &Views) -> Vec<Edge> {
    let aspect = median(views.iter().map(|(_, pose)| pose.width / pose.height).collect()).unwrap_or(1.0);
    let [columns, rows] = [aspect.sqrt(), 1.0 / aspect.sqrt()].map(|side| (SIDE * side) as usize + 4);
    let inner = || (1..rows - 1).flat_map(|y| (1..columns - 1).map(move |x| y * columns + x));
    let mut doubled = vec![[0.0f32; 2]; columns * rows];
    let mut pixels = vec![0; columns * rows];
    for (octaves, pose) in views {
        octaves.sample(&Frame::filling(&pose.grown(CONTEXT), columns, rows), columns, &mut pixels);
        for at in inner() {
            let [dx, dy] = [1, columns].map(|step| f32::from(pixels[at + step]) - f32::from(pixels[at - step]));
            let gain = 1.0 / (dx * dx + dy * dy + 400.0);
            doubled[at] = [doubled[at][0] + (dx * dx - dy * dy) * gain, doubled[at][1] + 2.0 * dx * dy * gain];
        }
    }
    let strength = |at: usize| doubled[at][0].hypot(doubled[at][1]) / views.len() as f32;
    let strongest = inner().map(strength).fold(0.0, f32::max);
    let crest = |at: usize| {
        let (sin, cos) = (doubled[at][1].atan2(doubled[at][0]) / 2.0).sin_cos();
        let step = sin.round() as isize * columns as isize + cos.round() as isize;
        let highest = strength(at) > strength(at.wrapping_add_signed(step))
            && strength(at) >= strength(at.wrapping_add_signed(-step));
        let position = [(at % columns, columns), (at / columns, rows)]
            .map(|(i, count)| ((i as f32 + 0.5) / count as f32 - 0.5) * CONTEXT);
        (highest && strength(at) > 0.4 * strongest).then_some(Edge { position, normal: [cos, sin] })
    };
    inner().filter_map(crest).collect()
}

/// The edge moved to where the examples have it, unless most of them lack it.
fn settled(edge: &Edge, views: &Views) -> Option<Edge> {
    let measure = |(octaves, pose): &(Octaves, Pose)| {
        Some(edge.distance(octaves, pose, spacing(pose, SPACINGS[1]))? / pose.size())
    };
    let distances: Vec<f32> = views.iter().filter_map(measure).collect();
    let shift = (2 * distances.len() > views.len()).then(|| median(distances))??;
    let pose = views[0].1;
    let position = [(0, pose.width), (1, pose.height)]
        .map(|(axis, side)| edge.position[axis] + shift * edge.normal[axis] * pose.size() / side);
    Some(Edge { position, ..*edge })
}
