//! What an expression makes of the values of its operands.

use crate::{Arena, Base, BinaryOp, Bits, Constant, Expr, ExprId, ExprKind, UnaryOp, scalar};

/// The value of `expr`, if all its operands in `exprs` are constants.
pub fn fold(expr: &Expr, exprs: &Arena<Expr>) -> Option<Constant> {
    let constant = |id: ExprId| if let ExprKind::Constant(value) = &exprs[id].kind { Some(value) } else { None };
    let operands: Vec<&[Bits]> =
        expr.kind.operands().into_iter().map(|id| Some(constant(id)?.components())).collect::<Option<_>>()?;
    Some(Constant::new(expr.ty.clone(), operate(expr, exprs, &operands)?))
}

/// The value of `expr` given those of its operands, unless it also depends on variables, streams or a callee.
pub(super) fn operate(expr: &Expr, exprs: &Arena<Expr>, operands: &[&[Bits]]) -> Option<Vec<Bits>> {
    let base = |id: &ExprId| exprs[*id].ty.base();
    let length = expr.ty.components() as usize;
    Some(match (&expr.kind, operands) {
        (ExprKind::Constant(value), _) => value.components().to_vec(),
        (ExprKind::Zero, _) => vec![0; length],
        (ExprKind::Field(id, part), [a]) => a[exprs[*id].ty.components_at(&[*part])].to_vec(),
        (ExprKind::Index(..), [a, [index]]) => a[nearest(*index, a.len() / length) * length..][..length].to_vec(),
        (ExprKind::Swizzle(_, swizzle), [a]) => swizzle.components().iter().map(|&c| a[usize::from(c)]).collect(),
        (ExprKind::Compose(_), parts) => parts.concat(),
        (ExprKind::Fill(_), [a]) => a.repeat(length),
        (ExprKind::Convert(id), [a]) => {
            let from = base(id)?;
            let to = expr.ty.base()?;
            a.iter().map(|&a| scalar::convert(from, to, a)).collect()
        }
        (ExprKind::Reinterpret(_), [a]) => a.to_vec(),
        (ExprKind::Round(format, id), [a]) => {
            let base = base(id)?;
            a.iter().map(|&a| format.round(base, a)).collect()
        }
        (ExprKind::Product(id, _), [a, b]) => {
            let base = base(id)?;
            let side = a.len().max(b.len()).isqrt();
            let columns: Vec<Vec<Bits>> =
                (0..b.len() / side).map(|first| b[first..].iter().step_by(b.len() / side).copied().collect()).collect();
            let row = |row| columns.iter().flat_map(move |column| binary(BinaryOp::Dot, base, row, column));
            a.chunks(side).flat_map(row).collect()
        }
        (ExprKind::Unary(UnaryOp::All, _), [a]) => vec![Bits::from(!a.contains(&0))],
        (ExprKind::Unary(UnaryOp::Any, _), [a]) => vec![Bits::from(a.contains(&1))],
        (ExprKind::Unary(op, id), [a]) => {
            let base = base(id)?;
            a.iter().map(|&a| scalar::unary(*op, base, a)).collect()
        }
        (ExprKind::Binary(op, id, _), [a, b]) => binary(*op, base(id)?, a, b),
        (ExprKind::Select { .. }, [[condition], a, b]) => if *condition != 0 { a } else { b }.to_vec(),
        (ExprKind::Select { .. }, [mask, a, b]) => {
            (0..a.len()).map(|i| if mask[i] != 0 { a[i] } else { b[i] }).collect()
        }
        _ => return None,
    })
}

/// The number below `length` that is nearest to an `int` index.
pub(super) fn nearest(index: Bits, length: usize) -> usize {
    Base::Int.integer(index).clamp(0, length as i128 - 1) as usize
}

fn binary(op: BinaryOp, base: Base, a: &[Bits], b: &[Bits]) -> Vec<Bits> {
    let term = |i: usize, j: usize| scalar::binary(op, base, a[i], b[j]);
    let terms = (0..a.len()).map(|i| term(i, i));
    match op {
        BinaryOp::Dot => terms.reduce(|sum, term| scalar::binary(BinaryOp::Add, base, sum, term)).into_iter().collect(),
        BinaryOp::Cross => [(1, 2), (2, 0), (0, 1)]
            .map(|(i, j)| scalar::binary(BinaryOp::Subtract, base, term(i, j), term(j, i)))
            .to_vec(),
        _ => terms.collect(),
    }
}
