//! The statements `gather`, `lookup` and `writeback`, and the order that they must have in a kernel.
//!
//! A procedure gathers from a value parameter, but the neighbours lie in the caller's stream. So each gathered
//! parameter gets a hidden stream parameter, for which a call passes the stream behind its iterator.

use cgis_ir::{Arg, Combine, ExprId, ExprKind, Flow, StreamParamId};
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};

use crate::checker::Checker;
use crate::checker::assign::combining;
use crate::checker::call::Resolved;
use crate::checker::literal::Sign;
use crate::checker::operators::Side;
use crate::checker::path::Path;
use crate::checker::stmt::keyword;
use crate::decl::{Gathered, border, check_dimensions};
use crate::extensions::Extension;
use crate::facts::AccessKind;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::{a, count};
use crate::{Capability, Code, Facts, Symbol, SymbolKind};

/// The parts of a procedure's body, in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Part {
    Gathers,
    Lookups,
    Others,
    Writebacks,
}

impl Part {
    fn of(stmt: &ast::Stmt) -> Option<Self> {
        Some(match stmt {
            ast::Stmt::EmptyStmt(_) | ast::Stmt::Hint(_) => return None,
            ast::Stmt::Gather(_) => Self::Gathers,
            ast::Stmt::Lookup(_) => Self::Lookups,
            ast::Stmt::Writeback(_) => Self::Writebacks,
            _ => Self::Others,
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gathers => "a `gather`",
            Self::Lookups => "a `lookup`",
            Self::Others => "an ordinary statement",
            Self::Writebacks => "a `writeback`",
        }
    }
}

/// How far a procedure's body has got.
#[derive(Default)]
pub(super) struct KernelState {
    /// Each part so far, with its first statement.
    starts: Vec<(Part, TextRange)>,
    disordered: bool,
    /// Whether the procedure is a reduction, and so may reach no other element.
    pub reduction: bool,
    /// The hidden stream for each gathered parameter and number of offsets.
    pub gathered: Vec<(cgis_ir::Name, usize, StreamParamId)>,
}

impl KernelState {
    /// Reports a statement that reaches other elements, if it stands in a block, a branch or a loop.
    pub(super) fn check_nesting(&self, facts: &mut Facts, stmt: &ast::Stmt) {
        let Some(part) = Part::of(stmt) else { return };
        let help = match part {
            Part::Gathers => "move it to the start of the kernel",
            Part::Lookups => "index the stream, as in `table[i]`, which can stand anywhere",
            Part::Writebacks => "write a store, as in `table[i] = value;`, which can stand anywhere",
            Part::Others => return,
        };
        if self.reduction {
            return Self::report_in_reduction(facts, stmt, part);
        }
        let message = format!("{} cannot stand in a block, a branch or a loop", part.name());
        facts.report(Code::StatementOrder, range_of(stmt), message).help(help);
    }

    fn report_in_reduction(facts: &mut Facts, stmt: &ast::Stmt, part: Part) {
        facts
            .report(Code::BadReduction, keyword(stmt.syntax()), format!("a reduction cannot have {}", part.name()))
            .help("compute the values in a step of their own, and reduce those");
    }

    /// Checks that `stmt`, at the top level of a kernel, may follow the statements before it.
    pub(super) fn check_order(&mut self, facts: &mut Facts, stmt: &ast::Stmt) {
        let Some(part) = Part::of(stmt) else { return };
        let range = range_of(stmt);
        if self.reduction && part != Part::Others {
            Self::report_in_reduction(facts, stmt, part);
        } else if let Some(&(later, first)) = self.starts.iter().find(|(other, _)| *other > part) {
            if !std::mem::replace(&mut self.disordered, true) {
                let first = facts.site(first);
                facts
                    .report(Code::StatementOrder, range, format!("{} cannot follow {}", part.name(), later.name()))
                    .also(first, "it has to come before this")
                    .help("the order is: gathers, lookups, everything else, writebacks");
            }
        } else if self.starts.last().is_none_or(|(last, _)| *last < part) {
            self.starts.push((part, range));
        }
    }
}

impl Checker<'_> {
    /// Declares a variable that holds an element of a stream.
    pub(super) fn declare_element(&mut self, symbol: Symbol, value: Option<ExprId>, range: TextRange) {
        let variable = self.declare_variable(symbol, range.end());
        if let Some(value) = value {
            self.draft.emit_assign(variable.into(), value, range);
        }
    }

