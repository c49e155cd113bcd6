//! Encodes allocated LIR for x86-64, with AVX2 or AVX-512.
//!
//! The code follows the System V convention on every system. Its one argument is the frame, which stays in `rdi`.

mod integers;
mod opcodes;
mod vectors;

use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Register};

use crate::allocate::{Location, save_area};
use crate::executable::Assembled;
use crate::frame::{FINISHED, Offset, REQUEST, RESUME};
use crate::isa::Isa;
use crate::lir::{Class, Function, Instr, Label, Memory, Op, Reg};

const FRAME: Register = Register::RDI;
/// The integer registers that hold values, and those that an instruction may use for a moment.
const INTEGERS: [Register; 12] = {
    use Register::*;
    [RDX, RSI, R8, R9, R10, R11, RBX, RBP, R12, R13, R14, R15]
};
const SCRATCH: [Register; 2] = [Register::RAX, Register::RCX];
/// Those that the caller expects to be kept.
const PRESERVED: [Register; 6] =
    [Register::RBX, Register::RBP, Register::R12, Register::R13, Register::R14, Register::R15];

#[derive(Clone, Copy)]
enum Operand {
    Register(Register),
    Memory(MemoryOperand),
    Immediate(i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<MemoryOperand> for Operand {
    fn from(memory: MemoryOperand) -> Self {
        Self::Memory(memory)
    }
}

impl From<i32> for Operand {
    fn from(value: i32) -> Self {
        Self::Immediate(value)
    }
}

/// Encodes an instruction with some operands.
macro_rules! emit {
    ($emitter:expr, $code:expr $(, $operand:expr)*) => {{
        let instruction = $crate::x86::instruction($code, &[$($operand.into()),*]);
        $emitter.encode(&instruction)
    }};
}
use emit;

fn instruction(code: Code, operands: &[Operand]) -> Instruction {
    use Operand::{Immediate as I, Memory as M, Register as R};
    let made = match *operands {
        [] => Ok(Instruction::with(code)),
        [R(a)] => Instruction::with1(code, a),
        [M(a)] => Instruction::with1(code, a),
        [R(a), R(b)] => Instruction::with2(code, a, b),
        [R(a), M(b)] => Instruction::with2(code, a, b),
        [R(a), I(b)] => Instruction::with2(code, a, b),
        [M(a), R(b)] => Instruction::with2(code, a, b),
        [M(a), I(b)] => Instruction::with2(code, a, b),
        [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
        [R(a), M(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), M(b), I(c)] => Instruction::with3(code, a, b, c),
        [M(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, c, d),
        _ => unreachable!("{code:?} has no such operands"),
    };
    made.unwrap_or_else(|error| panic!("{code:?} does not take its operands: {error}"))
}

fn in_frame(offset: Offset) -> MemoryOperand {
    MemoryOperand::with_base_displ(FRAME, offset.into())
}

struct Emitter<'a> {
    function: &'a mut Function,
    locations: &'a [Location],
    encoder: Encoder,
    /// The bytes so far.
    len: usize,
    /// By label, its address. The function's own come first.
    labels: Vec<usize>,
    /// The addresses after the instructions that end in the 32-bit distance to a label.
    references: Vec<(usize, Label)>,
    /// What is left of each clamp: where its rare case starts and ends, its register, and its greatest result.
    clamps: Vec<([Label; 2], Register, u32)>,
    /// Where a request and the return go.
    suspend: Label,
    leave: Label,
}

pub(crate) fn assemble(function: &mut Function, locations: &[Location]) -> Option<Assembled> {
    let instrs = std::mem::take(&mut function.instrs);
    let labels = function.labels;
    let mut emitter = Emitter {
        function,
        locations,
        encoder: Encoder::new(64),
        len: 0,
        labels: vec![0; labels + 2],
        references: Vec::new(),
        clamps: Vec::new(),
        suspend: Label(labels as u32),
        leave: Label(labels as u32 + 1),
    };
    emitter.enter();
    instrs.iter().for_each(|instr| emitter.instr(instr));
    emitter.finish_clamps();
    let resume = emitter.leave_and_resume();

    let mut bytes = emitter.encoder.take_buffer();
    for (end, label) in emitter.references {
        let distance = emitter.labels[label.0 as usize].wrapping_sub(end) as u32;
        bytes[end - size_of::<u32>()..end].copy_from_slice(&distance.to_le_bytes());
    }
    Some(Assembled { bytes, resume })
}

impl Emitter<'_> {
    fn encode(&mut self, instruction: &Instruction) {
        let encoded = self.encoder.encode(instruction, self.len as u64);
        self.len += encoded.unwrap_or_else(|error| panic!("{:?} cannot be encoded: {error}", instruction.code()));
    }

    fn is_avx512(&self) -> bool {
        self.function.isa == Isa::Avx512
    }

    fn location(&self, reg: Reg) -> Location {
        self.locations[reg.0 as usize]
    }

    fn new_label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() as u32 - 1)
    }

    fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.len;
    }

    fn jump(&mut self, code: Code, label: Label) {
        self.encode(&Instruction::with_branch(code, self.len as u64).expect("the instruction is a jump"));
        self.references.push((self.len, label));
    }

    fn enter(&mut self) {
        PRESERVED.into_iter().for_each(|register| emit!(self, Code::Push_r64, register));
    }

    /// The code that returns to Rust, and that which goes on after a request. It returns the address of the latter.
    fn leave_and_resume(&mut self) -> usize {
        let saved = save_area(self.function, self.locations);
        self.place(self.suspend);
        emit!(self, Code::Mov_rm64_r64, in_frame(RESUME), SCRATCH[0]);
        saved.iter().for_each(|&(class, register, slot)| self.copy(class, slot, register));
        self.place(self.leave);
        emit!(self, Code::VEX_Vzeroupper);
        PRESERVED.into_iter().rev().for_each(|register| emit!(self, Code::Pop_r64, register));
        emit!(self, Code::Retnq);

        let resume = self.len;
        self.enter();
        saved.iter().for_each(|&(class, register, slot)| self.copy(class, register, slot));
        emit!(self, Code::Jmp_rm64, in_frame(RESUME));
        resume
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match class {
            Class::Integer => self.copy_integer(to, from),
            Class::Vector => self.copy_vector(to, from),
            Class::Mask => self.copy_mask(to, from),
        }
    }

    /// The operand for a place. It may take the first scratch register.
    fn memory(&mut self, Memory { scale, displacement }: Memory, args: &[Reg]) -> MemoryOperand {
        let scale = u32::from(scale);
        let displacement = i64::from(displacement);
        let base = self.address_register(args[0], SCRATCH[0]);
        if let Location::Immediate(index) = self.location(args[1])
            && let Ok(all) = i32::try_from(displacement + i64::from(index) * i64::from(scale))
        {
            return MemoryOperand::with_base_displ(base, all.into());
        }
        let index = self.address_register(args[1], if base == SCRATCH[0] { SCRATCH[1] } else { SCRATCH[0] });
        let operand = MemoryOperand::with_base_index_scale_displ_size(
            base,
            index,
            scale,
            displacement,
            u32::from(displacement != 0),
        );
        if index != SCRATCH[1] {
            return operand;
        }
        emit!(self, Code::Lea_r64_m, SCRATCH[0], operand);
        MemoryOperand::with_base(SCRATCH[0])
    }

    fn instr(&mut self, Instr { op, result, args, .. }: &Instr) {
        let class = result.map(|result| self.function.registers[result.0 as usize].class);
        match (*op, result.zip(class)) {
            (Op::Copy | Op::Assign, Some((result, class))) => {
                self.copy(class, self.location(result), self.location(args[0]))
            }
            (Op::Constant(home), Some((result, class))) => {
                self.copy(class, self.location(result), Location::Spilled(home))
            }
            (op, Some((result, Class::Integer))) => self.integer(op, result, args),
            (op, Some((result, Class::Vector))) => self.vector(op, result, args),
            (op, Some((result, Class::Mask))) => self.mask(op, result, args),
            (Op::StoreInteger(memory, bytes), None) => self.store_integer(memory, bytes, args),
            (Op::StoreVector(memory, bytes) | Op::StoreMasked(memory, bytes), None) => {
                self.store_vector(memory, bytes, args)
            }
            (Op::Scatter, None) => self.scatter(args),
            (Op::Label(label), None) => self.place(label),
            (Op::Jump(label), None) => self.jump(Code::Jmp_rel32_64, label),
            (Op::Branch(op, base, label), None) => self.branch(op, base, label, args),
            (Op::BranchOnLanes { on_any, label }, None) => {
                self.test_lanes(args[0]);
                self.jump(if on_any { Code::Jne_rel32_64 } else { Code::Je_rel32_64 }, label);
            }
            (Op::Request(number), None) => {
                let after = self.new_label();
                emit!(self, Code::Mov_rm32_imm32, in_frame(REQUEST), number.cast_signed());
                emit!(
                    self,
                    Code::Lea_r64_m,
                    SCRATCH[0],
                    MemoryOperand::with_base_displ(Register::RIP, self.len as i64)
                );
                self.references.push((self.len, after));
                self.jump(Code::Jmp_rel32_64, self.suspend);
                self.place(after);
            }
            (Op::Return, None) => {
                emit!(self, Code::Mov_rm32_imm32, in_frame(REQUEST), FINISHED.cast_signed());
                self.jump(Code::Jmp_rel32_64, self.leave);
            }
            (op, None) => unreachable!("{op:?} has a result"),
        }
    }
}
