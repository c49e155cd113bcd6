//! A whole procedure: its parameters, its own sizes and streams, and the warnings for what it leaves unused.
//!
//! A kernel becomes one function. A procedure of steps becomes actions on streams and sizes that it numbers for itself,
//! and that each call replaces with the caller's.

use cgis_ir::{Flow, Name, Packing, Param, Shape, SizeId, StreamId, Type, Vector};
use cgis_syntax::{TextRange, TextSize, ast};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::control::{Action, Steps};
use crate::checker::{Checker, Context, Unlinked};
use crate::decl::{
    GlobalSize, GlobalStream, Instance, Parameter, Rule, check_dimensions, procedure_symbol, read_packing, signature,
    spelling,
};
use crate::extensions::Extension;
use crate::facts::ConstructKind;
use crate::hints::check_hints;
use crate::items::{is_broken, range_of};
use crate::symbol::Storage;
use crate::whole::CodeSize;
use crate::words::a;
use crate::{Capability, Code, Db, Facts, File, Reference, Symbol, SymbolKind};

/// A checked procedure. Its code is complete only if it has no errors and all its types are known.
pub(crate) struct Body {
    pub facts: Facts,
    pub code: Unlinked,
    pub code_size: CodeSize,
}

#[salsa::tracked(no_eq)]
pub(crate) fn body(db: &dyn Db, root: File, instance: Instance) -> Body {
    let signature = signature(db, root, instance.clone());
    let mut checker = Checker::new(db, root, Context::Procedure, signature.facts.clone());
    checker.type_variables = &signature.type_variables;
    checker.kernel.reduction = signature.is_reduction();
    let symbol = procedure_symbol(db, &instance.item);
    let range = symbol.site.range;
    if let Some(syntax) = instance.item.syntax::<ast::Procedure>(db) {
        checker.facts.broken = is_broken(&syntax);
        if syntax.name().is_some() {
            checker.facts.declare(symbol);
        }
        checker.scoped(range_of(&syntax).end(), |checker| {
            let mut sizes = Vec::new();
            for (param, known) in syntax.params().zip(&signature.params) {
                checker.parameter(&param, known, &mut sizes);
            }
            for gathered in &signature.gathers {
                let Parameter { name, ty, .. } = &signature.params[gathered.param];
                let stream = checker.draft.add_stream(name, ty.as_ref(), gathered.dimensions, Flow::In);
                checker.draft.function.params.push(Param::Stream(stream));
                checker.kernel.gathered.push((name.clone(), gathered.dimensions, stream));
            }
            let head = TextRange::up_to(syntax.param_list().map_or(range, |list| range_of(&list)).end());
            checker.construct(ConstructKind::Procedure, head, syntax.hints(), None, None);
            for stmt in syntax.body().iter().flat_map(|body| body.statements()) {
                checker.top_level_statement(&stmt);
            }
        });
        checker.warn_of_unused_names(0);
    }
    let code = Unlinked { is_wrapper: false, ..checker.finish(&instance.name, range).code };
    Body { code_size: CodeSize::of(&code.function, code.statements.len()), code, facts: checker.facts }
}

/// What is known about a procedure of either kind.
pub(crate) fn procedure_facts(db: &dyn Db, root: File, instance: Instance) -> &Facts {
    if signature(db, root, instance.clone()).is_steps {
        &steps_body(db, root, instance).facts
    } else {
        &body(db, root, instance).facts
    }
}

