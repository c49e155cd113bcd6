//! Runs programs, one after the other, on a device that stays open.
//!
//! A run has three phases. [`prepare`](prepare::prepare) reads the inputs and solves the sizes, without a device. A
//! [`Job`] then does all that needs the device, on a thread of its own. Its [`Outcome`] finally becomes the report and
//! the saved files.
//!
//! The job has that thread because a call into a GPU's driver may never return. It sends the runner each new deadline,
//! and normally notices a time-out by itself. If it stays silent for [`GRACE`] beyond the deadline, the runner reports
//! the time-out, and leaks the device and the thread, since dropping them would wait for the GPU.

mod batch;
mod compare;
mod expect;
mod faults;
pub(crate) mod files;
mod frames;
mod job;
pub(crate) mod pass;
pub(crate) mod prepare;
mod progress;
mod recorder;
mod restore_point;
mod results;
pub(crate) mod retain;
mod step_io;
#[cfg(test)]
mod tests;
pub(crate) mod times;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::failure;
use cgis_driver::printing::Printer;
use cgis_driver::wording::listed;
use cgis_exec::{Backend, Device, DeviceInfo, ErrorKind, Watch, ms_since};
use cgis_hir::{Code, Runnable, STACK_SIZE};
use cgis_ir::Program;

pub use self::batch::BatchReport;
pub(crate) use self::faults::in_library;
pub use self::frames::STANDARD_STREAM;
pub(crate) use self::frames::is_standard_output;
use self::job::{Event, Job, Reused};
use self::prepare::{Prepared, prepare};
pub use self::progress::{Progress, RunEvent};
use self::results::Outcome;
use crate::options::{DEFAULT_TIMEOUT, RunOptions};
use crate::profile::Limits;
use crate::report::{KernelReport, Report};

/// How long past a deadline a device may take to say by itself where it stands.
const GRACE: Duration = Duration::from_millis(1500);

/// For how many sets of sizes a batch keeps the compiled kernels, and the memory that goes with them.
const MAX_READY: usize = 8;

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
    retains_data: bool,
    /// For the next run only.
    executor: Option<Box<dyn Executor>>,
    /// Stops the next run once it is set.
    stop: Option<Arc<AtomicBool>>,
    /// Within a batch, what its earlier runs have left, the latest last.
    ready: Option<Vec<Ready>>,
    /// The driver that the job under way has handed on.
    idle: Option<Box<Driver>>,
}

/// A program that is ready to execute with some sizes.
struct Ready {
    /// As they were solved. Expanding adds more.
    sizes: Vec<u32>,
    /// Expanded, and fused if that was asked for.
    program: Arc<Program>,
    driver: Box<Driver>,
}

impl Runner {
    /// A runner that has not opened a device yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, but it fills [`Report::data`].
    pub fn retaining_data() -> Self {
        Self { retains_data: true, ..Self::default() }
    }

    /// A runner whose first run leaves each execution of CONTROL to `executor`.
    pub fn with_executor(executor: Box<dyn Executor>) -> Self {
        Self { executor: Some(executor), ..Self::default() }
    }

    /// Leaves each execution of CONTROL in the next run to `executor`, or with `None` takes that back.
    pub fn set_executor(&mut self, executor: Option<Box<dyn Executor>>) {
        self.executor = executor;
    }

    /// A runner whose first run is cancelled once `stop` is set.
    pub fn stopping_at(stop: Arc<AtomicBool>) -> Self {
        Self { stop: Some(stop), ..Self::default() }
    }

    /// Runs a program. With a time-out in force it returns soon after that, even if the device never answers.
    pub fn run(&mut self, runnable: &Runnable, options: &RunOptions, mut progress: impl FnMut(Progress)) -> Report {
        self.follow(runnable, options, |event| match event {
            RunEvent::Progress(phase) => progress(phase),
            RunEvent::Printed(_) | RunEvent::File(..) => {}
        })
    }

