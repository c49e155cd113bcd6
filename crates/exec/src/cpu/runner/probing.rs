//! Launches with probes.

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_ir::{Arena, Base, Function, KernelId, SlotId, Span};
use cgis_opt::probe::is_finite;
use cgis_opt::{Plan, Work};

use super::Runner;
use crate::cpu::findings::{Record, findings};
use crate::cpu::kernel::compile_function;
use crate::cpu::machine::Shared;
use crate::cpu::memory::Memory;
use crate::cpu::search::first_stop;
use crate::cpu::tally::{Seen, Tally};
use crate::cpu::tile::Order;
use crate::probing::too_many_rounds;
use crate::{Breakpoint, ControlLoop, Findings, Probes, Result};

/// What a run looks for, and what it has seen.
#[derive(Default)]
pub(super) struct Probing {
    probes: Probes,
    /// Those of the kernels that have run with probes.
    records: BTreeMap<KernelId, Record>,
    launches: u64,
    loops: Vec<ControlLoop>,
}

impl Runner {
    /// Goes on with a plan of the same program and sizes that has `probes`, and forgets what earlier ones have seen.
    pub(crate) fn set_probes(&mut self, plan: Arc<Plan>, probes: Probes) {
        self.plan = plan;
        self.kernels.fill_with(|| None);
        self.probing = Probing { probes, ..Probing::default() };
    }

    /// The elements of a matrix that are NaN or infinite, with their numbers.
    fn not_finite(&self, slot: SlotId) -> impl Iterator<Item = (u32, u32)> {
        let words = &self.buffers[self.plan.layout[slot].buffer.index()];
        (0..).zip(words.iter().copied()).filter(|&(_, word)| !is_finite(Base::Float, word))
    }

    /// Before a launch: the leaf to look at afterwards, if it is the checked product of finite matrices.
    pub(super) fn checked_product(&self, id: KernelId) -> Option<SlotId> {
        let kernel = self.plan.kernel(id);
        let Work::Product(product) = &kernel.work else { return None };
        let mut faulty = self.not_finite(product.left).chain(self.not_finite(product.right));
        (kernel.probes.faults && faulty.next().is_none()).then_some(product.result)
    }

    /// After a launch: keeps what its probes have seen.
    pub(super) fn record(&mut self, id: KernelId, seen: &Seen, product: Option<SlotId>) {
        let kernel = self.plan.kernel(id);
        if kernel.probes == Probes::default() {
            return;
        }
        let mut tallies = seen.tallies();
        for (element, word) in product.into_iter().flat_map(|result| self.not_finite(result)) {
            tallies.at(0).add(Tally::faults(1, element, [word, 0, 0]));
        }
        self.probing.launches += 1;
        self.probing.records.entry(id).or_default().add(self.probing.launches, kernel.domain(&self.plan), &tallies);
    }

    /// What the probes have seen.
    pub(crate) fn findings(&self) -> Findings {
        let records = self.probing.records.iter();
        let findings = findings(records.map(|(&id, record)| (id, record, &self.plan.kernel(id).sites[..])));
        Findings { loops: self.probing.loops.clone(), ..findings }
    }

    /// Notes that a loop of CONTROL has ended after so many rounds.
    pub(crate) fn record_loop(&mut self, head: Span, max_count: Option<u32>, rounds: u32) {
        let Probing { probes, loops, .. } = &mut self.probing;
        let at = loops.iter().position(|it| it.head == head).unwrap_or_else(|| {
            loops.push(ControlLoop { head, runs: 0, rounds: (0, 0), excess: None });
            loops.len() - 1
        });
        let ControlLoop { runs, rounds: (sum, most), excess, .. } = &mut loops[at];
        (*runs, *sum, *most) = (*runs + 1, *sum + u64::from(rounds), rounds.max(*most));
        if let Some(claimed) = max_count.filter(|&claimed| probes.faults && rounds > claimed) {
            excess.get_or_insert_with(|| (too_many_rounds(rounds, claimed), 0)).1 += 1;
        }
    }

    /// See `Session::first_hit`. `scalars` has all scalars.
    pub(crate) fn first_hit(
        &mut self,
        kernel: KernelId,
        from: usize,
        breakpoints: &[Breakpoint],
        functions: &Arena<Function>,
        scalars: &[u8],
    ) -> Result<Option<usize>> {
        let Some(search) = self.plan.search(kernel, breakpoints, functions) else { return Ok(None) };
        let code = compile_function(&self.plan, &search);
        let (order, seen) = (Order::new(&search.domain), Seen::default());
        let memory = Memory::new(&self.plan, &[], &mut self.buffers, &mut self.spares);
        let shared = Shared {
            layout: &self.plan.layout,
            memory,
            scalars,
            watch: &self.watch,
            turn: Default::default(),
            seen: &seen,
        };
        first_stop(&code, &shared, order, from.min(order.len())).map_err(|stopped| self.explain(kernel, stopped))
    }
}
