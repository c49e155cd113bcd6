//! From the sizes that a host gives to all of a program's. Unlike a run's, none is ever made up.

use cgis_hir::Code;
use cgis_ir::{Binding, Evaluator, Program, Relation, SizeId, SizeRule};

use super::{Error, ErrorKind, Result};
use crate::diagnostic::{Diagnostic, Place};
use crate::sizes::FUEL;
use crate::wording::listed;

/// The largest size.
const MAX_SIZE: usize = i32::MAX as usize;

/// The value of each size. Named ones come from `given`, or else from `old`, which may be empty.
pub(super) fn solve(program: &Program, given: &[(String, usize)], old: &[u32]) -> Result<Vec<u32>> {
    let named: Vec<_> = program.sizes.iter().filter(|(_, size)| size.rule == SizeRule::Named).collect();
    let mut values = vec![0; program.sizes.len()];
    for (id, size) in program.sizes.iter() {
        values[id.index()] = match size.rule {
            SizeRule::Fixed(value) => value,
            SizeRule::Named => old.get(id.index()).copied().unwrap_or(0),
            SizeRule::Derived(_) => 0,
        };
    }
    for (name, value) in given {
        let Some((id, _)) = named.iter().find(|(_, size)| size.name == *name) else {
            let names: Vec<_> = named.iter().map(|(_, size)| &size.name).collect();
            let known = if names.is_empty() { "none".into() } else { listed(&names) };
            return Err(Error::usage(format!("`{}` has no size `{name}` to set; it has {known}", program.name)));
        };
        if !(1..=MAX_SIZE).contains(value) {
            return Err(Error::usage(format!("the size `{name}` is {value}, but must be from 1 to {MAX_SIZE}")));
        }
        values[id.index()] = *value as u32;
    }
    let missing: Vec<_> = named.iter().filter(|(id, _)| values[id.index()] == 0).map(|(_, size)| &size.name).collect();
    if !missing.is_empty() {
        return Err(Error::usage(format!("`{}` needs a value for each size; set {}", program.name, listed(&missing))));
    }
    derive(program, &mut values)?;
    check(program, &values).map(|()| values)
}

/// Computes the sizes that follow from the named ones.
fn derive(program: &Program, values: &mut [u32]) -> Result<()> {
    let mut evaluator = Evaluator::new(&program.functions, FUEL);
    for (id, size) in program.sizes.iter() {
        let SizeRule::Derived(formula) = &size.rule else { continue };
        let args = formula.bindings.iter().map(|binding| match binding {
            Binding::Size(size) => Some(vec![values[size.index()]]),
            _ => None,
        });
        let value = args.collect::<Option<Vec<_>>>().and_then(|args| evaluator.value(formula.function, &args).ok());
        let problem = match value.map(|words| words[0].cast_signed()) {
            Some(value @ 1..) => {
                values[id.index()] = value.cast_unsigned();
                continue;
            }
            Some(value) => format!("is {value}, but must be at least 1"),
            None => "cannot be computed from the other sizes".into(),
        };
        return Err(mismatch(program, size.span, format!("the size `{}` {problem}", size.name)));
    }
    Ok(())
}

/// Fails at the first step whose streams do not fit together.
fn check(program: &Program, values: &[u32]) -> Result<()> {
    let statement = |size: SizeId| match &program.sizes[size] {
        cgis_ir::Size { rule: SizeRule::Fixed(value), .. } => format!("one is fixed at {value}"),
        other => format!("`{}` is {}", other.name, values[size.index()]),
    };
    for constraint in &program.constraints {
        let (left, right) = (values[constraint.left.index()], values[constraint.right.index()]);
        let [first, second] = constraint.streams.map(|stream| &program.streams[stream].name);
        let need = match constraint.relation {
            Relation::Equals if left != right => format!("`{first}` and `{second}` need the same size"),
            Relation::Divides if right % left != 0 => format!("`{second}` needs a multiple of the size of `{first}`"),
            _ => continue,
        };
        let message = format!("{need}, but {} and {}", statement(constraint.left), statement(constraint.right));
        return Err(mismatch(program, constraint.span, message));
    }
    Ok(())
}

fn mismatch(program: &Program, span: cgis_ir::Span, message: String) -> Error {
    Error::at(ErrorKind::Usage, vec![Diagnostic::error(Code::SizeMismatch, Place::in_program(program, span), message)])
}
