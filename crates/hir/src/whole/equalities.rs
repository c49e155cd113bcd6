//! The sizes that have to agree in every call of a procedure, of either kind.

use cgis_ir::{Relation, SizeId, StreamParamId};
use rustc_hash::FxHashMap;

use crate::checker::{Needs, Steps, Tie, steps_body};
use crate::decl::{Instance, signature};
use crate::facts::CallSite;
use crate::symbol::Storage;
use crate::whole::effects::{Axis, Effects};
use crate::{Db, Facts, File, Item, SymbolKind};

/// For each procedure that is called, the pairs of its parameters' sizes that have to agree.
#[derive(Clone, Default)]
pub(crate) struct Equalities(FxHashMap<Item, Vec<(Axis, Axis)>>);

impl Equalities {
    pub(super) fn new(db: &dyn Db, root: File, all: &[&Facts], effects: &Effects) -> Self {
        let mut equalities = Self::default();
        for facts in all.iter().filter(|facts| facts.holds_steps) {
            facts.calls.iter().for_each(|call| equalities.visit(db, root, effects, call));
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
            body.facts.calls.iter().for_each(|call| self.visit(db, root, effects, call));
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
        let ties = certain.flat_map(|needs| self.ties_of(body, needs)).filter(|tie| tie.relation == Relation::Equals);
        for (a, b) in ties.flat_map(|tie| tie.sizes) {
            let (kept, dropped) = (labels[a.index()], labels[b.index()]);
            labels.iter_mut().filter(|label| **label == dropped).for_each(|label| *label = kept);
        }
        let parameters = own.streams.iter().take_while(|stream| stream.symbol.kind == SymbolKind::StreamParameter);
        let (mut firsts, mut pairs) = (FxHashMap::default(), Vec::new());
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
    pub(crate) fn ties_of(&self, body: &Steps, needs: &Needs) -> Vec<Tie> {
        let mut ties = body.control.ties[needs.ties.clone()].to_vec();
        ties.extend(self.ties_of_calls(&body.facts.calls[needs.calls.clone()]));
        ties
    }

    /// What the callees need of the streams that they are given.
    pub(super) fn ties_of_calls(&self, calls: &[CallSite]) -> Vec<Tie> {
        let mut ties = Vec::new();
        for call in calls {
            let given = |(param, axis): Axis| -> Option<(_, SizeId)> {
                let arg = call.streams.iter().find(|arg| arg.param == param)?;
                let Storage::Stream(id, shape) = &arg.stream.storage else { return None };
                Some((*id, *shape.get(axis)?))
            };
            for &(a, b) in self.0.get(&call.callee.item).into_iter().flatten() {
                ties.extend(given(a).zip(given(b)).map(|(a, b)| Tie {
                    streams: [a.0, b.0],
                    relation: Relation::Equals,
                    sizes: vec![(a.1, b.1)],
                    range: call.range,
                    step: call.range.start(),
                }));
            }
        }
        ties
    }
}
