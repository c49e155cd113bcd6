//! How a function's positions are laid on the SIMD lanes of vectors. No choice here changes a result.
//!
//! The lanes of a vector are neighbours along x, so a load of each position's own element is one contiguous load.
//! Several vectors run together as a *group*, instruction by instruction, so that the processor has independent work
//! while one waits for a result. A group lies along a row. Where a loop loads the same vectors for all rows, as in a
//! matrix product, it spans several rows too. It is as large as the registers and the instruction cache allow.
//!
//! The positions of a row that are far enough from its ends are its *interior*, which has code of its own without
//! clamps or masks. The rest runs through code for the border, one vector at a time. With 4 lanes, 2 vectors in a group
//! and a stencil that reaches one element to each side, a row of 22 positions runs as follows:
//!
//! ```text
//! x =  0 1 2 3 | 4 5 6 7  8 9 10 11 | 12 13 14 15  16 17 18 19 | 20 21 - -
//!      border  | interior group     | interior group           | border, with two lanes masked
//! ```
//!
//! There are two exceptions. If the code does not use its position, or the rows are shorter than a vector, all
//! positions are *flattened* into one long row. And if lanes would mostly idle, or would make records in the wrong
//! order, the code takes one position at a time.

use std::ops::Range;

use cgis_ir::{Base, BinaryOp, UnaryOp, elementary};
use cgis_opt::analysis::TripCount;
use cgis_opt::ssa::{Address, Block, Function, Instruction, Op, Operation, Value};
use cgis_opt::{Destinations, Fold, positions};

use crate::Subtrees;
use crate::divergence::{Variation, Variations};
use crate::isa::Isa;

/// The most positions along an axis. A coordinate plus an offset then never wraps.
pub(crate) const MAX_EXTENT: u32 = 1 << 30;
/// The fewest groups of a launch with loops, so that many cores have some.
const MIN_GROUPS: u64 = 64;
/// The most instructions in the code of a group, which should fit the instruction cache and compile at once.
const MAX_GROUP_WEIGHT: u64 = 1200;
/// An access to a stream counts as a small part of code that has more instructions than this for each.
const ACCESS_WEIGHT: u64 = 16;
/// The most entries in the local arrays of all vectors of a group, for each lane.
const MAX_LOCAL_ENTRIES: u32 = 256;
/// A loop with fewer other instructions than this for each gather gains too little from vectors to let lanes idle.
const MIN_WEIGHT_A_GATHER: u64 = 4;
/// The most levels of a fold that are joined in registers, and the most instructions for a value that gains from it.
const MAX_SUBTREE_LEVELS: u32 = 3;
const MAX_SUBTREE_WEIGHT: u64 = 64;
/// The fewest positions that are worth the code for that.
const MIN_SUBTREE_POSITIONS: u32 = 2048;
/// The rows of a tile.
const TILE_ROWS: u32 = 64;
/// The words of a cache line.
const LINE_WORDS: u32 = 16;

/// The ways in which the lanes of a vector may be neighbours.
const ALONG_ROW: [Variation; 3] =
    [Variation { stride: Some(1), is_common: false }, Variation::COMMON, Variation::COMMON];

pub(crate) struct Schedule {
    pub(crate) isa: Isa,
    /// The positions in a vector. It is 1 where lanes would mostly idle.
    pub(crate) lanes: usize,
    /// The extents that the code runs over. With known bounds, they may be one row of all positions.
    pub(crate) extents: [u32; 3],
    /// Whether they are, though the domain has more rows.
    pub(crate) is_flattened: bool,
    /// The vectors of a group that lie side by side, and those below each other.
    pub(crate) across: u32,
    pub(crate) down: u32,
    /// The interior of a row.
    pub(crate) interior: Range<u32>,
    /// The extents of the tiles, if whole rows would not use the cache well.
    pub(crate) tile: Option<[u32; 3]>,
    /// Whether each store adds its records as it runs, and not in the order of the positions.
    pub(crate) appends_records: bool,
    pub(crate) variations: Variations,
}

/// What a launch allows.
pub(crate) struct LaunchProperties<'a> {
    /// Whether each launch has the extents of the domain.
    pub(crate) has_fixed_extents: bool,
    /// Whether positions can run in any order.
    pub(crate) is_any_order: bool,
    /// Whether a row can run twice in one group, as the last one does where the rows run out.
    pub(crate) can_repeat_rows: bool,
    pub(crate) destinations: &'a Destinations,
    /// Whether their records give the same in any order.
    pub(crate) records_commute: bool,
}

