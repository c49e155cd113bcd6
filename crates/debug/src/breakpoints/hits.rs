//! What happens when a run comes to a breakpoint: its condition, its hit count and its log message.
//!
//! A *hit* is an arrival at which the breakpoint would stop if it had no hit count and no log message. So a hit count
//! does what so many *continue*s would do, and a log point prints where the run would otherwise stop.

use std::sync::Arc;

use cgis_driver::wording::counted;
use cgis_exec::{Line, MAX_PRINTED_LINES};
use cgis_hir::{Database, Expression, Scope};
use cgis_ir::{Constant, Frame};

use super::{BoundBreakpoint, Breakpoints};
use crate::controller::Controller;
use crate::data::Data;
use crate::map::{Context, Point};
use crate::{Content, Event};

/// What one breakpoint has done so far.
pub(crate) struct HitCounter {
    /// Its file and line.
    place: String,
    hits: u64,
    /// How many of those have met its hit count.
    counted: usize,
}

impl Controller {
    /// Does what the breakpoints at `point` ask for, and returns the ids of those that stop the run.
    pub(crate) fn meet_breakpoints(
        &mut self,
        point: Point,
        context: Context,
        frame: Option<&Frame>,
        data: &mut Data,
    ) -> Vec<u32> {
        let mut stopping = Vec::new();
        for breakpoint in self.breakpoints().at(point, context) {
            if self.stepper.has_stopped()
                || self.stepper.has_hit(breakpoint.id)
                || self.hit[..self.spent].contains(&breakpoint.id)
            {
                continue;
            }
            match breakpoint.condition.as_ref().map(|condition| data.evaluate(condition, frame)) {
                Some(Ok(holds)) if holds == [0] => continue,
                Some(Ok(_)) => {}
                Some(Err(why)) => {
                    self.warn(format!(
                        "The run has stopped at {}, because the condition there has no value: {why}.",
                        self.place(point)
                    ));
                    stopping.push(breakpoint.id);
                    continue;
                }
                None if self.hit.contains(&breakpoint.id) => {}
                None => self.hit.push(breakpoint.id),
            }
            if !self.count_hit(breakpoint) {
                continue;
            }
            match &breakpoint.log_message {
                Some(message) => self.log(breakpoint, message, frame, data),
                None => stopping.push(breakpoint.id),
            }
        }
        stopping
    }

    /// Says which breakpoints were hit, but never did anything.
    pub(crate) fn tell_of_unmet_hit_counts(&mut self) {
        for HitCounter { place, hits, .. } in
            std::mem::take(&mut self.hit_counters).into_values().filter(|it| it.counted == 0)
        {
            self.note(format!(
                "The breakpoint at {place} had {}, too few for its hit count.",
                counted(hits as usize, "hit")
            ));
        }
    }

    /// Notes a hit, and returns whether it meets the hit count.
    fn count_hit(&mut self, breakpoint: &BoundBreakpoint) -> bool {
        self.stepper.note_hit(breakpoint.id);
        let place = self.place(breakpoint.point);
        let counter = self.hit_counters.entry(breakpoint.id).or_insert(HitCounter { place, hits: 0, counted: 0 });
        counter.hits += 1;
        let hits = counter.hits;
        let holds = breakpoint.hit_count.is_none_or(|count| count.holds(hits));
        counter.counted += usize::from(holds);
        if breakpoint.hit_count.is_some_and(|count| count.ends_with(hits)) {
            self.retire(breakpoint);
        }
        holds
    }

    fn log(&mut self, breakpoint: &BoundBreakpoint, message: &LogMessage, frame: Option<&Frame>, data: &mut Data) {
        if self.hit_counters[&breakpoint.id].counted > MAX_PRINTED_LINES {
            let place = self.place(breakpoint.point);
            self.note(format!("The log point at {place} has printed {MAX_PRINTED_LINES} lines, and prints no more."));
            return self.retire(breakpoint);
        }
        let element = (!data.position().is_empty()).then(|| data.position().to_vec());
        let line = Line { span: self.map.places[&breakpoint.point].span, element, parts: Vec::new() };
        let step = self.step_to_name().map(|step| format!("step {step}, ")).unwrap_or_default();
        (self.tell)(Event::Logged(format!("{step}{}: {}", self.output.origin(&line), message.spell(frame, data))));
    }

