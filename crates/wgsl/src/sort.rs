//! The shaders of a sort. They move words and never compute with keys, so they need no feature of a device.
//!
//! [`cgis_opt::schedule::sort`] tells how they work together. This file writes what depends on the streams,
//! and the entry points are in the WGSL files beside it.

use cgis_ir::SlotId;
use cgis_opt::schedule::sort::{DIGITS, ITEMS, Job, SPANS_A_THREAD, SortDispatch, SortSchedule, Stage, Words};
use cgis_opt::schedule::{Entry, WORD_BYTES};
use cgis_opt::{KeyKind, Moved, Plan, SortKey};

use crate::formats::piece_bytes;
use crate::gate::Halt;
use crate::module::Access::{self, Read, ReadWrite};
use crate::module::indent;

/// The most words of an array. They are numbered with `u32`s, and so are the threads that find none left.
pub const MAX_SORTED_WORDS: u64 = 4_200_000_000;

/// The WGSL module of one stage. Its uniform block is at binding 0, and the windows of its arrays follow.
pub struct SortShader {
    pub text: String,
    pub entries: &'static [Entry],
    /// For each window, whether it is writable.
    pub writable: Vec<bool>,
}

impl SortShader {
    /// Prints one stage. No array has more than [`MAX_SORTED_WORDS`].
    pub fn new(plan: &Plan, schedule: &SortSchedule, stage: &Stage, halt: Halt) -> Self {
        let text = format!(
            "struct Args {{\nshift: u32,\nnumbers_values: u32,\nfirst_workgroup: u32,\n}}\n\n\
             @group(0) @binding(0) var<uniform> args: Args;\n\n\
             const THREADS = {}u;\nconst LENGTH = {}u;\n\n\
             fn workgroup_number(id: vec3<u32>, grid: vec3<u32>) -> u32 {{\n\
             return args.first_workgroup + id.y * grid.x + id.x;\n}}\n\n",
            schedule.threads, schedule.length
        );
        let mut shader = Self { text, entries: &[Entry::Main], writable: Vec::new() };
        match stage.job {
            Job::Extract(key) => shader.extract(plan, key, &stage.arrays),
            Job::Radix { key, has_values } => shader.radix(schedule, key, has_values, &stage.arrays),
            Job::Gather(moved) => shader.gather(plan, moved, &stage.arrays),
        }
        shader.text += &indent(&format!("\n{}", halt.declare(shader.writable.len() + 1).trim_end()));
        shader
    }

    /// The uniform block of a dispatch, or of the slice of it that starts at some workgroup.
    pub fn arguments(dispatch: &SortDispatch, first_workgroup: u32) -> [u32; 3] {
        [dispatch.shift, dispatch.numbers_values.into(), first_workgroup]
    }

    /// Binds arrays under these names. Each gets a function `load_NAME`, and `store_NAME` if it is writable.
    fn declare(&mut self, names: &[(&str, Access)], arrays: &[Words]) {
        for (&(name, access), &words) in names.iter().zip(arrays) {
            let is_writable = access == ReadWrite;
            let access = access.keyword();
            for window in 0..words.windows() {
                self.writable.push(is_writable);
                let binding = self.writable.len();
                self.text +=
                    &format!("@group(0) @binding({binding}) var<storage, {access}> {name}{window}: array<u32>;\n");
            }
            let load = in_window(name, words, |cell| format!("return {cell};"));
            self.text += &format!("\nfn load_{name}(i: u32) -> u32 {{\n{load}}}\n\n");
            if is_writable {
                let store = in_window(name, words, |cell| format!("{cell} = word;"));
                self.text += &format!("fn store_{name}(i: u32, word: u32) {{\n{store}}}\n\n");
            }
        }
    }

    fn radix(&mut self, schedule: &SortSchedule, key: SortKey, has_values: bool, arrays: &[Words]) {
        let names = [
            ("counts", ReadWrite),
            ("keys", Read),
            ("sorted_keys", ReadWrite),
            ("values", Read),
            ("sorted_values", ReadWrite),
        ];
        self.declare(&names, arrays);
        if !has_values {
            self.text +=
                "fn load_values(i: u32) -> u32 {\nreturn 0u;\n}\n\nfn store_sorted_values(i: u32, word: u32) {}\n\n";
        }
        let last_key = if key.kind == KeyKind::Unsigned { u32::MAX } else { i32::MAX.cast_unsigned() };
        self.text += &rank_function(key);
        self.text += &format!(
            "const HAS_VALUES = {has_values};\nconst LAST_KEY = {last_key:#x}u;\nconst ITEMS = {ITEMS}u;\n\
             const TILES = {}u;\nconst SPAN = {}u;\nconst SPANS = {}u;\nconst SPANS_A_THREAD = {SPANS_A_THREAD}u;\n\
             const IS_SPREAD = {};\nconst DIGITS = {DIGITS}u;\n",
            schedule.tiles,
            schedule.span,
            schedule.spans(),
            schedule.spreads()
        );
        self.text = indent(&self.text) + include_str!("sort.wgsl");
        self.entries = if schedule.spreads() {
            &[Entry::Count, Entry::Spread, Entry::Scatter]
        } else {
            &[Entry::Count, Entry::Scatter]
        };
    }