impl Schedule {
    pub(crate) fn choose(isa: Isa, function: &Function, domain: &[u32], launch: &LaunchProperties) -> Self {
        let mut extents: [u32; 3] = std::array::from_fn(|axis| domain.get(axis).map_or(1, |&it| it.min(MAX_EXTENT)));
        let count = positions::count(domain);
        let along_row = Variations::of(function, ALONG_ROW);
        let is_scalar = count == 1 || records_singly(function, &along_row, launch) || lanes_idle(function, &along_row);
        let (isa, lanes) = if is_scalar { (isa.for_one_lane(), 1) } else { (isa, isa.lanes()) };

        let uses_position = function
            .any(&function.body, &|it| matches!(it.op, Op::Pure(Operation::Position(_) | Operation::Gather { .. })));
        let can_flatten = launch.has_fixed_extents && count <= MAX_EXTENT.into() && count > extents[0].into();
        let is_flattened = can_flatten && (!uses_position || extents[0] < lanes as u32);
        if is_flattened {
            extents = [count as u32, 1, 1];
        }
        let interior = 0..extents[0];
        let tile = None;
        let appends_records = is_scalar || launch.records_commute;
        let mut schedule = Self {
            isa,
            lanes,
            extents,
            is_flattened,
            across: 1,
            down: 1,
            interior,
            tile,
            appends_records,
            variations: along_row,
        };
        if is_scalar {
            schedule.variations = Variations::of(function, [Variation::COMMON; 3]);
            return schedule;
        }
        if is_flattened {
            schedule.variations = Variations::of(function, [Variation::VARYING; 3]);
        } else {
            schedule.interior = interior_of(function, extents[0], &schedule.variations);
        }
        schedule.choose_group(function, launch);
        schedule
    }

    /// The schedule in which a group is one of the `subtrees` in each lane, if its joins are worth doing in registers.
    pub(crate) fn for_subtrees(
        isa: Isa,
        fold: &Fold,
        launch: &LaunchProperties,
        Subtrees { step, levels }: Subtrees,
    ) -> Option<Self> {
        let is_cheap = |function: &Function| {
            let is_plain = !function.has_loop(&function.body) && function.used_locals().is_empty();
            is_plain && weight(function, &function.body, &|_| 1) <= MAX_SUBTREE_WEIGHT
        };
        let mut schedule = Self::choose(isa, &fold.element, &fold.element.domain, launch);
        let words: u64 = fold.element.body.results.iter().map(|&it| u64::from(fold.element.ty(it).bytes()) / 4).sum();
        let fitting = isa.vector_registers() as u64 / live_vectors(&fold.element, &schedule.variations).max(words + 1);
        schedule.across = 1 << fitting.max(2).ilog2().min(levels).min(MAX_SUBTREE_LEVELS);
        let is_one_row = schedule.extents[1..] == [1, 1] && schedule.interior == (0..schedule.extents[0]);
        let is_long = schedule.extents[0] >= MIN_SUBTREE_POSITIONS && (step == 1 || step >= schedule.lanes as u32);
        let pays = is_long && levels > 0 && schedule.lanes > 1 && is_cheap(&fold.element) && is_cheap(&fold.combine);
        (is_one_row && pays).then_some(schedule)
    }

    fn choose_group(&mut self, function: &Function, launch: &LaunchProperties) {
        let lanes = self.lanes as u32;
        let [width, height, depth] = self.extents;
        let registers = self.isa.vector_registers() as u64;
        let size = weight(function, &function.body, &|_| 1).max(1);
        let local_entries: u32 = function.used_locals().into_iter().map(|local| function.locals[local].length).sum();
        // Where loads are a small part of long code, a second copy of that for the interior would only slow the
        // compiler.
        if size > MAX_GROUP_WEIGHT / 2 && accesses(function) * ACCESS_WEIGHT < size {
            self.interior = 0..0;
            return;
        }
        let mut most = (MAX_GROUP_WEIGHT / size).min((MAX_LOCAL_ENTRIES / local_entries.max(1)).into());
        most = most.min(registers / live_vectors(function, &self.variations));
        if function.has_loop(&function.body) {
            most = most.min(positions::count(&self.extents) / u64::from(lanes) / MIN_GROUPS);
        }
        let most = 1 << most.max(1).ilog2();

        let has_rows = launch.is_any_order && height > 1;
        let by_rows = [ALONG_ROW[0], Variation { stride: Some(0), is_common: false }, Variation::COMMON];
        if has_rows && launch.can_repeat_rows && most >= 4 && shares_loads_between_rows(function, &self.variations) {
            let variations = Variations::of(function, by_rows);
            if !has_divergent_loop(function, &variations) {
                (self.down, self.variations) = (4.min(most / 2), variations);
            }
        }
        // What is left of the interior after the last whole group runs through the slower code for borders.
        let vectors = (self.interior.end / lanes).saturating_sub(self.interior.start.div_ceil(lanes));
        let widest = if has_divergent_loop(function, &self.variations) { 2 } else { 4 };
        self.across = widest.min(most / self.down);
        while self.across > 1 && (vectors < self.across || vectors % self.across * 8 > width / lanes) {
            self.across /= 2;
        }
        if self.down > 1 {
            self.tile = Some([self.across * lanes, TILE_ROWS, 1]);
        } else if has_rows && crosses_rows(function, &self.variations) {
            self.across = 1;
            self.tile = Some(if depth > 1 { [LINE_WORDS; 3] } else { [LINE_WORDS, TILE_ROWS, 1] });
        }
    }
}

