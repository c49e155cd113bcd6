//! The proof that the device has run a batch to its end.
//!
//! Metal counts a command buffer that has failed as finished, and wgpu passes that on. The streams then hold zeros or old
//! values, with no error. So the last command of each batch copies a number that no other batch has into its report.
//!
//! That does not prove the commands before it, since wgpu gives each compute pass a command buffer of its own. On a device
//! that may drop one, each pass therefore ends with a dispatch of one thread, which counts it.

use std::sync::Arc;

use cgis_opt::schedule::Entry;
use wgpu::BufferUsages as Usages;

use super::{ARGS_BYTES, Commands, PASSES_START, SERIAL_START};
use crate::Result;
use crate::gpu::Gpu;
use crate::gpu::shaders::{Module, Pipelines, bind, dispatch};

const COUNTING_SHADER: &str = "@group(0) @binding(1) var<storage, read_write> passes: u32;
    @compute @workgroup_size(1) fn main() { passes += 1u; }";

/// What a batch's report has to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Receipt {
    pub(super) serial: u32,
    /// The compute passes that have ended, or zero if they are not counted.
    pub(super) passes: u32,
}

/// Counts the passes of the batch that is being put together, on the host and on the device.
pub(super) struct PassCounter {
    pipelines: Arc<Pipelines>,
    bind_group: wgpu::BindGroup,
    buffer: wgpu::Buffer,
    passes: u32,
}

impl PassCounter {
    pub(super) fn new(commands: &Commands) -> Result<Self> {
        let gpu = &commands.gpu;
        let module =
            Module { text: COUNTING_SHADER, entries: &[Entry::Main], writable: vec![true], bounds_checks: true };
        let (pipelines, _) = gpu.compile(&module)?;
        let buffer = gpu.buffer(4, Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST)?;
        let bind_group = bind(gpu, &pipelines, commands, 1, std::slice::from_ref(&buffer));
        Ok(Self { pipelines, bind_group, buffer, passes: 0 })
    }

    /// Adds the last dispatch of a pass.
    pub(super) fn count(&mut self, gpu: &Gpu, pass: &mut wgpu::ComputePass) {
        dispatch(gpu, pass, self.pipelines.get(Entry::Main), &self.bind_group, 0, 1);
        self.passes += 1;
    }
}

impl Commands {
    /// Adds the last commands of a batch, which write its receipt into its report.
    pub(super) fn ask_for_receipt(&mut self, encoder: &mut wgpu::CommandEncoder, report: &wgpu::Buffer) -> Receipt {
        let mut passes = 0;
        if let Some(counter) = &mut self.pass_counter {
            encoder.copy_buffer_to_buffer(&counter.buffer, 0, report, PASSES_START, 4);
            encoder.clear_buffer(&counter.buffer, 0, None);
            passes = std::mem::take(&mut counter.passes);
        }
        let serial = self.gpu.next_serial();
        let offset = 4 * self.pending_args.len() as u64;
        debug_assert!(offset <= ARGS_BYTES as u64);
        self.pending_args.push(serial);
        encoder.copy_buffer_to_buffer(&self.args, offset, report, SERIAL_START, 4);
        Receipt { serial, passes }
    }
}
