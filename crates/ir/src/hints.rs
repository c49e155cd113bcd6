//! A program's hints for all targets.
//!
//! The code itself holds only those of one target, in fields such as [`crate::Loop::max_count`], and that is all that a
//! back end reads. This side table lets a program be lowered once, before anyone knows which device will run it.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    Branching, FunctionId, Inlining, Profile, Program, Span, Step, StepId, StepKind, Stmt, StmtId, StmtKind,
    WrittenHint,
};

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
