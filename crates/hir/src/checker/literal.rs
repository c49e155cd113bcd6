//! Literals, and vectors in brackets.

use cgis_ir::{Base, Bits, Constant, ExprId, ExprKind, Vector};
use cgis_syntax::{SyntaxKind, SyntaxToken, TextRange, ast};

use crate::Code;
use crate::checker::Checker;
use crate::checker::integers::Origin;
use crate::checker::precision::Precision;
use crate::extensions::Extension;
use crate::items::range_of;
use crate::words::a_type;

/// The number that `text` is as a `base`, if it fits.
fn number(kind: SyntaxKind, text: &str, negative: bool, base: Base) -> Option<Constant> {
    let bits = match (kind, base) {
        (SyntaxKind::Float, Base::Float) => text.parse::<f32>().ok().filter(|it| it.is_finite())?.to_bits().into(),
        (SyntaxKind::Float, _) => text.parse::<f64>().ok().filter(|it| it.is_finite())?.to_bits(),
        _ => {
            let magnitude = if kind == SyntaxKind::Hex { u64::from_str_radix(&text[2..], 16) } else { text.parse() };
            let value = i128::from(magnitude.ok()?) * if negative { -1 } else { 1 };
            // Among `ulong`s, the sign wraps as it does before any other.
            let wraps = negative && base == Base::Ulong;
            Some(base.truncate(value as Bits)).filter(|&bits| wraps || base.integer(bits) == value)?
        }
    };
    Some(Constant::single(base, bits))
}

/// The types that a literal of this kind may have, in the order in which they are tried.
fn bases(kind: SyntaxKind, precision: Precision) -> &'static [Base] {
    match (kind, precision) {
        (SyntaxKind::Float, Precision::Single) => &[Base::Float],
        (SyntaxKind::Float, Precision::Double | Precision::Unsigned) => &[Base::Double],
        (SyntaxKind::Float, Precision::Open) => &[Base::Float, Base::Double],
        (SyntaxKind::Hex, Precision::Single) => &[Base::Uint],
        (SyntaxKind::Hex, Precision::Double) | (_, Precision::Unsigned) => &[Base::Ulong],
        (SyntaxKind::Hex, Precision::Open) => &[Base::Uint, Base::Ulong],
        (_, Precision::Single) => &[Base::Int],
        (_, Precision::Double) => &[Base::Long],
        (_, Precision::Open) => &[Base::Int, Base::Long, Base::Ulong],
    }
}

impl Checker<'_> {
    pub(super) fn literal(&mut self, literal: &ast::Literal) -> Option<ExprId> {
        let token = literal.token()?;
        match token.kind() {
            SyntaxKind::TrueKw => Some(self.push_constant(Constant::bool(true))),
            SyntaxKind::FalseKw => Some(self.push_constant(Constant::bool(false))),
            _ => self.number_literal(&token, false, token.text_range()),
        }
    }

    /// The number `token`, which takes up `range` with its sign.
    pub(super) fn number_literal(&mut self, token: &SyntaxToken, negative: bool, range: TextRange) -> Option<ExprId> {
        let (kind, text) = (token.kind(), token.text());
        let bases = bases(kind, self.literals.precision());
        if let Some(value) = bases.iter().find_map(|&base| number(kind, text, negative, base)) {
            let value = self.push_constant(value);
            if kind == SyntaxKind::Int {
                self.draft.origins.insert(value, Origin::Digits(range));
            }
            return Some(value);
        }
        let base = *bases.last().expect("a literal has a type");
        let (extent, wider) = match base {
            Base::Int => {
                self.integer(text, negative, range);
                self.offer_other_type(text, negative, range);
                return None;
            }
            Base::Uint => ("ends at 0xFFFFFFFF", Some(Base::Ulong)),
            Base::Float => ("ends near 3.4e38", Some(Base::Double)),
            Base::Long => ("goes from -9223372036854775808 to 9223372036854775807", None),
            Base::Ulong => ("ends at 18446744073709551615, or 0xFFFFFFFFFFFFFFFF", None),
            Base::Double | Base::Bool => ("ends near 1.8e308", None),
        };
        let message = format!("this number does not fit {}, which {extent}", a_type(base.name()));
        let wider = wider.filter(|&wider| number(kind, text, negative, wider).is_some());
        self.report(Code::BadLiteral, range, message).help =
            wider.map(|wider| format!("for 64 bits, write `{}({text})`", wider.name()));
        None
    }

    /// The `int` with these decimal digits and this sign.
    pub(super) fn integer(&mut self, digits: &str, negative: bool, range: TextRange) -> Option<i32> {
        let magnitude = digits.parse::<i64>().ok();
        let value = magnitude.and_then(|magnitude| i32::try_from(if negative { -magnitude } else { magnitude }).ok());
        if value.is_none() {
            self.report(Code::BadLiteral, range, "this number does not fit an `int`")
                .label("outside -2147483648 to 2147483647");
        }
        value
    }

    /// Adds to the last fault how to write a number that is too large for an `int`. In C it is a `long`.
    fn offer_other_type(&mut self, digits: &str, negative: bool, range: TextRange) {
        let expected = self.facts.expectations.last().filter(|(at, _)| *at == range).and_then(|(_, ty)| ty.base());
        let number = format!("{}{digits}", if negative { "-" } else { "" });
        let spellings = [
            (Base::Long, number.parse::<i64>().ok().map(|_| format!("long({number})"))),
            (Base::Uint, number.parse::<u32>().ok().map(|value| format!("{value:#X}"))),
            (Base::Float, Some(format!("{number}.0"))),
        ];
        let mut spellings: Vec<(Base, String)> =
            spellings.into_iter().filter_map(|(base, text)| Some((base, text?))).collect();
        spellings.sort_by_key(|(base, _)| Some(*base) != expected);

        let site = self.facts.site(range);
        let fault = self.facts.faults.last_mut().expect("the number has been reported");
        let ways: Vec<String> =
            spellings.iter().map(|(base, text)| format!("`{text}` for {}", a_type(base.name()))).collect();
        fault.help(format!("write {}", ways.join(", or ")));
        fault.first_fix_is_sure = spellings[0].0 == Base::Long || Some(spellings[0].0) == expected;
        for (_, text) in spellings {
            fault.fix(format!("Change to `{text}`"), site.clone(), text);
        }
    }

    pub(super) fn vector_of(&mut self, vector: &ast::Vector) -> Option<ExprId> {
        let range = range_of(vector);
        let terms: Vec<_> = vector.entries().map(|entry| self.term_side(Some(entry))).collect();
        let common = terms.iter().try_fold(Base::Uint, |all, (term, _)| Some(all.max(self.term_base(term)?)));
        let entries: Vec<_> = terms.into_iter().map(|(term, range)| (self.settle(term, common), range)).collect();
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
