//! What happens when a run comes to a breakpoint.
//!
//! A *hit* is an arrival at which the breakpoint would stop if it had no hit count and no log message. So a hit count
//! does what so many *continue*s would do, and a log point prints where the run would otherwise stop.

use std::sync::Arc;

use cgis_driver::wording::counted;
use cgis_exec::{Line, MAX_PRINTED_LINES};
use cgis_ir::{Frame, World};

use super::{LogMessage, Trap, Traps};
use crate::Event;
use crate::data::Data;
use crate::guide::Guide;
use crate::map::{Point, Setting};

/// What one breakpoint has done so far.
pub(crate) struct Tally {
    /// Its file and line.
    place: String,
    hits: u64,
    /// How many of those have met its hit count.
    counted: usize,
}

impl Guide {
    /// Does what the breakpoints at `point` ask for, and returns the ids of those that stop the run.
    pub(crate) fn meet_breakpoints(
        &mut self,
        point: Point,
        setting: Setting,
        frame: Option<&Frame>,
        data: &mut Data,
    ) -> Vec<u32> {
        let mut stopping = Vec::new();
        for trap in self.traps().at(point, setting) {
            if self.pace.has_stopped() || self.pace.has_hit(trap.id) || self.hit[..self.spent].contains(&trap.id) {
                continue;
            }
            match trap.condition.as_ref().map(|condition| data.probe(condition, frame)) {
                Some(Ok(holds)) if holds == [0] => continue,
                Some(Ok(_)) => {}
                Some(Err(why)) => {
                    self.warn(format!(
                        "The run has stopped at {}, because the condition there has no value: {why}.",
                        self.place(point)
                    ));
                    stopping.push(trap.id);
                    continue;
                }
                None if self.hit.contains(&trap.id) => {}
                None => self.hit.push(trap.id),
            }
            if !self.count_hit(trap) {
                continue;
            }
            match &trap.log_message {
                Some(message) => self.log(trap, message, frame, data),
                None => stopping.push(trap.id),
            }
        }
        stopping
    }

    /// Says which breakpoints were hit, but never did anything.
    pub(crate) fn tell_of_unmet_hit_counts(&mut self) {
        for Tally { place, hits, .. } in std::mem::take(&mut self.tallies).into_values().filter(|it| it.counted == 0) {
            self.note(format!(
                "The breakpoint at {place} had {}, too few for its hit count.",
                counted(hits as usize, "hit")
            ));
        }
    }

    /// Notes a hit, and returns whether it meets the hit count.
    fn count_hit(&mut self, trap: &Trap) -> bool {
        self.pace.note_hit(trap.id);
        let place = self.place(trap.point);
        let tally = self.tallies.entry(trap.id).or_insert(Tally { place, hits: 0, counted: 0 });
        tally.hits += 1;
        let hits = tally.hits;
        let holds = trap.hit_count.is_none_or(|count| count.holds(hits));
        tally.counted += usize::from(holds);
        if trap.hit_count.is_some_and(|count| count.ends_with(hits)) {
            self.retire(trap);
        }
        holds
    }

    fn log(&mut self, trap: &Trap, message: &LogMessage, frame: Option<&Frame>, data: &mut Data) {
        if self.tallies[&trap.id].counted > MAX_PRINTED_LINES {
            let place = self.place(trap.point);
            self.note(format!("The log point at {place} has printed {MAX_PRINTED_LINES} lines, and prints no more."));
            return self.retire(trap);
        }
        let element = (!data.position().is_empty()).then(|| data.position().to_vec());
        let line = Line { span: self.map.spots[&trap.point].span, element, parts: Vec::new() };
        let step = self.step_to_name().map(|step| format!("step {step}, ")).unwrap_or_default();
        (self.tell)(Event::Logged(format!("{step}{}: {}", self.output.origin(&line), message.spell(frame, data))));
    }

    /// Takes away a breakpoint that will do nothing more, so that launches are no longer searched for it.
    fn retire(&self, trap: &Trap) {
        let mut requests = self.requests.get();
        let Traps(all) = Arc::make_mut(&mut requests.traps);
        all.retain(|other| other.id != trap.id);
    }

    /// A point's file and line, as in `blur.cgis:12`.
    fn place(&self, point: Point) -> String {
        let spot = &self.map.spots[&point];
        format!("{}:{}", spot.file.path(&self.db).file_name().unwrap_or_default().display(), spot.at.line + 1)
    }
}
