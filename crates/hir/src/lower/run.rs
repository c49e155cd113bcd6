//! Puts a run together from its lines and the options.
//!
//! Several lines may set the same data, and one may mention what another sets. First the lines that a later one
//! overrides are dropped, and inputs that no line covers are generated. The rest are sorted topologically by a
//! depth-first search, so that each follows those that it needs; a line that the search meets again while it is open
//! depends on itself. The `each` lines are ordered in the same sense, but there a cycle is no error, since a line can
//! read the value of the step before.

use cgis_ir::{Access, Binding, Name, Packing, Stream, Target};

use crate::checker::{Capture, Closure, Directive, Each, Line, Source};
use crate::facts::Fault;
use crate::lower::link::Linker;
use crate::whole::{Requirement, place};
use crate::{Code, Condition, Expectation, Input, InputSource, Origin, Site, Update};

/// Where a line stands. A later rank overrides an earlier one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Rank {
    /// Before the first `run` line.
    Common,
    /// Among the lines of the chosen run.
    Own,
    /// On the command line.
    Option,
}

/// A line that sets something once.
pub(super) struct RankedSetting<'a> {
    pub target: &'a Target,
    pub source: &'a Source,
    pub line: &'a Line,

    pub rank: Rank,
    pub origin: Origin,
}

/// Whether `outer` holds all of `inner`.
pub(super) fn encloses(outer: &Target, inner: &Target) -> bool {
    match (outer, inner) {
        (Target::Scalar(a), Target::Scalar(b)) => a.global == b.global && b.fields.starts_with(&a.fields),
        (Target::Stream(a), Target::Stream(b)) => a.global == b.global && b.fields.starts_with(&a.fields),
        (Target::Size(_) | Target::Scalar(_) | Target::Stream(_), _) => outer == inner,
    }
}

impl RankedSetting<'_> {
    /// What its value mentions.
    fn needs(&self) -> Vec<Target> {
        let Source::Closure(closure) = self.source else { return Vec::new() };
        closure.captures.iter().filter_map(Capture::target).collect()
    }

    fn overrides(&self, earlier: &Self) -> bool {
        let replaces = self.rank > earlier.rank
            || matches!(self.source, Source::File(_))
            || matches!(self.target, Target::Size(_));
        replaces
            && encloses(self.target, earlier.target)
            && !self.needs().iter().any(|need| need.overlaps(earlier.target))
    }
}

/// How far a line has got in being ordered.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    New,
    Open,
    Done,
}

/// An `each` line.
struct RankedEach<'a> {
    pub each: &'a Each,
    pub line: &'a Line,
    pub rank: Rank,
}

impl RankedEach<'_> {
    fn reads(&self, data: &Target) -> bool {
        self.each.value.captures.iter().filter_map(Capture::target).any(|read| read.overlaps(data))
    }

    /// Whether it goes on from the value before, as `each angle = angle + 0.1` does.
    fn is_cumulative(&self) -> bool {
        self.reads(&self.each.target)
    }

    /// Whether it is in force, given the `each` lines after it and all lines that set something once.
    fn holds(&self, later: &[Self], given: &[RankedSetting]) -> bool {
        let target = &self.each.target;
        let is_replaced = later.iter().any(|it| encloses(&it.each.target, target) && !it.is_cumulative());
        let is_fixed = given.iter().any(|it| it.rank > self.rank && encloses(it.target, target));
        !is_replaced && (!is_fixed || self.is_cumulative())
    }
}

