//! Replaces each pick whose index is still not known.
//!
//! Where the options lie side by side in some memory, the index goes into the address: that of a table of constants, of
//! the scalars, or of a stream's planes. The reads of the single options are then dead. Anything else becomes selects.

use cgis_ir::{Base, BinaryOp, Bits, SlotId};
use smallvec::smallvec;

use super::simplify::simplify_with;
use crate::Plan;
use crate::ssa::{Address, Builder, Definition, Function, Op, Operation, Table, Value, Values};

/// Among so many options, selects cost less than an access to memory.
pub(super) const MAX_SELECTED: usize = 4;

/// An equal function without picks.
pub(super) fn resolve(plan: &Plan, function: &Function) -> Function {
    simplify_with(plan, function, expand)
}

fn expand(builder: &mut Builder, op: &Op, args: &[Value]) -> Option<Values> {
    let (Op::Pure(Operation::Pick), [index, options @ ..]) = (op, args) else { return None };
    let mut found = None;
    if options.len() > MAX_SELECTED && builder.function.constant(*index).is_none() {
        found = from_table(builder, *index, options)
            .or_else(|| from_scalars(builder, *index, options))
            .or_else(|| from_planes(builder, *index, options));
    }
    Some(smallvec![found.unwrap_or_else(|| by_selects(builder, *index, options))])
}

/// Halves the options by each bit of the index in turn.
fn by_selects(builder: &mut Builder, index: Value, options: &[Value]) -> Value {
    let mut options = options.to_vec();
    let mut bit = 1;
    while options.len() > 1 {
        let masked = builder.binary_with(BinaryOp::And, index, bit);
        let is_set = builder.binary_with(BinaryOp::NotEqual, masked, 0);
        options = options.chunks(2).map(|pair| builder.select(is_set, pair[pair.len() - 1], pair[0])).collect();
        bit *= 2;
    }
    options[0]
}

fn from_table(builder: &mut Builder, index: Value, options: &[Value]) -> Option<Value> {
    let entries = options.iter().map(|&option| builder.function.constant(option)).collect::<Option<_>>()?;
    Some(builder.look_up(&Table { ty: builder.function.ty(options[0]), entries }, index))
}

/// The one of some `uint`s that `index` numbers: by arithmetic, if they are evenly spaced.
fn nth(builder: &mut Builder, index: Value, numbers: Vec<Bits>) -> Value {
    let step = numbers[1].wrapping_sub(numbers[0]);
    if numbers.windows(2).any(|pair| pair[1].wrapping_sub(pair[0]) != step) {
        return builder.look_up(&Table { ty: Base::Uint, entries: numbers }, index);
    }
    let offset = builder.binary_with(BinaryOp::Multiply, index, step);
    builder.binary_with(BinaryOp::Add, offset, numbers[0])
}

/// The operation that a value is a result of, its arguments, and which result it is.
fn origin(function: &Function, value: Value) -> Option<(Operation, &[Value], usize)> {
    let Definition::Result(_, component) = function.values[value].definition else { return None };
    function.operation(value).map(|(operation, args)| (operation, args, component))
}

fn from_scalars(builder: &mut Builder, index: Value, options: &[Value]) -> Option<Value> {
    let ty = builder.function.ty(options[0]);
    let mut words = Vec::new();
    let mut scalar = None;
    for &option in options {
        let (Operation::Scalar(slot), _, component) = origin(&builder.function, option)? else { return None };
        let slot = &builder.plan.scalars.slots[slot];
        if *scalar.get_or_insert(slot.scalar) != slot.scalar {
            return None;
        }
        words.push(((slot.bytes.start + component * ty.bytes() as usize) / size_of::<u32>()) as Bits);
    }
    let word = nth(builder, index, words);
    Some(builder.operation(Operation::ScalarAt { scalar: scalar?, ty }, &[word])[0])
}

/// How an operation finds an element of a stream.
#[derive(PartialEq)]
enum Element {
    Offset { offsets: [i32; 3], wrap: bool },
    Coordinates(Values),
}

/// The leaf, the element and the component that a value is read from.
fn stream_read(function: &Function, value: Value) -> Option<(SlotId, Element, usize)> {
    let (operation, args, component) = origin(function, value)?;
    let (slot, element) = match operation {
        Operation::Element(slot) => (slot, Element::Offset { offsets: [0; 3], wrap: false }),
        Operation::Gather { slot, offsets, wrap } => (slot, Element::Offset { offsets, wrap }),
        Operation::Load(slot, Address::Coordinates) => (slot, Element::Coordinates(args.into())),
        _ => return None,
    };
    Some((slot, element, component))
}

fn from_planes(builder: &mut Builder, index: Value, options: &[Value]) -> Option<Value> {
    let layout = &builder.plan.layout;
    let (first, element, component) = stream_read(&builder.function, options[0])?;
    let extents = builder.plan.extents(first);
    let positions = extents.iter().fold(1, |count: Bits, &extent| count.wrapping_mul(extent.into()));
    let mut starts = Vec::new();
    for &option in options {
        let (slot, own_element, own_component) = stream_read(&builder.function, option)?;
        let is_alike = layout[slot].stream == layout[first].stream && layout[slot].buffer == layout[first].buffer;
        if !is_alike || own_element != element || own_component != component {
            return None;
        }
        starts.push(Base::Uint.truncate(positions.wrapping_mul(layout[slot].plane.into())));
    }
    let coordinates: Vec<Value> = (0..extents.len())
        .map(|axis| match &element {
            Element::Offset { offsets, wrap } => neighbour(builder, axis, offsets[axis], *wrap),
            Element::Coordinates(coordinates) => builder.clamp(coordinates[axis], extents[axis]),
        })
        .collect();
    let within = builder.index(&coordinates, &extents);
    let start = nth(builder, index, starts);
    let entry = builder.binary(BinaryOp::Add, start, within);
    Some(builder.operation(Operation::Load(first, Address::Entry), &[entry])[component])
}

/// The coordinate that a gather reads along one axis. No step overflows, whatever the offset.
fn neighbour(builder: &mut Builder, axis: usize, offset: i32, wrap: bool) -> Value {
    let extent = i64::from(builder.function.domain[axis]);
    let position = builder.operation(Operation::Position(axis as u8), &[])[0];
    if wrap {
        let position = builder.convert(Base::Uint, position);
        let moved = builder.binary_with(BinaryOp::Add, position, i64::from(offset).rem_euclid(extent).cast_unsigned());
        let wrapped = builder.binary_with(BinaryOp::Remainder, moved, extent.cast_unsigned());
        return builder.convert(Base::Int, wrapped);
    }
    let offset = i64::from(offset).clamp(1 - extent, extent - 1);
    let not_below = builder.binary_with(BinaryOp::Max, position, (-offset).max(0).cast_unsigned());
    let not_above = builder.binary_with(BinaryOp::Min, not_below, (extent - 1 - offset.max(0)).cast_unsigned());
    builder.binary_with(BinaryOp::Add, not_above, offset.cast_unsigned())
}
