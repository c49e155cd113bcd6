//! Which targets get private bins, and how those share a workgroup's memory.
//!
//! A target is worth private bins if a launch makes many stores to it, in all and for each bin. If those targets do not
//! fit together, they are sliced where that is possible, and otherwise the largest are dropped until the rest fit.
//! Copies then fill a fixed budget, and caches share what is left.

use cgis_ir::{Combine, Tunable};

use super::private::{Binning, Cell};
use super::targets::ScatterTarget;
use crate::Kernel;
use crate::kernel::Map;
use crate::schedule::Request;
use crate::ssa::Op;

/// The least stores to a target that are worth a longer shader: in all, for each bin, and for a cache.
const MIN_STORES: u64 = 1 << 16;
const MIN_STORES_PER_BIN: u64 = 16;
const MIN_CACHED_STORES: u64 = 1 << 20;
/// The most slices, and the most instructions of a position that is visited for each.
const MAX_SLICES: u32 = 8;
const MAX_SLICED_INSTRUCTIONS: u64 = 64;
/// The workgroup memory that copies may fill.
pub(super) const COPIES_BYTES: u32 = 16 << 10;
/// As many as there are banks in workgroup memory.
const MAX_COPIES: u32 = 32;
/// The workgroup memory that caches may fill, and the least bins of one.
const CACHES_BYTES: u32 = 32 << 10;
const MIN_CACHED_BINS: u32 = 64;
/// A kernel that does more between its stores is left to the strategies for loops.
const MAX_INSTRUCTIONS_PER_CACHED_STORE: u64 = 512;

/// The private bins of a workgroup.
pub(super) struct Choice<'a> {
    pub(super) binnings: Vec<Binning<'a>>,
    /// The equal parts of each target, of which a workgroup holds one.
    pub(super) slices: u32,
    /// Those of the bins that are no cache.
    pub(super) copies: u32,
    /// The workgroup memory that they may take.
    room: u64,
    positions: u32,
}

impl<'a> Choice<'a> {
    /// Holds the targets that are worth it and fit `room`, whole or in slices, the smallest first.
    pub(super) fn new(
        request: &mut Request,
        kernel: &Kernel,
        map: &Map,
        targets: &'a [ScatterTarget],
        room: u32,
    ) -> Self {
        let positions: u32 = map.function.domain.iter().product();
        let mut choice = Self { binnings: Vec::new(), slices: 1, copies: 1, room: room.into(), positions };
        for target in targets {
            if choice.is_wanted(request, target, MIN_STORES.max(MIN_STORES_PER_BIN * target.bins)) {
                let cells = Cell::all(request.plan, target, positions);
                choice.binnings.push(Binning { target, cells, cache: None });
            }
        }
        choice.binnings.sort_by_key(|binning| binning.bytes(1, 1));
        if choice.can_be_sliced(request, kernel, map) {
            choice.slices = (1..=MAX_SLICES).find(|&slices| choice.bytes_with(slices, 1) <= choice.room).unwrap_or(1);
        }
        while choice.bytes_with(choice.slices, 1) > choice.room {
            let ScatterTarget { slot, bins, statement, .. } =
                *choice.binnings.pop().expect("only bins take room").target;
            let name = request.plan.slot_name(slot);
            let reason = format!("the {bins} elements of `{name}` do not fit a workgroup's memory");
            request.decline::<()>("private bins for all elements", reason, statement);
        }
        if !choice.binnings.is_empty() {
            let fits = |&copies: &u32| copies <= room && choice.bytes_with(choice.slices, copies) <= choice.room;
            let usual = (COPIES_BYTES.min(room) / choice.bytes()).clamp(1, MAX_COPIES);
            choice.copies = request.hint(Tunable::PrivateBins).filter(fits).unwrap_or(1 << usual.ilog2());
        }
        choice
    }

    /// Gives the room that is left to caches of the other targets.
    pub(super) fn add_caches(&mut self, request: &Request, kernel: &Kernel, targets: &'a [ScatterTarget]) {
        let needs_cache = |target: &&ScatterTarget| {
            let is_held = self.binnings.iter().any(|binning| std::ptr::eq(binning.target, *target));
            let decides_time = !kernel.diverges
                && kernel.cost.is_within(target.stores.saturating_mul(MAX_INSTRUCTIONS_PER_CACHED_STORE));
            let least_stores = if decides_time && !request.target.is_software { MIN_CACHED_STORES } else { u64::MAX };
            !is_held && self.is_wanted(request, target, least_stores)
        };
        let others: Vec<&ScatterTarget> = targets.iter().filter(needs_cache).collect();
        let left = (self.room as u32 - self.bytes()).min(CACHES_BYTES);
        for &target in &others {
            let cells = Cell::all(request.plan, target, self.positions);
            let bin_bytes = size_of::<u32>() as u32 + cells.iter().map(|cell| cell.ty.bytes()).sum::<u32>();
            let bins = left / others.len() as u32 / bin_bytes;
            if bins >= MIN_CACHED_BINS {
                self.binnings.push(Binning { target, cells, cache: Some(1 << bins.ilog2()) });
            }
        }
    }

    /// The workgroup memory that it takes.
    pub(super) fn bytes(&self) -> u32 {
        u32::try_from(self.bytes_with(self.slices, self.copies)).expect("the bins fit a workgroup")
    }

    pub(super) fn has_cache(&self) -> bool {
        self.binnings.iter().any(|binning| binning.cache.is_some())
    }

    /// The sums of floats, whose cells take one thread at a time.
    pub(super) fn contended(&self) -> Vec<&'a ScatterTarget> {
        let adds_floats = |binning: &&Binning| {
            binning.target.combine == Combine::Add && binning.cells.iter().any(|cell| cell.ty.is_floating())
        };
        self.binnings.iter().filter(adds_floats).map(|binning| binning.target).collect()
    }

    /// What it holds, in plain words.
    pub(super) fn describe(&self) -> String {
        let mut text = "private bins in workgroup memory".to_owned();
        if self.copies > 1 {
            text += &format!(" in {} copies", self.copies);
        }
        if self.slices > 1 {
            text += &format!(", for one of {} slices of the target each", self.slices);
        }
        if let Some(bins) = self.binnings.iter().find_map(|binning| binning.cache) {
            text += &format!(", with a cache of {bins} for a large target");
        }
        text
    }

    fn bytes_with(&self, slices: u32, copies: u32) -> u64 {
        self.binnings.iter().map(|binning| binning.bytes(slices, copies)).sum()
    }

    /// Whether a hint asks for private bins, or else whether the launch makes so many stores to `target`.
    fn is_wanted(&self, request: &Request, target: &ScatterTarget, least_stores: u64) -> bool {
        match request.hint(Tunable::PrivateBins) {
            Some(copies) => copies > 0,
            None => target.stores.saturating_mul(self.positions.into()) >= least_stores,
        }
    }

    /// Whether each position may run several times, and that pays.
    fn can_be_sliced(&self, request: &Request, kernel: &Kernel, map: &Map) -> bool {
        let is_binned = |op: &Op| self.binnings.iter().any(|binning| binning.target.takes(op));
        let has_other_effects =
            !map.outputs.is_empty() || kernel.any(|op| matches!(op, Op::Store { .. }) && !is_binned(op));
        let is_wanted = !request.target.is_software || request.hint(Tunable::PrivateBins).is_some();
        is_wanted && !has_other_effects && kernel.cost.is_within(MAX_SLICED_INSTRUCTIONS)
    }
}