#[salsa::tracked(no_eq)]
pub(crate) fn steps_body(db: &dyn Db, root: File, instance: Instance) -> Steps {
    let signature = signature(db, root, instance.clone());
    let mut checker = Checker::new(db, root, Context::Steps, signature.facts.clone());
    checker.type_variables = &signature.type_variables;
    checker.facts.holds_steps = true;
    if let Some(syntax) = instance.item.syntax::<ast::Procedure>(db) {
        checker.facts.broken = is_broken(&syntax);
        let symbol = procedure_symbol(db, &instance.item);
        let keyword = syntax.steps_token().map_or(symbol.site.range, |token| token.text_range());
        checker.extension(keyword, Extension::Steps);
        checker.facts.capabilities.push((keyword, Capability::Steps));
        if syntax.name().is_some() {
            checker.facts.declare(symbol);
        }
        check_hints(&mut checker.facts, syntax.hints(), None);
        checker.scoped(range_of(&syntax).end(), |checker| {
            for (param, known) in syntax.params().zip(&signature.params) {
                checker.step_parameter(&param, known);
            }
            for stmt in syntax.body().iter().flat_map(|body| body.statements()) {
                checker.step(&stmt);
            }
        });
        checker.warn_of_unused_data();
    }
    Steps { facts: checker.facts, control: checker.control }
}

