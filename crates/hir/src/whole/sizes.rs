//! Unifies sizes over the whole program, in text order.

use cgis_ir::{Packing, Relation, SizeId, StreamId};
use rustc_hash::FxHashMap;

use crate::checker::{Tie, run_lines, step};
use crate::decl::{Interface, Rule, interface, sources};
use crate::facts::Fault;
use crate::whole::Equalities;
use crate::{Code, Db, File, Item, ItemKind, Site};

/// What a step needs of two sizes.
pub(crate) struct Requirement {
    pub sizes: (SizeId, SizeId),
    pub relation: Relation,
    pub streams: [StreamId; 2],
    pub site: Site,
}

impl Requirement {
    /// What `tie`, which stands in `item`, needs.
    pub(crate) fn of(tie: &Tie, item: &Item) -> impl Iterator<Item = Self> {
        let Tie { streams, relation, range, .. } = *tie;
        tie.sizes.iter().filter(|(a, b)| a != b).map(move |&sizes| Self {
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
        let mut ties = step.control.ties.clone();
        ties.extend(equalities.ties_of_calls(&step.facts.calls));
        ties.sort_by_key(|tie| tie.step);
        for ties in ties.chunk_by(|a, b| a.step == b.step).filter(|_| !step.facts.broken) {
            unifier.require(ties.iter().flat_map(|tie| Requirement::of(tie, item)).collect(), Code::SizeMismatch);
        }
    }
    unifier.check_blocks();
    // What one run needs does not bind the others.
    let (joined, kept) = (unifier.joined.clone(), unifier.requirements.len());
    for line in run_lines(db, root).iter().filter(|line| !line.ties.is_empty()) {
        let needs = line.ties.iter().flat_map(|tie| Requirement::of(tie, &line.facts.item));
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
            let (first, site) = (interface.stream(streams[0]), stream.layout.clone());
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
        let (kept, mut moved) = (self.requirements.len(), Vec::new());
        for need in needs {
            let (a, b) = (self.leader(need.sizes.0).0, self.leader(need.sizes.1).0);
            if need.relation == Relation::Equals && a != b {
                if self.value(a).is_some() && self.value(b).is_some() {
                    let fault = self.mismatch(&need, code, "have to agree in size", "is not");
                    self.faults.push(fault);
                    moved.into_iter().for_each(|size: SizeId| self.joined[size.index()] = None);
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
