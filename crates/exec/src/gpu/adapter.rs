//! Finding and opening a wgpu device.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use cgis_opt::schedule::Capacity;
use cgis_wgsl::Dialect;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::failure::{Failure, silence_lost_polls};
use super::shaders::Pipelines;
use super::{features, limits, watchdog};
use crate::{DeviceInfo, Error, ErrorKind, Result};

/// NVIDIA's number on the PCI bus.
pub(super) const NVIDIA: u32 = 0x10de;

/// The environment variable with which wgpu's users choose among Vulkan, Metal and DirectX 12.
pub(crate) const BACKENDS_VARIABLE: &str = "WGPU_BACKEND";

/// An open wgpu device with what outlives a run.
pub(crate) struct Gpu {
    pub(crate) info: DeviceInfo,
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(super) limits: wgpu::Limits,
    pub(super) capacity: Capacity,
    pub(super) dialect: Dialect,
    /// Whether the system resets it when a submit takes too long.
    pub(super) has_watchdog: bool,
    /// With a watchdog, the work that it does in a millisecond. That is measured before the first kernel is compiled.
    pub(super) speed: OnceLock<f64>,
    /// Whether it is of a kind that may drop a pass without a word, or offer timestamps that do not work.
    pub(super) is_distrusted: bool,
    /// All of its memory, if that is known.
    pub(super) memory_bytes: Option<u64>,
    /// The driver's name and version.
    pub(super) driver: String,
    /// The buffers that transfers pass through, while they are not in use.
    pub(super) staging: Mutex<Vec<wgpu::Buffer>>,
    /// The first error that wgpu reported and nobody has taken.
    pub(super) fault: Arc<Mutex<Option<Error>>>,
    pub(super) failure: Arc<OnceLock<Failure>>,
    /// The batches that have been submitted.
    serial: AtomicU32,
    /// Whether a run was given up while the device was still at it.
    pub(super) abandoned: AtomicBool,
    /// By shader text without its names, since a procedure of steps runs the same code on many streams.
    pub(super) pipelines: Mutex<FxHashMap<String, Arc<Pipelines>>>,
}

/// Every adapter, real GPUs first. On Windows, Vulkan and DirectX both offer the same GPU.
pub(crate) fn adapters() -> Vec<wgpu::Adapter> {
    // Debug builds would otherwise look for validation layers.
    let flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags,
        backends: wgpu::Backends::all().with_env(),
        backend_options: wgpu::BackendOptions::from_env_or_default(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    adapters
}

/// An adapter as reports name it.
pub(crate) fn describe(info: wgpu::AdapterInfo) -> DeviceInfo {
    DeviceInfo { backend: "wgpu".to_owned(), name: info.name, software: info.device_type == wgpu::DeviceType::Cpu }
}

impl Gpu {
    /// Opens an adapter with all of its limits.
    pub(crate) fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        Self::open_with(adapter, features::OPTIONAL)
    }

    /// The same without the features that shaders have a fallback for.
    pub(crate) fn open_plain(adapter: &wgpu::Adapter) -> Result<Self> {
        Self::open_with(adapter, wgpu::Features::empty())
    }

    fn open_with(adapter: &wgpu::Adapter, optional: wgpu::Features) -> Result<Self> {
        silence_lost_polls();
        let info = adapter.get_info();
        let wanted = wgpu::Features::TIMESTAMP_QUERY | features::all() | optional;
        let request = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wanted,
            required_limits: limits::of_adapter(adapter),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| Error::new(ErrorKind::Device, format!("cannot open {}: {error}", info.name)))?;
        let gpu = Self { memory_bytes: limits::memory_bytes(adapter), ..Self::adopt(device, queue) };
        let first = gpu.fault.clone();
        let failure = gpu.failure.clone();
        gpu.device.on_uncaptured_error(Arc::new(move |error| {
            first.lock().get_or_insert_with(|| Error::from(&error));
        }));
        gpu.device.set_device_lost_callback(move |_, _| _ = failure.set(Failure::Lost));
        Ok(gpu)
    }

    /// Uses an open device, and leaves its handlers of errors as they are.
    pub(crate) fn adopt(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let has_int64 = device.features().contains(wgpu::Features::SHADER_INT64);
        let is_nvidia = device.adapter_info().vendor == NVIDIA;
        let info = describe(device.adapter_info());
        let has_watchdog = watchdog::has_watchdog(&device.adapter_info());
        let dialect = Dialect {
            is_sliced: has_watchdog,
            funnel_shifts: is_nvidia && has_int64,
            extremes_skip_nan: is_nvidia,
            loses_negations: is_nvidia,
            splits_fma: !is_nvidia && device.adapter_info().backend != wgpu::Backend::Metal,
            adds_floats: device.features().contains(wgpu::Features::SHADER_FLOAT32_ATOMIC),
        };
        Self {
            info,
            limits: device.limits(),
            capacity: limits::capacity(&device.limits()),
            dialect,
            has_watchdog,
            speed: OnceLock::new(),
            is_distrusted: has_watchdog || watchdog::usually_has_watchdog(&device.adapter_info()),
            memory_bytes: None,
            driver: device.adapter_info().driver_info,
            device,
            queue,
            staging: Mutex::default(),
            fault: Arc::default(),
            failure: Arc::default(),
            serial: AtomicU32::new(0),
            abandoned: AtomicBool::new(false),
            pipelines: Mutex::default(),
        }
    }

    /// This device as a real GPU with at most so many bindings of at most so many bytes.
    #[cfg(test)]
    pub(crate) fn imitating(mut self, slots: usize, binding_bytes: u64) -> Self {
        self.info.software = false;
        self.dialect.funnel_shifts = self.device.features().contains(wgpu::Features::SHADER_INT64);
        self.capacity.bindings = self.capacity.bindings.min(slots);
        self.capacity.binding_bytes = self.capacity.binding_bytes.min(binding_bytes);
        self
    }

    /// This device with a watchdog, as if it did so much work in a millisecond.
    pub(crate) fn with_watchdog(mut self, speed: f64) -> Self {
        self.has_watchdog = true;
        self.is_distrusted = true;
        self.dialect.is_sliced = true;
        self.speed = speed.into();
        self
    }

    /// Whether the driver may put off compiling a shader until its first dispatch, which would then seem slow.
    pub(super) fn may_compile_late(&self) -> bool {
        self.info.software || self.is_distrusted
    }

    /// A number for a batch that no recent one has, and that is not that of fresh memory.
    pub(super) fn next_serial(&self) -> u32 {
        self.serial.fetch_add(1, Ordering::Relaxed) | 1 << 31
    }

    /// A new buffer of zeros.
    pub(super) fn buffer(&self, bytes: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes.max(4), usage, mapped_at_creation: false };
        let buffer = self.device.create_buffer(&descriptor);
        self.check().map(|()| buffer)
    }
}
