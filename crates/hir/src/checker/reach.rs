//! Reaching other elements: gathers, lookups, indexing and writebacks.

use cgis_ir::{Combine, ExprId, ExprKind, Flow, StmtKind, StreamParamId};
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};

use crate::checker::operators::Side;
use crate::checker::path::Path;
use crate::checker::stmt::keyword;
use crate::checker::{Checker, Context};
use crate::decl::check_dimensions;
use crate::extensions::Extension;
use crate::facts::Writeback;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::{a, a_type, count};
use crate::{Ability, Code, Symbol, SymbolKind};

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
pub(super) struct Phase {
    /// Each part so far, with its first statement.
    starts: Vec<(Part, TextRange)>,
    disordered: bool,
    /// Whether the procedure is a reduction, and so may reach no other element.
    pub reduction: bool,
    /// The hidden stream for each gathered parameter and number of offsets.
    pub gathered: Vec<(cgis_ir::Name, usize, StreamParamId)>,
}

impl Checker<'_> {
    /// Checks that `stmt` may stand where it does.
    pub(super) fn check_order(&mut self, stmt: &ast::Stmt, top_level: bool) {
        let Some(part) = Part::of(stmt).filter(|part| top_level || *part != Part::Others) else { return };
        let range = range_of(stmt);
        if self.phase.reduction && part != Part::Others {
            self.report(Code::BadReduction, keyword(stmt.syntax()), format!("a reduction cannot have {}", part.name()))
                .help("compute the values in a step of their own, and reduce those");
        } else if !top_level {
            let message = format!("{} cannot stand in a block, a branch or a loop", part.name());
            self.report(Code::StatementOrder, range, message).help(match part {
                Part::Gathers => "move it to the start of the procedure",
                Part::Lookups => "index the stream, as in `table[i]`, or call a procedure that holds the lookup",
                _ => "call a procedure that holds it; or move it to the end, and give it a position of -1 to skip it",
            });
        } else if let Some(&(later, first)) = self.phase.starts.iter().find(|(other, _)| *other > part) {
            if !std::mem::replace(&mut self.phase.disordered, true) {
                let first = self.facts.site(first);
                self.report(Code::StatementOrder, range, format!("{} cannot follow {}", part.name(), later.name()))
                    .also(first, "it has to come before this")
                    .help("the order is: gathers, lookups, everything else, writebacks");
            }
        } else if self.phase.starts.last().is_none_or(|(last, _)| *last < part) {
            self.phase.starts.push((part, range));
        }
    }

    /// Declares a variable that holds an element of a stream.
    fn declare_element(&mut self, symbol: Symbol, value: Option<ExprKind>, range: TextRange) {
        let ty = symbol.ty.clone();
        let variable = self.declare_variable(symbol, range.end());
        if let Some((value, ty)) = value.zip(ty) {
            let value = self.push(value, ty);
            self.emit_assign(variable.into(), value, range);
        }
    }

    pub(super) fn gather(&mut self, gather: &ast::Gather) {
        let source = gather.source().and_then(|name| self.resolve(&name)).filter(|source| self.can_gather(source));
        let wrap = gather.wrap_token().inspect(|word| self.extension(word.text_range(), Extension::Wrap)).is_some();
        for entry in gather.entries() {
            let (range, offsets) = (range_of(&entry), self.offsets(&entry));
            let Some(name) = entry.name() else { continue };
            let value = source.as_ref().zip(offsets).and_then(|(source, offsets)| {
                let mut gathered = self.phase.gathered.iter();
                let &(_, _, stream) = gathered.find(|it| it.0 == source.symbol.name && it.1 == offsets.len())?;
                Some(ExprKind::Gather { stream, offsets, wrap })
            });
            let ty = source.as_ref().and_then(|source| source.ty.clone());
            self.declare_element(Symbol { ty, ..self.symbol(&name, SymbolKind::Gathered) }, value, range);
        }
    }

    fn can_gather(&mut self, source: &Path) -> bool {
        let Symbol { name, kind, site, flow, .. } = &*source.symbol;
        let (what, help) = match (kind, flow) {
            (SymbolKind::Parameter, Some((Flow::Out, _))) => ("an `out` parameter".into(), "declare it `inout`"),
            (SymbolKind::Parameter, _) => return true,
            (SymbolKind::StreamParameter, _) => ("a whole stream".into(), "read it with `lookup`"),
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

    /// The stream parameter that `path` is, if it is one and allows `flow`.
    fn stream_param(&mut self, path: &Path, flow: Flow, code: Code) -> Option<StreamParamId> {
        if let Storage::StreamParam { id, .. } = path.symbol.storage {
            return self.allow(path, flow, None).then_some(id);
        }
        let help = match (self.context, path.ty.as_ref().filter(|ty| ty.fields().is_empty() && ty.components() > 1)) {
            _ if path.is_stream() => "pass the stream to a procedure, and read it there",
            (_, Some(_)) => "an array, a vector or a matrix is read and assigned by an index, as in `a[i]`",
            (Context::Procedure, _) => "a stream parameter is declared like `in float table<_>`",
            _ => "only a procedure's stream parameters have positions",
        };
        self.report(code, path.range, format!("`{}` is not a stream parameter", path.name()))
            .also(path.symbol.site.clone(), "declared here")
            .help(help);
        None
    }

    /// Checks positions in `stream`, and makes them `int`s that are outside the stream if they were.
    fn positions(
        &mut self,
        stream: Option<&Path>,
        given: Vec<Side>,
        range: TextRange,
        code: Code,
    ) -> Option<Vec<ExprId>> {
        if let Some(stream) = stream.filter(|stream| stream.symbol.dimensions() != given.len()) {
            let width = if let [(Some(only), _)] = given[..] { self.vector(only).map(|ty| ty.width) } else { None };
            let help = match (width.map(usize::from) == Some(stream.symbol.dimensions()), width) {
                (true, Some(2)) => "a vector is no position; index with its components, as in `S[at.x, at.y]`",
                (true, _) => "a vector is no position; index with its components, as in `S[at.x, at.y, at.z]`",
                _ => "give one number for each dimension, x first",
            };
            let help = if code == Code::BadLookup { help } else { "give one variable for each dimension, x first" };
            let (has, given) = (count(stream.symbol.dimensions(), "dimension"), count(given.len(), "position"));
            self.report(code, range, format!("`{}` has {has}, but is given {given}", stream.name()))
                .also(stream.symbol.site.clone(), "declared here")
                .help(help);
            return None;
        }
        let position = |(value, range): Side| {
            let value = value?;
            let Some(ty) = self.vector(value).filter(|ty| ty.width == 1 && ty.base.is_number()) else {
                self.report(code, range, format!("a position is one number, but this is {}", a_type(self.ty(value))));
                return None;
            };
            Some(self.saturate_to_int(value, ty.base))
        };
        given.into_iter().map(position).collect::<Vec<_>>().into_iter().collect()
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
            if path.is_stream() || code == Code::BadLookup && path.symbol.kind != SymbolKind::Parameter {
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
        self.positions(stream, given, range_of(&list), code)
    }

    pub(super) fn lookup_statement(&mut self, lookup: &ast::Lookup) {
        let path = lookup.stream().and_then(|name| self.resolve(&name));
        let stream = path.as_ref().and_then(|path| self.stream_param(path, Flow::In, Code::BadLookup));
        let path = path.filter(Path::is_stream);
        for entry in lookup.entries() {
            let positions = self.named_positions(path.as_ref(), entry.position_list(), Code::BadLookup);
            let Some(name) = entry.name() else { continue };
            let symbol =
                Symbol { ty: path.as_ref().and_then(|it| it.ty.clone()), ..self.symbol(&name, SymbolKind::LookedUp) };
            let value = stream.zip(positions).map(|(stream, positions)| ExprKind::Lookup(stream, positions));
            self.declare_element(symbol, value, range_of(&entry));
        }
    }

    /// `S[…]`, for the stream `path`.
    pub(super) fn stream_element(&mut self, path: &Path, index: &ast::Index) -> Option<ExprId> {
        let (given, range) = (self.sides(index), range_of(index));
        let stream = self.stream_param(path, Flow::In, Code::BadLookup)?;
        self.extension(range, Extension::Indexing);
        let positions = self.positions(Some(path), given, range, Code::BadLookup)?;
        let element = self.push(ExprKind::Lookup(stream, positions), path.symbol.ty.clone()?);
        Some(self.push_fields(element, &path.fields))
    }

    pub(super) fn writeback(&mut self, writeback: &ast::Writeback) {
        let range = range_of(writeback);
        self.facts.demands.push((keyword(writeback.syntax()), Ability::Writebacks));
        let combine = writeback.combine().map(|op| match op {
            ast::BinaryOp::Min => Combine::Min,
            ast::BinaryOp::Max => Combine::Max,
            _ => Combine::Add,
        });
        let flow = if combine.is_some() { Flow::InOut } else { Flow::Out };
        let path = writeback.stream().and_then(|name| self.resolve(&name));
        let stream = path.as_ref().and_then(|path| self.stream_param(path, flow, Code::BadWriteback));
        let path = path.filter(Path::is_stream);
        let mut ty = path.as_ref().and_then(|path| path.ty.clone());
        if let Some(token) = writeback.op_token().filter(|_| combine.is_some()) {
            self.extension(token.text_range(), Extension::CombiningWriteback);
            if let Some(ty) = ty.take_if(|ty| !ty.as_vector().is_some_and(|ty| ty.base.is_number())) {
                let message = format!("`{token}` combines numbers, but this stream holds `{ty}`s");
                self.report(Code::TypeMismatch, token.text_range(), message);
            }
        }
        self.facts.writebacks.extend(stream.map(|stream| Writeback { stream, combine, range }));
        for entry in writeback.entries() {
            let value = entry.value().and_then(|name| {
                let path = self.resolve(&name)?;
                let value = self.read(&path)?;
                self.coerce(value, path.range, ty.as_ref()?)
            });
            let positions = self.named_positions(path.as_ref(), entry.position_list(), Code::BadWriteback);
            if let (Some(stream), Some(positions), Some(value)) = (stream, positions, value) {
                self.emit(StmtKind::Store { stream, positions, value, combine }, range_of(&entry));
            }
        }
    }
}
