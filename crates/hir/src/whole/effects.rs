//! What a procedure does with its streams and whether it prints, through every level of calls, and the faults in that.

mod touches;

use cgis_ir::StreamParamId;
use rustc_hash::{FxHashMap, FxHashSet};

use self::touches::{Touch, TouchKind, parameter};
use crate::checker::procedure_facts;
use crate::decl::{Instance, interface, signature};
use crate::facts::{CallSite, Fault};
use crate::symbol::Storage;
use crate::{Code, Db, Facts, File, ItemKind, Signature, Site, limits};

/// One size of a stream parameter.
pub(super) type Axis = (StreamParamId, usize);

/// What one procedure does, with all that it calls.
#[derive(Default)]
pub(super) struct Effect {
    /// Pairs of sizes that have to agree. No pair follows from the others.
    pub equal: Vec<(Axis, Axis)>,
    /// No two are alike, and `inplace` parameters have none.
    touches: Vec<Touch>,
    /// A `print` or an `assert` that it reaches.
    log: Option<Site>,
}

/// The effect of each procedure, and of each instance of a template, since only its types tell fields from components.
pub(super) struct Effects<'db> {
    db: &'db dyn Db,
    root: File,
    by_instance: FxHashMap<Instance, Effect>,
    /// How many of those have types.
    instances: usize,
}

impl<'db> Effects<'db> {
    /// Works out all effects, and reports clashing stores, stale reads, and reductions that print.
    pub(super) fn new(db: &'db dyn Db, root: File, all: &[&Facts], faults: &mut Vec<Fault>) -> Self {
        let mut effects = Self { db, root, by_instance: FxHashMap::default(), instances: 0 };
        let mut found = Vec::new();
        for facts in all {
            if facts.item.kind == ItemKind::Procedure {
                effects.visit(&Instance::of(facts.item.clone()), &mut found);
            } else {
                facts.calls.iter().for_each(|call| effects.visit(&call.callee, &mut found));
                effects.check_steps(facts, &mut found);
            }
        }
        // A template and its instances have most of their faults in common.
        let mut seen = FxHashSet::default();
        faults.extend(found.into_iter().filter(|fault| seen.insert((fault.code, fault.primary.place.clone()))));
        effects
    }

    /// Reports the calls in CONTROL that combine values in a stream with a format.
    pub(super) fn report_narrow_streams(&self, all: &[&Facts], faults: &mut Vec<Fault>) {
        for facts in all.iter().filter(|facts| facts.item.kind == ItemKind::Step && !facts.broken) {
            faults.extend(facts.calls.iter().filter_map(|call| self.narrow_combining(facts.site(call.range), call)));
        }
    }

    fn narrow_combining(&self, site: Site, call: &CallSite) -> Option<Fault> {
        let mut combining = self.of(call)?.touches.iter().filter(|it| matches!(it.kind, TouchKind::Store(Some(_))));
        let (store, stream, format) = combining.find_map(|store| {
            let arg = call.streams.iter().find(|arg| Some(arg.param) == parameter(&store.stream))?;
            let Storage::Stream(id, _) = arg.stream.storage else { return None };
            let stream = interface(self.db, self.root).stream(id);
            Some((store, stream, stream.packing?.format()?.name()))
        })?;
        let (callee, name) = (&call.callee.name, &stream.symbol.name);
        let message = format!("`{callee}` combines values in `{name}`, which has the format `{format}`");
        let mut fault = Fault::new(Code::BadWriteback, site, message);
        (fault.also(store.origin.clone(), "it combines here").also(stream.layout.clone(), "the format"))
            .help("combine in a stream without a format, and copy that in a later call");
        Some(fault)
    }

    /// The effect of what `call` reaches. A procedure of steps has none.
    pub(super) fn of(&self, call: &CallSite) -> Option<&Effect> {
        self.by_instance.get(&call.callee)
    }

