//! Unifies sizes over the whole program, in text order.
//!
//! The sizes that have to agree are kept in a union-find structure. A fixed number is always the representative of its
//! set, so uniting two sets that both have one is a mismatch. Each link remembers the requirement that made it, so that
//! the message can show the step which gave a size its value. Paths are not compressed, which keeps those links and
//! lets the unions of a faulty step be undone.
//!
//! A call needs whatever its callee does. [`Equalities`] sums that up for each procedure, as pairs of its parameters'
//! sizes, and a call turns the pairs into constraints on the streams that it passes.

use cgis_ir::{Packing, Relation, SizeId, StreamId, StreamParamId};
use rustc_hash::FxHashMap;

use crate::checker::{Needs, ShapeConstraint, Steps, run_lines, step, steps_body};
use crate::decl::{Instance, Interface, Rule, interface, signature, sources};
use crate::facts::{CallSite, Fault};
use crate::symbol::Storage;
use crate::whole::effects::{Axis, Effects};
use crate::{Code, Db, Facts, File, Item, ItemKind, Site, SymbolKind};

/// What a step needs of two sizes.
pub(crate) struct Requirement {
    pub sizes: (SizeId, SizeId),
    pub relation: Relation,
    pub streams: [StreamId; 2],
    pub site: Site,
}

impl Requirement {
    /// What `tie`, which stands in `item`, needs.
    pub(crate) fn of(constraint: &ShapeConstraint, item: &Item) -> impl Iterator<Item = Self> {
        let ShapeConstraint { streams, relation, range, .. } = *constraint;
        constraint.sizes.iter().filter(|(a, b)| a != b).map(move |&sizes| Self {
            sizes,
            relation,
            streams,
            site: item.site(range),
        })
    }
}

/// Reports the steps that can never be met, and returns what the groups and steps need, and the values that the text
/// gives the sizes.
pub(super) fn unify(
    db: &dyn Db,
    root: File,
    equalities: &Equalities,
    faults: &mut Vec<Fault>,
) -> (Vec<Requirement>, Vec<Option<u32>>) {
    let interface = interface(db, root);
    let mut unifier =
        Unifier { interface, joined: vec![None; interface.sizes.len()], requirements: Vec::new(), faults };
    unifier.groups();
    for item in sources(db, root).of(ItemKind::Step) {
        let step = step(db, root, item.clone());
        if step.facts.broken {
            continue;
        }
        let mut constraints = step.control.constraints.clone();
        constraints.extend(equalities.constraints_of_calls(&step.facts.calls));
        constraints.sort_by_key(|constraint| constraint.step);
        for constraints in constraints.chunk_by(|a, b| a.step == b.step) {
            unifier.require(
                constraints.iter().flat_map(|constraint| Requirement::of(constraint, item)).collect(),
                Code::SizeMismatch,
            );
        }
    }
    unifier.check_blocks();
    // What one run needs does not bind the others.
    let (joined, kept) = (unifier.joined.clone(), unifier.requirements.len());
    for line in run_lines(db, root).iter().filter(|line| !line.constraints.is_empty()) {
        let needs = line.constraints.iter().flat_map(|constraint| Requirement::of(constraint, &line.facts.item));
        unifier.require(needs.collect(), Code::SizeMismatch);
        unifier.joined.clone_from(&joined);
    }
    unifier.requirements.truncate(kept);
    let values = (0..interface.sizes.len()).map(|size| unifier.value(SizeId::new(size))).collect();
    (unifier.requirements, values)
}

struct Unifier<'a> {
    interface: &'a Interface,
    /// For each size, one that it has been found equal to, and by which requirement. Numbers lead their sets.
    joined: Vec<Option<(SizeId, usize)>>,
    requirements: Vec<Requirement>,
    faults: &'a mut Vec<Fault>,
}

