//! The memory and the kernels of one run on the CPU.

mod launch;
mod probing;
mod producers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_ir::{BufferId, KernelId, SlotId, shape};
use cgis_native::InstructionSet;
use cgis_opt::analysis::{Effects, Hazard};
use cgis_opt::{Kernel, Plan, Work};

use self::probing::Probing;
use super::buffer::Buffer;
use super::code::Column;
use super::kernel::Compiled;
use super::{parallel, sort};
use crate::engine::{Engine, Launcher};
use crate::log::Log;
use crate::timings::ms_since;
use crate::{Clock, Error, ErrorKind, KernelTime, Result, Store, Timings, Watch};

/// The most elements of a stream: their numbers are computed in lanes.
const MAX_ELEMENTS: u64 = u32::MAX as u64;

/// What one thread copies or clears at a time.
const PIECE_BYTES: usize = 128 << 10;

/// About what a core copies or clears in one cycle.
const BYTES_A_CYCLE: u64 = 16;

/// One run on the CPU. All work is done by the time that a call returns.
pub(crate) struct Runner {
    plan: Arc<Plan>,
    watch: Watch,
    /// Without one, it interprets.
    instruction_set: Option<InstructionSet>,
    counts: bool,
    buffers: Vec<Buffer>,
    /// By buffer, a second one of its length; empty until a kernel reads what it overwrites there.
    spares: Vec<Buffer>,
    /// By buffer, the entries in each of its planes.
    positions: Vec<usize>,
    kept: Vec<u32>,
    scalars: Vec<u8>,
    kernels: Vec<Option<Compiled>>,
    /// By map, the fold that it can run inside.
    consumers: Vec<Option<KernelId>>,
    /// The map whose launch is put off until that of its fold.
    deferred: Option<KernelId>,
    probing: Probing,
    /// That of the last launch.
    log: Log,
    timings: Timings,
    /// When the last launch of CONTROL ended, unless other work has come since.
    executing: Option<Instant>,
}

/// Zeros for a buffer, as the memory with this number.
fn zeros(plan: &Plan, buffer: BufferId, number: usize) -> Result<Buffer> {
    let layout = &plan.layout.buffers[buffer];
    let elements = layout.entries(&plan.sizes);
    let words =
        if elements <= MAX_ELEMENTS { usize::try_from(layout.bytes(&plan.sizes).div_ceil(4)).ok() } else { None };
    words.and_then(|words| Buffer::zeros(words, number)).ok_or_else(|| {
        let gib = elements as f64 * f64::from(layout.stride_bytes) / f64::from(1 << 30);
        let why =
            if words.is_some() { "this machine has memory for".into() } else { format!("the limit of {MAX_ELEMENTS}") };
        let message = format!("`{}` has {elements} elements ({gib:.1} GiB), more than {why}", layout.name);
        let error = Error::new(ErrorKind::Limit, message).help("use smaller sizes");
        plan.layout.slots_in(buffer).take(1).fold(error, |error, slot| error.at(plan.program.streams[slot.stream].span))
    })
}

/// Whether only a run can tell how many operations a kernel does.
fn needs_counting(kernel: &Kernel) -> bool {
    kernel.cost.operations.is_none()
}

fn no_times(plan: &Plan) -> Timings {
    Timings {
        kernels: vec![KernelTime { clock: Clock::Wall, ..KernelTime::default() }; plan.kernels.len()],
        ..Timings::default()
    }
}

/// Does a `job` for each of the `pieces` of so many bytes, on as many threads as copying them is worth.
pub(crate) fn move_pieces<T: Send>(bytes: usize, pieces: impl IntoIterator<Item = T>, job: impl Fn(T) + Sync) {
    let threads = parallel::threads_for(Some(bytes as u64 / BYTES_A_CYCLE)).min(bytes.div_ceil(PIECE_BYTES));
    parallel::for_each(threads, pieces, job);
}

fn copy(from: &[u8], to: &mut [u8]) {
    let pieces = to.chunks_mut(PIECE_BYTES).zip(from.chunks(PIECE_BYTES));
    move_pieces(from.len(), pieces, |(to, from)| to.copy_from_slice(from));
}

