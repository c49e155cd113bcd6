//! Launches with probes, and the search for the first element that reaches a breakpoint.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cgis_ir::{Arena, Base, Function, KernelId, SlotId, Span};
use cgis_opt::probe::is_finite;
use cgis_opt::{Plan, Work, ssa};
use rayon::prelude::*;

use super::Runner;
use crate::cpu::claims::Claims;
use crate::cpu::code::Code;
use crate::cpu::findings::{KernelTallies, Launch, findings};
use crate::cpu::kernel::compile_with_stores;
use crate::cpu::machine::Machine;
use crate::cpu::memory::Memory;
use crate::cpu::shared::{Shared, Stopped};
use crate::cpu::tally::{Observed, Tally};
use crate::cpu::tile::{LANES, Order};
use crate::probing::too_many_iterations;
use crate::{Breakpoint, ControlLoop, Findings, Probes, Result};

/// What a run looks for, and what it has seen.
#[derive(Default)]
pub(super) struct Probing {
    probes: Probes,
    /// Those of the kernels that have run with probes.
    tallies: BTreeMap<KernelId, KernelTallies>,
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
    pub(super) fn start_observing(&mut self, extents: &[u32]) -> Observed {
        let mut observed = Observed::default();
        self.probing.claims.start(extents.iter().product());
        std::mem::swap(observed.claims.get_mut(), &mut self.probing.claims);
        observed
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
        if kernel.probes.faults && faulty.next().is_none() { Some(product.result) } else { None }
    }

    /// After a launch: keeps what its probes have seen.
    pub(super) fn record(&mut self, id: KernelId, extents: Vec<u32>, mut observed: Observed, product: Option<SlotId>) {
        std::mem::swap(observed.claims.get_mut(), &mut self.probing.claims);
        if self.plan.kernel(id).probes == Probes::default() {
            return;
        }
        let mut tallies = observed.tallies();
        for (element, word) in product.into_iter().flat_map(|result| self.not_finite(result)) {
            tallies.at(0).add(Tally::faults(1, element, [word, 0, 0]));
        }
        self.probing.launches += 1;
        let launch = Launch { number: self.probing.launches, execution: self.probing.execution(), extents };
        self.probing.tallies.entry(id).or_default().add(&launch, &tallies);
    }

    /// What the probes have seen.
    pub(crate) fn findings(&self) -> Findings {
        let tallies = self.probing.tallies.iter();
        let findings = findings(tallies.map(|(&id, tallies)| (id, tallies, &self.plan.kernel(id).sites[..])));
        Findings { loops: self.probing.loops.clone(), ..findings }
    }

    /// Notes that a loop of CONTROL has ended after so many iterations.
    pub(crate) fn record_loop(&mut self, head: Span, max_count: Option<u32>, iterations: u32) {
        let now = self.probing.execution();
        let Probing { probes, loops, .. } = &mut self.probing;
        let at = loops.iter().position(|it| it.head == head).unwrap_or_else(|| {
            loops.push(ControlLoop { head, runs: 0, iterations: (0, 0), excess: None, execution: 0 });
            loops.len() - 1
        });
        let ControlLoop { runs, iterations: (sum, most), excess, execution, .. } = &mut loops[at];
        *runs += 1;
        *sum += u64::from(iterations);
        *most = iterations.max(*most);
        if let Some(claimed) = max_count.filter(|&claimed| probes.faults && iterations > claimed) {
            if excess.is_none() {
                *execution = now;
            }
            excess.get_or_insert_with(|| (too_many_iterations(iterations, claimed), 0)).1 += 1;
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
        let mut elements = from.min(order.len())..order.len();
        let mut first = None;
        loop {
            let saved: Vec<_> = changed.iter().map(|&buffer| (buffer, self.buffers[buffer].to_vec())).collect();
            let memory = Memory::new(&self.positions, &[], &mut self.buffers, &mut self.spares);
            let observed = Observed::default();
            let shared = Shared::new(&self.plan.layout, memory, scalars, &self.watch, &observed);
            let found = find_stop(&code, &shared, order, elements.clone());
            saved.into_iter().for_each(|(buffer, words)| self.buffers[buffer].copy_from_slice(&words));
            let Some(hit) = found.map_err(|stopped| self.explain(kernel, stopped))? else { return Ok(first) };
            // Those before it in its tile may yet meet a breakpoint, and run again without it.
            elements = hit - (hit - elements.start) % LANES..hit;
            first = Some(hit);
        }
    }
}

/// An element for which `code` meets a `Stop`, in the first tile of `elements` that has one. The tile ends there, so an
/// earlier element of it might yet have met one.
fn find_stop(code: &Code, shared: &Shared, order: Order, elements: Range<usize>) -> Result<Option<usize>, Stopped> {
    let next = AtomicUsize::new(elements.start);
    let stop = &shared.observed.stop;
    let end = || elements.end.min(stop.load(Ordering::Relaxed));
    let work = |_| {
        let mut machine = Machine::new(code, shared, order);
        let starts = std::iter::repeat_with(|| next.fetch_add(LANES, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < end()) {
            shared.poll()?;
            machine.tile.move_to(start, elements.end);
            match machine.run() {
                Ok(()) => {}
                Err(stopped) if shared.watch.is_over() => return Err(stopped),
                Err(_) => break,
            }
        }
        Ok(())
    };
    (0..rayon::current_num_threads().min(elements.len().div_ceil(LANES))).into_par_iter().try_for_each(work)?;
    Ok(Some(end()).filter(|element| elements.contains(element)))
}

/// The leaves that the stores of a function name.
fn stored_leaves(function: &ssa::Function) -> BTreeSet<SlotId> {
    let mut slots = BTreeSet::new();
    function.walk(&function.body, &mut |instruction| {
        if let ssa::Op::Store { slot, .. } = instruction.op {
            slots.insert(slot);
        }
    });
    slots
}