/// About the instructions that `block` runs, if each loop runs so often.
pub(crate) fn weight(function: &Function, block: &Block, iterations: &impl Fn(TripCount) -> u64) -> u64 {
    let of_instruction = |Instruction { op, args, results, .. }: &Instruction| {
        let inner = op.blocks().iter().map(|inner| weight(function, inner, iterations)).fold(0, u64::saturating_add);
        let own = match *op {
            Op::Loop(ref repeated) => return inner.saturating_add(2).saturating_mul(iterations(repeated.trip_count)),
            Op::Pure(Operation::Position(_) | Operation::Scalar(_) | Operation::Reinterpret(_)) => 0,
            Op::Pure(Operation::Unary(op)) if elementary::is_elementary(op) => 20,
            Op::Pure(Operation::Unary(UnaryOp::Sqrt | UnaryOp::InverseSqrt)) => 20,
            Op::Pure(Operation::Binary(BinaryOp::Divide | BinaryOp::Remainder)) => 20,
            Op::Pure(Operation::Load(..)) | Op::Read { .. } | Op::ReadLocal(_) => 2 * results.len() as u64,
            Op::Store { .. } | Op::Log { .. } | Op::WriteLocal(_) => 4 * args.len() as u64,
            _ => results.len().max(1) as u64,
        };
        inner.saturating_add(own)
    };
    function.instructions_of(block).map(of_instruction).fold(0, u64::saturating_add)
}

/// The instructions that touch streams.
fn accesses(function: &Function) -> u64 {
    let mut count = 0;
    function.walk(&function.body, &mut |it| {
        count += u64::from(address_of(it).is_some() || matches!(it.op, Op::Pure(Operation::Gather { .. })));
    });
    count
}

/// About the vector registers that one vector of positions needs at once.
fn live_vectors(function: &Function, variations: &Variations) -> u64 {
    let vectors = |value: &Value| match (variations.get(*value).stride, function.ty(*value)) {
        (Some(_), _) | (_, Base::Bool) => 0,
        (None, ty) => u64::from(ty.bytes()) / 4,
    };
    let mut most = 0;
    function.walk(&function.body, &mut |instruction| {
        if let Op::Loop(repeated) = &instruction.op {
            let carried: u64 = repeated.body.parameters.iter().map(vectors).sum();
            most = most.max(carried + live_within(function, &repeated.body, &vectors));
        }
    });
    most.max(live_within(function, &function.body, &vectors)).max(1)
}

/// The most vectors of a block's own results that are alive at once. A load comes to life at its first use.
fn live_within(function: &Function, block: &Block, vectors: &impl Fn(&Value) -> u64) -> u64 {
    let mut lives = rustc_hash::FxHashMap::<Value, (Option<usize>, usize)>::default();
    for (index, instruction) in function.instructions_of(block).enumerate() {
        let mut read = |it: &Instruction| {
            for arg in &it.args {
                lives.entry(*arg).and_modify(|(start, end)| (_, *end) = (start.get_or_insert(index), index));
            }
        };
        read(instruction);
        instruction.op.blocks().iter().for_each(|inner| function.walk(inner, &mut read));
        for &result in &instruction.results {
            let start = if function.is_given(result) { None } else { Some(index) };
            lives.insert(result, (start, index));
        }
    }
    let mut changes = vec![0_i64; block.instructions.len()];
    for (value, (start, end)) in lives {
        changes[start.unwrap_or(end)] += vectors(&value).cast_signed();
        changes[end] -= vectors(&value).cast_signed();
    }
    let mut alive = 0;
    let mut most = 0;
    for change in changes {
        alive += change;
        most = alive.max(most);
    }
    most.cast_unsigned()
}

