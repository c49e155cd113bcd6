//! A whole program: its data, its kernels, and the steps that launch them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{
    Arena, Bits, Channels, Codec, Constraint, Evaluator, Expansion, Function, FunctionId, Hints, Id, Name, Param,
    Scalar, ScalarId, ScalarView, ScheduleHints, Shape, Size, SizeId, SizeRule, SlotId, Sources, Span, Step,
    StepProcedure, Stream, StreamId, StreamView, Stuck, Type, flatten,
};

pub type KernelId = Id<Kernel>;

/// How many statements the host may evaluate for one purpose.
pub const FUEL: u64 = 5_000_000;

/// A checked program, for any sizes and any device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub name: Name,
    pub sizes: Arena<Size>,
    pub constraints: Vec<Constraint>,
    /// Pairs of streams that one `forall` or `scan` iterates over, whether or not it uses their elements.
    pub iterated: Vec<[StreamId; 2]>,
    pub scalars: Arena<Scalar>,
    pub streams: Arena<Stream>,
    /// Each function stands after those that it calls.
    pub functions: Arena<Function>,
    /// Those of CONTROL in text order, then any that are launched from outside it, then those of the expansions.
    pub kernels: Arena<Kernel>,
    /// One execution.
    pub control: Vec<Step>,
    /// Those that CONTROL may reach. [`crate::expand`] replaces them by `expansions`.
    pub procedures: Arena<StepProcedure>,
    /// Each stands after those that it enters.
    pub expansions: Arena<Expansion>,
    /// Once its calls are fused, the kernels that a GPU runs together.
    pub neighbours: Option<Vec<Neighbours>>,
    pub show: Option<Show>,
    /// Whether the program says that no other program uses the free channels of its packing groups.
    pub no_texture_reuse: bool,
    /// Those for all targets. [`Self::apply_hints`] puts one target's in force.
    pub hints: Hints,
    pub sources: Sources,
}

/// One unit of work. Its reads see the data as it was before it, but for streams that it takes in place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The procedure's or the matrix step's name, or `forall` or `sort`.
    pub name: Name,
    /// Whether this is a kernel of the text, and so counts in a run's report. Those with one span share an entry there.
    pub reported: bool,
    pub work: Work,
    /// Those in force.
    pub hints: ScheduleHints,
    /// The call, or the statement or line that it was made from.
    pub span: Span,
}

/// Kernels that are launched one straight after the other, and that share an entry in a report: that of the first call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neighbours {
    pub kernels: Vec<KernelId>,
    /// The leaves that they write, but that nothing reads afterwards.
    pub unstored: BTreeSet<SlotId>,
}

/// What a kernel does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Work {
    /// Runs a function at each position.
    Map(Launch),
    /// Joins one value from each position, in storage order.
    Fold {
        /// Its function has one more parameter than there are bindings, an `out` value: the position's contribution.
        /// The others are all `in`.
        elements: Launch,
        /// An associative `(in later, inout earlier)`, which need not be commutative.
        combine: FunctionId,
        target: FoldTarget,
    },
    /// `result = left · right` on `float`s, for `left<K,M>` and either `right<N,K>`, `result<N,M>` or `right<K>`,
    /// `result<M>`. Any of the three may be the same stream.
    Product { left: StreamId, right: StreamId, result: StreamId },
    /// Orders 1-D streams of one size by `keys`, a stream of single numbers, stably and with NaN last.
    Sort {
        keys: StreamView,
        /// All that moves. No two overlap, and the first holds the keys.
        moved: Vec<StreamView>,
    },
}

impl Work {
    /// What runs at each position, unless this is a product or a sort.
    pub fn launch(&self) -> Option<&Launch> {
        match self {
            Self::Map(launch) | Self::Fold { elements: launch, .. } => Some(launch),
            Self::Product { .. } | Self::Sort { .. } => None,
        }
    }
}

/// A function with the data that its parameters stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub function: FunctionId,
    /// One for each parameter, whose flow says whether it is read, written or both.
    pub bindings: Vec<Binding>,
    pub domain: Domain,
}

impl Launch {
    /// The streams that it takes in place. `functions` holds its own.
    pub fn in_place(&self, functions: &Arena<Function>) -> Vec<StreamView> {
        let function = &functions[self.function];
        let mut streams = Vec::new();
        for (binding, &param) in self.bindings.iter().zip(&function.params) {
            if let (Binding::Stream(view), Param::Stream(stream)) = (binding, param)
                && function.streams[stream].is_in_place
            {
                streams.push(view.clone());
            }
        }
        streams
    }
}

/// The positions of a launch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Domain {
    /// Those of a stream. With no sizes at all, the function runs once: that is an assignment or a `print` in CONTROL.
    Shape(Shape),
    /// One to three counters, the fastest-running first. No binding is an element.
    Counters(Vec<Counter>),
}

