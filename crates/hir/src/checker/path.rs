//! A name with the fields and indices after it.

use std::sync::Arc;

use cgis_ir::{Binding, ExprId, FieldPath, StreamView, Type, View};
use cgis_syntax::TextRange;

use crate::Symbol;
use crate::checker::Capture;
use crate::symbol::Storage;

/// A name, perhaps followed by fields and indices. Nothing has been done with it yet.
#[derive(Clone)]
pub(super) struct Path {
    pub symbol: Arc<Symbol>,
    /// The fields before its first index. A closure captures what they lead to.
    pub fields: FieldPath,
    /// For an element of a stream: one number for each dimension, or one vector of them.
    pub positions: Option<Vec<ExprId>>,
    /// Its first index into a value, and all that follows.
    pub inner: Vec<Step>,
    pub ty: Option<Type>,
    pub range: TextRange,
    /// Whether a part was taken from an unknown type, so that the steps are not the whole story.
    pub opaque: bool,
    /// The indices of its own names among the references.
    pub references: Vec<usize>,
}

/// One step from a value to something inside it.
#[derive(Clone)]
pub(super) enum Step {
    /// A field, or the element or row at a constant index.
    Part(u32),
    /// The component of a vector at a constant index.
    Component(u8),
    /// An `int` that is known only at run time, with the spelling of its expression.
    Index(ExprId, String),
}

impl Step {
    /// The number of the part or component, if it is a constant.
    pub(super) fn number(&self) -> Option<u32> {
        match self {
            Self::Part(number) => Some(*number),
            Self::Component(number) => Some((*number).into()),
            Self::Index(..) => None,
        }
    }

    /// Whether the text shows that the two lead to the same place.
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Index(_, mine), Self::Index(_, theirs)) => mine == theirs,
            _ => self.number() == other.number(),
        }
    }
}

impl Path {
    /// The path that is just the name of `symbol`.
    pub(super) fn new(symbol: Arc<Symbol>, range: TextRange, reference: usize) -> Self {
        let (fields, inner, ty) = (Vec::new(), Vec::new(), symbol.ty.clone());
        Self { symbol, fields, positions: None, inner, ty, range, opaque: false, references: vec![reference] }
    }

    /// Its text.
    pub(super) fn name(&self) -> String {
        let Some(mut ty) = self.outer_type().cloned() else { return self.symbol.name.to_string() };
        let mut name = self.outer_name();
        for step in &self.inner {
            name = match (step, &ty) {
                (Step::Index(_, text), _) => format!("{name}[{text}]"),
                (Step::Component(number), _) => format!("{name}[{number}]"),
                (Step::Part(number), _) => ty.path_name(&name, &[*number]),
            };
            ty = ty.step(step.number().unwrap_or(0)).1;
        }
        name
    }

    /// Its text before the first index.
    pub(super) fn outer_name(&self) -> String {
        let Some(ty) = &self.symbol.ty else { return self.symbol.name.to_string() };
        ty.path_name(&self.symbol.name, &self.fields)
    }

    /// The type before the first index.
    pub(super) fn outer_type(&self) -> Option<&Type> {
        Some(self.symbol.ty.as_ref()?.at(&self.fields))
    }

    /// The numbers of all its steps, if they are all fields, elements or rows that the text fixes.
    pub(super) fn parts(&self) -> Option<FieldPath> {
        let inner = self.inner.iter().map(|step| if let Step::Part(number) = step { Some(*number) } else { None });
        self.fields.iter().copied().map(Some).chain(inner).collect()
    }

    /// Whether one of its indices is known only at run time.
    pub(super) fn varies(&self) -> bool {
        self.inner.iter().any(|step| step.number().is_none())
    }

    /// Whether it stands for a whole stream.
    pub(super) fn is_stream(&self) -> bool {
        self.symbol.dimensions() > 0 && self.inner.is_empty() && self.positions.is_none()
    }

    /// The values that it is indexed by at run time.
    pub(super) fn indices(&mut self) -> impl Iterator<Item = &mut ExprId> {
        let inner =
            self.inner.iter_mut().filter_map(|step| if let Step::Index(index, _) = step { Some(index) } else { None });
        self.positions.iter_mut().flatten().chain(inner)
    }

    /// The global stream that it stands for, or whose element it is or lies in.
    pub(super) fn stream_view(&self) -> Option<StreamView> {
        match &self.symbol.storage {
            Storage::Stream(id, _) => Some(View { global: *id, fields: self.fields.clone() }),
            Storage::Element(view, _) => {
                Some(View { global: view.global, fields: [&view.fields[..], &self.fields].concat() })
            }
            _ => None,
        }
    }

    /// Whether the two surely have a component in common.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let shared = match (self.stream_view(), other.stream_view()) {
            (Some(mine), Some(theirs)) => mine.overlaps(&theirs),
            _ => self.symbol.site == other.symbol.site && cgis_ir::paths_overlap(&self.fields, &other.fields),
        };
        let same_indices = self.inner.iter().zip(&other.inner).all(|(mine, theirs)| mine.is_same(theirs));
        shared && same_indices && !self.opaque && !other.opaque
    }

    /// What a closure has to capture for its value.
    pub(super) fn capture(&self) -> Option<Capture> {
        self.capture_part(self.fields.clone())
    }

    /// The same for another part of a scalar or a variable of CONTROL.
    pub(super) fn capture_part(&self, fields: FieldPath) -> Option<Capture> {
        Some(Capture::Global(match self.symbol.storage {
            Storage::Size(id) => Binding::Size(id),
            Storage::Scalar(global) => Binding::Scalar(View { global, fields }),
            Storage::ControlVariable => return Some(Capture::Variable(self.symbol.clone(), fields)),
            _ => Binding::Element(self.stream_view()?),
        }))
    }
}
