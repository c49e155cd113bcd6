//! The way back to the state before a guarded launch.
//!
//! A wavefront launches one kernel thousands of times, and each launch touches little of a large table. Copying the
//! table for each would cost far more than the work. So one copy serves a series of launches, which are noted. The rare
//! launch that spends its budget is undone by restoring the copy and running the noted ones again.

use std::collections::BTreeSet;

use cgis_ir::{BufferId, KernelId};
use cgis_opt::analysis::{BufferUse, Effects, Hazard};

/// A series ends after so many launches, or once running it again would take this long.
const MAX_LAUNCHES: usize = 1024;
const MAX_MS: f64 = 100.0;

/// A launch that has ended, with what it takes to run it again.
pub(super) struct LoggedLaunch {
    pub(super) kernel: KernelId,
    pub(super) extents: Option<Vec<u32>>,
    pub(super) scalars: Vec<u8>,
}

/// Some buffers whose old versions hold their state at one time, and all that has changed the device's memory since.
#[derive(Default)]
pub(super) struct UndoLog {
    buffers: BTreeSet<BufferId>,
    launches: Vec<LoggedLaunch>,
    ms: f64,
}

impl UndoLog {
    /// Gets ready for a guarded launch. Returns the buffers that have to be copied to their old versions first.
    pub(super) fn cover(&mut self, effects: &Effects) -> Vec<BufferId> {
        let overwrites_unsaved = |used: &BufferUse| !self.covers(used) && !used.needs_backup();
        if uses_old_versions(effects) || effects.buffers.iter().any(overwrites_unsaved) {
            self.discard();
        }
        // Where there is a hazard, the launch itself leaves the old version.
        let needed = effects.buffers.iter().filter(|used| used.needs_backup() && self.buffers.insert(used.buffer));
        needed.filter(|used| used.hazard() == Hazard::None).map(|used| used.buffer).collect()
    }

    /// Notes a launch that is expected to take `ms`, or ends the series if it cannot be part of it.
    pub(super) fn note(&mut self, effects: &Effects, ms: f64, launch: impl FnOnce() -> LoggedLaunch) {
        let can_repeat = effects.buffers.iter().all(|used| self.covers(used))
            && !uses_old_versions(effects)
            && effects.scalars_written.is_empty();
        self.ms += ms;
        if can_repeat && !self.buffers.is_empty() && self.launches.len() < MAX_LAUNCHES && self.ms < MAX_MS {
            self.launches.push(launch());
        } else {
            self.discard();
        }
    }

    /// Whether restoring undoes this use of a buffer.
    fn covers(&self, used: &BufferUse) -> bool {
        !used.is_written() || self.buffers.contains(&used.buffer)
    }

    /// Ends the series. All that changes the device's memory, other than a launch, does this.
    pub(super) fn discard(&mut self) {
        *self = Self::default();
    }

    /// The buffers to restore.
    pub(super) fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.buffers.iter().copied()
    }

    /// The launches to run again after that.
    pub(super) fn launches(&self) -> &[LoggedLaunch] {
        &self.launches
    }
}

fn uses_old_versions(effects: &Effects) -> bool {
    effects.buffers.iter().any(|used| used.hazard() != Hazard::None)
}
