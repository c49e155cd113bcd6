//! Keeps each device's limits in the user's cache folder. Nothing that goes wrong here is an error.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use cgis_exec::Device;
use cgis_project::cache::cache_folder;
use cgis_project::files::write_whole;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::Limits;

/// Goes up when the file's form or the way of measuring changes.
const VERSION: u32 = 2;

/// By key, the limits that this process could not write down.
static UNSAVED: Mutex<BTreeMap<String, Limits>> = Mutex::new(BTreeMap::new());

/// One device's file.
#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    limits: Limits,
}

/// All that the limits depend on. Machines may share a home folder, so the processor is part of it.
pub(super) fn key(device: &Device) -> String {
    let info = device.info();
    let build = if cfg!(debug_assertions) { "debug" } else { "release" };
    let mut parts = vec![format!("{VERSION}, cgis {} {build}", env!("CARGO_PKG_VERSION")), info.name.clone()];
    let adapter = device.as_wgpu().map(|(device, _)| device.adapter_info());
    parts.extend(adapter.iter().map(|it| format!("{} {} {}", it.backend, it.driver, it.driver_info)));
    if info.software || adapter.is_none() {
        parts.extend(processor_name());
    }
    parts.join("; ")
}

fn processor_name() -> Option<String> {
    // Asking for no more than the list leaves out each core's frequency, which is slow to read.
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing())).ok()?;
    Some(system.cpus().first()?.brand().to_owned())
}

fn path(key: &str) -> Option<PathBuf> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(key);
    Some(cache_folder()?.join("limits").join(format!("{hash:016x}.json")))
}

/// The limits that were last measured under `key`.
pub(super) fn read(key: &str) -> Option<Limits> {
    let saved = || serde_json::from_slice::<Entry>(&fs::read(path(key)?).ok()?).ok();
    let saved = saved().filter(|entry| entry.key == key && entry.limits.are_sound());
    saved.map(|entry| entry.limits).or_else(|| UNSAVED.lock().get(key).copied())
}

/// Keeps limits for later runs, or else for those of this process.
pub(super) fn write(key: &str, limits: Limits) {
    let save = || {
        let path = path(key)?;
        fs::create_dir_all(path.parent()?).ok()?;
        write_whole(&path, |out| Ok(serde_json::to_writer(out, &Entry { key: key.into(), limits })?)).ok()
    };
    if save().is_none() {
        tracing::debug!(key, "the cache cannot be written, so the limits last only as long as this process");
        UNSAVED.lock().insert(key.into(), limits);
    }
}
