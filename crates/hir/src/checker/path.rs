//! Paths, which are names with the fields and indices after them, and reading and writing what they stand for.
//!
//! Whether `a.b[i]` is read, assigned or passed as a stream shows only in the code around it. So the checker first
//! collects a [`Path`] without making any code for it, and later turns it into a value, a place or a stream parameter.

use std::sync::Arc;

use cgis_ir::{
    Binding, ExprId, ExprKind, FieldPath, Flow, Param, Place, StreamParamId, StreamView, Type, VariableId, Vector, View,
};
use cgis_syntax::TextRange;

use crate::checker::loops::UseKind;
use crate::checker::{Capture, Checker, Draft, access};
use crate::facts::AccessKind;
use crate::symbol::Storage;
use crate::{Capability, Symbol, is_library};

/// A name, perhaps followed by fields and indices. Nothing has been done with it yet.
#[derive(Clone)]
pub(super) struct Path {
    pub symbol: Arc<Symbol>,
    /// The fields before its first index. A closure captures what they lead to.
    pub fields: FieldPath,
    /// For an element of a stream: one number for each dimension, or one vector of them.
    pub positions: Option<Vec<ExprId>>,
    /// Its first index into a value, and all that follows.
    pub inner: Vec<Segment>,
    pub ty: Option<Type>,
    pub range: TextRange,
    /// Whether a part was taken from an unknown type, so that the segments are not the whole story.
    pub opaque: bool,
    /// The indices of its own names among the references.
    pub references: Vec<usize>,
}

/// A field or an index, which leads from a value to something inside it.
#[derive(Clone)]
pub(super) enum Segment {
    /// A field, or the element or row at a constant index.
    Part(u32),
    /// The component of a vector at a constant index.
    Component(u8),
    /// An `int` that is known only at run time, with the spelling of its expression.
    Index(ExprId, String),
}

