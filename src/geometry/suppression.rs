//! Greedy suppression: best first, an item is kept unless it conflicts with one that was kept.

use std::collections::HashMap;

use super::Pose;

/// Requires `items` best first. `conflict(kept, other)` is asked only where the boxes' circles may meet.
pub fn suppress<T>(items: Vec<T>, pose: impl Fn(&T) -> Pose, conflict: impl Fn(&T, &T) -> bool) -> Vec<T> {
    // Kept items are filed under the squares that they cover, so the time grows with the items, not their square.
    let mean_radius = items.iter().map(|item| pose(item).radius()).sum::<f32>() / items.len() as f32;
    let side = (3.0 * mean_radius).max(1.0);
    let mut squares: HashMap<[i32; 2], Vec<usize>> = HashMap::new();
    let mut kept: Vec<T> = Vec::new();
    for item in items {
        let own = pose(&item);
        let span = |centre: f32| ((centre - own.radius()) / side) as i32..=((centre + own.radius()) / side) as i32;
        let covered = || span(own.y).flat_map(|y| span(own.x).map(move |x| [x, y]));
        if !covered().filter_map(|square| squares.get(&square)).flatten().any(|&index| conflict(&kept[index], &item)) {
            covered().for_each(|square| squares.entry(square).or_default().push(kept.len()));
            kept.push(item);
        }
    }
    kept
}