    fn extract(&mut self, plan: &Plan, key: SlotId, arrays: &[Words]) {
        let slot = &plan.layout[key];
        let key = SortKey::of(slot.encoding());
        let byte = slot.byte_offsets[0];
        self.declare(&[("source", Read), ("order", Read), ("ranks", ReadWrite)], arrays);
        self.text += &piece_function(plan.layout.buffers[slot.buffer].stride_bytes);
        self.text += &rank_function(key);
        let rank = if key.bytes > WORD_BYTES {
            format!("rank_of(piece(entry, {byte}u), piece(entry, {}u))[args.shift / 32u]", byte + WORD_BYTES)
        } else {
            format!("rank_of(piece(entry, {byte}u))")
        };
        self.text += &format!("fn rank_word(entry: u32) -> u32 {{\nreturn {rank};\n}}\n");
        self.text = indent(&self.text) + include_str!("sort_extract.wgsl");
    }

    fn gather(&mut self, plan: &Plan, moved: Moved, arrays: &[Words]) {
        self.declare(&[("order", Read), ("source", Read), ("sorted", ReadWrite)], arrays);
        self.text += &piece_function(moved.entry_bytes);
        let entries = plan.layout.buffers[moved.buffer].entries(&plan.sizes);
        self.text += &format!(
            "const WORDS = {}u;\nconst ENTRIES = {entries}u;\nconst MOVED_BYTES = {:#x}u;\n",
            arrays[2].len, moved.mask
        );
        self.text = indent(&self.text) + include_str!("sort_gather.wgsl");
    }
}

/// The statement that `access` makes of word `i` of an array, in whichever window that lies.
fn in_window(name: &str, words: Words, access: impl Fn(&str) -> String) -> String {
    let last = words.windows() - 1;
    let per_window = words.per_window;
    if last == 0 {
        return access(&format!("{name}0[i]")) + "\n";
    }
    let mut text = format!("switch i / {per_window}u {{\n");
    for window in 0..=last {
        let label = if window < last { format!("case {window}u") } else { "default".to_owned() };
        text += &format!("{label} {{\n{}\n}}\n", access(&format!("{name}{window}[i % {per_window}u]")));
    }
    text + "}\n"
}

/// The function that loads the piece at some byte of an entry. Four entries have as many words as one has bytes.
fn piece_function(entry_bytes: u32) -> String {
    format!(
        "const ENTRY_BYTES = {entry_bytes}u;\nconst PIECE_BYTES = {}u;\n\nfn piece(entry: u32, byte: u32) -> u32 {{\n\
         let in_quad = entry % 4u * ENTRY_BYTES + byte;\n\
         let word = load_source(entry / 4u * ENTRY_BYTES + in_quad / 4u);\n\
         return (word >> (in_quad % 4u * 8u)) & (0xffffffffu >> (32u - 8u * PIECE_BYTES));\n}}\n\n",
        piece_bytes(entry_bytes)
    )
}

/// The function that does what [`SortKey::rank`] does. For 64 bits it takes and gives two words, the low one first.
fn rank_function(key: SortKey) -> String {
    if key.bytes > WORD_BYTES {
        let body = match key.kind {
            KeyKind::Unsigned => "return vec2(low, high);".to_owned(),
            KeyKind::Signed => "return vec2(low, high ^ 0x80000000u);".to_owned(),
            KeyKind::Floating { infinity } => format!(
                "let magnitude = high & 0x7fffffffu;\nlet carried = magnitude + min(low, 1u);\n\
                 let negative = vec2(0u - low, 0x80000000u - carried);\n\
                 let rank = select(negative, vec2(low, 0x80000000u + magnitude), high == magnitude);\n\
                 return select(rank, vec2(0xffffffffu), carried > {:#x}u);",
                infinity >> u32::BITS
            ),
        };
        return format!("fn rank_of(low: u32, high: u32) -> vec2<u32> {{\n{body}\n}}\n\n");
    }
    let sign = key.sign();
    let body = match key.kind {
        KeyKind::Unsigned => "return key;".to_owned(),
        KeyKind::Signed => format!("return key ^ {sign:#x}u;"),
        KeyKind::Floating { infinity } => format!(
            "let magnitude = key & {:#x}u;\n\
             let rank = select({sign:#x}u - magnitude, {sign:#x}u + magnitude, key == magnitude);\n\
             return select(rank, {:#x}u, magnitude > {infinity:#x}u);",
            sign - 1,
            2 * sign - 1
        ),
    };
    format!("fn rank_of(key: u32) -> u32 {{\n{body}\n}}\n\n")
}
