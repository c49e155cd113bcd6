//! What can run programs here.

use std::sync::Arc;

use cgis_ir::{Profile, Program};
use cgis_native::InstructionSet;
use cgis_opt::Plan;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::engine::Engine;
use crate::{Error, ErrorKind, Result, cpu, gpu};

/// Which back end to use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// A real GPU, else the CPU. A software driver is taken only by its name.
    #[default]
    Auto,
    Wgpu,
    Cpu,
}

impl Backend {
    /// The names that [`Self::from_name`] knows.
    pub const NAMES: [&str; 3] = ["auto", "wgpu", "cpu"];

    /// The back end that a flag or a setting names.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES
            .iter()
            .zip([Self::Auto, Self::Wgpu, Self::Cpu])
            .find_map(|(known, backend)| (*known == name).then_some(backend))
    }
}

/// A device as reports name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// The back end's name: `wgpu` or `cpu`.
    pub backend: String,
    pub name: String,
    /// Whether it is a driver that imitates a GPU on the CPU.
    pub software: bool,
}

impl DeviceInfo {
    /// The profile of its back end.
    pub fn profile(&self) -> Profile {
        Profile::from_name(&self.backend).expect("each back end has a profile of its name")
    }
}

/// A device that is not open yet: an adapter of wgpu, or else the CPU.
type Candidate = (DeviceInfo, Option<wgpu::Adapter>);

/// The devices of `backend`: real GPUs, then the CPU, then software drivers.
fn candidates(backend: Backend) -> Vec<Candidate> {
    let adapters = if backend == Backend::Cpu { Vec::new() } else { gpu::adapters() };
    let mut all: Vec<Candidate> = adapters.into_iter().map(|it| (gpu::describe(it.get_info()), Some(it))).collect();
    if backend != Backend::Wgpu {
        all.insert(
            all.partition_point(|(info, _)| !info.software),
            (cpu::info(cpu::instruction_set().unwrap_or(None)), None),
        );
    }
    all
}

fn no_adapter() -> Error {
    Error::new(ErrorKind::Device, "no GPU and no software driver was found").help(
        "install your GPU's Vulkan driver, or Mesa's software driver (`mesa-vulkan-drivers` and `libvulkan1`); \
         the `cpu` back end needs neither",
    )
}

/// The same if the environment has narrowed the search.
fn no_adapter_as_asked() -> Option<Error> {
    let variable = gpu::BACKENDS_VARIABLE;
    let asked = std::env::var(variable).ok()?;
    let error = Error::new(ErrorKind::Device, format!("no GPU was found with `{variable}={asked}`"));
    Some(error.help("unset that variable, or set it to one of `vulkan`, `metal` and `dx12` that this system has"))
}

/// Every device, the preferred one first.
pub fn devices() -> Vec<DeviceInfo> {
    let mut all = candidates(Backend::Auto);
    // On Windows, Vulkan and DirectX both offer the same GPU. It is listed for the first that does.
    let mut offered = FxHashMap::default();
    all.retain(|(info, adapter)| {
        let api = adapter.as_ref().map(|adapter| adapter.get_info().backend);
        *offered.entry(info.name.clone()).or_insert(api) == api
    });
    all.into_iter().map(|(info, _)| info).collect()
}

/// An open device. Clones share it and its compiled kernels, so keep one for as long as programs may be run.
#[derive(Clone)]
pub struct Device {
    info: DeviceInfo,
    gpu: Option<Arc<gpu::Gpu>>,
    is_adopted: bool,
    /// That of the CPU's machine code. Without one, the CPU interprets.
    instruction_set: Option<InstructionSet>,
    /// Why a preferred device was not taken.
    passed_over: Option<Error>,
}

impl Device {
    /// Opens the preferred device among those whose name contains `name`, in any letter case. If that fails, it
    /// tries the next.
    ///
    /// If the environment sets `CGIS_PLAIN_GPU`, this is [`Self::open_plain`].
    pub fn open(backend: Backend, name: Option<&str>) -> Result<Self> {
        if std::env::var_os("CGIS_PLAIN_GPU").is_some_and(|value| !value.is_empty()) {
            return Self::open_plain(backend, name);
        }
        Self::open_by(backend, name, gpu::Gpu::open)
    }

    /// The same, but a GPU goes without the features that shaders have a fallback for.
    pub fn open_plain(backend: Backend, name: Option<&str>) -> Result<Self> {
        Self::open_by(backend, name, gpu::Gpu::open_plain)
    }

