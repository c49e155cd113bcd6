//! Where a program's streams lie under a profile, and what that costs each kernel.

mod buffers;
mod json;
mod report;
mod svg;
mod textures;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::DiskLoader;
use cgis_hir::{Code, Database, Profile, Request, Runnable};
use cgis_ir::Program;
use cgis_project::files;

pub use self::report::{PackKernel, PackReport, PackStore, PackUse};
use crate::compile::{Compiled, compile_request};
use crate::overrides::Overrides;

/// The packing of a program that was lowered for `profile`. It needs no device.
///
/// `cancelled` is asked every millisecond or so of the search for textures, and may also unwind.
pub fn pack(runnable: &Runnable, profile: Profile, cancelled: &dyn Fn() -> bool) -> Fallible<PackReport> {
    if profile.outputs().is_none() {
        return buffers::report(runnable, profile);
    }
    let program = &runnable.program;
    let packed = cgis_hir::packing::pack(program, profile, cancelled);
    let stopped = || Diagnostic::error(Code::Limit, Place::of_program(program), "the packing was cancelled");
    Ok(textures::report(program, profile, &packed.ok_or_else(stopped)?))
}

/// The packing of the program at `path`, unless there are errors among the diagnostics.
pub fn pack_file(path: &Path, profile: Profile) -> (Option<PackReport>, Vec<Diagnostic>) {
    let request = Request { profile, ..Request::default() };
    let mut db = Database::new(Arc::new(DiskLoader));
    let Compiled { runnable, mut diagnostics } = compile_request(&mut db, path, request, &Overrides::default());
    let report = runnable.map(|runnable| pack(&runnable, profile, &|| false));
    (report.and_then(|report| report.map_err(|fault| diagnostics.push(*fault)).ok()), diagnostics)
}

impl PackReport {
    /// The report of textures that have been found already.
    pub fn of_textures(program: &Program, profile: Profile, packed: &cgis_hir::packing::Packed) -> Self {
        textures::report(program, profile, packed)
    }

    /// Replaces the file at `path` with the picture.
    pub fn save_svg(&self, path: &Path) -> Fallible<()> {
        if !files::has_extension(path, ".svg") {
            let message = format!("cannot save the packing as `{}`", path.display());
            return Err(Diagnostic::error(Code::Io, Place::whole(path), message).help("name an `.svg` file").into());
        }
        files::write_whole(path, |out| out.write_all(self.to_svg().as_bytes()))
    }
}
