//! Kernel fusion: joins neighbouring calls into one kernel, and drops the stores that nothing can see.
//!
//! Two calls can be fused if each position of the second needs only what the same position of the first has computed.
//! The element then passes from one to the other in a variable, and not through memory.
//!
//! [`Fusion::new`] goes through each block of steps, and adds a call to the current group for as long as that holds. It
//! then finds the *live* streams, which are those that the host can see or that some group reads from memory. A
//! reduction may end a group only if the calls before it store to no live stream, since a fold writes nothing but its
//! results. Taking it out of a group makes the streams that it reads live, which can affect other groups, so this
//! repeats until no group changes. [`Fusion::apply`] then builds one function for each group.
//!
//! Kernels that need more of each other stay kernels, but a GPU may run them as one [`crate::Sequence`].

mod flow;
mod join;

use std::sync::Arc;

use cgis_ir::{
    Access, Binding, Domain, Flow, FoldTarget, KernelId, Launch, Packing, Program, Relation, SizeId, SizeRule, Step,
    StepKind, StmtKind, StreamId, StreamView, Work,
};
use rustc_hash::FxHashSet;

use crate::probe::Probes;
use crate::sequence::neighbours;
use crate::{Kernel, Plan};

/// The most instructions of a call that joins a reduction. That gives each thread many positions, and a scan computes
/// each twice, which would cost a longer call more than its store does.
const MAX_FOLDED_INSTRUCTIONS: u64 = 4096;
/// The most calls in one kernel.
const MAX_CALLS: usize = 16;

/// Which calls of a program become one.
#[derive(Debug)]
pub struct Fusion {
    /// Each has two calls or more, in order.
    pub groups: Vec<Vec<KernelId>>,
    /// The streams whose stored elements may be read.
    live: FxHashSet<StreamId>,
    /// Those of them that something other than a kernel reads.
    kept: Vec<StreamId>,
    sizes: Vec<u32>,
}

/// What one parameter of a call does with a stream.
struct Use<'a> {
    view: &'a StreamView,
    flow: Flow,
    /// Whether it reaches other positions than the current one.
    anywhere: bool,
}

/// The function that runs at each position of a call.
fn launch(program: &Program, kernel: KernelId) -> Option<&Launch> {
    program.kernels[kernel].work.launch()
}

fn is_fold(program: &Program, kernel: KernelId) -> bool {
    matches!(program.kernels[kernel].work, Work::Fold { .. })
}

/// The streams that some calls are given, in order.
fn uses<'a>(program: &'a Program, kernels: &[KernelId]) -> Vec<Use<'a>> {
    let all = kernels.iter().filter_map(|&kernel| launch(program, kernel)).flat_map(|launch| {
        let function = &program.functions[launch.function];
        launch.bindings.iter().zip(&function.params).filter_map(|(binding, &param)| match binding {
            Binding::Element(view) => {
                Some(Use { view, flow: flow::real_flow(&program.functions, function, param), anywhere: false })
            }
            Binding::Stream(view) => Some(Use { view, flow: function.flow(param), anywhere: true }),
            Binding::Scalar(_) | Binding::Size(_) => None,
        })
    });
    all.collect()
}

fn contains(outer: &StreamView, inner: &StreamView) -> bool {
    outer.global == inner.global && inner.fields.starts_with(&outer.fields)
}

/// What some calls need from memory, since none before has set it at the same position.
fn exposed<'a>(program: &'a Program, kernels: &[KernelId]) -> Vec<&'a StreamView> {
    let mut set = Vec::<&StreamView>::new();
    let mut needed = Vec::new();
    for &kernel in kernels {
        let uses = uses(program, &[kernel]);
        let is_set = |view| set.iter().any(|earlier| contains(earlier, view));
        needed.extend(uses.iter().filter(|it| it.anywhere || (it.flow.reads() && !is_set(it.view))).map(|it| it.view));
        set.extend(uses.iter().filter(|it| it.flow == Flow::Out && !it.anywhere).map(|it| it.view));
    }
    needed
}

