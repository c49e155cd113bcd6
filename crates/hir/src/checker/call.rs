//! Calls to procedures and templates, in CODE and in CONTROL.

use std::sync::Arc;

use cgis_ir::{Base, ExprId, ExprKind, StmtKind, Type};
use cgis_syntax::{TextRange, ast};

use crate::checker::expr::Operand;
use crate::checker::literal::{Literal, Term};
use crate::checker::path::Path;
use crate::checker::{Checker, Context};
use crate::decl::{Instance, Parameter, Signature, callable_named, is_struct_name, procedures, signature};
use crate::extensions::Extension;
use crate::facts::CallSite;
use crate::foreign::ForeignType;
use crate::items::range_of;
use crate::library::is_library;
use crate::words::{a_type, count, nearest};
use crate::{Builtin, Code, Symbol, SymbolKind, foreign};

/// One checked argument, not yet matched with its parameter.
pub(super) struct Argument {
    pub operand: Option<Operand>,
    pub range: TextRange,
    /// Whether it is `indexX(a)` or a function like it.
    pub is_index: bool,
    pub is_literal: bool,
    /// A literal expression has no operand until it is known where it goes.
    deferred: Option<Literal>,
}

impl Argument {
    pub(super) fn path(&self) -> Option<&Path> {
        let Some(Operand::Path(path)) = &self.operand else { return None };
        // An element of a stream counts as an expression.
        if path.positions.is_none() { Some(path) } else { None }
    }
}

/// A call whose callee is known, and whose arguments are as many as they should be.
pub(super) struct Resolved<'a> {
    pub symbol: Arc<Symbol>,
    pub instance: Instance,
    pub signature: &'a Signature,
    pub args: Vec<Argument>,
    pub range: TextRange,
    /// Its index among the calls of the facts.
    pub site: usize,
}

/// What a call stands as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Statement,
    Value,
    Step,
}

impl<'a> Checker<'a> {
    pub(super) fn call_statement(&mut self, call: &ast::Call) -> Option<()> {
        let resolved = self.resolve_call(call, Role::Statement)?;
        self.emit_call(&resolved)
    }

    pub(super) fn emit_call(&mut self, resolved: &Resolved) -> Option<()> {
        let call = self.pass_all(resolved)?;
        self.draft.emit(StmtKind::Call(call), resolved.range);
        Some(())
    }

    pub(super) fn call_as_value(&mut self, call: &ast::Call, name: &ast::NameRef) -> Option<ExprId> {
        if let Some(intrinsic) = self.intrinsic_named(name.text()) {
            return self.intrinsic(call, name.text(), intrinsic);
        }
        if matches!(self.context, Context::Length(_)) {
            self.report(Code::BadArray, range_of(call), "a length is a constant, and a call is none")
                .help("use literals, constants, operators and built-in functions");
            return None;
        }
        if matches!(self.context, Context::Constant(_) | Context::Size(_)) {
            if foreign::is_known(name.text()) {
                // A quick fix needs the arguments' types.
                for arg in call.args() {
                    self.value_for(&arg, None);
                }
            }
            self.report(Code::UnknownName, range_of(name), format!("`{}` cannot be called here", name.text()))
                .help("constants and sizes use only operators, built-in functions and conversions");
            return None;
        }
        let resolved = self.resolve_call(call, Role::Value)?;
        self.extension(resolved.range, Extension::CallAsValue);
        let call = self.pass_all(&resolved)?;
        Some(self.draft.push(ExprKind::Call(call), resolved.signature.params.last()?.ty.clone()?))
    }

    fn arguments(&mut self, call: &ast::Call) -> Vec<Argument> {
        let argument = |arg: ast::Expr| {
            let is_index = matches!(&arg, ast::Expr::Call(call) if self.index_axes(call).is_some());
            let is_index = is_index && !self.draft.is_inline;
            let deferred = self.deferred_literal(&arg);
            let operand = if deferred.is_some() { None } else { self.operand(&arg) };
            Argument { operand, range: range_of(&arg), is_index, is_literal: deferred.is_some(), deferred }
        };
        call.args().map(argument).collect()
    }