fn clear(words: &mut [u32]) {
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(words);
    move_pieces(bytes.len(), bytes.chunks_mut(PIECE_BYTES), |piece| piece.fill(0));
}

impl Runner {
    /// Sets aside the memory for a run, all zero.
    pub(crate) fn new(plan: Arc<Plan>, instruction_set: Option<InstructionSet>) -> Result<Self> {
        Ok(Self {
            watch: Watch::default(),
            instruction_set,
            counts: false,
            buffers: plan
                .layout
                .buffers
                .ids()
                .map(|buffer| zeros(&plan, buffer, buffer.index()))
                .collect::<Result<_>>()?,
            spares: plan.layout.buffers.ids().map(|_| Buffer::default()).collect(),
            positions: plan
                .layout
                .buffers
                .values()
                .iter()
                .map(|it| shape::count(&it.shape, &plan.sizes) as usize)
                .collect(),
            kept: Vec::new(),
            scalars: vec![0; plan.scalars.bytes],
            kernels: plan.kernels.iter().map(|_| None).collect(),
            consumers: producers::consumers(&plan),
            deferred: None,
            probing: Probing::default(),
            log: Log::default(),
            timings: no_times(&plan),
            executing: None,
            plan,
        })
    }

    /// Frees the second buffers, and the private copies of scatters. A kernel that needs some gets them anew.
    pub(crate) fn drop_spares(&mut self) {
        self.spares.fill_with(Buffer::default);
        self.kernels.iter_mut().flatten().for_each(|compiled| compiled.stores.copies = Default::default());
    }

    /// See `Session::interprets`.
    pub(crate) fn interprets(&self) -> bool {
        self.kernels.iter().flatten().any(|compiled| !compiled.code.instrs.is_empty())
    }

    /// Makes sure that each buffer in which a kernel has a hazard has its spare.
    fn reserve_spares(&mut self, effects: &Effects) -> Result<()> {
        for used in effects.buffers.iter().filter(|used| used.hazard() != Hazard::None) {
            let spare = &mut self.spares[used.buffer.index()];
            if spare.is_empty() {
                *spare = zeros(&self.plan, used.buffer, self.buffers.len() + used.buffer.index())?;
            }
        }
        Ok(())
    }
}

impl Engine for Runner {
    fn set_watch(&mut self, watch: Watch) {
        self.watch = watch;
    }

    fn set_guard(&mut self, _: Option<Duration>) {}

    fn set_counting(&mut self, counts: bool) {
        if std::mem::replace(&mut self.counts, counts) != counts {
            let kernels = self.kernels.iter_mut().zip(&self.plan.kernels);
            kernels.filter(|(_, kernel)| needs_counting(kernel)).for_each(|(compiled, _)| *compiled = None);
        }
    }

    fn as_cpu(&mut self) -> Option<&mut Self> {
        self.run_deferred();
        Some(self)
    }

    fn compile(&mut self, kernel: KernelId) -> Result<()> {
        if self.kernels[kernel.index()].is_none() {
            let start = Instant::now();
            let optimised = self.plan.kernel(kernel);
            let counts = self.counts && needs_counting(optimised);
            let compiled = Compiled::new(&self.plan, optimised, self.instruction_set, counts);
            let ms = ms_since(start);
            let is_native = compiled.native.is_some();
            tracing::debug!(kernel = %self.plan.program.kernels[kernel].name, is_native, ms, "compiled for the CPU");
            self.kernels[kernel.index()] = Some(compiled);
            self.timings.compile_ms += ms;
            self.executing = None;
        }
        Ok(())
    }