/// Finds the groups of one program.
struct Finder<'a> {
    program: &'a Program,
    /// By size, one that stands for all that must equal it.
    classes: Vec<usize>,
    /// By function, whether it may print or assert.
    logs: Vec<bool>,
    /// In which a call is optimised if its cost matters.
    plan: &'a Plan,
    /// Every launch of CONTROL and of the expansions is in one of these.
    units: Vec<Vec<KernelId>>,
    swapped: Vec<StreamId>,
}

impl<'a> Finder<'a> {
    fn new(plan: &'a Plan) -> Self {
        let program = &*plan.program;
        let sizes = program.sizes.values();
        let same_number = |size: usize| match &sizes[size].rule {
            rule @ SizeRule::Fixed(_) => {
                sizes.iter().position(|other| other.rule == *rule).expect("a size is among the sizes")
            }
            SizeRule::Named | SizeRule::Derived(_) => size,
        };
        let mut classes: Vec<usize> = (0..sizes.len()).map(same_number).collect();
        for constraint in program.constraints.iter().filter(|constraint| constraint.relation == Relation::Equals) {
            let (old, new) = (classes[constraint.left.index()], classes[constraint.right.index()]);
            classes.iter_mut().filter(|class| **class == old).for_each(|class| *class = new);
        }
        let mut logs: Vec<bool> = Vec::new();
        for function in program.functions.values() {
            let mut found = function.callees.values().iter().any(|callee| logs[callee.index()]);
            cgis_ir::walk(&function.body, &mut |stmt| {
                found |= matches!(stmt.kind, StmtKind::Print(_) | StmtKind::Assert { .. });
            });
            logs.push(found);
        }
        Self { program, classes, logs, plan, units: Vec::new(), swapped: Vec::new() }
    }

    fn block(&mut self, steps: &[Step]) {
        let mut group = Vec::new();
        for step in steps {
            if !matches!(step.kind, StepKind::Launch(next) if self.may_follow(&group, next)) && !group.is_empty() {
                self.units.push(std::mem::take(&mut group));
            }
            if let StepKind::Launch(kernel) = &step.kind {
                group.push(*kernel);
            } else if let StepKind::Swap(a, b) = &step.kind {
                self.swapped.extend([a.global, b.global]);
            }
            for block in step.kind.blocks() {
                self.block(block);
            }
        }
        if !group.is_empty() {
            self.units.push(group);
        }
    }

    /// Whether `next` gives the same results if each of its positions runs straight after the group's.
    fn may_follow(&self, group: &[KernelId], next: KernelId) -> bool {
        let program = self.program;
        let Some(&last) = group.last().filter(|&&last| group.len() < MAX_CALLS && !is_fold(program, last)) else {
            return false;
        };
        let (Some(before), Some(after)) = (launch(program, last), launch(program, next)) else { return false };
        let (Domain::Shape(own), Domain::Shape(other)) = (&before.domain, &after.domain) else { return false };
        // Lines come in the order of the calls, and a failed assertion names the first call.
        if self.logs[before.function.index()] || self.logs[after.function.index()] {
            return false;
        }
        let classes = |domain: &[SizeId]| domain.iter().map(|size| self.classes[size.index()]).collect::<Vec<_>>();
        if own.is_empty() || classes(own) != classes(other) {
            return false;
        }
        let earlier = uses(program, group);
        if let Work::Fold { target, .. } = &program.kernels[next].work {
            let is_slow = |&kernel: &KernelId| {
                !Kernel::new(self.plan, kernel, Probes::default()).cost.is_within(MAX_FOLDED_INSTRUCTIONS)
            };
            let overwrites = |view: &StreamView| earlier.iter().any(|used| used.view.overlaps(view));
            let reads_its_target =
                matches!(target, FoldTarget::Blocks(view) | FoldTarget::Prefixes(view, _) if overwrites(view));
            if reads_its_target || group.iter().any(is_slow) {
                return false;
            }
        }
        let clash = |first: &Use, second: &Use| match (first.anywhere, second.anywhere) {
            (false, false) => false,
            (_, true) => first.flow.writes() || second.flow.writes(),
            // Overwriting what was gathered is sound, but within a packing group it would take a copy.
            (true, false) => first.flow.writes() || (second.flow.writes() && is_grouped(program, second.view.global)),
        };
        !uses(program, &[next]).iter().any(|b| earlier.iter().any(|a| a.view.overlaps(b.view) && clash(a, b)))
    }

