//! A program's hints for all targets, and the choices about a kernel's schedule that hints can make.
//!
//! The code itself holds only the hints of one target, in fields such as [`crate::Loop::max_count`], and that is all
//! that a back end reads. The side table [`Hints`] lets a program be lowered once, before anyone knows which device
//! will run it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Branching, FunctionId, Inlining, Profile, Program, Span, Step, StepId, StepKind, Stmt, StmtId, StmtKind};

/// The answers that hints give to one question, each with its prefix if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hinted<T>(pub Vec<(Option<Profile>, T)>);

/// Every hint of a program, by the place that it applies to. A place without hints has no entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hints {
    pub no_texture_reuse: Option<Hinted<()>>,
    pub inlining: BTreeMap<FunctionId, Hinted<Inlining>>,
    /// For the two sides of an `if`.
    pub accept: BTreeMap<(FunctionId, StmtId), Hinted<Branching>>,
    pub reject: BTreeMap<(FunctionId, StmtId), Hinted<Branching>>,
    /// The `max_count` of loops in procedures, and of those in CONTROL.
    pub loops: BTreeMap<(FunctionId, StmtId), Hinted<u32>>,
    pub control_loops: BTreeMap<StepId, Hinted<u32>>,
    /// By a kernel's span, where its [hints](crate::Kernel::hints) come from, the strongest first. Only wgpu has
    /// schedules, so these are the ones for that profile, and they stay in force for all.
    pub schedules: FxHashMap<Span, Vec<WrittenHint>>,
}

impl<T: Copy> Hinted<T> {
    /// The answer with the prefix `profile`, or else the one with no prefix.
    pub fn get(&self, profile: Profile) -> Option<T> {
        let with_prefix = |wanted| self.0.iter().find(|(prefix, _)| *prefix == wanted).map(|(_, answer)| *answer);
        with_prefix(Some(profile)).or_else(|| with_prefix(None))
    }
}

impl Hints {
    /// Whether the program has no hints at all.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn apply_to_statements(&self, function: FunctionId, block: &mut [Stmt], profile: Profile) {
        for stmt in block {
            let key = (function, stmt.id);
            if let StmtKind::If { accept, reject, .. } = &mut stmt.kind {
                accept.branching = look_up(&self.accept, &key, profile).unwrap_or(Branching::Free);
                reject.branching = look_up(&self.reject, &key, profile).unwrap_or(Branching::Free);
                self.apply_to_statements(function, &mut accept.body, profile);
                self.apply_to_statements(function, &mut reject.body, profile);
            } else if let StmtKind::Loop(repeated) = &mut stmt.kind {
                repeated.max_count = look_up(&self.loops, &key, profile);
                self.apply_to_statements(function, &mut repeated.body, profile);
            }
        }
    }

    fn apply_to_steps(&self, steps: &mut [Step], profile: Profile) {
        for step in steps {
            if let StepKind::Loop { max_count, .. } = &mut step.kind {
                *max_count = look_up(&self.control_loops, &step.id, profile);
            }
            for block in step.kind.blocks_mut() {
                self.apply_to_steps(block, profile);
            }
        }
    }
}

fn look_up<K: Ord, T: Copy>(table: &BTreeMap<K, Hinted<T>>, key: &K, profile: Profile) -> Option<T> {
    table.get(key)?.get(profile)
}

impl Program {
    /// This program with the hints for `profile` in force. It is copied only if it has hints.
    pub fn with_hints(self: &Arc<Self>, profile: Profile) -> Arc<Self> {
        let mut program = self.clone();
        if !self.hints.is_empty() {
            Arc::make_mut(&mut program).apply_hints(profile);
        }
        program
    }

    /// Puts the hints for `profile` in force, in place of those that were. No id changes.
    pub fn apply_hints(&mut self, profile: Profile) {
        let hints = &self.hints;
        self.no_texture_reuse = hints.no_texture_reuse.as_ref().and_then(|hinted| hinted.get(profile)).is_some();
        for id in self.functions.ids() {
            let function = &mut self.functions[id];
            function.inlining = look_up(&hints.inlining, &id, profile).unwrap_or(Inlining::Free);
            hints.apply_to_statements(id, &mut function.body, profile);
        }
        hints.apply_to_steps(&mut self.control, profile);
        for id in self.procedures.ids() {
            hints.apply_to_steps(&mut self.procedures[id].body, profile);
        }
        for id in self.expansions.ids() {
            hints.apply_to_steps(&mut self.expansions[id].body, profile);
        }
    }
}

