//! Looking inside kernels, which only the CPU can do.

use std::collections::BTreeSet;
use std::sync::Arc;

use cgis_ir::{Arena, Function, KernelId};
use cgis_opt::Plan;

use super::Session;
use crate::engine::Engine;
use crate::{Breakpoint, Error, ErrorKind, Findings, Probes, Result, control, cpu, room};

fn on_cpu(engine: &mut dyn Engine) -> Result<&mut cpu::Runner> {
    let error =
        || Error::new(ErrorKind::Device, "only the CPU can look inside a kernel").help("use the `cpu` back end");
    engine.as_cpu().ok_or_else(error)
}

impl Session {
    /// Looks for faults, or counts, in all of CONTROL from now on. No result changes.
    pub fn set_probes(&mut self, probes: Probes) -> Result<()> {
        let runner = on_cpu(&mut *self.engine)?;
        let probed: BTreeSet<KernelId> = control::launches(&self.plan.program).collect();
        let probes_of = |kernel| if probed.contains(&kernel) { probes } else { Probes::default() };
        let plan = Arc::new(Plan::with_probes(self.plan.program.clone(), &self.plan.sizes, probes_of));
        // A read that only a probe needs can make a kernel need a second buffer.
        room::check_streams(&plan)?;
        runner.set_probes(plan.clone(), probes);
        self.plan = plan;
        Ok(())
    }

    /// What the probes have seen since they were set. It does not depend on the number of threads.
    pub fn findings(&mut self) -> Findings {
        self.engine.as_cpu().map(|runner| runner.findings()).unwrap_or_default()
    }

    /// The number of the first element, from `from` on in storage order, that would reach one of `breakpoints` if
    /// `kernel` were launched now. No data changes. A fold's `combine` has no elements, and is not looked at.
    ///
    /// `functions` starts with those of the program, and may have conditions after them.
    pub fn first_hit(
        &mut self,
        kernel: KernelId,
        from: u64,
        breakpoints: &[Breakpoint],
        functions: &Arena<Function>,
    ) -> Result<Option<u64>> {
        self.watch.set_running(kernel);
        self.scalars.fetch(&self.plan.scalars, self.plan.scalars.slots.ids(), &mut *self.engine)?;
        for buffer in self.uncleared.clone() {
            self.clear_if_due(buffer)?;
        }
        let extents = self.extents(kernel)?;
        let runner = on_cpu(&mut *self.engine)?;
        let from = usize::try_from(from).unwrap_or(usize::MAX);
        let hit = runner.first_hit(kernel, &extents, from, breakpoints, functions, &self.scalars.bytes)?;
        Ok(hit.map(|element| element as u64))
    }
}
