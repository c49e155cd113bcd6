//! Stepping: how far a run goes before it stops by itself.
//!
//! Users step by lines, but a run moves by points, and a line may have several. So the stepper keeps, for each depth of
//! calls, the line that the run is on and the points of it that have been passed. A new *pass* begins at another line,
//! or at a point that comes up again, as in a loop within one line. A motion ends only where a pass begins, or where
//! the run is back in a caller.

use cgis_hir::File;

use super::Reason;
use super::map::{Point, SourcePlace};

/// How a stopped run goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    /// To the next line, wherever that is.
    In,
    /// To the next line of this procedure, or of a caller.
    Over,
    /// To a caller.
    Out,
}

/// What a run is heading for, besides its breakpoints. CONTROL has depth 0, and each call, of steps too, adds 1.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    None,
    /// The first point.
    Entry,
    /// The first point inside a launch.
    ElementEntry,
    /// What a motion from this depth leads to.
    Move(Motion, usize),
    /// A pause after so many more points.
    Pause(u32),
}

/// One pass over a line. A loop within the line starts another with each iteration.
struct LinePass {
    line: (File, u32),
    seen: Vec<Point>,
    /// The ids of the breakpoints that it has hit. A line of several statements makes only one hit.
    hits: Vec<u32>,
    stopped: bool,
}

/// A goal, and the lines that the run is on.
pub(super) struct Stepper {
    pub(super) goal: Goal,
    /// The depth of the step that the run is at.
    pub(super) level: usize,
    /// By depth.
    passes: Vec<LinePass>,
}

impl Stepper {
    pub(super) fn new() -> Self {
        Self { goal: Goal::None, level: 0, passes: Vec::new() }
    }

    /// Notes that the run is at `point`. Returns a reason if that is its goal.
    pub(super) fn arrive(&mut self, point: Point, place: &SourcePlace, depth: usize) -> Option<Reason> {
        let line = (place.file, place.at.line);
        self.passes.truncate(depth + 1);
        // The end of a procedure of one line is worth a stop, since it shows the results.
        let ends = matches!(point, Point::In(_, None));
        let same = self.passes.get_mut(depth).filter(|it| it.line == line && !ends && !it.seen.contains(&point));
        let is_new = same.is_none();
        if let Some(pass) = same {
            pass.seen.push(point);
        } else {
            self.leave(depth);
            self.passes.push(LinePass { line, seen: vec![point], hits: Vec::new(), stopped: false });
        }
        match &mut self.goal {
            Goal::None => None,
            Goal::Entry => Some(Reason::Entry),
            Goal::ElementEntry => (depth > self.level).then_some(Reason::Entry),
            Goal::Pause(0) => Some(Reason::Pause),
            Goal::Pause(left) => {
                *left -= 1;
                None
            }
            Goal::Move(motion, from) => {
                let wanted = *motion == Motion::In || *motion == Motion::Over && depth == *from;
                (depth < *from || is_new && wanted).then_some(Reason::Step)
            }
        }
    }

    /// Forgets the line at `depth`, whose procedure has ended.
    pub(super) fn leave(&mut self, depth: usize) {
        self.passes.truncate(depth);
    }

    /// Forgets the lines inside the launch.
    pub(super) fn leave_launch(&mut self) {
        self.leave(self.level + 1);
    }

    /// Notes that an element has ended, so that steps lead back to its step and not into the next.
    pub(super) fn end_element(&mut self) {
        if matches!(self.goal, Goal::Move(_, from) if from > self.level) {
            self.goal = Goal::Move(Motion::Out, self.level + 1);
        }
    }

    /// Whether the run has already stopped in this pass over its line.
    pub(super) fn has_stopped(&self) -> bool {
        self.passes.last().is_some_and(|pass| pass.stopped)
    }

    /// Whether this pass over its line has already hit that breakpoint.
    pub(super) fn has_hit(&self, id: u32) -> bool {
        self.passes.last().is_some_and(|pass| pass.hits.contains(&id))
    }

    /// Notes that it has.
    pub(super) fn note_hit(&mut self, id: u32) {
        if let Some(pass) = self.passes.last_mut() {
            pass.hits.push(id);
        }
    }

    /// Whether the goal may lie inside the next launch.
    pub(super) fn enters(&self) -> bool {
        [Goal::Entry, Goal::ElementEntry, Goal::Move(Motion::In, self.level)].contains(&self.goal)
    }

    /// Goes on from a stop at `depth`.
    pub(super) fn resume(&mut self, motion: Motion, depth: usize) {
        if let Some(pass) = self.passes.last_mut() {
            pass.stopped = true;
        }
        self.goal = if motion == Motion::Continue { Goal::None } else { Goal::Move(motion, depth) };
    }
}
