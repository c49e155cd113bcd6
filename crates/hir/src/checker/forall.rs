//! `forall` and `scan`: their iterators and counters, and what they launch.
//!
//! That is a call, a reduction, or a kernel that is written in place. Such a kernel is checked like a procedure's body,
//! and built as a closure: the data that it mentions become its parameters.

use std::sync::Arc;

use cgis_ir::{Arg, Direction, Flow, Name, Relation, StreamId, StreamView, Type, Vector};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::checker::call::{Resolved, Role};
use crate::checker::control::{Action, Positions, ShapeConstraint, Sink, Task};
use crate::checker::expr::Operand;
use crate::checker::path::Path;
use crate::checker::stmt::{head, keyword};
use crate::checker::{Capture, Checker, Closure, access};
use crate::decl::MAX_DIMENSIONS;
use crate::extensions::Extension;
use crate::facts::ConstructKind;
use crate::hints::check_hints;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::{a_type, count};
use crate::{Code, Reference, Symbol, SymbolKind};

/// What the calls of one `forall` or `scan` share.
struct Header {
    /// `None` if the header is faulty.
    positions: Option<Positions>,
    /// The first stream, whose shape all have.
    stream: Option<StreamId>,
    has_counters: bool,
    /// The way of a scan.
    scan: Option<Direction>,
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
        if self.draft.vector(value) == Some(Vector::INT) {
            return Some(self.finish_formula("bound", range, value));
        }
        let is_number = self.draft.vector(value).is_some_and(|ty| ty.width == 1 && ty.base.is_number());
        let message = format!("a bound is an `int`, but this is {}", a_type(self.draft.ty(value)));
        let site = self.facts.site(range);
        let fault = self.report(Code::TypeMismatch, range, message);
        if is_number {
            fault.help("convert it with `int(…)`").fix("Convert to `int`", site, format!("int({})", expr.syntax()));
        }
        None
    }

    /// Checks the body of a `forall` whose iterators or counters are declared.
    fn inline_kernel(&mut self, body: &ast::Stmt) -> Option<Closure> {
        let range = range_of(body);
        let first_local = self.facts.scopes.len();
        self.extension(keyword(body.syntax()), Extension::InlineKernel);
        self.facts.kernels.push(range);
        self.draft.is_inline = true;
        self.scoped(range.end(), |this| match body {
            ast::Stmt::Block(block) => block.statements().for_each(|stmt| this.top_level_statement(&stmt)),
            single => this.top_level_statement(single),
        });
        let iterators = self.iterators();
        access::check_reuse(&mut self.facts, &self.draft, &iterators, range);
        self.warn_of_unused_names(first_local);
        self.assigned = Default::default();
        self.kernel = Default::default();
        let mut closure = self.finish("forall", range);
        closure.code.is_wrapper = false;
        Some(closure)
    }

    fn fold(&mut self, syntax: &ast::Call, call: &Resolved, header: &Header) -> Option<()> {
        let roles = call.signature.reduction?;
        let name = &call.symbol.name;
        let element = &call.args[roles.element];
        let params = &call.signature.params;
        if element.is_index || element.path().is_some_and(|path| path.symbol.kind != SymbolKind::Iterator) {
            self.extension(element.range, Extension::FoldedValue);
        }
        let value = self.pass(element, &params[roles.element], name);
        let sink = self.labelled_with(&params[roles.result], |this| this.sink(call, header))?;
        let Arg::Value(value) = value? else { return None };
        let elements = self.finish_formula(name, call.range, value);
        let hidden = match &sink {
            Sink::Scalar(Capture::Variable(variable, _)) if call.args[roles.result].path()?.parts().is_none() => {
                Some(variable.clone())
            }
            Sink::Scalar(_) | Sink::Blocks(_) | Sink::Prefixes(..) => None,
        };
        let positions = header.positions.clone()?;
        let combine = call.instance.clone();
        let task = Task::Fold { elements, positions, combine, result_first: roles.result == 0, sink };
        self.launch(name, call.range, task);
        let Some(variable) = hidden else { return Some(()) };
        // The place's indices have to belong to the closure that assigns to it.
        let result = syntax.args().nth(roles.result)?;
        let Operand::Path(path) = self.recheck(|this| this.operand(&result)).0? else { return None };
        self.copy_back(&variable, &path, call.range)
    }

    /// Where the argument for the `reduce` parameter sends the results.
    fn sink(&mut self, call: &Resolved, header: &Header) -> Option<Sink> {
        let at = call.signature.reduction?.result;
        let arg = &call.args[at];
        let param = &call.signature.params[at];
        let name = &call.symbol.name;
        arg.operand.as_ref()?;
        let fits_header = |path: &&Path| match path.symbol.kind {
            SymbolKind::Iterator => header.scan.is_some(),
            SymbolKind::Counter => false,
            _ => header.scan.is_none() && !(header.has_counters && path.is_stream()),
        };
        let Some(path) = arg.path().filter(fits_header) else {
            let (message, help) = if header.scan.is_some() {
                ("`scan` stores its results through an iterator", "iterate over the stream that is to hold them")
            } else if header.has_counters {
                (
                    "a reduction over counters stores its result in a scalar or a variable",
                    "for a result in each block of a stream, iterate over a stream",
                )
            } else {
                (
                    "a reduction stores its result in a global scalar",
                    "for a running result at each position, use `scan`",
                )
            };
            self.report(Code::BadReduction, arg.range, message).help(help);
            return None;
        };
        if !self.allow(path, Flow::Out, Some(name)) || !self.fits(path, param) {
            return None;
        }
        let Some(view) = path.stream_view() else { return self.scalar_sink(path, name) };
        if !path.inner.is_empty() {
            let message = format!("`{}` cannot take the results of `{name}`", path.name());
            self.report(Code::BadReduction, arg.range, message).help("iterate over a stream of their own");
            return None;
        }
        match header.scan {
            Some(direction) => Some(Sink::Prefixes(view, direction)),
            None => self.block_sink(path, view, call, header),
        }
    }

    /// A place that has an index, or is a component, gets its result through a hidden variable.
    fn scalar_sink(&mut self, path: &Path, reduction: &str) -> Option<Sink> {
        if let Some(parts) = path.parts() {
            return path.capture_part(parts).map(Sink::Scalar);
        }
        let varies = |it: &&Reference| matches!(it.symbol.kind, SymbolKind::Iterator | SymbolKind::Counter);
        let inside = self.facts.references.iter().filter(|it| path.range.contains_range(it.range)).find(varies);
        if let Some(position) = inside.map(|it| it.symbol.name.clone()) {
            let message = format!("`{reduction}` has one result, but `{}` changes with `{position}`", path.name());
            self.report(Code::BadReduction, path.range, message)
                .help("for a result at each index, combine in a stream, as in `forall (e in S) sums[index] += e;`");
            return None;
        }
        let variable = self.hidden_variable("result", path.ty.clone()?, path.range);
        Some(Sink::Scalar(Capture::Variable(variable, Vec::new())))
    }

    fn block_sink(&mut self, path: &Path, view: StreamView, call: &Resolved, header: &Header) -> Option<Sink> {
        self.extension(path.range, Extension::BlockReduction);
        let source = header.stream?;
        let blocks = self.declared_stream(view.global).shape;
        let whole = self.declared_stream(source).shape;
        if blocks.len() > whole.len() {
            let message = format!("`{}` has more dimensions than `{}`", self.spell(view.global), self.spell(source));
            self.report(Code::SizeMismatch, path.range, message).also(path.symbol.site.clone(), "declared here");
            return None;
        }
        let sizes = blocks.iter().rev().copied().zip(whole.iter().rev().copied()).collect();
        let streams = [view.global, source];
        let range = path.range;
        self.control.constraints.push(ShapeConstraint {
            streams,
            relation: Relation::Divides,
            sizes,
            range,
            step: call.range.start(),
        });
        Some(Sink::Blocks(view))
    }
}
