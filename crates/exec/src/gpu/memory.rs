//! A run's buffers on the device.

use std::collections::VecDeque;
use std::sync::Arc;

use cgis_ir::BufferId;
use cgis_opt::Plan;
use cgis_opt::schedule::Resource;
use rustc_hash::FxHashMap;
use wgpu::BufferUsages as Usages;

use super::Gpu;
use super::commands::Commands;
use super::limits::{self, at_buffer};
use crate::{Error, Result};

/// The memory of one buffer: one window, unless it is more than the device can bind at once. The last may end in
/// padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Windows(Arc<[wgpu::Buffer]>);

impl Windows {
    /// Windows of these sizes, all zero. A host can also draw from them.
    pub(super) fn new(gpu: &Gpu, sizes: impl IntoIterator<Item = u64>) -> Result<Self> {
        let usage = Usages::STORAGE | Usages::VERTEX | Usages::COPY_SRC | Usages::COPY_DST;
        let windows = sizes.into_iter().map(|bytes| {
            let failed =
                |error: Error| Error { message: format!("cannot set aside {bytes} bytes: {}", error.message), ..error };
            gpu.buffer(bytes, usage).map_err(failed)
        });
        windows.collect::<Result<_>>().map(Self)
    }

    /// The windows, in order.
    pub fn all(&self) -> &[wgpu::Buffer] {
        &self.0
    }

    pub(super) fn sizes(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(wgpu::Buffer::size)
    }

    /// Copies all to a memory with the same windows.
    pub(super) fn copy_to(&self, other: &Self, commands: &mut Commands) {
        for (from, to) in self.0.iter().zip(other.all()) {
            commands.copy(from, to);
        }
    }

    /// Sets all to zero.
    pub(super) fn clear(&self, commands: &mut Commands) {
        self.0.iter().for_each(|window| commands.clear(window));
    }
}

/// The storage buffers of one run.
pub(super) struct Memory {
    gpu: Arc<Gpu>,
    /// By buffer of the layout.
    streams: Vec<Windows>,
    /// Old versions, partial results, the log and pools, each made when first needed.
    scratch: FxHashMap<Resource, Windows>,
    /// The number of the host's last guess, or zero if all are settled.
    guess: u32,
    /// Those that may have to be undone, each with the guess that it followed.
    exchanges: VecDeque<(u32, Exchange)>,
}

/// A change of which memory holds what. Doing it again undoes it.
#[derive(Clone, Copy)]
enum Exchange {
    Swap(BufferId, BufferId),
    Flip(BufferId),
}

impl Memory {
    /// Checks the run against the device's limits, and then allocates its streams.
    pub(super) fn new(gpu: Arc<Gpu>, plan: &Plan) -> Result<Self> {
        limits::check(&gpu, plan)?;
        let streams = plan.layout.buffers.iter().map(|(id, buffer)| {
            Windows::new(&gpu, gpu.capacity.cut(buffer, &plan.sizes).window_bytes()).map_err(|e| at_buffer(plan, id, e))
        });
        Ok(Self {
            streams: streams.collect::<Result<_>>()?,
            scratch: FxHashMap::default(),
            guess: 0,
            exchanges: VecDeque::new(),
            gpu,
        })
    }

    /// The memory that holds a stream now.
    pub(super) fn stream(&self, buffer: BufferId) -> &Windows {
        &self.streams[buffer.index()]
    }

    /// Makes sure that a scratch buffer has windows of at least these sizes.
    pub(super) fn reserve(&mut self, resource: Resource, sizes: Vec<u64>, commands: &mut Commands) -> Result<()> {
        if self.scratch.get(&resource).is_none_or(|windows| windows.sizes().lt(sizes.iter().copied())) {
            let windows = Windows::new(&self.gpu, sizes)?;
            // wgpu would otherwise clear it just before its first use, within the timed span.
            windows.all().iter().for_each(|window| commands.encoder().clear_buffer(window, 0, None));
            self.scratch.insert(resource, windows);
        }
        Ok(())
    }

    /// Makes sure that there is room for a stream's old version.
    pub(super) fn reserve_old(&mut self, buffer: BufferId, commands: &mut Commands) -> Result<()> {
        self.reserve(Resource::Old(buffer), self.stream(buffer).sizes().collect(), commands)
    }