    fn launch(&mut self, id: KernelId, extents: Option<&[u32]>, scalars: &[u8], launcher: Launcher) -> Result<()> {
        self.compile(id)?;
        let start = Instant::now();
        let plan = self.plan.clone();
        let kernel = plan.kernel(id);
        self.run_deferred_unless_consumed(id, scalars);
        self.reserve_spares(&kernel.effects)?;
        for slot in
            kernel.effects.scalars_read.iter().map(|&slot| &plan.scalars.slots[slot]).filter(|slot| !slot.is_resident)
        {
            self.scalars[slot.bytes.clone()].copy_from_slice(&scalars[slot.bytes.clone()]);
        }
        if self.can_defer(id) {
            self.deferred = Some(id);
        } else if let Work::Sort(work) = &kernel.work {
            sort::run(&plan, work, &mut self.buffers, &mut self.spares, &self.watch)?;
        } else {
            self.launch_code(id, extents.map_or_else(|| kernel.domain(&plan), <[u32]>::to_vec))?;
        }
        self.timings.kernels[id.index()].add(ms_since(start), Clock::Wall);
        let part_of_control = launcher == Launcher::Control;
        if part_of_control {
            self.timings.exe_ms += ms_since(self.executing.unwrap_or(start));
        }
        self.executing = part_of_control.then(Instant::now);
        Ok(())
    }

    fn take_log(&mut self) -> Result<Log> {
        Ok(std::mem::take(&mut self.log))
    }

    fn clear(&mut self, buffer: BufferId) -> Result<()> {
        self.run_deferred();
        self.executing.get_or_insert_with(Instant::now);
        clear(&mut self.buffers[buffer.index()]);
        Ok(())
    }

    fn write_scalars(&mut self, start: usize, bytes: &[u8]) -> Result<()> {
        self.run_deferred();
        self.scalars[start..start + bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read_scalars(&mut self) -> Result<Vec<u8>> {
        Ok(self.scalars.clone())
    }

    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()> {
        self.run_deferred();
        self.executing = None;
        copy(bytes, &mut bytemuck::cast_slice_mut(&mut self.buffers[buffer.index()])[..bytes.len()]);
        Ok(())
    }

    fn read(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()> {
        self.run_deferred();
        self.executing = None;
        copy(&bytemuck::cast_slice(&self.buffers[buffer.index()])[..bytes.len()], bytes);
        Ok(())
    }

    fn swap_buffers(&mut self, a: BufferId, b: BufferId) {
        self.run_deferred();
        self.buffers.swap(a.index(), b.index());
    }

    fn swap_leaves(&mut self, a: SlotId, b: SlotId) -> Result<()> {
        self.run_deferred();
        for (a, b) in Column::of(&self.plan.layout, a).zip(Column::of(&self.plan.layout, b)) {
            assert!(a.narrow.is_none() && a.plane == 0, "a packing group holds neither formats nor arrays");
            for element in 0..self.buffers[a.buffer.index()].len() / usize::from(a.stride) {
                let [i, j] = [a, b].map(|it| element * usize::from(it.stride) + usize::from(it.offset));
                let word = self.buffers[a.buffer.index()][i];
                self.buffers[a.buffer.index()][i] = std::mem::replace(&mut self.buffers[b.buffer.index()][j], word);
            }
        }
        Ok(())
    }

    fn keep(&mut self, buffer: BufferId) -> Result<()> {
        self.run_deferred();
        self.buffers[buffer.index()].clone_into(&mut self.kept);
        Ok(())
    }

    fn read_kept(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.executing = None;
        copy(&bytemuck::cast_slice(&self.kept)[..bytes.len()], bytes);
        Ok(())
    }

    fn take(&mut self, buffer: BufferId) -> Store {
        self.run_deferred();
        self.executing = None;
        Store::Cpu(std::mem::take(&mut self.buffers[buffer.index()]))
    }

    fn put(&mut self, buffer: BufferId, store: Store) {
        self.run_deferred();
        let Store::Cpu(words) = store else { panic!("the CPU was given a GPU's memory") };
        self.buffers[buffer.index()] = words;
    }

    fn reset(&mut self, buffers: &[BufferId]) -> Result<()> {
        self.run_deferred();
        self.scalars.fill(0);
        buffers.iter().for_each(|buffer| clear(&mut self.buffers[buffer.index()]));
        for (id, buffer) in self.plan.layout.buffers.ids().zip(&mut self.buffers).filter(|(_, it)| it.is_empty()) {
            *buffer = zeros(&self.plan, id, id.index())?;
        }
        self.executing = None;
        Ok(())
    }

    fn finish(&mut self) -> Result<Timings> {
        self.run_deferred();
        self.executing = None;
        Ok(std::mem::replace(&mut self.timings, no_times(&self.plan)))
    }
}
