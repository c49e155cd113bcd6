//! The status buffer, through which a shader tells the host about its loops and its [log](crate::log), and the code
//! that writes it.
//!
//! A *guarded* thread has a budget of iterations. Once that is spent, it leaves all its loops and says so, and the host
//! can undo the launch and try a larger budget. It also keeps a tally of its arithmetic operations.

use std::ops::Range;

use cgis_ir::Base;
use cgis_opt::schedule::{Resource, THREADS};
use cgis_opt::ssa::Statement;

use crate::Argument;
use crate::module::{Access, Module, emit};

/// The `u32` of the status buffer that says, plus one, in which kernel the driver cut a loop short.
pub const CUT: usize = 0;
/// The one that says whether a thread has spent its budget.
pub const SPENT: usize = 1;
/// The one that counts printed lines, and the one that says how often that has overflowed.
pub(crate) const PRINTED: usize = 2;
pub(crate) const PRINTED_CARRIES: usize = 3;
/// The one that counts the records that threads have asked for.
pub(crate) const KEPT: usize = 4;
/// The one with the highest rank of a position whose assertion has failed, or zero.
pub const FAILED: usize = 5;
/// Those four together.
pub const LOG: Range<usize> = PRINTED..FAILED + 1;
/// The one that says how often one of the tallies has overflowed.
pub const CARRIES: usize = 6;
/// From this one on, there is a tally for each thread of a workgroup, lest they wait for each other.
const TALLIES: usize = 7;
/// From this one on, each guarded loop has the iterations that it had run when a budget was spent.
pub const ITERATIONS: usize = TALLIES + THREADS as usize;

/// A thread hands in its tally after so many iterations, before that can overflow. A power of two.
const TALLY_ITERATIONS: u32 = 4096;
/// The iterations of the loop that tests the driver. Two are too few: its compiler moves one out of the loop.
const TEST_ITERATIONS: u32 = 6;

/// A loop of the source that draws on the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuardedLoop {
    pub statement: Statement,
    /// Whether it may be long in itself, and not just by the loops inside it.
    pub is_open_ended: bool,
    /// The fewest iterations that it runs for each draw on the budget, and so for each that the status counts.
    pub copies: u32,
}

/// The operations that the status buffer has been told of.
pub fn operations(status: &[u32]) -> u64 {
    let tallies = status[TALLIES..ITERATIONS].iter().map(|&tally| u64::from(tally));
    (u64::from(status[CARRIES]) << 32) + tallies.sum::<u64>()
}

/// The printed lines that it has been told of.
pub fn printed(status: &[u32]) -> u64 {
    u64::from(status[PRINTED_CARRIES]) << 32 | u64::from(status[PRINTED])
}

impl Module<'_> {
    pub(crate) fn bind_status(&mut self) {
        self.bind(Resource::Status, Access::ReadWrite, "status", "atomic<u32>");
    }

    /// The condition under which a guarded loop ends, where the variable `iterations` counts them.
    pub(crate) fn is_out_of_fuel(&mut self, guarded: GuardedLoop, iterations: &str) -> String {
        let known = self.guarded_loops.iter().position(|known| known.statement == guarded.statement);
        let index = known.unwrap_or_else(|| {
            self.guarded_loops.push(guarded);
            self.guarded_loops.len() - 1
        });
        self.guarded_loops[index].is_open_ended |= guarded.is_open_ended;
        self.guarded_loops[index].copies = self.guarded_loops[index].copies.min(guarded.copies);
        format!("out_of_fuel({index}u, {iterations})")
    }

    /// The statement that tells the host that the driver has not run a loop as it was written.
    fn report_cut(&mut self) -> String {
        self.bind_status();
        let kernel = self.argument(Argument::Kernel, Base::Uint, |_| "kernel".to_owned());
        format!("atomicStore(&status[{CUT}], {kernel});")
    }

    /// Adds what guarded code calls, and returns what each thread starts with.
    pub(crate) fn thread_prologue(&mut self) -> String {
        if !self.schedule.loops.is_guarded {
            return String::new();
        }
        self.bind_status();
        self.globals.push_str("var<private> fuel: u32;\nvar<private> skipped: bool;\n");
        self.globals.push_str("var<private> tally: u32;\nvar<private> tally_index: u32;\n\n");
        self.function(|m| {
            emit!(m, "fn hand_in() {{");
            emit!(m, "let before = atomicAdd(&status[{TALLIES}u + tally_index % {THREADS}u], tally);");
            emit!(m, "if before + tally < before {{\natomicAdd(&status[{CARRIES}], 1u);\n}}\ntally = 0u;\n}}");
        });
        self.function(|m| {
            emit!(m, "fn out_of_fuel(which: u32, iterations: u32) -> bool {{");
            emit!(m, "if fuel % {TALLY_ITERATIONS}u != 0u {{\nfuel -= 1u;\nreturn false;\n}}");
            emit!(m, "if fuel > 0u {{\nhand_in();\nfuel -= 1u;\nreturn false;\n}}");
            emit!(m, "if !skipped {{\natomicStore(&status[{SPENT}], 1u);");
            emit!(m, "atomicMax(&status[{ITERATIONS}u + which], iterations);\n}}\nreturn true;\n}}");
        });
        let budget = self.argument(Argument::Budget, Base::Uint, |_| "budget".to_owned());
        // Once one thread has spent its budget, the others' work is in vain. But a slice is short anyway, and the host
        // relies on its time to tell what a larger budget would take.
        let skipped = if self.dialect.is_sliced {
            "false".to_owned()
        } else {
            format!("(atomicLoad(&status[{SPENT}]) | atomicLoad(&status[{CUT}])) != 0u")
        };
        format!("skipped = {skipped};\nfuel = select({budget}, 0u, skipped);\ntally_index = thread;\n")
    }

    /// Returns what each thread ends with. Once a driver's limit on iterations is reached, every loop runs only once,
    /// which a short loop at the end can notice.
    pub(crate) fn thread_epilogue(&mut self) -> String {
        let mut epilogue = String::new();
        if self.schedule.loops.detects_limit && self.has_loops {
            let wanted = self.opaque(TEST_ITERATIONS);
            let report = self.report_cut();
            epilogue = format!(
                "var tested = 0u;\nloop {{\ntested += 1u;\nif tested >= {wanted} {{\nbreak;\n}}\n}}\n\
                 if tested < {TEST_ITERATIONS}u {{\n{report}\n}}\n"
            );
        }
        if self.has_opaque_exits {
            self.globals.push_str("var<private> is_cut: bool;\n\n");
            epilogue.push_str(&format!("if is_cut {{\n{}\n}}\n", self.report_cut()));
        }
        if self.schedule.loops.is_guarded {
            epilogue.push_str("hand_in();\n");
        }
        epilogue
    }
}
