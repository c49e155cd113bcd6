//! Literals, and vectors in brackets.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Vector};
use cgis_syntax::{SyntaxKind, TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;

impl Checker<'_> {
    pub(super) fn literal(&mut self, literal: &ast::Literal) -> Option<ExprId> {
        let token = literal.token()?;
        let (text, range) = (token.text(), token.text_range());
        let (value, message) = match token.kind() {
            SyntaxKind::Int => {
                return self.integer(text, false, range).map(|value| self.push_constant(Constant::int(value)));
            }
            SyntaxKind::Hex => (
                u32::from_str_radix(&text[2..], 16).ok().map(Constant::uint),
                "this number does not fit a `uint`, which ends at 0xFFFFFFFF",
            ),
            SyntaxKind::Float => (
                text.parse::<f32>().ok().filter(|value| value.is_finite()).map(Constant::float),
                "this number does not fit a `float`, which ends near 3.4e38",
            ),
            kind => return Some(self.push_constant(Constant::bool(kind == SyntaxKind::TrueKw))),
        };
        if value.is_none() {
            self.report(Code::BadLiteral, range, message);
        }
        Some(self.push_constant(value?))
    }

    /// The `int` with these decimal digits and this sign.
    pub(super) fn integer(&mut self, digits: &str, negative: bool, range: TextRange) -> Option<i32> {
        let magnitude = digits.parse::<i64>().ok();
        let value = magnitude.and_then(|magnitude| i32::try_from(if negative { -magnitude } else { magnitude }).ok());
        if value.is_none() {
            let site = self.facts.site(range);
            let fault = self.report(Code::BadLiteral, range, "this number does not fit an `int`");
            fault.label("outside -2147483648 to 2147483647");
            match digits.parse::<u32>().ok().filter(|_| !negative).map(|value| format!("{value:#X}")) {
                Some(hex) => fault.help(format!("as a `uint`, it is written `{hex}`")).fix(
                    format!("Change to `{hex}`"),
                    site,
                    hex,
                ),
                None => fault.help("for a `float`, add a decimal point"),
            };
        }
        value
    }

    pub(super) fn vector_of(&mut self, vector: &ast::Vector) -> Option<ExprId> {
        let range = range_of(vector);
        let entries: Vec<_> = vector.entries().map(|entry| (self.value(&entry), range_of(&entry))).collect();
        let mut parts = Vec::new();
        let mut base: Option<Base> = None;
        for &(value, range) in &entries {
            let Some(value) = value else { continue };
            let Some(ty) =
                self.vector(value).filter(|ty| base.is_none_or(|base| base.is_number() == ty.base.is_number()))
            else {
                let message = format!("{} cannot be part of this vector", a_type(self.ty(value)));
                self.report(Code::TypeMismatch, range, message).help("a vector is all numbers, or all `bool`s");
                return None;
            };
            base = base.max(Some(ty.base));
            parts.push((value, ty, range));
        }
        let width = parts.iter().map(|(_, ty, _)| usize::from(ty.width)).sum::<usize>() + entries.len() - parts.len();
        if width > 4 {
            self.report(Code::TypeMismatch, range, format!("this vector has {width} components, but four is the most"));
            return None;
        }
        let is_plain = |&(value, ty, _): &(ExprId, Vector, TextRange)| self.constant(value).is_some() && ty.width == 1;
        if parts.len() < entries.len() || !parts.iter().all(is_plain) {
            self.extension(range, Extension::Vector);
        }
        let base = base.filter(|_| parts.len() == entries.len())?;
        let parts: Vec<ExprId> = parts
            .into_iter()
            .map(|(value, ty, range)| self.convert(value, range, base.times(ty.width), true))
            .collect();
        Some(if let [only] = parts[..] { only } else { self.push(ExprKind::Compose(parts), base.times(width as u8)) })
    }
}
