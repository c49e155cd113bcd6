//! Ray casting without a grid: each ray meets each triangle's plane, and then is compared with its three edges.

use std::f64::consts::TAU;

use serde_json::json;

use super::expected::{assert_stream, rounded};
use super::vector::{Vector, cross, distance, dot, minus, mix, unit};

const SIZE: [i32; 2] = [16, 10];
const SEGMENTS: i32 = 12;
const SIDES: i32 = 3;
const EYE: Vector = [2.3, 6.4, 5.9];
const SUN: Vector = [-0.48, 0.8, 0.36];
const UP: Vector = [0.0, 1.0, 0.0];

/// No ray passes an edge this closely, so a GPU's rounding cannot change what it hits.
const CLEARANCE: f64 = 0.001;

struct Triangle {
    corners: [Vector; 3],
    normal: Vector,
    colour: Vector,
}

/// Two triangles for each square of a mesh.
fn mesh(size: [i32; 2], point: fn(f64, f64) -> Vector, colour: fn(i32, i32) -> Vector) -> Vec<Triangle> {
    let squares = (0..size[0]).flat_map(|i| (0..size[1]).map(move |j| (i, j)));
    let halves = |(i, j)| {
        [(i + 1, j), (i, j + 1)].map(|third| {
            let corners = [(i, j), (i + 1, j + 1), third].map(|(i, j)| point(f64::from(i), f64::from(j)));
            let normal = unit(cross(minus(corners[1], corners[0]), minus(corners[2], corners[0])));
            Triangle { corners, normal, colour: colour(i, j) }
        })
    };
    squares.flat_map(halves).collect()
}

fn tube(segment: f64, side: f64) -> Vector {
    let knot = |t: f64| [t.sin() + 2.0 * (2.0 * t).sin(), -(3.0 * t).sin(), t.cos() - 2.0 * (2.0 * t).cos()];
    let (t, angle) = (TAU * segment / f64::from(SEGMENTS), TAU * side / f64::from(SIDES));
    let tangent = unit(minus(knot(t + 1e-5), knot(t - 1e-5)));
    let right = unit(cross(tangent, UP));
    mix(&[(1.0, knot(t)), (0.5 * angle.cos(), right), (0.5 * angle.sin(), cross(right, tangent))])
}

fn scene() -> Vec<Triangle> {
    let chequer = |i, j| if (i + j) % 2 == 0 { [0.9, 0.87, 0.8] } else { [0.42, 0.46, 0.55] };
    let rainbow =
        |i, _| [0.0, 2.1, 4.2].map(|phase| 0.58 + 0.42 * (TAU * f64::from(i) / f64::from(SEGMENTS) + phase).cos());
    let mut triangles = mesh([8, 8], |i, j| [i - 4.0, -1.7, j - 4.0], chequer);
    triangles.extend(mesh([SEGMENTS, SIDES], tube, rainbow));
    triangles
}

/// The first triangle on a ray, and the point on it.
fn trace(scene: &[Triangle], origin: Vector, direction: Vector) -> Option<(&Triangle, Vector)> {
    let hits = scene.iter().filter_map(|triangle| {
        let &Triangle { corners: [a, b, c], normal, .. } = triangle;
        let length = dot(minus(a, origin), normal) / dot(direction, normal);
        let point = mix(&[(1.0, origin), (length, direction)]);
        let left_of = |&(from, to): &(Vector, Vector)| dot(cross(minus(to, from), minus(point, from)), normal) >= 0.0;
        (length > 0.0 && [(a, b), (b, c), (c, a)].iter().all(left_of)).then_some((length, (triangle, point)))
    });
    hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, hit)| hit)
}

/// A pixel's colour, with the eye moved to the right and down by `shift`.
fn pixel(scene: &[Triangle], x: i32, y: i32, shift: [f64; 2]) -> Vector {
    let ahead = unit(minus([0.0, -2.0, 0.0], EYE));
    let right = unit(cross(ahead, UP));
    let down = cross(ahead, right);
    let [across, below] =
        [(x, SIZE[0]), (y, SIZE[1])].map(|(at, size)| f64::from(2 * at + 1 - size) / f64::from(2 * SIZE[1]));
    let eye = mix(&[(1.0, EYE), (shift[0], right), (shift[1], down)]);
    let direction = mix(&[(1.55, ahead), (across, right), (below, down)]);

    let Some((triangle, point)) = trace(scene, eye, direction) else {
        return mix(&[(1.0, [0.09, 0.11, 0.2]), (-below, [0.1, 0.12, 0.2])]);
    };
    let normal = mix(&[(-dot(triangle.normal, direction).signum(), triangle.normal)]);
    let shaded = trace(scene, mix(&[(1.0, point), (0.002, normal)]), SUN).is_some();
    let sunlight = if shaded { 0.0 } else { dot(normal, SUN).max(0.0) };
    mix(&[(0.36 + 0.14 * normal[1] + 0.62 * sunlight, triangle.colour)])
}

#[test]
fn the_small_run_expects_this_picture_and_grazes_no_edge() {
    let scene = scene();
    assert_stream("raycast-picture.json", SIZE, |x, y| {
        let colour = pixel(&scene, x, y, [0.0; 2]);
        for shift in [[CLEARANCE, 0.0], [-CLEARANCE, CLEARANCE], [-CLEARANCE, -CLEARANCE]] {
            assert!(distance(colour, pixel(&scene, x, y, shift)) < 1e-6, "pixel {x}, {y} grazes an edge");
        }
        json!(colour.map(rounded))
    });
}