    /// Gives `arg` its operand, if it is a literal expression that still waits. `to` is as for [`Self::finish_term`].
    pub(super) fn finish_argument(&mut self, arg: &mut Argument, to: Option<Base>) {
        if let Some(literal) = arg.deferred.take() {
            arg.operand = self.finish_term(Term::Literal(literal), to).map(Operand::Value);
        }
    }

    /// Finds the callee, fills in a template's types, and counts the arguments.
    pub(super) fn resolve_call(&mut self, call: &ast::Call, role: Role) -> Option<Resolved<'a>> {
        let mut args = self.arguments(call);
        let resolved = self.resolve_callee(call, &mut args, role);
        for (index, arg) in args.iter_mut().enumerate() {
            let ty = resolved.as_ref().and_then(|call| call.signature.params[index].ty.as_ref());
            self.finish_argument(arg, ty.and_then(Type::base));
        }
        Some(Resolved { args, ..resolved? })
    }

    /// The call without its arguments.
    fn resolve_callee(&mut self, call: &ast::Call, args: &mut [Argument], role: Role) -> Option<Resolved<'a>> {
        let db = self.db;
        let root = self.root;
        let range = range_of(call);
        let Some(ast::Callee::Name(name)) = call.callee() else { return None };
        let Some(callable) = callable_named(db, root, name.text().into()) else {
            self.report_unknown_callee(call, &name);
            return None;
        };
        self.facts.refer(range_of(&name), &callable.symbol);
        let symbol = callable.symbol.clone();
        let mut instance = callable.instance.clone()?;
        let mut signature = self::signature(db, root, instance.clone());
        if signature.is_steps != (role == Role::Step) {
            self.report_wrong_kind(&symbol, role, range);
            return None;
        }
        let site = self.facts.calls.len();
        self.facts.calls.push(CallSite::new(instance.clone(), range));
        for (arg, param) in args.iter().zip(&signature.params) {
            self.expect(arg.range, param.ty.as_ref());
        }
        if signature.faulty || !self.count_arguments(&symbol, signature, args.len(), role, range) {
            return None;
        }
        if symbol.kind == SymbolKind::Template {
            if is_library(db, instance.item.file) {
                instance = self.library_instance(&instance, args)?;
            } else if let Some(types) = self.infer_types(&symbol, signature, args, range)?.into_iter().collect() {
                instance.types = types;
            }
            self.extension(range, Extension::TemplateCall);
            if !instance.types.is_empty() {
                signature = self::signature(db, root, instance.clone());
                self.facts.calls[site] = CallSite { instantiates: true, ..CallSite::new(instance.clone(), range) };
            }
        }
        if signature.faulty {
            None
        } else {
            Some(Resolved { symbol, instance, signature, args: Vec::new(), range, site })
        }
    }

    /// The type of each of a template's variables, as far as its argument has one.
    fn infer_types(
        &mut self,
        callee: &Symbol,
        open: &Signature,
        args: &mut [Argument],
        range: TextRange,
    ) -> Option<Vec<Option<Type>>> {
        let mut types = Vec::new();
        for (index, variable) in open.type_variables.iter().enumerate() {
            let Some(first) = open.params.iter().take(args.len()).position(|param| param.variable == Some(index))
            else {
                let message = format!("no argument says what `{}` is in this call to `{}`", variable.name, callee.name);
                self.report(Code::BadTemplate, range, message)
                    .also(variable.site.clone(), "this type variable")
                    .help(format!("declare an instance, as in `instance {}<…> name;`, and call that", callee.name));
                return None;
            };
            let param = &open.params[first];
            let arg = &mut args[first];
            // Nothing converts a literal that decides the type, so it stays in 32 bits.
            self.finish_argument(arg, Some(Base::Int));
            let ty = arg.operand.as_ref().and_then(|operand| self.operand_type(operand));
            types.push(match ty {
                Some(ty) => Some(self.labelled_with(param, |this| this.element_for(param, ty, arg.range))?),
                None => None,
            });
        }
        Some(types)
    }

    /// What an argument of type `given` makes of the variable in `param`, which may be declared like `T a[3]`.
    fn element_for(&mut self, param: &Parameter, given: Type, range: TextRange) -> Option<Type> {
        let mut ty = &given;
        for _ in 0..param.lengths {
            let Type::Array(items) = ty else {
                let wanted = if param.lengths == 1 { "an array" } else { "an array of arrays" };
                self.report(
                    Code::TypeMismatch,
                    range,
                    format!("{wanted} is needed here, but this is {}", a_type(&given)),
                );
                return None;
            };
            ty = &items.ty;
        }
        Some(ty.clone())
    }

    /// Reports a kernel that is called as a step, or steps that are called in another `role`.
    fn report_wrong_kind(&mut self, callee: &Symbol, role: Role, range: TextRange) {
        let name = &callee.name;
        let (message, help) = match role {
            Role::Step => (
                format!("`{name}` is a kernel, so its call needs a `forall`"),
                format!("write `forall (e in Stream) {name}(…);`, or `forall (i < 1) {name}(…);` to run it once"),
            ),
            Role::Statement | Role::Value => (
                format!("`{name}` is a procedure of steps, so its call is a step by itself"),
                format!("write `{name}(…);` in CONTROL or in a procedure of steps, outside any `forall`"),
            ),
        };
        self.report(Code::BadCall, range, message).also(callee.site.clone(), "declared here").help(help);
    }

    fn report_unknown_callee(&mut self, call: &ast::Call, name: &ast::NameRef) {
        let text = name.text();
        let range = range_of(name);
        let declared = procedures(self.db, self.root).by_name.keys().map(|name| name.as_str());
        let similar = nearest(text, declared.chain(Builtin::ALL.iter().map(|builtin| builtin.name)));
        let is_struct = is_struct_name(self.db, self.root, text);
        let fault = self.report(Code::UnknownName, range, format!("there is no procedure `{text}`"));
        match foreign::type_named(text) {
            _ if matches!(text, "sort" | "swap") => {
                _ = fault.help(format!("`{text}` is a step, and stands in no kernel"))
            }
            _ if text == "return" => fault.explain_return(),
            _ if let Some(formula) = foreign::formula(text, call.args().count()) => _ = fault.help(formula.help()),
            _ if let Some(advice) = foreign::advice_on_call(text) => _ = fault.help(advice),
            _ if is_struct => _ = fault.help(format!("a struct is built in braces, as in `{text} s = {{…}};`")),
            _ if Type::from_name(text).is_some() => {
                fault.help("a conversion is a value, and a struct or type variable of this name hides it");
            }
            Some(ForeignType { ty: Type::Vector(ty), .. }) if call.args().count() > 1 => self.advise_brackets(call, ty),
            Some(ForeignType { ty: Type::Vector(ty), .. }) if ty.base.is_signed_integer() => {
                fault.help(format!(
                    "write `{ty}(trunc(x))` for floats, as `{ty}(x)` rounds down, and `{ty}(x)` for integers"
                ));
            }
            Some(ours) => _ = fault.respell_type(&ForeignType { is_exact: false, ..ours }),
            None if foreign::is_known(text) => {}
            None => _ = fault.suggest(similar),
        }
    }

    fn count_arguments(
        &mut self,
        callee: &Symbol,
        signature: &Signature,
        given: usize,
        role: Role,
        range: TextRange,
    ) -> bool {
        let as_value = role == Role::Value;
        let name = &callee.name;
        let params = &signature.params;
        let texts: Vec<&str> = params.iter().map(|param| param.text.as_str()).collect();
        let mut help = format!("it is declared as `{name}({})`", texts.join(", "));
        let message = if as_value && !signature.gives_value() {
            help = "a call is a value only if the last parameter is an `out` value, and all others are `in`".into();
            format!("a call to `{name}` is a statement, not a value")
        } else if given + usize::from(as_value) == params.len() {
            return true;
        } else if as_value {
            help += ", and the last parameter is the value";
            format!("as a value, `{name}` takes {}, but is given {given}", count(params.len() - 1, "argument"))
        } else {
            format!("`{name}` takes {}, but is given {given}", count(params.len(), "argument"))
        };
        self.report(Code::BadCall, range, message).also(callee.site.clone(), "declared here").help(help);
        false
    }
}
