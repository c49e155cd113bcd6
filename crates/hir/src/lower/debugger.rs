//! Lowers a debugger's expression by itself.

use cgis_ir::{Arena, Function, FunctionId, Type, Vector};
use cgis_syntax::{TextSize, ast};

use super::link::Linker;
use crate::checker::{Checker, Context};
use crate::whole::option_diagnostics;
use crate::{Database, Diagnostic, Facts, Holder, Profile, Scope, item_at};

/// The text before an expression that makes a line of it.
const OPENING: &str = "//@ let value = ";

/// An expression as a function whose last parameter is its value.
#[derive(Clone, Debug)]
pub struct Expression {
    /// That function, and all that it calls.
    pub functions: Arena<Function>,
    pub function: FunctionId,
    /// What the other parameters stand for; never an extent, a counter or the position.
    pub args: Vec<Holder>,
    pub ty: Type,
}

impl Scope {
    /// Checks and lowers an expression of any type. The error is its first fault.
    pub fn expression(&self, db: &Database, text: &str) -> Result<Expression, String> {
        self.lower(db, text, None)
    }

    /// The same for an expression that has to be a `bool`.
    pub fn condition(&self, db: &Database, text: &str) -> Result<Expression, String> {
        self.lower(db, text, Some(&Vector::BOOL.into()))
    }

    fn lower(&self, db: &Database, text: &str, wanted: Option<&Type>) -> Result<Expression, String> {
        let file = db.scratch("expression", &format!("{OPENING}{}", text.replace(['\r', '\n'], " ")));
        if let Some(fault) = option_diagnostics(db, file, &[]).first() {
            return Err(fault.message.clone());
        }
        let item = item_at(db, file, TextSize::of(OPENING));
        let parts = item.and_then(|item| match item.syntax::<ast::RunLine>(db)?.directive()? {
            ast::RunDirective::RunLet(line) => Some((item, line.value()?)),
            _ => None,
        });
        let (item, expr) = parts.ok_or("this is not an expression")?;
        let mut checker = Checker::new(db, self.root, Context::Procedure, Facts::new(item));
        let checked = checker.expression_in_scope(&expr, self, wanted);
        if let Some(Diagnostic { message, .. }) = checker.facts.faults.iter().find(|fault| fault.is_error()) {
            return Err(message.clone());
        }
        let mut linker = Linker::new(db, self.root);
        let linked = checked.and_then(|(closure, args)| {
            let ty = closure.code.function.variables.values().last()?.ty.clone();
            Some((linker.formula(&closure)?.function, args, ty))
        });
        let (function, args, ty) =
            linked.ok_or("a template that this calls does not fit the types of its arguments")?;
        linker.program.apply_hints(Profile::Cpu);
        Ok(Expression { functions: linker.program.functions, function, args, ty })
    }
}
