//! The memory and the kernels of one run on the CPU.

mod probing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ir::{BufferId, FoldTarget, KernelId, Shape, Slot, Work};
use rayon::prelude::*;

use self::probing::Probing;
use super::code::Column;
use super::fold::Fold;
use super::kernel::{Compiled, columns, compile};
use super::machine::{Shared, Stopped};
use super::map;
use super::memory::{Memory, allocate};
use super::probe::Seen;
use super::tile::Order;
use crate::engine::Engine;
use crate::plan::{Hazard, Plan, count};
use crate::timings::ms_since;
use crate::{Clock, Error, ErrorKind, KernelTime, Result, Store, Timings, Watch};

/// The most elements of a stream: their numbers are computed in lanes.
const MAX_ELEMENTS: u64 = u32::MAX as u64;

/// The words that one thread copies or clears at a time.
const PIECE: usize = 1 << 18;

/// One run on the CPU. All work is done by the time that a call returns.
pub(crate) struct Runner {
    plan: Arc<Plan>,
    sizes: Vec<u32>,
    watch: Watch,
    buffers: Vec<Vec<u32>>,
    /// By buffer, a second one of its length; empty until a kernel reads what it overwrites there.
    spares: Vec<Vec<u32>>,
    kept: Vec<u32>,
    scalars: Vec<u32>,
    kernels: Vec<Option<Compiled>>,
    probing: Probing,
    timings: Timings,
    /// When the last launch of CONTROL ended, unless other work has come since.
    executing: Option<Instant>,
}

/// Zeros for a buffer.
fn zeros(plan: &Plan, sizes: &[u32], buffer: BufferId) -> Result<Vec<u32>> {
    let layout = &plan.layout.buffers[buffer];
    let elements = count(&layout.shape, sizes);
    let words =
        usize::try_from(elements.saturating_mul(layout.stride.into())).ok().filter(|_| elements <= MAX_ELEMENTS);
    words.and_then(allocate).ok_or_else(|| {
        let gib = elements as f64 * f64::from(layout.stride) * 4.0 / f64::from(1 << 30);
        let why =
            if words.is_some() { "this machine has memory for".into() } else { format!("the limit of {MAX_ELEMENTS}") };
        let message = format!("`{}` has {elements} elements ({gib:.1} GiB), more than {why}", layout.name);
        let error = Error::new(ErrorKind::Limit, message).help("use smaller sizes");
        plan.layout.tenants(buffer).take(1).fold(error, |error, slot| error.at(plan.program.streams[slot.stream].span))
    })
}

fn no_times(plan: &Plan) -> Timings {
    Timings {
        kernels: vec![KernelTime { clock: Clock::Wall, ..KernelTime::default() }; plan.tasks.len()],
        ..Timings::default()
    }
}

fn copy(from: &[u32], to: &mut [u32]) {
    if to.len() <= PIECE {
        return to.copy_from_slice(from);
    }
    to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)).for_each(|(to, from)| to.copy_from_slice(from));
}

impl Runner {
    /// Sets aside the memory for a run, all zero.
    pub(crate) fn new(plan: Arc<Plan>, sizes: &[u32]) -> Result<Self> {
        Ok(Self {
            sizes: sizes.to_vec(),
            watch: Watch::default(),
            buffers: plan.layout.buffers.ids().map(|buffer| zeros(&plan, sizes, buffer)).collect::<Result<_>>()?,
            spares: vec![Vec::new(); plan.layout.buffers.len()],
            kept: Vec::new(),
            scalars: vec![0; plan.scalar_len],
            kernels: plan.tasks.iter().map(|_| None).collect(),
            probing: Probing::default(),
            timings: no_times(&plan),
            executing: None,
            plan,
        })
    }

    /// Runs a compiled kernel, and returns the words of scalars that it sets.
    fn run(&mut self, kernel: KernelId, seen: &Seen) -> Result<Vec<(usize, u32)>, Stopped> {
        let Some(compiled) = &self.kernels[kernel.index()] else { return Ok(Vec::new()) };
        let (plan, task) = (&*self.plan, self.plan.task(kernel));
        let memory = Memory::new(task, &mut self.buffers, &mut self.spares);
        let shared = Shared { memory, scalars: &self.scalars, watch: &self.watch, turn: Default::default(), seen };
        let extents = |shape: &Shape| cgis_ir::shape::extents(shape, &self.sizes);
        match &plan.program.kernels[kernel].work {
            Work::Map(launch) => return map::run(compiled, &shared, Order::new(&extents(&launch.domain)), task.traits),
            &Work::Product { left, right, result } => {
                let [depth, rows, _] = Order::new(&extents(&plan.program.streams[left].shape)).extents;
                let width = count(&plan.program.streams[result].shape, &self.sizes) as usize / rows;
                let operands = [left, right, result].map(|stream| columns(plan, &stream.into())[0]);
                shared.memory.multiply(operands, [rows, depth, width], || self.watch.is_over());
                shared.poll()?;
            }
            Work::Fold { elements, target, .. } => {
                let order = Order::new(&extents(&elements.domain));
                let fold = |order| Fold::new(compiled, &shared, order, task.traits);
                match target {
                    FoldTarget::Scalar(view) => return Ok(plan.scalar_words(view).zip(fold(order).total()?).collect()),
                    FoldTarget::Prefixes(view) => fold(order).prefixes(&columns(plan, view))?,
                    FoldTarget::Blocks(view) => {
                        let counts = extents(&plan.program.streams[view.global].shape);
                        let mut block = order.extents;
                        let divided = block[..elements.domain.len()].iter_mut().rev().zip(counts.iter().rev());
                        divided.for_each(|(size, &count)| *size /= count as usize);
                        fold(order.in_blocks(block)).blocks(block.iter().product(), &columns(plan, view))?;
                    }
                }
            }
        }
        Ok(Vec::new())
    }

