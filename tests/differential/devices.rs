//! Runs a program on a back end, in this process.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use cgis_exec::{Backend, Device, ErrorKind, Findings, InstructionSet, LinePart, Probes, Result, Session, Watch};
use cgis_ir::{Codec, Layout, Program, StreamView};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::memory::{Line, Memory, is_input};

/// How long a program may take on one device.
const PATIENCE: Duration = Duration::from_secs(60);

/// The number of bindings on a cramped device.
const CRAMPED_SLOTS: u32 = 12;
/// The bytes of a binding on each cramped device.
const CRAMPED_BYTES: [u64; 3] = [256, 2048, 32768];

/// The work that a laptop is taken to do in a millisecond. A slice then holds only a few workgroups.
const LAPTOP_SPEED: f64 = 2000.0;

pub(crate) static CPU: LazyLock<Device> = LazyLock::new(|| Device::open(Backend::Cpu, None).unwrap());
pub(crate) static GPU: LazyLock<Device> = LazyLock::new(|| Device::open(Backend::Wgpu, None).unwrap());

/// The GPU again, with few small bindings, so that streams need windows and pools.
static CRAMPED: LazyLock<[Device; 3]> = LazyLock::new(|| {
    CRAMPED_BYTES.map(|bytes| {
        let limits = wgpu::Limits {
            max_storage_buffer_binding_size: bytes,
            max_storage_buffers_per_shader_stage: CRAMPED_SLOTS,
            ..Default::default()
        };
        let (device, queue) = reopen(wgpu::Features::all(), limits);
        Device::from_wgpu(device, queue)
    })
});

/// The GPU again, as laptops with workgroups of 128 and of 256 threads. They have 16 KiB a workgroup, a watchdog, and only
/// the features that 64-bit types cannot do without.
pub(crate) static LAPTOPS: LazyLock<[Device; 2]> = LazyLock::new(|| {
    [128, 256].map(|threads| {
        let limits = wgpu::Limits {
            max_compute_workgroup_storage_size: 16 << 10,
            max_compute_invocations_per_workgroup: threads,
            max_compute_workgroup_size_x: threads,
            ..GPU.as_wgpu().unwrap().0.limits()
        };
        let wide = wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64;
        let (device, queue) = reopen(wide | wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS, limits);
        Device::from_wgpu_with_watchdog(device, queue, LAPTOP_SPEED)
    })
});

/// The GPU with other limits, and with those of its features that are `allowed`.
fn reopen(allowed: wgpu::Features, required_limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let adapter = adapters.iter().find(|adapter| adapter.get_info().name == GPU.info().name).unwrap();
    let required_features = GPU.as_wgpu().unwrap().0.features() & allowed;
    let request = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    pollster::block_on(adapter.request_device(&request)).unwrap()
}

/// One thread and several, for the CPU back end.
pub(crate) static POOLS: LazyLock<[ThreadPool; 2]> = LazyLock::new(|| {
    [1, 3]
        .map(|threads| ThreadPoolBuilder::new().num_threads(threads).stack_size(cgis_hir::STACK_SIZE).build().unwrap())
});

/// What to run a program on, and how.
pub(crate) struct Trial {
    pub(crate) sizes: Vec<u32>,
    pub(crate) inputs: Memory,
    pub(crate) executions: u32,
    pub(crate) has_guards: bool,
}

impl Trial {
    /// The data after a plain run.
    pub(crate) fn run(&self, device: &Device, program: &Arc<Program>) -> Result<Memory> {
        let mut session = self.start(device, program)?;
        self.execute(&mut session)
    }

    /// The same on the CPU with an instruction set, or else with the interpreter. If it `counts`, the code also counts its
    /// operations.
    pub(crate) fn run_as(&self, set: Option<InstructionSet>, program: &Arc<Program>, counts: bool) -> Result<Memory> {
        let mut session = self.start(&Device::cpu(set), program)?;
        session.set_counting(counts);
        let memory = self.execute(&mut session)?;
        assert!(set.is_none() || !session.interprets(), "a kernel was left to the interpreter");
        Ok(memory)
    }

