//! Register allocation: gives each virtual register one place, which it keeps for all of its live range.
//!
//! This is a priority-based allocator. It is kept simple, since code is compiled while the user waits for a run. It
//! never splits a live range, so no moves have to be inserted where paths join.
//!
//! 1. [`liveness`] finds the points of the code at which each register is alive.
//! 2. The two registers of a copy are *coalesced* into one, unless their live ranges overlap. The hottest copies go
//!    first, and those that succeed disappear.
//! 3. The registers are sorted by *density*: how often they are used, over how many instructions run while they are
//!    alive. So short live ranges and those of hot loops come first.
//! 4. Each takes the first real register that is free at all its points. A bit set for each real register makes that
//!    test a few operations on words.
//! 5. If none is free, it is *spilled* to a slot of the frame, which other spilled registers may use at other points. A
//!    constant lies in the frame already, and needs no slot.
//!
//! A spill adds no instruction here. The encoders read a spilled operand from the frame, through one of a few scratch
//! registers if they must, and those registers are never allocated.

mod jumps;
mod liveness;

use self::liveness::{LiveRange, disjoint_union, live_ranges};
use crate::frame::Offset;
use crate::lir::{Class, FRAME, Function, Instr, Op, Reg};

/// Where a virtual register is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    /// The one with this number among those of its class that can hold values.
    Register(u8),
    Spilled(Offset),
    Immediate(u32),
    /// The register that points to the frame.
    Frame,
}

/// The points of a function at which a real register or a spill slot is taken, one bit each.
#[derive(Clone)]
struct Occupancy(Vec<u64>);

impl Occupancy {
    /// The words that a live range touches, each with its bits there.
    fn words(live_range: &LiveRange) -> impl Iterator<Item = (usize, u64)> {
        live_range.iter().flat_map(|span| {
            (span.start / 64..=(span.end - 1) / 64).map(|word| {
                let first = span.start.max(64 * word) % 64;
                let last = (span.end - 1).min(64 * word + 63) % 64;
                (word, (u64::MAX << first) & (u64::MAX >> (63 - last)))
            })
        })
    }

    /// Takes the points of a live range, if they are all free.
    fn take(&mut self, live_range: &LiveRange) -> bool {
        let is_free = Self::words(live_range).all(|(word, bits)| self.0[word] & bits == 0);
        if is_free {
            Self::words(live_range).for_each(|(word, bits)| self.0[word] |= bits);
        }
        is_free
    }
}

/// A place for each register of `function`. It removes the instructions that those make needless.
pub(crate) fn allocate(function: &mut Function) -> Vec<Location> {
    let mut constant_slots: Vec<Option<Offset>> = vec![None; function.registers.len()];
    for instr in &function.instrs {
        if let (Op::Constant(offset), Some(result)) = (instr.op, instr.result) {
            constant_slots[result.0 as usize] = Some(offset);
        }
    }
    let mut live_ranges = live_ranges(function);
    coalesce(function, &mut live_ranges, &constant_slots);

    let isa = function.isa;
    let free = Occupancy(vec![0; function.instrs.len() / 32 + 1]);
    let counts = [isa.integer_registers(), isa.vector_registers(), isa.mask_registers()];
    let mut registers = counts.map(|count| vec![free.clone(); count]);
    let mut slots: [Vec<(Occupancy, Offset)>; 3] = Default::default();
    let mut locations: Vec<Location> =
        function.registers.iter().map(|it| it.immediate.map_or(Location::Frame, Location::Immediate)).collect();
    for reg in by_density(&function.instrs, &live_ranges) {
        let live_range = &live_ranges[reg];
        let class = function.registers[reg].class;
        let slots = &mut slots[class as usize];
        locations[reg] = if let Some(number) = registers[class as usize].iter_mut().position(|it| it.take(live_range)) {
            Location::Register(number as u8)
        } else if let Some(slot) = constant_slots[reg] {
            Location::Spilled(slot)
        } else if let Some(slot) = slots.iter_mut().position(|(taken, _)| taken.take(live_range)) {
            Location::Spilled(slots[slot].1)
        } else {
            let mut taken = free.clone();
            let offset = new_slot(function, class);
            taken.take(live_range);
            slots.push((taken, offset));
            Location::Spilled(offset)
        };
    }

    jumps::expand_rare(function);
    let location = |reg: Reg| locations[reg.0 as usize];
    function.instrs.retain(|instr| match (instr.op, instr.result) {
        (Op::Copy | Op::Assign, Some(result)) => location(result) != location(instr.args[0]),
        (Op::Constant(_), Some(result)) => matches!(location(result), Location::Register(_)),
        _ => true,
    });
    jumps::shorten(function);
    locations
}

