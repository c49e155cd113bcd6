//! A kernel on other leaves of the same types and sizes.

use cgis_ir::SlotId;

use super::{Kernel, Output, Work};
use crate::Plan;
use crate::analysis::Effects;
use crate::ssa::{Function, Op, Operation};

impl Kernel {
    /// This map or fold, with each leaf replaced by what `rename` gives for it.
    pub(crate) fn renamed(&self, plan: &Plan, rename: impl Fn(SlotId) -> SlotId) -> Self {
        let mut kernel = self.clone();
        let (functions, outputs) = match &mut kernel.work {
            Work::Map(map) => (vec![&mut map.function], &mut map.outputs),
            Work::Fold(fold) => (vec![&mut fold.element, &mut fold.combine], &mut fold.outputs),
            Work::Product(_) | Work::Sort(_) => unreachable!("only maps and folds are merged"),
        };
        for function in functions {
            rename_leaves(function, &rename);
        }
        for output in outputs {
            if let Output::Element(slot) = output {
                *slot = rename(*slot);
            }
        }
        kernel.effects = Effects::of(plan, &kernel.work);
        kernel
    }
}

fn rename_leaves(function: &mut Function, rename: impl Fn(SlotId) -> SlotId) {
    for id in function.instructions.ids() {
        if let Op::Pure(Operation::Element(slot) | Operation::Gather { slot, .. } | Operation::Load(slot, _))
        | Op::Store { slot, .. }
        | Op::Read { slot, .. } = &mut function.instructions[id].op
        {
            *slot = rename(*slot);
        }
    }
}
