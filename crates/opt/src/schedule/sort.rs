//! How a sort runs on a GPU: as a radix sort, a byte at a time from the lowest.
//!
//! The stream is cut into *tiles*, and each pass has up to three dispatches. The first counts the digits in each tile,
//! the second adds up the counts of *spans* of tiles, and the third sorts each tile in workgroup memory and stores its
//! runs of equal digits. So no workgroup waits for another, which not every GPU could bear.
//!
//! The passes move 32-bit keys, each with at most one 32-bit value. Keys that are not whole words by themselves are
//! first *extracted* as ranks, a word at a time. Where more than one word moves with a key, the value is the element's
//! number, and each buffer is *gathered* in that order at the end. Each dispatch thus binds five arrays at most.

use std::fmt;

use cgis_ir::{BufferId, SlotId};

use super::{Capacity, Entry, Resource, WORD_BYTES, counted};
use crate::{KeyKind, Moved, Plan, Sort, SortKey};

/// The keys of a thread. An odd number spreads neighbouring threads over the banks of workgroup memory, and with this
/// one a tile fits the 16 KiB that every device has.
pub const ITEMS: u32 = 15;
/// The most spans whose counts one thread adds up.
pub const SPANS_A_THREAD: u32 = 4;
/// The most tiles whose counts each workgroup adds up by itself, which saves a dispatch in each pass.
const MAX_UNSPREAD_TILES: u32 = 32;
/// The values of a digit.
pub const DIGITS: u32 = 1 << u8::BITS;
/// About the most work for one key or word in any dispatch, in the unit of a [`Workload`](super::Workload).
const WORK_PER_KEY: f64 = 200.0;

/// All choices about how one sort runs.
#[derive(Clone, Debug)]
pub struct SortSchedule {
    pub length: u32,
    /// The threads of a workgroup. Their number divides that of the digits.
    pub threads: u32,
    pub tiles: u32,
    /// The tiles that one workgroup counts.
    pub span: u32,
    pub stages: Vec<Stage>,
    /// What one launch dispatches, in order.
    pub dispatches: Vec<SortDispatch>,
    /// The buffers that change places with their old versions before the first dispatch.
    pub flipped: Vec<BufferId>,
}

/// One shader of a sort.
#[derive(Clone, Debug)]
pub struct Stage {
    pub job: Job,
    /// The shape of each array that it binds.
    pub arrays: Vec<Words>,
}

/// What a shader does, and so which arrays it binds.
#[derive(Clone, Copy, Debug)]
pub enum Job {
    /// The key's buffer, the order so far, and the ranks.
    Extract(SlotId),
    /// The counts, the keys before and after a pass, and the same for any values.
    Radix { key: SortKey, has_values: bool },
    /// The order, and the buffer before and after.
    Gather(Moved),
}

/// The windows of an array of words.
#[derive(Clone, Copy, Debug)]
pub struct Words {
    pub len: u64,
    /// The words in each window but the last.
    pub per_window: u64,
}

/// The memory that all sorts of a run share, besides the old versions of their streams. Passes go from side to side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Workspace {
    Counts,
    Ranks { side: u32 },
    Order { side: u32 },
}

/// One dispatch of workgroups.
#[derive(Clone, Debug)]
pub struct SortDispatch {
    /// Its index among the stages.
    pub stage: usize,
    pub entry: Entry,
    pub workgroups: u32,
    /// What stands for each of the stage's arrays.
    pub resources: Vec<Resource>,
    /// The lowest bit of the ranks that it looks at.
    pub shift: u32,
    /// Whether the values are not loaded, but are the numbers of the elements.
    pub numbers_values: bool,
}

/// Two arrays of one shape, which passes read and write by turns, starting with the first.
#[derive(Clone, Copy)]
struct Pair {
    sides: [Resource; 2],
    words: Words,
}

impl Words {
    fn of_buffer(plan: &Plan, buffer: BufferId, capacity: Capacity) -> Self {
        let cut = capacity.cut(&plan.layout.buffers[buffer], &plan.sizes);
        let first = cut.window_bytes().next().expect("a buffer has a window");
        Self { len: cut.bytes() / u64::from(WORD_BYTES), per_window: first / u64::from(WORD_BYTES) }
    }

