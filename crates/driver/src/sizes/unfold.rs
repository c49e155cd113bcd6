//! Gives a shape to loaded streams whose file tells only the product of some of their sizes.

use cgis_hir::Code;
use cgis_ir::{Evaluator, FUEL, Program};

use super::Problem;
use super::Setting;
use super::attempt::{State, attempt};
use crate::array::Datum;
use crate::diagnostic::{Diagnostic, Fallible, Place};
use crate::target;
use crate::wording::{counted, listed};

/// Completes their shapes from the sizes that are given elsewhere. None is generated for this.
pub fn unfold(program: &Program, settings: &mut [Setting]) -> Fallible<()> {
    let is_folded = |datum: &Datum| datum.array.shape.len() < target::sizes(program, &datum.target).len();
    loop {
        let folded = settings.iter().enumerate().filter_map(|(index, setting)| match setting {
            Setting::Load { datum, .. } if is_folded(datum) => Some((index, datum)),
            Setting::Load { .. } | Setting::Compute { .. } | Setting::Fill { .. } => None,
        });
        let folded: Vec<_> = folded.collect();
        let Some(&(first, datum)) = folded.first() else { return Ok(()) };
        let problem = Problem::new(program, settings, &[]);
        let state = attempt(&problem, &[], &mut Evaluator::new(&program.functions, FUEL));
        // One file may settle a size that another needs.
        let ready = folded.iter().find_map(|&(index, datum)| Some((index, shape(&problem, &state, datum).ok()?)));
        let (index, shape) = ready.map_or_else(|| shape(&problem, &state, datum).map(|shape| (first, shape)), Ok)?;
        if let Setting::Load { datum, .. } = &mut settings[index] {
            datum.array.shape = shape;
        }
    }
}

/// The whole shape, if all sizes in the product are known but for one, which may occur several times.
fn shape(problem: &Problem, state: &State, datum: &Datum) -> Fallible<Vec<u32>> {
    let program = problem.program;
    let (told, count) = datum.array.shape.split_at(datum.array.shape.len() - 1);
    let sizes = &target::sizes(program, &datum.target)[told.len()..];
    let count = count[0];
    let value = |size| state.size(size).map(|known| known.value.max(0).cast_unsigned());
    let open: Vec<_> = sizes.iter().filter(|&&size| value(size).is_none()).collect();
    let one_open = open.iter().all(|size| problem.classes[size.index()] == problem.classes[open[0].index()]);
    let known: f64 = sizes.iter().filter_map(|&size| value(size)).map(f64::from).product();
    let rest = (f64::from(count) / known).powf(1.0 / open.len().max(1) as f64).round() as u32;
    let shape: Vec<_> = told.iter().copied().chain(sizes.iter().map(|&size| value(size).unwrap_or(rest))).collect();
    if one_open && datum.array.fits(&shape) {
        return Ok(shape);
    }
    let name = |size: cgis_ir::SizeId| program.sizes[size].name.to_string();
    let has = counted(count as usize, if told.is_empty() { "element" } else { "row" });
    let has = format!("the file for `{}` has {has}", target::name(program, &datum.target));
    let declaration = Place::declaration(program, &datum.target);
    let fault = |message| {
        Diagnostic::error(Code::SizeMismatch, datum.place.clone(), message).also(declaration, "declared here")
    };
    Err(Box::new(if one_open {
        let values: Vec<_> =
            sizes.iter().map(|&size| value(size).map_or_else(|| name(size), |value| value.to_string())).collect();
        fault(format!("{has}, which cannot be {}", values.join(" × ")))
    } else {
        let names: Vec<_> = open.iter().map(|&&size| name(size)).collect();
        let help = format!("give all but one of them, as in `--set {0}=…` or `//@ {0} = …`", names[0]);
        fault(format!("{has}, but does not say what {} are", listed(&names))).help(help)
    }))
}
