//! The last changes to the control flow, once registers have their places.

use crate::frame::{OPERAND_VECTORS, Request, operand_places};
use crate::lir::{Args, Function, Instr, Label, Op, Place, Reg};

/// Spells out each [`Op::UnlessRare`]: a branch to code at the end, which asks Rust and comes back.
pub(super) fn expand_rare(function: &mut Function) {
    let mut usual = Vec::with_capacity(2 * function.instrs.len());
    let mut rare = Vec::new();
    // Another answer may be waiting in the scratch memory, since its load can have moved past this operation.
    let mut own_memory = None;
    for instr in std::mem::take(&mut function.instrs) {
        let Op::UnlessRare(computation) = instr.op else {
            usual.push(instr);
            continue;
        };
        let new =
            |op: Op, result: Option<Reg>, args: &[Reg]| Instr { op, result, args: Args::from_slice(args), ..instr };
        let [start, end] = [0, 1].map(|number| Label((function.labels + number) as u32));
        function.labels += 2;
        usual.push(new(Op::BranchOnLanes { on_any: true, label: start }, None, &instr.args[1..2]));
        usual.push(new(Op::Copy, instr.result, &instr.args[..1]));
        usual.push(new(Op::Label(end), None, &[]));

        let memory =
            *own_memory.get_or_insert_with(|| function.frame.reserve(OPERAND_VECTORS * function.isa.vector_bytes()));
        let operands = operand_places(memory, function.isa, instr.args.len() - 2);
        rare.push(new(Op::Label(start), None, &[]));
        for (&operand, Place { pointer, index, memory }) in instr.args[2..].iter().zip(operands.map(Place::in_frame)) {
            rare.push(new(Op::StoreVector(memory, 4), None, &[pointer, index, operand]));
        }
        rare.push(new(Op::Request(function.frame.request(Request::Compute { computation, operands })), None, &[]));
        let Place { pointer, index, memory } = Place::in_frame(operands[0]);
        rare.push(new(Op::LoadVector(memory, 4), instr.result, &[pointer, index]));
        rare.push(new(Op::Jump(end), None, &[]));
    }
    usual.append(&mut rare);
    function.instrs = usual;
}

/// Lets a jump to a jump go straight on, and removes a jump to the next instruction.
pub(super) fn shorten(function: &mut Function) {
    let instrs = &mut function.instrs;
    let mut onwards = vec![None; function.labels];
    for pair in instrs.windows(2) {
        if let (Op::Label(label), Op::Jump(next)) = (pair[0].op, pair[1].op) {
            onwards[label.0 as usize] = Some(next);
        }
    }
    for instr in instrs.iter_mut() {
        if let Op::Jump(label) | Op::Branch(.., label) | Op::BranchOnLanes { label, .. } = &mut instr.op {
            *label = onwards[label.0 as usize].unwrap_or(*label);
        }
    }
    let is_needless = |index: usize| {
        let mut labels = instrs[index + 1..].iter().take_while(|next| matches!(next.op, Op::Label(_)));
        matches!(instrs[index].op, Op::Jump(label) if labels.any(|next| next.op == Op::Label(label)))
    };
    let mut needless = (0..instrs.len()).map(is_needless).collect::<Vec<bool>>().into_iter();
    instrs.retain(|_| needless.next() == Some(false));
}
