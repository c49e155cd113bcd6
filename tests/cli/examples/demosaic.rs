//! Demosaicing as 5 × 5 convolutions, with the weights of Malvar, He and Cutler in eighths.

use serde_json::json;

use super::expected::{assert_stream, rounded};

const SIZE: [i32; 2] = [8, 7];

/// A quarter of a symmetric filter, by the distance in rows and in columns.
type Weights = [[f64; 3]; 3];

const GREEN: Weights = [[4.0, 2.0, -1.0], [2.0, 0.0, 0.0], [-1.0, 0.0, 0.0]];
const FROM_ROW: Weights = [[5.0, 4.0, -1.0], [0.0, -1.0, 0.0], [0.5, 0.0, 0.0]];
const FROM_COLUMN: Weights = [[5.0, 0.0, 0.5], [4.0, -1.0, 0.0], [-1.0, 0.0, 0.0]];
const FROM_CORNERS: Weights = [[6.0, 0.0, -1.5], [0.0, 2.0, 0.0], [-1.5, 0.0, 0.0]];

/// The channel that a pixel measures.
fn filter(x: i32, y: i32) -> usize {
    (x % 2 + y % 2) as usize
}

fn measured(x: i32, y: i32) -> f64 {
    let (xy, along, start) = [(0.13, 0.31, 0.005), (0.29, 0.11, 0.205), (0.07, 0.47, 0.605)][filter(x, y)];
    (xy * f64::from(x * y) + along * f64::from(x) + start).fract()
}

fn estimate(x: i32, y: i32, channel: usize) -> f64 {
    let weights = match channel {
        _ if channel == filter(x, y) => return measured(x, y),
        1 => GREEN,
        _ if channel == filter(x + 1, y) => FROM_ROW,
        _ if channel == filter(x, y + 1) => FROM_COLUMN,
        _ => FROM_CORNERS,
    };
    let inside = |at: i32, by: i32, size: i32| if (0..size).contains(&(at + by)) { at + by } else { at - by };
    let mut sum = 0.0;
    for dy in -2_i32..=2 {
        for dx in -2_i32..=2 {
            let weight = weights[dy.unsigned_abs() as usize][dx.unsigned_abs() as usize];
            sum += weight * measured(inside(x, dx, SIZE[0]), inside(y, dy, SIZE[1]));
        }
    }
    (sum / 8.0).clamp(0.0, 1.0)
}

#[test]
fn the_small_run_expects_the_convolutions() {
    assert_stream("demosaic-photo.json", SIZE, |x, y| json!([0, 1, 2].map(|c| rounded(estimate(x, y, c)))));
}
