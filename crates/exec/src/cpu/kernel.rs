//! A kernel's code, for the processor or for the lane machine, and where its results go.

use std::collections::BTreeSet;

use cgis_ir::{Base, SlotId};
use cgis_native::{InstructionSet, Options};
use cgis_opt::probe::Probe;
use cgis_opt::ssa::Function;
use cgis_opt::{Destinations, Kernel, Output, Plan, Work, expand_for_lanes};

use super::code::{Code, Column, Op, words};
use super::native::Native;
use super::predication::translate;
use super::scatter::Stores;

/// A kernel's code. A matrix product and a sort have none.
#[derive(Default)]
pub(super) struct Compiled {
    /// If it has this, its code for the lane machine is empty.
    pub(super) native: Option<Native>,
    /// For a fold, its outputs are the words of a position's value.
    pub(super) code: Code,
    /// Where each word of the results goes.
    pub(super) sinks: Vec<Sink>,
    pub(super) stores: Stores,
    /// Whether it has claims, which take effect in the order of the jobs.
    pub(super) has_claims: bool,
    /// For a fold, the code that joins two values. Its inputs are the later one's words, then the earlier one's.
    pub(super) combine: Code,
    /// For a checked fold.
    pub(super) grouping: Option<Grouping>,
}

/// What it takes to try a fold's operation in other groupings.
pub(super) struct Grouping {
    /// As the fold's `combine`, with no probes.
    pub(super) combine: Code,
    pub(super) words: Vec<Word>,
    pub(super) site: u32,
}

/// One word of a value.
#[derive(Clone, Copy)]
pub(super) struct Word {
    /// That of its component.
    pub(super) ty: Base,
    /// Whether it is its component's only word, or the high one.
    pub(super) is_highest: bool,
}

impl Word {
    fn all_of(ty: Base) -> impl Iterator<Item = Self> {
        (1..=words(ty)).map(move |word| Self { ty, is_highest: word == words(ty) })
    }
}

/// Where a word of a kernel's results goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sink {
    Element(Column),
    /// To the scalars, from this byte on.
    Scalar(usize),
}

/// The code for a function that stores only to the `direct` leaves, with effect at once.
pub(super) fn compile_with_stores(plan: &Plan, function: &Function, direct: &BTreeSet<SlotId>) -> Code {
    let destinations = Destinations { direct: direct.clone(), ..Destinations::default() };
    translate(plan, &expand_for_lanes(plan, function), &destinations, false)
}

impl Compiled {
    /// Compiles a kernel for an instruction set if it can, and else for the lane machine. If it `counts`, the code
    /// tallies its operations.
    pub(super) fn new(plan: &Plan, kernel: &Kernel, set: Option<InstructionSet>, counts: bool) -> Self {
        let outputs = match &kernel.work {
            Work::Map(map) => &map.outputs,
            Work::Fold(fold) => &fold.outputs,
            Work::Product(_) | Work::Sort(_) => return Self::default(),
        };
        let stores = Stores::new(plan, kernel);
        let native = set.and_then(|set| Native::new(plan, kernel, &stores.destinations, Options { set, counts }));
        let mut compiled = Self { native, sinks: sinks(plan, outputs), stores, ..Self::default() };
        if compiled.native.is_none() {
            compiled.translate(plan, kernel, counts);
        }
        compiled
    }

    fn translate(&mut self, plan: &Plan, kernel: &Kernel, counts: bool) {
        let code =
            |function: &Function| translate(plan, &expand_for_lanes(plan, function), &self.stores.destinations, counts);
        self.code = code(kernel.work.functions()[0]);
        self.has_claims = self.code.instrs.iter().any(|instr| matches!(instr.op, Op::Probe(_, Probe::Claim(..))));
        if let Work::Fold(fold) = &kernel.work {
            self.combine = code(&fold.combine);
            self.grouping = fold.regrouping.as_ref().map(|(combine, site)| Grouping {
                combine: code(combine),
                words: combine.body.results.iter().flat_map(|&result| Word::all_of(combine.ty(result))).collect(),
                site: *site,
            });
        }
    }

    /// The columns among its sinks.
    pub(super) fn columns(&self) -> Vec<Column> {
        let column = |sink: &Sink| if let Sink::Element(column) = sink { Some(*column) } else { None };
        self.sinks.iter().filter_map(column).collect()
    }

    /// The bytes at which the scalars among its sinks start.
    pub(super) fn scalar_places(&self) -> impl Iterator<Item = usize> {
        self.sinks.iter().filter_map(|sink| if let Sink::Scalar(byte) = sink { Some(*byte) } else { None })
    }

    /// For each scalar among its sinks, the byte at which it starts, and the bits that `result` gives for that sink.
    pub(super) fn scalars(&self, result: impl Fn(usize) -> u32) -> Vec<(usize, u32)> {
        let scalar = |(index, sink): (usize, &Sink)| match *sink {
            Sink::Scalar(byte) => Some((byte, result(index))),
            Sink::Element(_) => None,
        };
        self.sinks.iter().enumerate().filter_map(scalar).collect()
    }
}

fn sinks(plan: &Plan, outputs: &[Output]) -> Vec<Sink> {
    let mut sinks = Vec::new();
    for &output in outputs {
        match output {
            Output::Element(slot) => sinks.extend(Column::of(&plan.layout, slot).map(Sink::Element)),
            Output::Scalar(slot) => {
                sinks.extend(plan.scalars.slots[slot].bytes.clone().step_by(size_of::<u32>()).map(Sink::Scalar));
            }
        }
    }
    sinks
}
