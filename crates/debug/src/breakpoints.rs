//! From the breakpoints that a user sets to the points that they apply to.

mod hits;
mod search;

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_hir::{Database, Expression, File, Scope};
use cgis_ir::KernelId;

pub(super) use self::hits::HitCounter;
use self::hits::{HitCount, LogMessage};
pub(super) use self::search::{STUCK_ITERATIONS, find_stuck};
use super::map::{Context, Point, SourceMap, SourcePlace, Stops};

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

/// A breakpoint that is bound to one point, in one context.
#[derive(Clone)]
pub(super) struct BoundBreakpoint {
    id: u32,
    file: File,
    point: Point,
    context: Context,
    condition: Option<Arc<Expression>>,
    hit_count: Option<HitCount>,
    log_message: Option<Arc<LogMessage>>,
}

/// All breakpoints.
#[derive(Clone, Default)]
pub(super) struct Breakpoints(Vec<BoundBreakpoint>);

impl Breakpoints {
    /// Replaces those of `file`.
    pub(super) fn replace(
        &mut self,
        db: &Database,
        map: &SourceMap,
        file: Option<File>,
        wanted: &[Breakpoint],
    ) -> Vec<Placement> {
        let Some(file) = file else {
            return vec![Placement::Unreached("this file is not part of the program"); wanted.len()];
        };
        self.0.retain(|breakpoint| breakpoint.file != file);
        wanted.iter().map(|wanted| self.add(db, map, file, wanted)).collect()
    }

    fn add(&mut self, db: &Database, map: &SourceMap, file: File, wanted: &Breakpoint) -> Placement {
        let mut places: Vec<(Point, SourcePlace)> = map.places.iter().map(|(point, place)| (*point, *place)).collect();
        places.retain(|(_, place)| {
            place.file == file && place.stops == Stops::AlsoBreakpoints && place.at.line >= wanted.line
        });
        places.sort_by_key(|(_, place)| place.span.start);
        let Some((_, first)) = places.first().filter(|(_, place)| may_move(db, wanted.line, place)) else {
            return Placement::Unreached("CONTROL reaches no statement here");
        };
        let line = first.at.line;
        let known = self.0.len();
        // The texts need fit only one statement of the line, since a name may be declared there. They should do so in
        // each instance of its procedure, and in each context.
        let mut faults = BTreeMap::new();
        for &(point, _) in places.iter().take_while(|(_, place)| place.at.line == line) {
            for context in map.contexts(point) {
                let case = (point.function().map(|function| function.index()), context);
                match BoundBreakpoint::new(db, &map.scope(db, point, context), wanted, file, point, context) {
                    Ok(breakpoint) => {
                        self.0.push(breakpoint);
                        faults.insert(case, None);
                    }
                    Err(fault) => {
                        faults.entry(case).or_insert(Some(fault));
                    }
                }
            }
        }
        // A line such as `forall (v in S) v = 0;` is both a step and a kernel, and the texts are meant for one of them.
        let is_in_kernel = self.0[known..].iter().any(|breakpoint| breakpoint.point.function().is_some());
        let is_step = self.0[known..].iter().any(|breakpoint| breakpoint.point.function().is_none());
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
        self.0.iter().any(|breakpoint| breakpoint.log_message.is_none())
    }

    /// Those at `point`, in this context.
    pub(super) fn at(&self, point: Point, context: Context) -> impl Iterator<Item = &BoundBreakpoint> {
        self.0.iter().filter(move |breakpoint| breakpoint.point == point && breakpoint.context == context)
    }

    /// Those that `kernel` may reach, but for the `spent` ones.
    pub(super) fn within(&self, map: &SourceMap, kernel: KernelId, spent: &[u32]) -> Vec<&BoundBreakpoint> {
        let reaches = |breakpoint: &BoundBreakpoint| {
            breakpoint.point.function().is_some_and(|it| map.kernels[&kernel].reach.contains(&it))
        };
        self.0
            .iter()
            .filter(|breakpoint| {
                reaches(breakpoint)
                    && breakpoint.context == map.kernels[&kernel].context
                    && !spent.contains(&breakpoint.id)
            })
            .collect()
    }
}

impl BoundBreakpoint {
    fn new(
        db: &Database,
        scope: &Scope,
        wanted: &Breakpoint,
        file: File,
        point: Point,
        context: Context,
    ) -> Result<Self, String> {
        let condition = wanted.condition.as_ref().map(|text| scope.condition(db, text).map(Arc::new));
        let hit_count = wanted.hit_count.as_deref().map(HitCount::parse);
        let log_message = wanted.log_message.as_ref().map(|text| LogMessage::new(db, scope, text).map(Arc::new));
        Ok(Self {
            id: wanted.id,
            file,
            point,
            context,
            condition: condition.transpose().map_err(|fault| format!("the condition is faulty: {fault}"))?,
            hit_count: hit_count.transpose().map_err(|fault| format!("the hit count is faulty: {fault}"))?,
            log_message: log_message.transpose().map_err(|fault| format!("the log message is faulty: {fault}"))?,
        })
    }
}

/// Whether a breakpoint on `line` means `place`: it stays within its procedure, or within CONTROL.
fn may_move(db: &Database, line: u32, place: &SourcePlace) -> bool {
    let start = place.file.line_index(db).line_range(line).start();
    line == place.at.line || cgis_hir::leads_into_body(db, place.file, start, place.span.end.into())
}
