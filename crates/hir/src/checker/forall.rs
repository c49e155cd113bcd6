//! `forall` and `scan`: their iterators and counters, the calls in them, and kernels that are written in place.
//!
//! Such a kernel is checked like a procedure's body, and built as a closure: the data that it mentions become its
//! parameters.

use std::sync::Arc;

use cgis_ir::{Base, Binding, Direction, ExprId, ExprKind, Flow, Name, StreamId, Type, VariableId, Vector};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::builtins::INDEX_FUNCTIONS;
use crate::checker::call::Role;
use crate::checker::control::{Action, Positions, Task};
use crate::checker::expr::Operand;
use crate::checker::path::Path;
use crate::checker::stmt::{head, keyword};
use crate::checker::{Capture, Checker, Closure, Context};
use crate::decl::{Instance, MAX_DIMENSIONS, callable_named, signature};
use crate::extensions::Extension;
use crate::facts::ConstructKind;
use crate::hints::check_hints;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::{a_type, count};
use crate::{Code, Symbol, SymbolKind};

/// What the calls of one `forall` or `scan` share.
pub(super) struct Header {
    /// `None` if the header is faulty.
    pub positions: Option<Positions>,
    /// The first stream, whose shape all have.
    pub stream: Option<StreamId>,
    pub has_counters: bool,
    /// The way of a scan.
    pub scan: Option<Direction>,
}

