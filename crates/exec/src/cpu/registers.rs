//! Gives each value a register, and reuses registers so that they stay in the first-level cache.

use cgis_ir::Id;
use cgis_opt::ssa::Statement;
use rustc_hash::FxHashMap;

use super::code::{Code, Instr, Op, Register};
use super::fuse::fuse;
use super::tile::CHUNKS;

/// The chunks from one full register to the next. With one to spare, their starts fall into different cache sets.
const PITCH: u32 = CHUNKS as u32 + 1;

/// One of any number of registers, each of which is given a real one while it is needed.
pub(super) type Virtual = Id<Register>;

/// An instruction on virtual registers.
pub(super) struct Step {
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

/// The code for `steps`, of which those before `body` run once.
pub(super) fn allocate(mut steps: Vec<Step>, mut body: usize, outputs: &[Virtual], varies: &[bool]) -> Code {
    let unused = unused_steps(&steps, outputs, varies.len());
    body -= unused[..body].iter().filter(|&&is_unused| is_unused).count();
    remove(&mut steps, unused);
    let joined = fuse(&mut steps, outputs, varies);
    remove(&mut steps, joined);
    let merged = merge_copies(&mut steps, outputs, varies);
    remove(&mut steps, merged);
    let mut ends = last_uses(&steps, varies.len());
    let lasting = steps[..body].iter().filter_map(|step| step.result).chain(outputs.iter().copied());
    lasting.for_each(|value| ends[value.index()] = usize::MAX);

    let mut file = File::default();
    let mut code = Code { body, ..Code::default() };
    // The caller fills the inputs before any instruction runs.
    for step in &steps {
        if let (Op::Input(input), Some(value)) = (step.op, step.result) {
            code.inputs.resize(code.inputs.len().max(input as usize + 1), None);
            code.inputs[input as usize] = Some(file.take(value, true));
        }
    }
    let mut ending: FxHashMap<usize, Vec<Virtual>> = FxHashMap::default();
    (0..varies.len())
        .filter(|&value| ends[value] > 0)
        .for_each(|it| ending.entry(ends[it]).or_default().push(Virtual::new(it)));
    for (at, step) in steps.iter().enumerate() {
        let mut args = [Register::default(); 4];
        args.iter_mut().zip(&step.args).for_each(|(register, arg)| *register = file.of[arg]);
        // An instruction reads a chunk before it writes it, so its result may take an operand's place.
        ending.remove(&at).into_iter().flatten().for_each(|value| file.release(value));
        let result = step.result.map(|value| file.take(value, varies[value.index()])).unwrap_or_default();
        code.instrs.push(Instr { op: step.op, result, args });
        code.statements.push(step.statement);
    }
    code.outputs = outputs.iter().map(|output| file.of[output]).collect();
    code.chunks = (file.counts[0].max(file.counts[1]) as usize + 1) * PITCH as usize;
    code
}

/// Says which steps compute a mask, or a component of a load, that nothing looks at.
fn unused_steps(steps: &[Step], outputs: &[Virtual], registers: usize) -> Vec<bool> {
    let mut sources: Vec<Vec<Virtual>> = vec![Vec::new(); registers];
    let mut pending = outputs.to_vec();
    for step in steps {
        match step.result {
            Some(result) => sources[result.index()].extend(&step.args),
            None => pending.extend(&step.args),
        }
    }
    let mut is_used = vec![false; registers];
    while let Some(register) = pending.pop() {
        is_used[register.index()] = true;
        pending.append(&mut sources[register.index()]);
    }
    steps.iter().map(|step| step.result.is_some_and(|result| !is_used[result.index()])).collect()
}

/// Computes a loop's next values straight into the carried ones, where the old value is no longer needed by then.
/// Says which copies that leaves unneeded.
fn merge_copies(steps: &mut [Step], outputs: &[Virtual], varies: &[bool]) -> Vec<bool> {
    let mut is_dropped = vec![false; steps.len()];
    let mut last_read = vec![0; varies.len()];
    for (at, args) in steps.iter().map(|step| &step.args[..]).chain([outputs]).enumerate() {
        args.iter().for_each(|arg| last_read[arg.index()] = at);
    }
    for end in 0..steps.len() {
        let Op::Repeat(start) = steps[end].op else { continue };
        let start = start as usize;
        // Only what runs in every round, for every live chunk, can stand in for the copy.
        let (mut made, mut last_use, mut depth) = (FxHashMap::default(), FxHashMap::default(), 0);
        let mut last_exit = start;
        for (at, step) in steps.iter().enumerate().take(end).skip(start) {
            depth += i32::from(step.op == Op::Enter) - i32::from(step.op == Op::Leave);
            if depth == 0 && matches!(step.op, Op::Narrow(_)) {
                last_exit = at;
            }
            last_use.extend(step.args.iter().map(|&arg| (arg, at)));
            if let Some(value) = step.result {
                made.entry(value).and_modify(|once| *once = None).or_insert((depth == 0).then_some(at));
            }
        }
        let mut renamed = FxHashMap::default();
        let is_carried = |value: Virtual| {
            steps[..start - 1].iter().rev().take_while(|it| it.op == Op::Copy).any(|it| it.result == Some(value))
        };
        for copy in (start..end).filter(|&at| steps[at].op == Op::Copy) {
            let (Some(carried), next) = (steps[copy].result, steps[copy].args[0]) else { continue };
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
        for value in steps[start..end].iter_mut().flat_map(|step| step.args.iter_mut().chain(&mut step.result)) {
            *value = renamed.get(value).copied().unwrap_or(*value);
        }
    }
    is_dropped
}

/// Removes the marked steps, and moves the targets of jumps along.
fn remove(steps: &mut Vec<Step>, is_dropped: Vec<bool>) {
    let places: Vec<u32> =
        is_dropped.iter().scan(0, |kept, dropped| Some(std::mem::replace(kept, *kept + u32::from(!dropped)))).collect();
    let mut dropped = is_dropped.into_iter();
    steps.retain_mut(|step| {
        if let Op::Narrow(target) | Op::Repeat(target) = &mut step.op {
            *target = places[*target as usize];
        }
        dropped.next() == Some(false)
    });
}

/// By value, the last instruction that needs it. What a loop uses from outside is needed to the loop's end.
fn last_uses(steps: &[Step], values: usize) -> Vec<usize> {
    let mut first = vec![usize::MAX; values];
    let mut loop_ends = FxHashMap::default();
    for (at, step) in steps.iter().enumerate().rev() {
        step.result.into_iter().for_each(|value| first[value.index()] = at);
        if let Op::Repeat(start) = step.op {
            loop_ends.insert(start as usize, at);
        }
    }
    let (mut ends, mut loops) = (vec![0; values], Vec::new());
    for (at, step) in steps.iter().enumerate() {
        loops.extend(loop_ends.get(&at).map(|&end| (at, end)));
        let rewritten = step.result.filter(|value| first[value.index()] < at);
        for value in step.args.iter().copied().chain(rewritten) {
            let outermost = loops.partition_point(|&(start, _)| start <= first[value.index()]);
            ends[value.index()] = ends[value.index()].max(loops.get(outermost).map_or(at, |&(_, end)| end));
        }
        if matches!(step.op, Op::Repeat(_)) {
            loops.pop();
        }
    }
    ends
}

/// The registers of both kinds: uniform ones first, then full ones.
#[derive(Default)]
struct File {
    of: FxHashMap<Virtual, Register>,
    free: [Vec<Register>; 2],
    counts: [u32; 2],
}

impl File {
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
