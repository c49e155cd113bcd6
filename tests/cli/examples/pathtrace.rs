//! Mirror balls without a tree: each ray meets each ball, by the quadratic formula.

use serde_json::json;

use super::example;
use super::expected::{assert_stream, rounded};
use super::vector::{Vector, cross, distance, dot, minus, mix, unit};

const SIZE: [i32; 2] = [12, 8];
const EYE: Vector = [0.4, 1.1, -6.0];
const BOUNCES: u32 = 4;

/// Moving the eye this far changes no pixel much, so a GPU's rounding does not either.
const CLEARANCE: f64 = 1e-5;

struct Ball {
    centre: Vector,
    radius: f64,
    colour: Vector,
}

fn ball(index: i32) -> Ball {
    let centre = [index * 5 % 7 - 3, index % 3 - 1, index % 4].map(|place| 0.7 * f64::from(place));
    let index = f64::from(index);
    Ball { centre, radius: 0.6 + 0.01 * index, colour: [0.9 - 0.03 * index, 0.3 + 0.03 * index, 0.8] }
}

/// How far a ray goes before it enters a ball.
fn entry(ball: &Ball, origin: Vector, direction: Vector) -> Option<f64> {
    let offset = minus(origin, ball.centre);
    let (b, c) = (2.0 * dot(offset, direction), dot(offset, offset) - ball.radius.powi(2));
    let length = (-b - (b * b - 4.0 * c).sqrt()) / 2.0;
    (length > 0.0).then_some(length)
}

fn sky(direction: Vector) -> Vector {
    let glare = (-6.0 * distance(direction, [-0.64, 0.6, -0.48]).powi(2)).exp();
    mix(&[(1.0, [0.2, 0.22, 0.3]), (direction[1], [0.1, 0.15, 0.25]), (glare, [1.2; 3])])
}

/// The light that comes back along a ray.
fn light(scene: &[Ball], origin: Vector, direction: Vector, bounces: u32) -> Vector {
    let hits = scene.iter().filter_map(|ball| Some((entry(ball, origin, direction)?, ball)));
    let Some((length, ball)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return sky(direction);
    };
    if bounces == 0 {
        return [0.0; 3];
    }
    let normal = unit(minus(mix(&[(1.0, origin), (length, direction)]), ball.centre));
    let mirrored = mix(&[(1.0, direction), (-2.0 * dot(direction, normal), normal)]);
    let beyond = light(scene, mix(&[(1.0, ball.centre), (ball.radius + 0.001, normal)]), mirrored, bounces - 1);
    [0, 1, 2].map(|i| ball.colour[i] * beyond[i])
}

/// A pixel's light, with the eye moved to the right and down by `shift`.
fn pixel(scene: &[Ball], x: i32, y: i32, shift: [f64; 2]) -> Vector {
    let ahead = unit(minus([0.0; 3], EYE));
    let right = unit([ahead[2], 0.0, -ahead[0]]);
    let down = cross(right, ahead);
    let [across, below] =
        [(x, SIZE[0]), (y, SIZE[1])].map(|(at, size)| f64::from(2 * at + 1 - size) / f64::from(2 * SIZE[1]));
    let eye = mix(&[(1.0, EYE), (shift[0], right), (shift[1], down)]);
    light(scene, eye, unit(mix(&[(1.5, ahead), (across, right), (below, down)])), BOUNCES)
}

#[test]
fn the_small_run_expects_this_light_and_is_steady() {
    let scene: Vec<Ball> = (0..21).map(ball).collect();
    assert_stream("pathtrace-film.json", SIZE, |x, y| {
        let colour = pixel(&scene, x, y, [0.0; 2]);
        for shift in [[CLEARANCE, 0.0], [-CLEARANCE, CLEARANCE], [-CLEARANCE, -CLEARANCE]] {
            assert!(distance(colour, pixel(&scene, x, y, shift)) < 0.001, "pixel {x}, {y} is unsteady");
        }
        json!(colour.map(rounded))
    });
}

#[test]
fn the_sun_adds_nothing_in_a_shadow() {
    let folder = example("pathtrace.cgis");
    // A black ball stands between the sun and the spot that the eye sees.
    let picture = |sun| {
        let scene = ["N=2", "balls.centre=x * [-2.56, 3.2, -2.52]", "balls.colour=1 - x", "samples=8", sun];
        let flags = scene.into_iter().flat_map(|setting| ["--set", setting]);
        folder.results(&flags.chain(["--run", "matte", "--backend", "cpu"]).collect::<Vec<_>>()).1["picture"].clone()
    };
    assert!(picture("sun=0")[0][0][0].as_f64().unwrap() > 0.3, "the sky still lights the spot");
    assert_eq!(picture("sun=5"), picture("sun=0"));
}
