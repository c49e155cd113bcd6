//! At which points of a function each register is alive.
//!
//! Instruction `i` reads its arguments at point `2i`, and sets its result at `2i + 1`. So a result can take the
//! register of an argument that dies there.
//!
//! There are two stages. The first finds the registers that are alive at the end of each basic block, by following each
//! register from the blocks that read it back through their predecessors, until it comes to blocks that set it. That
//! costs only as much as the live ranges are long. The second walks each block backwards: the last use of a register
//! opens a span, and its definition or the start of the block closes it.

use std::ops::Range;

use smallvec::SmallVec;

use crate::lir::{FRAME, Function, Op, Reg};

/// Spans of points, in order.
pub(super) type LiveRange = SmallVec<[Range<usize>; 2]>;

type Blocks = SmallVec<[usize; 2]>;

/// By register, its live range. The frame's pointer and integer constants have none.
pub(super) fn live_ranges(function: &Function) -> Vec<LiveRange> {
    // A constant vector is set before the loops over the positions, and so needs no tracking: it is alive to the end.
    let mut is_tracked: Vec<bool> = function.registers.iter().map(|it| it.immediate.is_none()).collect();
    let mut ends: Vec<Option<usize>> = vec![None; function.registers.len()];
    is_tracked[FRAME.0 as usize] = false;
    for instr in &function.instrs {
        if let (Op::Constant(_), Some(result)) = (instr.op, instr.result) {
            is_tracked[result.0 as usize] = false;
            ends[result.0 as usize] = Some(2 * function.instrs.len());
        }
    }
    let is_wanted = |reg: &&Reg| is_tracked[reg.0 as usize];
    let blocks = basic_blocks(function);
    let alive_after = alive_after(function, &blocks, is_wanted);

    let mut live_ranges = vec![LiveRange::new(); function.registers.len()];
    // The code is read backwards, so a live range grows at its start, which is last for now.
    let mut extend = |reg: Reg, span: Range<usize>| match live_ranges[reg.0 as usize].last_mut() {
        Some(later) if later.start == span.end => later.start = span.start,
        _ => live_ranges[reg.0 as usize].push(span),
    };
    for (block, mut alive) in blocks.iter().zip(alive_after).rev() {
        alive.iter().for_each(|reg| ends[reg.0 as usize] = Some(2 * block.end));
        for index in block.clone().rev() {
            let instr = &function.instrs[index];
            if let Some(result) = instr.result {
                extend(result, 2 * index + 1..ends[result.0 as usize].take().unwrap_or(2 * index + 2));
            }
            for &arg in instr.args.iter().filter(is_wanted) {
                if ends[arg.0 as usize].is_none() {
                    ends[arg.0 as usize] = Some(2 * index + 1);
                    alive.push(arg);
                }
            }
        }
        for reg in alive {
            if let Some(end) = ends[reg.0 as usize].take() {
                extend(reg, 2 * block.start..end);
            }
        }
    }
    live_ranges.iter_mut().for_each(|live_range| live_range.reverse());
    live_ranges
}

/// Two live ranges as one, unless they overlap.
pub(super) fn disjoint_union(a: &LiveRange, b: &LiveRange) -> Option<LiveRange> {
    let mut spans: LiveRange = a.iter().chain(b).cloned().collect();
    spans.sort_unstable_by_key(|span| span.start);
    let mut joined = LiveRange::new();
    for span in spans {
        match joined.last_mut() {
            Some(last) if last.end > span.start => return None,
            Some(last) if last.end == span.start => last.end = span.end,
            _ => joined.push(span),
        }
    }
    Some(joined)
}

/// The runs of instructions that are entered only at their start, and left only at their end.
fn basic_blocks(function: &Function) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    let mut start = 0;
    for (index, instr) in function.instrs.iter().enumerate() {
        let is_before_label = function.instrs.get(index + 1).is_none_or(|next| matches!(next.op, Op::Label(_)));
        if is_before_label || instr.op.target().is_some() || !instr.op.falls_through() {
            blocks.push(start..index + 1);
            start = index + 1;
        }
    }
    blocks
}

/// By block, those from which it can be reached.
fn predecessors(function: &Function, blocks: &[Range<usize>]) -> Vec<Blocks> {
    let mut labelled = vec![0; function.labels];
    for (number, block) in blocks.iter().enumerate() {
        if let Op::Label(label) = function.instrs[block.start].op {
            labelled[label.0 as usize] = number;
        }
    }
    let mut predecessors = vec![Blocks::new(); blocks.len()];
    for (number, block) in blocks.iter().enumerate() {
        let last = function.instrs[block.end - 1].op;
        if let Some(label) = last.target() {
            predecessors[labelled[label.0 as usize]].push(number);
        }
        if last.falls_through() {
            predecessors[number + 1].push(number);
        }
    }
    predecessors
}

/// By block, the registers that are alive at its end. Each is followed back from its uses to the blocks that set it.
fn alive_after(function: &Function, blocks: &[Range<usize>], is_wanted: impl Fn(&&Reg) -> bool) -> Vec<Vec<Reg>> {
    let mut setting = vec![Blocks::new(); function.registers.len()];
    // By register, the blocks that read it before they set it.
    let mut reading = setting.clone();
    for (number, block) in blocks.iter().enumerate() {
        for instr in &function.instrs[block.clone()] {
            for arg in instr.args.iter().filter(&is_wanted).map(|arg| arg.0 as usize) {
                if setting[arg].last() != Some(&number) && reading[arg].last() != Some(&number) {
                    reading[arg].push(number);
                }
            }
            if let Some(result) = instr.result {
                setting[result.0 as usize].push(number);
            }
        }
    }
    let predecessors = predecessors(function, blocks);
    let mut alive: Vec<Vec<Reg>> = vec![Vec::new(); blocks.len()];
    for (reg, (mut entered, setting)) in (0..).map(Reg).zip(reading.into_iter().zip(setting)) {
        while let Some(block) = entered.pop() {
            for &before in &predecessors[block] {
                if alive[before].last() != Some(&reg) {
                    alive[before].push(reg);
                    if setting.binary_search(&before).is_err() {
                        entered.push(before);
                    }
                }
            }
        }
    }
    alive
}