    /// All have the same windows, so that the memory of a longer one can serve a shorter one.
    fn of_workspace(len: u32, capacity: Capacity) -> Self {
        let most = capacity.binding_bytes.min(Capacity::AMPLE.binding_bytes) / u64::from(WORD_BYTES);
        Self { len: len.into(), per_window: most }
    }

    /// The number of windows.
    pub fn windows(self) -> usize {
        self.len.div_ceil(self.per_window) as usize
    }

    /// The size of each window.
    pub fn window_bytes(self) -> impl Iterator<Item = u64> {
        let starts = (0..self.len).step_by(self.per_window as usize);
        starts.map(move |start| self.per_window.min(self.len - start) * u64::from(WORD_BYTES))
    }
}

impl Pair {
    fn of_buffer(plan: &Plan, buffer: BufferId, capacity: Capacity) -> Self {
        Self {
            sides: [Resource::Buffer(buffer), Resource::Old(buffer)],
            words: Words::of_buffer(plan, buffer, capacity),
        }
    }

    fn of_workspace(part: impl Fn(u32) -> Workspace, words: Words) -> Self {
        Self { sides: [0, 1].map(|side| Resource::Sorting(part(side))), words }
    }

    /// What a pass reads and writes.
    fn in_pass(self, pass: u32) -> [Resource; 2] {
        [pass, pass + 1].map(|side| self.sides[side as usize % 2])
    }
}

impl SortSchedule {
    /// The schedule of a sort. No stream has more positions than an `int` can number.
    pub fn propose(plan: &Plan, sort: &Sort, capacity: Capacity) -> Self {
        let length = sort.length;
        let threads = capacity.usual_threads();
        let tiles = length.div_ceil(ITEMS * threads);
        let span = tiles.div_ceil(threads * SPANS_A_THREAD);
        let mut schedule =
            Self { length, threads, tiles, span, stages: Vec::new(), dispatches: Vec::new(), flipped: Vec::new() };

        let slot = &plan.layout[sort.keys];
        let key = SortKey::of(slot.encoding());
        let is_one_word = |moved: &Moved| {
            moved.entry_bytes == WORD_BYTES && moved.is_whole() && plan.layout.buffers[moved.buffer].planes == 1
        };
        let mut gathered = sort.buffers(plan);
        let own_keys = gathered.extract_if(.., |moved| moved.buffer == slot.buffer && is_one_word(moved)).next();
        let elements = Words::of_workspace(length, capacity);
        let order = Pair::of_workspace(|side| Workspace::Order { side }, elements);

        if own_keys.is_some() {
            let values = match gathered[..] {
                [] => None,
                [only] if is_one_word(&only) => {
                    gathered.clear();
                    Some(Pair::of_buffer(plan, only.buffer, capacity))
                }
                _ => Some(order),
            };
            let keys = Pair::of_buffer(plan, slot.buffer, capacity);
            let radix = schedule.add_radix_stage(key, keys, values, capacity);
            for pass in 0..key.bytes {
                schedule.add_pass(radix, pass, keys, values);
            }
        } else {
            let ranks = Pair::of_workspace(|side| Workspace::Ranks { side }, elements);
            let rank = SortKey { bytes: WORD_BYTES, kind: KeyKind::Unsigned };
            let radix = schedule.add_radix_stage(rank, ranks, Some(order), capacity);
            let source = Words::of_buffer(plan, slot.buffer, capacity);
            let extract = schedule.add_stage(Job::Extract(sort.keys), vec![source, elements, elements]);
            for pass in 0..key.bytes {
                if pass.is_multiple_of(WORD_BYTES) {
                    let resources = vec![Resource::Old(slot.buffer), order.sides[0], ranks.sides[0]];
                    schedule.add_map(extract, length.into(), resources, pass * u8::BITS);
                }
                schedule.add_pass(radix, pass, ranks, Some(order));
            }
        }

        let [sorted_order, _] = order.in_pass(key.bytes);
        for moved in gathered {
            let Pair { sides: [new, old], words } = Pair::of_buffer(plan, moved.buffer, capacity);
            let gather = schedule.add_stage(Job::Gather(moved), vec![elements, words, words]);
            schedule.add_map(gather, words.len, vec![sorted_order, old, new], 0);
            schedule.flipped.push(moved.buffer);
        }
        schedule
    }