impl Unifier<'_> {
    /// The size that stands for all that equal `size`, and the requirement that last led there.
    fn leader(&self, size: SizeId) -> (SizeId, Option<usize>) {
        let chain = std::iter::successors(self.joined[size.index()], |(size, _)| self.joined[size.index()]);
        chain.last().map_or((size, None), |(leader, by)| (leader, Some(by)))
    }

    fn value(&self, size: SizeId) -> Option<u32> {
        if let Rule::Fixed(value) = self.interface.size(self.leader(size).0).rule { Some(value) } else { None }
    }

    fn groups(&mut self) {
        let interface = self.interface;
        let mut firsts = FxHashMap::default();
        for (index, stream) in interface.streams.iter().enumerate() {
            let Some(Packing::Fixed { group: Some(group), .. }) = stream.packing else { continue };
            let streams = [*firsts.entry(group).or_insert(StreamId::new(index)), StreamId::new(index)];
            let first = interface.stream(streams[0]);
            let site = stream.layout.clone();
            if first.shape.len() == stream.shape.len() {
                let sizes = first.shape.iter().copied().zip(stream.shape.iter().copied()).filter(|(a, b)| a != b);
                let needs =
                    sizes.map(|sizes| Requirement { sizes, relation: Relation::Equals, streams, site: site.clone() });
                self.require(needs.collect(), Code::BadPacking);
            } else {
                let [a, b] = streams.map(|stream| interface.spell(stream));
                let message = format!("`{a}` and `{b}` share group {group}, but differ in their dimensions");
                self.faults
                    .push_mut(Fault::new(Code::BadPacking, site, message))
                    .also(first.layout.clone(), "the same group");
            }
        }
    }

    /// Takes on all that one step needs, or, after reporting the first that cannot be, none of it.
    fn require(&mut self, needs: Vec<Requirement>, code: Code) {
        let kept = self.requirements.len();
        let mut moved: Vec<SizeId> = Vec::new();
        for need in needs {
            let (a, b) = (self.leader(need.sizes.0).0, self.leader(need.sizes.1).0);
            if need.relation == Relation::Equals && a != b {
                if self.value(a).is_some() && self.value(b).is_some() {
                    let fault = self.mismatch(&need, code, "have to agree in size", "is not");
                    self.faults.push(fault);
                    for size in moved {
                        self.joined[size.index()] = None;
                    }
                    return self.requirements.truncate(kept);
                }
                let (leader, follower) = if self.value(b).is_some() { (b, a) } else { (a, b) };
                self.joined[follower.index()] = Some((leader, self.requirements.len()));
                moved.push(follower);
            }
            self.requirements.push(need);
        }
    }

    /// Checks the reductions into streams, now that all that is known of the sizes is known.
    fn check_blocks(&mut self) {
        let mut reported = None;
        for need in self.requirements.iter().filter(|need| need.relation == Relation::Divides) {
            let values = self.value(need.sizes.0).zip(self.value(need.sizes.1));
            if values.is_some_and(|(part, whole)| whole % part != 0) && reported.replace(&need.site) != Some(&need.site)
            {
                let fault = self.mismatch(need, Code::SizeMismatch, "have to fit in whole blocks", "does not divide");
                self.faults.push(fault);
            }
        }
    }

    fn mismatch(&self, need: &Requirement, code: Code, rule: &str, fails: &str) -> Fault {
        let [a, b] = need.streams.map(|stream| self.interface.spell(stream));
        let sizes = [need.sizes.0, need.sizes.1];
        let [left, right] = sizes.map(|size| self.value(size).unwrap_or_default());
        let mut fault =
            Fault::new(code, need.site.clone(), format!("`{a}` and `{b}` {rule}, but {left} {fails} {right}"));
        for (stream, size) in need.streams.into_iter().zip(sizes) {
            match self.leader(size).1.map(|by| &self.requirements[by].site).filter(|site| **site != need.site) {
                Some(site) => {
                    let value = self.value(size).unwrap_or_default();
                    fault.also(site.clone(), format!("this makes `{}` {value}", self.interface.size(size).name))
                }
                None => fault.also(self.interface.stream(stream).symbol.site.clone(), "declared here"),
            };
        }
        fault
    }
}

