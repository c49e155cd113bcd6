//! The particle fluid without a grid and without sorting: every pair of drops is tried, once.

use serde_json::json;

use super::expected::{assert_list, rounded};

const COUNT: usize = 40;
const SIZE: [f64; 2] = [7.0, 5.0];
const GRAVITY: f64 = 0.002;
const RELAXED: f64 = 2.2;
const STIFFNESS: f64 = 0.03;
const VISCOSITY: f64 = 0.01;

type Points = [[f64; 2]; COUNT];

/// The pairs that are less than a cell's width apart, with their distances.
fn neighbours(places: &Points) -> Vec<(usize, usize, f64)> {
    let pairs = (0..COUNT).flat_map(|i| (0..i).map(move |j| (i, j)));
    let measured = pairs.map(|(i, j)| (i, j, (places[i][0] - places[j][0]).hypot(places[i][1] - places[j][1])));
    measured.filter(|&(_, _, distance)| distance < 1.0).collect()
}

fn advance(places: &mut Points, velocities: &mut Points) {
    let pairs = neighbours(places);
    // Each drop counts itself.
    let mut crowding = [1.0; COUNT];
    for &(i, j, distance) in &pairs {
        crowding[i] += (1.0 - distance).powi(3);
        crowding[j] += (1.0 - distance).powi(3);
    }
    let mut pushed = velocities.map(|[x, y]| [x, y + GRAVITY]);
    for (i, j, distance) in pairs {
        let pressure = STIFFNESS * (crowding[i].midpoint(crowding[j]) - RELAXED).max(0.0);
        for axis in 0..2 {
            let apart = pressure * (places[i][axis] - places[j][axis]) / distance;
            let along = VISCOSITY * (velocities[j][axis] - velocities[i][axis]);
            pushed[i][axis] += (1.0 - distance) * (apart + along);
            pushed[j][axis] -= (1.0 - distance) * (apart + along);
        }
    }
    for (i, axis) in (0..COUNT).flat_map(|i| [(i, 0), (i, 1)]) {
        let next = (places[i][axis] + pushed[i][axis]).clamp(1.0, SIZE[axis] - 1.001);
        velocities[i][axis] = next - places[i][axis];
        places[i][axis] = next;
    }
}

#[test]
fn the_small_run_expects_these_places() {
    let start = |i: usize| [1.1 + 0.36 * (i % 10) as f64 + 0.03 * (i % 3) as f64, 2.7 + 0.33 * (i / 10) as f64];
    let mut places: Points = std::array::from_fn(start);
    let mut velocities: Points = std::array::from_fn(|i| if i % 10 < 5 { [0.06, -0.1] } else { [-0.04, 0.05] });
    for _ in 0..15 {
        advance(&mut places, &mut velocities);
    }
    assert!(places.iter().any(|place| place[1] > SIZE[1] - 1.002), "no drop reached the floor");
    assert_list("fluid-places.json", places.iter().map(|place| json!(place.map(rounded))).collect());
}
