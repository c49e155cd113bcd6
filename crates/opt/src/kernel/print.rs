//! A kernel as text.

use cgis_ir::Direction;

use super::{Kernel, Map, Output, Product, Sort, Work};
use crate::positions::Bound;
use crate::{Plan, ssa};

impl Kernel {
    /// Its functions as text, and where their results go.
    pub fn print(&self, plan: &Plan) -> String {
        let names = |outputs: &[Output]| outputs.iter().map(|output| output.name(plan)).collect::<Vec<_>>().join(", ");
        match &self.work {
            Work::Map(map) => {
                let Map { function, outputs } = &**map;
                let target = if outputs.is_empty() { String::new() } else { format!(" into {}", names(outputs)) };
                format!(
                    "map over {}{target}\n{}",
                    self.spell_extents(&function.domain),
                    ssa::print(plan, function, "element")
                )
            }
            Work::Fold(fold) => format!(
                "{} over {} in blocks of {} into {}, {}\n{}{}",
                match fold.scan {
                    Some(Direction { is_reversed: true, .. }) => "reverse scan",
                    Some(_) => "scan",
                    None => "fold",
                },
                self.spell_extents(&fold.element.domain),
                self.spell_extents(&fold.block),
                names(&fold.outputs),
                if fold.is_commutative { "in any order" } else { "in storage order" },
                ssa::print(plan, &fold.element, "element"),
                ssa::print(plan, &fold.combine, "combine"),
            ),
            Work::Product(Product { left, right, result, rows, terms, columns, .. }) => {
                let [left, right, result] = [left, right, result].map(|&slot| plan.slot_name(slot));
                format!("product of {left} ({rows} by {terms}) and {right} ({terms} by {columns}) into {result}\n")
            }
            Work::Sort(Sort { keys, moved, length }) => {
                let moved: Vec<String> = moved.iter().map(|&slot| plan.slot_name(slot)).collect();
                format!("sort of {} over [{length}] by {}\n", moved.join(", "), plan.slot_name(*keys))
            }
        }
    }

    /// Extents as a list, with `?` for each that only a launch knows.
    fn spell_extents(&self, extents: &[u32]) -> String {
        let spell = |(axis, extent): (usize, &u32)| match self.bounds.as_ref().map(|bounds| bounds[axis]) {
            Some(Bound::Known(bound)) => bound.to_string(),
            Some(Bound::Scalar(_)) => "?".to_owned(),
            None => extent.to_string(),
        };
        format!("[{}]", extents.iter().enumerate().map(spell).collect::<Vec<_>>().join(", "))
    }
}
