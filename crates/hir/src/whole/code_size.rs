//! How large and how deep code is once its calls are inlined, as they are for every back end.

use cgis_ir::{ExprKind, Function, Stmt, StmtKind, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::{body, steps_body};
use crate::decl::{Instance, signature};
use crate::facts::Fault;
use crate::limits::{CALL_LEVELS, KERNEL_DEPTH, KERNEL_SIZE};
use crate::{Code, Db, Facts, File, ItemKind};

/// The components that count as one operation: those of the widest vector.
const OPERATION_WORDS: u32 = 4;

/// The measures of some code.
#[derive(Clone, Copy, Default)]
pub(crate) struct CodeSize {
    /// Its statements, variables and expressions, of which a large struct counts as several.
    size: u64,
    /// Its deepest statement's level, plus that of its deepest expression.
    depth: usize,
}

impl CodeSize {
    /// That of a function without its callees.
    pub(crate) fn of(function: &Function, statements: usize) -> Self {
        let mut depths: Vec<usize> = Vec::with_capacity(function.exprs.len());
        for expr in function.exprs.values() {
            depths.push(1 + expr.kind.operands().iter().map(|id| depths[id.index()]).max().unwrap_or(0));
        }
        let weight = |ty: &Type| u64::from(ty.components().div_ceil(OPERATION_WORDS));
        // An array is not copied in order to take an element from it.
        let mut weights: Vec<u64> = function.exprs.values().iter().map(|expr| weight(&expr.ty)).collect();
        for expr in function.exprs.values() {
            if let ExprKind::Field(whole, _) | ExprKind::Index(whole, _) = expr.kind
                && function.exprs[whole].ty.has_array()
            {
                weights[whole.index()] = 1;
            }
        }
        let values = weights.into_iter();
        let variables = function.variables.values().iter().map(|variable| weight(&variable.ty));
        Self {
            size: values.chain(variables).sum::<u64>() + statements as u64,
            depth: nesting(&function.body) + depths.into_iter().max().unwrap_or(0),
        }
    }
}

/// The levels of statements in a block.
fn nesting(block: &[Stmt]) -> usize {
    let inside = |stmt: &Stmt| match &stmt.kind {
        StmtKind::If { accept, reject, .. } => nesting(&accept.body).max(nesting(&reject.body)),
        StmtKind::Loop(repeated) => nesting(&repeated.body),
        StmtKind::Assign { .. }
        | StmtKind::Call(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return
        | StmtKind::Store(_)
        | StmtKind::Print(_)
        | StmtKind::Assert { .. } => 0,
    };
    1 + block.iter().map(inside).max().unwrap_or(0)
}

/// Reports each step, procedure of steps and `//@` line that is too large or too deep, at the call that makes it so.
pub(super) fn report(db: &dyn Db, root: File, all: &[&Facts], faults: &mut Vec<Fault>) {
    let mut code_sizes = CodeSizes { db, root, known: FxHashMap::default() };
    let mut pending = all.to_vec();
    pending.retain(|facts| matches!(facts.item.kind, ItemKind::Step | ItemKind::RunLine));
    let mut entered = FxHashSet::default();
    while let Some(facts) = pending.pop() {
        let mut total = 0;
        for call in &facts.calls {
            if signature(db, root, call.callee.clone()).is_steps {
                if entered.insert(&call.callee) {
                    pending.push(&steps_body(db, root, call.callee.clone()).facts);
                }
                continue;
            }
            let CodeSize { size, depth } = code_sizes.of(&call.callee);
            let name = &call.callee.name;
            total = size.saturating_add(total);
            let excess = if size > KERNEL_SIZE {
                format!("`{name}` has more than {KERNEL_SIZE} operations")
            } else if depth > KERNEL_DEPTH {
                format!("`{name}` nests more than {KERNEL_DEPTH} levels deep, at {CALL_LEVELS} for each call")
            } else if total > KERNEL_SIZE {
                format!("this step or line passes {KERNEL_SIZE} operations at `{name}`")
            } else {
                continue;
            };
            let message = format!("with its calls written out, {excess}");
            faults
                .push_mut(Fault::new(Code::Limit, facts.site(call.range), message))
                .help("use loops for what repeats, or split the work into several steps");
            break;
        }
    }
}

/// The size of each instance with all that it calls.
struct CodeSizes<'db> {
    db: &'db dyn Db,
    root: File,
    known: FxHashMap<&'db Instance, CodeSize>,
}

impl<'db> CodeSizes<'db> {
    fn of(&mut self, instance: &'db Instance) -> CodeSize {
        if let Some(&known) = self.known.get(instance) {
            return known;
        }
        // A procedure on a cycle meets itself as empty.
        self.known.insert(instance, CodeSize::default());
        let body = body(self.db, self.root, instance.clone());
        let mut code_size = body.code_size;
        let calls = if body.facts.broken { &[] } else { &body.facts.calls[..] };
        for call in calls {
            let callee = self.of(&call.callee);
            code_size.size = code_size.size.saturating_add(callee.size);
            code_size.depth = code_size.depth.max(body.code_size.depth + CALL_LEVELS + callee.depth);
        }
        self.known.insert(instance, code_size);
        code_size
    }
}
