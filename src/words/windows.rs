//! The paper's sliding windows: a histogram of the words in each, and the mask of their votes.

use rayon::prelude::*;

use super::plane::Plane;
use crate::geometry::Point;
use crate::{Error, Result};

/// Left, top, right and bottom, in pixels. The right and the bottom lie outside it.
pub type Window = [usize; 4];

/// For each window, how often each of `size` words is among the keypoints in it. `words` are the keypoints' own.
pub fn histograms(windows: &[Window], points: &[Point], words: &[u32], size: usize) -> Result<Vec<f32>> {
    if size == 0 || points.len() != words.len() || words.iter().any(|&word| word as usize >= size) {
        return Err(Error::Input(format!("each keypoint needs one word below {size}")));
    }
    let mut keypoints: Vec<_> = points.iter().zip(words).collect();
    keypoints.sort_unstable_by(|a, b| a.0[1].total_cmp(&b.0[1]));
    let mut counts = vec![0.0; windows.len() * size];
    counts.par_chunks_mut(size).zip(windows).with_min_len(32).for_each(|(counts, window)| {
        let [left, top, right, bottom] = window.map(|edge| edge as f32);
        let below_top = &keypoints[keypoints.partition_point(|(point, _)| point[1] < top)..];
        for &(point, &word) in below_top.iter().take_while(|(point, _)| point[1] < bottom) {
            counts[word as usize] += f32::from(point[0] >= left && point[0] < right);
        }
    });
    Ok(counts)
}

/// How many of `windows` cover each pixel.
pub fn coverage(windows: &[Window], width: usize, height: usize) -> Plane<f32> {
    let mut changes: Vec<_> =
        windows.iter().flat_map(|w| [(w[1], w[0], w[2], 1.0), (w[3], w[0], w[2], -1.0)]).collect();
    changes.sort_unstable_by_key(|change| std::cmp::Reverse(change.0));
    let (mut row, mut values) = (vec![0.0; width], Vec::with_capacity(width * height));
    for y in 0..height {
        while let Some((_, left, right, change)) = changes.pop_if(|change| change.0 <= y) {
            row.iter_mut().take(right).skip(left).for_each(|count| *count += change);
        }
        values.extend_from_slice(&row);
    }
    Plane { values, width, height }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_holds_its_left_and_top_edges_but_not_the_others() {
        let points = [[2.0, 1.0], [4.0, 1.0], [3.9, 2.9], [2.0, 3.0], [0.0, 0.0]];
        let counts = histograms(&[[2, 1, 4, 3], [0, 0, 9, 9]], &points, &[0, 1, 2, 1, 0], 3).unwrap();
        assert_eq!(counts, [1.0, 0.0, 1.0, 2.0, 2.0, 1.0]);
        assert_eq!(coverage(&[[1, 0, 9, 1], [0, 0, 2, 2]], 3, 3).values, [1., 2., 1., 1., 1., 0., 0., 0., 0.]);
    }
}
