//! Arithmetic on points, directions and colours.

pub(super) type Vector = [f64; 3];

/// The sum of vectors, each with a factor.
pub(super) fn mix(terms: &[(f64, Vector)]) -> Vector {
    [0, 1, 2].map(|i| terms.iter().map(|(factor, vector)| factor * vector[i]).sum())
}

pub(super) fn minus(a: Vector, b: Vector) -> Vector {
    mix(&[(1.0, a), (-1.0, b)])
}

pub(super) fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|i| a[i] * b[i]).sum()
}

pub(super) fn cross(a: Vector, b: Vector) -> Vector {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])
}

pub(super) fn distance(a: Vector, b: Vector) -> f64 {
    dot(minus(a, b), minus(a, b)).sqrt()
}

pub(super) fn unit(a: Vector) -> Vector {
    a.map(|component| component / dot(a, a).sqrt())
}
