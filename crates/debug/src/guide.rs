//! Decides at each point whether to stop, and serves the user while the run stands.

use std::sync::Arc;
use std::sync::mpsc::Receiver;

use cgis_driver::Driver;
use cgis_exec::{Cursor, Error, ErrorKind};
use cgis_hir::Database;
use cgis_ir::{Frame, StepId, Stuck};
use cgis_run::Executor;

use super::data::{Data, spell};
use super::map::{Map, Point, Setting};
use super::output::Output;
use super::pace::{Goal, Pace};
use super::stop::Stop;
use super::{Event, Order, Reason, Shared, Start};

/// The debugger's half on the thread of the run.
pub(super) struct Guide {
    db: Database,
    pub(super) map: Arc<Map>,
    pub(super) requests: Shared,
    pub(super) pace: Pace,
    /// The only element to stop in.
    pub(super) element: Option<Vec<u32>>,
    /// Whether some launch has had that element.
    pub(super) found_element: bool,
    /// The breakpoints without a condition that this launch has hit, and how many of them in earlier elements.
    pub(super) hit: Vec<u32>,
    pub(super) spent: usize,
    /// Something to tell the user at the next stop in a procedure.
    pub(super) caveat: Option<&'static str>,
    /// Whether to stop at an assertion that fails.
    pub(super) stop_on_failure: bool,
    pub(super) output: Output,
    /// The calls of steps that the run is in, outermost first, and then the step that it is at.
    steps: Vec<Point>,
    told: Vec<String>,
    orders: Receiver<Order>,
    pub(super) tell: Arc<dyn Fn(Event) + Send + Sync>,
}

impl Guide {
    pub(super) fn new(
        db: Database,
        map: Arc<Map>,
        requests: Shared,
        Start { element, stop_on_entry, stop_on_failure }: Start,
        orders: Receiver<Order>,
        tell: Arc<dyn Fn(Event) + Send + Sync>,
    ) -> Self {
        let entry = if element.is_some() { Goal::ElementEntry } else { Goal::Entry };
        let pace = Pace::new(if stop_on_entry { entry } else { Goal::None });
        let output = Output::new(&map.program);
        let (found_element, hit, spent, caveat, steps, told) = Default::default();
        Self {
            db,
            map,
            requests,
            pace,
            element,
            found_element,
            hit,
            spent,
            caveat,
            stop_on_failure,
            output,
            steps,
            told,
            orders,
            tell,
        }
    }

    /// Stops at `point` if there is a reason to. `frame` is the running procedure.
    pub(super) fn pass(&mut self, point: Point, frame: Option<&Frame>, data: &mut Data) -> Result<(), Stuck> {
        let Some(spot) = self.map.spots.get(&point).copied() else { return Ok(()) };
        let is_seen = |frame: &&Frame| !self.map.program.sources.functions[frame.function.index()].glue;
        let depth = self.pace.level + frame.map_or(0, |frame| frame.chain().filter(is_seen).count());
        let (traps, pause) = {
            let requests = self.requests.get();
            (!requests.ended).then(|| (requests.traps.clone(), requests.pause)).ok_or(Stuck::Ended)?
        };
        let goal = self.pace.arrive(point, &spot, depth);
        let mut hits = Vec::new();
        let expansion = self.steps.last().and_then(|step| step.expansion());
        for trap in traps.at(point, Setting { expansion, axes: data.domain().len() as u8 }) {
            if self.pace.has_stopped() || self.hit[..self.spent].contains(&trap.id) {
                continue;
            }
            match trap.condition.as_ref().map(|condition| data.probe(condition, frame)) {
                Some(Ok(holds)) if holds == [0] => continue,
                Some(Ok(_)) => {}
                Some(Err(why)) => self.note(format!("The condition on line {} has no value: {why}.", spot.at.line + 1)),
                None if self.hit.contains(&trap.id) => {}
                None => self.hit.push(trap.id),
            }
            hits.push(trap.id);
        }
        let reason =
            (!hits.is_empty()).then_some(Reason::Breakpoints(hits)).or(goal).or(pause.then_some(Reason::Pause));
        if let Some(reason) = reason {
            self.stop(reason, frame, data)?;
        }
        if let Point::In(_, None) = point {
            self.pace.leave(depth);
        }
        Ok(())
    }

    /// Waits for orders, until one says to go on.
    pub(super) fn stop(&mut self, reason: Reason, frame: Option<&Frame>, data: &mut Data) -> Result<(), Stuck> {
        if let Some(caveat) = self.caveat.filter(|_| frame.is_some()) {
            self.note(caveat.into());
        }
        let mut stop = Stop::new(&self.db, &self.map, &self.steps, frame, data);
        self.requests.change(|requests| (requests.stopped, requests.pause) = (true, false));
        (self.tell)(Event::Stopped(reason));
        loop {
            match self.orders.recv().map_err(|_| Stuck::Ended)? {
                Order::Inspect(look) => look(&mut stop),
                Order::Resume(motion) => {
                    self.pace.resume(motion, stop.depth());
                    return Ok(());
                }
            }
        }
    }

    /// Tells the user something, once.
    fn note(&mut self, text: String) {
        if !self.told.contains(&text) {
            self.told.push(text.clone());
            (self.tell)(Event::Note(text));
        }
    }

    /// Leaves `driver` to the watch that only ends the run, and fails if that has been asked for.
    pub(super) fn carry_on(&self, driver: &mut Driver) -> cgis_exec::Result<()> {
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
        self.pace.level = self.steps.len();
        self.steps.push(Point::Step(owner, step));
        self.hit.clear();
        self.spent = 0;
        Point::Step(owner, step)
    }
}

impl Executor for Guide {
    fn execute(&mut self, driver: &mut Driver) -> cgis_exec::Result<()> {
        // The map was made for the sizes that the files gave when the program was opened.
        if self.steps.is_empty() && driver.program().expansions != self.map.program.expansions {
            return Err(
                Error::new(ErrorKind::Limit, "a data file has changed since the debugger read it").help("start again")
            );
        }
        self.show_printed(driver);
        let mut cursor = driver.begin()?;
        while let Some(step) = cursor.step() {
            let point = self.move_to(&cursor, step);
            // This fails only if the run is to end, which the watch then reports.
            let _ = self.pass(point, None, &mut Data::new(driver));
            self.carry_on(driver)?;
            let result = match cursor.take_launch() {
                Some(kernel) => self.conduct(driver, kernel),
                None => driver.advance(&mut cursor),
            };
            self.show_printed(driver);
            result?;
        }
        Ok(())
    }
}

impl Drop for Guide {
    fn drop(&mut self) {
        if let Some(left_out) = self.output.left_out() {
            self.note(left_out);
        }
        if let Some(element) = self.element.take().filter(|_| !self.found_element) {
            self.note(format!("No launch had an element {}, so none was stopped in.", spell(&element)));
        }
    }
}
