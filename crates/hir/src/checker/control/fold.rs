//! A reduction in a `forall` or a `scan`, and where its results go.

use cgis_ir::{Arg, Flow, Relation, StreamView};
use cgis_syntax::ast;

use crate::checker::call::Resolved;
use crate::checker::control::{ShapeConstraint, Sink, Task};
use crate::checker::expr::Operand;
use crate::checker::forall::Header;
use crate::checker::path::Path;
use crate::checker::{Capture, Checker};
use crate::extensions::Extension;
use crate::{Code, Reference, SymbolKind};

impl Checker<'_> {
    pub(in crate::checker) fn fold(&mut self, syntax: &ast::Call, call: &Resolved, header: &Header) -> Option<()> {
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
