//! Calls to procedures and templates, in CODE and in CONTROL.

mod faults;

use std::sync::Arc;

use cgis_ir::{Base, ExprId, ExprKind, StmtKind, Type};
use cgis_syntax::{TextRange, ast};

use crate::checker::expr::Operand;
use crate::checker::path::Path;
use crate::checker::precision::{Literal, Term};
use crate::checker::{Checker, Context};
use crate::decl::{Instance, Parameter, Signature, callable_named, signature};
use crate::extensions::Extension;
use crate::facts::CallSite;
use crate::items::range_of;
use crate::library::is_library;
use crate::words::a_type;
use crate::{Code, Symbol, SymbolKind, foreign};

/// One checked argument, not yet matched with its parameter.
pub(super) struct Argument {
    pub operand: Option<Operand>,
    pub range: TextRange,
    /// Whether it is `indexX(a)` or one of its kin.
    pub is_index: bool,
    pub is_literal: bool,
    /// A literal expression has no operand until it is known where it goes.
    waiting: Option<Literal>,
}

impl Argument {
    pub(super) fn path(&self) -> Option<&Path> {
        let Some(Operand::Path(path)) = &self.operand else { return None };
        // An element of a stream counts as an expression.
        path.positions.is_none().then_some(path)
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
enum Role {
    Statement,
    Value,
    Step,
}

impl<'a> Checker<'a> {
    pub(super) fn call_statement(&mut self, call: &ast::Call) -> Option<()> {
        let resolved = self.resolve_call(call, false)?;
        self.emit_call(&resolved)
    }

    pub(super) fn emit_call(&mut self, resolved: &Resolved) -> Option<()> {
        let call = self.pass_all(resolved)?;
        self.emit(StmtKind::Call(call), resolved.range);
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
                call.args().for_each(|arg| _ = self.value_for(&arg, None));
            }
            self.report(Code::UnknownName, range_of(name), format!("`{}` cannot be called here", name.text()))
                .help("constants and sizes use only operators, built-in functions and conversions");
            return None;
        }
        let resolved = self.resolve_call(call, true)?;
        self.extension(resolved.range, Extension::CallAsValue);
        let call = self.pass_all(&resolved)?;
        Some(self.push(ExprKind::Call(call), resolved.signature.params.last()?.ty.clone()?))
    }

    fn arguments(&mut self, call: &ast::Call) -> Vec<Argument> {
        let argument = |arg: ast::Expr| {
            let is_index = matches!(&arg, ast::Expr::Call(call) if self.index_axes(call).is_some());
            let is_index = is_index && !self.draft.is_inline;
            let waiting = self.waiting_literal(&arg);
            let operand = if waiting.is_some() { None } else { self.operand(&arg) };
            Argument { operand, range: range_of(&arg), is_index, is_literal: waiting.is_some(), waiting }
        };
        call.args().map(argument).collect()
    }

    /// Gives `arg` its operand, if it is a literal expression that still waits. `to` is as for [`Self::settle`].
    pub(super) fn settle_argument(&mut self, arg: &mut Argument, to: Option<Base>) {
        if let Some(literal) = arg.waiting.take() {
            arg.operand = self.settle(Term::Literal(literal), to).map(Operand::Value);
        }
    }

    /// Resolves a call of a kernel's procedure.
    pub(super) fn resolve_call(&mut self, call: &ast::Call, as_value: bool) -> Option<Resolved<'a>> {
        self.resolve_as(call, if as_value { Role::Value } else { Role::Statement })
    }

    /// Resolves a call of a procedure of steps.
    pub(super) fn resolve_step(&mut self, call: &ast::Call) -> Option<Resolved<'a>> {
        self.resolve_as(call, Role::Step)
    }

    /// Finds the callee, fills in a template's types, and counts the arguments.
    fn resolve_as(&mut self, call: &ast::Call, role: Role) -> Option<Resolved<'a>> {
        let mut args = self.arguments(call);
        let resolved = self.resolve_callee(call, &mut args, role);
        for (index, arg) in args.iter_mut().enumerate() {
            let ty = resolved.as_ref().and_then(|call| call.signature.params[index].ty.as_ref());
            self.settle_argument(arg, ty.and_then(Type::base));
        }
        Some(Resolved { args, ..resolved? })
    }

    /// The call without its arguments.
    fn resolve_callee(&mut self, call: &ast::Call, args: &mut [Argument], role: Role) -> Option<Resolved<'a>> {
        let (db, root, range) = (self.db, self.root, range_of(call));
        let Some(ast::Callee::Name(name)) = call.callee() else { return None };
        let Some(callable) = callable_named(db, root, name.text().into()) else {
            self.report_unknown_callee(call, &name);
            return None;
        };
        self.facts.refer(range_of(&name), &callable.symbol);
        let (symbol, mut instance) = (callable.symbol.clone(), callable.instance.clone()?);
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
        if signature.faulty || !self.count_arguments(&symbol, signature, args.len(), role == Role::Value, range) {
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
        (!signature.faulty).then_some(Resolved { symbol, instance, signature, args: Vec::new(), range, site })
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
            let (param, arg) = (&open.params[first], &mut args[first]);
            // Nothing converts a literal that decides the type, so it stays in 32 bits.
            self.settle_argument(arg, Some(Base::Int));
            let ty = arg.operand.as_ref().and_then(|operand| self.operand_type(operand));
            types.push(match ty {
                Some(ty) => Some(self.explaining(param, |this| this.element_for(param, ty, arg.range))?),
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
}
