//! The devices that this process has opened. Programs that ask for the same one share it, and so can share streams.

use std::sync::OnceLock;

use cgis_exec::{Backend, Device, Error, ErrorKind, Result};
use parking_lot::Mutex;

/// What a program asks for: a back end, and a part of a name.
type Choice = (Backend, Option<String>);

static OPEN: Mutex<Vec<(Choice, Device)>> = Mutex::new(Vec::new());

/// The process that has opened a GPU. A child that is forked from it inherits the GPU without its driver's threads.
static GPU_PROCESS: OnceLock<u32> = OnceLock::new();

/// The device for a choice, which is opened if need be.
pub(crate) fn open(choice: Choice) -> Result<Device> {
    if choice.0 != Backend::Cpu {
        check_no_fork()?;
    }
    let mut all = OPEN.lock();
    all.retain(|(_, device)| !device.is_unusable());
    if let Some((_, device)) = all.iter().find(|(known, _)| *known == choice) {
        return Ok(device.clone());
    }
    let fresh = Device::open(choice.0, choice.1.as_deref())?;
    let same = all.iter().map(|(_, device)| device).find(|device| device.info() == fresh.info());
    let device = same.cloned().unwrap_or(fresh);
    if device.as_wgpu().is_some() {
        GPU_PROCESS.get_or_init(std::process::id);
    }
    all.push((choice, device.clone()));
    Ok(device)
}

/// Fails for a GPU that this process has only inherited.
pub(crate) fn check_process(device: &Device) -> Result<()> {
    if device.as_wgpu().is_some() { check_no_fork() } else { Ok(()) }
}

fn check_no_fork() -> Result<()> {
    if GPU_PROCESS.get().is_none_or(|&process| process == std::process::id()) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Device, "this process was forked after its parent had opened a GPU, and so can use none")
        .help("start processes with `multiprocessing.get_context(\"spawn\")`, or use the `cpu` back end"))
}