    /// The streams that CONTROL reads from memory.
    fn read(&self) -> impl Iterator<Item = StreamId> {
        let operands = self.units.iter().flat_map(|unit| match &self.program.kernels[unit[0]].work {
            Work::Product { left, right, .. } => vec![*left, *right],
            Work::Sort { moved, .. } => moved.iter().map(|view| view.global).collect(),
            Work::Map(_) | Work::Fold { .. } => exposed(self.program, unit).iter().map(|view| view.global).collect(),
        });
        operands.chain(self.swapped.iter().copied())
    }
}

fn is_grouped(program: &Program, stream: StreamId) -> bool {
    matches!(program.streams[stream].packing, Packing::Fixed { group: Some(_), .. })
}

/// The streams that can be seen from outside CONTROL. Another program can see all of a packing group.
fn visible(program: &Program) -> impl Iterator<Item = StreamId> {
    let is_extern = |id: StreamId| matches!(program.streams[id].access, Access::Extern(_));
    let own = program.streams.ids().filter(move |&id| is_extern(id) || is_grouped(program, id));
    own.chain(program.show.iter().map(|show| show.stream.global))
}

impl Fusion {
    /// Finds the calls that can be one at these sizes. The `intern` streams in `seen` are stored, even if no call reads
    /// them.
    pub fn new(program: &Arc<Program>, sizes: &[u32], seen: &[StreamId]) -> Self {
        let plan = Plan::without_kernels(program.clone(), sizes);
        let mut finder = Finder::new(&plan);
        finder.block(&program.control);
        for expansion in program.expansions.values() {
            finder.block(&expansion.body);
        }
        loop {
            let live: FxHashSet<StreamId> = visible(program).chain(seen.iter().copied()).chain(finder.read()).collect();
            let stores = |unit: &[KernelId]| {
                uses(program, unit).iter().any(|it| it.flow.writes() && live.contains(&it.view.global))
            };
            let must_end = |unit: &&mut Vec<KernelId>| is_fold(program, unit[unit.len() - 1]) && stores(unit);
            let folds: Vec<_> = finder.units.iter_mut().filter(must_end).filter_map(Vec::pop).collect();
            if folds.is_empty() {
                let kept = visible(program).chain(seen.iter().copied()).chain(finder.swapped).collect();
                let groups = finder.units.into_iter().filter(|unit| unit.len() > 1).collect();
                return Self { groups, live, kept, sizes: sizes.to_vec() };
            }
            finder.units.extend(folds.into_iter().map(|fold| vec![fold]));
        }
    }

    /// The program with each group in the place of its first call. The other calls keep their ids, but never run.
    pub fn apply(&self, program: &Program) -> Program {
        let mut fused = program.clone();
        for group in &self.groups {
            fused.kernels[group[0]] = join::join(program, group, &self.live, &mut fused);
            group[1..].iter().for_each(|&absorbed| fused.kernels[absorbed].reported = false);
        }
        let absorbed = self.groups.iter().flat_map(|group| &group[1..]).copied().collect();
        remove(&mut fused.control, &absorbed);
        for id in fused.expansions.ids() {
            remove(&mut fused.expansions[id].body, &absorbed);
        }
        let found = neighbours::find(&Plan::new(Arc::new(fused.clone()), &self.sizes), &self.kept);
        found.iter().for_each(|it| neighbours::report_as_one(&mut fused, it));
        Program { neighbours: Some(found), ..fused }
    }
}

fn remove(steps: &mut Vec<Step>, kernels: &FxHashSet<KernelId>) {
    steps.retain(|step| !matches!(&step.kind, StepKind::Launch(kernel) if kernels.contains(kernel)));
    for block in steps.iter_mut().flat_map(|step| step.kind.blocks_mut()) {
        remove(block, kernels);
    }
}