    /// The data after a plain run. It adds the descriptions of the schedules that were used to `schedules`.
    pub(crate) fn run_noting(&self, device: &Device, program: &Arc<Program>, schedules: &mut String) -> Result<Memory> {
        let mut session = self.start(device, program)?;
        let memory = self.execute(&mut session)?;
        schedules.extend(session.schedules().into_iter().map(|used| used.description + "\n"));
        Ok(memory)
    }

    /// The data and the findings after a checked or counted run on the threads of `pool`.
    pub(crate) fn run_probed(
        &self,
        program: &Arc<Program>,
        probes: Probes,
        pool: &ThreadPool,
    ) -> Result<(Memory, Findings)> {
        pool.install(|| {
            let mut session = self.start(&CPU, program)?;
            session.set_probes(probes)?;
            Ok((self.execute(&mut session)?, session.findings()))
        })
    }

    /// The data after a run on the most cramped device that can hold the program, among those whose bindings are too
    /// small or too few for its buffers. There may be no such device.
    pub(crate) fn run_cramped(&self, program: &Arc<Program>) -> Result<Option<Memory>> {
        let buffers = Layout::new(&program.streams).buffers;
        let largest = buffers.values().iter().map(|buffer| buffer.bytes(&self.sizes)).max().unwrap_or(0);
        for (device, bytes) in CRAMPED.iter().zip(CRAMPED_BYTES) {
            if largest <= bytes && buffers.len() <= CRAMPED_SLOTS as usize {
                break;
            }
            match self.run(device, program) {
                Err(error) if error.kind == ErrorKind::Limit => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    fn start(&self, device: &Device, program: &Arc<Program>) -> Result<Session> {
        let mut session = Session::new(device, program.clone(), &self.sizes)?;
        session.set_watch(Watch::default().with_deadline(Some(Instant::now() + PATIENCE)));
        session.set_guard(self.has_guards.then_some(PATIENCE));
        for (id, scalar) in program.scalars.iter().filter(|(_, it)| is_input(it.access)) {
            session.write_scalar(&id.into(), &Codec::new(&scalar.ty, None).encode(&self.inputs.scalars[id.index()]))?;
        }
        for (id, _) in program.streams.iter().filter(|(_, it)| is_input(it.access)) {
            session.write_stream(
                &id.into(),
                &program.element_codec(&id.into()).encode(&self.inputs.streams[id.index()]),
            )?;
        }
        Ok(session)
    }

    fn execute(&self, session: &mut Session) -> Result<Memory> {
        for _ in 0..self.executions {
            match session.execute() {
                Err(error) if error.kind == ErrorKind::Assert => {
                    return Ok(Memory { failure: session.failed_assertion().map(line), ..Memory::default() });
                }
                result => result?,
            }
        }
        let program = session.program().clone();
        let printed = session.take_printed();
        let lines = printed.lines.iter().map(line).collect();
        let mut memory = Memory { lines, line_count: printed.count, ..Memory::default() };
        for (id, scalar) in program.scalars.iter() {
            memory.scalars.push(Codec::new(&scalar.ty, None).decode(&session.read_scalar(&id.into())?));
        }
        for view in program.streams.ids().map(StreamView::from) {
            memory.streams.push(program.element_codec(&view).decode(&session.read_stream(&view)?));
        }
        if let (Some(show), Some(bytes)) = (&program.show, session.picture()?) {
            memory.picture = program.element_codec(&show.stream).decode(&bytes);
        }
        session.finish()?;
        Ok(memory)
    }
}

fn line(line: &cgis_exec::Line) -> Line {
    let value = |part: &LinePart| if let LinePart::Value(value) = part { Some(value.clone()) } else { None };
    Line { position: line.element.clone().unwrap_or_default(), values: line.parts.iter().filter_map(value).collect() }
}
