//! A run's buffers on the device.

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
            commands.encoder().copy_buffer_to_buffer(from, 0, to, 0, from.size());
        }
    }

    /// Sets all to zero.
    pub(super) fn clear(&self, commands: &mut Commands) {
        self.0.iter().for_each(|window| commands.encoder().clear_buffer(window, 0, None));
    }
}

/// The storage buffers of one run.
pub(super) struct Memory {
    gpu: Arc<Gpu>,
    /// By buffer of the layout.
    streams: Vec<Windows>,
    /// Old versions, partial results, the log and pools, each made when first needed.
    scratch: FxHashMap<Resource, Windows>,
}

impl Memory {
    /// Checks the run against the device's limits, and then allocates its streams.
    pub(super) fn new(gpu: Arc<Gpu>, plan: &Plan) -> Result<Self> {
        limits::check(&gpu, plan)?;
        let streams = plan.layout.buffers.iter().map(|(id, buffer)| {
            Windows::new(&gpu, gpu.capacity.cut(buffer, &plan.sizes).window_bytes()).map_err(|e| at_buffer(plan, id, e))
        });
        Ok(Self { streams: streams.collect::<Result<_>>()?, scratch: FxHashMap::default(), gpu })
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
            windows.clear(commands);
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
        self.streams.swap(a.index(), b.index());
    }

    /// Makes a stream's memory its old version, and the other way round.
    pub(super) fn flip(&mut self, buffer: BufferId) {
        let old = self.scratch.get_mut(&Resource::Old(buffer)).expect("the old version has been reserved");
        std::mem::swap(old, &mut self.streams[buffer.index()]);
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