    /// The stream that a `lookup` or a `writeback` names. Anything else is reported under `code`.
    fn named_stream(&mut self, name: Option<ast::NameRef>, code: Code) -> Option<Path> {
        let path = self.resolve(&name?)?;
        if path.is_stream() {
            return Some(path);
        }
        let help = match path.ty.as_ref().filter(|ty| ty.fields().is_empty() && ty.components() > 1) {
            Some(_) => "an array, a vector or a matrix is read and assigned by an index, as in `a[i]`",
            None if self.draft.is_inline => "name the stream itself",
            None => "a stream parameter is declared like `in float table<_>`",
        };
        self.report(code, path.range, format!("`{}` is not a stream", path.name()))
            .also(path.symbol.site.clone(), "declared here")
            .help(help);
        None
    }

    /// The positions in angle brackets. Those of a lookup have to be parameters.
    fn named_positions(
        &mut self,
        stream: Option<&Path>,
        list: Option<ast::PositionList>,
        code: Code,
    ) -> Option<Vec<ExprId>> {
        let list = list?;
        let mut position = |name: &ast::NameRef| {
            let path = self.resolve(name)?;
            // What a kernel in a `forall` does not declare itself acts as a parameter.
            let is_outer =
                self.draft.is_inline && !matches!(path.symbol.storage, Storage::Variable(_) | Storage::Constant(_));
            let is_parameter = is_outer || path.symbol.kind == SymbolKind::Parameter;
            if path.is_stream() || code == Code::BadLookup && !is_parameter {
                let what = if code == Code::BadLookup { "a value parameter" } else { "a variable" };
                let fault =
                    self.report(code, path.range, format!("`{}` is not {what}, so it is no position", path.name()));
                fault.help = (code == Code::BadLookup).then(|| "`table[i]` reads at any position".into());
                return None;
            }
            self.read(&path)
        };
        let given: Vec<Side> = list.positions().map(|name| (position(&name), range_of(&name))).collect();
        if given.len() == 3 {
            self.extension(range_of(&list), Extension::ThirdDimension);
        }
        self.single_positions(stream, given, range_of(&list), code)
    }

    pub(super) fn lookup_statement(&mut self, lookup: &ast::Lookup) {
        let stream = self.named_stream(lookup.stream(), Code::BadLookup);
        let is_readable = stream.as_ref().is_some_and(|stream| self.allow(stream, Flow::In, None));
        for entry in lookup.entries() {
            let positions = self.named_positions(stream.as_ref(), entry.position_list(), Code::BadLookup);
            let Some(name) = entry.name() else { continue };
            let ty = stream.as_ref().and_then(|stream| stream.ty.clone());
            let element = if is_readable { stream.clone().zip(positions) } else { None };
            let value =
                element.and_then(|(stream, positions)| self.read(&Path { positions: Some(positions), ..stream }));
            self.declare_element(Symbol { ty, ..self.symbol(&name, SymbolKind::LookedUp) }, value, range_of(&entry));
        }
    }

