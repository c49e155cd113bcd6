//! Waves as heights and speeds, and refraction by its angles.

use serde_json::json;

use super::expected::{assert_stream, rounded};
use super::vector::{Vector, distance, mix, unit};

const WIDTH: i32 = 8;
const HEIGHT: i32 = 6;

type Field = [[f64; WIDTH as usize]; HEIGHT as usize];

fn at(field: &Field, x: i32, y: i32) -> f64 {
    field[y.clamp(0, HEIGHT - 1) as usize][x.clamp(0, WIDTH - 1) as usize]
}

fn field(element: impl Fn(i32, i32) -> f64) -> Field {
    std::array::from_fn(|y| std::array::from_fn(|x| element(x as i32, y as i32)))
}

/// The nine-point Laplacian.
fn curvature(heights: &Field, x: i32, y: i32) -> f64 {
    let rise = |&(dx, dy): &(i32, i32)| at(heights, x + dx, y + dy) - at(heights, x, y);
    let sides: f64 = [(1, 0), (0, 1), (-1, 0), (0, -1)].iter().map(rise).sum();
    let corners: f64 = [(1, 1), (-1, 1), (-1, -1), (1, -1)].iter().map(rise).sum();
    sides * 2.0 / 3.0 + corners / 6.0
}

fn surface() -> Field {
    let mut heights = field(|x, y| if (x, y) == (2, 3) { 2.0 } else { 0.0 });
    let mut speeds = Field::default();
    for _ in 0..6 {
        speeds = field(|x, y| 0.95 * at(&speeds, x, y) + 0.5 * curvature(&heights, x, y));
        heights = field(|x, y| at(&heights, x, y) + at(&speeds, x, y));
    }
    heights
}

/// The floor's colour, with straight lines between its pixels.
fn floor(x: f64, y: f64) -> Vector {
    let (x, y) = (x.clamp(0.0, f64::from(WIDTH - 1)), y.clamp(0.0, f64::from(HEIGHT - 1)));
    let square = y.floor().powi(2) + y.fract() * (2.0 * y.floor() + 1.0);
    mix(&[(x, [0.1, 0.0, 0.05]), (square, [0.0, 0.02, 0.01])])
}

fn colour(heights: &Field, x: i32, y: i32) -> Vector {
    let slope = |dx, dy| (at(heights, x + dx, y + dy) - at(heights, x - dx, y - dy)) / 2.0;
    let (east, south) = (slope(1, 0), slope(0, 1));
    let incidence = east.hypot(south).atan();
    let bend = incidence - (incidence.sin() / 1.33).asin();
    // The ray is bent uphill.
    let (shift, uphill) = ((12.0 + at(heights, x, y)) * bend.tan(), south.atan2(east));
    let seen = floor(f64::from(x) + shift * uphill.cos(), f64::from(y) + shift * uphill.sin());

    let normal = unit([-east, -south, 1.0]);
    let glint = 0.7 * (-60.0 * distance(normal, [-0.168, -0.224, 0.96]).powi(2)).exp();
    seen.map(|channel| channel * (1.0 - 0.9 * normal[0] - 1.2 * normal[1]) + glint)
}

#[test]
fn the_small_run_expects_these_heights_and_colours() {
    let heights = surface();
    assert_stream("wave-now.json", [WIDTH, HEIGHT], |x, y| json!(rounded(at(&heights, x, y))));
    assert_stream("wave-picture.json", [WIDTH, HEIGHT], |x, y| json!(colour(&heights, x, y).map(rounded)));
}
