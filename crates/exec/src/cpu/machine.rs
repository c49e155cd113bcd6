//! The lane machine: one thread's registers, and how data gets into and out of them.
//!
//! The machine interprets each instruction for a whole tile of elements before it goes on to the next, as vectorised
//! query engines do. So decoding costs little for each element, and the work itself is a plain loop that the compiler
//! vectorises. A register is a row of chunks, and a bit set says which chunks are *live*, which means that some lane of
//! theirs is active. A value that all lanes have in common takes only one chunk.

mod arrays;
mod execute;
mod log;
mod probes;
mod recorder;
mod wide;
mod writes;

use std::array::from_fn;
use std::sync::atomic::Ordering;

use self::arrays::Locals;
use self::log::Lines;
use self::recorder::Recorder;
pub(super) use self::wide::from_words;
use self::writes::Writes;
pub(super) use self::writes::write;
use super::code::{Code, Column, Register};
use super::memory::{Memory, narrow};
use super::scatter::Scatter;
use super::shared::{Shared, Stopped};
use super::tally::Tallies;
use super::tile::{LANES, Order, PATCH_WIDTH, Tile, WIDTH};

/// How many instructions of loops run between two looks at the clock.
const POLL_INTERVAL: usize = 1 << 15;

/// The bytes that registers are aligned to.
const CACHE_LINE: usize = 64;

/// A region or a loop that the machine is in.
struct Entered {
    instr: usize,
    live: u32,
    iterations: u64,
}

/// One thread's registers for one piece of code.
pub(super) struct Machine<'a> {
    code: &'a Code,
    shared: &'a Shared<'a>,
    pub(super) tile: Tile,
    pub(super) writes: Writes,
    pub(super) tallies: Tallies,
    recorder: Recorder,
    lines: Lines,
    /// Those that the code has counted.
    operations: u64,
    words: Vec<u32>,
    /// The first word that starts a cache line.
    aligned: usize,
    locals: Locals,
    entered: Vec<Entered>,
    until_poll: usize,
    /// Whether what is the same for all tiles has been computed.
    is_ready: bool,
}

/// Declares a function in a version for each instruction set. The first call picks the best one.
macro_rules! vectorised {
    ($function:item) => {
        #[allow(unsafe_code, reason = "the macro calls a version only on a processor that has its instructions")]
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1+bmi2+fma",
            "x86_64+avx2+bmi1+bmi2+fma"
        ))]
        $function
    };
}
pub(super) use vectorised;

vectorised! {
    /// The name of the vector instructions that kernels use here.
    pub(super) fn instruction_set() -> &'static str {
        multiversion::target::match_target! {
            "x86_64+avx512f" => "AVX-512",
            "x86_64+avx2" => "AVX2",
            "x86_64+sse2" => "SSE2",
            "aarch64+neon" => "NEON",
            _ => "no vector instructions",
        }
    }
}

impl<'a> Machine<'a> {
    pub(super) fn new(code: &'a Code, shared: &'a Shared<'a>, order: Order) -> Self {
        let words = vec![0_u32; (code.chunks + 1) * WIDTH];
        let aligned = words.as_ptr().align_offset(CACHE_LINE).min(WIDTH);
        Self {
            code,
            shared,
            tile: Tile::new(order),
            writes: Writes::default(),
            tallies: Tallies::default(),
            recorder: Recorder::default(),
            lines: Lines::default(),
            operations: 0,
            words,
            aligned,
            locals: Locals::new(code.local_entries as usize),
            entered: Vec::new(),
            until_poll: POLL_INTERVAL,
            is_ready: false,
        }
    }

    /// The lanes of a register that is not uniform, as many as the tile has.
    #[inline(always)]
    fn lanes(&mut self, register: Register) -> &mut [u32] {
        &mut self.words[self.aligned + register.start as usize * WIDTH..][..self.tile.len]
    }

    /// Sets an input to `words`, or to every second of them if `step` is 2.
    pub(super) fn set_input(&mut self, input: usize, words: &[u32], step: usize) {
        if let Some(&Some(register)) = self.code.inputs.get(input) {
            pick(self.lanes(register), words, step);
        }
    }

    /// The lanes of an output, as many as the tile has.
    #[inline(always)]
    pub(super) fn output(&self, output: usize) -> &[u32] {
        &self.words[self.aligned + self.code.outputs[output].start as usize * WIDTH..][..self.tile.len]
    }

    /// Runs the code for the current tile. All its stores are direct.
    pub(super) fn run(&mut self) -> Result<(), Stopped> {
        self.run_with(None)
    }

    /// Runs the code for the current tile, and hands its records to `sink`.
    pub(super) fn run_recording(&mut self, sink: &mut Scatter) -> Result<(), Stopped> {
        self.recorder.len = self.tile.len;
        self.run_with(Some(sink))?;
        self.recorder.hand_in_all(sink)
    }

    fn run_with(&mut self, sink: Option<&mut Scatter>) -> Result<(), Stopped> {
        let start = if std::mem::replace(&mut self.is_ready, true) { self.code.body } else { 0 };
        self.entered.clear();
        self.locals.clear();
        execute::execute(self, start, sink)
    }

