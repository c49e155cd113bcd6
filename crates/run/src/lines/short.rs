//! Which branches are short.

use cgis_ir::{Branching, ExprKind, Function, StmtId, StmtKind, walk};

/// The most operations on both sides of a short branch.
const MAX_OPERATIONS: usize = 8;

/// Whether `stmt` is an `if` without hints, whose sides only assign a little arithmetic.
pub(super) fn is_short(function: &Function, stmt: StmtId) -> bool {
    let mut is_short = false;
    walk(&function.body, &mut |found| {
        if let (true, StmtKind::If { accept, reject, .. }) = (found.id == stmt, &found.kind) {
            let operations = accept.body.iter().chain(&reject.body).map(|inner| operations(function, &inner.kind));
            is_short = [accept.branching, reject.branching] == [Branching::Free; 2]
                && operations.sum::<Option<usize>>().is_some_and(|sum| sum <= MAX_OPERATIONS);
        }
    });
    is_short
}

/// Those of an assignment that neither calls nor reads a stream.
fn operations(function: &Function, stmt: &StmtKind) -> Option<usize> {
    let StmtKind::Assign { value, .. } = stmt else { return None };
    let mut sum = Some(0);
    function.walk_expr(*value, &mut |id| match function.exprs[id].kind {
        ExprKind::Call(_) | ExprKind::Lookup(..) | ExprKind::Gather { .. } => sum = None,
        ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Select { .. } => sum = sum.map(|sum| sum + 1),
        _ => {}
    });
    sum
}
