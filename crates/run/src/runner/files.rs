//! The files that a run's flags name: checking them all before it starts, and saving its results in them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use cgis_data as data;
use cgis_data::picture;
use cgis_driver::Driver;
use cgis_driver::array::Array;
use cgis_driver::diagnostic::{COMMAND_LINE, Diagnostic, Fallible, Place};
use cgis_driver::loader::DiskLoader;
use cgis_driver::target;
use cgis_exec::Result;
use cgis_hir::{Code, Loader};
use cgis_ir::{Access, Flow, Program, StreamId, Target};
use cgis_project::files::destination;

use super::frames;
use crate::options::RunOptions;
use crate::overrides::named_file;

/// What stands for the number of steps done in the name of a file.
const STEP: &str = "{step}";

/// A size, a scalar, a stream or a field, and the file for it.
#[derive(Clone)]
pub(crate) struct DataFile {
    pub(crate) target: Target,
    pub(crate) path: PathBuf,
}

/// Those of `--save`, `--read-frames` and `--write-frames`.
pub(crate) struct Files {
    pub(crate) saves: Vec<DataFile>,
    pub(crate) read_frames: Vec<DataFile>,
    pub(crate) write_frames: Vec<DataFile>,
}

/// Results that are ready to be written.
pub(crate) struct Unsaved {
    /// All outputs, whole if there is a file for them.
    pub(crate) outputs: Vec<(Target, Array)>,
    pub(crate) saves: Vec<(DataFile, Array)>,
    pub(crate) picture: Option<Array>,
}

/// The data of the flags, if every file of the run could be written.
pub(crate) fn plan(program: &Program, options: &RunOptions) -> Fallible<Files> {
    options.outputs.iter().try_for_each(|path| data::check_writable(path))?;
    options.show.iter().try_for_each(|path| picture::check_writable(path, program))?;
    let all = |flag, arguments: &[String]| -> Fallible<Vec<DataFile>> {
        arguments.iter().map(|argument| data_file(program, flag, argument)).collect()
    };
    let files = Files {
        saves: all("--save", &options.saves)?,
        read_frames: all("--read-frames", &options.read_frames)?,
        write_frames: all("--write-frames", &options.write_frames)?,
    };
    files.saves.iter().try_for_each(|save| data::check_writable_one(&save.path, program, &save.target))?;
    files.read_frames.iter().try_for_each(|frames| check_settable(program, &frames.target))?;
    files.write_frames.iter().try_for_each(|frames| frames::check_writable(&frames.path))?;
    let film = options.show.as_deref().filter(|path| picture::is_animation(path));
    let mut growing = film.into_iter().chain(files.write_frames.iter().map(|frames| frames.path.as_path()));
    if let Some(path) = growing.find(|path| at_step(path, 0) != *path) {
        let message = format!("`{}` holds all steps, so its name cannot have `{STEP}`", path.display());
        return Err(flag_fault(message).into());
    }
    let mut seen = HashSet::new();
    if let Some(path) = options.files().find(|path| !seen.insert(identity(path))) {
        let message = format!("two results would be saved as `{}`, and one would be lost", path.display());
        return Err(flag_fault(message).help("give each its own file").into());
    }
    Ok(files)
}

/// An error in the flags as a whole.
pub(crate) fn flag_fault(message: String) -> Diagnostic {
    Diagnostic::error(Code::BadRun, Place::command_line(), message)
}

/// What is the same for all paths of one file, whether or not it exists.
pub(crate) fn identity(path: &Path) -> PathBuf {
    let path = DiskLoader.identify(&destination(path).unwrap_or_else(|_| path.to_owned()));
    // Their file systems usually ignore the case of names.
    if cfg!(any(windows, target_os = "macos")) { path.to_string_lossy().to_lowercase().into() } else { path }
}

/// The file that `path` names after so many steps.
pub(crate) fn at_step(path: &Path, steps: u64) -> PathBuf {
    path.to_str().map_or_else(|| path.to_owned(), |text| text.replace(STEP, &format!("{steps:05}")).into())
}

