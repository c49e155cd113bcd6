//! Scopes, what names stand for, and what may be done with that.

use std::sync::Arc;

use cgis_ir::{Access, Flow, Name, Type, VariableId};
use cgis_syntax::{TextRange, TextSize, ast};
use rustc_hash::FxHashMap;

use crate::checker::control::control_variables;
use crate::checker::path::Path;
use crate::checker::{Checker, Context};
use crate::decl::{constant_named, constants, global_named};
use crate::extensions::Extension;
use crate::items::range_of;
use crate::symbol::Storage;
use crate::words::{a, nearest};
use crate::{Code, ItemKind, Symbol, SymbolKind, foreign, is_library, limits};

/// The names that an item has declared for itself, as far as they are visible now.
#[derive(Default)]
pub(super) struct Locals {
    visible: FxHashMap<Name, Arc<Symbol>>,
    /// Each declaration, with what it hid (which is an error), and its index among the scopes of the facts.
    stack: Vec<(Arc<Symbol>, Option<Arc<Symbol>>, usize)>,
}

impl Checker<'_> {
    /// Runs `inside`, whose declarations end at `end`.
    pub(super) fn scoped<T>(&mut self, end: TextSize, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.stack.len();
        let result = inside(self);
        for (symbol, hidden, index) in self.locals.stack.drain(outer..).rev() {
            let (_, scope) = &mut self.facts.scopes[index];
            *scope = TextRange::new(scope.start(), end.max(scope.start()));
            if let Storage::Variable(variable) = symbol.storage {
                self.draft.scopes[variable.index()] = *scope;
            }
            match hidden {
                Some(hidden) => self.locals.visible.insert(symbol.name.clone(), hidden),
                None => self.locals.visible.remove(&symbol.name),
            };
        }
        result
    }

    /// A symbol for a name that is declared in this item, as yet with no type.
    pub(super) fn symbol(&self, name: &ast::Name, kind: SymbolKind) -> Symbol {
        Symbol::new(name.text(), kind, self.facts.site(range_of(name)))
    }

    /// Makes `symbol` visible from `start` on.
    pub(super) fn declare(&mut self, mut symbol: Symbol, start: TextSize) -> Arc<Symbol> {
        if let Some(earlier) = self.conflicting_symbol(&symbol.name) {
            self.facts.duplicate(symbol.site.range, &earlier);
            // Later uses could mean either of the two.
            (symbol.ty, symbol.storage) = (None, Storage::None);
        }
        let symbol = self.facts.declare(symbol);
        let hidden = self.locals.visible.insert(symbol.name.clone(), symbol.clone());
        self.locals.stack.push((symbol.clone(), hidden, self.facts.scopes.len()));
        self.facts.scopes.push((symbol.clone(), TextRange::empty(start)));
        symbol
    }

    /// Declares a variable of a procedure.
    pub(super) fn declare_variable(&mut self, symbol: Symbol, start: TextSize) -> VariableId {
        let variable = self.draft.add_variable(&symbol.name, symbol.ty.as_ref(), TextRange::empty(start));
        self.declare(Symbol { storage: Storage::Variable(variable), ..symbol }, start);
        variable
    }

    /// What a declaration of `name` would clash with here. The library's constants yield.
    pub(super) fn conflicting_symbol(&self, name: &str) -> Option<Arc<Symbol>> {
        self.lookup(name).filter(|it| it.kind != SymbolKind::Constant || !is_library(self.db, it.site.item.file))
    }

    /// What `name` stands for here.
    pub(super) fn lookup(&self, name: &str) -> Option<Arc<Symbol>> {
        let db = self.db;
        let root = self.root;
        let found = self.locals.visible.get(name).or_else(|| match self.context {
            Context::Procedure | Context::Steps => None,
            Context::Constant(earlier) | Context::Length(earlier) => earlier.get(name),
            Context::ControlDeclaration(earlier) => global_named(db, root, name.into()).as_ref().or(earlier.get(name)),
            Context::Size(globals) => globals.get(name).filter(|global| global.kind == SymbolKind::Size),
            Context::Control(step) => global_named(db, root, name.into())
                .as_ref()
                .or_else(|| control_variables(db, root).get(name).filter(|variable| variable.site.item.nth < step)),
            Context::Run => self.interface().by_name.get(name),
        });
        match self.context {
            Context::Constant(_) | Context::Length(_) => found.cloned(),
            _ => found.or_else(|| constant_named(db, root, name.into()).as_ref()).cloned(),
        }
    }

    /// The path that is just this name.
    pub(super) fn resolve(&mut self, name: &ast::NameRef) -> Option<Path> {
        let range = range_of(name);
        let Some(symbol) = self.lookup(name.text()) else {
            self.report_unknown(name.text(), range);
            return None;
        };
        let reference = self.facts.refer(range, &symbol);
        let path = Path::new(symbol, range, reference);
        if path.symbol.storage != Storage::None { Some(path) } else { None }
    }

    /// The path that `expr` is: `None` after a fault, and `Some(None)` if it is no path.
    pub(super) fn global_path(&mut self, expr: &ast::Expr) -> Option<Option<Path>> {
        let path = match expr {
            ast::Expr::NameExpr(name) => self.resolve(&name.name()?)?,
            ast::Expr::Field(field) => match self.global_path(&field.base()?)? {
                Some(path) if path.ty.as_ref().and_then(Type::as_vector).is_none() => {
                    self.extend(path, &field.name()?)?
                }
                _ => return Some(None),
            },
            ast::Expr::Index(index) => match self.global_path(&index.base()?)? {
                Some(path) if !path.is_stream() => self.index_path(path, index)?,
                _ => return Some(None),
            },
            _ => return Some(None),
        };
        self.facts.types.extend(path.ty.clone().map(|ty| (range_of(expr), ty)));
        Some(Some(path))
    }

    fn report_unknown(&mut self, name: &str, range: TextRange) {
        let db = self.db;
        let root = self.root;
        let message = format!("there is no `{name}` here");
        if self.facts.faults.len() > limits::DIAGNOSTICS {
            // It will not be shown, so it is worth no search.
            self.report(Code::UnknownName, range, message);
            return;
        }
        let (globals, rule) = match self.context {
            Context::Procedure | Context::Steps => (None, None),
            Context::Constant(_) => (None, Some("a constant can use only the constants before it")),
            Context::Length(_) => (None, Some("a length uses only literals and constants")),
            Context::Size(globals) => {
                (Some(globals), Some("a derived size uses constants, and sizes that stand alone in some declaration"))
            }
            Context::ControlDeclaration(_) | Context::Control(_) | Context::Run => {
                (Some(&self.interface().by_name), None)
            }
        };
        let constants = if let Context::Constant(earlier) | Context::Length(earlier) = self.context {
            earlier
        } else {
            &constants(db, root).by_name
        };
        let known =
            self.locals.visible.keys().chain(constants.keys()).chain(globals.into_iter().flat_map(|map| map.keys()));
        let similar = nearest(name, known.map(Name::as_str).chain(self.setting.names())).map(Name::new);
        let global = matches!(self.context, Context::Procedure | Context::Steps)
            .then(|| self.interface().by_name.get(name))
            .flatten();
        let ended =
            self.facts.scopes.iter().rev().find(|(symbol, _)| symbol.name == name).map(|(it, _)| it.site.clone());

        let fault = self.report(Code::UnknownName, range, message);
        if let Some(site) = ended {
            fault.also(site, "this one ended with its block").help("declare it before that block");
        } else if let Some(global) = global {
            fault.message = format!("a procedure cannot see the global {} `{name}`", global.kind.name());
            fault.also(global.site.clone(), "declared here").help("add a parameter for it, and pass it in CONTROL");
        } else if let Some(advice) = foreign::advice_on_name(name) {
            fault.help(advice);
        } else if let Some(ours) = foreign::value_named(name) {
            fault.suggest(Some(ours)).help(format!("in CGiS, write `{ours}`")).sure();
        } else {
            fault.help = rule.map(String::from);
            fault.suggest(similar.as_deref());
        }
    }

    /// Checks that `flow` may be applied to `path`, and notes it. `user` names the procedure that would.
    pub(super) fn allow(&mut self, path: &Path, flow: Flow, user: Option<&str>) -> bool {
        for &reference in &path.references {
            self.facts.references[reference].usage = Some(flow);
        }
        let owner = path.symbol.iterated().unwrap_or(&path.symbol);
        let declared = match &owner.storage {
            // `//@` lines do the host's work, and an `in` parameter is a copy.
            _ if matches!(self.context, Context::Run) => Flow::InOut,
            _ if owner.kind == SymbolKind::LocalConstant => Flow::In,
            Storage::Variable(_) | Storage::ControlVariable => Flow::InOut,
            Storage::Constant(_) | Storage::Size(_) | Storage::Extent(..) | Storage::Counter(_) => Flow::In,
            _ => owner.flow.as_ref().map_or(Flow::InOut, |(flow, _)| *flow),
        };
        let (what, verb) = match declared {
            Flow::In if flow.writes() => ("an input", "write to"),
            // Only a kernel's `out` stream cannot be read.
            Flow::Out if flow.reads() && !matches!(owner.storage, Storage::StreamParam { .. }) => {
                if owner.site.item.kind == ItemKind::Data {
                    self.extension(path.range, Extension::OutputRead);
                }
                return true;
            }
            Flow::Out if flow.reads() => ("an output", "read"),
            _ => return true,
        };
        let name = &owner.name;
        let user = user.map_or("this code".into(), |user| format!("`{user}`"));
        let Some((_, keyword)) = &owner.flow else {
            let message = format!("`{name}` is {}, so {user} cannot {verb} it", a(owner.kind.name()));
            self.report(Code::Flow, path.range, message)
                .also(owner.site.clone(), "declared here")
                .help("copy it into a variable, and change that");
            return false;
        };
        let global = owner.is_global() && matches!(owner.access(), Access::Extern(_));
        let help = if global { "declare it `extern inout`" } else { "declare it `inout`" };
        self.report(Code::Flow, path.range, format!("`{name}` is {what}, so {user} cannot {verb} it"))
            .also(keyword.clone(), format!("declared `{}` here", declared.name()))
            .help(help)
            .fix(format!("Declare `{name}` as `inout`"), keyword.clone(), "inout");
        false
    }

    /// Whether `path` is a value; reports it if it is a stream.
    pub(super) fn expect_value(&mut self, path: &Path) -> bool {
        if path.symbol.dimensions() == 0 || path.positions.is_some() {
            return true;
        }
        let element =
            format!("{}[{}]", path.symbol.name, ["i", "x, y", "x, y, z"][path.symbol.dimensions().min(3) - 1]);
        let help = match self.context {
            Context::Run => return self.element_in_setting(path),
            Context::Procedure => format!("name one element, as in `{element}`"),
            _ => format!("iterate over it with `forall`, or name one element, as in `{element}`"),
        };
        self.report(Code::TypeMismatch, path.range, format!("`{}` is a stream, not a value", path.name()))
            .also(path.symbol.site.clone(), "declared here")
            .help(help);
        false
    }

    /// The iterators that are visible now, in text order.
    pub(super) fn iterators(&self) -> Vec<Arc<Symbol>> {
        let symbols = self.locals.stack.iter().map(|(symbol, ..)| symbol);
        symbols.filter(|symbol| symbol.iterated().is_some()).cloned().collect()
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
