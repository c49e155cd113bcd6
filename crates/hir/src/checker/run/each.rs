//! `//@ each` lines, which set an input scalar before every step.

use cgis_ir::{Access, Binding, Constant, ExprId, Flow, Target, VariableId, Vector};
use cgis_syntax::{TextRange, ast};

use super::{Directive, Named};
use crate::checker::setting::Scope;
use crate::checker::{Capture, Checker, Closure, Source};
use crate::items::range_of;
use crate::{Code, Severity, Signal, Symbol, SymbolKind};

/// What such a line says.
pub(crate) struct Each {
    pub target: Target,
    /// Its value, from the signals.
    pub value: Closure,
    /// Its value before the first step, when the signals are constants.
    pub first: Source,
}

impl Checker<'_> {
    pub(super) fn each_line(&mut self, line: &ast::RunEach) -> Option<Directive> {
        let (range, value) = (range_of(line), line.value());
        let named = line.target().and_then(|target| {
            let named = self.line_target(&target, Flow::Out)?;
            self.expect_input_scalar(&named, range_of(&target)).then_some(named)
        });
        let Some(Named { target, name, ty }) = named else {
            self.start_setting(Scope::EachStep, "");
            return value.and_then(|value| self.init(value, None)).and(None);
        };
        let value = value?;
        self.start_setting(Scope::EachStep, &name);
        let closure = self.setting(&name, &ty, &value, range)?;
        self.refuse_results(&closure, range_of(&value));
        self.start_setting(Scope::FirstStep, &name);
        let (first, _) = self.again(|this| this.setting(&name, &ty, &value, range));
        Some(Directive::Each(Box::new(Each { target, value: closure, first: Source::Closure(Box::new(first?)) })))
    }

    fn expect_input_scalar(&mut self, named: &Named, range: TextRange) -> bool {
        let (what, help) = match &named.target {
            Target::Scalar(view) if is_input(&self.interface().scalars[view.global.index()]) => return true,
            Target::Scalar(_) => ("`intern`", "declare it `extern in`"),
            Target::Stream(_) => ("a stream", "set a scalar, and let a kernel fill the stream from that"),
            Target::Size(_) => ("a size", "sizes stay the same throughout a run; leave out `each`"),
        };
        let message = format!("`each` sets an input scalar, but `{}` is {what}", named.name);
        self.report(Code::BadRun, range, message).help(help);
        false
    }

    /// Reports a mention of data that only CONTROL gives a value.
    fn refuse_results(&mut self, closure: &Closure, range: TextRange) {
        let interface = self.interface();
        let mut mentioned = closure.captures.iter().filter_map(|capture| match capture {
            Capture::Global(Binding::Scalar(view)) => interface.scalars.get(view.global.index()),
            _ => None,
        });
        if let Some(result) = mentioned.find(|symbol| !is_input(symbol)) {
            let message = format!("`{}` is no input, so an `each` line cannot use it", result.name);
            self.report(Code::BadRun, range, message)
                .also(result.site.clone(), "declared here")
                .help("use sizes, inputs, `step`, `time`, `pointer` or `pressed`, or compute the value in CONTROL");
        }
    }

    /// The value of a signal's name, on the line for the data named `target`.
    pub(in crate::checker) fn signal(&mut self, signal: Signal, target: &str, range: TextRange) -> Option<ExprId> {
        let name = signal.name();
        // In `each time = time`, both meanings are plain.
        let is_target = target.split(['.', '[']).next() == Some(name);
        let is_value = |it: &Symbol| matches!(it.kind, SymbolKind::Scalar | SymbolKind::Size | SymbolKind::Constant);
        if let Some(global) = self.lookup(name).filter(|global| is_value(global) && !is_target) {
            let fault =
                self.report(Code::BadRun, range, format!("here `{name}` is {}, not the global", signal.meaning()));
            fault.also(global.site.clone(), "this is not meant").help("rename the global to use it here");
            fault.severity = Severity::Warning;
        }
        let variable = self.signal_variable(signal, range)?;
        Some(self.push_variable(variable))
    }

    /// The variable that holds a signal.
    pub(in crate::checker) fn signal_variable(&mut self, signal: Signal, range: TextRange) -> Option<VariableId> {
        if matches!(self.setting.scope, Scope::EachStep) {
            return self.capture_value(Capture::Signal(signal), signal.name(), &signal.ty().into(), Flow::In, range);
        }
        let first = match signal {
            Signal::Step => Constant::int(0),
            Signal::Time => Constant::float(0.0),
            Signal::Pointer => Constant::new(signal.ty(), &Signal::MIDDLE.map(|it| u64::from(it.to_bits()))[..]),
            Signal::Pressed => Constant::new(Vector::BOOL, vec![0]),
        };
        let first = self.push_constant(first);
        Some(self.temporary(signal.name(), first, range))
    }
}

fn is_input(symbol: &Symbol) -> bool {
    matches!(symbol.access(), Access::Extern(flow) if flow.reads())
}
