//! The stages of a stencil in their order, with where each of their loads finds its value.
//!
//! A *stage* is a kernel on the grid, and a *call* is one execution of it, so four sweeps are four calls of one stage.
//! Each call makes a new [`Version`] of the leaves that it writes. A load is bound to the latest version before its
//! call, and a walk backwards then finds how far beyond the grid each version is read.

use std::collections::BTreeSet;
use std::rc::Rc;

use cgis_ir::{Border, SlotId};
use rustc_hash::FxHashMap;

use super::grid::GridMapping;
use super::neighbours::{BORDERS, Offsets};
use super::stage::{Load, Stage};
use crate::schedule::Request;
use crate::{Kernel, Plan, Work, positions};

/// What a sequence is kept from.
pub(super) const MERGING: &str = "several stencil steps a launch";
/// The most cells of a grid. Coordinates and indices then have room beyond it.
const MAX_CELLS: u64 = 1 << 30;

/// The contents of a leaf at some point of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Version {
    pub(super) slot: SlotId,
    /// The call that has written it, unless it is still as it lies in memory.
    pub(super) call: Option<usize>,
}

/// One execution of a stage.
pub(super) struct StageCall<'a> {
    pub(super) stage: Rc<Stage<'a>>,
    /// For each load, the neighbour that it reads, unless it goes to memory by its own coordinates.
    pub(super) neighbours: Vec<Option<(Version, Offsets)>>,
    /// For each leaf that the stage stores to, what the cells keep that it leaves out.
    pub(super) kept: Vec<Version>,
    /// By axis, whether it reads only its own coordinate. It then gives the right value outside the grid by running at
    /// the position that the border leads to.
    pub(super) is_flat: [bool; 3],
}

/// Calls over one grid.
pub(super) struct Pipeline<'a> {
    pub(super) grid: Vec<u32>,
    pub(super) calls: Vec<StageCall<'a>>,
    /// That of all neighbours.
    pub(super) border: Border,
    /// The leaves that are loaded from memory, and the last versions of those that go there.
    pub(super) loaded: BTreeSet<SlotId>,
    pub(super) stored: Vec<Version>,
    reaches: FxHashMap<Version, [u32; 3]>,
}

/// The stages of kernels, if they are maps over one grid. A kernel that occurs several times is analysed once.
pub(super) fn stages<'a>(plan: &Plan, kernels: &[&'a Kernel]) -> Option<Vec<Rc<Stage<'a>>>> {
    let mut grid = Vec::new();
    for kernel in kernels {
        let Work::Map(map) = &kernel.work else { return None };
        let own = GridMapping::natural_grid(plan, &map.function)?;
        if own.len() > grid.len() {
            grid = own;
        }
    }
    if grid.is_empty() || positions::count(&grid) > MAX_CELLS {
        return None;
    }
    let mut stages: Vec<Rc<Stage>> = Vec::new();
    for (number, &kernel) in kernels.iter().enumerate() {
        stages.push(match kernels[..number].iter().position(|&earlier| std::ptr::eq(earlier, kernel)) {
            Some(earlier) => Rc::clone(&stages[earlier]),
            None => Rc::new(Stage::new(plan, kernel, &grid)?),
        });
    }
    Some(stages)
}

impl<'a> Pipeline<'a> {
    /// Joins stages, if each reads what earlier ones write only as neighbours, and all under one border.
    pub(super) fn new(request: &mut Request, stages: &[Rc<Stage<'a>>], unstored: &BTreeSet<SlotId>) -> Option<Self> {
        let mut pipeline = Self {
            grid: stages[0].mapping.grid.clone(),
            calls: Vec::new(),
            border: common_border(request, stages)?,
            loaded: BTreeSet::new(),
            stored: Vec::new(),
            reaches: FxHashMap::default(),
        };
        for stage in stages {
            pipeline.push(stage);
        }
        let written: BTreeSet<SlotId> = stages.iter().flat_map(|stage| stage.written.clone()).collect();
        pipeline.stored = written.difference(unstored).map(|&slot| pipeline.latest(slot)).collect();
        pipeline.find_reaches();
        (!pipeline.stored.is_empty()).then_some(pipeline)
    }

    /// How far outside the grid a version must be right along each axis.
    pub(super) fn reach(&self, version: Version) -> [u32; 3] {
        self.reaches.get(&version).copied().unwrap_or_default()
    }

    /// The same for all that a call writes.
    pub(super) fn reach_of_call(&self, call: usize) -> [u32; 3] {
        let reaches = self.calls[call].stage.written.iter().map(|&slot| self.reach(Version { slot, call: Some(call) }));
        reaches.fold([0; 3], |most, reach| [0, 1, 2].map(|axis| most[axis].max(reach[axis])))
    }

    fn latest(&self, slot: SlotId) -> Version {
        Version { slot, call: self.calls.iter().rposition(|call| call.stage.written.contains(&slot)) }
    }

    fn push(&mut self, stage: &Rc<Stage<'a>>) {
        let mut neighbours = Vec::new();
        for Load { slot, neighbour, .. } in &stage.loads {
            let version = self.latest(*slot);
            if version.call.is_none() {
                self.loaded.insert(*slot);
            }
            let neighbour = neighbour.as_ref().filter(|neighbour| neighbour.borders.contains(&self.border));
            neighbours.push(neighbour.map(|neighbour| (version, neighbour.offsets)));
        }
        let kept = stage.written[stage.result_count..].iter().map(|&slot| self.latest(slot)).collect();
        let is_flat = [0, 1, 2].map(|axis| neighbours.iter().flatten().all(|(_, offsets)| offsets[axis] == 0));
        self.calls.push(StageCall { stage: Rc::clone(stage), neighbours, kept, is_flat });
    }

    fn find_reaches(&mut self) {
        for (number, call) in self.calls.iter().enumerate().rev() {
            let own = self.reach_of_call(number);
            let kept = call.kept.iter().map(|&version| (version, [0; 3]));
            for (version, offsets) in call.neighbours.iter().flatten().copied().chain(kept) {
                let reach = self.reaches.entry(version).or_default();
                for axis in 0..3 {
                    let needed = if call.is_flat[axis] { own[axis] } else { offsets[axis].unsigned_abs() };
                    reach[axis] = reach[axis].max(needed);
                }
            }
        }
    }
}

/// The border that suits all loads of what earlier stages write, and the most of the others.
fn common_border(request: &mut Request, stages: &[Rc<Stage>]) -> Option<Border> {
    let mut borders = BORDERS.to_vec();
    for (number, stage) in stages.iter().enumerate() {
        let is_written = |load: &&Load| stages[..number].iter().any(|earlier| earlier.written.contains(&load.slot));
        for load in stage.loads.iter().filter(is_written) {
            let name = request.plan.slot_name(load.slot);
            let Some(neighbour) = &load.neighbour else {
                let reason = format!("`{name}` is not read at a constant distance from the position");
                return if load.slides { request.decline(MERGING, reason, load.statement) } else { None };
            };
            borders.retain(|border| neighbour.borders.contains(border));
            if borders.is_empty() {
                let reason = format!("`{name}` is read with another border than the streams before it");
                return request.decline(MERGING, reason, load.statement);
            }
        }
    }
    let neighbours = || stages.iter().flat_map(|stage| &stage.loads).filter_map(|load| load.neighbour.as_ref());
    borders.into_iter().min_by_key(|border| neighbours().filter(|it| !it.borders.contains(border)).count())
}
