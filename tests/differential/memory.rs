//! All the data of a program, before or after a run, and how two such are compared.

use std::hash::{DefaultHasher, Hash, Hasher};

use cgis_exec::MAX_PRINTED_LINES;
use cgis_ir::{Access, Base, Bits, Constant, Flow, Program, Type, scalar, shape};
use fastrand::Rng;

use crate::generate::{INEXACT, SIZE};

/// How far an inexact result may be off, relative to its size plus one.
const TOLERANCE: f64 = 1e-3;

/// The components of each global, element after element.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Memory {
    pub(crate) scalars: Vec<Vec<Bits>>,
    pub(crate) streams: Vec<Vec<Bits>>,
    /// Empty until a `show` is reached.
    pub(crate) picture: Vec<Bits>,
    /// The printed lines that were kept, and the number of all.
    pub(crate) lines: Vec<Line>,
    pub(crate) line_count: u64,
    /// The assertion that ended the run. All else is then unspecified.
    pub(crate) failure: Option<Line>,
}

/// What a position gave to a `print`, or to an `assert` that failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Line {
    pub(crate) position: Vec<u32>,
    pub(crate) values: Vec<Constant>,
}

/// When two floating numbers agree.
#[derive(Clone, Copy)]
enum Rule {
    /// They are equal, or near each other in an inexact global.
    Value,
    /// They have the same bits, or both are NaN.
    Bits,
}

impl Line {
    fn agrees(&self, got: &Self, rule: Rule) -> bool {
        let is_same =
            |(a, b): (&Constant, &Constant)| difference("", &a.ty, a.components(), b.components(), rule).is_none();
        self.position == got.position
            && self.values.len() == got.values.len()
            && self.values.iter().zip(&got.values).all(is_same)
    }
}

/// The sizes of a program that is not yet expanded, whose names end in their values.
pub(crate) fn sizes(program: &Program) -> Vec<u32> {
    program.sizes.values().iter().map(|size| size.name.trim_start_matches(SIZE).parse().unwrap()).collect()
}

/// Whether the host sets such a global.
pub(crate) fn is_input(access: Access) -> bool {
    matches!(access, Access::Extern(Flow::In | Flow::InOut))
}

impl Memory {
    /// Inputs made from `seed`, and zeros elsewhere.
    pub(crate) fn new(program: &Program, sizes: &[u32], seed: u64) -> Self {
        let start = |access, name: &str, ty: &Type, elements: usize| {
            if is_input(access) {
                input(seed, name, ty, elements)
            } else {
                vec![0; elements * ty.components() as usize]
            }
        };
        let scalars = program.scalars.values().iter().map(|it| start(it.access, &it.name, &it.ty, 1));
        let streams = program.streams.iter().map(|(id, it)| {
            let codec = program.element_codec(&id.into());
            codec.decode(&codec.encode(&start(
                it.access,
                &it.name,
                &it.element,
                shape::count(&it.shape, sizes) as usize,
            )))
        });
        Self { scalars: scalars.collect(), streams: streams.collect(), ..Self::default() }
    }

    /// Describes the first place where `got` differs from this, in the picture or a global whose access is `compared`.
    pub(crate) fn difference(&self, got: &Self, program: &Program, compared: fn(Access) -> bool) -> Option<String> {
        self.difference_by(Rule::Value, got, program, compared)
    }

    /// The same, where floating numbers must have the same bits.
    pub(crate) fn difference_in_bits(
        &self,
        got: &Self,
        program: &Program,
        compared: fn(Access) -> bool,
    ) -> Option<String> {
        self.difference_by(Rule::Bits, got, program, compared)
    }

