//! Register allocation for the lane machine, by a linear scan.
//!
//! The machine can have any number of registers, but each is a whole row of lanes, and code is fast only while they all
//! fit the first-level cache. So registers are reused as early as possible, and nothing is ever spilled.
//!
//! Three passes first shorten the code: they drop unused instructions, form
//! [superinstructions](super::superinstructions), and coalesce the copies at the end of a loop. Then each value gets a
//! live range, from its first definition to its last use, or to the end of a loop that uses it from outside. One walk
//! over the code frees the registers whose ranges end, and gives each new value the one that was freed last, since that
//! is likeliest to be in the cache. The results of the prologue and the outputs keep theirs to the end.

use cgis_ir::Id;
use cgis_opt::ssa::Statement;
use rustc_hash::FxHashMap;

use super::code::{Code, Instr, Op, Register};
use super::superinstructions::join_pairs;
use super::tile::CHUNKS;

/// The chunks from one full register to the next. With one to spare, their starts fall into different cache sets.
const PITCH: u32 = CHUNKS as u32 + 1;

/// One of any number of registers, each of which is given a real one while it is needed.
pub(super) type Virtual = Id<Register>;

/// An instruction on virtual registers.
pub(super) struct VirtualInstr {
    pub(super) op: Op,
    pub(super) result: Option<Virtual>,
    pub(super) args: Vec<Virtual>,
    pub(super) statement: Option<Statement>,
}

/// A register's number among those of its kind, for listings. The uniform ones lie in the spare chunks.
#[cfg(test)]
pub(super) fn number(register: Register) -> u32 {
    register.start / PITCH
}

/// The code for `instrs`, of which those before `body` run once.
pub(super) fn allocate(mut instrs: Vec<VirtualInstr>, mut body: usize, outputs: &[Virtual], varies: &[bool]) -> Code {
    let unused = unused_instrs(&instrs, outputs, varies.len());
    body -= unused[..body].iter().filter(|&&is_unused| is_unused).count();
    remove(&mut instrs, unused);
    let joined = join_pairs(&mut instrs, outputs, varies);
    remove(&mut instrs, joined);
    let merged = merge_copies(&mut instrs, outputs, varies);
    remove(&mut instrs, merged);
    let mut ends = last_uses(&instrs, varies.len());
    let lasting = instrs[..body].iter().filter_map(|instr| instr.result).chain(outputs.iter().copied());
    lasting.for_each(|value| ends[value.index()] = usize::MAX);

    let mut file = RegisterFile::default();
    let mut code = Code { body, ..Code::default() };
    // The caller fills the inputs before any instruction runs.
    for instr in &instrs {
        if let (Op::Input(input), Some(value)) = (instr.op, instr.result) {
            code.inputs.resize(code.inputs.len().max(input as usize + 1), None);
            code.inputs[input as usize] = Some(file.take(value, varies[value.index()]));
        }
    }
    let mut ending: FxHashMap<usize, Vec<Virtual>> = FxHashMap::default();
    for (value, &end) in ends.iter().enumerate().filter(|(_, end)| **end > 0) {
        ending.entry(end).or_default().push(Virtual::new(value));
    }
    for (at, instr) in instrs.iter().enumerate() {
        let mut args = [Register::default(); 4];
        args.iter_mut().zip(&instr.args).for_each(|(register, arg)| *register = file.of[arg]);
        // An instruction reads a chunk before it writes it, so its result may take an operand's place.
        ending.remove(&at).into_iter().flatten().for_each(|value| file.release(value));
        let result = instr.result.map(|value| file.take(value, varies[value.index()])).unwrap_or_default();
        code.instrs.push(Instr { op: instr.op, result, args });
        code.statements.push(instr.statement);
    }
    code.outputs = outputs.iter().map(|output| file.of[output]).collect();
    code.chunks = (file.counts[0].max(file.counts[1]) as usize + 1) * PITCH as usize;
    code
}

/// Says which instructions compute a mask, or a component of a load, that nothing looks at.
fn unused_instrs(instrs: &[VirtualInstr], outputs: &[Virtual], registers: usize) -> Vec<bool> {
    let mut sources: Vec<Vec<Virtual>> = vec![Vec::new(); registers];
    let mut pending = outputs.to_vec();
    for instr in instrs {
        match instr.result {
            Some(result) => sources[result.index()].extend(&instr.args),
            None => pending.extend(&instr.args),
        }
    }
    let mut is_used = vec![false; registers];
    while let Some(register) = pending.pop() {
        is_used[register.index()] = true;
        pending.append(&mut sources[register.index()]);
    }
    instrs.iter().map(|instr| instr.result.is_some_and(|result| !is_used[result.index()])).collect()
}

