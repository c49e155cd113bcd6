//! A whole procedure.

use cgis_ir::{Flow, Name, Param, Type, Vector};
use cgis_syntax::{TextRange, ast};
use rustc_hash::FxHashMap;

use crate::checker::{Checker, Context, Unlinked};
use crate::decl::{Instance, Parameter, procedure_symbol, signature};
use crate::facts::ConstructKind;
use crate::items::{is_broken, range_of};
use crate::symbol::Storage;
use crate::whole::CodeSize;
use crate::{Code, Db, Facts, File, Symbol, SymbolKind};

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
                let stream = checker.add_stream(name, ty.as_ref(), gathered.dimensions, Flow::In);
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
        let id = self.add_stream(&param.name, param.ty.as_ref(), dimensions, param.flow);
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
                    self.check_result(&symbol);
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
