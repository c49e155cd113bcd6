//! A debugger that knows no protocol. Internal to cgis, with no stable API.
//!
//! An ordinary CPU run goes on at full speed, under a [`Controller`]. Before a launch that can reach a breakpoint, the
//! back end finds the first element that does. An evaluator steps through that one element, and then the real launch
//! runs.
//!
//! An [`Inquiry`] needs no session: it traces one element of a step, or captures one value at all positions.

mod breakpoints;
mod capture;
mod controller;
mod data;
mod element;
mod inquiry;
mod launch;
mod map;
mod output;
mod stepper;
mod stop;
mod trace;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::loader::DiskLoader;
use cgis_driver::printing::PrintedLine;
use cgis_driver::wording::counted;
use cgis_exec::{Backend, Watch};
pub use cgis_hir::Module;
use cgis_hir::{Database, LineCol, Profile, Run, STACK_SIZE, Signal};
use cgis_ir::Program;
use cgis_run::{Compiled, Overrides, Report, RunOptions, Runnable, Runner, compile_in, solve};
use parking_lot::{Mutex, MutexGuard};

use self::breakpoints::Breakpoints;
pub use self::breakpoints::{Breakpoint, Placement};
pub use self::capture::{Capture, Subject, SubjectKind};
use self::controller::Controller;
pub use self::inquiry::{Answer, Finding, Inquiry, Question, spell_shape};
use self::map::SourceMap;
pub use self::stepper::Motion;
use self::stop::Stop;
pub use self::stop::{Content, Elements, Variable};
pub use self::trace::{Element, Role, Series, Trace, Visit};

/// How a run starts.
#[derive(Clone, Debug, Default)]
pub struct Start {
    /// The only element to stop in, x first.
    pub element: Option<Vec<u32>>,
    /// The first step of the run to stop in, from 1. A run of fewer steps is made that long.
    pub step: Option<u32>,
    pub stop_on_entry: StopOnEntry,
    /// Whether to stop at an assertion that fails, before the run ends.
    pub stop_on_failure: bool,
}

/// Whether to stop at the start of CONTROL, or with an `element` at its first statement.
#[derive(Clone, Copy, Debug, Default)]
pub enum StopOnEntry {
    #[default]
    Never,
    Always,
    /// Unless a breakpoint of this program can stop it.
    WithoutBreakpoints,
}

/// What a run tells whoever debugs it.
#[derive(Debug)]
pub enum Event {
    /// `step` is that of the run, from 1, if it has several.
    Stopped {
        reason: Reason,
        step: Option<u32>,
    },
    /// Something that the user should know, as a sentence.
    Note(String),
    /// The same for what the user must not miss.
    Warning(String),
    /// The line of a log point.
    Logged(String),
    Printed(Vec<PrintedLine>),
    Ended(Box<Report>),
}

/// Why a run has stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Entry,
    Step,
    Pause,
    /// With the ids of those that were hit.
    Breakpoints(Vec<u32>),
    /// An assertion has failed, with this message. The run ends once it goes on.
    Assertion(String),
}

/// A file of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    File(PathBuf),
    Library(&'static Module),
}

/// A procedure that is running, a kernel of a `forall`, or CONTROL.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub source: Source,
    /// From 0, in UTF-16 units.
    pub at: LineCol,
}

/// What the user wants of the running program.
#[derive(Default)]
struct Requests {
    breakpoints: Arc<Breakpoints>,
    pause: bool,
    /// Whether the run waits for commands.
    stopped: bool,
    /// Interrupts work that can be done again, so that a new request is seen.
    interrupt: Watch,
    /// Is cancelled to end the run.
    end: Watch,
    ended: bool,
}

/// The [`Requests`], as two threads share them.
#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Requests>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, Requests> {
        self.0.lock()
    }

    fn change(&self, change: impl FnOnce(&mut Requests)) {
        let mut requests = self.get();
        change(&mut requests);
        requests.interrupt.cancel();
    }
}

/// What a stopped run is told to do.
enum Command {
    Resume(Motion),
    Inspect(Box<dyn FnOnce(&mut Stop) + Send>),
}

/// One run of one program. Dropping this ends it.
pub struct Debugger {
    db: Database,
    runnable: Runnable,
    map: Arc<SourceMap>,
    requests: Shared,
    commands: Option<Sender<Command>>,
}

impl Debugger {
    /// Compiles the named run of a program, or its first. There is no debugger if the diagnostics hold an error.
    pub fn open(path: &Path, run: Option<&str>, overrides: &Overrides) -> (Option<Self>, Vec<Diagnostic>) {
        let mut db = Database::new(Arc::new(DiskLoader));
        let Compiled { runnable, diagnostics } = compile_in(&mut db, path, run, overrides);
        let debugger = runnable.map(|runnable| {
            let map = Arc::new(SourceMap::new(&db, db.file(path), expanded(&runnable)));
            Self { db, runnable, map, requests: Shared::default(), commands: None }
        });
        (debugger, diagnostics)
    }

