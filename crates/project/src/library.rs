//! Read-only copies of the library's modules, since an editor can open only what is on a disk.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cgis_driver::loader::DiskLoader;
use cgis_hir::{Loader, Module};

use crate::cache::cache_folder;

/// The folder of the copies, in the user's cache. It is named after their text, so that versions do not meet.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    Module::with_private().for_each(|module| module.text.hash(&mut hasher));
    Some(DiskLoader.identify(&cache_folder()?).join(format!("{:016x}", hasher.finish())))
});

/// The module whose copy belongs at `path`.
pub fn module_at(path: &Path) -> Option<&'static Module> {
    let module = Module::with_private().find(|module| path.ends_with(module.path))?;
    (DiskLoader.identify(path) == FOLDER.as_ref()?.join(module.path)).then_some(module)
}

/// The path of the copy of `module`, which is written unless it is there and whole.
pub fn copy(module: &Module) -> io::Result<PathBuf> {
    let path = FOLDER.as_ref().ok_or_else(|| io::Error::other("there is no cache folder"))?.join(module.path);
    if fs::read(&path).is_ok_and(|bytes| bytes == module.text.as_bytes()) {
        return Ok(path);
    }
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(module.text.as_bytes())?;
    if cfg!(windows) {
        // Nothing can be renamed over a read-only file there. If this fails, the next step says why.
        let _ = fs::remove_file(&path);
    }
    let file = draft.persist(&path)?;
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(true);
    file.set_permissions(permissions)?;
    Ok(path)
}
