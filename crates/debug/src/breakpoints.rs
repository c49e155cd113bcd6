//! From lines and conditions to the points that they apply to.

use std::sync::Arc;

use cgis_hir::{Database, File, Holder, Probe};
use cgis_ir::{Arena, Arg, Binding, Expr, ExprKind, Function, FunctionId, KernelId, Target};

use super::data::Data;
use super::map::{Map, Point, Setting, Spot};

/// A breakpoint as the user sets it.
#[derive(Clone, Debug)]
pub struct Breakpoint {
    pub id: u32,
    /// From 0.
    pub line: u32,
    pub condition: Option<String>,
}

/// One breakpoint at one point, in one setting.
#[derive(Clone)]
pub(super) struct Trap {
    pub(super) id: u32,
    file: File,
    point: Point,
    setting: Setting,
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
            for setting in map.settings(point) {
                let condition =
                    wanted.condition.as_ref().map(|text| map.scope(db, point, setting).probe(db, text, true));
                match condition.transpose() {
                    Ok(probe) => {
                        self.0.push(Trap { id: wanted.id, file, point, setting, condition: probe.map(Arc::new) })
                    }
                    Err(message) => fault = Some(message),
                }
            }
        }
        match fault.filter(|_| self.0.len() == known) {
            Some(message) => Err(format!("the condition is faulty: {message}")),
            None => Ok(line),
        }
    }

    /// Those at `point`, in this setting.
    pub(super) fn at(&self, point: Point, setting: Setting) -> impl Iterator<Item = &Trap> {
        self.0.iter().filter(move |trap| trap.point == point && trap.setting == setting)
    }

    /// Those that `kernel` may reach, but for the `spent` ones.
    pub(super) fn within(&self, map: &Map, kernel: KernelId, spent: &[u32]) -> Vec<&Trap> {
        let reaches = |trap: &Trap| trap.point.function().is_some_and(|it| map.kernels[&kernel].reach.contains(&it));
        self.0
            .iter()
            .filter(|trap| reaches(trap) && trap.setting == map.kernels[&kernel].setting && !spent.contains(&trap.id))
            .collect()
    }
}

impl Trap {
    /// This as the back end looks for it in `data`. What its condition needs is added to `functions`.
    ///
    /// A condition that reads a stream which the function lacks is left out, so that it is tested in each element.
    pub(super) fn for_search(&self, functions: &mut Arena<Function>, data: &mut Data) -> Option<cgis_exec::Breakpoint> {
        let Point::In(function, Some(stmt)) = self.point else { return None };
        let condition = self.condition.as_ref().and_then(|probe| {
            let args = probe.args.iter().map(|holder| argument(holder, &mut functions[function], data));
            let args = args.collect::<Option<_>>()?;
            let base = functions.len();
            let moved = |id: &FunctionId| FunctionId::new(base + id.index());
            for added in probe.functions.values() {
                functions
                    .push(Function { callees: added.callees.values().iter().map(moved).collect(), ..added.clone() });
            }
            Some(cgis_exec::Condition { function: moved(&probe.function), args })
        });
        Some(cgis_exec::Breakpoint { function, stmt, condition })
    }
}

/// What `function` passes to a condition for `holder`. A global value is a constant, since no launch changes it.
fn argument(holder: &Holder, function: &mut Function, data: &mut Data) -> Option<Arg> {
    let value = match holder {
        Holder::Variable(variable) => return Some(Arg::Place((*variable).into())),
        Holder::Stream(stream) => return Some(Arg::Stream(*stream, Vec::new())),
        Holder::Global(Binding::Scalar(view)) => data.driver.value(view).ok()?,
        Holder::Global(Binding::Size(size)) => data.driver.value(Target::Size(*size)).ok()?,
        Holder::Global(Binding::Element(_) | Binding::Stream(_)) => return None,
        Holder::Extent(..) | Holder::Position | Holder::Counter(_) => unreachable!("a condition finds these by itself"),
    };
    Some(Arg::Value(function.exprs.push(Expr { ty: value.ty.clone(), kind: ExprKind::Constant(value) })))
}

/// Whether a breakpoint on `line` means `spot`: it stays within its procedure, or within CONTROL.
fn may_move(db: &Database, line: u32, spot: &Spot) -> bool {
    let start = spot.file.line_index(db).line_range(line).start();
    line == spot.at.line || cgis_hir::leads_into_body(db, spot.file, start, spot.span.end.into())
}
