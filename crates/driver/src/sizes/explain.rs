//! Words a violation, with the place that each value came from.

use cgis_hir::{Code, Condition};
use cgis_ir::{Binding, Constant, Constraint, Relation, SizeId, Span, Stuck, Target};

use super::attempt::{Fault, Reason, State, Violation, sizes_passed};
use super::{Extent, Guess, Problem, Setting};
use crate::diagnostic::{Diagnostic, Place};
use crate::printing::FAILED_IN_FORMULA;
use crate::wording::{counted, listed};
use crate::{expansion, target};

/// The diagnostic for a fault that no guess could repair.
pub(super) fn explain(problem: &Problem, guesses: &[Guess], state: &State, fault: Fault) -> Diagnostic {
    let writer = Writer { problem, state };
    let program = problem.program;
    let diagnostic = match fault.violation {
        Violation::Stuck => match state.stuck.expect("only a formula gets stuck") {
            (span, Stuck::Failed) => Diagnostic::error(Code::Assert, writer.at(span), FAILED_IN_FORMULA),
            (span, Stuck::OutOfFuel | Stuck::NeedsStreams | Stuck::Ended) => {
                Diagnostic::error(Code::Limit, writer.at(span), "this takes too long to compute before the run")
            }
        },
        Violation::Circular(size) => {
            let message = format!("the value of `{}` depends on itself", program.sizes[size].name);
            Diagnostic::error(Code::BadRun, writer.setter(size), message)
        }
        Violation::TooSmall(size) => {
            let message = format!("{}, but a size is at least 1", writer.statement(size));
            let (place, text) = writer.origin(size);
            Diagnostic::error(Code::SizeMismatch, place, message).labelled(text)
        }
        Violation::NotFree(size) => {
            let message = format!("{}, and cannot be set to anything else", writer.statement(size));
            writer.with_origins(Diagnostic::error(Code::SizeMismatch, writer.setter(size), message), &[size])
        }
        Violation::Extent(index) => writer.extent(problem.extents[index]),
        Violation::Constraint(index) => writer.constraint(&program.constraints[index]),
        Violation::Requirement(index) => writer.requirement(&problem.requirements[index]),
        Violation::Call(_) => {
            let call_fault = state.call_fault.as_ref().expect("a call that does not fit has a reason");
            writer.with_origins(expansion::diagnose(program, call_fault), &sizes_passed(program, call_fault.call))
        }
    };
    let blamed = guesses.iter().enumerate().filter(|(index, _)| fault.blame.includes(*index));
    let names: Vec<_> = blamed.map(|(_, guess)| problem.name(*guess)).collect();
    let Some(first) = names.first() else { return diagnostic };
    let (names, them) = (listed(&names), if names.len() == 1 { "it" } else { "them" });
    diagnostic.help(format!("nothing that fits could be made up for {names}; give {them}, as in `//@ {first} = …`"))
}

/// Knows where the values of a state came from.
struct Writer<'a> {
    problem: &'a Problem<'a>,
    state: &'a State,
}

