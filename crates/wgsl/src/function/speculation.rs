//! Prints a short loop so that its small angles do not pay for [argument reduction](crate::angles).
//!
//! A branch before each sine keeps a driver from overlapping the iterations. So the loop is printed twice. The first
//! copy is unrolled, gives its angles to the driver as they are, and only notes whether one was large. If so, it stops,
//! and its variables go back to what they were before those few iterations. The second copy goes on from there, and
//! reduces each angle. That is sound because the loop has no effect apart from its variables.

use cgis_opt::schedule::LoopExit;

use super::Printer;
use super::control::LoopParts;
use crate::angles::is_large_angle;
use crate::expression::{Expression, apply};
use crate::module::emit;

impl<'m> Printer<'m, '_> {
    /// Emits both copies of a loop that speculates for so many `iterations` at a time.
    pub(super) fn speculate(&mut self, parts: &LoopParts<'m>, iterations: u32) {
        // The host reckons with the schedule's number of iterations for each draw on the budget.
        let first_copies = match parts.exit {
            LoopExit::Guard => parts.copies,
            LoopExit::None | LoopExit::Opaque => iterations,
        };

        let mut variables = parts.variables.clone();
        if self.module.schedule.loops.is_guarded {
            variables.push("tally".to_owned());
        }
        let saved: Vec<String> = variables.iter().map(|_| self.module.temporary()).collect();
        for (saved, variable) in saved.iter().zip(&variables) {
            emit!(self.module, "var {saved} = {variable};");
        }
        let was_large = self.module.namer.name("was large");
        emit!(self.module, "var {was_large} = false;");

        self.large_angle_flag = Some(was_large.clone());
        self.write_loop(parts, |printer| {
            printer.copy_variables(&variables, &saved);
            printer.iterations(parts, first_copies);
            emit!(printer.module, "if {was_large} {{\nbreak;\n}}");
        });
        self.large_angle_flag = None;

        emit!(self.module, "if {was_large} {{");
        self.copy_variables(&saved, &variables);
        self.write_loop(parts, |printer| printer.iterations(parts, parts.copies));
        emit!(self.module, "}}");
    }

    /// What a driver's function gets in place of an angle that may be large.
    pub(super) fn driver_angle(&mut self, angle: &Expression) -> Expression {
        let Some(was_large) = &self.large_angle_flag else { return apply(&self.module.small_angle(), &[angle]) };
        let angle = self.module.hold(&angle.text);
        emit!(self.module, "{was_large} = {was_large} | ({});", is_large_angle(&angle));
        Expression::fixed(angle)
    }

    fn copy_variables(&mut self, sources: &[String], targets: &[String]) {
        for (source, target) in sources.iter().zip(targets) {
            emit!(self.module, "{target} = {source};");
        }
    }
}
