//! A whole program: its data, its kernels, and the steps that launch them.

use serde::{Deserialize, Serialize};

use crate::{
    Arena, Channels, Codec, Constraint, Function, FunctionId, Hints, Id, Name, Scalar, ScalarView, Shape, Size, SizeId,
    SizeRule, Sources, Span, Step, Stream, StreamId, StreamView, Type,
};

pub type KernelId = Id<Kernel>;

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
    /// Those of CONTROL in text order, then any that are launched from outside it.
    pub kernels: Arena<Kernel>,
    /// One execution.
    pub control: Vec<Step>,
    pub show: Option<Show>,
    /// Whether the program says that no other program uses the free channels of its packing groups.
    pub no_texture_reuse: bool,
    /// Those for all targets. [`Self::apply_hints`] puts one target's in force.
    pub hints: Hints,
    pub sources: Sources,
}

/// One unit of work. All its reads see the data as it was before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The procedure's or the matrix step's name.
    pub name: Name,
    /// Whether this is a call or a matrix step of CONTROL, and so has an entry in a run's report.
    pub reported: bool,
    pub work: Work,
    /// The call, or the statement or line that it was made from.
    pub span: Span,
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
}

impl Work {
    /// What runs at each position, unless this is a product.
    pub fn launch(&self) -> Option<&Launch> {
        match self {
            Self::Map(launch) | Self::Fold { elements: launch, .. } => Some(launch),
            Self::Product { .. } => None,
        }
    }
}

/// A function with the data that its parameters stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    pub function: FunctionId,
    /// One for each parameter, whose flow says whether it is read, written or both.
    pub bindings: Vec<Binding>,
    /// The positions. With no sizes at all, the function runs once: that is an assignment or a call in CONTROL.
    pub domain: Shape,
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
    Prefixes(StreamView),
}

/// A value that the host computes from sizes and scalars, with an [`crate::Evaluator`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Formula {
    /// It has one more parameter than there are bindings, an `out` value: the result.
    pub function: FunctionId,
    /// Sizes and scalars only.
    pub bindings: Vec<Binding>,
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