impl Segment {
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
        let fields = Vec::new();
        let inner = Vec::new();
        let ty = symbol.ty.clone();
        Self { symbol, fields, positions: None, inner, ty, range, opaque: false, references: vec![reference] }
    }

    /// Its text.
    pub(super) fn name(&self) -> String {
        let Some(mut ty) = self.outer_type().cloned() else { return self.symbol.name.to_string() };
        let mut name = self.outer_name();
        for segment in &self.inner {
            name = match (segment, &ty) {
                (Segment::Index(_, text), _) => format!("{name}[{text}]"),
                (Segment::Component(number), _) => format!("{name}[{number}]"),
                (Segment::Part(number), _) => ty.path_name(&name, &[*number]),
            };
            ty = ty.step(segment.number().unwrap_or(0)).1;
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

    /// The numbers of all its segments, if they are all fields, elements or rows that the text fixes.
    pub(super) fn parts(&self) -> Option<FieldPath> {
        let inner =
            self.inner.iter().map(|segment| if let Segment::Part(number) = segment { Some(*number) } else { None });
        self.fields.iter().copied().map(Some).chain(inner).collect()
    }

    /// Whether one of its indices is known only at run time.
    pub(super) fn varies(&self) -> bool {
        self.inner.iter().any(|segment| segment.number().is_none())
    }

    /// Whether it stands for a whole stream.
    pub(super) fn is_stream(&self) -> bool {
        self.symbol.dimensions() > 0 && self.inner.is_empty() && self.positions.is_none()
    }

    /// The values that it is indexed by at run time.
    pub(super) fn indices(&mut self) -> impl Iterator<Item = &mut ExprId> {
        let inner = self
            .inner
            .iter_mut()
            .filter_map(|segment| if let Segment::Index(index, _) = segment { Some(index) } else { None });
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

impl Checker<'_> {
    /// The value of `path`.
    pub(super) fn read(&mut self, path: &Path) -> Option<ExprId> {
        self.read_components(path, None)
    }

    /// The value of `path`, of which only `components` will be used if they are given.
    pub(super) fn read_components(&mut self, path: &Path, components: Option<&[u8]>) -> Option<ExprId> {
        if !self.expect_value(path) || !self.allow(path, Flow::In, None) {
            return None;
        }
        self.note_read(path, components);
        if path.positions.is_some() {
            self.note_access(path, AccessKind::Read, path.range);
        }
        self.load(path).inspect(|&value| self.note_value(path.range, value))
    }

    /// The value of a path that has been checked.
    pub(super) fn load(&mut self, path: &Path) -> Option<ExprId> {
        path.ty.as_ref()?;
        let mut segments = path.inner.iter().peekable();
        let outer = match &path.symbol.storage {
            _ if let Some(positions) = &path.positions => self.load_element(path, positions)?,
            Storage::Constant(value) => {
                if is_library(self.db, path.symbol.site.item.file) {
                    self.facts
                        .capabilities
                        .extend(Capability::for_type(&value.ty).map(|capability| (path.range, capability)));
                }
                // Only the part that is named goes into the function, not the whole table.
                let mut part = path.fields.iter().fold(value.clone(), |whole, &field| whole.part(field));
                while let Some(Segment::Part(number)) = segments.next_if(|segment| matches!(segment, Segment::Part(_)))
                {
                    part = part.part(*number);
                }
                self.draft.push_constant(part)
            }
            Storage::Counter(axis) => self.draft.push(ExprKind::Position(*axis), Vector::INT),
            Storage::Extent(stream, axis) => self.draft.push(ExprKind::Extent(*stream, *axis), Vector::INT),
            _ => {
                let place = self.outer_place(path, Flow::In)?;
                let whole = self.draft.push_variable(place.variable);
                self.draft.push_fields(whole, &place.fixed_path())
            }
        };
        Some(segments.fold(outer, |value, segment| self.draft.push_segment(value, segment)))
    }

    /// Where the function keeps a path that has been checked, and is written.
    pub(super) fn place(&mut self, path: &Path, flow: Flow) -> Option<Place> {
        path.ty.as_ref()?;
        // What is not written of a captured array has to keep its value.
        let mut place = self.outer_place(path, if path.inner.is_empty() { flow } else { Flow::InOut })?;
        place.path.extend(self.draft.selectors(&path.inner));
        Some(place)
    }

    /// The place of what stands before the first index of `path`.
    fn outer_place(&mut self, path: &Path, flow: Flow) -> Option<Place> {
        if let Storage::Variable(variable) = path.symbol.storage {
            return Some(Place::part(variable, &path.fields));
        }
        if let Some(variable) = self.iterator_variable(path, flow) {
            return Some(Place::part(variable, &path.fields));
        }
        Some(
            self.draft.capture_value(path.capture()?, &path.outer_name(), path.outer_type()?, flow, path.range)?.into(),
        )
    }

    /// How the function reaches the stream that `path` stands for, or is an element of.
    pub(super) fn stream(&mut self, path: &Path, flow: Flow) -> Option<(StreamParamId, FieldPath)> {
        if let Storage::StreamParam { id, .. } = path.symbol.storage {
            return Some((id, path.fields.clone()));
        }
        let view = path.stream_view()?;
        let global = self.declared_stream(view.global);
        let name = global.symbol.ty.as_ref()?.path_name(&global.symbol.name, &view.fields);
        let add =
            |draft: &mut Draft| Param::Stream(draft.add_stream(&name, path.outer_type(), global.shape.len(), flow));
        match self.draft.capture(Capture::Global(Binding::Stream(view)), flow, add) {
            Param::Stream(id) => Some((id, Vec::new())),
            Param::Value(..) => None,
        }
    }

    /// Tells the analyses that `path` is read, or those components of it.
    pub(super) fn note_read(&mut self, path: &Path, components: Option<&[u8]>) {
        self.draft.note_use(path, components, UseKind::Read);
        self.assigned.check_read(&mut self.facts, path, components);
    }

    /// Tells the analyses that `path` is written, or those components of it.
    pub(super) fn note_write(&mut self, path: &Path, components: Option<&[u8]>) {
        if path.symbol.dimensions() == 0 || self.draft.is_in_place(path) {
            self.draft.note_use(path, components, UseKind::Write);
        }
        self.assigned.write(path, components);
    }

    /// Records that the text at `range` reaches the stream `path`. An `inplace` parameter is bound by no rule.
    pub(super) fn note_access(&mut self, path: &Path, kind: AccessKind, range: TextRange) {
        if path.opaque || self.draft.is_in_place(path) {
            return;
        }
        access::record(&mut self.facts, &self.assigned.now.stores, path, kind, range);
        if self.is_in_kernel() {
            access::note_store(&self.facts.accesses, &mut self.assigned.now.stores);
        }
    }

    /// The one variable that holds all of the iterator that `path` starts with, if this is a kernel in a `forall`.
    fn iterator_variable(&mut self, path: &Path, flow: Flow) -> Option<VariableId> {
        let Storage::Element(view, _) = &path.symbol.storage else { return None };
        if !self.draft.is_inline {
            return None;
        }
        let scope = *self.facts.kernels.last()?;
        let capture = Capture::Global(Binding::Element(view.clone()));
        let flow = if flow.writes() { Flow::InOut } else { Flow::In };
        self.draft.capture_value(capture, &path.symbol.name, path.symbol.ty.as_ref()?, flow, scope)
    }
}
