//! Chooses and orders a run's `//@ each` lines.

use cgis_ir::Target;

use crate::checker::{Capture, Closure, Each, Line};
use crate::lower::inputs::{Given, encloses};
use crate::lower::link::Linker;
use crate::{Origin, Update};

/// Such a line, with its rank as in [`Given`].
pub(super) struct Ranked<'a> {
    pub each: &'a Each,
    pub line: &'a Line,
    pub rank: u8,
}

impl Ranked<'_> {
    fn reads(&self, data: &Target) -> bool {
        self.each.value.captures.iter().filter_map(Capture::target).any(|read| read.overlaps(data))
    }

    /// Whether it goes on from the value before, as `each angle = angle + 0.1` does.
    fn is_cumulative(&self) -> bool {
        self.reads(&self.each.target)
    }

    /// Whether it is in force, given the `each` lines after it and all lines that set something once.
    fn holds(&self, later: &[Self], given: &[Given]) -> bool {
        let target = &self.each.target;
        let is_replaced = later.iter().any(|it| encloses(&it.each.target, target) && !it.is_cumulative());
        let is_fixed = given.iter().any(|it| it.rank > self.rank && encloses(it.target, target));
        !is_replaced && (!is_fixed || self.is_cumulative())
    }
}

impl Linker<'_> {
    /// Adds the lines that are in force to the run. An input that no other line sets starts with the value that it
    /// has in the first step, so it is not made up.
    pub(super) fn updates<'a>(&mut self, all: &[Ranked<'a>], given: &mut Vec<Given<'a>>) -> Option<()> {
        let holding = all.iter().enumerate().filter(|&(at, it)| it.holds(&all[at + 1..], given));
        let mut waiting: Vec<&Ranked> = holding.map(|(_, it)| it).collect();
        while !waiting.is_empty() {
            // A line comes after those that set what it reads. Lines that read each other keep their order.
            let is_ready = |it: &&Ranked| {
                let mut others = waiting.iter().filter(|other| !other.each.target.overlaps(&it.each.target));
                !others.any(|other| it.reads(&other.each.target))
            };
            let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let Ranked { each: Each { target, value, first }, line, .. } = *next;
            if !next.is_cumulative() && !given.iter().any(|it| encloses(it.target, target)) {
                given.insert(0, Given { target, source: first, line, rank: 0, origin: Origin::Line });
            }
            self.add_signals(value);
            let (formula, span) = (self.formula(value)?, self.span(&line.facts.site(line.range)));
            self.run.updates.push(Update { target: target.clone(), formula, span });
        }
        Some(())
    }

    /// Adds a hidden scalar for each signal that `closure` is the first to read.
    fn add_signals(&mut self, closure: &Closure) {
        for capture in &closure.captures {
            if let Capture::Signal(signal) = *capture
                && self.run.scalar_of(signal).is_none()
            {
                let scalar = self.hidden_scalar(signal.name().into(), signal.ty().into(), &closure.code.site);
                self.run.signals.push((signal, scalar));
            }
        }
    }
}