impl Checker<'_> {
    /// Declares a parameter. `sizes` are the size names of the earlier ones.
    fn parameter(&mut self, syntax: &ast::Param, param: &Parameter, sizes: &mut Vec<Name>) {
        let Some(name) = syntax.name() else { return };
        let start = range_of(syntax).end();
        let flow = syntax.flow_token().map(|keyword| (param.flow, self.facts.site(keyword.text_range())));
        let symbol = Symbol { ty: param.ty.clone(), flow, ..self.symbol(&name, SymbolKind::Parameter) };
        let Some(list) = syntax.dim_list() else {
            let variable = self.declare_variable(symbol, start);
            self.draft.function.params.push(Param::Value(variable, param.flow));
            if param.flow == Flow::Out {
                self.assigned.start(variable, param.ty.as_ref().map_or(1, Type::components));
            }
            return;
        };
        let dimensions = param.sizes.len();
        let id = self.draft.add_stream(&param.name, param.ty.as_ref(), dimensions, param.flow);
        let stream = &mut self.draft.function.streams[id];
        stream.border = param.border;
        stream.is_in_place = param.is_in_place;
        self.draft.function.params.push(Param::Stream(id));
        let storage = if dimensions == 0 { Storage::None } else { Storage::StreamParam { id, dimensions } };
        self.declare(Symbol { kind: SymbolKind::StreamParameter, storage, ..symbol }, start);
        for (axis, dim) in (0..=u8::MAX).zip(list.dims()) {
            let Some(name) = dim.name() else { continue };
            if let Some(shared) = self.lookup(name.text()).filter(|known| sizes.contains(&known.name)) {
                self.facts.refer(range_of(&name), &shared);
            } else {
                sizes.push(name.text().into());
                let ty = Some(Vector::INT.into());
                let storage = Storage::Extent(id, axis);
                self.declare(Symbol { ty, storage, ..self.symbol(&name, SymbolKind::KernelSize) }, start);
            }
        }
    }

    /// Warns of the declarations from number `first` on that are not used, and of results that are not given.
    pub(super) fn warn_of_unused_names(&mut self, first: usize) {
        if self.facts.has_errors() {
            // What is faulty may well be the missing use or assignment.
            self.facts.faults.retain(|fault| !matches!(fault.code, Code::Unassigned | Code::EndlessLoop));
            return;
        }
        let mut is_read: FxHashMap<TextRange, bool> = FxHashMap::default();
        for reference in self.facts.references.iter().filter(|it| it.symbol.site.item == self.facts.item) {
            if let Some(usage) = reference.usage {
                *is_read.entry(reference.symbol.site.range).or_default() |= usage.reads();
            }
        }
        let sized: Vec<_> = (self.facts.scopes.iter())
            .filter_map(|(symbol, _)| if let Storage::Extent(stream, _) = symbol.storage { Some(stream) } else { None })
            .collect();
        let symbols: Vec<_> = self.facts.scopes[first..].iter().map(|(symbol, _)| symbol.clone()).collect();
        for symbol in symbols {
            let flow = symbol.flow.as_ref().map(|(flow, _)| *flow);
            let state = match (is_read.get(&symbol.site.range), &symbol.storage) {
                (_, Storage::Variable(_)) if flow == Some(Flow::Out) => {
                    self.assigned.check_result(&mut self.facts, &symbol);
                    continue;
                }
                (None, Storage::StreamParam { id, .. }) if sized.contains(id) => continue,
                (None, _) => "never used",
                (Some(false), _) if flow.is_none() => "assigned, but never read",
                _ => continue,
            };
            self.facts.unused(&symbol, state);
        }
    }

    fn step_parameter(&mut self, syntax: &ast::Param, param: &Parameter) {
        let Some(name) = syntax.name() else { return };
        let start = range_of(syntax).end();
        let flow = syntax.flow_token().map(|keyword| (param.flow, self.facts.site(keyword.text_range())));
        let symbol = Symbol { ty: param.ty.clone(), flow, ..self.symbol(&name, SymbolKind::Parameter) };
        let Some(list) = syntax.dim_list() else {
            let symbol = self.declare(Symbol { storage: Storage::ControlVariable, ..symbol }, start);
            return self.control.own.scalars.push(symbol);
        };
        let shape: Shape = list.dims().map(|dim| self.parameter_size(&dim, start)).collect();
        let symbol = Symbol { kind: SymbolKind::StreamParameter, ..symbol };
        let shape = Some(shape).filter(|shape| !shape.is_empty());
        self.declare_stream(symbol, shape, Some(Packing::Free), None, start);
    }

    /// The size that `n` or `_` stands for in a parameter.
    fn parameter_size(&mut self, dim: &ast::Dim, start: TextSize) -> SizeId {
        let Some(name) = dim.name() else { return self.add_size("_".into(), Rule::Named, range_of(dim)) };
        if let Some(shared) = self.lookup(name.text())
            && let Storage::Size(id) = shared.storage
        {
            self.facts.refer(range_of(&name), &shared);
            return id;
        }
        let id = self.add_size(name.text().into(), Rule::Named, range_of(&name));
        let symbol = self.symbol(&name, SymbolKind::KernelSize);
        self.declare(Symbol { ty: Some(Vector::INT.into()), storage: Storage::Size(id), ..symbol }, start);
        id
    }

    fn add_size(&mut self, name: Name, rule: Rule, range: TextRange) -> SizeId {
        self.control.own.sizes.push(GlobalSize { name, rule, site: self.facts.site(range) });
        SizeId::new(self.control.own.sizes.len() - 1)
    }

    /// Declares a stream of the procedure, which has an id unless its shape is faulty.
    fn declare_stream(
        &mut self,
        symbol: Symbol,
        shape: Option<Shape>,
        packing: Option<Packing>,
        layout: Option<TextRange>,
        start: TextSize,
    ) -> Option<StreamId> {
        let Some(shape) = shape else {
            self.declare(symbol, start);
            return None;
        };
        let id = StreamId::new(self.control.own.streams.len());
        let layout = self.facts.site(layout.unwrap_or(symbol.site.range));
        let symbol = self.declare(Symbol { storage: Storage::Stream(id, shape.clone()), ..symbol }, start);
        self.control.own.streams.push(GlobalStream { symbol, shape, packing, layout });
        Some(id)
    }

    /// `intern float a<n>, b<(n / 2)>;`
    pub(super) fn local_streams(&mut self, data: &ast::Data) {
        let element = self.resolve_type(data.ty());
        for declarator in data.declarators() {
            let Some(name) = declarator.name() else { continue };
            let range = range_of(&declarator);
            let ty = self.declared_type(&name, element.clone());
            let shape = declarator.size_list().and_then(|list| self.local_shape(&list));
            let layout = declarator.layout();
            let packing = layout.as_ref().map_or(Some(Packing::Free), |it| self.local_packing(it, ty.as_ref()));
            let symbol = Symbol { ty, ..self.symbol(&name, SymbolKind::LocalStream) };
            if let Some(id) = self.declare_stream(symbol, shape, packing, layout.as_ref().map(range_of), range.end()) {
                self.add_action(Action::Clear(id, range));
            }
        }
    }

    fn local_shape(&mut self, list: &ast::SizeList) -> Option<Shape> {
        let sizes: Vec<Option<SizeId>> = list.sizes().map(|size| self.local_size(&size)).collect();
        check_dimensions(&mut self.facts, sizes.len(), range_of(list), "sizes").then(|| sizes.into_iter().collect())?
    }

    fn local_size(&mut self, expr: &ast::Expr) -> Option<SizeId> {
        let mentioned = self.facts.references.len();
        let range = range_of(expr);
        let rule = self.size_rule(expr);
        self.discard();
        let rule = rule?;
        let references = &self.facts.references[mentioned..];
        let is_variable = |it: &&Reference| !matches!(it.symbol.storage, Storage::Constant(_) | Storage::Size(_));
        if let Some(Reference { range, symbol, .. }) = references.iter().find(is_variable).cloned() {
            let (what, help) = if symbol.kind == SymbolKind::LocalConstant {
                ("worked out during the run".into(), "write its expression here, in parentheses")
            } else {
                (a(symbol.kind.name()), "a local stream's sizes are made of constants and the parameters' size names")
            };
            self.report(Code::UnknownName, range, format!("`{}` is {what}, so it cannot give a size", symbol.name))
                .also(symbol.site.clone(), "declared here")
                .help(help);
            return None;
        }
        if let (ast::Expr::NameExpr(_), [only]) = (expr, references)
            && let Storage::Size(id) = only.symbol.storage
        {
            return Some(id);
        }
        let name = if let Rule::Fixed(value) = rule { value.to_string() } else { spelling(expr) };
        Some(self.add_size(name.into(), rule, range))
    }

    fn local_packing(&mut self, layout: &ast::Layout, element: Option<&Type>) -> Option<Packing> {
        let packing = read_packing(layout, element, &mut self.facts)?;
        if matches!(packing, Packing::Fixed { group: Some(_), .. }) {
            self.report(Code::BadPacking, range_of(layout), "a local stream lies in no group")
                .help("leave the group out, or declare the stream in INTERFACE");
            return None;
        }
        Some(packing)
    }

    /// Warns of the parameters, variables and local streams that nothing mentions. A stream may be there for its sizes.
    fn warn_of_unused_data(&mut self) {
        use SymbolKind::{ControlVariable, LocalStream, Parameter, StreamParameter};
        if self.facts.has_errors() {
            return;
        }
        let used =
            self.facts.references.iter().filter(|it| it.usage.is_some() && it.symbol.site.item == self.facts.item);
        let used: FxHashSet<TextRange> = used.map(|it| it.symbol.site.range).collect();
        for (symbol, _) in self.facts.scopes.clone() {
            let names_size = matches!(&symbol.storage, Storage::Stream(_, shape)
                if symbol.kind == StreamParameter && shape.iter().any(|&size| self.control.own.size(size).name != "_"));
            let is_data = matches!(symbol.kind, Parameter | StreamParameter | LocalStream | ControlVariable);
            if is_data && !names_size && !used.contains(&symbol.site.range) {
                self.facts.unused(&symbol, "never used");
            }
        }
    }
}

impl Facts {
    /// Warns that `symbol` is unused, in the words of `state`, unless its name says that this is meant.
    pub(crate) fn unused(&mut self, symbol: &Symbol, state: &str) {
        let Symbol { name, kind, site, .. } = symbol;
        if !name.starts_with('_') {
            self.report(Code::Unused, site.range, format!("the {} `{name}` is {state}", kind.name()))
                .help(format!("remove it, or call it `_{name}`"));
        }
    }
}
