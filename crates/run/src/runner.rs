//! Runs programs, one after the other, on a device that stays open.

mod compare;
mod expect;
mod faults;
mod job;
mod keep;
mod pass;
mod progress;
mod recorder;
mod results;
mod saves;
#[cfg(test)]
mod tests;
mod times;

use std::cell::{Cell, RefCell};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::failure;
use cgis_driver::printing::Printer;
use cgis_driver::sizes::{self, Setting};
use cgis_driver::wording::listed;
use cgis_exec::{Backend, Device, DeviceInfo, ErrorKind, Watch, ms_since};
use cgis_hir::{Code, Runnable, STACK_SIZE};
use cgis_ir::Program;

pub(crate) use self::faults::in_library;
use self::job::{Event, Job};
pub use self::progress::{News, Progress};
use self::results::Outcome;
use self::saves::Save;
use crate::inputs;
use crate::options::{DEFAULT_TIMEOUT, RunOptions};
use crate::profile::{self, Limits};
use crate::report::{KernelReport, Report};

/// How long past a deadline a device may take to say by itself where it stands.
const GRACE: Duration = Duration::from_millis(1500);

/// Takes the place of [`Driver::execute`] in a run, as a debugger does.
pub trait Executor: Send {
    /// Executes CONTROL once.
    fn execute(&mut self, driver: &mut Driver) -> cgis_exec::Result<()>;
}

/// Runs programs, and keeps the device and its compiled kernels from one run to the next.
#[derive(Default)]
pub struct Runner {
    /// The open device, with the options that chose it.
    open: Option<((Backend, Option<String>), Device)>,
    /// The CPU, if it took that device's place in the last run.
    substitute: Option<Device>,
    stuck: bool,
    keeps: bool,
    /// For the next run only.
    executor: Option<Box<dyn Executor>>,
}

impl Runner {
    /// A runner that has not opened a device yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, but it fills [`Report::kept`].
    pub fn keeping() -> Self {
        Self { keeps: true, ..Self::default() }
    }

    /// A runner whose first run leaves each execution of CONTROL to `executor`.
    pub fn with_executor(executor: Box<dyn Executor>) -> Self {
        Self { executor: Some(executor), ..Self::default() }
    }

    /// Runs a program. With a time-out in force it returns soon after that, even if the device never answers.
    pub fn run(&mut self, runnable: &Runnable, options: &RunOptions, mut progress: impl FnMut(Progress)) -> Report {
        self.follow(runnable, options, |news| match news {
            News::Progress(phase) => progress(phase),
            News::Printed(_) => {}
        })
    }

    /// The same, but it also passes on the printed lines as they come.
    pub fn follow(&mut self, runnable: &Runnable, options: &RunOptions, mut tell: impl FnMut(News)) -> Report {
        let start = Instant::now();
        let mut report = Report::of(runnable);
        if let Err(fault) = self.attempt(runnable, options, &mut tell, &mut report) {
            report.diagnostics.push(*fault);
        }
        report.time_ms.overall = ms_since(start);
        let wants_limits = options.explain && report.kernels.iter().any(KernelReport::is_measurable);
        let substitute = self.substitute.take();
        let used = substitute.as_ref().or(self.open.as_ref().map(|(_, device)| device));
        if let Some(device) = used.filter(|_| wants_limits) {
            report.limits = Limits::of(device, || tell(News::Progress(Progress::Measuring)));
            if device.is_unusable() {
                self.abandon();
            }
        }
        report
    }

    /// Whether a run was given up on while the device was still busy. Only ending the process stops that work.
    pub fn is_stuck(&self) -> bool {
        self.stuck
    }

    /// Opens the device that a run with these options will use. If that fails, the run will say why.
    pub(crate) fn open_device(&mut self, options: &RunOptions) -> Option<DeviceInfo> {
        let choice = (options.backend, options.device.clone());
        if self.open.as_ref().is_none_or(|(chosen, _)| *chosen != choice) {
            let device = failure::catch(|| Device::open(options.backend, options.device.as_deref()));
            self.open = device.ok().map(|device| (choice, device));
        }
        self.open.as_ref().map(|(_, device)| device.info().clone())
    }

