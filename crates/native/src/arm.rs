//! Encodes allocated LIR for 64-bit Arm, with NEON.
//!
//! The code's one argument is the frame, which stays in `x0`. It leaves `x18` alone, since some systems own that.
#![allow(clippy::useless_conversion, reason = "the assembler's macro converts each number of a register")]

mod integers;
mod vectors;

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};

use crate::allocate::{Location, save_area};
use crate::executable::Assembled;
use crate::frame::{FINISHED, Offset, REQUEST, RESUME};
use crate::lir::{Class, Function, Instr, Memory, Op, Reg};

const FRAME: u8 = 0;
/// The integer registers that hold values, and those that an instruction may use for a moment.
const INTEGERS: [u8; 24] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28];
const SCRATCH: [u8; 2] = [16, 17];
/// The one in which addresses are put together.
const ADDRESS: u8 = 15;
/// The first of each pair of registers that the caller expects to be kept. Of a vector, that is only the low half.
const PRESERVED_INTEGERS: [u8; 5] = [19, 21, 23, 25, 27];
const PRESERVED_VECTORS: [u8; 4] = [8, 10, 12, 14];
/// An instruction holds numbers below this.
const IMMEDIATE_LIMIT: u32 = 1 << 12;

/// Encodes some instructions.
macro_rules! emit {
    ($emitter:expr; $($instructions:tt)*) => {
        dynasmrt::dynasm!($emitter.assembler; .arch aarch64; $($instructions)*)
    };
}
use emit;

/// A register, and a distance from it that a load or a store can hold.
#[derive(Clone, Copy)]
struct Place(u8, u32);

struct Emitter<'a> {
    function: &'a mut Function,
    locations: &'a [Location],
    assembler: VecAssembler<Aarch64Relocation>,
    labels: Vec<DynamicLabel>,
    /// Where a request and the return go.
    suspend: DynamicLabel,
    leave: DynamicLabel,
}

/// There is no code if a branch would have to reach further than it can, which is 1 MiB.
pub(crate) fn assemble(function: &mut Function, locations: &[Location]) -> Option<Assembled> {
    let instrs = std::mem::take(&mut function.instrs);
    let mut assembler = VecAssembler::new(0);
    let labels = (0..function.labels).map(|_| assembler.new_dynamic_label()).collect();
    let (suspend, leave) = (assembler.new_dynamic_label(), assembler.new_dynamic_label());
    let mut emitter = Emitter { function, locations, assembler, labels, suspend, leave };
    emitter.enter();
    instrs.iter().for_each(|instr| emitter.instr(instr));
    let resume = emitter.leave_and_resume();
    Some(Assembled { bytes: emitter.assembler.finalize().ok()?, resume })
}