/// A number of a schedule that a hint can set, and that `cgis tune` searches over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Tunable {
    /// The threads of a workgroup.
    Threads,
    /// The positions that a thread takes at a time.
    PerThread,
    /// The side or the length of a tile in workgroup memory, or 0 for none.
    Tile,
    /// The copies of a combining store's target in workgroup memory, or 0 for none.
    PrivateBins,
    /// The threads that share one position's loop.
    ShareLoop,
    /// The executions of a repeated call in one launch.
    Sweeps,
}

/// A value for some tunables: those that hints ask for, or those that a schedule has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScheduleHints([Option<u32>; Tunable::ALL.len()]);

/// One schedule hint in the text, as it applies to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenHint {
    pub tunable: Tunable,
    pub value: u32,
    pub span: Span,
    /// Whether it stands on a procedure that the kernel calls, and not on its `forall`.
    pub is_inherited: bool,
}

impl Tunable {
    /// Every tunable.
    pub const ALL: [Self; 6] =
        [Self::Threads, Self::PerThread, Self::Tile, Self::PrivateBins, Self::ShareLoop, Self::Sweeps];

    /// The hint that sets it to a number.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Threads => "threads",
            Self::PerThread => "per_thread",
            Self::Tile => "tile",
            Self::PrivateBins => "private_bins",
            Self::ShareLoop => "share_loop",
            Self::Sweeps => "sweeps",
        }
    }

    /// The hint that sets it to 0, if it can be that.
    pub const fn name_of_zero(self) -> Option<&'static str> {
        match self {
            Self::Tile => Some("no_tiles"),
            Self::PrivateBins => Some("no_private_bins"),
            Self::Threads | Self::PerThread | Self::ShareLoop | Self::Sweeps => None,
        }
    }

    /// The hint that sets it to `value`, as in `tile=32` and `no_tiles`.
    pub fn spell(self, value: u32) -> String {
        match self.name_of_zero() {
            Some(name) if value == 0 => name.into(),
            _ => format!("{}={value}", self.name()),
        }
    }

    /// The value that turns its transformation off. A schedule that does not mention the tunable has this one.
    pub const fn off(self) -> Option<u32> {
        match self {
            Self::Tile | Self::PrivateBins => Some(0),
            Self::ShareLoop | Self::Sweeps => Some(1),
            Self::Threads | Self::PerThread => None,
        }
    }
}

impl ScheduleHints {
    /// The value of one tunable, if it has one.
    pub fn get(self, tunable: Tunable) -> Option<u32> {
        self.0[tunable as usize]
    }

    /// These, with `value` for `tunable`.
    #[must_use]
    pub fn with(mut self, tunable: Tunable, value: u32) -> Self {
        self.0[tunable as usize] = Some(value);
        self
    }

    /// These, and those of `weaker` for the other tunables.
    #[must_use]
    pub fn or(self, weaker: Self) -> Self {
        Self(Tunable::ALL.map(|tunable| self.get(tunable).or(weaker.get(tunable))))
    }

    /// The tunables that have a value.
    pub fn iter(self) -> impl Iterator<Item = (Tunable, u32)> {
        Tunable::ALL.into_iter().filter_map(move |tunable| Some((tunable, self.get(tunable)?)))
    }

    /// Whether no tunable has one.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

/// The first value for each tunable counts.
impl FromIterator<(Tunable, u32)> for ScheduleHints {
    fn from_iter<I: IntoIterator<Item = (Tunable, u32)>>(values: I) -> Self {
        values
            .into_iter()
            .fold(Self::default(), |hints, (tunable, value)| hints.or(Self::default().with(tunable, value)))
    }
}

/// As they stand in a `#HINT(…)`.
impl fmt::Display for ScheduleHints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<String> = self.iter().map(|(tunable, value)| tunable.spell(value)).collect();
        f.write_str(&entries.join(", "))
    }
}
