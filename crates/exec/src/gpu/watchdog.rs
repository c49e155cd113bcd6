//! Which GPUs have a watchdog, and how fast such a GPU is.
//!
//! An operating system resets a GPU that draws the screen if one submit keeps it busy for too long: Windows after two
//! seconds. Such a GPU gets its work in [slices](super::slices), whose sizes start from its measured speed.

use std::time::Instant;

use cgis_opt::schedule::{Entry, PORTABLE_THREADS};

use super::Gpu;
use super::adapter::NVIDIA;
use super::commands::{Commands, Timing};
use super::shaders::{Module, bind, dispatch};
use crate::Result;
use crate::timings::ms_since;

/// The workgroups of the shader that measures the speed. They fill a laptop's GPU.
const WORKGROUPS: u32 = 1024;
/// The operations in one iteration of its loop.
const WORK_PER_ITERATION: f64 = 16.0;
/// Its iterations grow by this factor until it takes so long.
const GROWTH: u32 = 4;
const ENOUGH_MS: f64 = 5.0;

/// Whether a device has a watchdog, unless the user knows better. No API tells.
pub(super) fn has_watchdog(info: &wgpu::AdapterInfo) -> bool {
    match std::env::var("CGIS_WATCHDOG").as_deref() {
        Ok("0") => false,
        Ok("1") => true,
        Ok(_) | Err(_) => usually_has_watchdog(info),
    }
}

/// Only software drivers, and NVIDIA's driver on Linux, let a kernel run for as long as it likes.
pub(super) fn usually_has_watchdog(info: &wgpu::AdapterInfo) -> bool {
    let is_patient = info.device_type == wgpu::DeviceType::Cpu || (cfg!(target_os = "linux") && info.vendor == NVIDIA);
    !is_patient
}

/// Measures the work that an idle device does in a millisecond, in the unit of a
/// [`Workload`](cgis_opt::schedule::Workload).
pub(super) fn measure_speed(gpu: &Gpu, commands: &mut Commands) -> Result<f64> {
    let text = format!(
        "@group(0) @binding(0) var<uniform> iterations: u32;
         @group(0) @binding(1) var<storage, read_write> sink: f32;
         @compute @workgroup_size({PORTABLE_THREADS})
         fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
             var a = fract(f32(id.x) * 0.01);
             var b = 0.5 * a;
             for (var i = 0u; i < iterations; i++) {{
                 a = a * b + 0.1; b = b * a + 0.2; a = a * a + 0.1; b = b * b + 0.2;
                 a = a * b + 0.1; b = b * a + 0.2;
             }}
             if a == -b {{ sink = a; }}
         }}"
    );
    let module = Module { text: &text, entries: &[Entry::Main], writable: vec![true], bounds_checks: true };
    let (pipelines, _) = gpu.compile(&module)?;
    let group = bind(gpu, &pipelines, commands, 1, &[gpu.buffer(4, wgpu::BufferUsages::STORAGE)?]);
    let mut run = |iterations: u32| -> Result<f64> {
        let offset = commands.push_args([iterations].into_iter());
        let pass = commands.pass(Timing::None);
        dispatch(gpu, pass, pipelines.get(Entry::Main), &group, offset, WORKGROUPS);
        let start = Instant::now();
        commands.drain()?;
        Ok(ms_since(start))
    };
    // A driver may compile only at the first dispatch.
    run(0)?;
    let mut iterations = 1;
    loop {
        // The second try is for a first that something else has held up.
        let ms = run(iterations)?.min(run(iterations)?);
        if ms >= ENOUGH_MS || iterations > u32::MAX / GROWTH {
            return Ok(f64::from(WORKGROUPS * PORTABLE_THREADS) * f64::from(iterations) * WORK_PER_ITERATION / ms);
        }
        iterations *= GROWTH;
    }
}
