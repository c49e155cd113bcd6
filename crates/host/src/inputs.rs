//! Joins a run's lines with the caller's data, into one list of what to set.

use std::path::Path;

use cgis_ir::{Formula, InputSource, KernelId, Origin, Program, Span, Target};

use crate::data::{self, Datum};
use crate::diagnostic::{Diagnostic, Fallible, Place};
use crate::{sizes, target};

/// One thing to do before the first step. Of two that overlap, the later wins.
#[derive(Debug)]
pub(crate) enum Setting {
    /// Gives a size or a scalar the value of a formula.
    Compute { target: Target, formula: Formula, origin: Origin, span: Span },
    /// Fills a stream by launching a kernel.
    Fill { target: Target, kernel: KernelId, origin: Origin },
    /// Copies a value from a file: the caller's, or one that a line names.
    Load { datum: Datum, from_caller: bool },
}

impl Setting {
    /// What it sets.
    pub(crate) fn target(&self) -> &Target {
        match self {
            Self::Compute { target, .. } | Self::Fill { target, .. } => target,
            Self::Load { datum, .. } => &datum.target,
        }
    }

    /// The warning about its file, if there is one.
    pub(crate) fn doubt(&self) -> Option<&Diagnostic> {
        if let Self::Load { datum, .. } = self { datum.doubt.as_deref() } else { None }
    }

    /// Whether nobody gave its value.
    pub(crate) fn is_made_up(&self) -> bool {
        matches!(self, Self::Compute { origin: Origin::MadeUp, .. } | Self::Fill { origin: Origin::MadeUp, .. })
    }
}

/// The run's settings in order, with all files read. The data in `file` replaces all inputs but the options.
pub(crate) fn gather(program: &Program, file: Option<&Path>) -> Fallible<Vec<Setting>> {
    let given = file.map_or(Ok(Vec::new()), |path| data::read_all(path, program))?;
    let is_given = |leaf: &Target| given.iter().any(|datum| target::overlap(&datum.target, leaf));
    let mut kept = Vec::new();
    for input in &program.run.inputs {
        let (target, origin, span) = (input.target.clone(), input.origin, input.span);
        if origin != Origin::Option && target::leaves(program, &target).iter().all(is_given) {
            continue;
        }
        // Files come first, so all that they give is known here.
        let loads = |(other, _): &(Setting, bool)| matches!(other, Setting::Load { datum, .. } if target::overlap(&datum.target, &target));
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
        let in_part =
            kept.iter().rposition(|(other, option)| !option && target::overlap(other.target(), &datum.target));
        kept.insert(in_part.map_or(0, |index| index + 1), (Setting::Load { datum, from_caller: true }, false));
    }
    let mut settings: Vec<_> = kept.into_iter().map(|(setting, _)| setting).collect();
    sizes::unfold(program, &mut settings)?;
    Ok(settings)
}