    fn attempt(
        &mut self,
        runnable: &Runnable,
        options: &RunOptions,
        tell: impl FnMut(News),
        report: &mut Report,
    ) -> Fallible<()> {
        let start = Instant::now();
        let saves = saves::plan(&runnable.program, options)?;
        let settings = inputs::gather(runnable, options.inputs.as_deref())?;
        report.diagnostics.extend(settings.iter().filter_map(Setting::doubt).cloned());
        let mut solution = sizes::solve(&runnable.program, &settings, &runnable.run.requirements)?;
        let mut runnable = runnable.clone();
        (runnable.program, solution.sizes) = cgis_driver::expand(&runnable.program, &solution.sizes)?;
        if options.fuse {
            let mut observed = runnable.run.observed_streams();
            observed.extend(saves.iter().filter_map(Save::stream));
            runnable.program = cgis_driver::fuse(&runnable.program, &solution.sizes, &observed);
        }
        let program = &runnable.program;
        report.sizes = solution.named_sizes(program);
        report.generated.clone_from(&solution.generated);
        let wanted = expect::gather(&runnable, options, &solution)?;
        report.time_ms.data = ms_since(start);

        let timeout = options.timeout.or((!report.generated.is_empty()).then_some(DEFAULT_TIMEOUT));
        let choice = (options.backend, options.device.clone());
        let device = self.open.take().filter(|(chosen, _)| *chosen == choice).map(|(_, device)| device);
        let (watch, (events, receiver)) = (Watch::default(), mpsc::channel());
        let options = RunOptions { timeout, ..options.clone() };
        let job = Job {
            runnable: runnable.clone(),
            executor: RefCell::new(self.executor.take()),
            printer: RefCell::new(Some(Printer::new(program))),
            options: options.clone(),
            keeps: self.keeps && !options.is_probed() && !options.results,
            settings: RefCell::new(settings),
            solution,
            wanted,
            saves,
            deadline: Cell::new(None),
            watch: watch.clone(),
            events,
        };
        let thread = std::thread::Builder::new().name("cgis-run".into()).stack_size(STACK_SIZE);
        thread.spawn(move || job.run(device)).map_err(|error| {
            Diagnostic::error(Code::Limit, Place::of_program(program), format!("cannot start the run: {error}"))
        })?;
        match self.supervise(program, &receiver, choice, tell, report) {
            Some(Ok(outcome)) => {
                let plan = outcome.plan.clone();
                let delivered = outcome.deliver(&runnable, &options, report);
                if options.explain {
                    profile::add_remarks(&runnable, &plan, options.fuse, &mut report.kernels);
                }
                delivered
            }
            Some(Err(error)) => Err(diagnose(program, error, timeout, &report.generated).into()),
            None => {
                let overdue = watch.with_deadline(Some(Instant::now())).check(program);
                watch.cancel();
                Ok(overdue.map_err(|error| diagnose(program, error, timeout, &report.generated))?)
            }
        }
    }

    /// Follows a job until its thread ends. There is no result if it stayed silent past its deadline.
    fn supervise(
        &mut self,
        program: &Program,
        events: &Receiver<Event>,
        choice: (Backend, Option<String>),
        mut tell: impl FnMut(News),
        report: &mut Report,
    ) -> Option<cgis_exec::Result<Outcome>> {
        let (mut deadline, mut result) = (None::<Instant>, None);
        loop {
            let left =
                deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).saturating_add(GRACE));
            match events.recv_timeout(left.unwrap_or(Duration::MAX)) {
                Ok(Event::Progress(phase)) => tell(News::Progress(phase)),
                Ok(Event::Printed(lines, count)) => {
                    tell(News::Printed(&lines));
                    report.printed.extend(lines);
                    report.printed_count = count;
                }
                Ok(Event::Deadline(next)) => deadline = next,
                Ok(Event::Opened(device, ms)) => {
                    (report.device, report.time_ms.init) = (Some(device.info().clone()), ms);
                    self.open = Some((choice.clone(), device));
                }
                Ok(Event::Replaced(cpu, reason)) => {
                    report.device = Some(cpu.info().clone());
                    report.diagnostics.push(why_on_cpu(program, reason));
                    self.substitute = Some(cpu);
                }
                Ok(Event::Done(done)) => {
                    result = Some(*done);
                    if self.open.as_ref().is_some_and(|(_, device)| device.is_unusable()) {
                        break;
                    }
                    deadline = Some(Instant::now());
                }
                Err(RecvTimeoutError::Disconnected) => return result,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        self.abandon();
        result
    }

    /// Gives up a busy device. Dropping it would wait for it.
    fn abandon(&mut self) {
        tracing::debug!("giving up a device that is still busy");
        std::mem::forget(self.open.take());
        self.stuck = true;
    }
}

/// Ends the process without its exit handlers. A driver's would wait for the work of a stuck [`Runner`].
pub fn exit_now(status: i32) -> ! {
    #[allow(unsafe_code, reason = "the standard library always runs the handlers")]
    unsafe extern "C" {
        safe fn _exit(status: i32) -> !;
    }
    cgis_project::files::abandon_drafts();
    _exit(status)
}

/// The warning that the CPU runs a program, since the device that `auto` prefers cannot.
fn why_on_cpu(program: &Program, reason: cgis_exec::Error) -> Diagnostic {
    let fault = failure::diagnose(program, reason);
    Diagnostic::warning(Code::Device, fault.primary.place, format!("this runs on the CPU, since {}", fault.message))
        .help("`--backend cpu` chooses the CPU without this warning")
}

/// The diagnostic for a failure on the device.
fn diagnose(
    program: &Program,
    mut error: cgis_exec::Error,
    timeout: Option<Duration>,
    generated: &[String],
) -> Diagnostic {
    if let (ErrorKind::Timeout | ErrorKind::Cancelled, Some(timeout)) = (error.kind, timeout) {
        error.message += &format!(" (the time-out is {} s", timeout.as_secs_f64());
        if !generated.is_empty() {
            let verb = if generated.len() == 1 { "was" } else { "were" };
            error.message += &format!(", and {} {verb} made up", listed(generated));
        }
        error.message += ")";
        error.help.get_or_insert_with(|| match generated {
            [] => "if it only needs longer, raise the time-out".into(),
            _ => "give real inputs in `//@` lines or, if it only needs longer, raise the time-out".into(),
        });
    }
    failure::diagnose(program, error)
}
