//! Loads from arrays, whatever the index is. Each stays inside its array, in idle lanes too.
//!
//! | the index is | the load is |
//! |---|---|
//! | uniform | one number |
//! | linear, with a small stride | a *window* of whole vectors, and shuffles that pick the fields from those |
//! | anything else | a gather |
//!
//! A window that is not known to lie inside the array is tested first, or else slid inside and permuted.

use cgis_ir::{Base, BinaryOp};
use cgis_opt::analysis::Range;

use super::{Lanes, Linear};
use crate::lir::{Builder, Class, Likelihood, Memory, Op, Place, Reg};

/// The most vectors in a window. A gather is faster than more.
const MAX_WINDOW_VECTORS: u64 = 8;
/// A larger constant is added to the index.
const MAX_DISPLACEMENT: i64 = 1 << 24;

/// Entries that lie one after the other. All its cells together, counted from the pointer, are fewer than 2³¹.
#[derive(Clone, Copy)]
pub(crate) struct Array {
    /// It is aligned to a word, and the memory ends with a whole word.
    pub(crate) pointer: Reg,
    /// The uniform number of its first entry, from the pointer.
    pub(crate) first: Linear,
    pub(crate) entries: u32,
    /// The *cells* of an entry. A cell is a word, or a component of a stream with a format.
    pub(crate) stride: u32,
    pub(crate) cell_bytes: u8,
    /// Whether the code stores to it, so that loads keep their order.
    pub(crate) changes: bool,
}

/// A component of an array's entries, in its stored form.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) cell: u32,
    pub(crate) ty: Base,
}

/// How often an index lies outside its array. The nearest entry is then loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outside {
    /// Only in idle lanes, which may get any entry.
    Never,
    Seldom,
    Often,
}

impl Array {
    /// So many words, or 64-bit numbers, that the code changes.
    pub(crate) fn of_numbers(pointer: Reg, entries: u32, ty: Base) -> Self {
        let stride = if ty.is_64_bit() { 2 } else { 1 };
        Self { pointer, first: Linear::constant(0), entries, stride, cell_bytes: 4, changes: true }
    }
}

impl Builder {
    /// The place of the first lane's entry, which must exist.
    pub(super) fn place(&mut self, array: Array, at: Linear) -> Place {
        let start = self.place_from(array.pointer, array, array.first);
        let pointer = self.address(start);
        self.place_from(pointer, array, at)
    }

    fn place_from(&mut self, pointer: Reg, array: Array, at: Linear) -> Place {
        let entry_bytes = array.stride * u32::from(array.cell_bytes);
        let range = self.range(at.base);
        let mut displacement = i64::from(at.offset) * i64::from(entry_bytes);
        let mut index = at.base;
        // An address has 64 bits, and so would not wrap as the index does.
        let may_wrap = range.low < 0 || range.high * i128::from(array.stride) > u32::MAX.into();
        if may_wrap || displacement.abs() > MAX_DISPLACEMENT {
            (index, displacement) = (self.first(at), 0);
        }
        let scale = if matches!(entry_bytes, 1 | 2 | 4 | 8) { entry_bytes as u8 } else { array.cell_bytes };
        let index = self.integer_with(BinaryOp::Multiply, Base::Int, index, entry_bytes / u32::from(scale));
        Place { pointer, index, memory: Memory { scale, displacement: displacement as i32 } }
    }

    fn read(&mut self, array: Array, op: Op, class: Class, args: [Reg; 2]) -> Reg {
        if array.changes { self.ordered(op, class, &args) } else { self.pure(op, class, &args) }
    }

    /// The uniform number from 0 to `last` that is nearest to the first lane of `at`.
    pub(crate) fn clamp_uniform(&mut self, at: Linear, last: u32) -> Linear {
        if self.is_first_within(at, last) {
            return at.first_lane();
        }
        let first = self.first(at);
        let clamped = self.clamp_integer(first, last);
        self.uniform(clamped)
    }

    /// Whether the first lane is known to lie from 0 to `last`.
    pub(super) fn is_first_within(&self, at: Linear, last: u32) -> bool {
        Range { low: 0, high: last.into() }.contains(self.linear_range(at.first_lane()))
    }

