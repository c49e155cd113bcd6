//! Variables with arrays in them, which lie in locals so that an index costs one access.
//!
//! Such a variable has a local for each of its *strands*: the components that differ only in their indices. So
//! `float3 corners[8]` has three locals of eight entries, and a component that nothing reads is dropped like any other.
//! [`crate::passes`] turns a local back into values once all its indices are constants.

use cgis_ir::{Base, BinaryOp, Type};

use crate::analysis::TripCount;
use crate::ssa::{Builder, Local, LocalId, Loop, Value, Variable};

/// A longer strand is copied or filled by a loop.
const MAX_STRAIGHT_ENTRIES: u32 = 64;

/// A value that lies in locals: a variable, or a part of one.
#[derive(Clone, PartialEq)]
pub(crate) struct Region {
    pub(super) ty: Type,
    strands: Vec<Strand>,
}

/// Neighbouring entries of one local.
#[derive(Clone, Copy, PartialEq)]
struct Strand {
    local: LocalId,
    /// A `uint`.
    start: Value,
    length: u32,
}

fn strand_count(ty: &Type) -> usize {
    match ty {
        Type::Vector(vector) => vector.width.into(),
        Type::Matrix(items) | Type::Array(items) => strand_count(&items.ty),
        Type::Struct(definition) => definition.fields.iter().map(|field| strand_count(&field.ty)).sum(),
    }
}

/// For each component of a type, the number of its strand. Within a strand, components keep their order.
fn strand_numbers(ty: &Type) -> Vec<usize> {
    match ty {
        Type::Vector(vector) => (0..vector.width.into()).collect(),
        Type::Matrix(items) | Type::Array(items) => strand_numbers(&items.ty).repeat(items.length as usize),
        Type::Struct(definition) => {
            let mut numbers = Vec::new();
            let mut first = 0;
            for field in &definition.fields {
                numbers.extend(strand_numbers(&field.ty).into_iter().map(|number| first + number));
                first += strand_count(&field.ty);
            }
            numbers
        }
    }
}

/// For each strand of a type, the numbers of its components.
fn strand_components(ty: &Type) -> Vec<Vec<usize>> {
    let mut strands = vec![Vec::new(); strand_count(ty)];
    for (component, number) in strand_numbers(ty).into_iter().enumerate() {
        strands[number].push(component);
    }
    strands
}

impl Region {
    /// New locals for a variable, which is given by its first component.
    pub(super) fn new(builder: &mut Builder, ty: &Type, variable: Option<Variable>) -> Self {
        let bases = ty.bases();
        let start = builder.constant(Base::Uint, 0);
        let mut strands = Vec::new();
        for components in strand_components(ty) {
            let length = components.len() as u32;
            let variable = variable.map(|variable| Variable { component: components[0] as u32, ..variable });
            let local = builder.function.locals.push(Local { ty: bases[components[0]], length, variable });
            strands.push(Strand { local, start, length });
        }
        Self { ty: ty.clone(), strands }
    }

    /// Whether the two may have a component in common.
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        self.strands.iter().any(|own| other.strands.iter().any(|strand| strand.local == own.local))
    }

    /// One field of a struct.
    pub(super) fn field(&self, number: u32) -> Self {
        let before = &self.ty.fields()[..number as usize];
        let first: usize = before.iter().map(|field| strand_count(&field.ty)).sum();
        let ty = self.ty.part(number).clone();
        Self { strands: self.strands[first..first + strand_count(&ty)].to_vec(), ty }
    }

    /// The element of an array, or the row of a matrix, with a `uint` index that is inside.
    pub(super) fn item(&self, builder: &mut Builder, index: Value) -> Self {
        let items = self.ty.items().expect("only arrays and matrices have items");
        let mut strands = Vec::new();
        for strand in &self.strands {
            let length = strand.length / items.length;
            let offset = builder.binary_with(BinaryOp::Multiply, index, length.into());
            strands.push(Strand { start: builder.binary(BinaryOp::Add, strand.start, offset), length, ..*strand });
        }
        Self { ty: items.ty.clone(), strands }
    }

    /// One component of a vector.
    pub(super) fn component(&self, number: u32) -> Self {
        Self { ty: self.ty.step(number).1, strands: vec![self.strands[number as usize]] }
    }

    /// All its components.
    pub(super) fn read(&self, builder: &mut Builder) -> Vec<Value> {
        let mut taken = vec![0; self.strands.len()];
        let mut components = Vec::new();
        for number in strand_numbers(&self.ty) {
            let strand = self.strands[number];
            let index = builder.binary_with(BinaryOp::Add, strand.start, taken[number]);
            components.push(builder.read_local(strand.local, index));
            taken[number] += 1;
        }
        components
    }

    /// Sets all its components, if `condition` holds.
    pub(super) fn write(&self, builder: &mut Builder, condition: Value, components: &[Value]) {
        for (strand, numbers) in self.strands.iter().zip(strand_components(&self.ty)) {
            let values: Vec<Value> = numbers.into_iter().map(|number| components[number]).collect();
            let is_regular = values.iter().all(|&value| value == values[0] || builder.function.is_given(value));
            for_each_index(builder, strand.length, is_regular, |builder, offset| {
                let value = builder.pick(offset, &values);
                let index = builder.binary(BinaryOp::Add, strand.start, offset);
                builder.write_local(strand.local, condition, index, value);
            });
        }
    }

    /// Sets it to another of its type, if `condition` holds. Two such regions are the same, or else apart.
    pub(super) fn copy_from(&self, builder: &mut Builder, condition: Value, source: &Self) {
        for (to, from) in self.strands.iter().zip(&source.strands).filter(|(to, from)| to != from) {
            for_each_index(builder, to.length, true, |builder, offset| {
                let [read, written] = [from, to].map(|strand| builder.binary(BinaryOp::Add, strand.start, offset));
                let value = builder.read_local(from.local, read);
                builder.write_local(to.local, condition, written, value);
            });
        }
    }
}

/// Adds the code of `body` for each `uint` below `length`: as a loop, if that is allowed and there are many.
fn for_each_index(builder: &mut Builder, length: u32, may_loop: bool, mut body: impl FnMut(&mut Builder, Value)) {
    if length <= MAX_STRAIGHT_ENTRIES || !may_loop {
        for index in 0..length {
            let index = builder.constant(Base::Uint, index.into());
            body(builder, index);
        }
        return;
    }
    let first = builder.constant(Base::Uint, 0);
    builder.open_loop();
    let index = builder.parameter(Base::Uint);
    let goes_on = builder.binary_with(BinaryOp::Less, index, length.into());
    builder.break_unless(goes_on, &[]);
    body(builder, index);
    let next = builder.binary_with(BinaryOp::Add, index, 1);
    let body = builder.close_block(vec![next]);
    builder.push_loop(Loop { body, trip_count: TripCount::Exactly(length), max_count: None }, &[first], Vec::new());
}