fn data_file(program: &Program, flag: &str, argument: &str) -> Fallible<DataFile> {
    let typed = format!("{flag} {}", argument.replace(['\n', '\r'], " "));
    let place = |length: usize| {
        let start = typed.len() - argument.len();
        Place::in_text(Path::new(COMMAND_LINE), &typed.as_str().into(), [start, start + length].map(|at| at as u32))
    };
    let Some((name, path)) = named_file(argument) else {
        let example = if flag == "--save" { "smooth=smooth.npy" } else { "frame=film.raw" };
        let message = format!("`{flag}` takes a name and a file, as in `{flag} {example}`");
        return Err(Diagnostic::error(Code::BadRun, place(argument.len()), message).into());
    };
    let roots = target::settable(program);
    let Some(target) = target::find(program, &roots, name.trim()) else {
        let message = format!("`{}` has no size, scalar, stream or field `{}`", program.name, name.trim());
        let help = alternatives(program, &roots, name.trim());
        return Err(Diagnostic::error(Code::BadRun, place(name.len()), message).help(help).into());
    };
    Ok(DataFile { target, path: path.into() })
}

/// What could have been meant by an unknown `name`.
fn alternatives(program: &Program, roots: &[Target], name: &str) -> String {
    let outer = name.split_once('.').and_then(|(root, _)| target::find(program, roots, root));
    let known = outer.map_or_else(|| roots.to_vec(), |outer| target::members(program, &outer));
    target::alternatives(program, &known, name).unwrap_or_else(|| "it declares no data".into())
}

/// Refuses what no frame may replace.
fn check_settable(program: &Program, data: &Target) -> Fallible<()> {
    let what = match (data, target::access(program, data)) {
        (Target::Size(_), _) => "a size",
        (_, Access::Extern(Flow::Out)) => "an output",
        _ => return Ok(()),
    };
    let message = format!("`{}` is {what}, so `--read-frames` cannot set it", target::name(program, data));
    Err(Diagnostic::error(Code::BadRun, Place::declaration(program, data), message).into())
}

impl Files {
    /// The streams that they read or set, which fusion must keep stored.
    pub(crate) fn streams(&self) -> impl Iterator<Item = StreamId> {
        self.saves.iter().chain(&self.read_frames).chain(&self.write_frames).filter_map(|file| match &file.target {
            Target::Stream(view) => Some(view.global),
            Target::Size(_) | Target::Scalar(_) => None,
        })
    }
}

/// All outputs, whole, if `--outputs` names a file for them, and else none.
pub(crate) fn read_outputs(
    driver: &mut Driver,
    program: &Program,
    options: &RunOptions,
) -> Result<Vec<(Target, Array)>> {
    if options.outputs.is_none() {
        return Ok(Vec::new());
    }
    target::outputs(program).into_iter().map(|output| driver.read_array(&output).map(|array| (output, array))).collect()
}

impl Unsaved {
    /// Reads what `--save` and `--show` ask for, to go with these `outputs`.
    pub(crate) fn read(
        driver: &mut Driver,
        files: &Files,
        options: &RunOptions,
        outputs: Vec<(Target, Array)>,
    ) -> Result<Self> {
        let wants_picture = options.results || options.show.as_deref().is_some_and(|path| !picture::is_animation(path));
        let picture = if wants_picture { driver.picture()? } else { None };
        let saves = files.saves.iter().map(|save| Ok((save.clone(), driver.read_array(&save.target)?)));
        Ok(Self { outputs, saves: saves.collect::<Result<_>>()?, picture })
    }

    /// Writes each file, whatever becomes of the others, under its name after so many `steps`. Returns the errors and
    /// warnings, each with the name as its flag has it.
    pub(crate) fn write(&self, program: &Program, options: &RunOptions, steps: u64) -> Vec<(PathBuf, Diagnostic)> {
        let mut found = Vec::new();
        let mut write = |name: &Path, save: &dyn Fn(&Path) -> Fallible<Option<Diagnostic>>| {
            let diagnostic = save(&at_step(name, steps)).unwrap_or_else(|fault| Some(*fault));
            found.extend(diagnostic.map(|diagnostic| (name.to_owned(), diagnostic)));
        };
        if let Some(name) = &options.outputs {
            write(name, &|path| data::write_all(path, program, &self.outputs).map(|()| None));
        }
        for (save, array) in &self.saves {
            write(&save.path, &|path| data::write_one(path, program, &save.target, array, options.depth));
        }
        if let (Some(name), Some(show), Some(array)) = (&options.show, &program.show, &self.picture) {
            write(name, &|path| picture::save(path, program, show, array, options.depth).map(|()| None));
        }
        found
    }
}