    fn difference_by(&self, rule: Rule, got: &Self, program: &Program, compared: fn(Access) -> bool) -> Option<String> {
        match (&self.failure, &got.failure) {
            (None, None) => {}
            (Some(expected), Some(got)) if expected.agrees(got, rule) => return None,
            (expected, got) => return Some(format!("the failed assertion is {got:?}, not {expected:?}")),
        }
        let mut scalars = program.scalars.iter().filter(|(_, it)| compared(it.access));
        let mut streams = program.streams.iter().filter(|(_, it)| compared(it.access));
        scalars
            .find_map(|(id, it)| {
                difference(&it.name, &it.ty, &self.scalars[id.index()], &got.scalars[id.index()], rule)
            })
            .or_else(|| {
                streams.find_map(|(id, it)| {
                    difference(&it.name, &it.element, &self.streams[id.index()], &got.streams[id.index()], rule)
                })
            })
            .or_else(|| {
                let ty = program.element_type(&program.show.as_ref()?.stream);
                difference("the picture", ty, &self.picture, &got.picture, rule)
            })
            .or_else(|| self.difference_in_lines(got, rule))
    }

    /// A run that prints too much may keep any of its lines, in their order.
    fn difference_in_lines(&self, got: &Self, rule: Rule) -> Option<String> {
        if got.line_count != self.line_count || got.lines.len() != self.lines.len().min(MAX_PRINTED_LINES) {
            return Some(format!(
                "{} of {} lines are kept, but {} printed",
                got.lines.len(),
                got.line_count,
                self.line_count
            ));
        }
        let mut expected = self.lines.iter();
        let stray = got.lines.iter().find(|line| !expected.any(|it| it.agrees(line, rule)))?;
        Some(format!("{stray:?} is not printed, or not there"))
    }
}

/// Tame data for a global. It depends on the name, so it stays the same while a program shrinks.
fn input(seed: u64, name: &str, ty: &Type, elements: usize) -> Vec<Bits> {
    let mut hasher = DefaultHasher::new();
    (seed, name).hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    let component = |base: Base| {
        let all = base.truncate(Bits::MAX);
        match (base, rng.u8(..8)) {
            (Base::Bool, _) => rng.u64(..2),
            (Base::Float | Base::Double, _) => {
                scalar::convert(Base::Double, base, (f64::from(rng.i8(-32..=32)) / 4.0).to_bits())
            }
            (_, 0) => [0, all, all >> 1, all - (all >> 1)][rng.usize(..4)],
            (_, 1..=3) => rng.u64(..=all),
            _ => rng.i64(-9..40).cast_unsigned() & all,
        }
    };
    ty.bases().repeat(elements).into_iter().map(component).collect()
}

/// Describes the first element of a global in which the two differ.
fn difference(name: &str, ty: &Type, expected: &[Bits], got: &[Bits], rule: Rule) -> Option<String> {
    if expected.len() != got.len() {
        return Some(format!("`{name}` has {} components, not {}", got.len(), expected.len()));
    }
    let bases = ty.bases();
    let width = bases.len();
    let tolerance = if name.starts_with(INEXACT) { TOLERANCE } else { 0.0 };
    expected.iter().zip(got).enumerate().find_map(|(i, (&a, &b))| {
        let base = bases[i % width];
        let (x, y) = (base.real(a), base.real(b));
        let agrees = match rule {
            _ if !base.is_floating() => a == b,
            Rule::Value => (x - y).abs() <= tolerance * (1.0 + x.abs()),
            Rule::Bits => a == b || (x.is_nan() && y.is_nan()),
        };
        let (element, component) = (i / width, i % width);
        (!agrees).then(|| {
            format!("`{name}`, element {element}, component {component} is {}, not {}", base.spell(b), base.spell(a))
        })
    })
}

#[test]
fn only_inexact_streams_have_a_tolerance() {
    let differ = |name: &str, base: Base, [a, b]: [f32; 2]| {
        difference(name, &base.times(1).into(), &[a.to_bits().into()], &[b.to_bits().into()], Rule::Value).is_some()
    };
    assert!(differ("v1", Base::Float, [1.0, 1.0001]) && differ("v1", Base::Int, [0.0, -0.0]));
    assert!(differ(INEXACT, Base::Float, [1.0, 1.01]) && differ(INEXACT, Base::Float, [1.0, f32::NAN]));
    assert!(!differ(INEXACT, Base::Float, [1.0, 1.0001]) && !differ("v1", Base::Float, [0.0, -0.0]));
}
