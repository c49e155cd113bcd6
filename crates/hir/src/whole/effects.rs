//! What a procedure does with its streams and whether it prints, through every level of calls, and the faults in that.
//!
//! Each procedure gets a summary, its [`Effect`], in a depth-first walk of the call graph that visits callees first. A
//! call then counts as all the reads and stores that its callee makes of the stream that it is given, so no body is
//! looked at twice. Two faults show in the list of a kernel's reads and stores: stores of different kinds to the same
//! data, and a read that may follow a store and would not see it.

use std::sync::Arc;

use cgis_ir::{Combine, FieldPath, StreamParamId, paths_overlap};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checker::procedure_facts;
use crate::decl::{Instance, interface, signature};
use crate::facts::{Access, AccessKind, CallSite, Fault};
use crate::symbol::Storage;
use crate::{Code, Db, Facts, File, ItemKind, Signature, Site, Symbol, limits};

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

/// A read of a stream or a store to it, or to a field of its elements.
#[derive(Clone)]
struct Touch {
    stream: Arc<Symbol>,
    fields: FieldPath,
    kind: TouchKind,
    /// The text in the kernel at hand that does it, or that passes the stream on.
    site: Site,
    /// The read or the store itself.
    origin: Site,
}

#[derive(Clone, Copy, PartialEq)]
enum TouchKind {
    Read,
    Store(Option<Combine>),
}

impl<'a> Effects<'a> {
    /// Works out all effects, and reports clashing stores, stale reads, and reductions that print.
    pub(super) fn new(db: &'a dyn Db, root: File, all: &[&Facts], faults: &mut Vec<Fault>) -> Self {
        let mut effects = Self { db, root, by_instance: FxHashMap::default(), instances: 0 };
        let mut found = Vec::new();
        for facts in all {
            if facts.item.kind == ItemKind::Procedure {
                effects.visit(&Instance::of(facts.item.clone()), &mut found);
            } else {
                for call in &facts.calls {
                    effects.visit(&call.callee, &mut found);
                }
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
        let callee = &call.callee.name;
        let name = &stream.symbol.name;
        let message = format!("`{callee}` combines values in `{name}`, which has the format `{format}`");
        let mut fault = Fault::new(Code::BadWriteback, site, message);
        fault
            .also(store.origin.clone(), "it combines here")
            .also(stream.layout.clone(), "the format")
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
        for call in &facts.calls {
            self.visit(&call.callee, faults);
        }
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

    /// Reports the faults among the `accesses` of one kernel, and returns what they come to.
    fn check_kernel<'f>(
        &self,
        facts: &Facts,
        accesses: impl IntoIterator<Item = &'f Access>,
        faults: &mut Vec<Fault>,
    ) -> Vec<Touch> {
        let mut all: Vec<Touch> = Vec::new();
        for access in accesses {
            let touches = self.touches(facts, access);
            faults.extend(touches.iter().find_map(|touch| self.stale_read(facts, access, touch)));
            for touch in touches {
                if let Some(fault) = all.iter().find_map(|earlier| clash(earlier, &touch)) {
                    faults.push(fault);
                } else if !all
                    .iter()
                    .any(|it| it.overlaps(&touch) && (&it.fields, it.kind) == (&touch.fields, touch.kind))
                {
                    all.push(touch);
                }
            }
        }
        all
    }

    /// What one access does, itself or in the procedure that it passes its stream to.
    fn touches(&self, facts: &Facts, access: &Access) -> Vec<Touch> {
        let site = facts.site(access.range);
        let touch = |kind, inner: &[u32], origin: &Site| Touch {
            stream: access.stream.clone(),
            fields: [&access.fields, inner].concat(),
            kind,
            site: site.clone(),
            origin: origin.clone(),
        };
        match &access.kind {
            AccessKind::Read => vec![touch(TouchKind::Read, &[], &site)],
            AccessKind::Store(combine) => vec![touch(TouchKind::Store(*combine), &[], &site)],
            AccessKind::Pass { callee, param, .. } => {
                let theirs = self.by_instance.get(callee).into_iter().flat_map(|effect| &effect.touches);
                let theirs = theirs.filter(|it| parameter(&it.stream) == Some(*param));
                theirs.map(|it| touch(it.kind, &it.fields, &it.origin)).collect()
            }
        }
    }

    /// The warning for `read`, a touch of `access`, if it is a read and a store to its data may come before it.
    fn stale_read(&self, facts: &Facts, access: &Access, read: &Touch) -> Option<Fault> {
        if read.kind != TouchKind::Read {
            return None;
        }
        let earlier = access.after.iter().map(|&index| &facts.accesses[index]).filter(|it| it.overlaps(access));
        let store = earlier
            .flat_map(|it| self.touches(facts, it))
            .find(|it| it.kind != TouchKind::Read && it.overlaps(read))?;
        let name = &read.stream.name;
        let message = format!("this reads `{name}` as it was before the call, though the kernel may have stored to it");
        let mut fault = Fault::new(Code::StaleRead, read.site.clone(), message);
        let is_earlier = store.site.range.end() <= read.site.range.start();
        fault
            .label("gets the old value")
            .also(store.site, if is_earlier { "stored here" } else { "stored here, in an earlier iteration" });
        if read.origin != read.site {
            fault.also(read.origin.clone(), "by this read");
        }
        fault.help(match parameter(&read.stream) {
            Some(_) => {
                "to see its own stores, declare it `inplace`; if the old value is meant, read it before the store"
            }
            None => "keep the value in a variable, or pass the stream to a procedure that takes it `inplace`",
        });
        Some(fault)
    }
}

/// The stream parameter that `stream` is.
fn parameter(stream: &Symbol) -> Option<StreamParamId> {
    if let Storage::StreamParam { id, .. } = stream.storage { Some(id) } else { None }
}

/// The fault of two stores of different kinds to the same data.
fn clash(earlier: &Touch, later: &Touch) -> Option<Fault> {
    let (TouchKind::Store(first), TouchKind::Store(second)) = (earlier.kind, later.kind) else { return None };
    if first == second || !earlier.overlaps(later) {
        return None;
    }
    let label = |combine| match combine {
        None => "this stores",
        Some(Combine::Add) => "this adds",
        Some(Combine::Min) => "this takes the minimum",
        Some(Combine::Max) => "this takes the maximum",
    };
    let message = format!("one call stores to `{}` in two ways", later.stream.name);
    let mut fault = Fault::new(Code::BadWriteback, later.site.clone(), message);
    fault
        .label(label(second))
        .also(earlier.site.clone(), label(first))
        .help("keep to one of `=`, `+=`, `min=` and `max=` on a stream or on a field of it, or use two calls");
    Some(fault)
}

impl Touch {
    fn overlaps(&self, other: &Self) -> bool {
        self.stream.site == other.stream.site && paths_overlap(&self.fields, &other.fields)
    }
}