    /// The error for a kernel that was stopped, at its loop if it was in one.
    fn explain(&self, kernel: KernelId, Stopped(within): Stopped) -> Error {
        let program = &self.plan.program;
        let error =
            self.watch.check(program).err().unwrap_or_else(|| Error::new(ErrorKind::Cancelled, "the run was stopped"));
        match within.and_then(|(origin, rounds)| Some((origin.stmt?, rounds))) {
            Some(((function, stmt), rounds)) if error.kind == ErrorKind::Timeout => {
                Error::endless(&program.kernels[kernel].name, rounds, program.sources.statement(function, stmt))
            }
            _ => error,
        }
    }
}

impl Engine for Runner {
    fn set_watch(&mut self, watch: Watch) {
        self.watch = watch;
    }

    fn set_guard(&mut self, _: Option<Duration>) {}

    fn has_guards(&self) -> bool {
        false
    }

    fn as_cpu(&mut self) -> Option<&mut Self> {
        Some(self)
    }

    fn compile(&mut self, kernel: KernelId) -> Result<()> {
        if self.kernels[kernel.index()].is_none() {
            let start = Instant::now();
            self.kernels[kernel.index()] = Some(compile(&self.plan, kernel, &self.sizes, self.wanted(kernel)));
            self.timings.compile_ms += ms_since(start);
            self.executing = None;
        }
        Ok(())
    }

    fn launch(&mut self, kernel: KernelId, scalars: &[u32], part_of_control: bool) -> Result<()> {
        self.compile(kernel)?;
        let (start, plan) = (Instant::now(), self.plan.clone());
        let task = plan.task(kernel);
        task.passed.iter().for_each(|words| self.scalars[words.clone()].copy_from_slice(&scalars[words.clone()]));
        for used in task.buffers.iter().filter(|used| used.hazard() != Hazard::None) {
            let spare = &mut self.spares[used.buffer.index()];
            if spare.is_empty() {
                *spare = zeros(&plan, &self.sizes, used.buffer)?;
            }
            if used.hazard() == Hazard::Copy {
                copy(&self.buffers[used.buffer.index()], spare);
            }
        }
        let (seen, product) = (Seen::default(), self.checked_product(kernel));
        for (word, value) in self.run(kernel, &seen).map_err(|stopped| self.explain(kernel, stopped))? {
            self.scalars[word] = value;
        }
        for used in task.buffers.iter().filter(|used| used.hazard() == Hazard::Flip) {
            std::mem::swap(&mut self.buffers[used.buffer.index()], &mut self.spares[used.buffer.index()]);
        }
        self.record(kernel, &seen, product);
        self.timings.kernels[kernel.index()].add(ms_since(start), Clock::Wall);
        if part_of_control {
            self.timings.exe_ms += ms_since(self.executing.unwrap_or(start));
        }
        self.executing = part_of_control.then(Instant::now);
        Ok(())
    }

    fn write_scalars(&mut self, start: usize, words: &[u32]) -> Result<()> {
        self.scalars[start..start + words.len()].copy_from_slice(words);
        Ok(())
    }

    fn read_scalars(&mut self) -> Result<Vec<u32>> {
        Ok(self.scalars.clone())
    }

    fn write(&mut self, buffer: BufferId, words: &[u32]) -> Result<()> {
        self.executing = None;
        copy(words, &mut self.buffers[buffer.index()]);
        Ok(())
    }

    fn read(&mut self, buffer: BufferId, count: usize) -> Result<Vec<u32>> {
        self.executing = None;
        Ok(self.buffers[buffer.index()][..count].to_vec())
    }

    fn swap_buffers(&mut self, a: BufferId, b: BufferId) {
        self.buffers.swap(a.index(), b.index());
    }

    fn swap_leaves(&mut self, a: &Slot, b: &Slot) -> Result<()> {
        let [first, second] = [a, b].map(|slot| Column::of(&self.plan.layout, std::slice::from_ref(slot)));
        for (a, b) in first.into_iter().zip(second) {
            for element in 0..self.buffers[a.buffer.index()].len() / usize::from(a.stride) {
                let [i, j] = [a, b].map(|it| element * usize::from(it.stride) + usize::from(it.offset));
                let word = self.buffers[a.buffer.index()][i];
                self.buffers[a.buffer.index()][i] = std::mem::replace(&mut self.buffers[b.buffer.index()][j], word);
            }
        }
        Ok(())
    }

    fn keep(&mut self, buffer: BufferId) -> Result<()> {
        self.kept.clone_from(&self.buffers[buffer.index()]);
        Ok(())
    }

    fn read_kept(&mut self, count: usize) -> Result<Vec<u32>> {
        self.executing = None;
        Ok(self.kept[..count].to_vec())
    }

    fn take(&mut self, buffer: BufferId) -> Store {
        self.executing = None;
        Store::Cpu(std::mem::take(&mut self.buffers[buffer.index()]))
    }

    fn put(&mut self, buffer: BufferId, store: Store) {
        let Store::Cpu(words) = store else { panic!("the CPU was given a GPU's memory") };
        self.buffers[buffer.index()] = words;
    }

    fn reset(&mut self, buffers: &[BufferId]) -> Result<()> {
        self.scalars.fill(0);
        for buffer in buffers {
            self.buffers[buffer.index()].par_chunks_mut(PIECE).for_each(|piece| piece.fill(0));
        }
        self.executing = None;
        Ok(())
    }

    fn finish(&mut self) -> Result<Timings> {
        self.executing = None;
        Ok(std::mem::replace(&mut self.timings, no_times(&self.plan)))
    }
}
