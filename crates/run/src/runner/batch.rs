//! One run for each of many files.
//!
//! The runs take turns on the device, in the order of the files' names. Meanwhile other threads read the files that
//! come next, and write the results of those that are done.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Instant;

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::describe;
use cgis_hir::{Code, InputSource, Origin, Runnable, STACK_SIZE};

use super::files::{self, flag_fault, identity};
use super::prepare::{Prepared, prepare};
use super::{Progress, RunEvent, Runner, ms_since};
use crate::options::RunOptions;
use crate::overrides::named_file;
use crate::report::Report;

/// What stands for the input's stem in the name of a file.
const NAME: &str = "{name}";

/// About the most bytes of inputs that are read ahead. As many runs may wait to be saved.
const MAX_BYTES_AHEAD: usize = 1 << 30;

/// The runs of a batch.
#[derive(Debug, Default)]
pub struct BatchReport {
    /// In the order of the names.
    pub files: Vec<(PathBuf, Report)>,
    /// What kept the batch from starting, or from going on.
    pub fault: Option<Diagnostic>,
    pub overall_ms: f64,
}

/// One file, with the run as it is for that.
struct Task {
    path: PathBuf,
    runnable: Runnable,
    options: RunOptions,
}

impl Runner {
    /// Does a run for each file that `each`, the argument of `--each`, matches. `runnable` was compiled with that flag.
    pub fn run_each(
        &mut self,
        runnable: &Runnable,
        options: &RunOptions,
        each: &str,
        tell: impl FnMut(RunEvent),
    ) -> BatchReport {
        let start = Instant::now();
        let pattern = named_file(each).expect("a run with a faulty flag does not compile").1;
        let mut batch = BatchReport::default();
        self.ready = Some(Vec::new());
        let done = tasks(runnable, options, pattern)
            .and_then(|tasks| thread::scope(|scope| self.pipeline(scope, &tasks, tell, &mut batch.files)));
        if self.stuck {
            std::mem::forget(self.ready.take());
        }
        self.ready = None;
        BatchReport { fault: done.err().map(|fault| *fault), overall_ms: ms_since(start), ..batch }
    }

    fn pipeline<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        tasks: &'scope [Task],
        mut tell: impl FnMut(RunEvent),
        done: &mut Vec<(PathBuf, Report)>,
    ) -> Fallible<()> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut unread = tasks.iter();
        let mut reading = VecDeque::new();
        let mut writing = VecDeque::new();
        let mut ahead = 1;
        let mut conclude = |writer: ScopedJoinHandle<Report>, tell: &mut dyn FnMut(RunEvent)| {
            let path = &tasks[done.len()].path;
            let report = naming(path, join(writer));
            tell(RunEvent::File(path, &report));
            done.push((path.clone(), report));
            tell(RunEvent::Progress(Progress::Files { done: done.len() as u32, total: tasks.len() as u32 }));
        };
        let mut result = Ok(());
        tell(RunEvent::Progress(Progress::Files { done: 0, total: tasks.len() as u32 }));
        for task in tasks {
            for next in unread.by_ref().take((ahead + 1_usize).saturating_sub(reading.len())) {
                reading.push_back(spawn(scope, || next.read())?);
            }
            let (mut report, prepared) = join(reading.pop_front().expect("each file is read before its run"));
            if let Ok(prepared) = &prepared {
                ahead = (MAX_BYTES_AHEAD / prepared.bytes().max(1)).clamp(1, cores);
            }
            let finished = prepared.and_then(|it| self.execute(&task.runnable, &task.options, it, |_| {}, &mut report));
            // No other file would fare better.
            let has_no_device = self.stuck || report.device.is_none() && is_device_fault(&finished);
            writing.push_back(spawn(scope, move || {
                match finished {
                    Ok(finished) => finished.deliver(&task.options, &mut report),
                    Err(fault) => report.diagnostics.push(*fault),
                }
                report
            })?);
            while writing.len() > ahead || writing.front().is_some_and(ScopedJoinHandle::is_finished) {
                conclude(writing.pop_front().expect("it has a first"), &mut tell);
            }
            if has_no_device && !reading.is_empty() {
                let message =
                    format!("no device is left after `{}`, so the later files were not run", task.path.display());
                result = Err(Diagnostic::error(Code::Device, Place::whole(&task.path), message).into());
                break;
            }
        }
        writing.into_iter().for_each(|writer| conclude(writer, &mut tell));
        result
    }
}

fn is_device_fault<T>(result: &Fallible<T>) -> bool {
    result.as_ref().is_err_and(|fault| fault.code == Code::Device.name())
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Fallible<ScopedJoinHandle<'scope, T>> {
    let thread = thread::Builder::new().name("cgis-files".into()).stack_size(STACK_SIZE).spawn_scoped(scope, work);
    thread.map_err(|error| {
        let message = format!("cannot start a thread: {}", describe(&error));
        Diagnostic::error(Code::Limit, Place::command_line(), message).into()
    })
}

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The report, with the input's name in each error that would not tell which file it is about.
fn naming(path: &Path, mut report: Report) -> Report {
    let name = format!("`{}`", path.display());
    for diagnostic in report.diagnostics.iter_mut().filter(|it| it.is_error() && !it.message.contains(&name)) {
        diagnostic.message = format!("for {name}: {}", diagnostic.message);
    }
    report
}

