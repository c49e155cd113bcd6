//! Reading and writing what a path stands for, through the variables and streams of the function.

use cgis_ir::{
    Binding, Constant, ExprId, ExprKind, FieldPath, Flow, Param, Place, Selector, StreamParamId, Type, VariableId,
    Vector,
};
use cgis_syntax::TextRange;

use crate::checker::path::{Path, Step};
use crate::checker::{Capture, Checker};
use crate::facts::AccessKind;
use crate::symbol::Storage;
use crate::{Ability, is_library};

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
        let mut steps = path.inner.iter().peekable();
        let outer = match &path.symbol.storage {
            _ if let Some(positions) = &path.positions => self.load_element(path, positions)?,
            Storage::Constant(value) => {
                if is_library(self.db, path.symbol.site.item.file) {
                    self.facts.demands.extend(Ability::for_type(&value.ty).map(|ability| (path.range, ability)));
                }
                // Only the part that is named goes into the function, not the whole table.
                let mut part = path.fields.iter().fold(value.clone(), |whole, &field| whole.part(field));
                while let Some(Step::Part(number)) = steps.next_if(|step| matches!(step, Step::Part(_))) {
                    part = part.part(*number);
                }
                self.push_constant(part)
            }
            Storage::Counter(axis) => self.push(ExprKind::Position(*axis), Vector::INT),
            Storage::Extent(stream, axis) => self.push(ExprKind::Extent(*stream, *axis), Vector::INT),
            _ => {
                let place = self.outer_place(path, Flow::In)?;
                let whole = self.push_variable(place.variable);
                self.push_fields(whole, &place.fixed_path())
            }
        };
        Some(steps.fold(outer, |value, step| self.push_step(value, step)))
    }

    /// Where the function keeps a path that has been checked, and is written.
    pub(super) fn place(&mut self, path: &Path, flow: Flow) -> Option<Place> {
        path.ty.as_ref()?;
        // What is not written of a captured array has to keep its value.
        let mut place = self.outer_place(path, if path.inner.is_empty() { flow } else { Flow::InOut })?;
        place.path.extend(self.selectors(&path.inner));
        Some(place)
    }

    /// The way that `steps` take, as a place has it.
    pub(super) fn selectors(&mut self, steps: &[Step]) -> Vec<Selector> {
        let selector = |step: &Step| match step {
            Step::Part(number) => Selector::Part(*number),
            Step::Component(number) => Selector::Index(self.push_constant(Constant::int((*number).into()))),
            Step::Index(index, _) => Selector::Index(*index),
        };
        steps.iter().map(selector).collect()
    }

    /// The place of what stands before the first index of `path`.
    fn outer_place(&mut self, path: &Path, flow: Flow) -> Option<Place> {
        if let Storage::Variable(variable) = path.symbol.storage {
            return Some(Place::part(variable, &path.fields));
        }
        if let Some(variable) = self.iterator_variable(path, flow) {
            return Some(Place::part(variable, &path.fields));
        }
        Some(self.capture_value(path.capture()?, &path.outer_name(), path.outer_type()?, flow, path.range)?.into())
    }

    /// The variable through which a closure reaches a global value.
    pub(super) fn capture_value(
        &mut self,
        capture: Capture,
        name: &str,
        ty: &Type,
        flow: Flow,
        range: TextRange,
    ) -> Option<VariableId> {
        match self.capture(capture, flow, |this| Param::Value(this.add_variable(name, Some(ty), range), flow)) {
            Param::Value(variable, _) => Some(variable),
            Param::Stream(_) => None,
        }
    }

    /// How the function reaches the stream that `path` stands for, or is an element of.
    pub(super) fn stream(&mut self, path: &Path, flow: Flow) -> Option<(StreamParamId, FieldPath)> {
        if let Storage::StreamParam { id, .. } = path.symbol.storage {
            return Some((id, path.fields.clone()));
        }
        let view = path.stream_view()?;
        let global = self.declared_stream(view.global);
        let name = global.symbol.ty.as_ref()?.path_name(&global.symbol.name, &view.fields);
        let add = |this: &mut Self| Param::Stream(this.add_stream(&name, path.outer_type(), global.shape.len(), flow));
        match self.capture(Capture::Global(Binding::Stream(view)), flow, add) {
            Param::Stream(id) => Some((id, Vec::new())),
            Param::Value(..) => None,
        }
    }
}