/// Computes a loop's next values straight into the carried ones, where the old value is no longer needed by then.
/// Says which copies that leaves unneeded.
///
/// A copy `carried = next` can go if `next` is computed exactly once in each iteration, `carried` is not read after
/// that in the iteration, and code after the loop can see neither `next` nor a `carried` that has been overwritten
/// early.
fn merge_copies(instrs: &mut [VirtualInstr], outputs: &[Virtual], varies: &[bool]) -> Vec<bool> {
    let mut is_dropped = vec![false; instrs.len()];
    let mut last_read = vec![0; varies.len()];
    for (at, args) in instrs.iter().map(|instr| &instr.args[..]).chain([outputs]).enumerate() {
        args.iter().for_each(|arg| last_read[arg.index()] = at);
    }
    for end in 0..instrs.len() {
        let Op::Repeat(start) = instrs[end].op else { continue };
        let start = start as usize;
        // Only what runs in every iteration, for every live chunk, can stand in for the copy.
        let mut made = FxHashMap::default();
        let mut last_use = FxHashMap::default();
        let mut depth = 0;
        let mut last_exit = start;
        for (at, instr) in instrs.iter().enumerate().take(end).skip(start) {
            depth += i32::from(instr.op == Op::Enter) - i32::from(instr.op == Op::Leave);
            if depth == 0 && matches!(instr.op, Op::Filter(_)) {
                last_exit = at;
            }
            last_use.extend(instr.args.iter().map(|&arg| (arg, at)));
            if let Some(value) = instr.result {
                made.entry(value).and_modify(|once| *once = None).or_insert((depth == 0).then_some(at));
            }
        }
        let mut renamed = FxHashMap::default();
        let is_carried = |value: Virtual| {
            instrs[..start - 1].iter().rev().take_while(|it| it.op == Op::Copy).any(|it| it.result == Some(value))
        };
        for copy in (start..end).filter(|&at| instrs[at].op == Op::Copy) {
            let (Some(carried), next) = (instrs[copy].result, instrs[copy].args[0]) else { continue };
            if let Some(&Some(at)) = made.get(&next)
                && last_use.get(&carried).is_none_or(|&used| used <= at)
                && last_read[next.index()] < end
                && (last_read[carried.index()] < end || last_exit < at)
                && varies[next.index()] == varies[carried.index()]
                && !renamed.contains_key(&next)
                && is_carried(carried)
            {
                renamed.insert(next, carried);
                is_dropped[copy] = true;
            }
        }
        for value in instrs[start..end].iter_mut().flat_map(|instr| instr.args.iter_mut().chain(&mut instr.result)) {
            *value = renamed.get(value).copied().unwrap_or(*value);
        }
    }
    is_dropped
}

/// Removes the marked instructions, and moves the targets of jumps along.
fn remove(instrs: &mut Vec<VirtualInstr>, is_dropped: Vec<bool>) {
    let places: Vec<u32> =
        is_dropped.iter().scan(0, |kept, dropped| Some(std::mem::replace(kept, *kept + u32::from(!dropped)))).collect();
    let mut dropped = is_dropped.into_iter();
    instrs.retain_mut(|instr| {
        if let Op::Filter(target) | Op::Repeat(target) = &mut instr.op {
            *target = places[*target as usize];
        }
        dropped.next() == Some(false)
    });
}

/// By value, the last instruction that needs it. What a loop uses from outside is needed to the loop's end.
fn last_uses(instrs: &[VirtualInstr], values: usize) -> Vec<usize> {
    let mut first = vec![usize::MAX; values];
    let mut loop_ends = FxHashMap::default();
    for (at, instr) in instrs.iter().enumerate().rev() {
        if let Some(value) = instr.result {
            first[value.index()] = at;
        }
        if let Op::Repeat(start) = instr.op {
            loop_ends.insert(start as usize, at);
        }
    }
    let mut ends = vec![0; values];
    let mut loops = Vec::new();
    for (at, instr) in instrs.iter().enumerate() {
        loops.extend(loop_ends.get(&at).map(|&end| (at, end)));
        let rewritten = instr.result.filter(|value| first[value.index()] < at);
        for value in instr.args.iter().copied().chain(rewritten) {
            let outermost = loops.partition_point(|&(start, _)| start <= first[value.index()]);
            ends[value.index()] = ends[value.index()].max(loops.get(outermost).map_or(at, |&(_, end)| end));
        }
        if matches!(instr.op, Op::Repeat(_)) {
            loops.pop();
        }
    }
    ends
}

/// The registers of both kinds: uniform ones first, then full ones.
#[derive(Default)]
struct RegisterFile {
    of: FxHashMap<Virtual, Register>,
    free: [Vec<Register>; 2],
    counts: [u32; 2],
}

impl RegisterFile {
    /// The register of `value`, which gets one now if it has none.
    fn take(&mut self, value: Virtual, varies: bool) -> Register {
        let kind = usize::from(varies);
        *self.of.entry(value).or_insert_with(|| {
            self.free[kind].pop().unwrap_or_else(|| {
                let start = self.counts[kind] * PITCH;
                self.counts[kind] += 1;
                if varies {
                    Register { start, spread: CHUNKS as u8 - 1 }
                } else {
                    Register { start: start + CHUNKS as u32, spread: 0 }
                }
            })
        })
    }

    fn release(&mut self, value: Virtual) {
        let register = self.of[&value];
        self.free[usize::from(!register.is_uniform())].push(register);
    }
}
