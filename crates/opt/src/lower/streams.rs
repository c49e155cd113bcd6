//! Reading and writing the elements of streams by their positions.
//!
//! An ordinary read loads the whole element, and leaves it to later passes to drop what is not used. A store, and a
//! read in place, touch only the leaves that the source names. There, an index into an array chooses the plane.

use cgis_ir::{
    self as ir, Base, BinaryOp, Bits, Border, ExprId, Selector, SlotId, StreamParamId, StreamView, Swizzle, Type, shape,
};

use super::borders::Element;
use super::place::PathStep;
use super::{Frame, Lowering, Operand};
use crate::probe::Subject;
use crate::ssa::{Address, Op, Operation, Value};

/// One leaf of one element.
struct Leaf {
    slot: SlotId,
    address: Address,
    /// The arguments for that address.
    at: Vec<Value>,
}

/// A part of one element.
struct Part {
    leaves: Vec<Leaf>,
    /// Which component of the only leaf it is, if it is no more than that.
    component: Option<PathStep>,
}

impl Lowering<'_> {
    /// Reads each leaf of a stream with the operation that `read` gives.
    pub(super) fn load(&mut self, view: &StreamView, args: &[Value], read: impl Fn(SlotId) -> Operation) -> Vec<Value> {
        let slots = self.builder.plan.layout.slot_ids(view);
        slots.flat_map(|slot| self.builder.operation(read(slot), args)).collect()
    }

    /// The element at `coordinates`, or the nearest.
    pub(super) fn load_at(&mut self, view: &StreamView, coordinates: &[Value]) -> Vec<Value> {
        self.load(view, coordinates, |slot| Operation::Load(slot, Address::Coordinates))
    }

    fn is_in_place(&self, view: &StreamView) -> bool {
        self.in_place.iter().any(|taken| taken.overlaps(view))
    }

    fn coordinates(&mut self, frame: &Frame, positions: &[ExprId]) -> Vec<Value> {
        positions.iter().flat_map(|&position| self.expr(frame, position)).collect()
    }

    /// The part of an element that `selectors` lead to. If that is a vector, the source may name only some components.
    pub(super) fn lookup(
        &mut self,
        frame: &Frame,
        stream: StreamParamId,
        positions: &[ExprId],
        selectors: &[Selector],
        named: Option<Swizzle>,
    ) -> Vec<Value> {
        let param = &frame.function.streams[stream];
        let view = &frame.streams[stream.index()];
        let coordinates = self.coordinates(frame, positions);
        if param.border.is_none() {
            self.probe_lookup(frame, stream, &coordinates);
        }
        let path = self.path(frame, param.element.clone(), selectors);
        self.probe_path(&path, None, Subject::IndexRead);
        let border = param.border.unwrap_or_default();
        let element = self.element(view, &coordinates, border);
        let components = if self.is_in_place(view) {
            self.read_in_place(frame, stream, &element, &path.steps, named)
        } else {
            let whole = match self.builder.function.offsets(&self.builder.plan.stream_extents(view), &coordinates) {
                Some(offsets) if border == Border::Wrap && offsets != [0; 3] => self.gather(view, offsets, border),
                Some(_) | None => self.load_at(view, &element.coordinates),
            };
            let part = self.follow(Operand::Components(whole), &param.element, &path.steps);
            self.components_of(part)
        };
        self.zero_unless(element.exists, components)
    }

    fn read_in_place(
        &mut self,
        frame: &Frame,
        stream: StreamParamId,
        element: &Element,
        steps: &[PathStep],
        named: Option<Swizzle>,
    ) -> Vec<Value> {
        let Part { leaves, component } = self.part(frame, stream, &element.coordinates, steps);
        let mut components = Vec::new();
        for Leaf { slot, address, at } in leaves {
            let width = self.builder.plan.layout[slot].ty.width;
            for (condition, read) in self.chosen_components(element.exists, component, named, width) {
                self.probe_read(&frame.function.streams[stream], slot, address, condition, &at, read.components());
            }
            components.extend(self.builder.add(&Op::Read { slot, address }, &at));
        }
        match component {
            Some(PathStep::Fixed(number)) => vec![components[number as usize]],
            Some(PathStep::Index(index)) => vec![self.builder.pick(index, &components)],
            None => components,
        }
    }

    pub(super) fn store(&mut self, frame: &Frame, store: &ir::Store) {
        let &ir::Store { stream, combine, .. } = store;
        let param = &frame.function.streams[stream];
        let view = &frame.streams[stream.index()];
        let values = self.expr(frame, store.value);
        let mut coordinates = self.coordinates(frame, &store.positions);
        if param.border == Some(Border::Wrap) {
            coordinates = self.element(view, &coordinates, Border::Wrap).coordinates;
        } else {
            self.probe_store(frame, stream, &coordinates);
        }
        let path = self.path(frame, param.element.clone(), &store.path);
        self.probe_path(&path, Some(&param.name), Subject::IndexWrite);
        if self.is_search && !self.is_in_place(view) {
            return;
        }
        let Part { leaves, component } = self.part(frame, stream, &coordinates, &path.steps);
        let mut inside = self.is_inside(&path);
        if leaves[0].address == Address::Entry {
            let in_stream = self.builder.is_inside(&coordinates, &self.builder.plan.stream_extents(view));
            inside = self.builder.and(inside, in_stream);
        }
        let mut rest = &values[..];
        for Leaf { slot, address, at } in leaves {
            let choices =
                self.chosen_components(inside, component, store.components, self.builder.plan.layout[slot].ty.width);
            let own = rest.split_off(..usize::from(choices[0].1.width())).expect("the value fits the part");
            for (condition, components) in choices {
                if combine.is_none() || param.is_in_place {
                    let parts: Vec<(u8, Value)> =
                        components.components().iter().copied().zip(own.iter().copied()).collect();
                    self.probe_write(param, slot, address, condition, &at, &parts);
                }
                self.builder
                    .add(&Op::Store { slot, address, components, combine }, &[&[condition], &at[..], own].concat());
            }
        }
    }

    /// The components of a leaf that an access may touch, each with the condition under which it does.
    fn chosen_components(
        &mut self,
        condition: Value,
        component: Option<PathStep>,
        mask: Option<Swizzle>,
        width: u8,
    ) -> Vec<(Value, Swizzle)> {
        match component {
            None => vec![(condition, mask.unwrap_or_else(|| Swizzle::new(0..width)))],
            Some(PathStep::Fixed(number)) => vec![(condition, Swizzle::new([number as u8]))],
            Some(PathStep::Index(index)) => {
                let choice = |number: u8| (self.is_chosen(condition, index, number.into()), Swizzle::new([number]));
                (0..width).map(choice).collect()
            }
        }
    }

    /// Where the part lies that `steps` lead to, in the element at `coordinates`.
    fn part(&mut self, frame: &Frame, stream: StreamParamId, coordinates: &[Value], steps: &[PathStep]) -> Part {
        let plan = self.builder.plan;
        // The part that all indices being 0 lead to, and where in its path each index stands.
        let mut first = frame.streams[stream.index()].clone();
        let mut indices = Vec::new();
        let mut component = None;
        for &step in steps {
            match (plan.program.element_type(&first), step) {
                (Type::Vector(_), _) => component = Some(step),
                (Type::Struct(_) | Type::Matrix(_) | Type::Array(_), PathStep::Fixed(number)) => {
                    first.fields.push(number)
                }
                (Type::Struct(_) | Type::Matrix(_) | Type::Array(_), PathStep::Index(index)) => {
                    indices.push((first.fields.len(), index));
                    first.fields.push(0);
                }
            }
        }
        if indices.is_empty() {
            let leaf = |slot| Leaf { slot, address: Address::Coordinates, at: coordinates.to_vec() };
            return Part { leaves: plan.layout.slot_ids(&first).map(leaf).collect(), component };
        }

        let extents = plan.stream_extents(&first);
        let positions: Bits = shape::count(&plan.program.streams[first.global].shape, &plan.sizes);
        let within = self.builder.nearest_index(coordinates, &extents);
        let mut leaves = Vec::new();
        for (number, slot) in plan.layout.slot_ids(&first).enumerate() {
            let mut plane = self.builder.constant(Base::Uint, plan.layout[slot].plane.into());
            for &(depth, index) in &indices {
                let mut second = first.clone();
                second.fields[depth] = 1;
                let stride = plan.layout.slots(&second)[number].plane - plan.layout[slot].plane;
                let offset = self.builder.binary_with(BinaryOp::Multiply, index, stride.into());
                plane = self.builder.binary(BinaryOp::Add, plane, offset);
            }
            let start = self.builder.binary_with(BinaryOp::Multiply, plane, positions);
            leaves.push(Leaf {
                slot,
                address: Address::Entry,
                at: vec![self.builder.binary(BinaryOp::Add, start, within)],
            });
        }
        Part { leaves, component }
    }
}