    pub(super) fn writeback(&mut self, writeback: &ast::Writeback) {
        self.facts.capabilities.push((keyword(writeback.syntax()), Capability::Writebacks));
        let combine = writeback.combine().and_then(combining);
        let flow = if combine.is_some() { Flow::InOut } else { Flow::Out };
        let stream = self.named_stream(writeback.stream(), Code::BadWriteback);
        let mut written = stream.clone().filter(|stream| self.allow(stream, flow, None));
        if let Some(token) = writeback.op_token()
            && combine.is_some()
        {
            self.extension(token.text_range(), Extension::CombiningWriteback);
            written =
                written.filter(|stream| self.can_combine(stream, stream.ty.as_ref(), token.text(), token.text_range()));
        }
        if let Some(stream) = &written {
            self.note_access(stream, AccessKind::Store(combine), range_of(writeback));
        }
        for entry in writeback.entries() {
            let value = entry.value().and_then(|name| {
                let path = self.resolve(&name)?;
                let value = self.read(&path)?;
                self.coerce(value, path.range, written.as_ref()?.ty.as_ref()?)
            });
            let list = entry.position_list();
            let positions = self.named_positions(stream.as_ref(), list.clone(), Code::BadWriteback);
            let (Some(stream), Some(_), Some(value)) = (written.clone(), &positions, value) else { continue };
            let element = Path { positions, ..stream };
            if let Some(combine) = combine
                && self.draft.is_in_place(&element)
            {
                let value = self.combined_in_place(&element, list, combine, value);
                value.and_then(|value| self.store(&element, None, value, None, range_of(&entry)));
            } else {
                self.store(&element, None, value, combine, range_of(&entry));
            }
        }
    }

    /// What a combining writeback leaves in the `element` at `list` of an `inplace` stream, where it is a plain read
    /// and write.
    fn combined_in_place(
        &mut self,
        element: &Path,
        list: Option<ast::PositionList>,
        combine: Combine,
        value: ExprId,
    ) -> Option<ExprId> {
        // An expression has one user, so the read needs positions of its own.
        let positions = self.recheck(|this| this.named_positions(Some(element), list, Code::BadWriteback)).0?;
        let old = self.load_element(element, &positions)?;
        Some(self.draft.push_binary(combine.op(), old, value))
    }

    pub(super) fn gather(&mut self, gather: &ast::Gather) {
        let source = gather.source().and_then(|name| self.resolve(&name)).filter(|source| self.can_gather(source));
        let border = border(&mut self.facts, gather.border()).unwrap_or_default();
        for entry in gather.entries() {
            let range = range_of(&entry);
            let offsets = self.offsets(&entry);
            let Some(name) = entry.name() else { continue };
            let value = source.as_ref().zip(offsets).and_then(|(source, offsets)| {
                let stream = self.gathered_stream(source, offsets.len(), range)?;
                Some(self.draft.push(ExprKind::Gather { stream, offsets, border }, source.ty.clone()?))
            });
            let ty = source.as_ref().and_then(|source| source.ty.clone());
            self.declare_element(Symbol { ty, ..self.symbol(&name, SymbolKind::Gathered) }, value, range);
        }
    }

    /// The stream behind `source`, for the entry at `range`, which has so many offsets.
    fn gathered_stream(&mut self, source: &Path, offsets: usize, range: TextRange) -> Option<StreamParamId> {
        let Some(iterated) = source.symbol.iterated() else {
            let mut gathered = self.kernel.gathered.iter();
            return gathered.find(|it| it.0 == source.symbol.name && it.1 == offsets).map(|it| it.2);
        };
        if iterated.dimensions() != offsets {
            let has = count(iterated.dimensions(), "dimension");
            let given = count(offsets, "offset");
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
            let is_negative = offset.sign().is_some_and(|sign| sign.kind() == SyntaxKind::Minus);
            let sign = if is_negative { Sign::Minus } else { Sign::Plus };
            self.integer(offset.number()?.text(), sign, range_of(&offset))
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
            let arg = &call.args[gathered.param];
            let name = &call.signature.params[gathered.param].name;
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
                    if arg.operand.is_none() || arg.path().is_some_and(Path::is_stream) {
                        return None;
                    }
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
