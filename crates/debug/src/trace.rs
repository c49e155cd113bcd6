//! The values that one element computes in a step.
//!
//! Before each launch that has the element, the evaluator runs it on the data as it is, as the debugger does. A
//! procedure that several launches reach keeps what it did in one of them, so that its values belong together: the
//! last over the picture's shape, or else the last of all.

mod recorder;

use std::path::PathBuf;
use std::sync::Arc;

use cgis_driver::Driver;
use cgis_exec::Result;
use cgis_ir::{Combine, KernelId, Program, Span};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::data::{number_of, spell};
use crate::inquiry::{Finding, picture_shape, spell_shape, step_through_launches};

/// Of how many earlier launches a statement keeps its last value.
const MAX_EARLIER_LAUNCHES: usize = 8;

/// The most shapes that a refusal lists.
const MAX_LISTED_SHAPES: usize = 4;

/// The element to trace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Element {
    /// Its position, x first.
    At(Vec<u32>),
    /// In each launch, the one in its middle.
    Middle,
}

/// What an element did in a step.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trace {
    /// For the middle, that of the picture, or else of the first launch.
    pub element: Vec<u32>,
    /// The files of the spans, by their ids.
    pub files: Vec<PathBuf>,
    pub visits: Vec<Visit>,
}

/// What it did in one procedure, or in the kernel of a `forall`, during one launch.
#[derive(Debug, Serialize, Deserialize)]
pub struct Visit {
    /// The call that made the launch.
    pub call: Span,
    pub extents: Vec<u32>,
    pub position: Vec<u32>,
    /// In how many launches of the step the element came here.
    pub launches: u32,
    /// The statements that it came to, and the others.
    pub reached: Vec<Span>,
    pub missed: Vec<Span>,
    pub series: Vec<Series>,
}

/// The values that one statement made, as text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Series {
    pub span: Span,
    pub role: Role,
    /// The first few and the last few, each after its number, which counts from 1.
    pub values: Vec<(u64, String)>,
    /// The last value in each of some launches before this one, the latest last.
    pub earlier: Vec<String>,
}

/// What the values of a [`Series`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    Assigned,
    /// What a store with a dynamic mask wrote to this component.
    Component(u8),
    /// What a store joined with an element.
    Combined(Combine),
    /// What a call left in the argument of this number.
    Result(usize),
    Iterations,
    /// What the element gave to a reduction.
    Contribution,
}

/// Gathers a [`Trace`], launch by launch.
pub(crate) struct Tracer {
    program: Arc<Program>,
    picture: Option<Vec<u32>>,
    /// Unknown while it is the middle of a launch that is still to come.
    element: Option<Vec<u32>>,
    is_middle: bool,
    is_found: bool,
    /// The extents of the launches that do not have the element.
    other_shapes: Vec<Vec<u32>>,
    /// By the procedure's place, which the instances of a template share.
    visits: FxHashMap<Span, Visit>,
}

impl Tracer {
    pub(crate) fn new(driver: &Driver, element: &Element) -> Self {
        let picture = picture_shape(driver);
        let is_middle = *element == Element::Middle;
        let element = match element {
            Element::At(position) => Some(position.clone()),
            Element::Middle => picture.as_deref().map(middle),
        };
        let program = driver.program().clone();
        let visits = FxHashMap::default();
        Self { program, picture, element, is_middle, is_found: false, other_shapes: Vec::new(), visits }
    }

    /// Executes CONTROL once.
    pub(crate) fn follow_step(&mut self, driver: &mut Driver) -> Result<()> {
        step_through_launches(driver, |driver, kernel, extents| self.before_launch(driver, kernel, extents))
    }

    fn before_launch(&mut self, driver: &mut Driver, kernel: KernelId, extents: Vec<u32>) -> Result<()> {
        let element = self.element.get_or_insert_with(|| middle(&extents));
        let position = if self.is_middle { &middle(&extents) } else { &*element };
        let Some(number) = number_of(position, &extents) else {
            if !self.other_shapes.contains(&extents) {
                self.other_shapes.push(extents);
            }
            return Ok(());
        };
        self.is_found = true;
        for (procedure, visit) in recorder::record(driver, kernel, &extents, number)? {
            let kept = match self.visits.remove(&procedure) {
                Some(old) => self.choose(old, visit),
                None => visit,
            };
            self.visits.insert(procedure, kept);
        }
        Ok(())
    }

    /// The one to keep of two visits to a procedure.
    fn choose(&self, mut old: Visit, mut new: Visit) -> Visit {
        let is_pictured = |visit: &Visit| self.picture.as_ref() == Some(&visit.extents);
        if is_pictured(&old) && !is_pictured(&new) {
            old.launches += 1;
            return old;
        }
        new.launches += old.launches;
        let mut before: FxHashMap<_, _> = old.series.into_iter().map(|it| ((it.span, it.role), it)).collect();
        for series in &mut new.series {
            if let Some(Series { mut earlier, mut values, .. }) = before.remove(&(series.span, series.role)) {
                earlier.extend(values.pop().map(|(_, last)| last));
                series.earlier = earlier.split_off(earlier.len().saturating_sub(MAX_EARLIER_LAUNCHES));
            }
        }
        new
    }

    /// The trace so far, unless no launch has had the element.
    pub(crate) fn finish(self) -> Finding {
        match self.element {
            Some(element) if self.is_found => {
                let files = self.program.sources.files.values().iter().map(|file| file.path.clone()).collect();
                Finding::Trace(Trace { element, files, visits: self.visits.into_values().collect() })
            }
            Some(element) if !self.other_shapes.is_empty() => {
                let mut shapes: Vec<_> = self.other_shapes.iter().map(|shape| spell_shape(shape)).collect();
                if shapes.len() > MAX_LISTED_SHAPES {
                    shapes.truncate(MAX_LISTED_SHAPES);
                    shapes.push("…".into());
                }
                let element = spell(&element);
                let shapes = shapes.join(", ");
                Finding::Refusal(format!("no kernel has an element {element}: they run over {shapes}, counted from 0"))
            }
            Some(_) | None => Finding::Refusal("this step runs no kernel that has elements".into()),
        }
    }
}

fn middle(extents: &[u32]) -> Vec<u32> {
    extents.iter().map(|extent| extent / 2).collect()
}
