//! Runs code on one tile. Each instruction is a loop over lanes, which the compiler turns into vector instructions.

use std::array::from_fn;
use std::cell::Cell;

use cgis_ir::{Base, BinaryOp, UnaryOp, scalar};

use super::probes::probe;
use super::{Entered, Machine, arrays, vectorised, wide};
use crate::cpu::code::{Instr, Op, Register};
use crate::cpu::scatter::Scatter;
use crate::cpu::shared::Stopped;
use crate::cpu::superinstructions::{Pair, pairs};
use crate::cpu::tile::{CHUNKS, WIDTH};

pub(super) type Chunk = [u32; WIDTH];

/// The chunks of one register. Results and operands may share one, hence the cells.
#[derive(Clone, Copy)]
pub(super) struct Row<'a>(&'a [Cell<Chunk>; CHUNKS], usize);

impl<'a> Row<'a> {
    #[inline(always)]
    pub(super) fn new(chunks: &'a [Cell<Chunk>], register: Register) -> Self {
        let row = chunks[register.start as usize..].first_chunk().expect("the registers end with room to spare");
        Self(row, register.spread.into())
    }

    #[inline(always)]
    pub(super) fn at(self, chunk: usize) -> &'a Cell<Chunk> {
        &self.0[chunk & self.1 & (CHUNKS - 1)]
    }
}

/// Whether a loop can leave its idle chunks in for this iteration. Masks make that harmless, and once a loop has run
/// long, a few idle iterations cost less than looking for them each time.
#[inline(always)]
fn can_wait(entered: &Entered) -> bool {
    entered.iterations > 32 && !entered.iterations.is_multiple_of(8)
}

/// Calls `visit` with the number of each chunk in the set `live`.
#[inline(always)]
pub(super) fn each(mut live: u32, mut visit: impl FnMut(usize)) {
    while live != 0 {
        visit(live.trailing_zeros() as usize);
        live &= live - 1;
    }
}

/// Sets each live lane of an instruction's result from its first `N` operands.
#[inline(always)]
fn map<const N: usize>(chunks: &[Cell<Chunk>], instr: &Instr, live: u32, lane: impl Fn([u32; N]) -> u32) {
    let result = Row::new(chunks, instr.result);
    let mut args = [result; N];
    for (row, &register) in args.iter_mut().zip(&instr.args) {
        *row = Row::new(chunks, register);
    }
    let mut live = if instr.result.is_uniform() { 1 } else { live };
    while live != 0 {
        let chunk = live.trailing_zeros() as usize;
        let (mut operands, mut out) = ([[0; WIDTH]; N], [0; WIDTH]);
        for arg in 0..N {
            operands[arg] = args[arg].at(chunk).get();
        }
        for at in 0..WIDTH {
            let mut words = [0; N];
            for arg in 0..N {
                words[arg] = operands[arg][at];
            }
            out[at] = lane(words);
        }
        result.at(chunk).set(out);
        live &= live - 1;
    }
}

/// Applies `op` to two words of a 32-bit type.
#[inline(always)]
pub(super) fn binary(op: BinaryOp, base: Base, a: u32, b: u32) -> u32 {
    match (op, base) {
        (BinaryOp::Divide, Base::Int | Base::Uint) => {
            if b == 0 {
                a
            } else {
                quotient(base, a, b)
            }
        }
        (BinaryOp::Remainder, Base::Int | Base::Uint) => {
            if b == 0 {
                0
            } else {
                a.wrapping_sub(quotient(base, a, b).wrapping_mul(b))
            }
        }
        _ => scalar::binary(op, base, a.into(), b.into()) as u32,
    }
}

/// Divides integers by way of `f64`s, which is exact for 32 bits. Processors have vector instructions only for that.
#[inline(always)]
fn quotient(base: Base, a: u32, b: u32) -> u32 {
    /// Adding this to a whole number leaves it in the low bits, in two's complement.
    const SHIFTER: f64 = (3_u64 << (f64::MANTISSA_DIGITS - 2)) as f64;
    let real = |word: u32| if base == Base::Int { f64::from(word.cast_signed()) } else { f64::from(word) };
    ((real(a) / real(b)).trunc() + SHIFTER).to_bits() as u32
}

/// Converts a word between 32-bit types.
#[inline(always)]
fn convert(from: Base, to: Base, a: u32) -> u32 {
    scalar::convert(from, to, a.into()) as u32
}

/// Expands `$run!(op, base)` for the operation and the type that an instruction has, as constants. `$any` are the
/// operations that treat all types alike, or have only one.
macro_rules! specialise {
    ($run:ident, $kind:ident, $op:expr, $base:expr, typed: $($typed:ident)*, any: $($any:ident)*) => {
        match ($op, $base) {
            $(
                ($kind::$typed, Base::Float) => $run!($kind::$typed, Base::Float),
                ($kind::$typed, Base::Int) => $run!($kind::$typed, Base::Int),
                ($kind::$typed, Base::Bool) => $run!($kind::$typed, Base::Bool),
                ($kind::$typed, _) => $run!($kind::$typed, Base::Uint),
            )*
            $(($kind::$any, _) => $run!($kind::$any, Base::Uint),)*
        }
    };
}

