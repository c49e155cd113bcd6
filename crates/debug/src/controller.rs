//! Decides at each point whether to stop, and serves the user while the run stands.
//!
//! The [`Controller`] takes the place of the run's executor, and advances CONTROL step by step on the thread of the
//! run. The user's thread reaches it in two ways. While the program runs, it changes the shared requests, which are
//! read at each point. While the program stands, the controller blocks on a channel of commands, with the stack of the
//! stopped element still alive below it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use cgis_driver::Driver;
use cgis_exec::{Cursor, Error, ErrorKind};
use cgis_hir::Database;
use cgis_ir::{Frame, StepId, Stuck};
use cgis_run::Executor;

use super::breakpoints::{Breakpoints, HitCounter};
use super::data::{Data, spell};
use super::map::{Context, Point, SourceMap};
use super::output::Output;
use super::stepper::{Goal, Stepper};
use super::stop::Stop;
use super::{Command, Event, Reason, Shared, Start, StopOnEntry};

/// The debugger's half on the thread of the run.
pub(super) struct Controller {
    pub(super) db: Database,
    pub(super) map: Arc<SourceMap>,
    pub(super) requests: Shared,
    pub(super) stepper: Stepper,
    /// Where to stop in the first step that is debugged, if anywhere.
    entry: Option<Goal>,
    /// The step of the run, which is one execution of CONTROL, from 1.
    run_step: u32,
    /// The first of those in which breakpoints are in force.
    first_step: u32,
    has_several_steps: bool,
    /// Whether the run has stopped anywhere so far.
    has_stopped: bool,
    /// The only element to stop in.
    pub(super) element: Option<Vec<u32>>,
    /// Whether some launch has had that element.
    pub(super) found_element: bool,
    /// The breakpoints without a condition that this launch has hit, and how many of them in earlier elements.
    pub(super) hit: Vec<u32>,
    pub(super) spent: usize,
    /// By the id of a breakpoint.
    pub(super) hit_counters: BTreeMap<u32, HitCounter>,
    /// Something to tell the user at the next stop in a procedure.
    pub(super) caveat: Option<&'static str>,
    /// Whether to stop at an assertion that fails.
    pub(super) stop_on_failure: bool,
    pub(super) output: Output,
    /// The calls of steps that the run is in, outermost first, and then the step that it is at.
    steps: Vec<Point>,
    told: Vec<String>,
    commands: Receiver<Command>,
    pub(super) tell: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Controller {
    pub(super) fn new(
        db: Database,
        map: Arc<SourceMap>,
        requests: Shared,
        start: Start,
        has_several_steps: bool,
        commands: Receiver<Command>,
        tell: Arc<dyn Fn(Event) + Send + Sync>,
    ) -> Self {
        let stops_on_entry = match start.stop_on_entry {
            StopOnEntry::Never => false,
            StopOnEntry::Always => true,
            StopOnEntry::WithoutBreakpoints => !requests.get().breakpoints.can_stop(),
        };
        let entry = if start.element.is_some() { Goal::ElementEntry } else { Goal::Entry };
        Self {
            db,
            output: Output::new(&map.program),
            map,
            requests,
            stepper: Stepper::new(),
            entry: stops_on_entry.then_some(entry),
            run_step: 0,
            first_step: start.step.unwrap_or(1),
            has_several_steps,
            element: start.element,
            found_element: false,
            has_stopped: false,
            hit: Vec::new(),
            spent: 0,
            hit_counters: BTreeMap::new(),
            caveat: None,
            stop_on_failure: start.stop_on_failure,
            steps: Vec::new(),
            told: Vec::new(),
            commands,
            tell,
        }
    }

    /// The breakpoints that are in force.
    pub(super) fn breakpoints(&self) -> Arc<Breakpoints> {
        if self.run_step < self.first_step { Arc::default() } else { self.requests.get().breakpoints.clone() }
    }

    /// The step that the run is in, unless it has only one.
    pub(super) fn step_to_name(&self) -> Option<u32> {
        self.has_several_steps.then_some(self.run_step)
    }

    /// Stops at `point` if there is a reason to. `frame` is the running procedure.
    pub(super) fn pass(&mut self, point: Point, frame: Option<&Frame>, data: &mut Data) -> Result<(), Stuck> {
        let Some(place) = self.map.places.get(&point).copied() else { return Ok(()) };
        let is_seen = |frame: &&Frame| !self.map.program.sources.functions[frame.function.index()].is_wrapper;
        let depth = self.stepper.level + frame.map_or(0, |frame| frame.chain().filter(is_seen).count());
        let pause = {
            let requests = self.requests.get();
            if requests.ended {
                return Err(Stuck::Ended);
            }
            requests.pause
        };
        let goal = self.stepper.arrive(point, &place, depth);
        let expansion = self.steps.last().and_then(|step| step.expansion());
        let hits = self.meet_breakpoints(point, Context { expansion, axes: data.domain().len() as u8 }, frame, data);
        let reason = if !hits.is_empty() {
            Some(Reason::Breakpoints(hits))
        } else if goal.is_none() && pause {
            Some(Reason::Pause)
        } else {
            goal
        };
        if let Some(reason) = reason {
            self.stop(reason, frame, data)?;
        }
        if let Point::In(_, None) = point {
            self.stepper.leave(depth);
        }
        Ok(())
    }

    /// Waits for commands, until one says to go on.
    pub(super) fn stop(&mut self, reason: Reason, frame: Option<&Frame>, data: &mut Data) -> Result<(), Stuck> {
        if frame.is_some()
            && let Some(caveat) = self.caveat
        {
            self.note(caveat.into());
        }
        self.has_stopped = true;
        let step = self.step_to_name();
        let mut stop = Stop::new(&self.db, &self.map, step, &self.steps, frame, data);
        self.requests.change(|requests| {
            requests.stopped = true;
            requests.pause = false;
        });
        (self.tell)(Event::Stopped { reason, step });
        loop {
            match self.commands.recv().map_err(|_| Stuck::Ended)? {
                Command::Inspect(look) => look(&mut stop),
                Command::Resume(motion) => {
                    self.stepper.resume(motion, stop.depth());
                    return Ok(());
                }
            }
        }
    }

    /// Tells the user something, once.
    pub(super) fn note(&mut self, text: String) {
        self.tell_once(Event::Note, text);
    }

    /// The same for what the user must not miss.
    pub(super) fn warn(&mut self, text: String) {
        self.tell_once(Event::Warning, text);
    }

    fn tell_once(&mut self, event: fn(String) -> Event, text: String) {
        if !self.told.contains(&text) {
            self.told.push(text.clone());
            (self.tell)(event(text));
        }
    }

    /// Notes that CONTROL is executed once more.
    fn begin_run_step(&mut self) {
        self.run_step += 1;
        if self.run_step == self.first_step {
            self.stepper.goal = self.entry.unwrap_or(self.stepper.goal);
            // The lines of earlier steps must not crowd out those of the step that is wanted.
            if let Some(left_out) = self.output.left_out() {
                self.note(left_out);
            }
            self.output.start_again();
        }
    }

    /// Leaves `driver` to the watch that only ends the run, and fails if that has been asked for.
    pub(super) fn check_ended(&self, driver: &mut Driver) -> cgis_exec::Result<()> {
        let end = self.requests.get().end.clone();
        driver.set_watch(end.clone());
        end.check(&self.map.program)
    }

    /// Notes that `cursor` is at `step`, and returns that point.
    fn move_to(&mut self, cursor: &Cursor, step: StepId) -> Point {
        self.steps.clear();
        let mut owner = None;
        for (call, expansion) in cursor.calls() {
            self.steps.push(Point::Step(owner, call));
            owner = Some(expansion);
        }
        self.stepper.level = self.steps.len();
        self.steps.push(Point::Step(owner, step));
        self.hit.clear();
        self.spent = 0;
        Point::Step(owner, step)
    }
}

impl Executor for Controller {
    fn execute(&mut self, driver: &mut Driver) -> cgis_exec::Result<()> {
        // The map was made for the sizes that the files gave when the program was opened.
        if self.steps.is_empty() && driver.program().expansions != self.map.program.expansions {
            return Err(
                Error::new(ErrorKind::Limit, "a data file has changed since the debugger read it").help("start again")
            );
        }
        self.show_printed(driver);
        self.begin_run_step();
        let mut cursor = driver.begin()?;
        while let Some(step) = cursor.step() {
            let point = self.move_to(&cursor, step);
            // This fails only if the run is to end, which the watch then reports.
            let _ = self.pass(point, None, &mut Data::new(driver));
            self.check_ended(driver)?;
            let result = match cursor.take_launch() {
                Some(kernel) => self.debug_launch(driver, kernel),
                None => driver.advance(&mut cursor),
            };
            self.show_printed(driver);
            result?;
        }
        Ok(())
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        if let Some(left_out) = self.output.left_out() {
            self.note(left_out);
        }
        self.tell_of_unmet_hit_counts();
        if self.run_step < self.first_step {
            if self.run_step > 0 {
                self.warn(format!(
                    "The run has ended in step {}, and so has no step {}.",
                    self.run_step, self.first_step
                ));
            }
        } else if let Some(element) = self.element.take().map(|element| spell(&element)) {
            if !self.found_element {
                self.warn(format!("No launch had an element {element}, so none was stopped in."));
            } else if !self.has_stopped && self.breakpoints().can_stop() && self.hit_counters.is_empty() {
                self.warn(format!("The element {element} has reached no breakpoint."));
            }
        }
    }
}