    /// The same for all lanes, as an `int`.
    pub(crate) fn clamp(&mut self, at: Lanes, last: u32) -> Lanes {
        if let Some(uniform) = at.as_uniform() {
            return Lanes::Linear(self.clamp_uniform(uniform, last));
        }
        let raised = self.binary_with(BinaryOp::Max, Base::Int, at, 0);
        self.binary_with(BinaryOp::Min, Base::Int, raised, last.into())
    }

    /// Some fields of the entries at an `int` index.
    pub(crate) fn load(&mut self, array: Array, at: Lanes, outside: Outside, fields: &[Field]) -> Vec<Lanes> {
        let Lanes::Linear(linear) = at else { return self.gather(array, at, outside, fields) };
        if linear.stride == 0 {
            let at = self.clamp_uniform(linear, array.entries - 1);
            let place = self.place(array, at);
            return fields.iter().map(|&field| self.load_one(array, place, field)).collect();
        }
        let steps = u64::from(linear.stride.unsigned_abs());
        let span = steps * self.lanes as u64;
        if steps * u64::from(array.stride) > MAX_WINDOW_VECTORS || span > array.entries.into() {
            return self.gather(array, at, outside, fields);
        }
        let start = if linear.stride > 0 { linear } else { linear.plus(1 - span as i32) };
        let last_start = array.entries - span as u32;
        if self.is_first_within(start, last_start) {
            return self.load_window(array, start, fields);
        }
        // An index that wraps within the vector would have its lanes at both ends of the array.
        let may_wrap = self.linear_range(linear) == Range::of_type(Base::Int);
        let can_slide = linear.stride == 1 && !may_wrap && !fields.iter().any(|field| field.ty.is_64_bit());
        if can_slide && outside == Outside::Often {
            return self.slide(array, linear, fields);
        }
        let first = self.first(start);
        let overhangs = self.integer_with(BinaryOp::Greater, Base::Uint, first, last_start);
        let build = |this: &mut Self| {
            let mut branch = this.open_if(overhangs, Likelihood::Rarely);
            let slow =
                if can_slide { this.slide(array, linear, fields) } else { this.gather(array, at, outside, fields) };
            let slow = this.all_vectors(&slow);
            this.open_else(&mut branch, &slow);
            // These loads must not be hoisted above the test.
            let fast = this.load_window(Array { changes: true, ..array }, start, fields);
            let fast = this.all_vectors(&fast);
            this.close_if(branch, &fast)
        };
        let args = [overhangs, linear.base, array.pointer, array.first.base];
        let vectors = if array.changes { build(self) } else { self.hoisted(&args, build) };
        let mut rest = &vectors[..];
        let count = |field: &Field| if field.ty.is_64_bit() { 2 } else { 1 };
        fields
            .iter()
            .map(|it| Lanes::of_vectors(rest.split_off(..count(it)).expect("each field has its vectors")))
            .collect()
    }

    fn all_vectors(&mut self, values: &[Lanes]) -> Vec<Reg> {
        values.iter().flat_map(|&value| self.vectors_of(Base::Uint, value)).collect()
    }

    /// A field of one entry, in all lanes.
    pub(super) fn load_one(&mut self, array: Array, entry: Place, field: Field) -> Lanes {
        let Place { pointer, index, memory } = entry.after(field.cell as usize * usize::from(array.cell_bytes));
        let args = [pointer, index];
        if field.ty.is_64_bit() {
            Lanes::Wide([self.read(array, Op::LoadBroadcast(memory, 8), Class::Vector, args); 2])
        } else if field.ty == Base::Float && array.cell_bytes == 4 {
            Lanes::Vector(self.read(array, Op::LoadBroadcast(memory, 4), Class::Vector, args))
        } else {
            let integer = self.read(array, Op::LoadInteger(memory, array.cell_bytes), Class::Integer, args);
            Lanes::Linear(self.uniform(integer))
        }
    }

