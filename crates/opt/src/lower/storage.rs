//! Variables with arrays in them, which lie in locals so that an index costs one access.
//!
//! Such a variable is laid out as a structure of arrays. Each *column*, which is the components that differ only in
//! their indices, is a local of its own. So `float3 corners[8]` has three locals of eight entries, and a component that
//! nothing reads is dropped like any other. [`crate::passes`] turns a local back into values once all its indices are
//! constants.

use cgis_ir::{Base, BinaryOp, Type};

use crate::analysis::TripCount;
use crate::ssa::{Builder, Local, LocalId, Loop, Value, Variable};

/// A longer column is copied or filled by a loop.
const MAX_STRAIGHT_ENTRIES: u32 = 64;

/// A value that lies in locals: a variable, or a part of one.
#[derive(Clone, PartialEq)]
pub(crate) struct Region {
    pub(super) ty: Type,
    columns: Vec<Column>,
}

/// Neighbouring entries of one local.
#[derive(Clone, Copy, PartialEq)]
struct Column {
    local: LocalId,
    /// A `uint`.
    start: Value,
    length: u32,
}

fn column_count(ty: &Type) -> usize {
    match ty {
        Type::Vector(vector) => vector.width.into(),
        Type::Matrix(items) | Type::Array(items) => column_count(&items.ty),
        Type::Struct(definition) => definition.fields.iter().map(|field| column_count(&field.ty)).sum(),
    }
}

/// For each component of a type, the number of its column. Within a column, components keep their order.
fn column_numbers(ty: &Type) -> Vec<usize> {
    match ty {
        Type::Vector(vector) => (0..vector.width.into()).collect(),
        Type::Matrix(items) | Type::Array(items) => column_numbers(&items.ty).repeat(items.length as usize),
        Type::Struct(definition) => {
            let mut numbers = Vec::new();
            let mut first = 0;
            for field in &definition.fields {
                numbers.extend(column_numbers(&field.ty).into_iter().map(|number| first + number));
                first += column_count(&field.ty);
            }
            numbers
        }
    }
}

/// For each column of a type, the numbers of its components.
fn column_components(ty: &Type) -> Vec<Vec<usize>> {
    let mut columns = vec![Vec::new(); column_count(ty)];
    for (component, number) in column_numbers(ty).into_iter().enumerate() {
        columns[number].push(component);
    }
    columns
}

impl Region {
    /// New locals for a variable, which is given by its first component.
    pub(super) fn new(builder: &mut Builder, ty: &Type, variable: Option<Variable>) -> Self {
        let bases = ty.bases();
        let start = builder.constant(Base::Uint, 0);
        let mut columns = Vec::new();
        for components in column_components(ty) {
            let length = components.len() as u32;
            let variable = variable.map(|variable| Variable { component: components[0] as u32, ..variable });
            let local = builder.function.locals.push(Local { ty: bases[components[0]], length, variable });
            columns.push(Column { local, start, length });
        }
        Self { ty: ty.clone(), columns }
    }

    /// Whether the two may have a component in common.
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        self.columns.iter().any(|own| other.columns.iter().any(|column| column.local == own.local))
    }

    /// One field of a struct.
    pub(super) fn field(&self, number: u32) -> Self {
        let before = &self.ty.fields()[..number as usize];
        let first: usize = before.iter().map(|field| column_count(&field.ty)).sum();
        let ty = self.ty.part(number).clone();
        Self { columns: self.columns[first..first + column_count(&ty)].to_vec(), ty }
    }

    /// The element of an array, or the row of a matrix, with a `uint` index that is inside.
    pub(super) fn item(&self, builder: &mut Builder, index: Value) -> Self {
        let items = self.ty.items().expect("only arrays and matrices have items");
        let mut columns = Vec::new();
        for column in &self.columns {
            let length = column.length / items.length;
            let offset = builder.binary_with(BinaryOp::Multiply, index, length.into());
            columns.push(Column { start: builder.binary(BinaryOp::Add, column.start, offset), length, ..*column });
        }
        Self { ty: items.ty.clone(), columns }
    }

    /// One component of a vector.
    pub(super) fn component(&self, number: u32) -> Self {
        Self { ty: self.ty.step(number).1, columns: vec![self.columns[number as usize]] }
    }

    /// All its components.
    pub(super) fn read(&self, builder: &mut Builder) -> Vec<Value> {
        let mut taken = vec![0; self.columns.len()];
        let mut components = Vec::new();
        for number in column_numbers(&self.ty) {
            let column = self.columns[number];
            let index = builder.binary_with(BinaryOp::Add, column.start, taken[number]);
            components.push(builder.read_local(column.local, index));
            taken[number] += 1;
        }
        components
    }

    /// Sets all its components, if `condition` holds.
    pub(super) fn write(&self, builder: &mut Builder, condition: Value, components: &[Value]) {
        for (column, numbers) in self.columns.iter().zip(column_components(&self.ty)) {
            let values: Vec<Value> = numbers.into_iter().map(|number| components[number]).collect();
            let is_regular = values.iter().all(|&value| value == values[0] || builder.function.is_given(value));
            for_each_index(builder, column.length, is_regular, |builder, offset| {
                let value = builder.pick(offset, &values);
                let index = builder.binary(BinaryOp::Add, column.start, offset);
                builder.write_local(column.local, condition, index, value);
            });
        }
    }

    /// Sets it to another of its type, if `condition` holds. Two such regions are the same, or else apart.
    pub(super) fn copy_from(&self, builder: &mut Builder, condition: Value, source: &Self) {
        for (to, from) in self.columns.iter().zip(&source.columns).filter(|(to, from)| to != from) {
            for_each_index(builder, to.length, true, |builder, offset| {
                let [read, written] = [from, to].map(|column| builder.binary(BinaryOp::Add, column.start, offset));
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