vectorised! {
    /// Runs the instructions from `next` on.
    pub(super) fn execute(machine: &mut Machine<'_>, mut next: usize, mut sink: Option<&mut Scatter<'_>>) -> Result<(), Stopped> {
        let (code, shared) = (machine.code, machine.shared);
        let mut live = (1_u32 << machine.tile.len.div_ceil(WIDTH)) - 1;
        while let Some(instr) = code.instrs.get(next) {
            next += 1;
            let chunks = Cell::from_mut(machine.words[machine.aligned..].as_chunks_mut().0).as_slice_of_cells();
            macro_rules! unary {
                ($op:expr, $base:expr) => { map(chunks, instr, live, |[a]| scalar::unary($op, $base, a.into()) as u32) };
            }
            macro_rules! binary {
                ($op:expr, $base:expr) => { map(chunks, instr, live, |[a, b]| binary($op, $base, a, b)) };
            }
            macro_rules! add_if {
                ($base:expr) => {
                    map(chunks, instr, live, |[condition, a, b]| {
                        let sum = binary(BinaryOp::Add, $base, a, b);
                        if condition != 0 { sum } else { a }
                    })
                };
            }
            match instr.op {
                Op::Pair(pair) => {
                    macro_rules! run {
                        ($($name:ident: $base:ident $first:ident $second:ident),*) => {
                            match pair {
                                $(Pair::$name => map(chunks, instr, live, |[a, b, c]| {
                                    let first = binary(BinaryOp::$first, Base::$base, a, b);
                                    binary(BinaryOp::$second, Base::$base, first, c)
                                }),)*
                            }
                        };
                    }
                    pairs!(run)
                }
                Op::AddIf(Base::Float) => add_if!(Base::Float),
                Op::AddIf(_) => add_if!(Base::Uint),
                Op::Binary(op, base) => specialise!(binary, BinaryOp, op, base,
                    typed: Add Subtract Multiply Divide Remainder Min Max ShiftRight Less LessEqual Greater GreaterEqual Equal NotEqual,
                    any: And Or Xor ShiftLeft RotateLeft RotateRight Dot Cross),
                Op::Unary(op, base) => specialise!(unary, UnaryOp, op, base,
                    typed: Negate Not Abs,
                    any: Sin Cos Tan Exp Exp2 Ln Log2 Sqrt InverseSqrt Floor Fract All Any
                        CountOnes LeadingZeros TrailingZeros ReverseBits),
                Op::Convert(Base::Float, Base::Int) => map(chunks, instr, live, |[a]| convert(Base::Float, Base::Int, a)),
                Op::Convert(Base::Float, _) => map(chunks, instr, live, |[a]| convert(Base::Float, Base::Uint, a)),
                Op::Convert(Base::Int, _) => map(chunks, instr, live, |[a]| convert(Base::Int, Base::Float, a)),
                Op::Convert(..) => map(chunks, instr, live, |[a]| convert(Base::Uint, Base::Float, a)),
                Op::Round(format, base) => map(chunks, instr, live, |[a]| format.round(base, a.into()) as u32),
                Op::Wide(op) => {
                    let high = code.instrs.get(next).filter(|after| after.op == Op::High).map(|after| after.result);
                    wide::execute(chunks, op, instr, high, live);
                }
                Op::ReadLocal(local) => arrays::read(chunks, &mut machine.locals, local, instr, live),
                Op::WriteLocal(local) => arrays::write(chunks, &mut machine.locals, local, instr, live),
                Op::Table(table) => {
                    arrays::look_up(chunks, &code.tables[table.start as usize..][..table.length as usize], instr, live);
                }
                Op::ScalarAt(word) => arrays::look_up(chunks, &shared.scalars.as_chunks().0[word.into()..], instr, live),
                Op::Select => map(chunks, instr, live, |[condition, a, b]| if condition != 0 { a } else { b }),
                Op::Copy => map(chunks, instr, live, |[a]| a),
                Op::Constant(word) => map(chunks, instr, live, |[]| word),
                Op::Scalar(byte) => {
                    let word = bytemuck::pod_read_unaligned(&shared.scalars[byte as usize..][..size_of::<u32>()]);
                    map(chunks, instr, live, |[]| word);
                }
                Op::Lookup(column) if instr.result.is_uniform() => {
                    let word = shared.memory.word(column, Row::new(chunks, instr.args[0]).at(0).get()[0]);
                    map(chunks, instr, live, |[]| word);
                }
                Op::Lookup(column) => machine.look_up(instr.result, column, instr.args[0], live),
                Op::Read(column) => each(live, |chunk| {
                    let mut words = Row::new(chunks, instr.args[0]).at(chunk).get();
                    shared.memory.read(column, &mut words);
                    Row::new(chunks, instr.result).at(chunk).set(words);
                }),
                Op::Valid => {
                    let row = Row::new(chunks, instr.result);
                    let len = machine.tile.len as u32;
                    each(live, |chunk| row.at(chunk).set(from_fn(|at| u32::from(((chunk * WIDTH + at) as u32) < len))));
                }
                Op::Load { column, offsets, wrap } => machine.load(instr.result, column, offsets, wrap),
                Op::Position(axis) => machine.position(instr.result, axis.into()),
                Op::Scatter(target) if target.combine.is_some_and(|(_, base)| base.is_64_bit()) => {
                    each(live, |chunk| machine.writes.add_wide(from_fn(|arg| Row::new(chunks, instr.args[arg]).at(chunk).get())));
                    machine.writes.apply(target, &shared.memory);
                }
                Op::Scatter(target) => {
                    each(live, |chunk| machine.writes.add(from_fn(|arg| Row::new(chunks, instr.args[arg]).at(chunk).get())));
                    machine.writes.apply(target, &shared.memory);
                }
                Op::Record { destination, first_entry } => {
                    let rows = [Row::new(chunks, instr.args[0]), Row::new(chunks, instr.args[1])];
                    let sink = sink.as_mut().expect("code with records has a sink");
                    machine.recorder.start_site(destination as usize, first_entry, rows, live, sink)?;
                }
                Op::RecordWord => machine.recorder.add_word(Row::new(chunks, instr.args[0]), live),
                Op::HandIn(destination) => {
                    machine.recorder.hand_in(destination as usize, sink.as_mut().expect("code with records has a sink"))?;
                }
                Op::Print(message) => machine.lines.start_lines(message, machine.tile.start, Row::new(chunks, instr.args[0]), live),
                Op::Fail(message) => machine.lines.start_failures(message, machine.tile.start, Row::new(chunks, instr.args[0]), live),
                Op::LogWord => machine.lines.add_word(Row::new(chunks, instr.args[0])),
                Op::Count(operations) => each(live, |chunk| {
                    let lanes: u32 = Row::new(chunks, instr.args[0]).at(chunk).get().iter().sum();
                    machine.operations += u64::from(lanes) * u64::from(operations);
                }),
                Op::Probe(site, kind) => probe(machine, site, kind, &instr.args, live)?,
                Op::Enter => machine.entered.push(Entered { instr: next - 1, live, iterations: 0 }),
                Op::Filter(_) if !instr.args[1].is_uniform() && machine.entered.last().is_some_and(can_wait) => {}
                // After the first iteration, a loop that all lanes leave together has no more chunks to drop.
                Op::Filter(end) if instr.args[1].is_uniform() && machine.entered.last().is_some_and(|it| it.iterations > 0) => {
                    if Row::new(chunks, instr.args[1]).at(0).get()[0] == 0 {
                        next = end as usize;
                    }
                }
                Op::Filter(end) => {
                    let (outer, inner) = (Row::new(chunks, instr.args[0]), Row::new(chunks, instr.args[1]));
                    let mut rest = live;
                    while rest != 0 {
                        let chunk = rest.trailing_zeros() as usize;
                        let a = outer.at(chunk).get();
                        let b = inner.at(chunk).get();
                        let mut any = 0;
                        for at in 0..WIDTH {
                            any |= a[at] & b[at];
                        }
                        live &= !(u32::from(any == 0) << chunk);
                        rest &= rest - 1;
                    }
                    if live == 0 {
                        next = end as usize;
                    }
                }
                Op::Repeat(start) => {
                    machine.poll(next - start as usize)?;
                    next = start as usize;
                }
                Op::Leave => live = machine.entered.pop().expect("each `Leave` has its `Enter`").live,
                Op::Input(_) | Op::High => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_divide_as_the_language_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let edges = [0, 1, 2, 3, u32::MAX, u32::MAX - 1, 1 << 31, (1 << 31) - 1];
        for _ in 0..100_000 {
            let mut operand =
                || if random.bool() { edges[random.usize(..8)] } else { random.u32(..) >> random.u32(..32) };
            let b = operand();
            // The hardest dividends lie next to a multiple.
            let a = operand().wrapping_mul([1, b][operand() as usize % 2]).wrapping_sub(operand() % 2);
            for base in [Base::Int, Base::Uint] {
                for op in [BinaryOp::Divide, BinaryOp::Remainder] {
                    assert_eq!(
                        u64::from(binary(op, base, a, b)),
                        scalar::binary(op, base, a.into(), b.into()),
                        "{a} {op:?} {b}"
                    );
                }
            }
        }
    }
}
