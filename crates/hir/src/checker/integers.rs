//! Warns of integer arithmetic that seldom means what it says: a lost fraction, and a lost or missing sign.

use cgis_ir::{Base, BinaryOp, ExprId, ExprKind, UnaryOp, Vector, scalar};
use cgis_syntax::TextRange;

use crate::checker::Draft;
use crate::words::a_type;
use crate::{Code, Facts, Fix, Site};

/// Where a value comes from, if a warning depends on that.
#[derive(Clone, Copy)]
pub(super) enum Provenance {
    /// An integer in decimal digits, which stands at this place.
    Digits(TextRange),
    /// A quotient of integer constants that has lost a fraction.
    Quotient { dividend: Typed, range: TextRange },
    /// The `abs` of an integer, which was signed or not.
    Magnitude { was_signed: bool },
}

/// An operand before its conversion, with its type and its place.
pub(super) type Typed = (ExprId, Vector, TextRange);

/// The provenance that an expression has from its operands.
pub(super) fn inherited_provenance(draft: &Draft, kind: &ExprKind) -> Option<Provenance> {
    let provenance = |value: &ExprId| draft.provenance.get(value).copied();
    let quotient = |value: &ExprId| provenance(value).filter(|it| matches!(it, Provenance::Quotient { .. }));
    match kind {
        ExprKind::Swizzle(whole, _) | ExprKind::Index(whole, _) => {
            provenance(whole).filter(|it| matches!(it, Provenance::Magnitude { .. })).or(quotient(whole))
        }
        ExprKind::Unary(UnaryOp::Negate, value) => quotient(value),
        ExprKind::Compose(parts) => parts.iter().find_map(quotient),
        ExprKind::Select { accept, reject, .. } => quotient(accept).or(quotient(reject)),
        _ => None,
    }
}

/// Notes that `quotient` has lost a fraction, if it has and its operands are constants.
pub(super) fn note_quotient(draft: &mut Draft, quotient: ExprId, operands: [ExprId; 2], left: Typed, right: TextRange) {
    let [Some(a), Some(b)] = operands.map(|value| draft.constant(value)) else { return };
    let Some(base) = a.ty.base().filter(|base| base.is_integer()) else { return };
    let mut pairs = a.components().iter().zip(b.components());
    if pairs.any(|(&a, &b)| scalar::binary(BinaryOp::Remainder, base, a, b) != 0) {
        draft.provenance.insert(quotient, Provenance::Quotient { dividend: left, range: left.2.cover(right) });
    }
}

/// Warns if `value`, which is converted to the base type `to`, has lost a fraction that `to` could hold.
pub(super) fn warn_of_lost_fraction(facts: &mut Facts, draft: &Draft, value: ExprId, to: Base) {
    let Some(&Provenance::Quotient { dividend, range }) = draft.provenance.get(&value) else { return };
    if !to.is_floating() {
        return;
    }
    let (dividend, ty, at) = dividend;
    let title = format!("Divide as `{}`s", to.name());
    let fix = match draft.provenance.get(&dividend) {
        Some(&Provenance::Digits(digits)) => Fix { title, edits: vec![(end_of(facts, digits), ".0".into())] },
        _ => conversion_fix(facts, title, at, to.times(ty.width)),
    };
    let message = format!("this division of integers drops its fraction before it becomes {}", a_type(to.times(1)));
    facts
        .report(Code::IntegerDivision, range, message)
        .help("write one operand as a float; if the whole part is meant, write `int(…)` around the quotient")
        .fixes = vec![fix];
}

/// Warns if `op` loses or lacks a sign, when it converts its operands to the base type `to`.
pub(super) fn warn_of_signs(
    facts: &mut Facts,
    draft: &Draft,
    op: BinaryOp,
    spelled: &str,
    to: Base,
    left: Typed,
    right: Typed,
) {
    use BinaryOp::{Divide, Greater, GreaterEqual, Less, LessEqual, Max, Min, Remainder, Subtract};
    if op == Subtract && to.is_integer() && !to.is_signed_integer() {
        warn_of_wrapping(facts, draft, left, to, "difference");
    }
    let depends_on_sign = matches!(op, Divide | Remainder | Less | LessEqual | Greater | GreaterEqual | Min | Max);
    if !depends_on_sign || !to.is_signed_integer() {
        return;
    }
    let ((value, ty, range), (_, other_ty, other)) =
        if left.1.base == to.unsigned() { (left, right) } else { (right, left) };
    let is_magnitude = matches!(draft.provenance.get(&value), Some(Provenance::Magnitude { .. }));
    if ty.base != to.unsigned() || is_magnitude || draft.constant(value).is_some() {
        return;
    }
    let unsigned = ty.base.name();
    let signed = to.name();
    let fixes = vec![
        conversion_fix(facts, format!("Compute with `{unsigned}`s"), other, ty.base.times(other_ty.width)),
        conversion_fix(facts, format!("Keep the meaning, and convert to `{signed}`"), range, to.times(ty.width)),
    ];
    let message = format!("for `{spelled}`, this `{ty}` becomes signed, and a large value turns negative");
    let site = facts.site(other);
    facts
        .report(Code::Unsigned, range, message)
        .label(format!("becomes {}", a_type(to.times(ty.width))))
        .also(site, format!("because this is {}", a_type(other_ty)))
        .help(format!("convert the other operand with `{unsigned}(…)`, or this one with `{signed}(…)`"))
        .fixes = fixes;
}

/// Warns if `operand` is the `abs` of a signed integer, whose `result` has the unsigned base type `to`.
pub(super) fn warn_of_wrapping(facts: &mut Facts, draft: &Draft, operand: Typed, to: Base, result: &str) {
    let (value, ty, range) = operand;
    if !matches!(draft.provenance.get(&value), Some(Provenance::Magnitude { was_signed: true })) {
        return;
    }
    let signed = to.signed().times(ty.width);
    let fix = conversion_fix(facts, format!("Convert to `{signed}`"), range, signed);
    let message = format!("`abs` gives {}, so this {result} wraps around instead of being negative", a_type(ty));
    facts.report(Code::Unsigned, range, message).help(format!("write `{signed}(abs(…))`")).fixes = vec![fix];
}

/// The fix that converts the expression at `range` to `ty`.
fn conversion_fix(facts: &Facts, title: String, range: TextRange, ty: Vector) -> Fix<Site> {
    let start = facts.site(TextRange::empty(range.start()));
    Fix { title, edits: vec![(start, format!("{ty}(")), (end_of(facts, range), ")".into())] }
}

fn end_of(facts: &Facts, range: TextRange) -> Site {
    facts.site(TextRange::empty(range.end()))
}
