//! Where a program's streams lie under a profile, and what that costs each kernel.

mod buffers;
mod json;
mod report;
mod svg;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::DiskLoader;
use cgis_hir::packing::{Drawing, Packed, PackedKernel, Placed, Texture};
use cgis_hir::{Code, Database, Profile, Request, Runnable};
use cgis_ir::Program;
use cgis_project::files;

use self::report::{Cost, PackFigures, Placement, Sites};
pub use self::report::{PackKernel, PackReport, PackStore, PackUse};
use crate::compile::{Compiled, compile_request};
use crate::overrides::Overrides;

/// The packing of a program that was lowered for `profile`. It needs no device.
pub fn pack(runnable: &Runnable, profile: Profile) -> Fallible<PackReport> {
    if profile.outputs().is_none() {
        return buffers::report(runnable, profile);
    }
    let program = &runnable.program;
    let packed = cgis_hir::packing::pack(program, profile, &|| false).expect("nothing cancels this search");
    Ok(PackReport::of_textures(program, profile, &packed))
}

/// The packing of the program at `path`, unless there are errors among the diagnostics.
pub fn pack_file(path: &Path, profile: Profile) -> (Option<PackReport>, Vec<Diagnostic>) {
    let request = Request { profile, ..Request::default() };
    let mut db = Database::new(Arc::new(DiskLoader));
    let Compiled { runnable, mut diagnostics } = compile_request(&mut db, path, request, &Overrides::default());
    let report = runnable.map(|runnable| pack(&runnable, profile));
    (report.and_then(|report| report.map_err(|fault| diagnostics.push(*fault)).ok()), diagnostics)
}

impl PackReport {
    /// The report of textures that have been found already.
    pub fn of_textures(program: &Program, profile: Profile, packed: &Packed) -> Self {
        let sites = Sites::new(program);
        let store = |texture: &Texture| {
            let leaf =
                |placed: &Placed| sites.leaf(placed.leaf.clone(), Placement::Channels(placed.channels.to_string()));
            let leaves = texture.leaves.iter().map(leaf).collect();
            let drawing = Drawing::texture(program, texture);
            PackStore { size: drawing.size.clone(), group: texture.group, buffer: None, leaves, drawing }
        };
        let kernel = |kernel: &PackedKernel| {
            let compensated = kernel.compensated.iter().map(|copy| copy.texture).collect();
            let cost = Cost::Textures { compensated, badness: kernel.badness, violates: kernel.violates };
            PackKernel::new(&sites, kernel.kernel, kernel.inputs.clone(), kernel.outputs.clone(), cost)
        };
        Self {
            program: program.name.to_string(),
            profile: profile.name(),
            figures: PackFigures::Textures {
                optimal: packed.optimal,
                violations: packed.violations(),
                omega: packed.omega,
                badness: packed.badness(),
                max_outputs: packed.max_outputs,
                reordered: packed.reordered.iter().map(|&stream| program.streams[stream].name.to_string()).collect(),
            },
            stores: packed.textures.iter().map(store).collect(),
            kernels: packed.kernels.iter().map(kernel).collect(),
        }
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
