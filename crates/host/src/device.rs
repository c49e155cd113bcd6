//! What runs programs.

use std::fmt;

use crate::{Error, Result, worker};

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
    pub(crate) inner: cgis_exec::Device,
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
        Ok(Self { inner: worker::once(open)? })
    }

    /// Runs on the host's own device and its queue, within its limits. Its error handlers stay as they are.
    ///
    /// Open it with [`wgpu::Features::TIMESTAMP_QUERY`]: without that, each kernel is timed by waiting for it.
    pub fn from_wgpu(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        Self { inner: cgis_exec::Device::from_wgpu(device.clone(), queue.clone()) }
    }

    /// The device and its queue, unless this is the CPU.
    pub fn as_wgpu(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.inner.as_wgpu()
    }

    /// What the device calls itself.
    pub fn name(&self) -> &str {
        &self.inner.info().name
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}
