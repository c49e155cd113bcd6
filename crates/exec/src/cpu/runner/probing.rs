//! Launches with probes.

use cgis_ir::shape::extents;
use cgis_ir::{Arena, Function, KernelId, Span, StreamId, Work};

use super::Runner;
use crate::cpu::findings::{Record, findings};
use crate::cpu::kernel::{columns, compile_search};
use crate::cpu::machine::Shared;
use crate::cpu::memory::Memory;
use crate::cpu::probe::{Seen, Tally, Wanted, is_finite};
use crate::cpu::search::first_stop;
use crate::cpu::tile::Order;
use crate::plan::{Task, launches};
use crate::probing::too_many_rounds;
use crate::{Breakpoint, ControlLoop, Findings, Probes, Result};

/// What a run looks for, and what it has seen.
#[derive(Default)]
pub(super) struct Probing {
    probes: Probes,
    /// By kernel; `None` for one that has no probes.
    records: Vec<Option<Record>>,
    launches: u64,
    loops: Vec<ControlLoop>,
}

impl Runner {
    /// Puts these probes into the kernels of CONTROL, and forgets what earlier ones have seen.
    pub(crate) fn set_probes(&mut self, probes: Probes) {
        let mut records: Vec<_> = self.kernels.iter().map(|_| None).collect();
        for kernel in launches(&self.plan.program.control) {
            (records[kernel.index()], self.kernels[kernel.index()]) = (Some(Record::default()), None);
        }
        self.probing = Probing { probes, records, ..Probing::default() };
    }

    /// The probes that a kernel gets.
    pub(super) fn wanted(&self, kernel: KernelId) -> Wanted<'static> {
        Wanted { probes: if self.is_probed(kernel) { self.probing.probes } else { Probes::default() }, stops: &[] }
    }

    /// Whether a kernel has probes.
    pub(crate) fn is_probed(&self, kernel: KernelId) -> bool {
        self.probing.records.get(kernel.index()).is_some_and(Option::is_some)
    }

    /// The extents of a kernel's positions.
    fn domain(&self, kernel: KernelId) -> Vec<u32> {
        let shape = match &self.plan.program.kernels[kernel].work {
            Work::Map(launch) | Work::Fold { elements: launch, .. } => &launch.domain,
            Work::Product { result, .. } => &self.plan.program.streams[*result].shape,
        };
        extents(shape, &self.sizes)
    }

    /// The elements of a matrix that are NaN or infinite, with their numbers.
    fn not_finite(&self, stream: StreamId) -> impl Iterator<Item = (u32, u32)> {
        let words = &self.buffers[columns(&self.plan, &stream.into())[0].buffer.index()];
        (0..).zip(words.iter().copied()).filter(|&(_, word)| !is_finite(word))
    }

    /// Before a launch: the stream to look at afterwards, if it is the checked product of finite matrices.
    pub(super) fn checked_product(&self, kernel: KernelId) -> Option<StreamId> {
        let Work::Product { left, right, result } = self.plan.program.kernels[kernel].work else { return None };
        let is_checked = self.wanted(kernel).probes.faults;
        (is_checked && self.not_finite(left).chain(self.not_finite(right)).next().is_none()).then_some(result)
    }

    /// After a launch: keeps what its probes have seen.
    pub(super) fn record(&mut self, kernel: KernelId, seen: &Seen, product: Option<StreamId>) {
        if !self.is_probed(kernel) {
            return;
        }
        let (extents, mut tallies) = (self.domain(kernel), seen.tallies());
        for (element, word) in product.into_iter().flat_map(|result| self.not_finite(result)) {
            tallies.at(0).add(Tally::faults(1, element, [word, 0, 0]));
        }
        self.probing.launches += 1;
        if let Some(record) = &mut self.probing.records[kernel.index()] {
            record.add(self.probing.launches, extents, &tallies);
        }
    }

    /// What the probes have seen.
    pub(crate) fn findings(&self) -> Findings {
        let kernels = self.plan.program.kernels.ids().zip(&self.probing.records).zip(&self.kernels);
        let findings = findings(kernels.filter_map(|((kernel, record), compiled)| {
            Some((kernel, record.as_ref()?, &compiled.as_ref()?.sites.list[..]))
        }));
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

    /// See `Session::first_hit`. `scalars` has the words of all scalars.
    pub(crate) fn first_hit(
        &mut self,
        kernel: KernelId,
        from: usize,
        breakpoints: &[Breakpoint],
        functions: &Arena<Function>,
        scalars: &[u32],
    ) -> Result<Option<usize>> {
        let Some(code) = compile_search(&self.plan, functions, kernel, &self.sizes, breakpoints) else {
            return Ok(None);
        };
        let (order, seen) = (Order::new(&self.domain(kernel)), Seen::default());
        let memory = Memory::new(&Task::default(), &mut self.buffers, &mut self.spares);
        let shared = Shared { memory, scalars, watch: &self.watch, turn: Default::default(), seen: &seen };
        first_stop(&code, &shared, order, from.min(order.len())).map_err(|stopped| self.explain(kernel, stopped))
    }
}