/// For each procedure that is called, the pairs of its parameters' sizes that have to agree.
#[derive(Clone, Default)]
pub(crate) struct Equalities(FxHashMap<Item, Vec<(Axis, Axis)>>);

impl Equalities {
    pub(super) fn new(db: &dyn Db, root: File, all: &[&Facts], effects: &Effects) -> Self {
        let mut equalities = Self::default();
        for facts in all.iter().filter(|facts| facts.holds_steps) {
            for call in &facts.calls {
                equalities.visit(db, root, effects, call);
            }
        }
        equalities
    }

    fn visit(&mut self, db: &dyn Db, root: File, effects: &Effects, call: &CallSite) {
        let item = &call.callee.item;
        if call.streams.is_empty() || self.0.contains_key(item) {
            return;
        }
        // A procedure on a cycle meets itself as needing nothing.
        self.0.insert(item.clone(), Vec::new());
        let open = Instance::of(item.clone());
        let pairs = if signature(db, root, open.clone()).is_steps {
            let body = steps_body(db, root, open);
            for call in &body.facts.calls {
                self.visit(db, root, effects, call);
            }
            self.of_steps(body)
        } else {
            effects.of(call).map(|effect| effect.equal.clone()).unwrap_or_default()
        };
        self.0.insert(item.clone(), pairs);
    }

    /// What a procedure of steps needs of its parameters whatever their sizes are.
    fn of_steps(&self, body: &Steps) -> Vec<(Axis, Axis)> {
        let own = &body.control.own;
        // Sizes that have to agree get one label.
        let mut labels: Vec<usize> = (0..own.sizes.len()).collect();
        let certain = body.control.needs.iter().filter(|needs| needs.is_certain);
        let constraints = certain
            .flat_map(|needs| self.constraints_of(body, needs))
            .filter(|constraint| constraint.relation == Relation::Equals);
        for (a, b) in constraints.flat_map(|constraint| constraint.sizes) {
            let (kept, dropped) = (labels[a.index()], labels[b.index()]);
            for label in labels.iter_mut().filter(|label| **label == dropped) {
                *label = kept;
            }
        }
        let parameters = own.streams.iter().take_while(|stream| stream.symbol.kind == SymbolKind::StreamParameter);
        let mut firsts = FxHashMap::default();
        let mut pairs = Vec::new();
        for (number, stream) in parameters.enumerate() {
            for (axis, size) in stream.shape.iter().enumerate() {
                let here = (StreamParamId::new(number), axis);
                let first = *firsts.entry(labels[size.index()]).or_insert(here);
                if first != here {
                    pairs.push((first, here));
                }
            }
        }
        pairs
    }

    /// All that one step of a procedure of steps needs of the sizes.
    pub(crate) fn constraints_of(&self, body: &Steps, needs: &Needs) -> Vec<ShapeConstraint> {
        let mut constraints = body.control.constraints[needs.constraints.clone()].to_vec();
        constraints.extend(self.constraints_of_calls(&body.facts.calls[needs.calls.clone()]));
        constraints
    }

    /// What the callees need of the streams that they are given.
    pub(super) fn constraints_of_calls(&self, calls: &[CallSite]) -> Vec<ShapeConstraint> {
        let mut constraints = Vec::new();
        for call in calls {
            let given = |(param, axis): Axis| -> Option<(_, SizeId)> {
                let arg = call.streams.iter().find(|arg| arg.param == param)?;
                let Storage::Stream(id, shape) = &arg.stream.storage else { return None };
                Some((*id, *shape.get(axis)?))
            };
            for &(a, b) in self.0.get(&call.callee.item).into_iter().flatten() {
                constraints.extend(given(a).zip(given(b)).map(|(a, b)| ShapeConstraint {
                    streams: [a.0, b.0],
                    relation: Relation::Equals,
                    sizes: vec![(a.1, b.1)],
                    range: call.range,
                    step: call.range.start(),
                }));
            }
        }
        constraints
    }
}
