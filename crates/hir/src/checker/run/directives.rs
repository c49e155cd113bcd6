//! What each kind of `//@` line says, and which data it may name.

use cgis_ir::{Access, Base, Binding, Constant, ExprId, Flow, Target, Type, VariableId, Vector, View};
use cgis_syntax::{SyntaxToken, TextRange, ast};

use super::Directive;
use crate::checker::literal::Sign;
use crate::checker::setting::{Cardinality, Let};
use crate::checker::{Capture, Checker, Closure, Source};
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::a;
use crate::{Code, Severity, Signal, Symbol, SymbolKind};

/// What an `each` line says. It sets an input scalar before every step.
pub(crate) struct Each {
    pub target: Target,
    /// Its value, from the signals.
    pub value: Closure,
    /// Its value before the first step, when the signals are constants.
    pub first: Source,
}

/// What the left side of a line stands for.
pub(super) struct Named {
    pub target: Target,
    pub name: String,
    ty: Type,
}

impl Checker<'_> {
    pub(super) fn directive(&mut self, directive: &ast::RunDirective) -> Option<Directive> {
        use ast::RunDirective::*;
        let range = range_of(directive);
        Some(match directive {
            RunName(_) | RunSet(_) => unreachable!("the reader checks the lines that depend on earlier ones"),
            RunLet(it) => return self.let_line(it).and(None),
            RunEach(it) => self.each_line(it)?,
            RunExpect(it) => {
                let named = self.target_of_line(it.target(), it.value(), Flow::In)?;
                let source = self.source(&named, &named.name, it.value(), it.file(), range)?;
                self.refuse_outputs(&source, it.value().map_or(range, |value| range_of(&value)));
                Directive::Expect(named.target, source, it.tolerance().and_then(|number| number.text().parse().ok()))
            }
            RunRequire(it) => Directive::Require(self.line_condition(it.condition())?),
            RunUntil(it) => Directive::Until(self.line_condition(it.condition())?),
            RunSteps(it) => Directive::Steps(self.line_count(&it.count()?)?),
            RunShow(it) => Directive::ShowEvery(self.line_count(&it.count()?)?),
            RunSwap(it) => {
                let mut streams = it.streams();
                let (first, second) = self.swapped(&streams.next()?, &streams.next()?, range)?;
                Directive::Swap(first, second)
            }
        })
    }

    /// An expected value is worked out before the first step, when no output has been written.
    fn refuse_outputs(&mut self, source: &Source, range: TextRange) {
        let Source::Closure(closure) = source else { return };
        let interface = self.interface();
        let mut mentioned = closure.captures.iter().filter_map(|capture| match capture {
            Capture::Global(Binding::Scalar(view)) => interface.scalars.get(view.global.index()),
            other => other.stream().map(|view| &interface.stream(view.global).symbol),
        });
        if let Some(output) = mentioned.find(|symbol| symbol.access() == Access::Extern(Flow::Out)) {
            let message = format!("`{}` is an output, so it has no value yet", output.name);
            self.report(Code::BadRun, range, message)
                .label("worked out before the first step")
                .help("to compare two results, have the program compute their difference, and expect that to be 0");
        }
    }

    fn let_line(&mut self, line: &ast::RunLet) -> Option<()> {
        let name = line.name()?;
        self.start_setting(Cardinality::AnyElements, name.text());
        let ty = line.value().and_then(|value| self.value(&value)).map(|value| self.draft.ty(value).clone());
        let earlier = self.setting.lets.iter().find(|it| it.symbol.name == name.text()).map(|it| it.symbol.clone());
        if let Some(earlier) = earlier.or_else(|| self.conflicting_symbol(name.text())) {
            self.facts.duplicate(range_of(&name), &earlier);
            return None;
        }
        let value = if ty.is_some() && !self.facts.broken { line.value() } else { None };
        let symbol = self.facts.declare(crate::Symbol { ty, ..self.symbol(&name, SymbolKind::Let) });
        self.facts.scopes.push((symbol.clone(), TextRange::empty(range_of(line).end())));
        self.setting.lets.push(Let { symbol, value });
        Some(())
    }

    fn line_condition(&mut self, condition: Option<ast::Expr>) -> Option<Closure> {
        let range = range_of(condition.as_ref()?);
        let value = self.condition(condition)?;
        Some(self.finish_formula("condition", range, value))
    }

    fn line_count(&mut self, number: &SyntaxToken) -> Option<u32> {
        let count = self.integer(number.text(), Sign::Plus, number.text_range())?;
        if count == 0 {
            self.report(Code::BadRun, number.text_range(), "this number is at least 1");
        }
        Some(count.cast_unsigned())
    }

    /// The left side of a line that sets it (`Out`) or looks at it (`In`). If that is faulty, `value` is still checked.
    pub(super) fn target_of_line(
        &mut self,
        target: Option<ast::Expr>,
        value: Option<ast::Init>,
        flow: Flow,
    ) -> Option<Named> {
        let named = target.and_then(|target| self.line_target(&target, flow));
        if named.is_none() {
            self.start_setting(Cardinality::AnyElements, "");
            value.and_then(|value| self.init(value, None));
        }
        named
    }

    /// The right side: a value, whose `random`s are told from those of other lines by `seed`, or a file.
    pub(super) fn source(
        &mut self,
        Named { target, name, ty }: &Named,
        seed: &str,
        value: Option<ast::Init>,
        file: Option<String>,
        range: TextRange,
    ) -> Option<Source> {
        if let Some(file) = file {
            let folder = self.facts.item.file.path(self.db).parent().unwrap_or("".as_ref());
            return Some(Source::File(folder.join(file)));
        }
        let value = value?;
        self.start_target(target, seed);
        let closure = self.setting(name, ty, &value, range)?;
        let constant = closure.code.function.exprs.values().last().map(|expr| &expr.kind);
        if let (Target::Size(_), Some(cgis_ir::ExprKind::Constant(size))) = (target, constant)
            && size.ty == Vector::INT.into()
            && Base::Int.integer(size.components()[0]) < 1
        {
            self.report(Code::BadRun, range_of(&value), format!("a size is at least 1, but this is {size}"));
        }
        Some(Source::Closure(Box::new(closure)))
    }

    fn line_target(&mut self, expr: &ast::Expr, flow: Flow) -> Option<Named> {
        // On the left, `x` and `random` are ordinary names, and a stream is all of it.
        let Some((path, parts)) = self.global_path(expr)?.and_then(|path| path.parts().map(|parts| (path, parts)))
        else {
            self.report(Code::BadRun, range_of(expr), "a line names a whole size, scalar or stream, or a field of one")
                .help("a scalar's array or matrix also takes a constant index; a stream's is given whole, as in `{1, x, 3}`");
            return None;
        };
        self.allow(&path, flow, None);
        let target = match (&path.symbol.storage, flow) {
            (_, Flow::Out) if path.symbol.access() == Access::Extern(Flow::Out) => {
                let (_, keyword) = path.symbol.flow.clone()?;
                self.report(Code::BadRun, path.range, format!("`{}` is an output, so it cannot be set", path.name()))
                    .also(keyword, "declared `out` here")
                    .help("declare it `extern inout` to give it a first value");
                return None;
            }
            (Storage::Size(size), Flow::Out) => Target::Size(*size),
            (Storage::Scalar(global), _) => Target::Scalar(View { global: *global, fields: parts }),
            (Storage::Stream(..), _) => Target::Stream(path.stream_view()?),
            _ => {
                let verb = if flow == Flow::Out { "set" } else { "tested" };
                let message = format!("`{}` is {}, so it cannot be {verb}", path.name(), a(path.symbol.kind.name()));
                self.report(Code::BadRun, path.range, message).also(path.symbol.site.clone(), "declared here");
                return None;
            }
        };
        Some(Named { target, name: path.name(), ty: path.ty? })
    }

    fn each_line(&mut self, line: &ast::RunEach) -> Option<Directive> {
        let range = range_of(line);
        let value = line.value();
        let named = line.target().and_then(|target| {
            let named = self.line_target(&target, Flow::Out)?;
            if self.expect_input_scalar(&named, range_of(&target)) { Some(named) } else { None }
        });
        let Some(Named { target, name, ty }) = named else {
            self.start_setting(Cardinality::EachStep, "");
            return value.and_then(|value| self.init(value, None)).and(None);
        };
        let value = value?;
        self.start_setting(Cardinality::EachStep, &name);
        let closure = self.setting(&name, &ty, &value, range)?;
        self.refuse_results(&closure, range_of(&value));
        self.start_setting(Cardinality::FirstStep, &name);
        let (first, _) = self.recheck(|this| this.setting(&name, &ty, &value, range));
        Some(Directive::Each(Box::new(Each { target, value: closure, first: Source::Closure(Box::new(first?)) })))
    }

    fn expect_input_scalar(&mut self, named: &Named, range: TextRange) -> bool {
        let (what, help) = match &named.target {
            Target::Scalar(view) if self.interface().scalars[view.global.index()].is_input() => return true,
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
        if let Some(result) = mentioned.find(|symbol| !symbol.is_input()) {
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
        Some(self.draft.push_variable(variable))
    }

    /// The variable that holds a signal.
    pub(in crate::checker) fn signal_variable(&mut self, signal: Signal, range: TextRange) -> Option<VariableId> {
        if matches!(self.setting.cardinality, Cardinality::EachStep) {
            return self.draft.capture_value(
                Capture::Signal(signal),
                signal.name(),
                &signal.ty().into(),
                Flow::In,
                range,
            );
        }
        let first = match signal {
            Signal::Step => Constant::int(0),
            Signal::Time => Constant::float(0.0),
            Signal::Pointer => Constant::new(signal.ty(), &Signal::MIDDLE.map(|it| u64::from(it.to_bits()))[..]),
            Signal::Pressed => Constant::new(Vector::BOOL, vec![0]),
        };
        let first = self.draft.push_constant(first);
        Some(self.draft.temporary(signal.name(), first, range))
    }
}
