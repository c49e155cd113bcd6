//! `forall` and `scan`: iterators, indices and reductions.

use cgis_ir::{Arg, Base, ExprId, ExprKind, Flow, Relation, Shape, StreamId, Type, Vector};
use cgis_syntax::{AstNode, TextRange, ast};

use crate::builtins::INDEX_FUNCTIONS;
use crate::checker::Checker;
use crate::checker::call::Resolved;
use crate::checker::control::{Sink, Task, Tie};
use crate::checker::expr::Operand;
use crate::checker::path::Path;
use crate::checker::stmt::keyword;
use crate::decl::{Instance, callable_named, signature};
use crate::extensions::Extension;
use crate::hints::check_hints;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::count;
use crate::{Code, Symbol, SymbolKind};

/// What the calls of one `forall` or `scan` share.
struct Header {
    /// The first stream, whose shape all have.
    stream: Option<StreamId>,
    is_scan: bool,
}

impl Checker<'_> {
    pub(super) fn forall(&mut self, forall: &ast::Forall) {
        let range = range_of(forall);
        if forall.is_scan() {
            self.extension(keyword(forall.syntax()), Extension::Scan);
        }
        check_hints(&mut self.facts, forall.hints(), None);
        self.scoped(range.end(), |this| {
            let mut streams: Vec<Path> = Vec::new();
            let mut agree = true;
            let iterators: Vec<Symbol> =
                forall.iterators().filter_map(|it| this.iterator(&it, &mut streams, &mut agree, range)).collect();
            let start = forall.iterators().last().map_or(range.start(), |last| range_of(&last).end());
            iterators.into_iter().for_each(|iterator| _ = this.declare(iterator, start));

            let stream = streams.first().and_then(Path::stream_view).map(|view| view.global);
            let header = Header { stream: stream.filter(|_| agree), is_scan: forall.is_scan() };
            this.domain = Some(stream.map(|stream| this.declared_stream(stream).shape.clone()).unwrap_or_default());
            for call in forall.calls().filter_map(|call| call.call()) {
                this.kernel(&call, &header);
                this.discard();
            }
            this.domain = None;
        });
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
            let spelled = Some(found.to_string()).filter(|_| !matches!(found, Type::Array(_)));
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
        if let Some(first) = streams.first().and_then(Path::stream_view).filter(|_| *agree) {
            *agree = self.same_shape(first.global, view.global, path.range, step);
            self.control.iterated.push([first.global, view.global]);
        }
        if *agree {
            (symbol.ty, symbol.storage) = (path.ty.clone(), Storage::Element(view, path.symbol.clone()));
        }
        streams.push(path);
        Some(symbol)
    }

    fn kernel(&mut self, call: &ast::Call, header: &Header) -> Option<()> {
        let resolved = self.resolve_call(call, false)?;
        let (name, range, domain) = (&resolved.symbol.name, resolved.range, self.domain.clone()?);
        let task = if resolved.signature.is_reduction() {
            self.fold(&resolved, header, domain)?
        } else if header.is_scan {
            self.report(Code::BadReduction, range, format!("`scan` needs a reduction, and `{name}` is none"))
                .also(resolved.symbol.site.clone(), "declared here")
                .help("a reduction is declared like `(in float e, reduce float sum)`");
            return None;
        } else {
            self.emit_call(&resolved)?;
            Task::Map(self.finish(name, range), domain)
        };
        self.launch(name, true, range, task);
        Some(())
    }

    fn fold(&mut self, call: &Resolved, header: &Header, domain: Shape) -> Option<Task> {
        let (roles, name) = (call.signature.reduction?, &call.symbol.name);
        let (element, params) = (&call.args[roles.element], &call.signature.params);
        if element.is_index || element.path().is_some_and(|path| path.symbol.kind != SymbolKind::Iterator) {
            self.extension(element.range, Extension::FoldedValue);
        }
        let value = self.pass(element, &params[roles.element], name);
        let sink = self.explaining(&params[roles.result], |this| this.sink(call, header))?;
        let Arg::Value(value) = value? else { return None };
        let elements = self.finish_formula(name, call.range, value);
        Some(Task::Fold { elements, domain, combine: call.instance.clone(), result_first: roles.result == 0, sink })
    }

    /// Where the argument for the `reduce` parameter sends the results.
    fn sink(&mut self, call: &Resolved, header: &Header) -> Option<Sink> {
        let at = call.signature.reduction?.result;
        let (arg, param, name) = (&call.args[at], &call.signature.params[at], &call.symbol.name);
        arg.operand.as_ref()?;
        let fitting = arg.path().filter(|path| (path.symbol.kind == SymbolKind::Iterator) == header.is_scan);
        let Some(path) = fitting else {
            let (message, help) = if header.is_scan {
                ("`scan` stores its results through an iterator", "iterate over the stream that is to hold them")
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
        let Some(parts) = path.parts().filter(|_| path.inner.is_empty() || !header.is_scan) else {
            let help = if header.is_scan {
                "iterate over a stream of their own"
            } else {
                "reduce into a variable, and assign that"
            };
            self.report(
                Code::BadReduction,
                arg.range,
                format!("`{}` cannot take the results of `{name}`", path.name()),
            )
            .help(help);
            return None;
        };
        let Some(view) = path.stream_view() else { return path.capture_part(parts).map(Sink::Scalar) };
        if header.is_scan {
            return Some(Sink::Prefixes(view));
        }
        self.extension(path.range, Extension::BlockReduction);
        let source = header.stream?;
        let (blocks, whole) = (&self.declared_stream(view.global).shape, &self.declared_stream(source).shape);
        if blocks.len() > whole.len() {
            let interface = self.interface();
            let message =
                format!("`{}` has more dimensions than `{}`", interface.spell(view.global), interface.spell(source));
            self.report(Code::SizeMismatch, path.range, message).also(path.symbol.site.clone(), "declared here");
            return None;
        }
        let sizes = blocks.iter().rev().copied().zip(whole.iter().rev().copied()).collect();
        let (streams, range) = ([view.global, source], path.range);
        self.control.ties.push(Tie { streams, relation: Relation::Divides, sizes, range, step: call.range.start() });
        Some(Sink::Blocks(view))
    }

    /// The axes that `call` reads, if it is `indexX(a)` or one of its kin.
    pub(super) fn index_axes(&self, call: &ast::Call) -> Option<&'static [u8]> {
        let axes = |name: &str| INDEX_FUNCTIONS.into_iter().find(|(known, _)| *known == name).map(|(_, axes)| axes);
        match call.callee()? {
            ast::Callee::Index(token) => axes(token.text()),
            // The newer names are not reserved: a procedure that can be called in this way comes first.
            ast::Callee::Name(name) => axes(name.text()).filter(|_| self.domain.is_some()).filter(|_| {
                let callable = callable_named(self.db, self.root, name.text().into()).as_ref();
                let own =
                    callable.and_then(|it| it.instance.clone()).map(|it: Instance| signature(self.db, self.root, it));
                !own.is_some_and(|own| own.gives_value() && own.params.len() == call.args().count() + 1)
            }),
            _ => None,
        }
    }

    /// The value of `indexX(a)` or one of its kin.
    pub(super) fn position(&mut self, call: &ast::Call, axes: &[u8]) -> Option<ExprId> {
        let (range, name) = (range_of(call), call.syntax().first_token()?);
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
}
