//! Launches with probes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cgis_ir::{Arena, Base, Function, KernelId, SlotId, Span};
use cgis_opt::probe::is_finite;
use cgis_opt::{Plan, Work};

use super::Runner;
use crate::cpu::claims::Claims;
use crate::cpu::findings::{Launch, Record, findings};
use crate::cpu::kernel::compile_with_stores;
use crate::cpu::machine::Shared;
use crate::cpu::memory::Memory;
use crate::cpu::search::find_stop;
use crate::cpu::stores::stored_leaves;
use crate::cpu::tally::{Seen, Tally};
use crate::cpu::tile::{LANES, Order};
use crate::probing::too_many_rounds;
use crate::{Breakpoint, ControlLoop, Findings, Probes, Result};

/// What a run looks for, and what it has seen.
#[derive(Default)]
pub(super) struct Probing {
    probes: Probes,
    /// Those of the kernels that have run with probes.
    records: BTreeMap<KernelId, Record>,
    claims: Claims,
    launches: u64,
    /// The executions of CONTROL that have begun.
    executions: u64,
    loops: Vec<ControlLoop>,
}

impl Probing {
    /// The number of the current execution.
    fn execution(&self) -> u64 {
        self.executions.saturating_sub(1)
    }
}

impl Runner {
    /// Goes on with a plan of the same program and sizes that has `probes`, and forgets what earlier ones have seen.
    pub(crate) fn set_probes(&mut self, plan: Arc<Plan>, probes: Probes) {
        self.plan = plan;
        self.kernels.fill_with(|| None);
        self.probing = Probing { probes, ..Probing::default() };
    }

    /// Notes that an execution of CONTROL begins.
    pub(crate) fn begin_execution(&mut self) {
        self.probing.executions += 1;
    }

    /// Where a launch with these extents puts what it sees.
    pub(super) fn start_seeing(&mut self, extents: &[u32]) -> Seen {
        let mut seen = Seen::default();
        self.probing.claims.start(extents.iter().product());
        std::mem::swap(seen.claims.get_mut(), &mut self.probing.claims);
        seen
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
    pub(super) fn record(&mut self, id: KernelId, extents: Vec<u32>, mut seen: Seen, product: Option<SlotId>) {
        std::mem::swap(seen.claims.get_mut(), &mut self.probing.claims);
        if self.plan.kernel(id).probes == Probes::default() {
            return;
        }
        let mut tallies = seen.tallies();
        for (element, word) in product.into_iter().flat_map(|result| self.not_finite(result)) {
            tallies.at(0).add(Tally::faults(1, element, [word, 0, 0]));
        }
        self.probing.launches += 1;
        let launch = Launch { number: self.probing.launches, execution: self.probing.execution(), extents };
        self.probing.records.entry(id).or_default().add(&launch, &tallies);
    }

    /// What the probes have seen.
    pub(crate) fn findings(&self) -> Findings {
        let records = self.probing.records.iter();
        let findings = findings(records.map(|(&id, record)| (id, record, &self.plan.kernel(id).sites[..])));
        Findings { loops: self.probing.loops.clone(), ..findings }
    }

    /// Notes that a loop of CONTROL has ended after so many rounds.
    pub(crate) fn record_loop(&mut self, head: Span, max_count: Option<u32>, rounds: u32) {
        let now = self.probing.execution();
        let Probing { probes, loops, .. } = &mut self.probing;
        let at = loops.iter().position(|it| it.head == head).unwrap_or_else(|| {
            loops.push(ControlLoop { head, runs: 0, rounds: (0, 0), excess: None, execution: 0 });
            loops.len() - 1
        });
        let ControlLoop { runs, rounds: (sum, most), excess, execution, .. } = &mut loops[at];
        (*runs, *sum, *most) = (*runs + 1, *sum + u64::from(rounds), rounds.max(*most));
        if let Some(claimed) = max_count.filter(|&claimed| probes.faults && rounds > claimed) {
            if excess.is_none() {
                *execution = now;
            }
            excess.get_or_insert_with(|| (too_many_rounds(rounds, claimed), 0)).1 += 1;
        }
    }

    /// See `Session::first_hit`. `scalars` has all scalars.
    pub(crate) fn first_hit(
        &mut self,
        kernel: KernelId,
        extents: &[u32],
        from: usize,
        breakpoints: &[Breakpoint],
        functions: &Arena<Function>,
        scalars: &[u8],
    ) -> Result<Option<usize>> {
        let Some(search) = self.plan.search(kernel, breakpoints, functions) else { return Ok(None) };
        let stored = stored_leaves(&search);
        let code = compile_with_stores(&self.plan, &search, &stored);
        let changed: BTreeSet<usize> = stored.iter().map(|&slot| self.plan.layout[slot].buffer.index()).collect();
        let order = Order::new(extents);
        let (mut elements, mut first) = (from.min(order.len())..order.len(), None);
        loop {
            let saved: Vec<_> = changed.iter().map(|&buffer| (buffer, self.buffers[buffer].to_vec())).collect();
            let shared = Shared {
                layout: &self.plan.layout,
                memory: Memory::new(&self.plan, &[], &mut self.buffers, &mut self.spares),
                scalars,
                watch: &self.watch,
                turn: Default::default(),
                sums: Default::default(),
                seen: &Seen::default(),
            };
            let found = find_stop(&code, &shared, order, elements.clone());
            saved.into_iter().for_each(|(buffer, words)| self.buffers[buffer].copy_from_slice(&words));
            let Some(hit) = found.map_err(|stopped| self.explain(kernel, stopped))? else { return Ok(first) };
            // Those before it in its tile may yet meet a breakpoint, and run again without it.
            elements = hit - (hit - elements.start) % LANES..hit;
            first = Some(hit);
        }
    }
}
