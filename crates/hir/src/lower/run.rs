//! Puts a run together from its lines and the options.

use cgis_ir::{Access, Binding, Name, Packing, Stream, Target};

use crate::checker::{Closure, Directive, Line, Source};
use crate::lower::each::Ranked;
use crate::lower::inputs::Given;
use crate::lower::link::Linker;
use crate::whole::Requirement;
use crate::{Condition, Expectation, Input, InputSource, Origin, Site};

impl Linker<'_> {
    /// Sets the run. `own` are the common lines and those of the run, and `options` override them.
    pub(super) fn run(&mut self, name: Option<Name>, own: &[&Line], options: &[Line], test: bool) -> Option<()> {
        self.run.name = name;
        let lines =
            own.iter().map(|&line| (line, u8::from(line.run.is_some()))).chain(options.iter().map(|line| (line, 2)));
        let swaps_overridden = options.iter().any(|line| matches!(line.directive, Some(Directive::Swap(..))));
        let (mut given, mut updates, mut expected) = (Vec::new(), Vec::new(), Vec::new());
        for (line, rank) in lines {
            let site = line.facts.site(line.range);
            match &line.directive {
                None | Some(Directive::Run(_)) => continue,
                Some(Directive::Set(target, source)) => {
                    let origin = if rank == 2 { Origin::Option } else { Origin::Line };
                    given.push(Given { target, source, line, rank, origin });
                    continue;
                }
                Some(Directive::Each(each)) => updates.push(Ranked { each, line, rank }),
                Some(Directive::Expect(..)) if !test => continue,
                Some(Directive::Swap(..)) if swaps_overridden && rank < 2 => continue,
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
    pub(super) fn require_for(&mut self, line: &Line) {
        line.ties.iter().flat_map(|tie| Requirement::of(tie, &line.facts.item)).for_each(|need| self.require(&need));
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
                let (name, ty) =
                    (format!("expected {}", self.program.scalar_name(view)), self.program.scalar_type(view).clone());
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
}
