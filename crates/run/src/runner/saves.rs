//! The values that `--save` asks for, and the check of all a run's files before it starts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cgis_data as data;
use cgis_data::picture;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::DiskLoader;
use cgis_driver::target;
use cgis_hir::{Code, Loader};
use cgis_ir::{Program, StreamId, Target};

use crate::options::RunOptions;
use crate::overrides::{COMMAND_LINE, named_file};

/// A size, a scalar, a stream or a field, and the file for it.
#[derive(Clone)]
pub(super) struct Save {
    pub(super) target: Target,
    pub(super) path: PathBuf,
}

impl Save {
    /// The stream that it reads, if any.
    pub(super) fn stream(&self) -> Option<StreamId> {
        match &self.target {
            Target::Stream(view) => Some(view.global),
            Target::Size(_) | Target::Scalar(_) => None,
        }
    }
}

/// What to save by itself, if every file of the run could be written.
pub(super) fn plan(program: &Program, options: &RunOptions) -> Fallible<Vec<Save>> {
    options.outputs.iter().try_for_each(|path| data::check_writable(path))?;
    options.show.iter().try_for_each(|path| picture::check_writable(path, program))?;
    let saves = options.saves.iter().map(|argument| save(program, argument)).collect::<Fallible<_>>()?;
    let mut seen = HashSet::new();
    let Some(path) = options.files().find(|path| !seen.insert(DiskLoader.identify(path))) else { return Ok(saves) };
    let message = format!("two results would be saved as `{}`, and one would be lost", path.display());
    let fault = Diagnostic::error(Code::BadRun, Place::whole(Path::new(COMMAND_LINE)), message);
    Err(fault.help("give each its own file").into())
}

fn save(program: &Program, argument: &str) -> Fallible<Save> {
    let typed = format!("--save {}", argument.replace(['\n', '\r'], " "));
    let place = |length: usize| {
        let start = typed.len() - argument.len();
        Place::in_text(Path::new(COMMAND_LINE), &typed.as_str().into(), [start, start + length].map(|at| at as u32))
    };
    let Some((name, path)) = named_file(argument) else {
        let message = "`--save` takes a name and a file, as in `--save smooth=smooth.npy`";
        return Err(Diagnostic::error(Code::BadRun, place(argument.len()), message).into());
    };
    let roots = target::settable(program);
    let Some(target) = target::find(program, &roots, name.trim()) else {
        let message = format!("`{}` has no size, scalar, stream or field `{}`", program.name, name.trim());
        let help = alternatives(program, &roots, name.trim());
        return Err(Diagnostic::error(Code::BadRun, place(name.len()), message).help(help).into());
    };
    data::check_writable_one(Path::new(path), program, &target)?;
    Ok(Save { target, path: path.into() })
}

/// What could have been meant by an unknown `name`.
fn alternatives(program: &Program, roots: &[Target], name: &str) -> String {
    let outer = name.split_once('.').and_then(|(root, _)| target::find(program, roots, root));
    let known = outer.map_or_else(|| roots.to_vec(), |outer| target::members(program, &outer));
    target::alternatives(program, &known, name).unwrap_or_else(|| "it declares no data".into())
}
