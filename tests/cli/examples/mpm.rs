//! Material points without a singular value decomposition, and with each node collecting from all grains.
//!
//! In place of its strain F, a grain keeps the symmetric matrix F Fᵀ. Its eigenvectors are the axes of the stretch, and
//! of the stress too.

use serde_json::json;

use super::expected::{assert_list, rounded};

const SIZE: [i32; 2] = [12, 10];
const GRAVITY: f64 = 0.002;

type Vector = [f64; 2];
type Matrix = [Vector; 2];

#[derive(Default)]
struct Grain {
    at: Vector,
    velocity: Vector,
    gradient: Matrix,
    squared_stretch: Matrix,
    stress: Matrix,
    stiffness: f64,
    limit: f64,
    packed: f64,
}

fn matrix(entry: impl Fn(usize, usize) -> f64) -> Matrix {
    [0, 1].map(|row| [0, 1].map(|column| entry(row, column)))
}

/// The symmetric matrix with these eigenvalues, whose first eigenvector has this angle.
fn along_axes(angle: f64, values: Vector) -> Matrix {
    let axes = [[angle.cos(), angle.sin()], [-angle.sin(), angle.cos()]];
    matrix(|row, column| (0..2).map(|i| values[i] * axes[i][row] * axes[i][column]).sum())
}

/// The quadratic B-spline, as a sum of cut-off parabolas.
fn spline(distance: f64) -> f64 {
    let parabola = |reach: f64| (reach - distance.abs()).max(0.0).powi(2);
    (parabola(1.5) - 3.0 * parabola(0.5)) / 2.0
}

impl Grain {
    /// The way to a node, and the node's share of this grain.
    fn towards(&self, node: Vector) -> (Vector, f64) {
        let way = [0, 1].map(|i| node[i] - self.at[i]);
        (way, spline(way[0]) * spline(way[1]))
    }

    fn deform(&mut self) {
        let step = matrix(|row, column| f64::from(row == column) + self.gradient[row][column]);
        let half = matrix(|row, column| (0..2).map(|i| step[row][i] * self.squared_stretch[i][column]).sum());
        let [[a, b], [_, d]] = matrix(|row, column| (0..2).map(|i| half[row][i] * step[column][i]).sum());
        let angle = (2.0 * b).atan2(a - d) / 2.0;
        let stretch = [1.0, -1.0].map(|sign| ((a + d + sign * (2.0 * b).hypot(a - d)) / 2.0).sqrt());

        let kept = stretch.map(|s| s.clamp(1.0 - self.limit, 1.0 + self.limit / 3.0));
        let area = kept[0] * kept[1];
        self.packed += area - stretch[0] * stretch[1];
        let hardness = self.stiffness * (10.0 * self.packed).min(1.0).exp();
        self.squared_stretch = along_axes(angle, kept.map(|s| s * s));
        self.stress = along_axes(angle, kept.map(|s| hardness * (2.0 * s * (s - 1.0) + area * (area - 1.0))));
    }

    /// Takes the velocity and its gradient from the nodes, each a place and a velocity.
    fn follow(&mut self, nodes: &[(Vector, Vector)]) {
        (self.velocity, self.gradient) = Default::default();
        for &(node, speed) in nodes {
            let (way, share) = self.towards(node);
            self.velocity = [0, 1].map(|i| self.velocity[i] + share * speed[i]);
            self.gradient = matrix(|row, column| self.gradient[row][column] + 4.0 * share * speed[row] * way[column]);
        }
        self.at = [0, 1].map(|i| self.at[i] + self.velocity[i]);
    }
}

/// A node's velocity after this round's forces, if any grain reaches it.
fn node_velocity(grains: &[Grain], node: Vector) -> Option<Vector> {
    let mut mass = 0.0;
    let mut momentum = [0.0; 2];
    for grain in grains {
        let (way, share) = grain.towards(node);
        let times_way = |row: Vector| row[0] * way[0] + row[1] * way[1];
        mass += share;
        for (i, sum) in momentum.iter_mut().enumerate() {
            *sum += share * (grain.velocity[i] + times_way(grain.gradient[i]) - 4.0 * times_way(grain.stress[i]));
        }
    }
    (mass > 0.0).then(|| [momentum[0] / mass, momentum[1] / mass + GRAVITY])
}

fn start(index: i32) -> Grain {
    let at = [3.2 + 0.6 * f64::from(index / 3), 4.4 + 0.7 * f64::from(index % 3)];
    let (velocity, stiffness, limit) = if index < 12 { ([0.15, 0.1], 0.01, 0.03) } else { ([-0.1, 0.05], 0.03, 9.0) };
    Grain { at, velocity, stiffness, limit, squared_stretch: [[1.0, 0.0], [0.0, 1.0]], ..Grain::default() }
}

#[test]
fn the_small_run_expects_these_places() {
    let mut grains: Vec<Grain> = (0..24).map(start).collect();
    for _ in 0..25 {
        grains.iter_mut().for_each(Grain::deform);
        // The nodes of the walls stand still, so they add nothing.
        let free = (3..SIZE[0] - 3).flat_map(|x| (3..SIZE[1] - 3).map(move |y| [x, y].map(f64::from)));
        let nodes: Vec<_> = free.filter_map(|node| Some((node, node_velocity(&grains, node)?))).collect();
        for grain in &mut grains {
            grain.follow(&nodes);
        }
    }
    assert!(grains.iter().any(|grain| grain.packed > 0.05), "no snow gave way");
    assert_list("mpm-places.json", grains.iter().map(|grain| json!(grain.at.map(rounded))).collect());
}