impl Emitter<'_> {
    fn location(&self, reg: Reg) -> Location {
        self.locations[reg.0 as usize]
    }

    fn enter(&mut self) {
        for first in PRESERVED_INTEGERS {
            emit!(self; stp X(first), X(first + 1), [sp, -16]!);
        }
        for first in PRESERVED_VECTORS {
            emit!(self; stp D(first), D(first + 1), [sp, -16]!);
        }
    }

    /// The code that returns to Rust, and that which goes on after a request. It returns the address of the latter.
    fn leave_and_resume(&mut self) -> usize {
        let saved = save_area(self.function, self.locations);
        let suspend = self.suspend;
        let leave = self.leave;
        emit!(self; =>suspend; str X(SCRATCH[0]), [X(FRAME), RESUME as u32]);
        saved.iter().for_each(|&(class, register, slot)| self.copy(class, slot, register));
        emit!(self; =>leave);
        for first in PRESERVED_VECTORS.into_iter().rev() {
            emit!(self; ldp D(first), D(first + 1), [sp], 16);
        }
        for first in PRESERVED_INTEGERS.into_iter().rev() {
            emit!(self; ldp X(first), X(first + 1), [sp], 16);
        }
        emit!(self; ret);

        let resume = self.assembler.offset().0;
        self.enter();
        saved.iter().for_each(|&(class, register, slot)| self.copy(class, register, slot));
        emit!(self; ldr X(SCRATCH[0]), [X(FRAME), RESUME as u32]; br X(SCRATCH[0]));
        resume
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match class {
            Class::Integer => self.copy_integer(to, from),
            Class::Vector => self.copy_vector(to, from),
            Class::Mask => unreachable!("NEON has no mask registers"),
        }
    }

    /// `base + displacement`, for an access of so many bytes. Only with 0 bytes is the distance sure to be 0.
    fn displaced(&mut self, base: u8, displacement: i32, bytes: u32) -> Place {
        let distance = displacement.unsigned_abs();
        if displacement >= 0 && distance.is_multiple_of(bytes) && distance < IMMEDIATE_LIMIT * bytes.max(1) {
            return Place(base, distance);
        }
        match (distance < IMMEDIATE_LIMIT, displacement < 0) {
            (true, false) => emit!(self; add XSP(ADDRESS), XSP(base), distance),
            (true, true) => emit!(self; sub XSP(ADDRESS), XSP(base), distance),
            (false, _) => {
                let offset = if base == ADDRESS { SCRATCH[0] } else { ADDRESS };
                self.set_constant(offset, displacement.cast_unsigned());
                emit!(self; add XSP(ADDRESS), XSP(base), W(offset), SXTW);
            }
        }
        Place(ADDRESS, 0)
    }

    fn in_frame(&mut self, offset: Offset, bytes: u32) -> Place {
        self.displaced(FRAME, offset, bytes)
    }

    /// The place that an instruction names. It may take both scratch registers, and keep the first.
    fn memory(&mut self, Memory { scale, displacement }: Memory, args: &[Reg], bytes: u32) -> Place {
        let mut base = self.integer_register(args[0], SCRATCH[0]);
        if self.location(args[1]) != Location::Immediate(0) {
            let index = self.integer_register(args[1], SCRATCH[1]);
            emit!(self; add X(ADDRESS), X(base), X(index), LSL scale.ilog2());
            base = ADDRESS;
        }
        self.displaced(base, displacement, bytes)
    }

    fn instr(&mut self, Instr { op, result, args, .. }: &Instr) {
        let class = result.map(|result| self.function.registers[result.0 as usize].class);
        let label = op.target().map(|label| self.labels[label.0 as usize]);
        let suspend = self.suspend;
        let leave = self.leave;
        match (*op, result.zip(class), label) {
            (Op::Copy | Op::Assign, Some((result, class)), _) => {
                self.copy(class, self.location(result), self.location(args[0]))
            }
            (Op::Constant(home), Some((result, class)), _) => {
                self.copy(class, self.location(result), Location::Spilled(home))
            }
            (op, Some((result, Class::Integer)), _) => self.integer(op, result, args),
            (op, Some((result, Class::Vector | Class::Mask)), _) => self.vector(op, result, args),
            (Op::StoreInteger(memory, bytes), ..) => self.store_integer(memory, bytes, args),
            (Op::StoreVector(memory, bytes), ..) => self.store_vector(memory, bytes, args),
            (Op::Label(label), ..) => emit!(self; =>self.labels[label.0 as usize]),
            (Op::Jump(_), _, Some(label)) => emit!(self; b =>label),
            (Op::Branch(op, base, _), _, Some(label)) => self.branch(op, base, label, args),
            (Op::BranchOnLanes { on_any, .. }, _, Some(label)) => {
                self.sum_lanes(SCRATCH[0], args[0]);
                if on_any { emit!(self; cbnz W(SCRATCH[0]), =>label) } else { emit!(self; cbz W(SCRATCH[0]), =>label) }
            }
            (Op::Request(number), ..) => {
                self.set_constant(SCRATCH[0], number);
                emit!(self; str W(SCRATCH[0]), [X(FRAME), REQUEST as u32]; adr X(SCRATCH[0]), >after; b =>suspend; after:);
            }
            (Op::Return, ..) => {
                self.set_constant(SCRATCH[0], FINISHED);
                emit!(self; str W(SCRATCH[0]), [X(FRAME), REQUEST as u32]; b =>leave);
            }
            (op, ..) => unreachable!("NEON has no {op:?}"),
        }
    }
}