    /// Replaces the breakpoints of one file.
    pub fn set_breakpoints(&mut self, source: &Source, wanted: &[Breakpoint]) -> Vec<Placement> {
        let file = match source {
            Source::File(path) => self.db.known_file(path),
            Source::Library(module) => Some(module.file(&self.db)),
        };
        let mut breakpoints = Breakpoints::clone(&self.requests.get().breakpoints);
        let placed = breakpoints.replace(&self.db, &self.map, file, wanted);
        self.requests.change(|requests| requests.breakpoints = Arc::new(breakpoints));
        placed
    }

    /// The names of what the run's `each` lines read, and what only a play gives: the clock and the pointer.
    pub fn signals_of_a_play(&self) -> Vec<&'static str> {
        let run = &self.runnable.run;
        run.signals.iter().filter(|(signal, _)| *signal != Signal::Step).map(|(signal, _)| signal.name()).collect()
    }

    /// Starts the run on a thread of its own.
    pub fn start(&mut self, start: Start, tell: impl Fn(Event) + Send + Sync + 'static) -> std::io::Result<()> {
        let (commands, receiver) = mpsc::channel();
        let tell = Arc::new(tell);
        let mut runnable = self.runnable.clone();
        if let Some(step) = start.step {
            lengthen(&mut runnable.run, step, &*tell);
        }
        let has_several_steps = runnable.run.steps.map_or(runnable.run.until.is_some(), |steps| steps > 1);
        let (db, map, requests) = (self.db.clone(), self.map.clone(), self.requests.clone());
        let controller = Controller::new(db, map, requests, start, has_several_steps, receiver, tell.clone());
        // A program that waits for its user is not late.
        let timeout = Some(Duration::MAX);
        let options = RunOptions { backend: Backend::Cpu, timeout, preview: true, ..RunOptions::default() };
        let run = move || {
            tell(Event::Ended(Box::new(Runner::with_executor(Box::new(controller)).run(&runnable, &options, drop))))
        };
        self.commands = Some(commands);
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(run).map(drop)
    }

    /// Asks the run to stop where it is.
    pub fn pause(&self) {
        self.requests.change(|requests| requests.pause = !requests.stopped);
    }

    /// Lets a stopped run go on. This and all below give `None` unless the run has stopped.
    pub fn resume(&self, motion: Motion) -> Option<()> {
        if !std::mem::take(&mut self.requests.get().stopped) {
            return None;
        }
        self.commands.as_ref()?.send(Command::Resume(motion)).ok()
    }

    /// The call stack, innermost first.
    pub fn stack(&self) -> Option<Vec<Call>> {
        self.inspect(|stop| stop.stack())
    }

    /// What is in scope at a place in the stack.
    pub fn variables(&self, frame: usize) -> Option<Vec<Variable>> {
        self.inspect(move |stop| stop.variables(frame))
    }

    /// The value of an expression at a place in the stack, or why it has none.
    pub fn evaluate(&self, frame: usize, text: String) -> Option<Result<Content, String>> {
        self.inspect(move |stop| stop.evaluate(frame, &text))
    }

    /// Those of a stream's elements whose numbers are in `range`.
    pub fn elements(&self, stream: Elements, range: Range<usize>) -> Option<Vec<Variable>> {
        self.inspect(move |stop| stop.elements(&stream, range))
    }

    fn inspect<T: Send + 'static>(&self, look: impl FnOnce(&mut Stop) -> T + Send + 'static) -> Option<T> {
        if !self.requests.get().stopped {
            return None;
        }
        let (sender, answer) = mpsc::channel();
        self.commands.as_ref()?.send(Command::Inspect(Box::new(move |stop| drop(sender.send(look(stop)))))).ok()?;
        answer.recv().ok()
    }
}

/// Makes a run go as far as `step`, as a play does. Its `expect` lines are then not about its end.
fn lengthen(run: &mut Run, step: u32, tell: &dyn Fn(Event)) {
    let own = run.steps.unwrap_or(if run.until.is_some() { u32::MAX } else { 1 });
    if own < step {
        tell(Event::Note(format!("The run has {}, and is lengthened to {step}.", counted(own as usize, "step"))));
        run.steps = Some(step);
        run.expectations.clear();
    }
}

/// The program as the run will have it. If its inputs are faulty, the run ends before its first step, and says why.
fn expanded(runnable: &Runnable) -> Arc<Program> {
    let program = runnable.program.with_hints(Profile::Cpu);
    if program.procedures.is_empty() {
        return program;
    }
    let expanded = solve(runnable, None).and_then(|solution| cgis_driver::expand(&program, &solution.sizes));
    expanded.map_or(program, |(expanded, _)| expanded)
}

impl Drop for Debugger {
    fn drop(&mut self) {
        self.requests.change(|requests| {
            requests.ended = true;
            requests.end.cancel();
        });
    }
}
