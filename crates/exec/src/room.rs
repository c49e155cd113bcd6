//! Whether this machine has memory for something.
//!
//! Linux grants memory that it does not have, and kills the process that goes on to use it. So we ask first.

use std::fs;

use cgis_ir::{BufferId, Span};

use crate::plan::Plan;
use crate::{Error, ErrorKind, Result};

/// So little memory is taken without asking.
const TRIFLE: u64 = 64 << 20;

/// Fails if the machine lacks `bytes` for `what`, which is declared at `span`.
pub(crate) fn check(bytes: u64, what: impl FnOnce() -> (String, Span)) -> Result<()> {
    let Some(free) = (bytes > TRIFLE).then(free_bytes).flatten().filter(|free| bytes > *free) else { return Ok(()) };
    let ((what, span), [needed, free]) = (what(), [bytes, free].map(gib));
    let message = format!("there is no memory for {what}: that takes {needed}, but this machine has {free} free");
    Err(Error::new(ErrorKind::Limit, message).help("use smaller sizes").at(span))
}

/// Fails if the machine has no memory for a run's buffers, with the second ones that its kernels need.
pub(crate) fn check_streams(plan: &Plan, sizes: &[u32]) -> Result<()> {
    let buffers = &plan.layout.buffers;
    let bytes = |id: BufferId| buffers[id].bytes(sizes);
    let largest = buffers.ids().max_by_key(|id| (bytes(*id), !id.index()));
    let Some(slot) = largest.and_then(|id| plan.layout.tenants(id).next()) else { return Ok(()) };
    let total = buffers.ids().chain(plan.doubled_buffers()).map(bytes).fold(0, u64::saturating_add);
    let stream = &plan.program.streams[slot.stream];
    check(total, || (format!("`{}` and the other streams", stream.name), stream.span))
}

fn gib(bytes: u64) -> String {
    format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))
}

/// The memory that this process can still get, if the system tells.
fn free_bytes() -> Option<u64> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    free_in(&read("/proc/meminfo"), &read("/sys/fs/cgroup/memory.max"))
}

/// The same from the text of the machine's figures, and that of a container's ceiling.
fn free_in(figures: &str, ceiling: &str) -> Option<u64> {
    let kib = |name| figures.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    let (memory, swap): (u64, u64) = (kib("MemAvailable:")?, kib("SwapFree:").unwrap_or(0));
    Some((memory << 10).min(ceiling.trim().parse().unwrap_or(u64::MAX)) + (swap << 10))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn swap_counts_and_a_container_has_its_own_ceiling() {
        let figures = "MemTotal:  900 kB\nMemAvailable:   8 kB\nSwapFree: 2 kB\n";
        assert_eq!(free_in(figures, "max\n"), Some(10_240));
        assert_eq!(free_in(figures, "1000\n"), Some(3048));
        assert_eq!(free_in("", ""), None);
    }
}
