//! The warning for a `//@` line that reads data which is still zero before the first step.

use cgis_ir::{Access, Flow, Target};

use super::{Directive, Line};
use crate::checker::{Capture, Closure, Source};
use crate::decl::interface;
use crate::{Code, Db, File, Severity};

/// Warns of each line that reads `intern` or `extern out` data which no line of its run sets.
pub(super) fn warn(db: &dyn Db, root: File, lines: &mut [Line]) {
    let interface = interface(db, root);
    let set = |line: &Line| match &line.directive {
        Some(Directive::Set(target, _)) => Some((target.clone(), line.run)),
        _ => None,
    };
    let set: Vec<(Target, Option<usize>)> = lines.iter().filter_map(set).collect();
    for line in lines.iter_mut().filter(|line| !line.facts.has_errors()) {
        let read: Vec<Target> =
            read_at_start(line).iter().flat_map(|closure| &closure.captures).filter_map(Capture::target).collect();
        let is_set = |data: &Target| {
            let mut in_run = set.iter().filter(|(_, run)| run.is_none() || line.run.is_none() || *run == line.run);
            in_run.any(|(target, _)| target.overlaps(data))
        };
        let mut symbols = read.iter().filter(|data| !is_set(data)).filter_map(|data| match data {
            Target::Scalar(view) => interface.scalars.get(view.global.index()),
            Target::Stream(view) => Some(&interface.stream(view.global).symbol),
            Target::Size(_) => None,
        });
        let unset = symbols.find(|symbol| matches!(symbol.access(), Access::Intern | Access::Extern(Flow::Out)));
        if let Some(symbol) = unset {
            let message =
                format!("`{}` is still zero here, since this line is worked out before the first step", symbol.name);
            let fault = line.facts.report(Code::BadRun, line.range, message);
            fault.also(symbol.site.clone(), "only CONTROL gives this a value");
            fault.help("use an input or a constant, or compute the value in CONTROL");
            fault.severity = Severity::Warning;
        }
    }
}

/// The code of a line that is worked out before the first step.
fn read_at_start(line: &Line) -> Option<&Closure> {
    match line.directive.as_ref()? {
        Directive::Set(_, Source::Closure(closure)) | Directive::Expect(_, Source::Closure(closure), _) => {
            Some(closure)
        }
        Directive::Require(closure) => Some(closure),
        Directive::Set(_, Source::File(_)) | Directive::Expect(_, Source::File(_), _) => None,
        Directive::Run(_)
        | Directive::Each(_)
        | Directive::Until(_)
        | Directive::Steps(_)
        | Directive::ShowEvery(_)
        | Directive::Swap(..) => None,
    }
}
