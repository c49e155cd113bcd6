//! The call graph: recursion, and the errors of templates' instances.

use rustc_hash::FxHashMap;

use crate::checker::procedure_facts;
use crate::cycles::closing_edges;
use crate::decl::Instance;
use crate::facts::{CallSite, Fault};
use crate::words::list;
use crate::{Code, Db, Facts, File, Item, ItemKind, is_library, limits};

/// How many errors of one instance are passed on to the places that make it.
const ERRORS_PER_INSTANCE: usize = 8;

/// Reports the cycles of calls among `all` items, with templates as they are written.
pub(super) fn report_recursion(all: &[&Facts], faults: &mut Vec<Fault>) {
    let procedures = all.iter().enumerate().filter(|(_, facts)| facts.item.kind == ItemKind::Procedure);
    let procedures: FxHashMap<&Item, usize> = procedures.map(|(node, facts)| (&facts.item, node)).collect();
    let mut edges = Vec::new();
    let mut calls = Vec::new();
    for (caller, facts) in all.iter().enumerate() {
        let is_procedure = facts.item.kind == ItemKind::Procedure && !facts.broken;
        for call in facts.calls.iter().filter(|call| is_procedure && !call.is_guarded) {
            edges.extend(procedures.get(&call.callee.item).map(|&callee| (caller, callee)));
            calls.resize(edges.len(), call.range);
        }
    }
    for closing in closing_edges(all.len(), &edges) {
        let Some((&caller, others)) = closing.nodes.split_last() else { continue };
        let mut message = format!("`{}` calls itself", all[caller].item.name);
        if !others.is_empty() {
            message += &format!(", through {}", list(others.iter().map(|&node| &all[node].item.name)));
        }
        let help = if all[caller].holds_steps {
            "put the call under an `if` on sizes and constants alone, or after such an `if` that returns"
        } else {
            "kernels have no call stack; write a loop"
        };
        faults.push_mut(Fault::new(Code::Recursion, all[caller].site(calls[closing.edge]), message)).help(help);
    }
}

/// Reports each instance's errors where it is made, and says whether there are few enough instances.
pub(super) fn report_instances(db: &dyn Db, root: File, all: &[&Facts], faults: &mut Vec<Fault>) -> bool {
    let mut instances = Instances { db, root, errors: FxHashMap::default() };
    for facts in all.iter().filter(|facts| !facts.broken) {
        for call in facts.calls.iter().filter(|call| call.instantiates) {
            faults.extend(instances.at(facts, call));
            if instances.errors.len() > limits::INSTANCES {
                let message = format!("a program can have at most {} instances of templates", limits::INSTANCES);
                faults.push(Fault::new(Code::Limit, facts.site(call.range), message));
                return false;
            }
        }
    }
    true
}

struct Instances<'db> {
    db: &'db dyn Db,
    root: File,
    /// Those that the template does not have for all types.
    errors: FxHashMap<Instance, Vec<Fault>>,
}

impl Instances<'_> {
    /// The errors of the instance that `call` makes, placed at that call.
    fn at(&mut self, caller: &Facts, call: &CallSite) -> Vec<Fault> {
        if !self.errors.contains_key(&call.callee) && self.errors.len() <= limits::INSTANCES {
            // An instance on a cycle meets itself as faultless.
            self.errors.insert(call.callee.clone(), Vec::new());
            let errors = self.check(&call.callee);
            self.errors.insert(call.callee.clone(), errors);
        }
        let moved = |error: &Fault| {
            let mut fault =
                Fault::new(error.code, caller.site(call.range), format!("in `{}`, {}", call.callee, error.message));
            fault.also(error.primary.place.clone(), "here in the template").help.clone_from(&error.help);
            fault.secondary.extend(error.secondary.iter().filter(|it| it.text == "here in the template").cloned());
            fault
        };
        self.errors.get(&call.callee).into_iter().flatten().map(moved).collect()
    }

    fn check(&mut self, instance: &Instance) -> Vec<Fault> {
        let open = procedure_facts(self.db, self.root, Instance::of(instance.item.clone()));
        let facts = procedure_facts(self.db, self.root, instance.clone());
        if facts.broken {
            return Vec::new();
        }
        // Of the warnings, only these depend on types.
        let is_own = !is_library(self.db, instance.item.file);
        let counts = |fault: &Fault| {
            let is_of_integers = matches!(fault.code, Code::Unsigned | Code::IntegerDivision);
            fault.is_error() || fault.code == Code::LossyArgument || is_own && is_of_integers
        };
        let known = |fault: &Fault| {
            let range = fault.primary.place.range;
            let is_error = fault.is_error();
            let mut alike = open.faults.iter().filter(|other| counts(other) && other.is_error() == is_error);
            alike.any(|other| other.primary.place.range.contains_range(range))
        };
        let mut errors: Vec<Fault> =
            facts.faults.iter().filter(|fault| counts(fault) && !known(fault)).cloned().collect();
        for call in facts.calls.iter().filter(|call| call.instantiates) {
            if !open.calls.iter().any(|other| other.instantiates && other.range == call.range) {
                errors.append(&mut self.at(facts, call));
            }
        }
        errors.truncate(ERRORS_PER_INSTANCE);
        errors
    }
}
