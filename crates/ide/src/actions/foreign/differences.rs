//! What is valid both in C and in CGiS, with another meaning. It has no diagnostic, so only a translation rewrites it.
//!
//! Each rewrite leaves text that it does not match again, so the passes can look for them until none is left.

use cgis_hir::{Fix, TextRange};
use cgis_ir::{Base, Vector};
use cgis_syntax::ast::{AssignOp, BinaryOp};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::{Origins, callee_name, converted, grouped, needs_no_truncation};
use crate::actions::{Source, range_of};

impl Source<'_> {
    /// The rewrites that the types allow now. An expression waits for those inside it, which may change its type.
    pub(in crate::actions) fn silent_differences(self, origins: &Origins) -> Vec<Fix> {
        let mut fixes = Vec::new();
        let mut latest: Option<TextRange> = None;
        for node in self.c_nodes(origins).into_iter().rev() {
            if latest.is_some_and(|inner| node.text_range().contains_range(inner)) {
                continue;
            }
            if let Some(fix) = self.silent_difference(&node, origins) {
                fixes.push(fix);
                latest = Some(node.text_range());
            }
        }
        fixes
    }

    fn silent_difference(self, node: &SyntaxNode, origins: &Origins) -> Option<Fix> {
        if let Some(assign) = ast::Assign::cast(node.clone()) {
            return self.compound_assignment(&assign, origins);
        }
        let expr = ast::Expr::cast(node.clone())?;
        let is_in_function = origins.functions.hold(node.text_range());
        let own = match &expr {
            ast::Expr::Literal(_) => self.signed_number(&expr, origins),
            ast::Expr::Binary(binary) if !matches!(binary.op(), Some(BinaryOp::Shl | BinaryOp::Shr)) => {
                self.stay_unsigned(binary.lhs(), binary.rhs(), origins)
            }
            ast::Expr::Conditional(choice) => {
                let condition = if is_in_function && origins.is_glsl { choice.condition() } else { None };
                let joined = condition.and_then(|condition| self.join_comparison(&condition));
                joined.or_else(|| self.stay_unsigned(choice.then_value(), choice.else_value(), origins))
            }
            ast::Expr::Call(call) if callee_name(call) == "abs" => self.signed_magnitude(call),
            ast::Expr::Call(call) if is_in_function => self.compute_with_floats(call),
            _ => None,
        };
        own.or_else(|| self.truncate(&expr))
    }

    /// Spells each `int(x)` whose `x` has stayed faulty as WGSL does, so that it gets its fix once `x` has a type.
    pub(in crate::actions) fn mark_open_conversions(self, origins: &Origins) -> Vec<Fix> {
        let calls = self.c_nodes(origins).into_iter().filter_map(ast::Call::cast);
        let open = calls.filter(|call| callee_name(call) == "int").filter(|call| {
            call.args().next().is_some_and(|arg| self.type_of(&arg).is_none() && !needs_no_truncation(&arg))
        });
        open.filter_map(|call| self.write_as(call.syntax().first_token()?.text_range(), "i32")).collect()
    }

    fn c_nodes(self, origins: &Origins) -> Vec<SyntaxNode> {
        self.file.parse(self.db).syntax().descendants().filter(|node| origins.is_c(node.text_range())).collect()
    }

    /// C cuts a float towards zero where it becomes an integer, and CGiS rounds it down.
    fn truncate(self, expr: &ast::Expr) -> Option<Fix> {
        let range = range_of(expr);
        let (facts, start) = self.facts(range)?;
        let is_signed = |ty: Vector| ty.base.is_signed_integer();
        let is_assigned = facts.conversions.iter().any(|it| it.range + start == range && is_signed(it.to));
        let call =
            expr.syntax().parent().filter(|it| it.kind() == K::ArgList).and_then(|it| ast::Call::cast(it.parent()?));
        let is_converted = call.and_then(|call| Vector::from_name(&callee_name(&call))).is_some_and(is_signed);
        let is_floating = (is_assigned || is_converted) && self.vector_of(expr)?.base.is_floating();
        (is_floating && !needs_no_truncation(expr)).then(|| self.wrap(range, "trunc"))
    }

    /// The same for `k *= 0.5`, and [`Self::stay_unsigned`] for `u /= 2`.
    fn compound_assignment(self, assign: &ast::Assign, origins: &Origins) -> Option<Fix> {
        let AssignOp::Compound(op) = assign.op()? else { return None };
        let (target, value) = (assign.target()?, assign.value()?);
        let (to, from) = (self.vector_of(&target)?, self.vector_of(&value)?);
        if to.base.is_signed_integer() && from.base.is_floating() {
            let text = format!("{0} = trunc({0} {1} {2})", target.syntax(), op.text(), grouped(&value));
            return self.write_as(range_of(assign), &text);
        }
        if !matches!(op, BinaryOp::Div | BinaryOp::Rem) {
            return None;
        }
        if to.base.is_signed_integer() && from.base == to.base.unsigned() && !is_signed_number(&value, origins) {
            let text = format!("{0} = {0} {1} {2}", target.syntax(), op.text(), grouped(&value));
            return self.write_as(range_of(assign), &text);
        }
        if from.base.is_signed_integer() { self.stay_unsigned(Some(target), Some(value), origins) } else { None }
    }

    /// Where a signed and an unsigned integer of one size meet, C makes both unsigned, and CGiS both signed.
    fn stay_unsigned(self, left: Option<ast::Expr>, right: Option<ast::Expr>, origins: &Origins) -> Option<Fix> {
        let (left, right) = (left?, right?);
        let (left_type, right_type) = (self.vector_of(&left)?, self.vector_of(&right)?);
        let ((signed, ty), (unsigned, other)) = if left_type.base.is_signed_integer() {
            ((left, left_type), (right, right_type))
        } else {
            ((right, right_type), (left, left_type))
        };
        if !ty.base.is_signed_integer() || other.base != ty.base.unsigned() || is_signed_number(&unsigned, origins) {
            return None;
        }
        match signed.syntax().to_string().parse::<u32>() {
            Ok(number) if other.base == Base::Uint => self.write_as(range_of(&signed), &format!("0x{number:X}")),
            _ => Some(self.wrap(range_of(&signed), &other.base.times(ty.width).to_string())),
        }
    }

    /// A small hexadecimal number is an `int` in C. Beside a variable or as a whole value, that makes no difference.
    fn signed_number(self, number: &ast::Expr, origins: &Origins) -> Option<Fix> {
        let parent = number.syntax().parent()?;
        if !is_signed_number(number, origins) {
            return None;
        }
        let matters = match ast::Binary::cast(parent.clone()) {
            Some(binary) if binary.lhs().as_ref() == Some(number) => {
                let is_shifted = matches!(binary.op()?, BinaryOp::Shl | BinaryOp::Shr);
                is_shifted || is_signed_number(&binary.rhs()?, origins)
            }
            Some(_) => false,
            None => matches!(parent.kind(), K::Prefix | K::Paren | K::Conditional | K::Vector),
        };
        matters.then(|| self.wrap(range_of(number), "int"))
    }

    /// The `abs` of an `int` is an `int` in C.
    fn signed_magnitude(self, call: &ast::Call) -> Option<Fix> {
        let ty = self.vector_of(&call.args().next()?).filter(|ty| ty.base.is_signed_integer())?.to_string();
        let range = range_of(call);
        let is_converted =
            self.before(range.start()).ends_with(&format!("{ty}(")) && self.after(range.end()).starts_with(')');
        (!is_converted).then(|| self.wrap(range, &ty))
    }

    /// GLSL has no `mod` of integers, and no `clamp` of an integer between floats, so it converts the integer.
    fn compute_with_floats(self, call: &ast::Call) -> Option<Fix> {
        let name = callee_name(call);
        if !matches!(name.as_str(), "mod" | "clamp") || self.has_own(&name) {
            return None;
        }
        let args: Vec<ast::Expr> = call.args().collect();
        let types: Vec<Vector> = args.iter().map(|arg| self.vector_of(arg)).collect::<Option<_>>()?;
        let has_float = types.iter().any(|ty| ty.base.is_floating());
        let first = args.first()?;
        let ty = types[0];
        let differs = ty.base.is_integer() && (name == "clamp") == has_float;
        if differs { self.write_as(range_of(first), &converted(first, ty, Base::Float)) } else { None }
    }
}

fn is_signed_number(expr: &ast::Expr, origins: &Origins) -> bool {
    matches!(expr, ast::Expr::Literal(_)) && origins.signed_numbers.contains(&expr.syntax().to_string())
}