fn new_slot(function: &mut Function, class: Class) -> Offset {
    function.frame.reserve(if class == Class::Vector { function.isa.vector_bytes() } else { size_of::<u64>() })
}

/// If the function makes requests, each real register that it uses, with a new slot to keep that in meanwhile.
pub(crate) fn save_area(function: &mut Function, locations: &[Location]) -> Vec<(Class, Location, Location)> {
    if function.frame.requests.is_empty() {
        return Vec::new();
    }
    let mut used: Vec<(Class, Location)> = Vec::new();
    for (register, &location) in function.registers.iter().zip(locations) {
        if matches!(location, Location::Register(_)) && !used.contains(&(register.class, location)) {
            used.push((register.class, location));
        }
    }
    used.into_iter().map(|(class, register)| (class, register, Location::Spilled(new_slot(function, class)))).collect()
}

/// Gives the two registers of a copy one name wherever their live ranges do not overlap, the hottest copies first.
fn coalesce(function: &mut Function, live_ranges: &mut [LiveRange], constant_slots: &[Option<Offset>]) {
    let mut names: Vec<usize> = (0..live_ranges.len()).collect();
    let name = |names: &[usize], reg: Reg| {
        let mut reg = reg.0 as usize;
        while names[reg] != reg {
            reg = names[reg];
        }
        reg
    };
    let mut pairs: Vec<(f32, Reg, Reg)> = Vec::new();
    for Instr { op, result, args, frequency } in &function.instrs {
        let sources = match op {
            Op::Copy | Op::Assign | Op::UnlessRare(_) => &args[..1],
            // These instructions overwrite one of their arguments, and would otherwise need a copy of it.
            Op::MultiplyAdd | Op::PermuteTwo => &args[..],
            _ => continue,
        };
        pairs.extend(sources.iter().map(|&source| (*frequency, result.expect("the operation has a result"), source)));
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, result, source) in pairs {
        let [to, from] = [result, source].map(|reg| name(&names, reg));
        if to == from || live_ranges[from].is_empty() || constant_slots[from].is_some() {
            continue;
        }
        if let Some(joined) = disjoint_union(&live_ranges[to], &live_ranges[from]) {
            // The earlier register keeps its name, so that chains of names stay short.
            let (kept, lost) = (to.min(from), to.max(from));
            live_ranges[kept] = joined;
            live_ranges[lost].clear();
            names[lost] = kept;
        }
    }
    for instr in &mut function.instrs {
        for reg in instr.args.iter_mut().chain(&mut instr.result) {
            *reg = Reg(name(&names, *reg) as u32);
        }
    }
}

/// The registers that need a place, by their uses over the instructions that run while they are alive.
fn by_density(instrs: &[Instr], live_ranges: &[LiveRange]) -> Vec<usize> {
    let mut uses = vec![0.0; live_ranges.len()];
    let mut before = vec![0.0];
    for instr in instrs {
        let frequency = f64::from(instr.frequency);
        before.push(before[before.len() - 1] + frequency);
        if !matches!(instr.op, Op::Copy | Op::Assign) || instr.result != Some(instr.args[0]) {
            instr.args.iter().chain(&instr.result).for_each(|reg| uses[reg.0 as usize] += frequency);
        }
    }
    let density = |reg: usize| {
        let length: f64 =
            live_ranges[reg].iter().map(|span| before[span.end.div_ceil(2)] - before[span.start / 2]).sum();
        (uses[reg] / length.max(f64::MIN_POSITIVE), reg)
    };
    let needs_place = |&reg: &usize| reg != FRAME.0 as usize && !live_ranges[reg].is_empty();
    let mut order: Vec<(f64, usize)> = (0..live_ranges.len()).filter(needs_place).map(density).collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));
    order.into_iter().map(|(_, reg)| reg).collect()
}