    fn open_by(backend: Backend, name: Option<&str>, open: fn(&wgpu::Adapter) -> Result<gpu::Gpu>) -> Result<Self> {
        let all = candidates(backend);
        let mut passed_over = None;
        if backend != Backend::Cpu && all.iter().all(|(_, adapter)| adapter.is_none()) {
            passed_over = no_adapter_as_asked();
        }
        if all.is_empty() {
            return Err(passed_over.unwrap_or_else(no_adapter));
        }
        let wanted = name.unwrap_or_default();
        let mut matching =
            all.iter().filter(|(info, _)| info.name.to_lowercase().contains(&wanted.to_lowercase())).peekable();
        if matching.peek().is_none() {
            let names: Vec<&str> = all.iter().map(|(info, _)| info.name.as_str()).collect();
            return Err(Error::new(ErrorKind::Device, format!("no device has `{wanted}` in its name"))
                .help(format!("the devices are: {}", names.join("; "))));
        }
        for (info, adapter) in matching {
            let Some(adapter) = adapter else { return Ok(Self { passed_over, ..Self::cpu(cpu::instruction_set()?) }) };
            match open(adapter) {
                Ok(gpu) => return Ok(Self { info: info.clone(), passed_over, ..Self::of_gpu(gpu) }),
                Err(error) => passed_over = passed_over.or(Some(error)),
            }
        }
        Err(passed_over.expect("a device has failed to open").help("update its driver, or use the `cpu` back end"))
    }

    /// The CPU, with machine code for one instruction set, or else with the interpreter.
    pub fn cpu(instruction_set: Option<InstructionSet>) -> Self {
        Self { info: cpu::info(instruction_set), gpu: None, is_adopted: false, instruction_set, passed_over: None }
    }

    /// Runs on a host's own device. Its errors go to the caller's error scopes, or else to the host's handler.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { is_adopted: true, ..Self::of_gpu(gpu::Gpu::adopt(device, queue)) }
    }

    /// The same as a GPU with a watchdog, which is taken to do so much work in a millisecond. Tests cut even small
    /// launches into slices with this.
    pub fn from_wgpu_with_watchdog(device: wgpu::Device, queue: wgpu::Queue, speed: f64) -> Self {
        Self { is_adopted: true, ..Self::of_gpu(gpu::Gpu::adopt(device, queue).with_watchdog(speed)) }
    }

    /// Why this is not the device that would have been preferred, if it is not.
    pub fn passed_over(&self) -> Option<&Error> {
        self.passed_over.as_ref()
    }

    /// Whether it is a host's own device.
    pub fn is_adopted(&self) -> bool {
        self.is_adopted
    }

    /// The device and its queue, unless this is the CPU. Sessions can hand each other memory if this is the same.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.gpu.as_ref().map(|gpu| (&gpu.device, &gpu.queue))
    }

    /// The device of wgpu, but with the shaders of a real GPU even if it is none, and so many bindings of so many bytes.
    #[cfg(test)]
    pub(crate) fn imitating(slots: usize, binding_bytes: u64) -> Self {
        Self::of_gpu(gpu::Gpu::open(&gpu::adapters()[0]).unwrap().imitating(slots, binding_bytes))
    }

    pub(crate) fn of_gpu(gpu: gpu::Gpu) -> Self {
        Self {
            info: gpu.info.clone(),
            gpu: Some(Arc::new(gpu)),
            is_adopted: false,
            instruction_set: None,
            passed_over: None,
        }
    }

    /// How many shaders it has compiled and kept.
    #[cfg(test)]
    pub(crate) fn shaders(&self) -> usize {
        self.gpu.as_ref().map_or(0, |gpu| gpu.shaders())
    }

    /// What this device is.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// Fails if `program` needs a 64-bit type, or combining stores of one, that this device lacks. The error stands at
    /// the first use. The CPU lacks nothing.
    pub fn check_types(&self, program: &Program) -> Result<()> {
        self.gpu.as_ref().map_or(Ok(()), |gpu| gpu.check_types(program))
    }

    /// Whether the device was lost, or is still busy with a run that was given up. Open another, in a new process.
    pub fn is_unusable(&self) -> bool {
        self.gpu.as_ref().is_some_and(|gpu| gpu.is_unusable())
    }

    /// Frees the compiled shaders that no session has. Otherwise it keeps many, for programs that are run again.
    pub fn forget_unused_shaders(&self) {
        self.gpu.iter().for_each(|gpu| gpu.forget_unused_shaders());
    }

    /// Sets aside the memory for a run, all zero.
    pub(crate) fn engine(&self, plan: Arc<Plan>) -> Result<Box<dyn Engine>> {
        self.check_types(&plan.program)?;
        Ok(match &self.gpu {
            Some(gpu) => Box::new(gpu::Runner::new(gpu.clone(), plan)?),
            None => {
                // Its zeros take no memory yet.
                let runner = cpu::Runner::new(plan.clone(), self.instruction_set)?;
                crate::room::check_streams(&plan)?;
                Box::new(runner)
            }
        })
    }
}