    fn visit(&mut self, instance: &Instance, faults: &mut Vec<Fault>) {
        let has_types = !instance.types.is_empty();
        if self.by_instance.contains_key(instance) || has_types && self.instances > limits::INSTANCES {
            return;
        }
        self.instances += usize::from(has_types);
        // A procedure on a cycle meets itself as having no effect.
        self.by_instance.insert(instance.clone(), Effect::default());
        let facts = procedure_facts(self.db, self.root, instance.clone());
        facts.calls.iter().for_each(|call| self.visit(&call.callee, faults));
        if facts.holds_steps {
            return self.check_steps(facts, faults);
        }
        let signature = signature(self.db, self.root, instance.clone());
        let mut found = Vec::new();
        let mut effect = Effect {
            equal: Vec::new(),
            touches: self.check_kernel(facts, &facts.accesses, &mut found),
            log: facts.first_log.map(|range| facts.site(range)),
        };
        effect.share_named_sizes(signature);
        for (call, callee) in facts.calls.iter().filter_map(|call| Some((call, self.of(call)?))) {
            effect.inherit_sizes(call, callee);
            effect.log = effect.log.take().or(callee.log.clone());
            if signature.is_reduction() {
                found.extend(self.log_in_reduction(facts, call));
            }
        }
        if !facts.broken {
            faults.append(&mut found);
        }
        self.by_instance.insert(instance.clone(), effect);
    }

    /// Checks the kernels that are written in steps, and the arguments of their reductions.
    fn check_steps(&self, facts: &Facts, faults: &mut Vec<Fault>) {
        if facts.broken {
            return;
        }
        for kernel in &facts.kernels {
            self.check_kernel(facts, facts.accesses.iter().filter(|it| kernel.contains_range(it.range)), faults);
        }
        let is_reduction = |call: &&CallSite| signature(self.db, self.root, call.callee.clone()).is_reduction();
        for reduction in facts.calls.iter().filter(is_reduction) {
            let inner =
                facts.calls.iter().filter(|it| it.range != reduction.range && reduction.range.contains_range(it.range));
            faults.extend(inner.filter_map(|call| self.log_in_reduction(facts, call)));
        }
    }

    /// The fault of a `call` that is a part of a reduction, if it prints or asserts.
    fn log_in_reduction(&self, facts: &Facts, call: &CallSite) -> Option<Fault> {
        let log = self.of(call)?.log.clone()?;
        let message = format!("`{}` has a `print` or an `assert`, so a reduction cannot call it", call.callee.name);
        let mut fault = Fault::new(Code::BadReduction, facts.site(call.range), message);
        fault.also(log, "this one").help("call it in a `forall` of its own");
        Some(fault)
    }
}

impl Effect {
    fn share_named_sizes(&mut self, signature: &Signature) {
        let mut named = Vec::new();
        for (stream, param) in signature.streams() {
            for (axis, name) in param.sizes.iter().enumerate().filter(|(_, name)| name.is_some()) {
                match named.iter().find(|(known, _)| *known == name) {
                    Some(&(_, first)) => self.equate(first, (stream, axis)),
                    None => named.push((name, (stream, axis))),
                }
            }
        }
    }

    /// Adds the sizes that have to agree because `call`, whose effect is `callee`, hands streams on.
    fn inherit_sizes(&mut self, call: &CallSite, callee: &Self) {
        let handed = |param| parameter(&call.streams.iter().find(|arg| arg.param == param)?.stream);
        for &((a, first), (b, second)) in &callee.equal {
            if let Some((a, b)) = handed(a).zip(handed(b)) {
                self.equate((a, first), (b, second));
            }
        }
    }

    fn equate(&mut self, a: Axis, b: Axis) {
        let leader = |axis| {
            let up = |axis: &Axis| self.equal.iter().find(|(_, follower)| follower == axis).map(|(leader, _)| *leader);
            std::iter::successors(Some(axis), up).last().unwrap_or(axis)
        };
        let (a, b) = (leader(a), leader(b));
        if a != b {
            self.equal.push((a, b));
        }
    }
}
