//! Gathers, and the hidden arguments of the procedures that have them.

use cgis_ir::{Arg, ExprKind, Flow, StreamParamId};
use cgis_syntax::{SyntaxKind, TextRange, ast};

use crate::checker::Checker;
use crate::checker::call::Resolved;
use crate::checker::path::Path;
use crate::decl::{Gathered, border, check_dimensions};
use crate::items::range_of;
use crate::words::{a, count};
use crate::{Code, Symbol, SymbolKind};

impl Checker<'_> {
    pub(super) fn gather(&mut self, gather: &ast::Gather) {
        let source = gather.source().and_then(|name| self.resolve(&name)).filter(|source| self.can_gather(source));
        let border = border(&mut self.facts, gather.border()).unwrap_or_default();
        for entry in gather.entries() {
            let (range, offsets) = (range_of(&entry), self.offsets(&entry));
            let Some(name) = entry.name() else { continue };
            let value = source.as_ref().zip(offsets).and_then(|(source, offsets)| {
                let stream = self.gathered_stream(source, offsets.len(), range)?;
                Some(self.push(ExprKind::Gather { stream, offsets, border }, source.ty.clone()?))
            });
            let ty = source.as_ref().and_then(|source| source.ty.clone());
            self.declare_element(Symbol { ty, ..self.symbol(&name, SymbolKind::Gathered) }, value, range);
        }
    }

    /// The stream behind `source`, for the entry at `range`, which has so many offsets.
    fn gathered_stream(&mut self, source: &Path, offsets: usize, range: TextRange) -> Option<StreamParamId> {
        let Some(iterated) = source.symbol.iterated() else {
            let mut gathered = self.phase.gathered.iter();
            return gathered.find(|it| it.0 == source.symbol.name && it.1 == offsets).map(|it| it.2);
        };
        if iterated.dimensions() != offsets {
            let (has, given) = (count(iterated.dimensions(), "dimension"), count(offsets, "offset"));
            self.report(
                Code::BadGather,
                range,
                format!("`{}` has {has}, but this gathers with {given}", iterated.name),
            )
            .also(iterated.site.clone(), "declared here")
            .help("give one offset for each dimension");
            return None;
        }
        self.stream(source, Flow::In).map(|(stream, _)| stream)
    }

    fn can_gather(&mut self, source: &Path) -> bool {
        let Symbol { name, kind, site, flow, .. } = &*source.symbol;
        let (what, help) = match (kind, flow) {
            (SymbolKind::Iterator, _) => return self.allow(source, Flow::In, None),
            _ if source.is_stream() => ("a whole stream".into(), "read it by index, as in `S[i]`"),
            _ if self.draft.is_inline => (a(kind.name()), "gather from an iterator"),
            (SymbolKind::Parameter, Some((Flow::Out, _))) => ("an `out` parameter".into(), "declare it `inout`"),
            (SymbolKind::Parameter, _) => return true,
            _ => (a(kind.name()), "gather from an `in` or `inout` parameter that is given an iterator"),
        };
        self.report(Code::BadGather, source.range, format!("`{name}` is {what}, so it has no neighbours to gather"))
            .also(site.clone(), "declared here")
            .help(help);
        false
    }

    fn offsets(&mut self, entry: &ast::GatherEntry) -> Option<Vec<i32>> {
        let offsets = entry.offsets().map(|offset| {
            let negative = offset.sign().is_some_and(|sign| sign.kind() == SyntaxKind::Minus);
            self.integer(offset.number()?.text(), negative, range_of(&offset))
        });
        let offsets: Vec<i32> = offsets.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        if !check_dimensions(&mut self.facts, offsets.len(), range_of(entry), "offsets") {
            return None;
        }
        if offsets.iter().all(|&offset| offset == 0) {
            self.report(Code::BadGather, range_of(entry), "an offset of zero is the element itself")
                .help("use the parameter as it is");
        }
        Some(offsets)
    }

    /// The hidden arguments: the stream behind each parameter that the callee gathers from.
    pub(super) fn pass_gathered(&mut self, call: &Resolved) -> Vec<Option<Arg>> {
        let callee = &call.symbol.name;
        let mut faulty = Vec::new();
        let pass = |gathered: &Gathered| {
            let (arg, name) = (&call.args[gathered.param], &call.signature.params[gathered.param].name);
            let iterator =
                arg.path().filter(|path| path.inner.is_empty()).and_then(|path| Some((path, path.symbol.iterated()?)));
            let (message, help) = match (self.is_in_kernel(), iterator) {
                (false, Some((path, stream))) if stream.dimensions() == gathered.dimensions => {
                    return self.stream(path, Flow::In).map(|(stream, fields)| Arg::Stream(stream, fields));
                }
                _ if faulty.contains(&gathered.param) => return None,
                (true, _) if !faulty.is_empty() => return None,
                (true, _) => (
                    format!("`{callee}` gathers, so no kernel can call it"),
                    "gather in the calling kernel, and pass the neighbours as values",
                ),
                (_, Some((_, stream))) => (
                    format!(
                        "`{callee}` gathers with {}, but `{}` has {}",
                        count(gathered.dimensions, "offset"),
                        stream.name,
                        count(stream.dimensions(), "dimension")
                    ),
                    "give one offset for each dimension",
                ),
                _ => {
                    arg.operand.as_ref().filter(|_| !arg.path().is_some_and(Path::is_stream))?;
                    let what = match arg.path() {
                        Some(path) if path.inner.is_empty() => a(path.symbol.kind.name()),
                        Some(_) => "an indexed value".into(),
                        None => "an expression".into(),
                    };
                    (
                        format!("`{callee}` gathers from `{name}`, but {what} has no neighbours"),
                        "pass an iterator, or a field of one",
                    )
                }
            };
            faulty.push(gathered.param);
            self.report(Code::BadGather, arg.range, message).also(gathered.site.clone(), "gathered here").help(help);
            None
        };
        call.signature.gathers.iter().map(pass).collect()
    }
}
