//! The lattice-Boltzmann method with each cell handing its air out, and its balance from the Hermite series.

use std::collections::BTreeMap;

use serde_json::json;

use super::expected::{assert_stream, rounded};

const WIDTH: i32 = 9;
const HEIGHT: i32 = 6;
const WIND: [f64; 2] = [0.1, 0.0];
const VISCOSITY: f64 = 0.05;

type Pair = [i32; 2];

/// The amount of air in each open cell that goes each way.
type Air = BTreeMap<(Pair, Pair), f64>;

fn ways() -> impl Iterator<Item = Pair> {
    (-1..=1).flat_map(|x| (-1..=1).map(move |y| [x, y]))
}

fn is_solid(cell: Pair) -> bool {
    [[3, 0], [3, 1], [4, 1]].contains(&cell)
}

/// The amount that goes this way in balanced air of density 1.
fn balance(way: Pair, speed: [f64; 2]) -> f64 {
    let weight: f64 = way.iter().map(|&step| if step == 0 { 2.0 / 3.0 } else { 1.0 / 6.0 }).product();
    let [x, y] = way.map(f64::from);
    let [u, v] = speed;
    let second = (x * x - 1.0 / 3.0) * u * u + 2.0 * x * y * u * v + (y * y - 1.0 / 3.0) * v * v;
    weight * (1.0 + 3.0 * (x * u + y * v) + 4.5 * second)
}

/// A cell's density and velocity.
fn moments(air: &Air, cell: Pair) -> (f64, [f64; 2]) {
    let density: f64 = ways().map(|way| air[&(cell, way)]).sum();
    let momentum = |axis: usize| ways().map(|way| air[&(cell, way)] * f64::from(way[axis])).sum::<f64>();
    (density, [momentum(0) / density, momentum(1) / density])
}

fn stream(air: &Air) -> Air {
    let moved = air.iter().map(|(&(cell, way), &amount)| {
        let to = [(cell[0] + way[0]).rem_euclid(WIDTH), (cell[1] + way[1]).rem_euclid(HEIGHT)];
        if is_solid(to) { ((cell, way.map(|step| -step)), amount) } else { ((to, way), amount) }
    });
    moved.collect()
}

fn collide(air: &Air) -> Air {
    let relaxation_time = 0.5 + 3.0 * VISCOSITY;
    let relaxed = air.iter().map(|(&(cell, way), &amount)| {
        let (density, speed) = moments(air, cell);
        let excess = amount - density * balance(way, speed);
        ((cell, way), if cell[0] == 0 { balance(way, WIND) } else { amount - excess / relaxation_time })
    });
    relaxed.collect()
}

#[test]
fn the_small_run_expects_these_velocities() {
    let cells = (0..WIDTH).flat_map(|x| (0..HEIGHT).map(move |y| [x, y])).filter(|&cell| !is_solid(cell));
    let start = |cell: Pair| ways().map(move |way| ((cell, way), balance(way, [0.1, 0.01 * f64::from(cell[0])])));
    let mut air: Air = cells.flat_map(start).collect();
    for _ in 0..15 {
        air = collide(&stream(&air));
    }
    assert_stream("vortex-velocity.json", [WIDTH, HEIGHT], |x, y| {
        json!(if is_solid([x, y]) { [0.0; 2] } else { moments(&air, [x, y]).1.map(rounded) })
    });
}
