//! From the sizes and shapes that a host gives to all of a program's sizes. Unlike a run's, none is ever generated.

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_driver::sizes::{Inference, Violation, infer};
use cgis_driver::target;
use cgis_driver::wording::{counted, listed};
use cgis_hir::Code;
use cgis_ir::{Program, Relation, SizeId, SizeRule, Span};

use crate::data::{self, Purpose};
use crate::{Error, ErrorKind, Result};

/// The value that a host has given one size.
struct Given<'a> {
    size: SizeId,
    value: i32,
    /// The data whose shape has it, unless it was given by name.
    data: Option<&'a str>,
}

/// The value of each size. Each named one comes from `sizes`, or else from `old`, which may be empty.
pub(crate) fn from_names(program: &Program, sizes: &[(&str, usize)], old: &[u32]) -> Result<Vec<u32>> {
    let new = by_name(program, sizes)?;
    let mut given = Vec::new();
    let mut missing = Vec::new();
    for size in program.named_sizes() {
        let latest = new.iter().rfind(|it| it.size == size).map(|it| it.value);
        match latest.or(old.get(size.index()).map(|value| value.cast_signed())) {
            Some(value) => given.push(Given { size, value, data: None }),
            None => missing.push(&program.sizes[size].name),
        }
    }
    if !missing.is_empty() {
        return Err(Error::usage(format!("`{}` needs a value for each size; set {}", program.name, listed(&missing))));
    }
    solve(program, &given)
}

/// The value of each size, as far as it follows from the `shapes` of some data and from `sizes`.
pub fn from_shapes(program: &Program, shapes: &[(&str, &[usize])], sizes: &[(&str, usize)]) -> Result<Vec<u32>> {
    let mut given = by_name(program, sizes)?;
    for &(name, shape) in shapes {
        let declared = target::sizes(program, &data::find(program, name, Purpose::Refer)?);
        if declared.len() != shape.len() {
            let has = counted(declared.len(), "dimension");
            return Err(Error::usage(format!("`{name}` has {has}, so {shape:?} cannot be its shape")));
        }
        for (&size, &length) in declared.iter().zip(shape) {
            let value = in_range(length, || format!("a length in the shape of `{name}`"))?;
            given.push(Given { size, value, data: Some(name) });
        }
    }
    solve(program, &given)
}

fn by_name(program: &Program, sizes: &[(&str, usize)]) -> Result<Vec<Given<'static>>> {
    let mut given = Vec::new();
    for &(name, value) in sizes {
        let Some(size) = program.named_sizes().find(|&size| program.sizes[size].name == name) else {
            let names: Vec<_> = program.named_sizes().map(|size| &program.sizes[size].name).collect();
            let known = if names.is_empty() { "none".into() } else { listed(&names) };
            return Err(Error::usage(format!("`{}` has no size `{name}` to set; it has {known}", program.name)));
        };
        given.push(Given { size, value: in_range(value, || format!("the size `{name}`"))?, data: None });
    }
    Ok(given)
}

fn in_range(value: usize, what: impl Fn() -> String) -> Result<i32> {
    match i32::try_from(value) {
        Ok(value @ 1..) => Ok(value),
        Ok(_) | Err(_) => Err(Error::usage(format!("{} is {value}, but must be from 1 to {}", what(), i32::MAX))),
    }
}

fn solve(program: &Program, given: &[Given]) -> Result<Vec<u32>> {
    let known: Vec<_> = given.iter().map(|it| (it.size, it.value)).collect();
    let Inference { sizes, violation } = infer(program, &known);
    if let Some(violation) = violation {
        let (span, message) = explain(program, given, &sizes, violation);
        let place = span.map_or_else(|| Place::of_program(program), |span| Place::in_program(program, span));
        return Err(Error::at(ErrorKind::Usage, vec![Diagnostic::error(Code::SizeMismatch, place, message)]));
    }
    let open = program.named_sizes().filter(|size| sizes[size.index()].is_none());
    let open: Vec<_> = open.map(|size| &program.sizes[size].name).collect();
    if !open.is_empty() {
        let open = listed(&open);
        return Err(Error::usage(format!("no value for {open} follows from these shapes; give it by name")));
    }
    Ok(sizes.into_iter().map(|value| value.expect("all sizes follow from the named ones").cast_unsigned()).collect())
}

/// Where something does not hold, and the words for it.
fn explain(program: &Program, given: &[Given], sizes: &[Option<i32>], violation: Violation) -> (Option<Span>, String) {
    let value = |size: SizeId| sizes[size.index()].expect("only a known size can be wrong");
    let statement = |size: SizeId| match &program.sizes[size] {
        cgis_ir::Size { rule: SizeRule::Fixed(value), .. } => format!("one is fixed at {value}"),
        other => format!("`{}` is {}", other.name, value(size)),
    };
    match violation {
        Violation::Stuck => {
            let stuck = program
                .sizes
                .values()
                .iter()
                .zip(sizes)
                .find(|(size, value)| matches!(size.rule, SizeRule::Derived(_)) && value.is_none());
            match stuck {
                Some((size, _)) => {
                    (Some(size.span), format!("the size `{}` cannot be computed from the other sizes", size.name))
                }
                None => (None, "the sizes take too long to compute".into()),
            }
        }
        Violation::TooSmall(id) => {
            let size = &program.sizes[id];
            (Some(size.span), format!("the size `{}` is {}, but must be at least 1", size.name, value(id)))
        }
        Violation::Extent(index) => {
            let Given { size: id, value: wanted, data } = given[index];
            let size = &program.sizes[id];
            let source = |data: Option<&str>| {
                data.map_or("the value given by name".into(), |name| format!("the shape of `{name}`"))
            };
            let other = match (&size.rule, given.iter().find(|it| it.size == id && it.value == value(id))) {
                (SizeRule::Fixed(value), _) => format!("it is fixed at {value}"),
                (_, Some(other)) => format!("{} makes it {}", source(other.data), other.value),
                (_, None) => format!("the other sizes make it {}", value(id)),
            };
            (Some(size.span), format!("{} makes the size `{}` {wanted}, but {other}", source(data), size.name))
        }
        Violation::Constraint(index) => {
            let constraint = &program.constraints[index];
            let [first, second] = constraint.streams.map(|stream| &program.streams[stream].name);
            let need = match constraint.relation {
                Relation::Equals => format!("`{first}` and `{second}` need the same size"),
                Relation::Divides => format!("`{second}` needs a multiple of the size of `{first}`"),
            };
            let message = format!("{need}, but {} and {}", statement(constraint.left), statement(constraint.right));
            (Some(constraint.span), message)
        }
        Violation::Call(_) => unreachable!("inference expands no calls"),
        Violation::Circular(_) | Violation::NotFree(_) | Violation::Requirement(_) => {
            unreachable!("a host has no `//@` lines")
        }
    }
}
