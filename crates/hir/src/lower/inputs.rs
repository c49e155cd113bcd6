//! Orders a run's inputs.

use cgis_ir::Target;

use crate::checker::{Capture, Line, Source};
use crate::facts::Fault;
use crate::lower::link::Linker;
use crate::whole::place;
use crate::{Code, InputSource, Origin};

/// A line that sets something.
pub(super) struct Given<'a> {
    pub target: &'a Target,
    pub source: &'a Source,
    pub line: &'a Line,
    /// Common lines have 0, a run's own 1, and options 2. A higher rank overrides a lower.
    pub rank: u8,
    pub origin: Origin,
}

/// Whether `outer` holds all of `inner`.
pub(super) fn encloses(outer: &Target, inner: &Target) -> bool {
    match (outer, inner) {
        (Target::Scalar(a), Target::Scalar(b)) => a.global == b.global && b.fields.starts_with(&a.fields),
        (Target::Stream(a), Target::Stream(b)) => a.global == b.global && b.fields.starts_with(&a.fields),
        _ => outer == inner,
    }
}

impl Given<'_> {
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

impl Linker<'_> {
    pub(super) fn inputs(&mut self, all: Vec<Given>) -> Option<()> {
        let live =
            all.iter().enumerate().filter(|&(at, line)| !all[at + 1..].iter().any(|later| later.overrides(line)));
        let given: Vec<&Given> = live.map(|(_, line)| line).collect();
        self.make_up(&given)?;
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
    fn add_in_order(&mut self, given: &[&Given], index: usize, marks: &mut [Mark]) -> Option<()> {
        let (line, site) = (given[index], given[index].line.facts.site(given[index].line.range));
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
}
