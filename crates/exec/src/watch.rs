//! Stopping a run, and seeing where it is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use cgis_ir::{KernelId, Program};

use crate::{Error, ErrorKind, Result, periodic};

/// A deadline and a cancel flag, which a session polls between launches and while it waits. Clones share the flag, so
/// another thread can keep one.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    deadline: Option<Instant>,
    cancelled: Arc<AtomicBool>,
    /// One more than the running kernel's index, or zero.
    running: Arc<AtomicUsize>,
}

impl Watch {
    /// A watch without a deadline, which is cancelled while `flag` is set.
    pub fn with_flag(flag: Arc<AtomicBool>) -> Self {
        Self { cancelled: flag, ..Self::default() }
    }

    /// This watch, with the same cancel flag and another deadline.
    pub fn with_deadline(&self, deadline: Option<Instant>) -> Self {
        Self { deadline, ..self.clone() }
    }

    /// Asks the session to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// The kernel that the session last launched or waited for.
    pub(crate) fn running(&self) -> Option<KernelId> {
        self.running.load(Ordering::Relaxed).checked_sub(1).map(KernelId::new)
    }

    /// Fails once the run is cancelled or out of time, naming the running kernel of `program`.
    pub fn check(&self, program: &Program) -> Result<()> {
        periodic::call_if_due();
        let (kind, what) = if self.cancelled.load(Ordering::Relaxed) {
            (ErrorKind::Cancelled, "the run was cancelled")
        } else if self.remaining().is_some_and(|left| left.is_zero()) {
            (ErrorKind::Timeout, "the run ran out of time")
        } else {
            return Ok(());
        };
        Err(match self.running().and_then(|kernel| program.kernels.values().get(kernel.index())) {
            Some(kernel) if kernel.reported => Error::new(kind, format!("{what} in `{}`", kernel.name)).at(kernel.span),
            Some(kernel) => Error::new(kind, what).at(kernel.span),
            None => Error::new(kind, what),
        })
    }

    /// Whether the run is cancelled or out of time.
    pub(crate) fn is_over(&self) -> bool {
        periodic::call_if_due();
        self.cancelled.load(Ordering::Relaxed) || self.remaining().is_some_and(|left| left.is_zero())
    }

    /// The time until the deadline.
    pub(crate) fn remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub(crate) fn set_running(&self, kernel: KernelId) {
        self.running.store(kernel.index() + 1, Ordering::Relaxed);
    }
}