impl Domain {
    /// The number of axes.
    pub fn dimensions(&self) -> usize {
        match self {
            Self::Shape(shape) => shape.len(),
            Self::Counters(counters) => counters.len(),
        }
    }
}

/// One axis of a launch over counters. If its bound is below 1, nothing runs, and a fold gives zero.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    /// A hidden `int` that an earlier launch has set.
    pub bound: ScalarId,
    /// The same value, if it is computed from sizes and constants alone.
    pub of_sizes: Option<Formula>,
}

/// What a parameter of a launched function stands for. Written `Element`s do not overlap each other or a written
/// `Stream`, but what is read may overlap what is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Binding {
    /// The element at the current position, for a value parameter.
    Element(StreamView),
    /// For a value parameter, which is `in` unless the function runs once.
    Scalar(ScalarView),
    /// For an `in int` parameter.
    Size(SizeId),
    /// For a stream parameter.
    Stream(StreamView),
}

/// Where a fold's results go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FoldTarget {
    /// The fold of all positions.
    Scalar(ScalarView),
    /// Each element is the fold of its block of the domain. The stream's sizes go with the domain's *last* axes, and
    /// divide them; a block spans the whole of any axis before those.
    Blocks(StreamView),
    /// Each element is the fold up to and including its position. The stream has the domain's shape.
    Prefixes(StreamView, Direction),
}

/// The way that a scan takes through its domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Direction {
    /// Each line along this axis is scanned by itself. Without one, the whole domain is, in storage order.
    pub axis: Option<u8>,
    /// Whether it starts from the other end, and takes the elements in descending order.
    pub is_reversed: bool,
}

/// A value that the host computes from sizes and scalars, with an [`crate::Evaluator`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Formula {
    /// It has one more parameter than there are bindings, an `out` value: the result.
    pub function: FunctionId,
    /// Sizes and scalars only.
    pub bindings: Vec<Binding>,
}

impl Formula {
    /// Its first component, if it reads only sizes, and `size` knows them all.
    pub fn of_sizes(
        &self,
        functions: &Arena<Function>,
        size: impl Fn(SizeId) -> Option<u32>,
    ) -> Result<Option<Bits>, Stuck> {
        let argument = |binding: &Binding| match binding {
            Binding::Size(id) => Some(vec![Bits::from(size(*id)?)]),
            Binding::Element(_) | Binding::Scalar(_) | Binding::Stream(_) => None,
        };
        let Some(args) = self.bindings.iter().map(argument).collect::<Option<Vec<_>>>() else { return Ok(None) };
        Ok(Some(Evaluator::new(functions, FUEL).value(self.function, &args)?[0]))
    }
}

/// The program's picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Show {
    /// Its elements are vectors.
    pub stream: StreamView,
    /// The colours that the components are, if the declaration says.
    pub channels: Option<Channels>,
    pub span: Span,
}

impl Program {
    /// The steps of CONTROL and of the expansions, at any depth.
    pub fn all_steps(&self) -> Vec<&Step> {
        let bodies = self.expansions.values().iter().map(|expansion| &expansion.body);
        std::iter::once(&self.control).chain(bodies).flat_map(|body| flatten(body)).collect()
    }

    /// The neighbours that a kernel is among.
    pub fn neighbours_of(&self, kernel: KernelId) -> Option<&Neighbours> {
        self.neighbours.iter().flatten().find(|neighbours| neighbours.kernels.contains(&kernel))
    }

    /// All kernels for which [`Self::neighbours_of`] finds some.
    pub fn kernels_with_neighbours(&self) -> BTreeSet<KernelId> {
        self.neighbours.iter().flatten().flat_map(|neighbours| neighbours.kernels.iter().copied()).collect()
    }

    /// The sizes that a host or a run gives by name.
    pub fn named_sizes(&self) -> impl Iterator<Item = SizeId> {
        self.sizes.ids().filter(|&size| self.sizes[size].rule == SizeRule::Named)
    }

    /// The type of a stream's elements, or of the chosen field of them.
    pub fn element_type(&self, view: &StreamView) -> &Type {
        self.streams[view.global].element.at(&view.fields)
    }

    /// How hosts and files hold those elements.
    pub fn element_codec(&self, view: &StreamView) -> Codec {
        Codec::new(self.element_type(view), self.streams[view.global].format())
    }

    /// The type of a scalar, or of the chosen field of it.
    pub fn scalar_type(&self, view: &ScalarView) -> &Type {
        self.scalars[view.global].ty.at(&view.fields)
    }

    /// A stream's path as the source spells it.
    pub fn stream_name(&self, view: &StreamView) -> String {
        let stream = &self.streams[view.global];
        stream.element.path_name(&stream.name, &view.fields)
    }

    /// A scalar's path as the source spells it.
    pub fn scalar_name(&self, view: &ScalarView) -> String {
        let scalar = &self.scalars[view.global];
        scalar.ty.path_name(&scalar.name, &view.fields)
    }
}
