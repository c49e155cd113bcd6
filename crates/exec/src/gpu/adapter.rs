//! Finding and opening a wgpu device, and compiling for it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Once, OnceLock};

use cgis_opt::schedule::{Capacity, Entry};
use cgis_wgsl::Dialect;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{features, limits, watchdog};
use crate::{DeviceInfo, Error, ErrorKind, Result};

/// The pipeline cache starts afresh when it has so many shaders.
const MAX_CACHED_SHADERS: usize = 1024;

/// NVIDIA's number on the PCI bus.
pub(super) const NVIDIA: u32 = 0x10de;

/// The environment variable with which wgpu's users choose among Vulkan, Metal and DirectX 12.
pub(crate) const BACKENDS_VARIABLE: &str = "WGPU_BACKEND";

/// Why a device is of no more use.
#[derive(Clone, Copy)]
pub(super) enum Failure {
    Lost,
    /// It has called a batch finished that it has not run to its end.
    DroppedWork,
}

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
    fault: Arc<Mutex<Option<Error>>>,
    failure: Arc<OnceLock<Failure>>,
    /// The batches that have been submitted.
    serial: AtomicU32,
    /// Whether a run was given up while the device was still at it.
    abandoned: AtomicBool,
    /// By shader text without its names, since a procedure of steps runs the same code on many streams.
    pipelines: Mutex<FxHashMap<String, Arc<Pipelines>>>,
}

/// A compiled shader.
pub(super) struct Pipelines {
    pub(super) layout: wgpu::BindGroupLayout,
    entries: Vec<(Entry, wgpu::ComputePipeline)>,
}

impl Pipelines {
    /// The pipeline of one entry point.
    pub(super) fn get(&self, entry: Entry) -> &wgpu::ComputePipeline {
        let found = self.entries.iter().find(|(known, _)| *known == entry);
        &found.expect("a shader has each entry point that its schedule dispatches").1
    }
}

/// What to compile. The text decides all the rest.
pub(super) struct Module<'a> {
    pub(super) text: &'a str,
    pub(super) entries: &'a [Entry],
    /// For each storage buffer, whether it is writable.
    pub(super) writable: Vec<bool>,
    pub(super) bounds_checks: bool,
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

thread_local! {
    /// Whether this thread is in [`Gpu::poll`].
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the panic with which wgpu tells of a lost device from being printed, since it is reported as an error.
fn silence_lost_polls() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_POLLING.get() {
                usual(panic);
            }
        }));
    });
}

/// An adapter as reports name it.
pub(crate) fn describe(info: wgpu::AdapterInfo) -> DeviceInfo {
    DeviceInfo { backend: "wgpu".to_owned(), name: info.name, software: info.device_type == wgpu::DeviceType::Cpu }
}

impl From<&wgpu::Error> for Error {
    fn from(error: &wgpu::Error) -> Self {
        match error {
            wgpu::Error::OutOfMemory { .. } => Self::new(ErrorKind::Limit, "the device is out of memory"),
            wgpu::Error::Validation { .. } | wgpu::Error::Internal { .. } => {
                // wgpu puts each cause on a line of its own.
                let causes = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
                Self::new(ErrorKind::Device, format!("the device refused a command: {causes}"))
            }
        }
    }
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

    /// Drops the compiled shaders that no session has.
    pub(crate) fn forget_unused_shaders(&self) {
        self.pipelines.lock().retain(|_, pipelines| Arc::strong_count(pipelines) > 1);
    }

    /// How many shaders it has compiled and kept.
    #[cfg(test)]
    pub(crate) fn shaders(&self) -> usize {
        self.pipelines.lock().len()
    }

    /// Whether the device has failed, or is still busy with a run that was given up.
    pub(crate) fn is_unusable(&self) -> bool {
        let idle = || self.poll(wgpu::PollType::Poll).is_ok_and(|status| status.is_queue_empty());
        self.failure().is_some() || (self.abandoned.load(Ordering::Relaxed) && !idle())
    }

    /// Polls the device. wgpu panics if it finds the device lost, which becomes this device's failure.
    pub(super) fn poll(&self, how: wgpu::PollType) -> Result<wgpu::PollStatus, wgpu::PollError> {
        if self.failure().is_some() {
            return Err(wgpu::PollError::Timeout);
        }
        IS_POLLING.set(true);
        let outcome = catch_unwind(AssertUnwindSafe(|| self.device.poll(how)));
        IS_POLLING.set(false);
        outcome.unwrap_or_else(|_| {
            self.fail(Failure::Lost);
            Err(wgpu::PollError::Timeout)
        })
    }