impl Task {
    fn new(runnable: &Runnable, options: &RunOptions, pattern: &str, path: PathBuf) -> Self {
        let mut runnable = runnable.clone();
        let is_pattern = |source: &InputSource| matches!(source, InputSource::File(file) if file == Path::new(pattern));
        let mut given = runnable.run.inputs.iter_mut().filter(|input| input.origin == Origin::Option);
        if let Some(input) = given.rfind(|input| is_pattern(&input.source)) {
            input.source = InputSource::File(path.clone());
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let own = |file: &PathBuf| file.to_str().map_or_else(|| file.clone(), |text| text.replace(NAME, &stem).into());
        let options = RunOptions {
            saves: options.saves.iter().map(|save| save.replace(NAME, &stem)).collect(),
            outputs: options.outputs.as_ref().map(own),
            show: options.show.as_ref().map(own),
            ..options.clone()
        };
        Self { path, runnable, options }
    }

    fn read(&self) -> (Report, Fallible<Prepared>) {
        let mut report = Report::of(&self.runnable);
        let prepared = prepare(&self.runnable, &self.options, &mut report);
        (report, prepared)
    }
}

/// A task for each file, unless they would overwrite each other's files, or none could save its results.
fn tasks(runnable: &Runnable, options: &RunOptions, pattern: &str) -> Fallible<Vec<Task>> {
    let tasks: Vec<Task> =
        matches(pattern)?.into_iter().map(|path| Task::new(runnable, options, pattern, path)).collect();
    if !tasks.iter().any(|task| files::plan(&runnable.program, &task.options).is_ok()) {
        files::plan(&runnable.program, &tasks[0].options)?;
    }
    let inputs: HashMap<PathBuf, &Path> =
        tasks.iter().map(|task| (identity(&task.path), task.path.as_path())).collect();
    let mut writers: HashMap<PathBuf, &Path> = HashMap::new();
    for Task { path: input, options, .. } in &tasks {
        for output in options.files() {
            let file = identity(output);
            let name = output.display();
            if let Some(other) = inputs.get(&file).filter(|&other| other != input) {
                let message = format!(
                    "the result of `{}` would replace `{}`, which is an input too",
                    input.display(),
                    other.display()
                );
                return Err(flag_fault(message).help("save the results in another folder").into());
            }
            if let Some(other) = writers.insert(file, input).filter(|other| other != input) {
                let message = format!(
                    "the results of `{}` and `{}` would both be saved as `{name}`",
                    other.display(),
                    input.display()
                );
                let help = if other.file_stem() == input.file_stem() {
                    "rename one of the two, or give each a run of its own".to_owned()
                } else {
                    format!("put `{NAME}` into the name, for the input's own")
                };
                return Err(flag_fault(message).help(help).into());
            }
        }
    }
    Ok(tasks)
}

/// The files that a pattern matches, in order; at least one. As in a shell, only a dot matches that of a hidden file.
fn matches(pattern: &str) -> Fallible<Vec<PathBuf>> {
    let faulty = |error: glob::PatternError| flag_fault(format!("`{pattern}` is no pattern: {}", error.msg));
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let mut files = Vec::new();
    for entry in glob::glob(pattern).map_err(faulty)? {
        let path = entry.map_err(|error| {
            let message = format!("cannot read `{}`: {}", error.path().display(), describe(error.error()));
            Diagnostic::error(Code::Io, Place::whole(error.path()), message)
        })?;
        if !path.is_dir() && (!is_hidden(&path) || is_hidden(Path::new(pattern))) {
            files.push(path);
        }
    }
    if files.is_empty() {
        let help = "`*` stands for any part of a name, as in `photos/*.jpg`, and `**` for any folders; case matters";
        return Err(flag_fault(format!("no file matches `{pattern}`")).help(help).into());
    }
    Ok(files)
}

impl BatchReport {
    /// Whether every file was run, and each run ended well.
    pub fn succeeded(&self) -> bool {
        self.fault.is_none() && self.files.iter().all(|(_, report)| report.succeeded())
    }

    /// One report with the sums of the runs' steps and times, and without their results and diagnostics.
    pub fn total(&self) -> Report {
        let completed = || self.files.iter().map(|(_, report)| report).filter(|report| report.steps > 0);
        let Some(first) = completed().next().or(self.files.first().map(|(_, report)| report)) else {
            return Report::default();
        };
        let mut total = Report {
            program: first.program.clone(),
            run: first.run.clone(),
            device: first.device.clone(),
            sizes: first.sizes.clone(),
            generated: first.generated.clone(),
            guarded: first.guarded,
            checked: first.checked,
            ..Report::default()
        };
        completed().for_each(|report| total.add(report));
        total.time_ms.overall = self.overall_ms;
        total
    }
}