    /// Takes away a breakpoint that will do nothing more, so that launches are no longer searched for it.
    fn retire(&self, breakpoint: &BoundBreakpoint) {
        let mut requests = self.requests.get();
        let Breakpoints(all) = Arc::make_mut(&mut requests.breakpoints);
        all.retain(|other| other.id != breakpoint.id);
    }

    /// A point's file and line, as in `blur.cgis:12`.
    fn place(&self, point: Point) -> String {
        let place = &self.map.places[&point];
        format!("{}:{}", place.file.path(&self.db).file_name().unwrap_or_default().display(), place.at.line + 1)
    }
}

/// A test on the number of a hit, from 1.
#[derive(Clone, Copy)]
pub(super) enum HitCount {
    /// From the first number to the second, both included.
    Between(u64, u64),
    Every(u64),
}

impl HitCount {
    /// Reads a text such as `5`, `>= 5` or `% 5`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let usage = || format!("`{text}` is not a number, alone or after `==`, `>`, `>=`, `<`, `<=` or `%`");
        let (operator, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).ok_or_else(usage)?);
        let number = u64::from(digits.parse::<u32>().map_err(|_| usage())?);
        let count = match operator.trim() {
            "" | "=" | "==" => Self::Between(number, number),
            ">" => Self::Between(number + 1, u64::MAX),
            ">=" => Self::Between(number, u64::MAX),
            "<" => Self::Between(1, number.saturating_sub(1)),
            "<=" => Self::Between(1, number),
            "%" => Self::Every(number),
            _ => return Err(usage()),
        };
        match count {
            Self::Between(_, 0) | Self::Every(0) => Err(format!("no hit meets `{text}`, since the first is number 1")),
            _ => Ok(count),
        }
    }

    /// Whether the hit with this number counts.
    fn holds(self, hit: u64) -> bool {
        match self {
            Self::Between(first, last) => (first..=last).contains(&hit),
            Self::Every(period) => hit.is_multiple_of(period),
        }
    }

    /// Whether no hit after this one counts.
    fn ends_with(self, hit: u64) -> bool {
        matches!(self, Self::Between(_, last) if hit >= last)
    }
}

/// A message whose expressions are checked for one point.
pub(super) struct LogMessage(Vec<Piece>);

enum Piece {
    Text(String),
    Value(Expression),
}

impl LogMessage {
    /// Outside an expression, a doubled brace stands for a single one.
    pub(super) fn new(db: &Database, scope: &Scope, text: &str) -> Result<Self, String> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(start) = rest.find(['{', '}']) {
            let (before, from_brace) = rest.split_at(start);
            pieces.push(Piece::Text(before.into()));
            if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
                pieces.push(Piece::Text(from_brace[..1].into()));
                rest = &from_brace[2..];
            } else {
                let parts = from_brace.strip_prefix('{').and_then(|inside| inside.split_once('}'));
                let (expression, after) = parts.ok_or("a brace has no partner; write it twice to print it")?;
                pieces.push(Piece::Value(scope.expression(db, expression)?));
                rest = after;
            }
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Self(pieces))
    }

    /// The message with the values that its expressions have now. In the place of one that fails, it says why.
    fn spell(&self, frame: Option<&Frame>, data: &mut Data) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(expression) => match data.evaluate(expression, frame) {
                Ok(components) => Content::Value(Constant::new(expression.ty.clone(), components)).to_string(),
                Err(why) => format!("<{why}>"),
            },
        };
        self.0.iter().map(spell).collect()
    }
}