    /// Looks at the clock now and then, on the way back to the start of a loop that has so many instructions.
    #[inline(always)]
    fn poll(&mut self, instrs: usize) -> Result<(), Stopped> {
        if let Some(innermost) = self.entered.last_mut() {
            innermost.iterations += 1;
        }
        self.until_poll = self.until_poll.saturating_sub(instrs);
        if self.until_poll == 0 {
            self.until_poll = POLL_INTERVAL;
            let is_needless = self.shared.observed.stop.load(Ordering::Relaxed) < self.tile.start;
            if is_needless || self.shared.watch.is_over() {
                let longest = self.entered.iter().max_by_key(|entered| entered.iterations);
                return Err(Stopped(longest.and_then(|it| Some((self.code.statements[it.instr]?, it.iterations)))));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn load(&mut self, result: Register, column: Column, offsets: [i32; 3], wrap: bool) {
        let memory = &self.shared.memory;
        let tile = &self.tile;
        let lanes = &mut self.words[self.aligned + result.start as usize * WIDTH..][..tile.len];
        if offsets == [0; 3] && tile.is_contiguous() {
            return memory.load_ahead(column, tile.start, lanes);
        }
        let extents = tile.order.extents.map(|extent| extent as i64);
        let inside = |at: i64, axis: usize| match at {
            _ if (0..extents[axis]).contains(&at) => at,
            _ if wrap => at.rem_euclid(extents[axis]),
            _ => at.clamp(0, extents[axis] - 1),
        };
        for segment in &tile.segments {
            let [mut x, y, z] = from_fn(|axis| segment.position[axis] as i64 + i64::from(offsets[axis]));
            let row = tile.order.element([0, inside(y, 1) as usize, inside(z, 2) as usize]);
            let mut rest = &mut lanes[segment.lanes.clone()];
            while !rest.is_empty() {
                let from = inside(x, 0);
                let is_border = from != x && !wrap;
                let count = if !is_border {
                    extents[0] - from
                } else if x < 0 {
                    -x
                } else {
                    LANES as i64
                };
                let (run, later) = rest.split_at_mut(rest.len().min(count as usize));
                if is_border {
                    run.fill(memory.word(column, (row + from as usize) as u32));
                } else {
                    memory.load(column, row + from as usize, run);
                }
                (rest, x) = (later, x + count);
            }
        }
    }

    /// Looks up `elements`, which is not uniform, in the chunks that are `live`.
    #[inline(always)]
    fn look_up(&mut self, result: Register, column: Column, elements: Register, mut live: u32) {
        const LINES: usize = WIDTH / PATCH_WIDTH;
        if let Some((format, _)) = column.narrow {
            let chunks = self.words[self.aligned..].as_chunks_mut::<WIDTH>().0;
            return execute::each(live, |chunk| {
                chunks[result.start as usize + chunk] = chunks[elements.start as usize + chunk];
                narrow::look_up(&self.shared.memory, column, format, &mut chunks[result.start as usize + chunk]);
            });
        }
        let reader = self.shared.memory.reader(column);
        let lines = self.words[self.aligned..].as_chunks_mut().0;
        while live != 0 {
            let chunk = live.trailing_zeros() as usize;
            let (from, to) = ((elements.start as usize + chunk) * LINES, (result.start as usize + chunk) * LINES);
            for line in 0..LINES {
                lines[to + line] = reader.line(&lines[from + line]);
            }
            live &= live - 1;
        }
    }

    #[inline(always)]
    fn position(&mut self, result: Register, axis: usize) {
        let lanes = &mut self.words[self.aligned + result.start as usize * WIDTH..];
        for segment in &self.tile.segments {
            let first = segment.position[axis] as u32;
            let step = u32::from(axis == 0);
            lanes[segment.lanes.clone()].iter_mut().zip(0..).for_each(|(lane, index)| *lane = first + index * step);
        }
    }
}

impl Drop for Machine<'_> {
    /// Hands in what the probes have seen, and what was counted and logged.
    fn drop(&mut self) {
        if !self.tallies.0.is_empty() {
            let mut all = self.shared.observed.tallies();
            self.tallies.0.iter().zip(0..).for_each(|(&tally, site)| all.at(site).add(tally));
        }
        self.shared.observed.operations.fetch_add(self.operations, Ordering::Relaxed);
        self.lines.finish().hand_in(&self.shared.observed.log);
    }
}

vectorised! {
    fn pick(lanes: &mut [u32], words: &[u32], step: usize) {
        match (step, lanes.split_last_mut()) {
            (2, Some((last, others))) => {
                *last = words[2 * others.len()];
                others.iter_mut().zip(words.as_chunks::<2>().0).for_each(|(lane, pair)| *lane = pair[0]);
            }
            _ => lanes.copy_from_slice(&words[..lanes.len()]),
        }
    }
}

vectorised! {
    /// Sets whole elements at the tile's positions, from as many outputs as `column`'s buffer has words for each.
    pub(super) fn store_elements(machine: &Machine<'_>, column: Column, first_output: usize) {
        let memory = &machine.shared.memory;
        let start = machine.tile.start;
        match column.stride {
            2 => memory.interleave::<2>(column, start, from_fn(|word| machine.output(first_output + word))),
            3 => memory.interleave::<3>(column, start, from_fn(|word| machine.output(first_output + word))),
            4 => memory.interleave::<4>(column, start, from_fn(|word| machine.output(first_output + word))),
            _ => {
                for offset in 0..column.stride {
                    memory.store(Column { offset, ..column }, start, machine.output(first_output + usize::from(offset)));
                }
            }
        }
    }
}

vectorised! {
    /// Sets the words of the elements from `first` on.
    pub(super) fn store(memory: &Memory<'_>, column: Column, first: usize, words: &[u32]) {
        memory.store(column, first, words);
    }
}
