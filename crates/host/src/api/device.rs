//! What runs programs.

use std::fmt;
use std::task::{Context, Poll, Waker};

use super::{Error, Result, worker};

/// What executes the kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// A real GPU, or else the CPU.
    #[default]
    Auto,
    /// A GPU, or else a software driver.
    Wgpu,
    /// The CPU, with no driver.
    Cpu,
}

/// An open device. Clones share it and its compiled kernels, and it stays open for as long as anything uses it.
#[derive(Clone)]
pub struct Device {
    pub(super) inner: cgis_exec::Device,
    /// Whether the host opened it, so that wgpu's errors would go to the host's handler.
    is_hosts: bool,
}

impl Device {
    /// Opens the best device of a back end.
    pub fn open(backend: Backend) -> Result<Self> {
        let backend = match backend {
            Backend::Auto => cgis_exec::Backend::Auto,
            Backend::Wgpu => cgis_exec::Backend::Wgpu,
            Backend::Cpu => cgis_exec::Backend::Cpu,
        };
        let open = || cgis_exec::Device::open(backend, None).map_err(|error| Error::from_device(error, None));
        Ok(Self { inner: worker::once(open)?, is_hosts: false })
    }

    /// Runs on the host's own device and its queue, within its limits. Its error handlers stay as they are.
    ///
    /// Open it with [`wgpu::Features::TIMESTAMP_QUERY`]: without that, each kernel is timed by waiting for it.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self { inner: cgis_exec::Device::from_wgpu(device.clone(), queue.clone()), is_hosts: true }
    }

    /// The device and its queue, unless this is the CPU.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.inner.as_wgpu()
    }

    /// What the device calls itself.
    pub fn name(&self) -> &str {
        &self.inner.info().name
    }

    /// Whether programs on the two can use each other's memory.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.as_wgpu().map(|(device, _)| device) == other.as_wgpu().map(|(device, _)| device)
    }

    /// Does `work`, and fails if wgpu reports an error meanwhile that only the host's handler would hear of.
    pub(super) fn scoped<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some((device, _)) = self.as_wgpu().filter(|_| self.is_hosts) else { return work() };
        // Scopes close in reverse, and a lack of memory explains the errors that follow it.
        let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| device.push_error_scope(filter));
        let (result, mut first) = (worker::caught(work), None);
        for scope in scopes.into_iter().rev() {
            // The native back ends have the answer at once.
            if let Poll::Ready(error) = std::pin::pin!(scope.pop()).poll(&mut Context::from_waker(Waker::noop())) {
                first = first.or(error);
            }
        }
        first.map_or(result, |error| Err(Error::from_device((&error).into(), None)))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
