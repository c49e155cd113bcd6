//! A procedure of steps: its parameters, its sizes and its local streams.

use cgis_ir::{Name, Packing, Shape, SizeId, StreamId, Type, Vector};
use cgis_syntax::{TextRange, TextSize, ast};
use rustc_hash::FxHashSet;

use crate::checker::control::{Action, Needs, Steps};
use crate::checker::{Checker, Context, body};
use crate::decl::{
    GlobalSize, GlobalStream, Instance, Parameter, Rule, check_dimensions, procedure_symbol, read_packing, signature,
    spelling,
};
use crate::extensions::Extension;
use crate::hints::check_hints;
use crate::items::{is_broken, range_of};
use crate::symbol::Storage;
use crate::words::a;
use crate::{Capability, Code, Db, Facts, File, Reference, Symbol, SymbolKind};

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

    /// In a procedure of steps, makes a step of what the text so far needs of the sizes.
    pub(super) fn require_sizes(&mut self) {
        let control = &mut self.control;
        let (constraints, calls) = control.needs.last().map_or((0, 0), |last| (last.constraints.end, last.calls.end));
        let constraints = constraints..control.constraints.len();
        let calls = calls..self.facts.calls.len();
        if matches!(self.context, Context::Steps) && !(constraints.is_empty() && calls.is_empty()) {
            let needs = Needs { constraints, calls, is_certain: !control.may_be_dropped };
            control.needs.push(needs.clone());
            control.actions.push(Action::Require(needs));
        }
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
