//! The median of bytes, by the standard library's sort.

use serde_json::json;

use super::example;
use super::expected::{assert_stream, rounded};

const WIDTH: i32 = 7;
const HEIGHT: i32 = 6;

/// A channel of the small run's photo, whose border goes on beyond its edges.
fn photo(x: i32, y: i32, channel: usize) -> u8 {
    let (x, y) = (x.clamp(0, WIDTH - 1), y.clamp(0, HEIGHT - 1));
    (([37, 101, 59][channel] * x * x + [83, 29, 151][channel] * y + 17 * x * y) % 256) as u8
}

fn median(x: i32, y: i32) -> [u8; 3] {
    [0, 1, 2].map(|channel| {
        let mut window: Vec<u8> =
            (y - 2..=y + 2).flat_map(|y| (x - 2..=x + 2).map(move |x| photo(x, y, channel))).collect();
        window.sort_unstable();
        window[12]
    })
}

#[test]
fn the_small_run_expects_the_medians() {
    assert_stream("median-cleaned.json", [WIDTH, HEIGHT], |x, y| {
        json!(median(x, y).map(|byte| rounded(f64::from(byte) / 255.0)))
    });
}

#[test]
fn a_picture_file_is_filtered_byte_for_byte() {
    let folder = example("median.cgis");
    folder.run(&["--run", "small", "--save", "photo=mine.png", "--backend", "cpu"]).report();
    let flags = ["--load", "photo=mine.png", "--set", "damage=0", "--save", "cleaned=clean.png", "--backend", "cpu"];
    assert_eq!(folder.run(&flags).report()["generated"], json!([]));
    let medians: Vec<[u8; 3]> = (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| median(x, y))).collect();
    assert_eq!(folder.read_png("clean.png").pixels, medians);
}