    /// The same, but it also passes on the printed lines as they come.
    pub fn follow(&mut self, runnable: &Runnable, options: &RunOptions, mut tell: impl FnMut(RunEvent)) -> Report {
        let start = Instant::now();
        let mut report = Report::of(runnable);
        let prepared = prepare(runnable, options, &mut report);
        match prepared.and_then(|prepared| self.execute(runnable, options, prepared, &mut tell, &mut report)) {
            Ok(outcome) => outcome.deliver(options, &mut report),
            Err(fault) => report.diagnostics.push(*fault),
        }
        report.time_ms.overall = ms_since(start);
        let wants_limits = options.explain && report.kernels.iter().any(KernelReport::is_measurable);
        let substitute = self.substitute.take();
        let used = substitute.as_ref().or(self.open.as_ref().map(|(_, device)| device));
        if wants_limits && let Some(device) = used {
            report.limits = Limits::of(device, || tell(RunEvent::Progress(Progress::Measuring)));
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

    /// Does the part of a run that needs the device.
    fn execute(
        &mut self,
        runnable: &Runnable,
        options: &RunOptions,
        Prepared { files, settings, mut solution, expect_lines, resumed }: Prepared,
        tell: impl FnMut(RunEvent),
        report: &mut Report,
    ) -> Fallible<Outcome> {
        let start = Instant::now();
        let sizes = solution.sizes.clone();
        let choice = (options.backend, options.device.clone());
        let earlier = self.ready.as_mut().and_then(|all| all.extract_if(.., |it| it.sizes == sizes).next());
        let (program, reused) = if let Some(Ready { program, driver, .. }) = earlier {
            solution.sizes = driver.sizes().to_vec();
            report.device = Some(driver.device().info().clone());
            (program, Reused::Driver(driver))
        } else {
            let mut program;
            (program, solution.sizes) = cgis_driver::expand(&runnable.program, &sizes)?;
            if options.fuse {
                let observed: Vec<_> = runnable.run.observed_streams().into_iter().chain(files.streams()).collect();
                program = cgis_driver::fuse(&program, &solution.sizes, &observed);
            }
            let open = self.open.take().filter(|(chosen, _)| *chosen == choice);
            (program, open.map_or(Reused::Nothing, |(_, device)| Reused::Device(device)))
        };
        report.time_ms.data += ms_since(start);

        let timeout =
            if report.generated.is_empty() { options.timeout } else { options.timeout.or(Some(DEFAULT_TIMEOUT)) };
        let watch = Watch::with_flag(self.stop.take().unwrap_or_default());
        let (events, receiver) = mpsc::channel();
        let job = Job {
            runnable: Runnable { program: program.clone(), run: runnable.run.clone() },
            executor: RefCell::new(self.executor.take()),
            printer: RefCell::new(Some(Printer::new(&program))),
            options: RunOptions { timeout, ..options.clone() },
            retains_data: self.retains_data && !options.is_probed() && !options.results,
            settings: RefCell::new(settings),
            solution,
            expect_lines,
            files,
            resumed,
            // Probes go on counting from where they were.
            hands_on_driver: self.ready.is_some() && !options.is_probed(),
            deadline: Cell::new(None),
            watch: watch.clone(),
            events,
        };
        let thread = std::thread::Builder::new().name("cgis-run".into()).stack_size(STACK_SIZE);
        thread.spawn(move || job.run(reused)).map_err(|error| {
            Diagnostic::error(Code::Limit, Place::of_program(&program), format!("cannot start the run: {error}"))
        })?;
        let result = self.supervise(&program, &receiver, choice, tell, report).unwrap_or_else(|| {
            let overdue = watch.with_deadline(Some(Instant::now())).check(&program);
            watch.cancel();
            Err(overdue.expect_err("a deadline of now has passed"))
        });
        if let (Some(all), Some(driver)) = (&mut self.ready, self.idle.take()) {
            all.push(Ready { sizes, program: program.clone(), driver });
            all.drain(..all.len().saturating_sub(MAX_READY));
        }
        result.map_err(|error| diagnose(&program, error, timeout, &report.generated).into())
    }

    /// Follows a job until its thread ends. There is no result if it stayed silent past its deadline.
    fn supervise(
        &mut self,
        program: &Program,
        events: &Receiver<Event>,
        choice: (Backend, Option<String>),
        mut tell: impl FnMut(RunEvent),
        report: &mut Report,
    ) -> Option<cgis_exec::Result<Outcome>> {
        let mut deadline = None::<Instant>;
        let mut result = None;
        loop {
            let left =
                deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).saturating_add(GRACE));
            match events.recv_timeout(left.unwrap_or(Duration::MAX)) {
                Ok(Event::Progress(phase)) => tell(RunEvent::Progress(phase)),
                Ok(Event::Printed(lines, count)) => {
                    tell(RunEvent::Printed(&lines));
                    report.printed.extend(lines);
                    report.printed_count = count;
                }
                Ok(Event::Noted(diagnostic)) => report.diagnostics.push(diagnostic),
                Ok(Event::Idle(driver)) => self.idle = Some(driver),
                Ok(Event::Deadline(next)) => deadline = next,
                Ok(Event::Opened(device, ms)) => {
                    report.device = Some(device.info().clone());
                    report.time_ms.init = ms;
                    report.diagnostics.extend(failure::why_on(&device, program));
                    self.open = Some((choice.clone(), device));
                }
                Ok(Event::Replaced(cpu, reason)) => {
                    report.device = Some(cpu.info().clone());
                    let help = "`--backend cpu` chooses the CPU without this warning";
                    report.diagnostics.push(failure::why_on_cpu(program, reason).help(help));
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

/// The diagnostic for a failure on the device.
pub(crate) fn diagnose(
    program: &Program,
    mut error: cgis_exec::Error,
    timeout: Option<Duration>,
    generated: &[String],
) -> Diagnostic {
    if let (ErrorKind::Timeout, Some(timeout)) = (error.kind, timeout) {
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
