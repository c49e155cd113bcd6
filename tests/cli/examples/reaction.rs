//! Gray and Scott's equations, with each cell handing its substances out instead of gathering them.

use serde_json::json;

use super::expected::{assert_stream, rounded};

const WIDTH: usize = 7;
const HEIGHT: usize = 5;

type Field = [[f64; WIDTH]; HEIGHT];

/// How each amount changes when every cell gives this share of its own to the eight around it.
fn diffusion(amounts: &Field, share: f64) -> Field {
    let mut change = Field::default();
    for (x, y) in cells() {
        for (dx, dy) in (0..9).map(|i| (i % 3, i / 3)).filter(|&offset| offset != (1, 1)) {
            let gift = amounts[y][x] * share / if dx == 1 || dy == 1 { 5.0 } else { 20.0 };
            change[y][x] -= gift;
            change[(y + dy + HEIGHT - 1) % HEIGHT][(x + dx + WIDTH - 1) % WIDTH] += gift;
        }
    }
    change
}

fn cells() -> impl Iterator<Item = (usize, usize)> {
    (0..HEIGHT).flat_map(|y| (0..WIDTH).map(move |x| (x, y)))
}

#[test]
fn the_small_run_expects_these_amounts() {
    let (mut food, mut eater) = ([[1.0; WIDTH]; HEIGHT], Field::default());
    food[0][..2].fill(0.4);
    eater[0][..2].fill(0.9);
    for _ in 0..12 {
        let (food_in, eater_in) = (diffusion(&food, 1.0), diffusion(&eater, 0.5));
        for (x, y) in cells() {
            let (feed, kill) = (0.03 + 0.005 * x as f64, 0.05 + 0.004 * y as f64);
            let eaten = food[y][x] * eater[y][x].powi(2);
            food[y][x] = food[y][x] * (1.0 - feed) + feed - eaten + food_in[y][x];
            eater[y][x] = eater[y][x] * (1.0 - feed - kill) + eaten + eater_in[y][x];
        }
    }
    assert_stream("reaction-dish.json", [WIDTH as i32, HEIGHT as i32], |x, y| {
        json!([food, eater].map(|amounts| rounded(amounts[y as usize][x as usize])))
    });
}