    /// Loads from a window that lies inside the array. `start` is its first entry, and has the stride of the index.
    pub(super) fn load_window(&mut self, array: Array, start: Linear, fields: &[Field]) -> Vec<Lanes> {
        let lanes = self.lanes;
        let steps = start.stride.unsigned_abs() as usize;
        let stride = array.stride as usize;
        let window = self.place(array, start);
        let load = |number: usize| {
            let Place { pointer, index, memory } = window.after(number * lanes * usize::from(array.cell_bytes));
            self.read(array, Op::LoadVector(memory, array.cell_bytes), Class::Vector, [pointer, index])
        };
        let vectors: Vec<Reg> = (0..steps * stride).map(load).collect();
        let source = |lane: usize, cell: usize| {
            let entry = if start.stride > 0 { lane * steps } else { (lanes - lane) * steps - 1 };
            let cell = entry * stride + cell;
            Some((vectors[cell / lanes], cell % lanes))
        };
        let pick = |field: &Field| {
            let cell = field.cell as usize;
            if field.ty.is_64_bit() {
                Lanes::Wide([0, lanes / 2].map(|first| self.shuffle(|word| source(first + word / 2, cell + word % 2))))
            } else {
                Lanes::Vector(self.shuffle(|lane| source(lane, cell)))
            }
        };
        fields.iter().map(pick).collect()
    }

    /// Loads the window inside the array that is nearest to `at`, and lets each lane take its nearest entry from that.
    fn slide(&mut self, array: Array, at: Linear, fields: &[Field]) -> Vec<Lanes> {
        let start = self.clamp_uniform(at, array.entries - self.lanes as u32);
        let nearest = self.clamp(Lanes::Linear(at), array.entries - 1);
        let within = self.binary(BinaryOp::Subtract, Base::Int, nearest, Lanes::Linear(start));
        let indices = self.vector_of(Base::Int, within);
        let window = self.load_window(array, Linear { stride: 1, ..start }, fields);
        window.into_iter().map(|it| self.map(Base::Uint, it, |this, it| this.permute(it, indices))).collect()
    }

    /// For each lane, the number from the array's pointer of its entry's first cell.
    pub(super) fn first_cells(&mut self, array: Array, at: Lanes) -> Reg {
        let entries = self.binary(BinaryOp::Add, Base::Uint, at, Lanes::Linear(array.first));
        let cells = self.binary_with(BinaryOp::Multiply, Base::Uint, entries, array.stride.into());
        self.vector_of(Base::Uint, cells)
    }

    fn gather(&mut self, array: Array, at: Lanes, outside: Outside, fields: &[Field]) -> Vec<Lanes> {
        use BinaryOp::*;
        let ty = Base::Uint;
        let last = array.entries - 1;
        let inside =
            if outside == Outside::Never { self.binary_with(Min, ty, at, last.into()) } else { self.clamp(at, last) };
        let starts = self.first_cells(array, inside);
        let cell = |this: &mut Self, cell: u32| {
            let cells = this.vector_with(Add, ty, starts, cell.into());
            if array.cell_bytes == 4 {
                return this.read(array, Op::Gather, Class::Vector, [array.pointer, cells]);
            }
            // A narrow cell is taken from the aligned word that it lies in.
            let (in_word, bits) = (4 / u64::from(array.cell_bytes), 8 * u64::from(array.cell_bytes));
            let words = this.vector_with(ShiftRight, ty, cells, in_word.ilog2().into());
            let words = this.read(array, Op::Gather, Class::Vector, [array.pointer, words]);
            let within = this.vector_with(And, ty, cells, in_word - 1);
            let below = this.vector_with(Multiply, ty, within, bits);
            let lowered = this.vector(ShiftRight, ty, words, below);
            this.vector_with(And, ty, lowered, (1 << bits) - 1)
        };
        let pick = |field: &Field| {
            let low = cell(self, field.cell);
            if field.ty.is_64_bit() {
                let high = cell(self, field.cell + 1);
                Lanes::Wide(self.interleave(low, high))
            } else {
                Lanes::Vector(low)
            }
        };
        fields.iter().map(pick).collect()
    }
}
