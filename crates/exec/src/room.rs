//! Whether this machine has memory for something.
//!
//! Linux grants memory that it does not have, and kills the process that goes on to use it. So we ask first.

use cgis_ir::{BufferId, Span};
use cgis_opt::Plan;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, ErrorKind, Result, control};

/// So little memory is taken without asking.
const UNCHECKED_BYTES: u64 = 64 << 20;

/// Fails if the machine lacks `bytes` for `what`, which is declared at `span`.
pub(crate) fn check(bytes: u64, what: impl FnOnce() -> (String, Span)) -> Result<()> {
    // Other systems refuse what they do not have, or make swap space as it is needed.
    if bytes <= UNCHECKED_BYTES || !cfg!(target_os = "linux") {
        return Ok(());
    }
    let Some(free) = free_bytes().filter(|&free| free < bytes) else { return Ok(()) };
    let (what, span) = what();
    let [needed, free] = [bytes, free].map(gib);
    let message = format!("there is no memory for {what}: that takes {needed}, but this machine has {free} free");
    Err(Error::new(ErrorKind::Limit, message).help("use smaller sizes").at(span))
}

/// Fails if the machine has no memory for a run's buffers, with the second ones that its kernels need.
pub(crate) fn check_streams(plan: &Plan) -> Result<()> {
    let buffers = &plan.layout.buffers;
    let bytes = |id: BufferId| buffers[id].bytes(&plan.sizes);
    let largest = buffers.ids().max_by_key(|id| (bytes(*id), !id.index()));
    let Some(slot) = largest.and_then(|id| plan.layout.slots_in(id).next()) else { return Ok(()) };
    let total = buffers.ids().chain(control::doubled_buffers(plan)).map(bytes).fold(0, u64::saturating_add);
    let stream = &plan.program.streams[slot.stream];
    check(total, || (format!("`{}` and the other streams", stream.name), stream.span))
}

fn gib(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

/// The memory that this process can still get, if the system tells.
fn free_bytes() -> Option<u64> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything())).ok()?;
    // A container's own figure for free memory counts its cache of files as taken, so only its ceiling is used.
    let ceiling = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    Some(system.available_memory().min(ceiling) + system.free_swap())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_system_tells_how_much_is_free() {
        let free = free_bytes().unwrap();
        assert!((UNCHECKED_BYTES..1 << 50).contains(&free), "{free}");
    }
}
