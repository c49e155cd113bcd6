//! From the breakpoints that a user sets to the points that they apply to.

mod hit_count;
mod hits;
mod log_message;
mod search;

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_hir::{Database, Expression, File, Scope};
use cgis_ir::KernelId;

use self::hit_count::HitCount;
pub(super) use self::hits::Tally;
use self::log_message::LogMessage;
use super::map::{Map, Point, Setting, Spot};

/// A breakpoint as the user sets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breakpoint {
    /// One that is set again with the same id goes on counting its hits.
    pub id: u32,
    /// From 0.
    pub line: u32,
    pub condition: Option<String>,
    /// Which hits count, such as `>= 5`.
    pub hit_count: Option<String>,
    /// What to print instead of stopping, with expressions in braces.
    pub log_message: Option<String>,
}

/// What has become of a breakpoint.
#[derive(Clone, Debug)]
pub enum Placement {
    /// It has moved to this line. With a `fault`, its texts fit only some of the launches or calls that come there.
    Placed { line: u32, fault: Option<String> },
    /// The run cannot come to it, for this reason.
    Unreached(&'static str),
    /// One of its texts has this fault.
    Faulty(String),
}

/// One breakpoint at one point, in one setting.
#[derive(Clone)]
pub(super) struct Trap {
    id: u32,
    file: File,
    point: Point,
    setting: Setting,
    condition: Option<Arc<Expression>>,
    hit_count: Option<HitCount>,
    log_message: Option<Arc<LogMessage>>,
}

/// All breakpoints.
#[derive(Clone, Default)]
pub(super) struct Traps(Vec<Trap>);

impl Traps {
    /// Replaces those of `file`.
    pub(super) fn replace(
        &mut self,
        db: &Database,
        map: &Map,
        file: Option<File>,
        wanted: &[Breakpoint],
    ) -> Vec<Placement> {
        let Some(file) = file else {
            return vec![Placement::Unreached("this file is not part of the program"); wanted.len()];
        };
        self.0.retain(|trap| trap.file != file);
        wanted.iter().map(|wanted| self.add(db, map, file, wanted)).collect()
    }

    fn add(&mut self, db: &Database, map: &Map, file: File, wanted: &Breakpoint) -> Placement {
        let mut spots: Vec<(Point, Spot)> = map.spots.iter().map(|(point, spot)| (*point, *spot)).collect();
        spots.retain(|(_, spot)| spot.file == file && spot.breaks && spot.at.line >= wanted.line);
        spots.sort_by_key(|(_, spot)| spot.span.start);
        let Some((_, first)) = spots.first().filter(|(_, spot)| may_move(db, wanted.line, spot)) else {
            return Placement::Unreached("CONTROL reaches no statement here");
        };
        let (line, known) = (first.at.line, self.0.len());
        // The texts need fit only one statement of the line, since a name may be declared there. They should do so in
        // each instance of its procedure, and in each setting.
        let mut faults = BTreeMap::new();
        for &(point, _) in spots.iter().take_while(|(_, spot)| spot.at.line == line) {
            for setting in map.settings(point) {
                let case = (point.function().map(|function| function.index()), setting);
                match Trap::new(db, &map.scope(db, point, setting), wanted, file, point, setting) {
                    Ok(trap) => {
                        self.0.push(trap);
                        faults.insert(case, None);
                    }
                    Err(fault) => {
                        faults.entry(case).or_insert(Some(fault));
                    }
                }
            }
        }
        // A line such as `forall (v in S) v = 0;` is both a step and a kernel, and the texts are meant for one of them.
        let is_in_kernel = self.0[known..].iter().any(|trap| trap.point.function().is_some());
        let is_step = self.0[known..].iter().any(|trap| trap.point.function().is_none());
        if self.0.len() > known {
            faults.retain(|(function, _), _| if function.is_some() { is_in_kernel } else { is_step });
        }
        match faults.into_values().flatten().last() {
            Some(fault) if self.0.len() == known => Placement::Faulty(fault),
            fault => Placement::Placed { line, fault },
        }
    }

    /// Whether there is one that is no log point.
    pub(super) fn can_stop(&self) -> bool {
        self.0.iter().any(|trap| trap.log_message.is_none())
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
    fn new(
        db: &Database,
        scope: &Scope,
        wanted: &Breakpoint,
        file: File,
        point: Point,
        setting: Setting,
    ) -> Result<Self, String> {
        let condition = wanted.condition.as_ref().map(|text| scope.condition(db, text).map(Arc::new));
        let hit_count = wanted.hit_count.as_deref().map(HitCount::parse);
        let log_message = wanted.log_message.as_ref().map(|text| LogMessage::new(db, scope, text).map(Arc::new));
        Ok(Self {
            id: wanted.id,
            file,
            point,
            setting,
            condition: condition.transpose().map_err(|fault| format!("the condition is faulty: {fault}"))?,
            hit_count: hit_count.transpose().map_err(|fault| format!("the hit count is faulty: {fault}"))?,
            log_message: log_message.transpose().map_err(|fault| format!("the log message is faulty: {fault}"))?,
        })
    }
}

/// Whether a breakpoint on `line` means `spot`: it stays within its procedure, or within CONTROL.
fn may_move(db: &Database, line: u32, spot: &Spot) -> bool {
    let start = spot.file.line_index(db).line_range(line).start();
    line == spot.at.line || cgis_hir::leads_into_body(db, spot.file, start, spot.span.end.into())
}