impl Checker<'_> {
    pub(super) fn forall(&mut self, forall: &ast::Forall) {
        self.construct(ConstructKind::Forall, head(forall.syntax()), forall.hints(), None, None);
        check_hints(&mut self.facts, forall.loose_hints(), None);
        self.scoped(range_of(forall).end(), |this| {
            let header = this.header(forall);
            this.domain = Some(header.stream.map(|stream| this.declared_stream(stream).shape).unwrap_or_default());
            if let Some(body) = forall.kernel()
                && let Some((closure, positions)) = this.inline_kernel(&body).zip(header.positions.clone())
            {
                this.launch("forall", range_of(forall), Task::Map(closure, positions));
            }
            for call in forall.calls().iter().filter_map(ast::CallStmt::call) {
                this.launch_call(&call, &header);
                this.discard();
            }
            this.domain = None;
        });
    }

    /// Declares the iterators or the counters.
    fn header(&mut self, forall: &ast::Forall) -> Header {
        if forall.counters().next().is_some() {
            return Header { positions: self.counters(forall), stream: None, has_counters: true, scan: None };
        }
        let range = range_of(forall);
        let mut streams: Vec<Path> = Vec::new();
        let mut agree = true;
        let iterators: Vec<Symbol> =
            forall.iterators().filter_map(|it| self.iterator(&it, &mut streams, &mut agree, range)).collect();
        let start = forall.iterators().last().map_or(range.start(), |last| range_of(&last).end());
        for iterator in iterators {
            self.declare(iterator, start);
        }

        let first = if agree { streams.first() } else { None };
        let stream = first.and_then(Path::stream_view).map(|view| view.global);
        let positions = stream.map(|stream| Positions::Shape(self.declared_stream(stream).shape));
        let scan = forall.is_scan().then(|| self.direction(forall, first));
        Header { positions, stream, has_counters: false, scan }
    }

    /// The way of a scan over streams that have the shape of `first`.
    fn direction(&mut self, scan: &ast::Forall, first: Option<&Path>) -> Direction {
        self.extension(keyword(scan.syntax()), Extension::Scan);
        if let Some((word, axis)) = scan.axis_token().zip(scan.axis())
            && let Some(stream) = first.filter(|stream| stream.symbol.dimensions() <= axis)
        {
            let has = count(stream.symbol.dimensions(), "dimension");
            let message = format!("`{}` has {has}, and so no axis `{word}`", stream.name());
            self.report(Code::BadReduction, word.text_range(), message)
                .also(stream.symbol.site.clone(), "declared here")
                .help("the axes `x`, `y` and `z` are a stream's sizes, in their order");
        }
        Direction { axis: scan.axis().map(|axis| axis as u8), is_reversed: scan.reverse_token().is_some() }
    }

    /// The symbol of one iterator. `streams` are those of the earlier ones, and `agree` whether their dimensions do.
    fn iterator(
        &mut self,
        syntax: &ast::IteratorDecl,
        streams: &mut Vec<Path>,
        agree: &mut bool,
        step: TextRange,
    ) -> Option<Symbol> {
        let stated = self.resolve_type(syntax.ty());
        let stream = syntax.stream().and_then(|expr| self.global_stream(&expr, "forall", Code::TypeMismatch));
        let mut symbol = self.symbol(&syntax.name()?, SymbolKind::Iterator);
        let Some((path, view)) = stream else { return Some(symbol) };
        if let Some((stated, found)) = stated.zip(path.ty.clone()).filter(|(stated, found)| stated != found) {
            let range = range_of(&syntax.ty()?);
            // No name stands for an array type.
            let spelled = if matches!(found, Type::Array(_)) { None } else { Some(found.to_string()) };
            self.report(Code::TypeMismatch, range, format!("`{}` holds `{found}`s, not `{stated}`s", path.name()))
                .also(path.symbol.site.clone(), "declared here")
                .suggest(spelled.as_deref())
                .help("an iterator's type matches exactly, and may be left out");
            return Some(symbol);
        }
        if let Some(earlier) = streams.iter().find(|earlier| earlier.overlaps(&path)) {
            let earlier = self.facts.site(earlier.range);
            self.report(Code::StreamReuse, path.range, format!("this step iterates over `{}` twice", path.name()))
                .also(earlier, "first here")
                .help("use one iterator; a call can be given it more than once");
            return Some(symbol);
        }
        if let Some(first) = streams.first().and_then(Path::stream_view)
            && *agree
        {
            *agree = self.same_shape(first.global, view.global, path.range, step);
            self.control.iterated.push([first.global, view.global]);
        }
        if *agree {
            (symbol.ty, symbol.storage) = (path.ty.clone(), Storage::Element(view, path.symbol.clone()));
        }
        streams.push(path);
        Some(symbol)
    }

    fn launch_call(&mut self, call: &ast::Call, header: &Header) -> Option<()> {
        let range = range_of(call);
        let (name, declaration) = if self.log_call(call) {
            (Name::new(call.syntax().first_token()?.text()), None)
        } else {
            let resolved = self.resolve_call(call, Role::Statement)?;
            if resolved.signature.is_reduction() {
                return self.fold(call, &resolved, header);
            }
            if header.scan.is_none() {
                self.emit_call(&resolved)?;
            }
            (resolved.symbol.name.clone(), Some(resolved.symbol.site.clone()))
        };
        if header.scan.is_some() {
            let fault =
                self.report(Code::BadReduction, range, format!("`scan` needs a reduction, and `{name}` is none"));
            fault.help("a reduction is declared like `(in float e, reduce float sum)`");
            if let Some(site) = declaration {
                fault.also(site, "declared here");
            }
            return None;
        }
        let task = Task::Map(self.finish(&name, range), header.positions.clone()?);
        self.launch(&name, range, task);
        Some(())
    }

    /// The axes that `call` reads, if it is `indexX(a)` or a function like it.
    pub(super) fn index_axes(&self, call: &ast::Call) -> Option<&'static [u8]> {
        let axes = |name: &str| INDEX_FUNCTIONS.into_iter().find(|(known, _)| *known == name).map(|(_, axes)| axes);
        match call.callee()? {
            ast::Callee::Index(token) => axes(token.text()),
            // The newer names are not reserved: a procedure that can be called in this way comes first.
            ast::Callee::Name(name) => {
                let found = axes(name.text())?;
                self.domain.as_ref()?;
                let callable = callable_named(self.db, self.root, name.text().into()).as_ref();
                let own =
                    callable.and_then(|it| it.instance.clone()).map(|it: Instance| signature(self.db, self.root, it));
                let is_hidden = own.is_some_and(|own| own.gives_value() && own.params.len() == call.args().count() + 1);
                if is_hidden { None } else { Some(found) }
            }
            _ => None,
        }
    }

    /// The value of `indexX(a)` or a function like it.
    pub(super) fn position(&mut self, call: &ast::Call, axes: &[u8]) -> Option<ExprId> {
        let range = range_of(call);
        let name = call.syntax().first_token()?;
        let args: Vec<Option<Operand>> = call.args().map(|arg| self.operand(&arg)).collect();
        let args: Vec<Operand> = args.into_iter().collect::<Option<_>>()?;
        let path = if let [Operand::Path(path)] = &args[..] {
            Some(path).filter(|path| path.fields.is_empty() && path.inner.is_empty())
        } else {
            None
        };
        let Some(stream) = path.and_then(|path| path.symbol.iterated()) else {
            self.report(Code::BadCall, range, format!("`{name}` takes one iterator"))
                .help(format!("write `{name}(a)` as an argument in a `forall (a in A)`"));
            return None;
        };
        let needed = usize::from(*axes.last()?) + 1;
        if stream.dimensions() < needed {
            let message = format!(
                "`{name}` needs {}, but `{}` has {}",
                count(needed, "dimension"),
                stream.name,
                stream.dimensions()
            );
            self.report(Code::BadCall, range, message).also(stream.site.clone(), "declared here");
            return None;
        }
        if needed == 3 {
            self.extension(range, Extension::ThirdDimension);
        }
        let parts: Vec<ExprId> = axes.iter().map(|&axis| self.push(ExprKind::Position(axis), Vector::INT)).collect();
        Some(if let [only] = parts[..] {
            only
        } else {
            self.push(ExprKind::Compose(parts), Base::Int.times(axes.len() as u8))
        })
    }

    /// Computes the bounds of a header, and then declares its counters.
    fn counters(&mut self, forall: &ast::Forall) -> Option<Positions> {
        let counters: Vec<ast::CounterDecl> = forall.counters().take(MAX_DIMENSIONS).collect();
        let range = counters.iter().map(range_of).reduce(|first, last| first.cover(last))?;
        self.extension(range, Extension::Counter);
        let bounds: Vec<Option<Arc<Closure>>> = counters.iter().map(|counter| self.bound(counter)).collect();
        for (axis, counter) in (0..).zip(&counters) {
            let Some(name) = counter.name() else { continue };
            let symbol = self.symbol(&name, SymbolKind::Counter);
            self.declare(
                Symbol { ty: Some(Vector::INT.into()), storage: Storage::Counter(axis), ..symbol },
                range.end(),
            );
        }
        bounds.into_iter().collect::<Option<_>>().map(Positions::Counters)
    }

    fn bound(&mut self, counter: &ast::CounterDecl) -> Option<Arc<Closure>> {
        let closure = counter.bound().and_then(|expr| self.bound_formula(&expr)).map(Arc::new);
        self.discard();
        self.add_action(Action::Bound(closure.clone()?));
        closure
    }

    fn bound_formula(&mut self, expr: &ast::Expr) -> Option<Closure> {
        let range = range_of(expr);
        self.expect(range, Some(&Vector::INT.into()));
        let value = self.value(expr)?;
        if self.vector(value) == Some(Vector::INT) {
            return Some(self.finish_formula("bound", range, value));
        }
        let is_number = self.vector(value).is_some_and(|ty| ty.width == 1 && ty.base.is_number());
        let message = format!("a bound is an `int`, but this is {}", a_type(self.ty(value)));
        let site = self.facts.site(range);
        let fault = self.report(Code::TypeMismatch, range, message);
        if is_number {
            fault.help("convert it with `int(…)`").fix("Convert to `int`", site, format!("int({})", expr.syntax()));
        }
        None
    }

    /// Checks the body of a `forall` whose iterators or counters are declared.
    pub(super) fn inline_kernel(&mut self, body: &ast::Stmt) -> Option<Closure> {
        let range = range_of(body);
        let first_local = self.facts.scopes.len();
        self.extension(keyword(body.syntax()), Extension::InlineKernel);
        self.facts.kernels.push(range);
        self.draft.is_inline = true;
        self.scoped(range.end(), |this| match body {
            ast::Stmt::Block(block) => block.statements().for_each(|stmt| this.top_level_statement(&stmt)),
            single => this.top_level_statement(single),
        });
        self.check_reuse(range);
        self.warn_of_unused_names(first_local);
        self.assigned = Default::default();
        self.kernel = Default::default();
        let mut closure = self.finish("forall", range);
        closure.code.is_wrapper = false;
        Some(closure)
    }

    /// Whether the code is a procedure's body, or a kernel in a `forall`.
    pub(super) fn is_in_kernel(&self) -> bool {
        matches!(self.context, Context::Procedure) || self.draft.is_inline
    }

    /// The one variable that holds all of the iterator that `path` starts with, if this is a kernel in a `forall`.
    pub(super) fn iterator_variable(&mut self, path: &Path, flow: Flow) -> Option<VariableId> {
        let Storage::Element(view, _) = &path.symbol.storage else { return None };
        if !self.draft.is_inline {
            return None;
        }
        let scope = *self.facts.kernels.last()?;
        let capture = Capture::Global(Binding::Element(view.clone()));
        let flow = if flow.writes() { Flow::InOut } else { Flow::In };
        self.capture_value(capture, &path.symbol.name, path.symbol.ty.as_ref()?, flow, scope)
    }

    /// Whether each position has a `path` of its own to write. `user` names the procedure that would.
    pub(super) fn expect_unshared(&mut self, path: &Path, user: Option<&str>) -> bool {
        let is_shared = matches!(path.symbol.storage, Storage::Scalar(_) | Storage::ControlVariable);
        if self.domain.is_none() || !is_shared || path.symbol.kind == SymbolKind::LocalConstant {
            return true;
        }
        let user = user.map_or("a kernel".into(), |user| format!("`{user}`"));
        self.report(
            Code::Flow,
            path.range,
            format!("all positions share `{}`, so {user} cannot write to it", path.name()),
        )
        .help("to join a value from each position, write a reduction, with a `reduce` parameter");
        false
    }
}
