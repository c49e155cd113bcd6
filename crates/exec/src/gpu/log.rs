//! Fetching what a launch has printed, and the assertion that failed in it.

use cgis_opt::Plan;
use cgis_opt::schedule::{Resource, WORD_BYTES};
use cgis_wgsl::log::{LogLayout, Logged, RECORDS};
use cgis_wgsl::status;

use super::Gpu;
use super::commands::Commands;
use super::memory::Memory;
use crate::Result;
use crate::log::{Log, MAX_PRINTED_LINES, Record};

const _: () = assert!(RECORDS as usize == MAX_PRINTED_LINES);

/// Forgets what was logged before. Each attempt at a launch starts with this, so one that is repeated logs once.
pub(super) fn clear(layout: LogLayout, memory: &Memory, commands: &mut Commands) {
    commands.clear_status(status::LOG);
    if layout.bytes(0) > 0 {
        commands.encoder().clear_buffer(&memory.scratch(Resource::Log).all()[0], 0, Some(layout.bytes(0)));
    }
}

/// Waits for the last launch, and reads its log. The status comes with every batch, so silence costs no transfer.
pub(super) fn take(gpu: &Gpu, plan: &Plan, layout: LogLayout, memory: &Memory, commands: &mut Commands) -> Result<Log> {
    commands.drain()?;
    let count = status::printed(&commands.last_status);
    let has_failed = commands.last_status[status::FAILED] != 0;
    if count == 0 && !has_failed {
        return Ok(Log::default());
    }
    let bytes = layout.bytes(count.min(RECORDS.into()) as u32);
    let mut words = vec![0_u32; (bytes / u64::from(WORD_BYTES)) as usize];
    gpu.download(memory.scratch(Resource::Log), bytemuck::cast_slice_mut(&mut words), commands)?;
    let record = |Logged { position, message, words }| Record { message, position, words };
    Ok(Log {
        records: layout.lines(plan, &words).into_iter().map(record).collect(),
        count,
        failure: has_failed.then(|| record(layout.failure(plan, &words))),
    })
}