    /// A number for a batch that no recent one has, and that is not that of fresh memory.
    pub(super) fn next_serial(&self) -> u32 {
        self.serial.fetch_add(1, Ordering::Relaxed) | 1 << 31
    }

    /// Gives the device up. All later work on it fails, since its memory cannot be relied on.
    pub(super) fn fail(&self, failure: Failure) {
        _ = self.failure.set(failure);
    }

    pub(super) fn failure(&self) -> Option<Failure> {
        self.failure.get().copied()
    }

    pub(super) fn error_for(&self, failure: Failure) -> Error {
        let what = match failure {
            Failure::Lost => "was lost",
            Failure::DroppedWork => "dropped some of its work",
        };
        Error::new(ErrorKind::Device, format!("{} {what}", self.info.name)).help(
            "the system stops a GPU that seems to hang or runs out of memory; try again with smaller sizes, or use the `cpu` back end",
        )
    }

    /// Notes that work may go on for ever. The device is then never closed, since that would wait for it.
    pub(super) fn abandon(self: &Arc<Self>) {
        if !self.abandoned.swap(true, Ordering::Relaxed) {
            std::mem::forget(self.clone());
        }
    }

    /// Fails if wgpu has reported an error since the last call, or the device has failed.
    pub(super) fn check(&self) -> Result<()> {
        let fault = self.fault.lock().take();
        match self.failure() {
            Some(failure) => Err(self.error_for(failure)),
            None => fault.map_or(Ok(()), Err),
        }
    }

    /// A new buffer of zeros.
    pub(super) fn buffer(&self, bytes: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size: bytes.max(4), usage, mapped_at_creation: false };
        let buffer = self.device.create_buffer(&descriptor);
        self.check().map(|()| buffer)
    }

    /// Compiles a module, unless that was done before. Also returns whether it is new.
    pub(super) fn compile(&self, module: &Module) -> Result<(Arc<Pipelines>, bool)> {
        let key = cgis_wgsl::without_names(module.text);
        if let Some(known) = self.pipelines.lock().get(&key) {
            return Ok((known.clone(), false));
        }
        let shader = self.parse(module)?;
        let buffers = module.writable.iter().map(|writable| wgpu::BufferBindingType::Storage { read_only: !writable });
        let entries = (0..).zip([wgpu::BufferBindingType::Uniform].into_iter().chain(buffers)).map(|(binding, ty)| {
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: binding == 0, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
        });
        let entries: Vec<_> = entries.collect();
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layouts =
            wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(&layout)], immediate_size: 0 };
        let layouts = self.device.create_pipeline_layout(&layouts);
        let entries = module.entries.iter().map(|&entry| {
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&layouts),
                module: &shader,
                entry_point: Some(entry.name()),
                // The shaders write shared memory before they read it.
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            };
            (entry, self.device.create_compute_pipeline(&descriptor))
        });
        let pipelines = Arc::new(Pipelines { entries: entries.collect(), layout });
        self.check()?;
        let mut cache = self.pipelines.lock();
        if cache.len() >= MAX_CACHED_SHADERS {
            cache.clear();
        }
        cache.insert(key, pipelines.clone());
        Ok((pipelines, true))
    }

    fn parse(&self, module: &Module) -> Result<wgpu::ShaderModule> {
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(module.text.into()) };
        let checks = wgpu::ShaderRuntimeChecks {
            bounds_checks: module.bounds_checks,
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: wgpu's own loop counters make kernels up to 19 times slower. They keep a driver from assuming that a
        // loop ends, and every loop here is either proved to end or has an exit that the driver cannot see through.
        // Bounds checks are off only for products, which clamp their own indices.
        #[allow(unsafe_code)]
        let shader = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        self.check().map_err(|error| {
            if self.failure().is_some() {
                return error;
            }
            let messages = pollster::block_on(shader.get_compilation_info()).messages;
            let detail = messages.first().map_or(error.message.as_str(), |message| message.message.trim());
            if detail.contains("nesting limit") {
                return Error::new(ErrorKind::Limit, "the loops of this kernel nest too deeply for a shader")
                    .help("move the inner ones into a procedure with `#HINT(never_inline)`");
            }
            Error::new(ErrorKind::Internal, format!("the shader compiler refused this kernel: {detail}"))
                .help("this is a fault of cgis; please report it")
        })?;
        Ok(shader)
    }
}
