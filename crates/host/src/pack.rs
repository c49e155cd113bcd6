//! Where a program's streams lie under a profile, and what that costs each kernel.

mod buffers;
mod report;
mod svg;
mod textures;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use cgis_hir::{Code, Profile};
use cgis_ir::Program;

pub use self::report::{PackKernel, PackReport, PackStore, PackUse};
use crate::compile::compile_with;
use crate::diagnostic::{Diagnostic, Fallible, Place};
use crate::files;
use crate::overrides::Overrides;

/// The packing of a program that was lowered for `profile`. It needs no device.
///
/// `cancelled` is asked every millisecond or so of the search for textures, and may also unwind.
pub fn pack(program: &Arc<Program>, profile: Profile, cancelled: &dyn Fn() -> bool) -> Fallible<PackReport> {
    if profile.outputs().is_none() {
        return buffers::report(program, profile);
    }
    let packed = cgis_hir::packing::pack(program, profile, cancelled);
    let stopped = || Diagnostic::error(Code::Limit, Place::of_program(program), "the packing was cancelled");
    Ok(textures::report(program, profile, &packed.ok_or_else(stopped)?))
}

/// The packing of the program at `path`, unless there are errors among the diagnostics.
pub fn pack_file(path: &Path, profile: Profile) -> (Option<PackReport>, Vec<Diagnostic>) {
    let (program, mut diagnostics) = compile_with(path, None, &Overrides::default(), profile, |lower| lower(profile));
    let report = program.map(|program| pack(&Arc::new(program), profile, &|| false));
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