/// Whether a loop makes records that lanes would put in the wrong order, or that only a few lanes may have.
fn records_singly(function: &Function, variations: &Variations, launch: &LaunchProperties) -> bool {
    let records =
        |it: &Instruction| matches!(it.op, Op::Store { slot, .. } if !launch.destinations.direct.contains(&slot));
    let is_loop = |it: &Instruction| matches!(&it.op, Op::Loop(repeated) if function.any(&repeated.body, &records));
    let is_in_branch = |it: &Instruction| {
        let Op::If(branch) = &it.op else { return false };
        !variations.get(it.args[0]).is_common && branch.sides.iter().any(|side| function.any(side, &is_loop))
    };
    function.any(&function.body, &|it| if launch.records_commute { is_in_branch(it) } else { is_loop(it) })
}

fn has_divergent_loop(function: &Function, variations: &Variations) -> bool {
    function.any(&function.body, &|it| matches!(&it.op, Op::Loop(repeated) if variations.diverges(function, repeated)))
}

/// The coordinates or the index of a load or a store.
fn address_of(instruction: &Instruction) -> Option<&[Value]> {
    match &instruction.op {
        Op::Pure(Operation::Load(..)) | Op::Read { .. } => Some(&instruction.args),
        Op::Store { components, .. } => {
            Some(&instruction.args[1..instruction.args.len() - usize::from(components.width())])
        }
        _ => None,
    }
}

/// Whether the loops end at different times, and do little but gather, as in a product with a sparse matrix.
fn lanes_idle(function: &Function, variations: &Variations) -> bool {
    let (mut gathers, mut all) = (0, 0);
    function.walk(&function.body, &mut |instruction| {
        if let Op::Loop(repeated) = &instruction.op
            && !function.has_loop(&repeated.body)
        {
            all += weight(function, &repeated.body, &|_| 1);
            function.walk(&repeated.body, &mut |inner| {
                let is_scattered =
                    address_of(inner).is_some_and(|at| at.iter().any(|&it| variations.get(it).stride.is_none()));
                gathers += u64::from(is_scattered) * inner.results.len().max(1) as u64;
            });
        }
    });
    has_divergent_loop(function, variations) && all < (MIN_WEIGHT_A_GATHER + 2) * gathers
}

/// Whether the lanes of some access lie in different rows, as in a transposition.
fn crosses_rows(function: &Function, variations: &Variations) -> bool {
    function.any(&function.body, &|instruction| {
        let Some([x, rest @ ..]) = address_of(instruction) else { return false };
        let is_far = variations.get(*x).stride.is_some_and(|stride| stride.unsigned_abs() >= LINE_WORDS);
        is_far || rest.iter().any(|&coordinate| variations.get(coordinate).stride != Some(0))
    })
}

/// Whether a loop loads vectors that are the same for all rows, as in a matrix product.
fn shares_loads_between_rows(function: &Function, along_row: &Variations) -> bool {
    let down_column = Variations::of(function, [Variation::COMMON, ALONG_ROW[0], Variation::COMMON]);
    let is_shared = |it: &Instruction| {
        matches!(it.op, Op::Pure(Operation::Load(_, Address::Coordinates | Address::Index)))
            && down_column.get(it.results[0]).is_common
            && !along_row.get(it.results[0]).is_common
    };
    function.any(&function.body, &|it| matches!(&it.op, Op::Loop(repeated) if function.any(&repeated.body, &is_shared)))
}

/// The positions of a row at which no neighbour that the function looks at lies outside, as far as the code shows.
fn interior_of(function: &Function, width: u32, variations: &Variations) -> Range<u32> {
    let last = i128::from(width) - 1;
    let most = i128::from(width / 4);
    let mut margins = [0; 2];
    let mut reach = |before: i128, after: i128| {
        for (margin, distance) in margins.iter_mut().zip([before, after]) {
            if distance <= most {
                *margin = distance.max(*margin);
            }
        }
    };
    let is_moved_position = |value: Value| variations.get(value).stride == Some(1);
    function.walk(&function.body, &mut |Instruction { op, args, results, .. }| match (op, &args[..]) {
        (Op::Pure(Operation::Gather { offsets: [offset, ..], .. }), _) => {
            reach((-i128::from(*offset)).max(0), (*offset).into())
        }
        (Op::Pure(Operation::Binary(op)), &[x, bound]) if op.is_comparison() && is_moved_position(x) => {
            if let Some(bound) = function.constant(bound).map(|bits| function.ty(bound).integer(bits)) {
                let range = function.values[x].range;
                reach(bound - range.low + 1, range.high - bound + 1);
            }
        }
        (Op::Pure(_), _) if is_moved_position(results[0]) => {
            let range = function.values[results[0]].range;
            reach(-range.low, range.high - last);
        }
        _ => {}
    });
    margins[0] as u32..width - margins[1] as u32
}
