//! The Fourier transform as the sum that defines it.

use std::f64::consts::TAU;

use serde_json::json;

use crate::examples::expected::{assert_stream, rounded};

const WIDTH: i32 = 16;
const HEIGHT: i32 = 4;

/// The real and the imaginary part of the small run's input.
fn signal(x: i32, y: i32) -> [f64; 2] {
    [(x * x + 3 * y) % 7, (5 * x + x * y) % 3].map(f64::from)
}

/// How much of the wave with these numbers of periods the signal holds.
fn coefficient(across: i32, down: i32) -> [f64; 2] {
    let positions = (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| (x, y)));
    positions.fold([0.0; 2], |sum, (x, y)| {
        let turns = f64::from(across * x) / f64::from(WIDTH) + f64::from(down * y) / f64::from(HEIGHT);
        let [re, im] = signal(x, y);
        let (length, angle) = (re.hypot(im), im.atan2(re) - TAU * turns);
        [sum[0] + length * angle.cos(), sum[1] + length * angle.sin()]
    })
}

#[test]
fn the_small_run_expects_this_spectrum() {
    assert_stream("fft-spectrum.json", [WIDTH, HEIGHT], |x, y| json!(coefficient(x, y).map(rounded)));
}