impl Writer<'_> {
    fn extent(&self, extent: Extent) -> Diagnostic {
        let message = format!("{}, but {}", self.shape(extent), self.statement(extent.size));
        let fault = Diagnostic::error(Code::SizeMismatch, self.setting(extent.setting), message);
        let declaration = target::declaration(self.problem.program, self.problem.settings[extent.setting].target());
        let declared = format!("declared with size `{}`", self.problem.program.sizes[extent.size].name);
        self.with_origins(fault.labelled(self.shape(extent)).also(self.at(declaration), declared), &[extent.size])
    }

    fn constraint(&self, constraint: &Constraint) -> Diagnostic {
        let &Constraint { left, relation, right, streams, span } = constraint;
        let [first, second] = streams.map(|stream| &self.problem.program.streams[stream].name);
        let need = match relation {
            Relation::Equals => format!("`{first}` and `{second}` must agree in size"),
            Relation::Divides => format!("the size of `{first}` must divide that of `{second}`"),
        };
        let message = format!("{need}, but {} and {}", self.statement(left), self.statement(right));
        let fault = Diagnostic::error(Code::SizeMismatch, self.at(span), message).labelled("because of this");
        self.with_origins(fault, &[left, right])
    }

    fn requirement(&self, requirement: &Condition) -> Diagnostic {
        let program = self.problem.program;
        let sizes: Vec<_> = super::sizes_of(&requirement.formula).collect();
        let mut facts: Vec<_> = sizes.iter().map(|&size| self.statement(size)).collect();
        for binding in &requirement.formula.bindings {
            if let (Binding::Scalar(view), Some((components, _))) = (binding, self.state.value(self.problem, binding)) {
                let value = Constant::new(program.scalar_type(view).clone(), components);
                facts.push(format!("`{}` is {value}", program.scalar_name(view)));
            }
        }
        let code = if sizes.is_empty() { Code::BadData } else { Code::SizeMismatch };
        let when = if facts.is_empty() { String::new() } else { format!(" when {}", facts.join(" and ")) };
        let fault = Diagnostic::error(code, self.at(requirement.span), format!("this requirement is not met{when}"));
        self.with_origins(fault.labelled("required here"), &sizes)
    }

    /// Adds where each of `sizes` got its value, unless a label stands there already.
    fn with_origins(&self, fault: Diagnostic, sizes: &[SizeId]) -> Diagnostic {
        sizes.iter().map(|&size| self.origin(size)).fold(fault, |fault, (place, text)| {
            let known = fault.labels().any(|label| label.place == place && label.text == text);
            if known { fault } else { fault.also(place, text) }
        })
    }

    /// A size's value, as in "`W` is 5".
    fn statement(&self, size: SizeId) -> String {
        let name = &self.problem.program.sizes[size].name;
        let value = self.state.size(size).map_or(0, |known| known.value);
        if *name == value.to_string() {
            format!("the declared size is {value}")
        } else {
            format!("`{name}` is {value}")
        }
    }

    /// Where a size's value came from, and what to say there.
    fn origin(&self, size: SizeId) -> (Place, String) {
        let declaration = |size: SizeId| self.at(self.problem.program.sizes[size].span);
        match self.state.size(size).map_or(Reason::Declared(size), |known| known.reason) {
            Reason::Declared(size) => (declaration(size), self.statement(size)),
            Reason::Guessed(size) => (declaration(size), format!("{}, made up", self.statement(size))),
            Reason::Setting(index) => match self.problem.settings[index].target() {
                Target::Size(set) => (self.setting(index), self.statement(*set)),
                Target::Scalar(_) | Target::Stream(_) => (self.setting(index), self.statement(size)),
            },
            Reason::Extent(index) => {
                let extent = self.problem.extents[index];
                (self.setting(extent.setting), format!("{}, so {}", self.shape(extent), self.statement(size)))
            }
        }
    }

    /// What a loaded stream is like, as in "`A` has 3 rows".
    fn shape(&self, extent: Extent) -> String {
        let program = self.problem.program;
        let target = self.problem.settings[extent.setting].target();
        let flat = matches!(target, Target::Stream(view) if program.streams[view.global].shape.len() == 1);
        let part = if flat { "element" } else { ["column", "row", "plane"][extent.axis] };
        format!("`{}` has {}", target::name(program, target), counted(extent.value as usize, part))
    }

    /// The place of what sets `size` directly.
    fn setter(&self, size: SizeId) -> Place {
        self.problem.setters[size.index()].map_or_else(|| self.origin(size).0, |index| self.setting(index))
    }

    fn setting(&self, index: usize) -> Place {
        match &self.problem.settings[index] {
            Setting::Compute { span, .. } => self.at(*span),
            Setting::Fill { kernel, .. } => self.at(self.problem.program.kernels[*kernel].span),
            Setting::Load { datum, .. } => datum.place.clone(),
        }
    }

    fn at(&self, span: Span) -> Place {
        Place::in_program(self.problem.program, span)
    }
}