impl Linker<'_> {
    /// Sets the run. `own` are the common lines and those of the run, and `options` override them.
    pub(super) fn run(&mut self, name: Option<Name>, own: &[&Line], options: &[Line], test: bool) -> Option<()> {
        self.run.name = name;
        let own = own.iter().map(|&line| (line, if line.run.is_some() { Rank::Own } else { Rank::Common }));
        let lines = own.chain(options.iter().map(|line| (line, Rank::Option)));
        let swaps_overridden = options.iter().any(|line| matches!(line.directive, Some(Directive::Swap(..))));
        let mut given = Vec::new();
        let mut updates = Vec::new();
        let mut expected = Vec::new();
        for (line, rank) in lines {
            let site = line.facts.site(line.range);
            match &line.directive {
                None | Some(Directive::Run(_)) => continue,
                Some(Directive::Set(target, source)) => {
                    let origin = if rank == Rank::Option { Origin::Option } else { Origin::Line };
                    given.push(RankedSetting { target, source, line, rank, origin });
                    continue;
                }
                Some(Directive::Each(each)) => updates.push(RankedEach { each, line, rank }),
                Some(Directive::Expect(..)) if !test => continue,
                Some(Directive::Swap(..)) if swaps_overridden && rank != Rank::Option => continue,
                Some(Directive::Expect(target, source, tolerance)) => expected.push((target, source, *tolerance, site)),
                Some(Directive::Swap(a, b)) => self.run.swaps.push((a.clone(), b.clone())),
                Some(Directive::Steps(count)) => self.run.steps = Some(*count),
                Some(Directive::ShowEvery(count)) => self.run.show_every = Some(*count),
                Some(Directive::Until(closure)) => self.run.until = Some(self.condition(closure)?),
                Some(Directive::Require(closure)) => {
                    let condition = self.condition(closure)?;
                    self.run.requirements.push(condition);
                }
            }
            self.require_for(line);
        }
        self.updates(&updates, &mut given)?;
        self.inputs(given)?;
        for (actual, source, tolerance, site) in expected {
            let scratch = self.scratch_like(actual, &site)?;
            let expected = self.input(scratch, source, Origin::Line, &site)?;
            self.run.expectations.push(Expectation { actual: actual.clone(), expected, tolerance });
        }
        Some(())
    }

    /// Adds what a line needs of the sizes.
    fn require_for(&mut self, line: &Line) {
        for need in line.constraints.iter().flat_map(|constraint| Requirement::of(constraint, &line.facts.item)) {
            self.require(&need);
        }
    }

    fn condition(&mut self, closure: &Closure) -> Option<Condition> {
        Some(Condition { formula: self.formula(closure)?, span: self.span(&closure.code.site) })
    }

    pub(super) fn input(&mut self, target: Target, source: &Source, origin: Origin, site: &Site) -> Option<Input> {
        let source = match (source, &target) {
            (Source::File(path), _) => InputSource::File(path.clone()),
            (Source::Closure(closure), Target::Stream(view)) => {
                let domain = self.program.streams[view.global].shape.clone();
                InputSource::Kernel(self.storing(closure, Binding::Element(view.clone()), &domain)?)
            }
            (Source::Closure(closure), _) => InputSource::Formula(self.formula(closure)?),
        };
        Some(Input { target, source, origin, span: self.span(site) })
    }

    /// A new hidden global of the type, shape and format of `actual`.
    fn scratch_like(&mut self, actual: &Target, site: &Site) -> Option<Target> {
        match actual {
            Target::Size(_) => None,
            Target::Scalar(view) => {
                let name = format!("expected {}", self.program.scalar_name(view));
                let ty = self.program.scalar_type(view).clone();
                Some(Target::Scalar(self.hidden_scalar(name.into(), ty, site).into()))
            }
            Target::Stream(view) => {
                let stream = Stream {
                    name: format!("expected {}", self.program.stream_name(view)).into(),
                    element: self.program.element_type(view).clone(),
                    shape: self.program.streams[view.global].shape.clone(),
                    access: Access::Hidden,
                    packing: self.program.streams[view.global].format().map_or(Packing::Free, Packing::Narrow),
                    span: self.span(site),
                };
                Some(Target::Stream(self.program.streams.push(stream).into()))
            }
        }
    }

    fn inputs(&mut self, all: Vec<RankedSetting>) -> Option<()> {
        let live =
            all.iter().enumerate().filter(|&(at, line)| !all[at + 1..].iter().any(|later| later.overrides(line)));
        let given: Vec<&RankedSetting> = live.map(|(_, line)| line).collect();
        self.generate_inputs(&given)?;
        let mut marks = vec![Mark::New; given.len()];
        (0..given.len()).try_for_each(|index| self.add_in_order(&given, index, &mut marks))?;
        self.run.inputs.sort_by_key(|input| match input.source {
            InputSource::File(_) => 0,
            InputSource::Formula(_) => 1,
            InputSource::Kernel(_) => 2,
        });
        Some(())
    }

    /// Adds a line after those that it needs: the earlier ones that set what it mentions, or else the later ones.
    fn add_in_order(&mut self, given: &[&RankedSetting], index: usize, marks: &mut [Mark]) -> Option<()> {
        let line = given[index];
        let site = given[index].line.facts.site(given[index].line.range);
        match marks[index] {
            Mark::New => marks[index] = Mark::Open,
            Mark::Done => return Some(()),
            Mark::Open => {
                let mut fault = Fault::new(Code::BadRun, site, "the value on this line depends on itself");
                fault.help("set one of the names on the way from something else");
                self.errors.push(place(self.db, &fault));
                return None;
            }
        }
        for need in line.needs() {
            let setters = || (0..given.len()).filter(|&other| given[other].target.overlaps(&need));
            let has_earlier = setters().any(|other| other < index);
            setters()
                .filter(|&other| other < index || !has_earlier)
                .try_for_each(|it| self.add_in_order(given, it, marks))?;
        }
        marks[index] = Mark::Done;
        self.require_for(line.line);
        let input = self.input(line.target.clone(), line.source, line.origin, &site)?;
        self.run.inputs.push(input);
        Some(())
    }

    /// Adds the lines that are in force to the run. An input that no other line sets starts with the value that it
    /// has in the first step, so it is not generated.
    fn updates<'a>(&mut self, all: &[RankedEach<'a>], given: &mut Vec<RankedSetting<'a>>) -> Option<()> {
        let holding = all.iter().enumerate().filter(|&(at, it)| it.holds(&all[at + 1..], given));
        let mut waiting: Vec<&RankedEach> = holding.map(|(_, it)| it).collect();
        while !waiting.is_empty() {
            // A line comes after those that set what it reads. Lines that read each other keep their order.
            let is_ready = |it: &&RankedEach| {
                let mut others = waiting.iter().filter(|other| !other.each.target.overlaps(&it.each.target));
                !others.any(|other| it.reads(&other.each.target))
            };
            let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let RankedEach { each: Each { target, value, first }, line, .. } = *next;
            if !next.is_cumulative() && !given.iter().any(|it| encloses(it.target, target)) {
                given
                    .insert(0, RankedSetting { target, source: first, line, rank: Rank::Common, origin: Origin::Line });
            }
            self.add_signals(value);
            let formula = self.formula(value)?;
            let span = self.span(&line.facts.site(line.range));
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
