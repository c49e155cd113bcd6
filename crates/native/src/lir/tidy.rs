//! Removes dead code, and moves loads down to their first uses.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Class, Instr, Op, Reg, Register};

pub(super) fn tidy(instrs: Vec<Instr>, registers: &[Register]) -> Vec<Instr> {
    sink(without_dead_code(instrs, registers.len()), registers)
}

fn without_dead_code(mut instrs: Vec<Instr>, registers: usize) -> Vec<Instr> {
    let mut definitions: Vec<SmallVec<[usize; 2]>> = vec![SmallVec::new(); registers];
    let mut wanted: Vec<Reg> = Vec::new();
    for (index, instr) in instrs.iter().enumerate() {
        match instr.result {
            Some(result) => definitions[result.0 as usize].push(index),
            None => wanted.extend(&instr.args),
        }
    }
    let mut is_used = vec![false; registers];
    while let Some(reg) = wanted.pop() {
        if !std::mem::replace(&mut is_used[reg.0 as usize], true) {
            wanted.extend(definitions[reg.0 as usize].iter().flat_map(|&index| &instrs[index].args));
        }
    }
    instrs.retain(|instr| instr.result.is_none_or(|result| is_used[result.0 as usize]));
    instrs
}

/// A kernel's source names all its neighbours first, and then there would not be registers enough for them. So what
/// only brings data in waits until it is used, but not beyond an effect, an assignment or a jump.
fn sink(instrs: Vec<Instr>, registers: &[Register]) -> Vec<Instr> {
    let mut sinking = Sinking { done: Vec::with_capacity(instrs.len()), waiting: FxHashMap::default() };
    let mut order: Vec<Reg> = Vec::new();
    for instr in instrs {
        let result = match instr.result {
            Some(result) if instr.op != Op::Assign => result,
            Some(_) | None => {
                order.drain(..).for_each(|reg| sinking.place(reg));
                sinking.done.push(instr);
                continue;
            }
        };
        let is_waiting = |arg: &Reg| sinking.waiting.contains_key(arg);
        let is_vector = |arg: &Reg| registers[arg.0 as usize].class == Class::Vector;
        let can_wait = match instr.op {
            Op::LoadVector(..) | Op::LoadBroadcast(..) | Op::Broadcast => true,
            // A shuffle of other vectors would keep those alive instead.
            Op::Permute | Op::PermuteTwo | Op::Blend(_) => instr.args.iter().filter(|it| is_vector(it)).any(is_waiting),
            _ => false,
        };
        if can_wait {
            sinking.waiting.insert(result, instr);
            order.push(result);
        } else {
            sinking.add(instr);
        }
    }
    sinking.done
}

struct Sinking {
    done: Vec<Instr>,
    /// By register, the instruction that is still to set it.
    waiting: FxHashMap<Reg, Instr>,
}

impl Sinking {
    fn place(&mut self, reg: Reg) {
        if let Some(instr) = self.waiting.remove(&reg) {
            self.add(instr);
        }
    }

    /// Adds an instruction, after those that it has waited for.
    fn add(&mut self, instr: Instr) {
        instr.args.iter().for_each(|&arg| self.place(arg));
        self.done.push(instr);
    }
}
