//! Operands and targets that other languages take and CGiS refuses.

use cgis_hir::{COMPONENT_LETTERS, Diagnostic, Fix, TextRange, callable};
use cgis_ir::{Base, Type, Vector};
use cgis_syntax::ast::{AssignOp, BinaryOp};
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::{callee_name, converted, grouped, grouped_for};
use crate::actions::{QuickFix, Source, range_of};

impl Source<'_> {
    /// Fixes a value of the wrong type.
    pub(super) fn fix_operand(self, diagnostic: &Diagnostic) -> Option<QuickFix> {
        let range = diagnostic.primary.place.range;
        if &self.text()[range] == "*=" {
            return self.multiply_by_matrix(&self.around::<ast::Assign>(range)?);
        }
        let expr = self.expression_at(range)?;
        let found = self.vector_of(&expr)?;
        let parent = expr.syntax().parent()?;
        if let Some(binary) = ast::Binary::cast(parent.clone()) {
            return self.fix_side(&binary, &expr, found);
        }
        if ast::Prefix::cast(parent.clone()).is_some_and(|prefix| prefix.op() == Some(ast::PrefixOp::Not)) {
            return Some(QuickFix::sure(self.compare_with_zero(&expr)?));
        }
        let (facts, start) = self.facts(range)?;
        let expected =
            facts.expectations.iter().find(|(at, _)| *at + start == range).and_then(|(_, ty)| ty.as_vector());
        let target = ast::Assign::cast(parent.clone()).and_then(|assign| self.vector_of(&assign.target()?));
        let is_condition = parent.kind() == K::Conditional && parent.first_child().as_ref() == Some(expr.syntax());
        let wanted = expected.or(target).or(is_condition.then_some(Vector::BOOL))?;

        if wanted == Vector::BOOL && found.base == Base::Bool {
            return Some(QuickFix::sure(self.join_comparison(&expr)?));
        }
        if found.width != 1 && found.width != wanted.width {
            return None;
        }
        if wanted.base == Base::Bool {
            return Some(QuickFix { fix: self.compare_with_zero(&expr)?, is_sure: found.base.is_number() });
        }
        if parent.kind() == K::ArgList {
            return self.convert_argument(&expr, found, wanted);
        }
        (found.base == Base::Bool)
            .then(|| QuickFix::sure(self.wrap(range, &wanted.base.times(found.width).to_string())))
    }

    /// Converts an argument that is only read. For a float that becomes an integer, the rounding is a guess.
    fn convert_argument(self, arg: &ast::Expr, found: Vector, wanted: Vector) -> Option<QuickFix> {
        let call = ast::Call::cast(arg.syntax().parent()?.parent()?)?;
        let signature = callable(self.db, self.root, &callee_name(&call))?.1?;
        let param = signature.params.get(call.args().position(|other| other == *arg)?)?;
        if param.flow.writes() || param.is_stream() {
            return None;
        }
        let is_repeated = found.width != wanted.width;
        let text = if is_repeated { format!("{wanted}({})", arg.syntax()) } else { converted(arg, found, wanted.base) };
        let rounds = found.base.is_floating() && wanted.base.is_integer();
        Some(QuickFix { fix: self.write_as(range_of(arg), &text)?, is_sure: !rounds })
    }

    /// Fixes an operand of type `found` that its operator does not take.
    fn fix_side(self, binary: &ast::Binary, side: &ast::Expr, found: Vector) -> Option<QuickFix> {
        match binary.op()? {
            BinaryOp::BitXor if found.base.is_floating() => self.caret_as_power(binary),
            op @ (BinaryOp::Eq | BinaryOp::Ne) if found == Vector::BOOL => {
                let sides = [binary.lhs()?, binary.rhs()?];
                // `a == b == c` is a chain in Python, and `a max b == c` has lost its parentheses.
                let is_bool =
                    |side: &ast::Expr| self.vector_of(side) == Some(found) && !matches!(side, ast::Expr::Binary(_));
                if !sides.iter().all(is_bool) {
                    return None;
                }
                let differ = format!("{} xor {}", grouped(&sides[0]), grouped(&sides[1]));
                let text = if op == BinaryOp::Ne { differ } else { format!("not ({differ})") };
                Some(QuickFix::sure(self.write_as(range_of(binary), &grouped_for(binary.syntax(), text))?))
            }
            BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => {
                // As a value, Python's `a or b` is one of the two.
                let is_value = binary.syntax().parent().is_some_and(|it| matches!(it.kind(), K::Assign | K::Var));
                Some(QuickFix { fix: self.compare_with_zero(side)?, is_sure: !is_value })
            }
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div if found.base == Base::Bool => {
                let inner = if let ast::Expr::Paren(paren) = side { paren.inner()? } else { side.clone() };
                Some(QuickFix::sure(self.write_as(range_of(side), &converted(&inner, found, Base::Int))?))
            }
            _ => None,
        }
    }

    /// In C a `bool` is 0 or 1 beside any operator. Elsewhere, `a < b < c` and `a & b` may mean other things.
    pub(super) fn bool_as_int(self, range: TextRange) -> Option<Fix> {
        let is_bool = |expr: &ast::Expr| self.vector_of(expr) == Some(Vector::BOOL);
        let operand = self.expression_at(range).filter(is_bool)?;
        match ast::Expr::cast(operand.syntax().parent()?)? {
            ast::Expr::Binary(binary)
                if matches!(binary.op()?, BinaryOp::Eq | BinaryOp::Ne)
                    && is_bool(&binary.lhs()?)
                    && is_bool(&binary.rhs()?) =>
            {
                None
            }
            ast::Expr::Binary(_) | ast::Expr::Prefix(_) => Some(self.wrap(range, "int")),
            _ => None,
        }
    }

    fn compare_with_zero(self, number: &ast::Expr) -> Option<Fix> {
        self.vector_of(number).filter(|ty| ty.base.is_number())?;
        self.write_as(range_of(number), &grouped_for(number.syntax(), format!("{} != 0", grouped(number))))
    }

    /// GLSL's `==` of vectors asks whether all components are equal, and its `!=` whether any differs.
    pub(super) fn join_comparison(self, expr: &ast::Expr) -> Option<Fix> {
        let range = range_of(expr);
        self.vector_of(expr).filter(|ty| ty.base == Base::Bool && ty.width > 1)?;
        match expr {
            ast::Expr::Paren(paren) => self.join_comparison(&paren.inner()?),
            ast::Expr::Prefix(prefix) => self.join_comparison(&prefix.operand()?),
            ast::Expr::Binary(binary) => match binary.op()? {
                BinaryOp::Eq => Some(self.wrap(range, "hand")),
                BinaryOp::Ne => Some(self.wrap(range, "hor")),
                _ => [binary.lhs()?, binary.rhs()?].iter().find_map(|side| self.join_comparison(side)),
            },
            _ => None,
        }
    }

    /// `x ^ 2` as a power, which binds more tightly than all around it. It is sure if the exponent is a number.
    fn caret_as_power(self, caret: &ast::Binary) -> Option<QuickFix> {
        let mut base = caret.lhs()?.syntax().clone();
        while matches!(base.kind(), K::Binary | K::Prefix) {
            base = base.children().last()?;
        }
        let mut exponent = caret.rhs()?.syntax().clone();
        while exponent.kind() == K::Binary {
            exponent = exponent.first_child()?;
        }
        let range = base.text_range().cover(exponent.text_range());
        let is_decimal = exponent.descendants_with_tokens().filter_map(|it| it.into_token()).all(|token| {
            token.kind().is_trivia() || matches!(token.kind(), K::Int | K::Float | K::Minus | K::LParen | K::RParen)
        });
        let is_chained = |rest: &str| rest.trim_start().starts_with('^');
        let follows_caret = self.text()[..range.start().into()].trim_end().ends_with('^');
        let is_sure =
            is_decimal && !is_chained(&self.text()[range.end().into()..]) && !follows_caret && !self.has_own("pow");
        let bare = |node: &SyntaxNode| {
            let inner = ast::Paren::cast(node.clone()).and_then(|paren| paren.inner());
            inner.map_or_else(|| node.to_string(), |inner| inner.syntax().to_string())
        };
        Some(QuickFix { fix: self.write_as(range, &format!("pow({}, {})", bare(&base), bare(&exponent)))?, is_sure })
    }

    /// `v *= m` as `v = v \ m`. For two matrices that is a guess, since HLSL multiplies them entry by entry.
    pub(super) fn multiply_by_matrix(self, assign: &ast::Assign) -> Option<QuickFix> {
        let (target, value) = (assign.target()?, assign.value()?);
        self.type_of(&value)?.matrix_row()?;
        let is_vector = matches!(self.type_of(&target)?, Type::Vector(ty) if ty.width > 1);
        let text = format!("{0} = {0} \\ {1}", target.syntax(), grouped(&value));
        Some(QuickFix { fix: self.write_as(range_of(assign), &text)?, is_sure: is_vector })
    }

    /// Writes out the swizzle of a constant at `range`: `float2(1).xy`, or `[1, 2].yx`.
    pub(super) fn pick_components(self, range: TextRange) -> Option<Fix> {
        let ast::Expr::Field(field) = self.expression_at(range)? else { return None };
        let (base, name) = (field.base()?, field.name()?);
        let ty = self.vector_of(&base)?;
        let numbers_in = |set: &str| name.text().chars().map(|letter| set[..ty.width.into()].find(letter)).collect();
        let numbers: Vec<usize> = COMPONENT_LETTERS.into_iter().find_map(numbers_in)?;
        let entries: Vec<String> = numbers.iter().map(|number| format!("{}[{number}]", grouped(&base))).collect();
        let text = match &entries[..] {
            _ if numbers.iter().copied().eq(0..ty.width.into()) => grouped(&base),
            [only] => only.clone(),
            _ => format!("[{}]", entries.join(", ")),
        };
        self.write_as(range, &text)
    }

    /// Fixes the letters after a dot: GLSL's `stpq`, and a mask that is out of order.
    pub(super) fn fix_letters(self, range: TextRange) -> Option<Fix> {
        let letters = &self.text()[range];
        let numbers_in = |set: &str| letters.chars().map(|letter| set.find(letter)).collect::<Option<Vec<usize>>>();
        let spell =
            |set: &str, numbers: &[usize]| numbers.iter().map(|&number| &set[number..=number]).collect::<String>();
        let field = self.around::<ast::Field>(range)?;
        let width = usize::from(self.vector_of(&field.base()?)?.width);
        if let Some(numbers) = numbers_in(&"stpq"[..width])
            && width > 1
        {
            return self.write_as(range, &spell(COMPONENT_LETTERS[0], &numbers));
        }

        let (set, numbers) = COMPONENT_LETTERS.into_iter().find_map(|set| Some((set, numbers_in(&set[..width])?)))?;
        let mut order: Vec<usize> = (0..numbers.len()).collect();
        order.sort_by_key(|&at| numbers[at]);
        let sorted: Vec<usize> = order.iter().map(|&at| numbers[at]).collect();
        if sorted == numbers || !sorted.is_sorted_by(|earlier, later| earlier < later) {
            return None;
        }
        let assign = ast::Assign::cast(field.syntax().parent()?).filter(|assign| assign.mask().is_none())?;
        let value = assign.value()?;
        let swizzle = spell(COMPONENT_LETTERS[0], &order);
        let new = match (assign.op()?, &value) {
            (AssignOp::Set, ast::Expr::Vector(vector)) if vector.entries().count() == order.len() => {
                let entries: Vec<String> = vector.entries().map(|entry| entry.syntax().to_string()).collect();
                format!("[{}]", order.iter().map(|&at| entries[at].as_str()).collect::<Vec<_>>().join(", "))
            }
            (AssignOp::Set, _) if self.vector_of(&value)?.width == 1 => value.syntax().to_string(),
            (AssignOp::Set, _) => format!("{}.{swizzle}", grouped(&value)),
            (AssignOp::Compound(op), _) => format!("({} {} {}).{swizzle}", field.syntax(), op.text(), grouped(&value)),
            (AssignOp::Increment | AssignOp::Decrement, _) => return None,
        };
        self.write_as(range_of(&assign), &format!("{}.{} = {new}", field.base()?.syntax(), spell(set, &sorted)))
    }
}
