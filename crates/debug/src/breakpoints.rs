//! From lines and conditions to the points that they apply to.

use std::collections::BTreeSet;
use std::sync::Arc;

use cgis_hir::{Database, File, Holder, Probe};
use cgis_ir::{Arena, Arg, Function, FunctionId, KernelId};

use super::map::{Map, Point, Spot};

/// A breakpoint as the user sets it.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    pub id: u32,
    /// From 0.
    pub line: u32,
    pub condition: Option<String>,
}

/// One breakpoint at one point, for launches of so many dimensions.
#[derive(Clone)]
pub(super) struct Trap {
    pub(super) id: u32,
    file: File,
    point: Point,
    axes: u8,
    pub(super) condition: Option<Arc<Probe>>,
}

/// All breakpoints.
#[derive(Clone, Default)]
pub(super) struct Traps(Vec<Trap>);

impl Traps {
    /// Replaces those of `file`. Returns the line of each new one, or why it has none.
    pub(super) fn replace(
        &mut self,
        db: &Database,
        map: &Map,
        file: Option<File>,
        wanted: &[Breakpoint],
    ) -> Vec<Result<u32, String>> {
        self.0.retain(|trap| Some(trap.file) != file);
        let add = |wanted| self.add(db, map, file.ok_or("this file is not part of the program")?, wanted);
        wanted.iter().map(add).collect()
    }

    fn add(&mut self, db: &Database, map: &Map, file: File, wanted: &Breakpoint) -> Result<u32, String> {
        let mut spots: Vec<(Point, Spot)> = map.spots.iter().map(|(point, spot)| (*point, *spot)).collect();
        spots.retain(|(_, spot)| spot.file == file && spot.breaks && spot.at.line >= wanted.line);
        spots.sort_by_key(|(_, spot)| spot.span.start);
        let first = spots.first().filter(|(_, spot)| may_move(db, wanted.line, spot));
        let line = first.ok_or("CONTROL reaches no statement here")?.1.at.line;
        let (known, mut fault) = (self.0.len(), None);
        for &(point, _) in spots.iter().take_while(|(_, spot)| spot.at.line == line) {
            let axes: BTreeSet<u8> = match point.function() {
                Some(function) => {
                    map.reach.iter().filter(|(_, all)| all.contains(&function)).map(|(&it, _)| map.axes(it)).collect()
                }
                None => [0].into(),
            };
            for axes in axes {
                let condition = wanted.condition.as_ref().map(|text| map.scope(db, point, axes).probe(db, text, true));
                match condition.transpose() {
                    Ok(probe) => self.0.push(Trap { id: wanted.id, file, point, axes, condition: probe.map(Arc::new) }),
                    Err(message) => fault = Some(message),
                }
            }
        }
        match fault.filter(|_| self.0.len() == known) {
            Some(message) => Err(format!("the condition is faulty: {message}")),
            None => Ok(line),
        }
    }

    /// Those at `point`, in a launch of so many dimensions.
    pub(super) fn at(&self, point: Point, axes: u8) -> impl Iterator<Item = &Trap> {
        self.0.iter().filter(move |trap| trap.point == point && trap.axes == axes)
    }

    /// Those that `kernel` may reach, but for the `spent` ones.
    pub(super) fn within(&self, map: &Map, kernel: KernelId, spent: &[u32]) -> Vec<&Trap> {
        let reaches = |trap: &Trap| trap.point.function().is_some_and(|it| map.reach[&kernel].contains(&it));
        self.0
            .iter()
            .filter(|trap| reaches(trap) && trap.axes == map.axes(kernel) && !spent.contains(&trap.id))
            .collect()
    }
}

impl Trap {
    /// This as the back end looks for it. The functions of its condition are added to `functions`.
    pub(super) fn for_search(&self, functions: &mut Arena<Function>) -> Option<cgis_exec::Breakpoint> {
        let Point::In(function, Some(stmt)) = self.point else { return None };
        let condition = self.condition.as_ref().map(|probe| {
            let base = functions.len();
            let moved = |id: &FunctionId| FunctionId::new(base + id.index());
            for added in probe.functions.values() {
                functions
                    .push(Function { callees: added.callees.values().iter().map(moved).collect(), ..added.clone() });
            }
            let args = probe.args.iter().filter_map(|holder| match *holder {
                Holder::Variable(variable) => Some(Arg::Place(variable.into())),
                Holder::Stream(stream) => Some(Arg::Stream(stream, Vec::new())),
                Holder::Extent(..) | Holder::Position | Holder::Global(_) => None,
            });
            cgis_exec::Condition { function: moved(&probe.function), args: args.collect() }
        });
        Some(cgis_exec::Breakpoint { function, stmt, condition })
    }
}

/// Whether a breakpoint on `line` means `spot`: it stays within its procedure, or within CONTROL.
fn may_move(db: &Database, line: u32, spot: &Spot) -> bool {
    let start = spot.file.line_index(db).line_range(line).start();
    line == spot.at.line || cgis_hir::leads_into_body(db, spot.file, start, spot.span.end.into())
}
