//! The ways in which a device fails: it refuses a command, is lost, drops work, or stays busy for ever.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Once};

use super::Gpu;
use crate::{Error, ErrorKind, Result};

/// Why a device is of no more use.
#[derive(Clone, Copy)]
pub(super) enum Failure {
    Lost,
    /// It has called a batch finished that it has not run to its end.
    DroppedWork,
}

thread_local! {
    /// Whether this thread is in [`Gpu::poll`].
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the panic with which wgpu tells of a lost device from being printed, since it is reported as an error.
pub(super) fn silence_lost_polls() {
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
}
