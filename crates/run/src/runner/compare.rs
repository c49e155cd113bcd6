//! Finds where a result differs from what was expected, and puts that into words.

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_hir::Code;
use cgis_ir::shape::position;
use cgis_ir::{Base, Bits, Codec, Constant, Type};

use super::expect::joined;

/// The names of a vector's components, and of a stream's axes.
const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// A difference of up to this share of a value may be rounding.
const ROUNDING: f64 = 1e-3;

/// How two values differ.
#[derive(Debug)]
pub(super) struct Difference {
    /// The number of the first element that differs.
    element: usize,
    /// The parts and the component that differ first in it, as in `.at.y`.
    path: String,
    found: Constant,
    expected: Constant,
    tolerance: Option<f64>,
    /// How many elements differ, and how many there are.
    counts: [usize; 2],
    /// The largest distance between two components; infinite if no tolerance would cover it.
    largest: f64,
}

/// Compares stored elements of type `ty`. Two components agree if they are at most `tolerance` apart.
pub(super) fn compare(
    ty: &Type,
    codec: &Codec,
    found: &[u8],
    expected: &[u8],
    tolerance: Option<f64>,
) -> Option<Difference> {
    let leaves = ty.leaves();
    let components: Vec<_> = leaves.iter().flat_map(|leaf| (0..leaf.ty.width).map(move |at| (leaf, at))).collect();
    let mut first = None;
    let mut count = 0;
    let mut largest = 0.0f64;
    let pairs = found.chunks(codec.bytes()).zip(expected.chunks(codec.bytes()));
    for (element, (found, expected)) in pairs.enumerate().filter(|(_, (found, expected))| found != expected) {
        let mut differs = false;
        for (&(leaf, at), &(start, encoding)) in components.iter().zip(codec.components()) {
            let [found, expected] = [found, expected].map(|stored| encoding.read(&stored[start..]));
            let distance = distance(leaf.ty.base, found, expected);
            if distance > tolerance.unwrap_or(0.0).min(f64::MAX) {
                first.get_or_insert((element, leaf, at, [found, expected]));
                differs = true;
                largest = largest.max(distance);
            }
        }
        count += usize::from(differs);
    }
    let (element, leaf, at, both) = first?;
    let component = if leaf.ty.width > 1 { format!(".{}", AXES[usize::from(at)]) } else { String::new() };
    let counts = [count, found.len() / codec.bytes()];
    let [found, expected] = both.map(|bits| Constant::single(leaf.ty.base, bits));
    let path = ty.path_name("", &leaf.path) + &component;
    Some(Difference { element, path, found, expected, tolerance, counts, largest })
}

/// How far apart two components are. A NaN, an infinity or a `bool` is infinitely far from all but its like.
fn distance(base: Base, a: Bits, b: Bits) -> f64 {
    match base {
        Base::Int | Base::Uint | Base::Long | Base::Ulong => base.integer(a).abs_diff(base.integer(b)) as f64,
        Base::Bool if (a != 0) == (b != 0) => 0.0,
        Base::Bool => f64::INFINITY,
        Base::Float | Base::Double => match [a, b].map(|bits| base.real(bits)) {
            [a, b] if a == b || a.is_nan() && b.is_nan() => 0.0,
            [a, b] if a.is_nan() || b.is_nan() => f64::INFINITY,
            [a, b] => (a - b).abs(),
        },
    }
}

impl Difference {
    /// The diagnostic for the line at `place`, which looks at `name`. A scalar has no `shape`.
    pub(super) fn explain(&self, name: &str, shape: &[u32], place: Place) -> Diagnostic {
        let Self { path, found, expected, tolerance, counts: [count, total], largest, .. } = self;
        let position = match &position(self.element as u64, shape)[..] {
            [] => String::new(),
            [x] => format!(" at x = {x}"),
            all => format!(" at ({}) = ({})", AXES[..all.len()].join(", "), joined(all, ", ")),
        };
        let within = tolerance.map(|tolerance| format!(" within {}", brief(tolerance))).unwrap_or_default();
        let message = format!("`{name}{path}`{position} is {found}, but {expected}{within} was expected");
        let verb = if *count == 1 { "differs" } else { "differ" };
        let label = match (shape, largest.is_finite()) {
            ([], true) => format!("off by {}", brief(*largest)),
            ([], false) => String::new(),
            (_, true) => format!("{count} of {total} elements {verb}, by up to {}", brief(*largest)),
            (_, false) => format!("{count} of {total} elements {verb}"),
        };
        let fault = Diagnostic::error(Code::Expect, place, message).labelled(label);
        let base = expected.ty.base().expect("a difference is one of single components");
        let size = base.real(expected.components()[0]).abs().max(1.0);
        if tolerance.is_some() || !base.is_floating() || !largest.is_finite() || *largest > ROUNDING * size {
            return fault;
        }
        let enough = largest.log10().floor() + 1.0;
        fault.help(format!("floats must be equal, unless the line allows for rounding, as with `within 1e{enough}`"))
    }
}

/// A distance with no more digits than a `float` has.
fn brief(distance: f64) -> String {
    if distance.fract() == 0.0 && distance <= u32::MAX.into() {
        return distance.to_string();
    }
    let single = distance as f32;
    if single.is_normal() { format!("{single:?}") } else { format!("{distance:.2e}") }
}

#[cfg(test)]
mod tests {
    use cgis_ir::Vector;

    use super::*;

    fn agree(found: f32, expected: f32, tolerance: Option<f64>) -> bool {
        let ty = Vector::FLOAT.into();
        compare(&ty, &Codec::new(&ty, None), &found.to_le_bytes(), &expected.to_le_bytes(), tolerance).is_none()
    }

    #[test]
    fn a_tolerance_is_a_distance() {
        assert!(agree(100.5, 100.0, Some(0.5)) && agree(0.0, -0.0, None));
        assert!(!agree(100.6, 100.0, Some(0.5)) && !agree(1e-30, 0.0, None));
    }

    #[test]
    fn what_is_not_finite_agrees_only_with_its_like() {
        let any = Some(f64::INFINITY);
        let inf = f32::INFINITY;
        assert!(agree(f32::NAN, -f32::NAN, None) && agree(inf, inf, None));
        assert!(!agree(f32::NAN, 1.0, any) && !agree(1.0, f32::NAN, any));
        assert!(!agree(inf, -inf, any) && !agree(f32::MAX, inf, any));
    }

    #[test]
    fn integers_do_not_wrap_around() {
        assert_eq!(distance(Base::Int, 0x7fff_ffff, 0x8000_0000), f64::from(u32::MAX));
        assert_eq!(distance(Base::Int, 0xffff_ffff, 1), 2.0);
        assert_eq!(distance(Base::Uint, 0xffff_ffff, 0), f64::from(u32::MAX));
        assert_eq!(distance(Base::Long, u64::MAX, 1), 2.0);
        assert_eq!(distance(Base::Ulong, u64::MAX, u64::MAX - 1), 1.0);
    }
}
