//! Joins a run's lines with the caller's data, into one list of what to set.

use std::path::Path;

use cgis_data as data;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Fallible, Place};
use cgis_driver::sizes::{self, Setting, Solution};
use cgis_driver::target;
use cgis_hir::{InputSource, Origin, Runnable};
use cgis_ir::{Access, Constant, Program, Target};

/// The data in a file of named values, if there is one.
pub(crate) fn read(program: &Program, file: Option<&Path>) -> Fallible<Vec<Datum>> {
    file.map_or(Ok(Vec::new()), |path| data::read_all(path, program))
}

/// Reads the data file of a line, which is at that place, as [`data::read_parts`] does.
pub(crate) type Reader<'a> = &'a mut dyn FnMut(&Path, &Place, &Program, &Target) -> Fallible<Vec<Datum>>;

/// A setting, while its place among the others is being found.
struct Entry {
    setting: Setting,
    /// Whether it comes from a flag such as `--set`, which nothing replaces.
    is_option: bool,
}

/// The run's settings in order, with all files read. The `given` data, and that which is `fed` with frames, replaces
/// all inputs but the options.
pub(crate) fn gather(
    Runnable { program, run }: &Runnable,
    given: Vec<Datum>,
    fed: &[Target],
    read_file: Reader,
) -> Fallible<Vec<Setting>> {
    let is_given = |leaf: &Target| given.iter().map(|datum| &datum.target).chain(fed).any(|it| it.overlaps(leaf));
    let mut entries: Vec<Entry> = Vec::new();
    for input in &run.inputs {
        let target = input.target.clone();
        let origin = input.origin;
        let span = input.span;
        if origin != Origin::Option && target::members(program, &target).iter().all(is_given) {
            continue;
        }
        // Files come first, so all that they give is known here.
        let loads =
            |other: &Entry| matches!(&other.setting, Setting::Load { datum, .. } if datum.target.overlaps(&target));
        if origin == Origin::Generated && entries.iter().any(loads) {
            continue;
        }
        let setting = match &input.source {
            InputSource::Formula(formula) => Setting::Compute { target, formula: formula.clone(), origin, span },
            InputSource::Kernel(kernel) => Setting::Fill { target, kernel: *kernel, origin },
            InputSource::File(path) => {
                let from_caller = origin == Origin::Option;
                let parts = read_file(path, &Place::in_program(program, span), program, &target)?;
                entries.extend(
                    parts
                        .into_iter()
                        .map(|datum| Entry { setting: Setting::Load { datum, from_caller }, is_option: from_caller }),
                );
                continue;
            }
        };
        entries.push(Entry { setting, is_option: origin == Origin::Option });
    }
    for datum in given.into_iter().rev() {
        // Lines may read the data, so it comes as early as it can: after those that it replaces in part.
        let in_part =
            entries.iter().rposition(|other| !other.is_option && other.setting.target().overlaps(&datum.target));
        let setting = Setting::Load { datum, from_caller: true };
        entries.insert(in_part.map_or(0, |index| index + 1), Entry { setting, is_option: false });
    }
    let mut settings: Vec<_> = entries.into_iter().map(|entry| entry.setting).collect();
    sizes::unfold(program, &mut settings)?;
    Ok(settings)
}

/// The sizes and scalars that a run would start with, given the named values in `file`.
pub fn solve(runnable: &Runnable, file: Option<&Path>) -> Fallible<Solution> {
    let settings = gather(runnable, read(&runnable.program, file)?, &[], &mut data::read_parts)?;
    sizes::solve(&runnable.program, &settings, &runnable.run.requirements)
}

/// The scalars that a host would give, each field by itself.
pub(crate) fn scalars(program: &Program) -> Vec<Target> {
    let inputs = target::globals(program, |access| matches!(access, Access::Extern(flow) if flow.reads()));
    let scalars = inputs.iter().filter(|input| matches!(input, Target::Scalar(_)));
    scalars.flat_map(|input| target::members(program, input)).collect()
}

/// The name of each of those, and the value that it starts with.
pub(crate) fn values(program: &Program, solution: &Solution) -> Vec<(String, Constant)> {
    let value = |input: &Target| {
        let Target::Scalar(view) = input else { unreachable!("only scalars were chosen") };
        let range = program.scalars[view.global].ty.components_at(&view.fields);
        let components = &solution.scalars[view.global.index()][range];
        (program.scalar_name(view), Constant::new(program.scalar_type(view).clone(), components))
    };
    scalars(program).iter().map(value).collect()
}
