//! The pyramid blend as Burt and Adelson put it: build each photo's layers, mix them, and add them up. Every change of
//! size is a matrix, for the rows and then for the columns.

use serde_json::json;

use super::example;
use super::expected::{assert_stream, rounded};

const WIDTH: usize = 11;
const HEIGHT: usize = 9;
/// The small run's pyramid has the sizes 11 × 9, 6 × 5 and 3 × 3.
const HALVINGS: usize = 2;

/// One channel, row by row.
type Plane = Vec<Vec<f64>>;

fn plane(width: usize, height: usize, value: impl Fn(usize, usize) -> f64) -> Plane {
    (0..height).map(|y| (0..width).map(|x| value(x, y)).collect()).collect()
}

/// `weight(to, from, length)` is the share that position `to` takes of position `from`, in a line of that length.
fn resize(source: &Plane, width: usize, height: usize, weight: fn(usize, usize, usize) -> f64) -> Plane {
    let (columns, rows) = (source[0].len(), source.len());
    let across = plane(width, rows, |x, y| (0..columns).map(|i| weight(x, i, columns) * source[y][i]).sum());
    plane(width, height, |x, y| (0..rows).map(|i| weight(y, i, rows) * across[i][x]).sum())
}

/// Where four tosses of a coin lead, by half a step each, between two mirrors.
fn halving(to: usize, from: usize, length: usize) -> f64 {
    let end = |tosses: u32| (2 * to + tosses.count_ones() as usize).abs_diff(2);
    let reflected = |end: usize| end.min(2 * (length - 1) - end);
    (0..16).filter(|&tosses| reflected(end(tosses)) == from).count() as f64 / 16.0
}

/// A tent around each coarse position.
fn doubling(to: usize, from: usize, length: usize) -> f64 {
    let at = (to as f64 / 2.0).min((length - 1) as f64);
    (1.0 - (at - from as f64).abs()).max(0.0)
}

/// The plane and its ever smaller copies.
fn copies(finest: Plane) -> Vec<Plane> {
    let halve = |it: &Plane| Some(resize(it, it[0].len().div_ceil(2), it.len().div_ceil(2), halving));
    std::iter::successors(Some(finest), halve).take(HALVINGS + 1).collect()
}

/// `fine` plus a multiple of the enlarged `coarse`.
fn add_enlarged(fine: &Plane, factor: f64, coarse: &Plane) -> Plane {
    let (width, height) = (fine[0].len(), fine.len());
    let enlarged = resize(coarse, width, height, doubling);
    plane(width, height, |x, y| fine[y][x] + factor * enlarged[y][x])
}

/// What each copy has that the next one lacks, and the last copy.
fn layers(finest: Plane) -> Vec<Plane> {
    let mut layers = copies(finest);
    for level in 0..HALVINGS {
        layers[level] = add_enlarged(&layers[level], -1.0, &layers[level + 1]);
    }
    layers
}

fn blended(channel: usize) -> Plane {
    let first = |x, y| [((x * x + 3 * y) % 7) as f64 / 7.0, x as f64 / WIDTH as f64, 0.2][channel];
    let second = |x, y| [0.9, ((x + y) % 2) as f64, y as f64 / HEIGHT as f64][channel];
    let first = layers(plane(WIDTH, HEIGHT, first));
    let second = layers(plane(WIDTH, HEIGHT, second));
    let masks = copies(plane(WIDTH, HEIGHT, |x, y| f64::from(2 * x + y >= 13)));
    let mixed = masks.iter().enumerate().map(|(level, mask)| {
        let value = |x: usize, y: usize| (1.0 - mask[y][x]) * first[level][y][x] + mask[y][x] * second[level][y][x];
        plane(mask[0].len(), mask.len(), value)
    });
    mixed.rev().reduce(|sum, layer| add_enlarged(&layer, 1.0, &sum)).unwrap()
}

#[test]
fn the_small_run_expects_this_picture() {
    let channels = [0, 1, 2].map(blended);
    assert_stream("blend-blended.json", [WIDTH as i32, HEIGHT as i32], |x, y| {
        json!(channels.each_ref().map(|channel| rounded(channel[y as usize][x as usize])))
    });
}

#[test]
fn other_photos_are_blended_at_their_own_size() {
    let folder = example("blend.cgis");
    folder.run(&["--run", "small", "--save", "first=a.png", "--save", "second=b.png", "--backend", "cpu"]).report();
    let flags = ["--load", "first=a.png", "--load", "second=b.png", "--show", "p.png", "--backend", "cpu"];
    assert_eq!(folder.run(&flags).report()["generated"], json!([]));
    assert_eq!(folder.read_png("p.png").pixels.len(), WIDTH * HEIGHT);
}
