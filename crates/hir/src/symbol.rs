//! What names stand for.

use std::sync::Arc;

use cgis_ir::{Constant, Flow, Name, ScalarId, Shape, SizeId, StreamId, StreamParamId, StreamView, Type, VariableId};

use crate::{ItemKind, Site};

/// Anything that is declared. Its site identifies it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: Name,
    pub kind: SymbolKind,
    /// Its name in the declaration.
    pub site: Site,
    /// Its type, or that of its elements. `None` stands for a type that is faulty or a variable, and fits everything.
    pub ty: Option<Type>,
    /// The declared flow and its keyword. A `reduce` parameter is `inout`.
    pub flow: Option<(Flow, Site)>,
    pub(crate) storage: Storage,
}

/// The kinds of [`Symbol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolKind {
    Struct,
    Field,
    TypeVariable,
    Procedure,
    Template,
    Instance,
    Constant,
    Size,
    Scalar,
    Stream,
    Parameter,
    StreamParameter,
    /// The `w` of `in float S<w>`.
    KernelSize,
    Local,
    /// A `const` in a procedure or in CONTROL. Its value need not be a constant.
    LocalConstant,
    /// A local that `gather` declares.
    Gathered,
    /// A local that `lookup` declares.
    LookedUp,
    Iterator,
    /// The `i` of `forall (i < n)`.
    Counter,
    /// An `intern` stream of a procedure of steps.
    LocalStream,
    ControlVariable,
    /// The name on a `//@ let` line.
    Let,
}

/// Where a symbol's value is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// It has no value, or its declaration is faulty.
    None,
    Constant(Constant),
    Variable(VariableId),
    StreamParam {
        id: StreamParamId,
        dimensions: usize,
    },
    Extent(StreamParamId, u8),
    Size(SizeId),
    Scalar(ScalarId),
    Stream(StreamId, Shape),
    /// An iterator, with the global that it ranges over.
    Element(StreamView, Arc<Symbol>),
    /// A counter along this axis.
    Counter(u8),
    /// A hidden scalar, which lowering makes.
    ControlVariable,
}

impl Symbol {
    /// A symbol with no type, flow or value.
    pub(crate) fn new(name: &str, kind: SymbolKind, site: Site) -> Self {
        Self { name: name.into(), kind, site, ty: None, flow: None, storage: Storage::None }
    }

    /// A constant's value.
    pub fn value(&self) -> Option<Constant> {
        if let Storage::Constant(value) = &self.storage { Some(value.clone()) } else { None }
    }

    /// The number of a stream's dimensions; zero for all else.
    pub fn dimensions(&self) -> usize {
        match &self.storage {
            Storage::StreamParam { dimensions, .. } => *dimensions,
            Storage::Stream(_, shape) => shape.len(),
            _ => 0,
        }
    }

    /// The stream that an iterator ranges over.
    pub fn iterated(&self) -> Option<&Arc<Self>> {
        if let Storage::Element(_, stream) = &self.storage { Some(stream) } else { None }
    }

    /// Whether it is a variable or a `const` of CONTROL, which later steps may use.
    pub fn is_of_control(&self) -> bool {
        matches!(self.kind, SymbolKind::ControlVariable | SymbolKind::LocalConstant)
            && self.site.item.kind == ItemKind::Step
    }

    /// Whether it is declared at the top level, and so can be used by other items.
    pub fn is_global(&self) -> bool {
        use SymbolKind::*;
        matches!(self.kind, Struct | Procedure | Template | Instance | Constant | Size | Scalar | Stream)
    }
}

impl SymbolKind {
    /// Its name in a sentence.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Struct => "struct",
            Self::Field => "field",
            Self::TypeVariable => "type variable",
            Self::Procedure => "procedure",
            Self::Template => "template",
            Self::Instance => "instance",
            Self::Constant | Self::LocalConstant => "constant",
            Self::Size | Self::KernelSize => "size",
            Self::Scalar => "scalar",
            Self::Stream | Self::LocalStream => "stream",
            Self::Parameter | Self::StreamParameter => "parameter",
            Self::Local | Self::Gathered | Self::LookedUp | Self::ControlVariable => "variable",
            Self::Iterator => "iterator",
            Self::Counter => "counter",
            Self::Let => "name",
        }
    }
}