    /// About the most work of one workgroup of a dispatch.
    pub fn work_per_workgroup(&self, dispatch: &SortDispatch) -> f64 {
        let tiles = if dispatch.entry == Entry::Count { self.span } else { 1 };
        let keys_per_thread = if dispatch.entry == Entry::Main { 1 } else { tiles * ITEMS };
        WORK_PER_KEY * f64::from(keys_per_thread * self.threads)
    }

    /// The workgroups that count.
    pub fn spans(&self) -> u32 {
        self.tiles.div_ceil(self.span)
    }

    /// Whether a dispatch of its own adds up the counts. If not, each span is one tile.
    pub fn spreads(&self) -> bool {
        self.tiles > MAX_UNSPREAD_TILES
    }

    /// The parts of the workspace that it uses, with their shapes.
    pub fn workspace(&self) -> Vec<(Workspace, Words)> {
        let mut parts = Vec::new();
        for dispatch in &self.dispatches {
            for (&resource, &words) in dispatch.resources.iter().zip(&self.stages[dispatch.stage].arrays) {
                if let Resource::Sorting(part) = resource
                    && parts.iter().all(|&(known, _)| known != part)
                {
                    parts.push((part, words));
                }
            }
        }
        parts
    }

    fn add_stage(&mut self, job: Job, arrays: Vec<Words>) -> usize {
        self.stages.push(Stage { job, arrays });
        self.stages.len() - 1
    }

    fn add_radix_stage(&mut self, key: SortKey, keys: Pair, values: Option<Pair>, capacity: Capacity) -> usize {
        let mut arrays = vec![Words::of_workspace((self.tiles + self.spans() + 1) * DIGITS, capacity)];
        arrays.extend([keys].into_iter().chain(values).flat_map(|pair| [pair.words; 2]));
        self.add_stage(Job::Radix { key, has_values: values.is_some() }, arrays)
    }

    /// Adds the dispatches that sort by one byte of the ranks.
    fn add_pass(&mut self, stage: usize, pass: u32, keys: Pair, values: Option<Pair>) {
        let mut resources = vec![Resource::Sorting(Workspace::Counts)];
        resources.extend([keys].into_iter().chain(values).flat_map(|pair| pair.in_pass(pass)));
        let shift = pass % WORD_BYTES * u8::BITS;
        let numbers_values = pass == 0 && resources.contains(&Resource::Sorting(Workspace::Order { side: 0 }));
        for (entry, workgroups) in [(Entry::Count, self.spans()), (Entry::Spread, DIGITS), (Entry::Scatter, self.tiles)]
        {
            if entry == Entry::Spread && !self.spreads() {
                continue;
            }
            let resources = resources.clone();
            self.dispatches.push(SortDispatch { stage, entry, workgroups, resources, shift, numbers_values });
        }
    }

    /// Adds a dispatch with a thread for each of so many words.
    fn add_map(&mut self, stage: usize, words: u64, resources: Vec<Resource>, shift: u32) {
        let workgroups = words.div_ceil(self.threads.into()) as u32;
        let numbers_values = shift == 0;
        self.dispatches.push(SortDispatch { stage, entry: Entry::Main, workgroups, resources, shift, numbers_values });
    }
}

/// The schedule in plain words, a line for its tiles and one for each dispatch.
impl fmt::Display for SortSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "schedule: a radix sort, a byte at a time, in tiles of {} keys", ITEMS * self.threads)?;
        for SortDispatch { stage, entry, workgroups, .. } in &self.dispatches {
            let name = match self.stages[*stage].job {
                Job::Extract(_) => "extract",
                Job::Radix { .. } => entry.name(),
                Job::Gather(_) => "gather",
            };
            writeln!(f, "dispatch {name}: {}", counted(*workgroups, "workgroup"))?;
        }
        Ok(())
    }
}