    /// A scratch buffer that has been reserved.
    pub(super) fn scratch(&self, resource: Resource) -> &Windows {
        &self.scratch[&resource]
    }

    /// One window of a resource; one that is scratch has been reserved.
    pub(super) fn get<'a>(&'a self, resource: Resource, window: usize, commands: &'a Commands) -> &'a wgpu::Buffer {
        match resource {
            Resource::Buffer(buffer) => &self.stream(buffer).all()[window],
            Resource::Scalars => &commands.scalars,
            Resource::Status => &commands.status,
            Resource::Tables => unreachable!("each kernel has tables of its own"),
            Resource::Old(_) | Resource::Partials | Resource::Log | Resource::Pool(_) | Resource::Sorting(_) => {
                &self.scratch(resource).all()[window]
            }
        }
    }

    /// Copies a stream to its old version.
    pub(super) fn back_up(&self, buffer: BufferId, commands: &mut Commands) {
        self.stream(buffer).copy_to(self.scratch(Resource::Old(buffer)), commands);
    }

    /// Copies a stream's old version back.
    pub(super) fn restore(&self, buffer: BufferId, commands: &mut Commands) {
        self.scratch(Resource::Old(buffer)).copy_to(self.stream(buffer), commands);
    }

    /// Exchanges two streams' memories.
    pub(super) fn swap(&mut self, a: BufferId, b: BufferId) {
        self.exchange_and_note(Exchange::Swap(a, b));
    }

    /// Makes a stream's memory its old version, and the other way round.
    pub(super) fn flip(&mut self, buffer: BufferId) {
        self.exchange_and_note(Exchange::Flip(buffer));
    }

    fn exchange_and_note(&mut self, exchange: Exchange) {
        self.exchange(exchange);
        if self.guess != 0 {
            self.exchanges.push_back((self.guess, exchange));
        }
    }

    fn exchange(&mut self, exchange: Exchange) {
        match exchange {
            Exchange::Swap(a, b) => self.streams.swap(a.index(), b.index()),
            Exchange::Flip(buffer) => {
                let old = self.scratch.get_mut(&Resource::Old(buffer)).expect("the old version has been reserved");
                std::mem::swap(old, &mut self.streams[buffer.index()]);
            }
        }
    }

    /// Numbers a guess, which swaps and flips follow from now on. Those up to `right` are known to be right.
    pub(super) fn begin_guess(&mut self, right: u32) -> u32 {
        while self.exchanges.pop_front_if(|(guess, _)| *guess <= right).is_some() {}
        self.guess += 1;
        self.guess
    }

    /// Undoes the swaps and flips since a guess.
    pub(super) fn return_to_guess(&mut self, number: u32) {
        while let Some((_, exchange)) = self.exchanges.pop_back_if(|(guess, _)| *guess >= number) {
            self.exchange(exchange);
        }
    }

    /// Makes all swaps and flips final.
    pub(super) fn close_guesses(&mut self) {
        self.guess = 0;
        self.exchanges.clear();
    }

    /// Gives a stream another memory.
    pub(super) fn put(&mut self, buffer: BufferId, memory: Windows) {
        self.streams[buffer.index()] = memory;
    }

    /// Makes `home` a stream's memory again, after swaps and flips have given it to another stream or to scratch.
    pub(super) fn move_home(&mut self, buffer: BufferId, home: &Windows, commands: &mut Commands) -> Result<()> {
        if self.stream(buffer) == home {
            return Ok(());
        }
        if let Some(squatter) = self.streams.iter().position(|other| other == home) {
            self.reserve_old(buffer, commands)?;
            if let Some(spare) = self.scratch.get_mut(&Resource::Old(buffer)) {
                home.copy_to(spare, commands);
                std::mem::swap(spare, &mut self.streams[squatter]);
            }
        }
        if let Some(spare) = self.scratch.values_mut().find(|other| *other == home) {
            self.streams[buffer.index()].copy_to(home, commands);
            std::mem::swap(spare, &mut self.streams[buffer.index()]);
        }
        Ok(())
    }

    /// Sets all scalars and these streams to zero.
    pub(super) fn clear(&self, buffers: &[BufferId], commands: &mut Commands) {
        buffers.iter().for_each(|&buffer| self.stream(buffer).clear(commands));
        for buffer in [commands.scalars.clone(), commands.status.clone()] {
            commands.encoder().clear_buffer(&buffer, 0, None);
        }
    }
}
