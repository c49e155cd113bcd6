//! Joins a run's lines with the caller's data, into one list of what to set.

use std::path::Path;

use cgis_data as data;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Fallible, Place};
use cgis_driver::sizes::{self, Setting, Solution};
use cgis_driver::target;
use cgis_hir::{InputSource, Origin, Runnable};
use cgis_ir::{Program, Target};

/// The data in a file of named values, if there is one.
pub(crate) fn read(program: &Program, file: Option<&Path>) -> Fallible<Vec<Datum>> {
    file.map_or(Ok(Vec::new()), |path| data::read_all(path, program))
}

/// The run's settings in order, with all files read. The `given` data, and that which is `fed` with frames, replaces
/// all inputs but the options.
pub(crate) fn gather(
    Runnable { program, run }: &Runnable,
    given: Vec<Datum>,
    fed: &[Target],
) -> Fallible<Vec<Setting>> {
    let is_given = |leaf: &Target| given.iter().map(|datum| &datum.target).chain(fed).any(|it| it.overlaps(leaf));
    let mut kept = Vec::new();
    for input in &run.inputs {
        let (target, origin, span) = (input.target.clone(), input.origin, input.span);
        if origin != Origin::Option && target::members(program, &target).iter().all(is_given) {
            continue;
        }
        // Files come first, so all that they give is known here.
        let loads = |(other, _): &(Setting, bool)| matches!(other, Setting::Load { datum, .. } if datum.target.overlaps(&target));
        if origin == Origin::MadeUp && kept.iter().any(loads) {
            continue;
        }
        let setting = match &input.source {
            InputSource::Formula(formula) => Setting::Compute { target, formula: formula.clone(), origin, span },
            InputSource::Kernel(kernel) => Setting::Fill { target, kernel: *kernel, origin },
            InputSource::File(path) => {
                let from_caller = origin == Origin::Option;
                let parts = data::read_parts(path, &Place::in_program(program, span), program, &target)?;
                kept.extend(parts.into_iter().map(|datum| (Setting::Load { datum, from_caller }, from_caller)));
                continue;
            }
        };
        kept.push((setting, origin == Origin::Option));
    }
    for datum in given.into_iter().rev() {
        // Lines may read the data, so it comes as early as it can: after those that it replaces in part.
        let in_part = kept.iter().rposition(|(other, option)| !option && other.target().overlaps(&datum.target));
        kept.insert(in_part.map_or(0, |index| index + 1), (Setting::Load { datum, from_caller: true }, false));
    }
    let mut settings: Vec<_> = kept.into_iter().map(|(setting, _)| setting).collect();
    sizes::unfold(program, &mut settings)?;
    Ok(settings)
}

/// The sizes and scalars that a run would start with, given the named values in `file`.
pub fn solve(runnable: &Runnable, file: Option<&Path>) -> Fallible<Solution> {
    sizes::solve(&runnable.program, &gather(runnable, read(&runnable.program, file)?, &[])?, &runnable.run.requirements)
}
